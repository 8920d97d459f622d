"""Learners to compare with: one kind of regression for each arm, or none. Most can be pessimistic.

Each is a `Learner`, and also an estimator for studies. None takes an arm that has fewer than five rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.errors import require
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.base import Model
from sim.policy.learners.blend import members
from sim.policy.learners.blend.members import ByArm, Member
from sim.policy.learners.means import arm_means
from sim.policy.logs import Logs


@dataclass(frozen=True)
class _Rival(ABC):
    pessimism: float = 1.0

    def __post_init__(self) -> None:
        require(self.pessimism >= 0, "pessimism", self.pessimism, "at least 0")

    @abstractmethod
    def _regressions(self, log: Arranged) -> Member: ...

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> Model:
        """Learn from a log. An arm with fewer than five rows is never taken."""
        log = Arranged.of(contexts, actions, rewards)
        member = self._regressions(log) if log.arm_rows else ByArm("nothing", [], log.arms)
        return _RivalModel(log, member, self.pessimism)

    def __call__(self, logs: Logs) -> Array:
        """The actions (replications, targets). Rivals that differ only in their pessimism share a fit."""

        def assess() -> list[Assessment]:
            return [self.fit(log.contexts, log.actions, log.rewards).assess(log.targets) for log in logs.each()]

        return np.array([assessment.choose(self.pessimism) for assessment in logs.once(type(self), assess)])


@dataclass(frozen=True)
class BestSingleAction(_Rival):
    """A `Learner` that gives everyone the same action: the one whose mean reward has the highest lower bound.

    Args:
        pessimism: The number of standard errors to take off each mean.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = BestSingleAction().fit(contexts, actions, rewards=actions * (0.4 + contexts[:, 0]))
        >>> model.assess(np.array([[-0.9], [0.9]])).choose(model.pessimism)
        array([1, 1])
    """

    def _regressions(self, log: Arranged) -> Member:
        return ByArm("nothing", [], log.arms)


@dataclass(frozen=True)
class LinLCB(_Rival):
    """The linear lower confidence bound: a `Learner` that fits a ridge regression to each arm.

    Args:
        pessimism: The number of standard errors to take off each prediction.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = LinLCB().fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    def _regressions(self, log: Arranged) -> Member:
        return members.ridge_member(log)


@dataclass(frozen=True)
class GaussianProcessLCB(_Rival):
    """A `Learner` that fits a Gaussian process to each arm, and takes the highest lower confidence bound.

    The arms share a squared-exponential kernel, with a length for each column that is tuned on the log.

    Args:
        pessimism: The number of posterior standard deviations to take off each prediction.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = GaussianProcessLCB().fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    def _regressions(self, log: Arranged) -> Member:
        return members.process_member(log, members.tuned_kernel(log))


@dataclass(frozen=True)
class ExtraTrees(_Rival):
    """A `Learner` that fits extremely randomised trees to each arm, with the leaf size of least out-of-bag error.

    Args:
        pessimism: The number of widths to take off each prediction. A width is about half the spread among the trees.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = ExtraTrees().fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    pessimism: float = 0.0

    def _regressions(self, log: Arranged) -> Member:
        rows = np.arange(log.held_rows)
        points, logged = log.points[rows], log.actions[rows]

        def error(member: Member) -> float:
            predicted = log.means[logged] + member.assess(points, logged).estimate[rows, logged]
            return float(np.mean((log.rewards[rows] - predicted) ** 2))

        return min((members.tree_member(log, noise_share) for noise_share in (0.4, 1.0)), key=error)


@dataclass
class _RivalModel(Model):
    log: Arranged
    member: Member
    pessimism: float

    def assess(self, targets: Array) -> Assessment:
        log = self.log
        opinion = self.member.assess(log.place(targets))
        width = np.hypot(opinion.width, log.noise / np.sqrt(log.sizes.clip(1)))
        width[:, log.too_rare] = np.inf
        return log.as_given(Assessment(estimate=arm_means(log) + opinion.estimate, width=width))
