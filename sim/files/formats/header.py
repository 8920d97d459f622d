"""Find the header: the first row that holds the columns asked for."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from sim.errors import InputError, suggest
from sim.files.columns import folded

HEADER_WITHIN = 100  # rows


class _NearMiss(NamedTuple):
    """A row that is not the header."""

    cells: list[str]
    absent: list[str]  # the columns that it lacks


def find_header(rows: Iterable[Sequence[object]], columns: Sequence[str], source: str) -> int:
    """The header's place, from 0."""
    wanted = {folded(column): column for column in columns}
    misses = []
    for place, row in enumerate(islice(rows, HEADER_WITHIN)):
        cells = [str(cell).strip() for cell in row if cell is not None and str(cell).strip()]
        present = set(map(folded, cells))
        absent = [column for key, column in wanted.items() if key not in present]
        if not absent:
            return place
        if cells:
            misses.append(_NearMiss(cells, absent))
    if not misses:
        raise InputError(f"{source} is empty")
    nearest = min(misses, key=lambda miss: (len(miss.absent), -len(miss.cells)))
    column = nearest.absent[0]
    raise InputError(f"{source} has no column {column!r}; {suggest(column, nearest.cells)}")
