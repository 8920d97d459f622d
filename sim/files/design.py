"""Covariates as a matrix: numbers as they are, and an indicator for each level of a label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError, counted, require
from sim.files.cells import DATE, FEW_LEVELS
from sim.files.columns import Kind, Labels, Table, folded

MOST_COLUMNS = 500
_MOST_SHOWN_LEVELS = 5
_OTHER_SCALE = 10  # times as large: nearer to 46 than to 0.46
_FEW_ROWS = 30  # in so few rows, consecutive numbers may be a covariate
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|index|row|key)$|[a-z]I[dD]$|^Unnamed")


def listed(names: str | Sequence[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def covariate_kinds(names: Sequence[str], categorical: Sequence[str], labels: Sequence[str] = ()) -> dict[str, Kind]:
    """How to read each covariate: as labels if it is among `categorical`, and otherwise as its cells suggest.

    `labels` are further columns, such as clusters, which always hold labels. They too may be among `categorical`.
    """
    kinds: dict[str, Kind] = {**dict.fromkeys(names, "either"), **dict.fromkeys(labels, "label")}
    for name in categorical:
        require(folded(name) in map(folded, kinds), "categorical", name, "one of the columns in use")
    return {name: "category" if folded(name) in map(folded, categorical) else kind for name, kind in kinds.items()}


class Unseen(NamedTuple):
    """Where a table has levels that a design lacks."""

    rows: NDArray[np.bool_]
    remarks: list[str]  # one for each such column


class _Scale(NamedTuple):
    """What a table's column of numbers is measured in."""

    source: str
    unit: str | None
    size: float  # its mean absolute value

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        sample = table.numbers(name)[:: 1 + len(table) // 1000]
        return cls(table.source, table.units.get(name), float(abs(sample).mean()))

    def require_like(self, other: Self, name: str) -> None:
        """Refuse two currencies, dates beside numbers, and 46% beside 46."""
        if self.unit == other.unit:
            return
        marked, rest = (self, other) if self.unit else (other, self)
        if rest.unit or marked.unit == DATE or (marked.unit == "%" and rest.size > _OTHER_SCALE * marked.size > 0):
            raise InputError(
                f"column {name!r} has {marked.in_words()} but {rest.in_words()}; write it the same way in both"
            )

    def in_words(self) -> str:
        what = {None: "plain numbers", DATE: "dates"}.get(self.unit, f"amounts in {self.unit}")
        return f"{what} in {self.source}"


@dataclass(frozen=True)
class Design:
    """The columns that some covariates become. Several tables share it, so that their matrices match."""

    levels: dict[str, dict[str, str] | None]  # for each covariate, its levels' names by key; None for a number
    kinds: dict[str, Kind] = field(default_factory=dict)  # how to read the covariates of a further table
    scales: dict[str, _Scale] = field(default_factory=dict)  # of the first table's columns of numbers

    @classmethod
    def of(cls, tables: Sequence[Table], names: Sequence[str], *, refuse_ids: bool = True) -> Self:
        """The design of the named covariates, with every level that any of the tables has."""
        if refuse_ids:
            for name, table in product(names, tables):
                _refuse_identifier(table, name)
        first = tables[0]
        design = cls(
            levels={name: _levels(tables, name) for name in names},
            kinds={name: _kind(first, name) for name in names},
            scales={
                name: _Scale.of(first, name) for name, column in first.columns.items() if not isinstance(column, Labels)
            },
        )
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
        self._require_same_units(table)
        matrix = np.empty((len(self.names), len(table)), order=order)
        for place, column in enumerate(self._columns(table)):
            matrix[place] = column
        return matrix

    def unseen(self, table: Table) -> Unseen:
        """The table's rows with a level that the design has not seen."""
        rows = np.zeros(len(table), bool)
        remarks = []
        for name, levels in self.levels.items():
            if levels is None:
                continue
            labels = table.labels(name)
            is_new = np.array([key not in levels for key in labels.keys])
            if not is_new.any():
                continue
            new = [repr(labels.levels[code]) for code in np.flatnonzero(is_new)]
            shown = ", ".join(new[:_MOST_SHOWN_LEVELS]) + (", …" if len(new) > _MOST_SHOWN_LEVELS else "")
            has_new = is_new[labels.codes]
            rows |= has_new
            remarks.append(
                f"{table.source}: column {name!r} has {shown}, which the log lacks, in "
                f"{counted(int(has_new.sum()), 'row')}. No logged row supports a decision there."
            )
        return Unseen(rows, remarks)

    def _require_same_units(self, table: Table) -> None:
        for name, scale in self.scales.items():
            if name in table.columns and scale.unit != table.units.get(name):
                scale.require_like(_Scale.of(table, name), name)

    def _columns(self, table: Table) -> Iterator[NDArray[Any]]:
        for name, levels in self.levels.items():
            if levels is None:
                yield table.numbers(name)
                continue
            labels = table.labels(name)
            for level in levels:
                is_this_level = np.array([key == level for key in labels.keys])
                yield is_this_level[labels.codes]


def _kind(table: Table, name: str) -> Kind:
    if isinstance(table.columns[name], Labels):
        return "category" if table.kinds[name] == "category" else "label"
    return "date" if table.units.get(name) == DATE else "number"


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
    many = max(rows / 2, FEW_LEVELS)
    if isinstance(column, Labels):
        distinct = len(column.levels)
        is_id = distinct > many
        remedy = "leave it out, or if it holds numbers with units, remove the units"
    elif name in table.units or (column[:100] % 1).any():  # a measurement, and no need to sort it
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
