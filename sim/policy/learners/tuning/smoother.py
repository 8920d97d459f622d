"""What the tuned rule reads from the log near a point: three concentric balls, and the logger's habit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.ordering import GRID, ArmRows, grid_hashes, on_grid, spaced
from sim.policy.search.balls import Balls, Search
from sim.policy.search.local import LocalMeans
from sim.policy.search.space import Space

HABIT_ROWS = 20  # the nearest rows that show the logger's local choice
_INNER, _OUTER = 0.65, 1.6  # the radii of the two further balls, over the bandwidth
# Rows are merged on a grid only in a long log, with enough steps in a radius and enough rows to a node.
_LONG_LOG, _STEPS, _ROWS_PER_NODE = 20_000, 5, 8
_PROBES = 50  # rows of each arm whose balls set the grid
_SMALL_RADIUS = 0.1  # the quantile of their radii that must span the steps


class Readings(NamedTuple):
    """One arm's concentric balls around some points. All arrays are (points,)."""

    mean: Array  # the mean reward in the narrowest ball
    inner: Array  # that of a smaller ball, less `mean`
    outer: Array  # that of a larger ball, less `mean`
    width: Array  # of the narrowest ball, in units of the noise
    radius: Array
    rows: Array


@dataclass(frozen=True)
class Smoother:
    """Concentric balls for one ratio of lipschitz to noise. With a `step`, contexts lie on a grid."""

    searches: Mapping[int, Search]  # by arm
    penalty: Array  # for a noise of 1
    ratio: float
    beta: float
    step: float = 0.0

    def read(self, arm: int, points: Array, left_out: Array | None = None) -> Readings:
        """With `left_out`, the points are logged rows of this arm with those rewards, and none counts for itself."""
        search = self.searches[arm]
        if self.step:
            points = on_grid(points, self.step)
        penalty = self.penalty if left_out is None else np.append(np.inf, self.penalty)
        spare_rows = 0 if left_out is None else 1
        spare_total = 0.0 if left_out is None else left_out

        narrowest = search.narrowest(points, penalty, self.ratio, self.beta)
        rows = narrowest.rows - spare_rows
        mean = (narrowest.total - spare_total) / rows

        def contrast(factor: float) -> Array:
            balls = search.within(points, factor * narrowest.radius)
            # One more row, at the narrowest ball's mean, stands in for an empty ball.
            return np.asarray((balls.total - spare_total + mean) / (balls.rows - spare_rows + 1) - mean)

        return Readings(
            mean=mean,
            inner=contrast(_INNER),
            outer=contrast(_OUTER),
            width=self.ratio * narrowest.radius**self.beta + penalty[narrowest.rows],
            radius=narrowest.radius,
            rows=rows,
        )

    def coarsened(self, by_arm: Mapping[int, ArmRows], dim: int) -> Self:
        """Where balls hold very many rows, merge those that are far closer together than a ball's radius."""
        if dim == 1 or sum(logged.size for logged in by_arm.values()) < _LONG_LOG:
            return self
        probes = joined([self.read(arm, rows.points[spaced(rows.size, _PROBES)]) for arm, rows in by_arm.items()])
        if np.median(probes.rows) < _ROWS_PER_NODE * _STEPS**dim:
            return self
        largest_step = max(np.quantile(probes.radius, _SMALL_RADIUS) / _STEPS, GRID)
        step = float(2 ** np.floor(np.log2(largest_step)))  # a power of 2 divides without rounding
        return replace(self, searches={arm: _merged(logged, step) for arm, logged in by_arm.items()}, step=step)


def joined(parts: list[Readings]) -> Readings:
    """The readings of several arms, end to end."""
    return Readings(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in Readings._fields})


def familiarity(means: LocalMeans, arm: int, points: Array, nearest: Balls, *, leave_out: bool = False) -> Array:
    """The log of the arm's share among the nearest rows: 0 where the logger always took it."""
    spare_rows = 1 if leave_out else 0
    taken = means.searches[arm].within(points, nearest.radius).rows
    share = (taken - spare_rows) / (nearest.rows - spare_rows)
    return np.asarray(np.log((share * HABIT_ROWS + 1) / (HABIT_ROWS + 1)))


def _merged(logged: ArmRows, step: float) -> Space:
    """One row for each node of the grid, with the number and the reward sum of the rows nearest to it."""
    hashes = grid_hashes(logged.points.T, step)
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.append(True, np.diff(hashes[order]) != 0))
    return Space(
        contexts=on_grid(logged.points[order[starts]], step),
        rewards=np.add.reduceat(logged.rewards[order], starts),
        weights=np.diff(starts, append=logged.size),
    )
