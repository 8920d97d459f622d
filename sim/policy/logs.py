"""What a policy estimator gets in a study, and what it may return."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

from sim.arrays import Array, read_only
from sim.policy.search.local import Constants, LocalFit, LocalMeans
from sim.policy.search.redrawn import Redrawn

_T = TypeVar("_T")


class Replication(NamedTuple):
    """One replication of `Logs`: its arrays without their first axis."""

    contexts: Array
    actions: Array
    rewards: Array
    targets: Array


@dataclass(frozen=True)
class Logs:
    """A block of replications, each a log and the targets to decide on.

    Attributes:
        contexts: The logged contexts, (replications, rows, dim).
        actions: The logged actions, (replications, rows), counting from 0.
        rewards: Their rewards, (replications, rows).
        targets: The contexts to choose actions for, (replications, targets, dim).
        arms: The number of actions, logged or not.
        constants: The problem's `beta`, `lipschitz` and `noise`. A learner is told neither alpha nor zeta.

    Example:
        >>> import numpy as np
        >>> from sim.policy import Contextual
        >>> logs, truth = Contextual(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> logs.contexts.shape, logs.targets.shape, logs.arms
        ((2, 50, 1), (2, 3, 1), 2)
    """

    contexts: Array
    actions: Array
    rewards: Array
    targets: Array
    arms: int
    constants: Constants
    _computed: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def each(self) -> list[Replication]:
        """The replications, one by one."""
        return [
            Replication(contexts=contexts, actions=actions, rewards=rewards, targets=targets)
            for contexts, actions, rewards, targets in zip(
                self.contexts, self.actions, self.rewards, self.targets, strict=True
            )
        ]

    def once(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """What `compute` returns, shared among the estimators that ask with the same key."""
        if key not in self._computed:
            self._computed[key] = compute()
        return cast(_T, self._computed[key])

    def fit(self, constants: Constants, bandwidth: float | None = None) -> LocalFit:
        """Every replication's narrowest balls at its targets, or those of a fixed bandwidth."""

        def narrowest(means: LocalMeans, targets: Array) -> LocalFit:
            return means.fit(targets, constants, bandwidth=bandwidth)

        return self.once((constants, bandwidth), lambda: self.in_balls(narrowest))

    def in_balls(self, choose: Callable[[LocalMeans, Array], LocalFit]) -> LocalFit:
        """Every replication's mean rewards, in balls that `choose` picks for its targets without regard to rewards."""
        logs = self.each()[:1] if self._shares_design else self.each()
        arranged = self.once(
            LocalMeans, lambda: [LocalMeans(log.contexts, log.actions, log.rewards, self.arms) for log in logs]
        )
        fits = [choose(means, log.targets) for means, log in zip(arranged, logs, strict=True)]
        if not self._shares_design:
            return LocalFit.joined(fits, read_only)
        first = logs[0]
        redrawn = self.once(Redrawn, lambda: Redrawn(arranged[0], first.actions, self.rewards))
        return redrawn.fit(first.targets, fits[0])

    @property
    def _shares_design(self) -> bool:
        """Whether several replications differ in their rewards alone, the other arrays being broadcast."""
        are_broadcast = all(array.strides[0] == 0 for array in (self.contexts, self.actions, self.targets))
        return are_broadcast and len(self.rewards) > 1


@dataclass(frozen=True)
class Decisions:
    """What a policy estimator returns in order to be scored on its bounds too. Otherwise it returns only actions.

    Args:
        action: The chosen arms (replications, targets).
        estimate: The estimated mean rewards (replications, targets, arms).
        width: How far off each estimate may be, in the same shape.

    Example:
        >>> import numpy as np
        >>> from sim.policy import Contextual
        >>> truth = np.array([[[0.0, 1.0]]])  # one replication, one target and two arms
        >>> decisions = Decisions(np.array([[0]]), estimate=np.zeros((1, 1, 2)), width=np.full((1, 1, 2), 0.5))
        >>> Contextual().score(decisions, truth)
        {'subopt': array([1.]), 'miss': array([0.5])}
    """

    action: Array
    estimate: Array
    width: Array
