"""Mean rewards on [0, 1]^d.

A reward is called once a replication, with contexts (rows, dim) and a random generator, and returns
(rows, arms). Those here also state `beta` and `holder`: |f(x) − f(y)| ≤ holder · ‖x − y‖^beta.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import require

MOST_CELLS = 10**8
_MOST_ARMS = 10_000
_COSINES = 20  # in each of the waves
# A bump is flat to 4/16 of a side from its cell's centre, and falls to 0 over the next 3/16.
_FOOT, _SLOPE, _SIDE = 7, 3, 16


def _check_arms(arms: int) -> None:
    require(2 <= arms <= _MOST_ARMS, "arms", arms, f"from 2 to {_MOST_ARMS:,}")


@dataclass(frozen=True)
class Holder:
    """The smoothness that the packaged rewards share."""

    beta: float = 1.0
    lipschitz: float = 1.0

    def __post_init__(self) -> None:
        require(0 < self.beta <= 1, "beta", self.beta, "above 0 and at most 1")
        require(0 < self.lipschitz < inf, "lipschitz", self.lipschitz, "finite and above 0")

    @property
    def holder(self) -> float:
        """The constant L that NW-LCB is told: a mean reward changes by at most L · distance^beta."""
        return self.lipschitz


@dataclass(frozen=True)
class Cusps(Holder):
    """Mean rewards with one sharp peak for each arm, the peaks being spread along the cube's diagonal.

    At the context x, the arm whose peak is c pays −lipschitz · ‖x − c‖^beta.

    Args:
        beta: The smoothness, above 0 and at most 1.
        lipschitz: The most that a mean reward changes over a distance of 1.
        arms: The number of actions.

    Returns:
        When called on contexts (rows, dim) and a random generator, the mean rewards (rows, arms).

    Example:
        >>> Cusps()(np.array([[0.0], [0.6]]), np.random.default_rng(0))  # the peaks are at 0.25 and 0.75
        array([[-0.25, -0.75],
               [-0.35, -0.15]])
    """

    arms: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_arms(self.arms)

    def __call__(self, contexts: Array, rng: np.random.Generator) -> Array:
        """The mean rewards (rows, arms)."""
        peaks = (np.arange(self.arms) + 0.5) / self.arms
        squares = sum((axis[:, None] - peaks) ** 2 for axis in contexts.T)
        return np.asarray(-self.lipschitz * squares ** (self.beta / 2))


@dataclass(frozen=True)
class Series(Holder):
    """Mean rewards that are rough everywhere: a Weierstrass series of cosines.

    Each arm pays a multiple of the sum over j of 2^(−j · beta) cos(2^j π u · x + φ), where every term has a random
    direction u and phase φ.

    Args:
        beta: The smoothness, above 0 and at most 1.
        lipschitz: The sum is scaled so that it changes by at most lipschitz · distance^beta.
        arms: The number of actions.
        levels: The number of terms.
        seed: Fixes the directions and the phases, so that every replication has the same rewards.

    Returns:
        When called on contexts (rows, dim) and a random generator, the mean rewards (rows, arms).

    Example:
        >>> means = Series(beta=0.5)(np.array([[0.30], [0.34]]), np.random.default_rng(0))
        >>> print((abs(means[1] - means[0]) <= 0.04**0.5).all())
        True
    """

    arms: int = 2
    levels: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_arms(self.arms)
        require(1 <= self.levels <= 40, "levels", self.levels, "from 1 to 40")
        require(self.seed >= 0, "seed", self.seed, "at least 0")

    def __call__(self, contexts: Array, rng: np.random.Generator) -> Array:
        """The mean rewards (rows, arms)."""
        instance = np.random.default_rng(self.seed)
        frequency = np.pi * 2.0 ** np.arange(self.levels)
        height = (frequency / np.pi) ** -self.beta
        # Over a distance h a term moves by at most height · min(2, frequency · h). The sum of those
        # bounds over h^beta peaks where a term saturates.
        h = 2 / frequency
        constant = (np.minimum(2, np.outer(h, frequency)) @ height / h**self.beta).max()
        means = np.zeros((len(contexts), self.arms))
        for level in range(self.levels):
            direction = instance.standard_normal((contexts.shape[1], self.arms))
            direction *= frequency[level] / np.linalg.norm(direction, axis=0)
            phase = instance.uniform(0, 2 * np.pi, self.arms)
            means += height[level] * np.cos(contexts @ direction + phase)
        return np.asarray(means * self.lipschitz / constant)


@dataclass(frozen=True)
class Bumps(Holder):
    """The rewards of the hard family: arm 0 pays 0, and arm 1 has a bump or a dip in each cell of a grid.

    Arm 1 pays ± `height` on the central half of a cell along each axis, and falls to 0 towards the cell's edge. Each
    replication tosses a fair coin for every cell's sign.

    Args:
        beta: The smoothness, above 0 and at most 1.
        lipschitz: Scales the bumps, whose height is lipschitz · (3 / (16 · cells))^beta.
        cells: The number of cells along each axis.

    Returns:
        When called on contexts (rows, dim) and a random generator, the mean rewards (rows, 2).

    Example:
        >>> centre_and_edge = np.array([[0.5], [0.0]])
        >>> abs(Bumps(cells=1)(centre_and_edge, np.random.default_rng(0)))
        array([[0.    , 0.1875],
               [0.    , 0.    ]])
    """

    cells: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.cells >= 1, "cells", self.cells, "at least 1")

    @property
    def height(self) -> float:
        """What arm 1 pays on top of a bump: as much as the smoothness allows."""
        return float(self.lipschitz * (_SLOPE / (_SIDE * self.cells)) ** self.beta)

    @property
    def holder(self) -> float:
        """The constant L that NW-LCB is told. It exceeds `lipschitz` if a bump beside a dip calls for that."""
        return float(self.lipschitz * max(1, 2 * (2 * _SLOPE / _SIDE) ** self.beta))

    def cell_count(self, dim: int) -> int:
        """The number of cells in all. Too many are refused."""
        count = int(self.cells**dim)
        require(count <= MOST_CELLS, "cells", self.cells, f"such that cells^dim is at most {MOST_CELLS:,}")
        return count

    def __call__(self, contexts: Array, rng: np.random.Generator) -> Array:
        """Draw the signs, and return the mean rewards (rows, 2)."""
        rises = rng.integers(2, size=self.cell_count(contexts.shape[1]), dtype=np.int8)
        cell, lift = self.locate(contexts)
        return np.column_stack([np.zeros(len(contexts)), (2 * rises[cell] - 1) * lift])

    def locate(self, contexts: Array) -> tuple[Array, Array]:
        """Each context's cell, and what arm 1 pays there if the cell's sign is +."""
        return _locate(contexts, self.cells, self.height)


@kernel
def _locate(contexts: Array, cells: int, height: float) -> tuple[Array, Array]:
    row_cells, lifts = np.empty(len(contexts), np.int64), np.empty(len(contexts))
    for row in range(len(contexts)):
        cell, distance = 0, 0.0  # the sup-distance from the cell's centre, in sides
        for axis in range(contexts.shape[1]):
            place = contexts[row, axis] * cells
            index = min(max(int(place), 0), cells - 1)
            cell = cell * cells + index
            distance = max(distance, abs(place - index - 0.5))
        profile = min(max((_FOOT - _SIDE * distance) / _SLOPE, 0.0), 1.0)
        row_cells[row] = cell
        lifts[row] = height * profile
    return row_cells, lifts


@dataclass(frozen=True)
class Waves:
    """Smooth random mean rewards of variance 1, which are drawn anew in each replication.

    Each arm is a sum of random cosines: nearly a Gaussian process with a squared-exponential kernel.

    Args:
        arms: The number of actions.
        relevant: The rewards depend on only this many columns, the first ones.
        length_scale: The kernel's length. A smaller one makes the rewards change faster.

    Returns:
        When called on contexts (rows, dim) and a random generator, the mean rewards (rows, arms).

    Example:
        >>> means = Waves(relevant=1)(np.array([[0.5, 0.1], [0.5, 0.9]]), np.random.default_rng(0))
        >>> means.shape, np.allclose(means[0], means[1])
        ((2, 4), True)
    """

    arms: int = 4
    relevant: int = 2
    length_scale: float = 0.35

    def __post_init__(self) -> None:
        _check_arms(self.arms)
        require(self.relevant >= 1, "relevant", self.relevant, "at least 1")
        require(self.length_scale > 0, "length_scale", self.length_scale, "above 0")

    def __call__(self, contexts: Array, rng: np.random.Generator) -> Array:
        """Draw the waves, and return the mean rewards (rows, arms)."""
        used = contexts[:, : self.relevant]
        frequencies = rng.standard_normal((_COSINES, used.shape[1], self.arms)) / self.length_scale
        phases = rng.uniform(0, 2 * np.pi, (_COSINES, self.arms))
        waves = (np.cos(used @ frequency + phase) for frequency, phase in zip(frequencies, phases, strict=True))
        return np.asarray(sum(waves) * np.sqrt(2 / _COSINES))


@dataclass(frozen=True)
class Flat(Holder):
    """Mean rewards that do not depend on the context: arm 0 pays `gap`, and arm 1 pays 0.

    Args:
        beta, lipschitz: The smoothness that NW-LCB is told. They do not change the rewards.
        gap: By how much arm 0 is the better.

    Returns:
        When called on contexts (rows, dim) and a random generator, the mean rewards (rows, 2).

    Example:
        >>> Flat(gap=0.5)(np.array([[0.3]]), np.random.default_rng(0))
        array([[0.5, 0. ]])
    """

    gap: float = 1.0

    def __call__(self, contexts: Array, rng: np.random.Generator) -> Array:
        """The mean rewards (rows, 2)."""
        return np.tile([self.gap, 0.0], (len(contexts), 1))
