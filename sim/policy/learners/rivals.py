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
        """Regress each arm's rewards on its contexts."""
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
    """The same action for everyone: that with the largest mean reward, less `pessimism` standard errors."""

    def _regressions(self, log: Arranged) -> Member:
        return ByArm("nothing", [], log.arms)


@dataclass(frozen=True)
class LinLCB(_Rival):
    """A ridge regression for each arm, less `pessimism` times its standard error."""

    def _regressions(self, log: Arranged) -> Member:
        return members.ridge_member(log)


@dataclass(frozen=True)
class GaussianProcessLCB(_Rival):
    """A Gaussian process for each arm, less `pessimism` times its posterior standard deviation.

    The arms share a squared-exponential kernel, with a length for each column that is tuned on the log.
    """

    def _regressions(self, log: Arranged) -> Member:
        return members.process_member(log, members.tuned_kernel(log))


@dataclass(frozen=True)
class ExtraTrees(_Rival):
    """Extremely randomised trees for each arm, with the leaf size that has the least out-of-bag error.

    `pessimism` multiplies half of the spread among the trees.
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
