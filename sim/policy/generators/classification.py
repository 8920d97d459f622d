"""scikit-learn's bundled classification sets as bandits: naming the right class earns 1."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.policy.generators import loggers
from sim.policy.generators.problems import Draw
from sim.policy.generators.scoring import Offline
from sim.policy.logs import Logs
from sim.policy.search.local import Constants

_LOGGED_SHARE = 0.7
_TOLD = Constants(beta=1, lipschitz=1, noise=0.5)  # a reward of 0 or 1 has a standard deviation of ½ at most


@cache
def _load(name: str) -> tuple[Array, Array]:
    """The features, and each row's reward for naming each class."""
    from sklearn import datasets

    features, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features, np.eye(classes.max() + 1)[classes]


@dataclass(frozen=True)
class Classification(Offline):
    """A classification table as a log, in which the action is a guess at the class and the right guess earns 1.

    Each replication logs a random 70% of the rows. SubOpt is the error rate on the rest.

    Args:
        dataset: One of the tables that come with scikit-learn.
        logger: Maps the rewards (rows, classes) and a generator to the logged guesses.

    Example:
        >>> logs, truth = Classification("iris").sample(np.random.default_rng(0), 1)
        >>> logs.contexts.shape, truth.shape
        ((1, 105, 4), (1, 45, 3))
    """

    dataset: Literal["iris", "wine", "breast_cancer", "digits"] = "iris"
    logger: Draw = loggers.uniform

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the rewards (replications, targets, classes)."""
        features, means = _load(self.dataset)
        orders = rng.permuted(np.tile(np.arange(len(means)), (size, 1)), axis=1)
        logged, rest = np.split(orders, [int(_LOGGED_SHARE * len(means))], axis=1)
        actions = np.array([self.logger(means[rows], rng) for rows in logged])
        logs = Logs(
            contexts=features[logged],
            actions=actions,
            rewards=means[logged, actions],
            targets=features[rest],
            arms=means.shape[1],
            constants=_TOLD,
        )
        return logs, means[rest]
