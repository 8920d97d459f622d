"""Covariates as a matrix: numbers as they are, and an indicator for each level of a label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError, require
from sim.files.columns import Kind, Labels, Table, folded

MOST_COLUMNS = 500
_FEW_LEVELS = 10  # so few distinct values are never an ID
_FEW_ROWS = 30  # in so few rows, consecutive numbers may be a covariate
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|index|row|key)$|[a-z]I[dD]$|^Unnamed")


def listed(names: str | Sequence[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def covariate_kinds(names: Sequence[str], categorical: Sequence[str]) -> dict[str, Kind]:
    """How to read each covariate: as labels if it is among `categorical`, and otherwise as its cells suggest."""
    for name in categorical:
        require(folded(name) in map(folded, names), "categorical", name, "one of the columns in use")
    return {name: "label" if folded(name) in map(folded, categorical) else "either" for name in names}


@dataclass(frozen=True)
class Design:
    """The columns that some covariates become. Several tables share it, so that their matrices match."""

    levels: dict[str, dict[str, str] | None]  # for each covariate, its levels' names by key; None for a number

    @classmethod
    def of(cls, tables: Sequence[Table], names: Sequence[str], *, refuse_ids: bool = True) -> Self:
        """The design of the named covariates, with every level that any of the tables has."""
        if refuse_ids:
            for name, table in product(names, tables):
                _refuse_identifier(table, name)
        design = cls({name: _levels(tables, name) for name in names})
        width = len(design.names)
        if width > MOST_COLUMNS:
            raise InputError(f"the covariates and their levels make {width:,} columns; the limit is {MOST_COLUMNS}")
        return design

    @property
    def names(self) -> list[str]:
        """The columns' names, such as `age` and `region = north`."""
        names = []
        for name, levels in self.levels.items():
            names += [name] if levels is None else [f"{name} = {level}" for level in levels.values()]
        return names

    def rows(self, table: Table) -> NDArray[np.float64]:
        """The table's matrix, as (rows, columns)."""
        return self.matrix(table, "F").T

    def matrix(self, table: Table, order: Literal["C", "F"] = "C") -> NDArray[np.float64]:
        """The table's matrix, as (columns, rows). A level that the design has not seen has no indicator."""
        matrix = np.empty((len(self.names), len(table)), order=order)
        for place, column in enumerate(self._columns(table)):
            matrix[place] = column
        return matrix

    def _columns(self, table: Table) -> Iterator[NDArray[Any]]:
        for name, levels in self.levels.items():
            if levels is None:
                yield table.numbers(name)
                continue
            labels = table.labels(name)
            for level in levels:
                is_this_level = np.array([key == level for key in labels.keys])
                yield is_this_level[labels.codes]


def _levels(tables: Sequence[Table], name: str) -> dict[str, str] | None:
    if not all(isinstance(table.columns[name], Labels) for table in tables):
        return None
    spellings: dict[str, str] = {}
    for table in reversed(tables):  # so that the first table's spelling wins
        labels = table.labels(name)
        spellings.update(zip(labels.keys, map(str, labels.levels), strict=True))
    return dict(sorted(spellings.items()))


def _refuse_identifier(table: Table, name: str) -> None:
    """Refuse labels that are mostly distinct, and whole numbers that count the rows or are named like an ID."""
    column, rows = table.columns[name], len(table)
    many = max(rows / 2, _FEW_LEVELS)
    if isinstance(column, Labels):
        distinct = len(column.levels)
        is_id = distinct > many
        remedy = "leave it out, or if it holds numbers with units, remove the units"
    elif (column[:100] % 1).any():  # fractions: a measurement, and no need to sort it
        return
    else:
        distinct = len(np.unique(column))
        counts_rows = rows > _FEW_ROWS and distinct == rows == np.ptp(column) + 1
        is_id = counts_rows or (distinct > many and bool(_ID_NAME.search(name)))
        remedy = "leave it out"
    if is_id:
        raise InputError(
            f"{table.source}: column {name!r} has {distinct:,} distinct values in {rows:,} rows, like an ID; {remedy}"
        )
