"""What a policy estimator gets in a study, and what it may return."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

from sim.arrays import Array, read_only
from sim.policy.search.local import Constants, LocalFit, LocalMeans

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

    Args:
        contexts: (replications, rows, dim).
        actions: (replications, rows), counting from 0.
        rewards: (replications, rows).
        targets: (replications, targets, dim).
        arms: The number of actions, logged or not.
        constants: The smoothness and the noise. A learner is told neither alpha nor zeta.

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

        def arrange() -> list[LocalMeans]:
            return [LocalMeans(log.contexts, log.actions, log.rewards, self.arms) for log in self.each()]

        def search() -> LocalFit:
            pairs = zip(self.once(LocalMeans, arrange), self.targets, strict=True)
            fits = [means.fit(targets, constants, bandwidth=bandwidth) for means, targets in pairs]
            return LocalFit.joined(fits, read_only)

        return self.once((constants, bandwidth), search)


@dataclass(frozen=True)
class Decisions:
    """Actions (replications, targets), with the bounds (replications, targets, arms) behind them."""

    action: Array
    estimate: Array
    width: Array
