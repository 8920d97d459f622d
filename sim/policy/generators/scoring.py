"""How a policy is scored. The truth is every arm's mean reward at the targets, (replications, targets, arms)."""

import numpy as np

from sim.arrays import Array
from sim.policy.logs import Decisions
from sim.policy.search.local import Constants, LocalMeans


class Offline:
    """What contextual problems share. A problem adds `sample`, which returns `Logs` and the truth."""

    def score(self, output: Decisions | Array, truth: Array) -> dict[str, Array]:
        """`subopt`, the mean reward lost against the best arm. `Decisions` also get `miss`.

        That is the share of their estimates that are further from the true mean than their width.
        """
        actions = np.asarray(output.action if isinstance(output, Decisions) else output)
        replications, targets, arms = truth.shape
        if actions.shape != (replications, targets) or not np.isin(actions, np.arange(arms)).all():
            raise ValueError(
                f"expected an arm from 0 to {arms - 1} for each replication and target, "
                f"{(replications, targets)}; got shape {actions.shape}"
            )
        earned = np.take_along_axis(truth, actions.astype(np.int64)[..., None], axis=2)[..., 0]
        scores = {"subopt": (truth.max(axis=2) - earned).mean(axis=1)}
        if isinstance(output, Decisions):
            scores["miss"] = (abs(output.estimate - truth) > output.width).mean(axis=(1, 2))
        return scores

    def compile(self) -> None:
        """Compile the search, so that workers find it in the cache."""
        constants = Constants(beta=1.0, lipschitz=1.0, noise=1.0)
        for dim in (1, 2):
            contexts = np.zeros((2, dim))
            means = LocalMeans(contexts, actions=np.arange(2), rewards=np.zeros(2), arms=2)
            means.fit(contexts, constants)
            means.fit(contexts, constants, bandwidth=1.0)
