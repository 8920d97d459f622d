"""A table's cells as text, for the terminal, pages and typeset tables."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"(-?[\d,.]+(e[+-]\d+)?%?( \(.*\))?|-?inf)?")


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(value))


def as_text(frame: "pd.DataFrame") -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the rows, and whether each column holds numbers."""
    rows = [list(map(_text, row)) for row in frame.astype(object).to_numpy().tolist()]
    numeric = [all(_NUMBER.fullmatch(row[place]) for row in rows) for place in range(frame.shape[1])]
    return list(map(_text, frame.columns)), rows, numeric
