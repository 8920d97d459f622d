"""One precision down each column of a table."""

from collections.abc import Sequence
from math import floor, isfinite, log10
from statistics import median_low
from typing import Any

import pandas as pd

from sim.study.results.jackknife import Measured

_MOST_DECIMALS = 8  # beyond which a column is written with exponents
_LARGEST = 1e12  # likewise
_NOISE = 1e-10  # an error that is this small a share of its value comes from floating point alone
_SETTING_DIGITS = 5  # a column whose numbers need no more holds settings, which are shown as they are


def rounded(frame: pd.DataFrame, decimals: int | None = None, *, errors: bool = True) -> pd.DataFrame:
    """The frame with its results as text. Without `decimals`, each column gets as many as its errors warrant.

    A column named `mcse` or `NAME_mcse` holds the errors of the one before it, and the two get one precision.
    """
    columns = [column.tolist() for _, column in frame.items()]
    specs = [_format_of(column, decimals) for column in columns]
    for place, name in enumerate(frame.columns[1:]):
        pairs = list(zip(columns[place], columns[place + 1], strict=True))
        if str(name).rpartition("_")[2] == "mcse" and all(isinstance(cell, float) for pair in pairs for cell in pair):
            specs[place] = specs[place + 1] = _format_of([Measured.unpaired(*pair) for pair in pairs], decimals)
    texts = (
        [_shown(cell, spec, errors=errors) for cell in column] for column, spec in zip(columns, specs, strict=True)
    )
    text = pd.DataFrame({place: pd.Series(column, dtype=object) for place, column in enumerate(texts)})
    return text.set_axis(frame.columns, axis="columns")


def _format_of(cells: list[Any], decimals: int | None) -> str:
    numbers = [cell for cell in cells if _is_finite_number(cell)]
    if all(isinstance(number, float) and _is_short(number) for number in numbers):
        return ".12g"
    return _warranted(numbers) if decimals is None else f".{decimals}f"


def _is_finite_number(cell: object) -> bool:
    return isinstance(cell, float | Measured) and isfinite(cell)


def _is_short(value: float) -> bool:
    return value.is_integer() or float(f"{value:.{_SETTING_DIGITS}g}") == value


def _shown(cell: Any, spec: str, *, errors: bool) -> Any:
    if not _is_finite_number(cell):
        return cell.value if isinstance(cell, Measured) else cell  # a NaN is then shown as a blank
    text = format(float(cell), f"z{spec}")
    if errors and isinstance(cell, Measured) and isfinite(cell.se):
        text += f" ({cell.se:{spec}})"
    return text


def _place(number: float) -> int:
    """The decimals that show a number's first digit."""
    return -floor(log10(number))


def _warranted(numbers: Sequence[Measured | float]) -> str:
    """Two digits of the typical error, or without errors three of the typical value.

    Up to two more decimals keep the least of them from showing as 0.
    """
    sizes = [abs(float(number)) for number in numbers if float(number)]
    errors = [
        each.se for each in numbers if isinstance(each, Measured) and _NOISE * abs(each.value) < each.se < _LARGEST
    ]
    if not errors and not sizes:
        return ".0f"
    scales, digits = (errors, 2) if errors else (sizes, 3)
    typical = _place(median_low(scales)) + digits - 1
    decimals = max(0, typical, min(_place(min(scales)) + digits - 2, typical + 2))
    return ".2e" if decimals > _MOST_DECIMALS or max(sizes, default=0) >= _LARGEST else f".{decimals}f"
