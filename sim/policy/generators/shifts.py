"""Pairs of a source P and a target Q on [0, 1]^d.

A shift has `source` and `target`, which draw contexts (rows, dim). Those here also give the transfer
`exponent` and the exact masses of sup-norm balls; the exponent is the same in every norm.
"""

from dataclasses import dataclass
from math import inf
from typing import Protocol

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import require

_CORE, _INNER = 1 / 2, 7 / 8  # the sides of a cell's core and of the cube inside its rim, in cell sides
_CENTRES = 1025  # along the diagonal, where the least ratio is sought
_POINT = 1e-9  # the radius of a ball that tests whether its centre is in a support


class Shift(Protocol):
    """Where the log's contexts come from, and where the targets do."""

    def source(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from P."""

    def target(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from Q."""


def _share(centres: Array, radius: float, low: float = 0, high: float = 1, power: float = 1) -> Array:
    """Mass within `radius`, axis by axis, of the law on [low, high] whose distribution is x^power."""
    ends = np.stack([centres - radius, centres + radius])
    below_start, below_end = np.clip((ends - low) / (high - low), 0, 1) ** power
    return np.asarray(below_end - below_start)


@dataclass(frozen=True)
class NoShift:
    """No covariate shift: the source P, from which the log is drawn, and the target Q are both uniform on the cube.

    Example:
        >>> NoShift().source(np.random.default_rng(0), rows=5, dim=2).shape
        (5, 2)
    """

    @property
    def exponent(self) -> float:
        """The transfer exponent: P(B) ≥ c · radius^exponent · Q(B) for the balls B around targets."""
        return 0.0

    def source(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from P."""
        return rng.random((rows, dim))

    def target(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from Q."""
        return rng.random((rows, dim))

    def source_mass(self, centres: Array, radius: float) -> Array:
        """P's probability of the cube that reaches `radius` to either side of each of the centres (rows, dim)."""
        return np.asarray(_share(centres, radius).prod(axis=1))

    def target_mass(self, centres: Array, radius: float) -> Array:
        """Q's probability of the same cubes."""
        return np.asarray(_share(centres, radius).prod(axis=1))


@dataclass(frozen=True)
class Nested(NoShift):
    """A uniform source, and a target that is uniform on one corner of it. The transfer exponent is 0.

    Args:
        side: The target is the cube from 0 to this along every axis.

    Example:
        >>> targets = Nested(side=0.5).target(np.random.default_rng(0), rows=1000, dim=1)
        >>> print(targets.max().round(2))
        0.5
    """

    side: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.side <= 1, "side", self.side, "above 0 and at most 1")

    def target(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from Q."""
        return self.side * rng.random((rows, dim))

    def target_mass(self, centres: Array, radius: float) -> Array:
        """Q's mass in the ball around each of the centres (rows, dim)."""
        return np.asarray(_share(centres, radius, high=self.side).prod(axis=1))


@dataclass(frozen=True)
class Polynomial(NoShift):
    """A uniform target, and a source that thins out as the first column x₁ nears 0.

    Args:
        alpha: The source's density is proportional to x₁^alpha, which makes this the transfer exponent.

    Example:
        >>> contexts = Polynomial(alpha=1).source(np.random.default_rng(0), rows=100_000, dim=1)
        >>> print((contexts < 0.5).mean().round(2))
        0.25
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        require(0 <= self.alpha < inf, "alpha", self.alpha, "finite and at least 0")

    @property
    def exponent(self) -> float:
        """The transfer exponent: P(B) ≥ c · radius^exponent · Q(B) for the balls B around targets."""
        return self.alpha

    def source(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from P."""
        contexts = rng.random((rows, dim))
        contexts[:, 0] **= 1 / (self.alpha + 1)
        return contexts

    def source_mass(self, centres: Array, radius: float) -> Array:
        """P's mass in the ball around each of the centres (rows, dim)."""
        first = _share(centres[:, 0], radius, power=self.alpha + 1)
        return np.asarray(first * super().source_mass(centres[:, 1:], radius))


@dataclass(frozen=True)
class Outside(NoShift):
    """A target that the log never visits, so that its rewards cannot be learned. The transfer exponent is infinite.

    Args:
        edge: The source is uniform where the first column is below this, and the target where it is above.

    Example:
        >>> shift, rng = Outside(edge=0.5), np.random.default_rng(0)
        >>> print(shift.source(rng, rows=100, dim=1).max() <= shift.target(rng, rows=100, dim=1).min())
        True
    """

    edge: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.edge < 1, "edge", self.edge, "between 0 and 1")

    @property
    def exponent(self) -> float:
        """The transfer exponent: P(B) ≥ c · radius^exponent · Q(B) for the balls B around targets."""
        return inf

    def source(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from P."""
        contexts = rng.random((rows, dim))
        contexts[:, 0] *= self.edge
        return contexts

    def target(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from Q."""
        contexts = rng.random((rows, dim))
        contexts[:, 0] = self.edge + (1 - self.edge) * contexts[:, 0]
        return contexts

    def source_mass(self, centres: Array, radius: float) -> Array:
        """P's mass in the ball around each of the centres (rows, dim)."""
        first = _share(centres[:, 0], radius, high=self.edge)
        return np.asarray(first * super().source_mass(centres[:, 1:], radius))

    def target_mass(self, centres: Array, radius: float) -> Array:
        """Q's mass in the ball around each of the centres (rows, dim)."""
        first = _share(centres[:, 0], radius, low=self.edge)
        return np.asarray(first * super().target_mass(centres[:, 1:], radius))


@dataclass(frozen=True)
class Cells:
    """The shift of the hard family: the target Q lies in the middle of a grid's cells, and the source P mostly not.

    Q is uniform on the cells' cores, which are their central halves along each axis. P gives the cores a probability
    of cells^−alpha / 2 in all, and spreads the rest along the cells' edges.

    Args:
        cells: The number of cells along each axis.
        alpha: The transfer exponent, which holds with one constant for every number of cells.

    Example:
        >>> Cells(cells=4, alpha=1).core_mass
        0.125
    """

    cells: int = 4
    alpha: float = 1.0

    def __post_init__(self) -> None:
        require(self.cells >= 1, "cells", self.cells, "at least 1")
        require(0 <= self.alpha < inf, "alpha", self.alpha, "finite and at least 0")

    @property
    def exponent(self) -> float:
        """The transfer exponent: P(B) ≥ c · radius^exponent · Q(B) for the balls B around targets."""
        return self.alpha

    @property
    def core_mass(self) -> float:
        """P's mass on all the cores together."""
        return float(self.cells**-self.alpha / 2)

    def source(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from P."""
        return _place(rng.random((rows, dim + 1)), self.cells, self.core_mass)

    def target(self, rng: np.random.Generator, rows: int, dim: int) -> Array:
        """Draw contexts (rows, dim) from Q."""
        return _place(rng.random((rows, dim + 1)), self.cells, 1.0)

    def source_mass(self, centres: Array, radius: float) -> Array:
        """P's mass in the ball around each of the centres (rows, dim)."""
        rims = self._volume(centres, radius, 1) - self._volume(centres, radius, _INNER)
        on_rims = rims / (1 - _INNER ** centres.shape[1])
        return np.asarray(self.core_mass * self.target_mass(centres, radius) + (1 - self.core_mass) * on_rims)

    def target_mass(self, centres: Array, radius: float) -> Array:
        """Q's mass in the ball around each of the centres (rows, dim)."""
        return np.asarray(self._volume(centres, radius, _CORE) / _CORE ** centres.shape[1])

    def _volume(self, centres: Array, radius: float, side: float) -> Array:
        """The volume that a ball shares with the cells' central cubes of a given side."""

        def length_below(place: Array) -> Array:
            part, whole_cells = np.modf(np.clip(place, 0, 1) * self.cells)
            margin = (1 - side) / 2
            return np.asarray((whole_cells * side + np.clip(part - margin, 0, side)) / self.cells)

        return np.asarray((length_below(centres + radius) - length_below(centres - radius)).prod(axis=1))


def least_ratio(shift: NoShift | Cells, dim: int, radius: float) -> float:
    """The least P(B) / Q(B) over balls of this radius whose centres are in Q's support, on the diagonal."""
    centres = np.repeat(np.linspace(0, 1, _CENTRES)[:, None], dim, axis=1)
    centres = centres[shift.target_mass(centres, _POINT) > 0]
    return float((shift.source_mass(centres, radius) / shift.target_mass(centres, radius)).min())


@kernel
def _place(uniforms: Array, cells: int, core_mass: float) -> Array:
    """The last uniform of a row picks the core, or the first axis on which the row lies in the rim.

    Each of the others picks a cell along its axis and a place within it.
    """
    rows, dim = len(uniforms), uniforms.shape[1] - 1
    contexts = np.empty((rows, dim))
    # Each axis's piece of the rim takes the picks from its own edge to the next.
    edges = np.empty(dim + 1)
    for axis in range(dim + 1):
        edges[axis] = core_mass + (1 - core_mass) * (1 - _INNER**axis) / (1 - _INNER**dim)
    for row in range(rows):
        pick = uniforms[row, dim]
        for axis in range(dim):
            cell = np.floor(uniforms[row, axis] * cells)
            offset = uniforms[row, axis] * cells - cell - 0.5  # from the cell's centre, in sides
            # Later lines overrule earlier ones. In this form they compile without a branch to mispredict.
            placed = offset * _INNER  # the rim is entered on a later axis, so not on this one
            is_rim_axis = (edges[axis] <= pick) & (pick < edges[axis + 1])
            placed = offset * (1 - _INNER) if is_rim_axis else placed
            placed = offset if pick < edges[axis] else placed  # it was entered on an earlier axis
            placed = offset * _CORE if pick < core_mass else placed
            to_rim = np.copysign(_INNER / 2, offset)
            contexts[row, axis] = (cell + 0.5 + placed + (to_rim if is_rim_axis else 0.0)) / cells
    return contexts
