"""Two more learners for the blend, which ask which actions the well-rewarded rows took.

A regression for one arm learns from that arm's rows alone. These learn from all arms at once, which helps where
the actions compete: a context that suits one then suits the others less.
"""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.regressions.base import Regression, out_of_sample
from sim.policy.learners.regressions.process import Kernel, Process
from sim.policy.learners.regressions.trees import Trees

_MOST_ROWS, _MOST_PAIRS = 6000, 2_000_000  # a pair is a row and an arm
_FEWEST_ROWS = 10
_TUNING_ROWS = 640
_TREE_PAIRS = 16
_LEAST_VARIANCE = 0.01  # is added along every principal axis, so that none is stretched without limit


@dataclass(frozen=True)
class Winners:
    """Each action's share of the well-rewarded rows near a point, as a `Member`."""

    regression: Regression
    rows: Array  # of the log, in the order in which the regression has them
    axes: Array  # (dim, dim): the regression sees points @ axes
    centre: Array  # (arms,): what is taken off the regression's means
    gap: float  # between the mean of the high rewards and that of the low ones
    name: str = "classifier of the best-rewarded actions"

    def assess(self, points: Array, actions: Array | None = None) -> Assessment:
        """With `actions`, the points are the log's first rows, and none counts for itself."""
        own = self.rows[:0] if actions is None else self.rows[self.rows < len(points)]
        shares = out_of_sample(self.regression, points @ self.axes, own).mean
        return Assessment(estimate=self.gap * (shares - self.centre), width=np.zeros(shares.shape))


def winner_members(log: Arranged) -> list[Winners]:
    """A Gaussian process and extra trees, or nothing if too few rewards are high."""
    rewards = log.rewards[: log.held_rows]
    threshold = _two_means_threshold(rewards)
    rows = np.flatnonzero(log.rewards > threshold)[: min(_MOST_ROWS, _MOST_PAIRS // log.arms)]
    if len(rows) < _FEWEST_ROWS:
        return []
    gap = float(log.rewards[rows].mean() - rewards[rewards <= threshold].mean())
    points, actions = log.points[rows], log.actions[rows]
    shares = np.bincount(actions, minlength=log.arms) / len(rows)
    indicators = (actions[:, None] == np.arange(log.arms)) - shares

    axes = _half_whitening(log.points[:_MOST_ROWS])
    whitened = points @ axes
    process = Process(Kernel.tuned([whitened], [indicators], _TUNING_ROWS), whitened, indicators)
    trees = Trees(points, actions, pairs=_TREE_PAIRS, leaf=1, classes=log.arms)
    return [
        Winners(process, rows, axes=axes, centre=np.zeros(log.arms), gap=gap),
        Winners(trees, rows, axes=np.eye(len(axes)), centre=shares, gap=gap),
    ]


def _two_means_threshold(values: Array) -> float:
    """The value that splits the others into the two tightest groups."""
    ordered = np.sort(values)
    below = np.arange(1, len(ordered))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    return float(ordered[np.argmax(sums**2 / (below * (len(ordered) - below)))])


def _half_whitening(points: Array) -> Array:
    """The covariance to the power −¼, so that many columns that say the same do not drown the rest."""
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    stretches = (variances.clip(0) + _LEAST_VARIANCE) ** -0.25
    mean_variance = np.mean(variances * stretches**2) or 1.0
    return np.asarray((axes * stretches) @ axes.T / np.sqrt(mean_variance))
