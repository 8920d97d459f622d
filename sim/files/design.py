"""Covariates as a matrix: numbers as they are, and an indicator for each level of a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError, require
from sim.files.columns import Kind, Labels, Table, folded

MOST_COLUMNS = 500
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|index|row|key)$|[a-z]I[dD]$|^Unnamed")


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def covariate_kinds(names: Sequence[str], categorical: Sequence[str]) -> dict[str, Kind]:
    for name in categorical:
        require(folded(name) in map(folded, names), "categorical", name, "one of the columns in use")
    return {name: "label" if folded(name) in map(folded, categorical) else "either" for name in names}


def _refuse_identifier(table: Table, name: str) -> None:
    column, rows = table.columns[name], len(table)
    if isinstance(column, Labels):
        levels = len(column.levels)
        suspect = levels > max(rows / 2, 10)
    elif (column[:100] % 1).any():
        return
    else:
        levels = len(np.unique(column))
        counter = levels == rows == np.ptp(column) + 1 and rows > 30
        suspect = counter or (levels > max(rows / 2, 10) and bool(_ID_NAME.search(name)))
    if suspect:
        raise InputError(
            f"{table.source}: column {name!r} has {levels:,} distinct values in {rows:,} rows, like an ID; leave it out"
            + ", or if it holds numbers with units, remove the units" * isinstance(column, Labels)
        )


@dataclass(frozen=True)
class Design:
    """Each column's levels, from their keys to their names; None for a number."""

    levels: dict[str, dict[str, str] | None]

    @classmethod
    def of(cls, tables: Sequence[Table], names: Sequence[str], *, refuse_ids: bool = True) -> Self:
        levels: dict[str, dict[str, str] | None] = {}
        for name in names:
            for table in tables if refuse_ids else ():
                _refuse_identifier(table, name)
            levels[name] = None
            if all(isinstance(table.columns[name], Labels) for table in tables):
                found = [table.labels(name) for table in reversed(tables)]
                shown = {key: str(level) for each in found for key, level in zip(each.keys, each.levels, strict=True)}
                levels[name] = dict(sorted(shown.items()))
        if (width := len(cls(levels).names)) > MOST_COLUMNS:
            raise InputError(f"the covariates and their levels make {width:,} columns; the limit is {MOST_COLUMNS}")
        return cls(levels)

    @property
    def names(self) -> list[str]:
        return [
            name + suffix
            for name, levels in self.levels.items()
            for suffix in ([""] if levels is None else [f" = {level}" for level in levels.values()])
        ]

    def rows(self, table: Table) -> NDArray[np.float64]:
        """(rows, columns)."""
        return self.matrix(table, "F").T

    def matrix(self, table: Table, order: Literal["C", "F"] = "C") -> NDArray[np.float64]:
        """(columns, rows). A level that the design has not seen has no indicator."""
        matrix, row = np.empty((len(self.names), len(table)), order=order), 0
        for name, levels in self.levels.items():
            if levels is None:
                matrix[row], row = table.numbers(name), row + 1
                continue
            labels = table.labels(name)
            for key in levels:
                matrix[row], row = np.array([own == key for own in labels.keys])[labels.codes], row + 1
        return matrix
