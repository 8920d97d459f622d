"""Rows that sum up a table's other rows, and so are no unit of it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.files.cells import Cells

_TOTAL = (
    r"(.*\s)?(sub-?|grand)?total[es]?(\W.*)?|sum|all|overall|summe|gesamt\w*|somme|suma|totaal|итого|合計|合计|总计"
)
_MEAN = r"(.*\s)?(average|mean|avg)"
_NAME = re.compile(rf"\W*({_TOTAL}|{_MEAN})\W*", re.IGNORECASE)
_LONGEST_NAME = 80  # characters
_LAST_ROWS = 4  # in which a name is looked for: a mean or a footnote may follow the totals
_ROUNDING = 1e-3  # the relative error of a total that was taken before its terms were rounded
_STANDS_OUT = 2  # times the largest other value
_VARIES = 0.1  # the least coefficient of variation at which a value is seldom the mean by chance
_FEWEST_TERMS = 5  # with fewer, one row may well be the sum of the others by chance
_FEWEST_TO_COMPARE = 10  # among fewer, an ordinary value often stands out


class Totals(NamedTuple):
    """Rows that seem to be totals."""

    rows: NDArray[np.intp]  # their places
    certain: bool  # whether both their names and their numbers say so
    evidence: str  # continues "row 12 …"


def named_totals(frame: pd.DataFrame, mark: str) -> Totals | None:
    """The rows with a name such as Total, if the table starts or ends with one, and their numbers agree.

    All such rows must agree in one column, so that a category called Total or Average stays a category.
    """
    is_named = _named_rows(frame)
    if not is_named.any() or np.count_nonzero(~is_named) < 2:
        return None
    rows = np.flatnonzero(is_named)
    doubtful = None
    for name, column in frame.items():
        numbers = Cells.of(column, str(name)).parsed(mark).numbers
        terms = np.where(is_named | ~np.isfinite(numbers), 0, numbers)
        claimed = numbers[rows]
        stands_out = (abs(claimed) > _STANDS_OUT * abs(terms).max()) & (np.count_nonzero(terms) >= _FEWEST_TERMS)
        count = int(np.isfinite(numbers[~is_named]).sum())
        if _add_up(claimed, rows, terms, count) and (stands_out.any() or _is_no_coincidence(claimed, terms)):
            return Totals(rows, certain=True, evidence=f"sums up the others in column {name!r}")
        if stands_out.all() and count >= _FEWEST_TO_COMPARE:
            evidence = f"is named like a total, and has {claimed[0]:.10g} in column {name!r}, far beyond the others"
            doubtful = doubtful or Totals(rows, certain=False, evidence=evidence)
    return doubtful


def unnamed_total(columns: Mapping[str, NDArray[np.float64]]) -> Totals | None:
    """A row that stands out in some column, and is the sum of all the others there."""
    for name, numbers in columns.items():
        if len(numbers) <= _FEWEST_TERMS:
            return None
        with np.errstate(all="ignore"):
            both = numbers.sum()  # of the total and of its terms
            if not np.isfinite(both):
                numbers = np.where(np.isfinite(numbers), numbers, 0)
                both = numbers.sum()
        claimed = numbers.max() if both > 0 else numbers.min()
        if not abs(both - 2 * claimed) < _ROUNDING * abs(claimed):
            continue
        large = np.flatnonzero(_STANDS_OUT * abs(numbers) >= abs(claimed))
        if len(large) == 1 and np.count_nonzero(numbers) > _FEWEST_TERMS:
            evidence = f"has {claimed:.10g} in column {name!r}, which is the sum of the other rows"
            return Totals(large, certain=False, evidence=evidence)
    return None


def _named_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Only a column that has such a name at one of its ends is searched."""
    ends = [0, *range(max(len(frame) - _LAST_ROWS, 1), len(frame))] if len(frame) else []
    is_named = np.zeros(len(frame), bool)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "OU":
            continue
        column = frame.iloc[:, place]
        if any(_is_name(column.array[row]) for row in ends):
            is_named |= column.isin(list(filter(_is_name, column.unique()))).to_numpy(bool)
    return is_named


def _is_name(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) <= _LONGEST_NAME and bool(_NAME.fullmatch(cell))


def _add_up(claimed: NDArray[np.float64], rows: NDArray[np.intp], terms: NDArray[np.float64], count: int) -> bool:
    """Whether each claimed value is the sum or the mean of all terms, or the sum of the run above or below it."""
    running = np.cumsum(terms)
    total = running[-1]
    runs = np.diff(running[rows], prepend=0, append=total)
    candidates = (total, total / max(count, 1), runs[:-1], runs[1:])
    return bool(np.any([np.isclose(claimed, value, rtol=_ROUNDING, atol=0) for value in candidates], axis=0).all())


def _is_no_coincidence(claimed: NDArray[np.float64], terms: NDArray[np.float64]) -> bool:
    """Whether values have so many digits, and their terms vary so much, that they would not agree by chance."""
    has_four_digits = any(float(f"{value:.3g}") != value for value in claimed)
    values = terms[terms != 0]
    return has_four_digits and len(values) > 1 and bool(values.std() > _VARIES * abs(values.mean()))
