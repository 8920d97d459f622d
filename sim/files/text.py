"""Numbers and tables as text, for the terminal, pages, typeset tables and JSON."""

import re
from collections.abc import Callable
from math import floor, isfinite, isnan, log10
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"(-?[\d,.]+(e[+-]\d+)?%?( \(.*\))?|-?inf)?")


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(value))


class TextTable(NamedTuple):
    """A table whose cells are single lines of text."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]  # for each column, whether it holds numbers


def as_text(frame: "pd.DataFrame") -> TextTable:
    """The frame with its numbers rounded to four digits, and its missing values blank."""
    rows = [list(map(_text, row)) for row in frame.astype(object).to_numpy().tolist()]
    numeric = [all(_NUMBER.fullmatch(row[place]) for row in rows) for place in range(frame.shape[1])]
    return TextTable(header=list(map(_text, frame.columns)), rows=rows, numeric=numeric)


def rounding(se: float) -> Callable[[float], str]:
    """Formats a number to the third digit of this standard error."""
    digits = min(max(2 - floor(log10(se)), 0), 15) if se > 0 else 3
    return lambda value: "" if isnan(value) else f"{value:z,.{digits}f}"


def json_ready(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become None."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    return None if isinstance(value, float) and not isfinite(value) else value
