"""Standardising the columns of a table, so that nothing depends on their units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.arrays import Array


@dataclass(frozen=True)
class Scaling:
    """x ↦ (x − centre) · factor, for each column of a table of shape (rows, columns)."""

    centre: Array
    factor: Array

    @classmethod
    def standardising(cls, *tables: Array) -> Self:
        """The scaling to mean 0 and variance 1 over the rows of all the tables. A constant column goes to 0."""
        columns = range(tables[0].shape[1])
        moments = [_mean_and_sd([table[:, column] for table in tables]) for column in columns]
        mean, sd = np.reshape(moments, (-1, 2)).T
        return cls(centre=mean, factor=1 / np.where(sd > 0, sd, np.inf))

    def __call__(self, table: Array, *, in_place: bool = False) -> Array:
        """The scaled table. `in_place` spares the memory of a copy."""
        scaled = np.subtract(table, self.centre, out=table if in_place else None)
        scaled *= self.factor
        return np.asarray(scaled)


def _mean_and_sd(parts: Sequence[Array]) -> tuple[float, float]:
    """Of one column. Counting from its first value leaves a constant column with a deviation of exactly 0."""
    origin = parts[0][0]
    values = np.concatenate(parts, dtype=np.float64)
    values -= origin
    offset = values.mean()
    values -= offset
    values *= values
    return origin + offset, np.sqrt(values.mean())
