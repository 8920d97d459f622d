"""Ordering and sampling rows by their values alone, so that the order in which they came changes nothing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sim.arrays import Array

GRID = 2.0**-26  # standardised values are rounded to this, so that a change of units changes no tie
_COARSE_GRID = 2.0**-7
_KEY_GRID, _LABEL_BITS = 2.0**-16, 14
_FINE_BITS = 24  # of a row's 64-bit key; they only break ties
_MULTIPLIER, _FOLD = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)  # Fibonacci hashing, then an xorshift


class ArmRows(NamedTuple):
    """One arm's logged rows."""

    points: Array  # (rows, dim)
    rewards: Array  # (rows,)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.rewards)

    def take(self, rows: Array | slice) -> "ArmRows":
        """Some of the rows."""
        return ArmRows(points=self.points[rows], rewards=self.rewards[rows])


def on_grid(values: Array, step: float = GRID) -> Array:
    """The nearest multiples of `step`."""
    return np.asarray(np.rint(values / step) * step)


def spaced(size: int, most: float) -> Array:
    """Evenly spaced places among `size`: all of them, or `most` rounded up."""
    count = min(size, int(np.ceil(most)))
    return np.asarray((np.arange(count) + 0.5) * size // max(count, 1), np.int64)


def grid_hashes(columns: Iterable[Array], step: float) -> Array:
    """For each row, a 64-bit hash of the nearest node on a grid."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        nodes = np.rint(column / step).astype(np.int64)
        hashes = (hashes ^ nodes.view(np.uint64)) * _MULTIPLIER
        hashes ^= hashes >> _FOLD
    return hashes


def row_keys(points: Array, rewards: Array) -> Array:
    """A 64-bit hash of each row that ignores the order of the columns. Its last bits are 0, and free for a label.

    It uses only the values' first bits, so that rounding in the last ones cannot move a row.
    """
    keys = grid_hashes([rewards], _KEY_GRID)
    for column in points.T:
        # A column's own moments tell its values from another's, wherever it stands.
        signature = np.rint(np.mean(np.abs(column) * (column + 1)) / _KEY_GRID)
        keys += grid_hashes([column + signature], _KEY_GRID) * _MULTIPLIER
    return np.asarray(keys << np.uint64(_LABEL_BITS))


def shuffled_by_arm(points: Array, actions: Array, rewards: Array) -> dict[int, ArmRows]:
    """Each logged arm's rows, shuffled by a hash of their values.

    It leads with the values' first bits, so that rounding in the last ones cannot move a row.
    """
    columns = [*points.T, rewards]
    leading = grid_hashes(columns, _COARSE_GRID) << np.uint64(_FINE_BITS)
    trailing = grid_hashes(columns, GRID) >> np.uint64(64 - _FINE_BITS)
    order = np.argsort(leading | trailing)
    sizes = np.bincount(actions)
    short_actions = actions[order].astype(np.min_scalar_type(len(sizes)))  # these get numpy's radix sort
    order = order[np.argsort(short_actions, kind="stable")]
    return {
        arm: ArmRows(points=points.take(rows, axis=0), rewards=rewards[rows])
        for arm, rows in enumerate(np.split(order, sizes.cumsum()[:-1]))
        if len(rows)
    }
