"""The learners in the blend. Each is a regression for every arm, of its rewards less their mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import Protocol

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.nearby import Nearby
from sim.policy.learners.ordering import ArmRows
from sim.policy.learners.regressions.base import Prediction, Regression, out_of_sample
from sim.policy.learners.regressions.process import Kernel, Process
from sim.policy.learners.regressions.ridge import ridges
from sim.policy.learners.regressions.trees import Trees
from sim.policy.learners.tuning.calibration import Calibration, calibrate
from sim.policy.learners.tuning.smoother import Readings

# A long log gives each learner only so many of its rows.
_RIDGE_ROWS, _PROCESS_ROWS, _TUNING_ROWS, _TREE_ROWS = 200_000, 12_000, 2400, 16_000
_TREE_PAIRS, _FEWEST_PAIRS, _PAIRS_IN_ALL = 16, 2, 200  # for each arm, and for all of them
# Balls are quick to find among any number of rows in a few dimensions. In more, the cost is that of every cell.
_FEW_COLUMNS, _CELLS_PER_ARM, _MOST_BALL_ROWS = 3, 12_000, 20_000
_LEAST_WEIGHT, _MOST_COLUMNS = 0.2, 64  # of the columns that count in a ball's distance


class Member(Protocol):
    """A learner in the blend. It speaks of an `Arranged` log's points, arms and rewards."""

    @property
    def name(self) -> str:
        """What a user is told that it is."""

    def assess(self, points: Array, actions: Array | None = None) -> Assessment:
        """How much each arm earns over its mean. With `actions`, the points are the log's first rows, left out."""


@dataclass(frozen=True)
class ByArm:
    """A `Member` with a regression for each of the first arms. The other arms have too few rows, and get 0."""

    name: str
    regressions: Sequence[Regression]
    arms: int

    def assess(self, points: Array, actions: Array | None = None) -> Assessment:
        """With `actions`, the points are the log's first rows, and none counts for itself."""
        estimate, width = np.zeros((2, self.arms, len(points)))
        for arm, regression in enumerate(self.regressions):
            if actions is None:
                prediction = regression.predict(points)
            else:
                prediction = out_of_sample(regression, points, own=np.flatnonzero(actions == arm))
            estimate[arm], width[arm] = prediction.mean[:, 0], prediction.sd
        return Assessment(estimate=estimate.T, width=width.T)


def ridge_member(log: Arranged) -> Member:
    """Ridge regressions."""
    return ByArm("ridge regression", ridges(*log.samples(_RIDGE_ROWS)), log.arms)


def tuned_kernel(log: Arranged) -> Kernel:
    """The kernel that the arms' Gaussian processes share. It also says how much each column matters."""
    return Kernel.tuned(*log.samples(_PROCESS_ROWS), most_rows=_TUNING_ROWS)


def process_member(log: Arranged, kernel: Kernel) -> Member:
    """Gaussian processes."""
    processes = [Process(kernel, *sample) for sample in zip(*log.samples(_PROCESS_ROWS), strict=True)]
    return ByArm("Gaussian process", processes, log.arms)


def tree_member(log: Arranged, noise_share: float) -> Member:
    """Extra trees. The larger the share of the rewards' variance that is noise, the larger their leaves."""
    pairs = int(np.clip(_PAIRS_IN_ALL // len(log.arm_rows), _FEWEST_PAIRS, _TREE_PAIRS))
    forests = [
        Trees(points, values[:, 0], pairs=pairs, leaf=ceil(noise_share**2 * sqrt(len(points)) / 3))
        for points, values in zip(*log.samples(_TREE_ROWS), strict=True)
    ]
    return ByArm("extra trees", forests, log.arms)


@dataclass(frozen=True)
class _Balls:
    """NW-LCB's corrected mean in the narrowest ball, as one arm's `Regression`."""

    calibration: Calibration
    arm: int
    own: ArmRows
    columns: Array
    weights: Array

    def predict(self, points: Array) -> Prediction:
        return self._prediction(self.calibration.smoother.read(self.arm, points[:, self.columns] * self.weights))

    def left_out(self, rows: int) -> Prediction:
        first = self.own.take(slice(rows))
        return self._prediction(self.calibration.smoother.read(self.arm, first.points, left_out=first.rewards))

    def _prediction(self, readings: Readings) -> Prediction:
        mean = self.calibration.corrected_mean(readings) * readings.rows / (readings.rows + 1)
        return Prediction(mean=mean[:, None], sd=self.calibration.noise / np.sqrt(readings.rows))


@dataclass(frozen=True)
class LocalMember:
    """NW-LCB as a member, with what its tuning found."""

    member: Member
    nearby: Nearby
    calibration: Calibration


def local_member(log: Arranged, kernel: Kernel, beta: float, threads: int | None) -> LocalMember:
    """NW-LCB, with distances along the columns that matter to the kernel."""
    weights = kernel.scales / kernel.scales.max()
    heaviest = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    columns = heaviest[weights[heaviest] >= _LEAST_WEIGHT]
    weights = weights[columns]
    most_rows = len(log.rewards)
    if len(columns) > _FEW_COLUMNS:
        most_rows = min(_CELLS_PER_ARM * len(log.arm_rows) // len(columns), _MOST_BALL_ROWS)

    by_arm = {
        arm: ArmRows(points=points[:, columns] * weights, rewards=values[:, 0])
        for arm, (points, values) in enumerate(zip(*log.samples(most_rows), strict=True))
    }
    nearby = Nearby(
        replace(log.place.selecting(columns), weights=weights),
        points=np.concatenate([rows.points for rows in by_arm.values()]),
        actions=np.repeat(list(by_arm), [rows.size for rows in by_arm.values()]),
        rewards=np.concatenate([rows.rewards for rows in by_arm.values()]),
        threads=threads,
        new_arms=log.new_arms,
    )
    calibration = calibrate(nearby, by_arm, beta, with_habits=False)
    balls = [_Balls(calibration, arm, rows, columns, weights) for arm, rows in by_arm.items()]
    return LocalMember(ByArm("NW-LCB", balls, log.arms), nearby=nearby, calibration=calibration)
