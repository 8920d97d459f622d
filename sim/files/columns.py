"""A user's data frame as checked columns of numbers and labels. Nothing is dropped or filled in silently."""

import re
import unicodedata
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sim.errors import InputError, argument, counted, require, suggest
from sim.files.numbers import MISSING, decimal_mark, parse

Kind = Literal["number", "label", "either"]
_THREADED_ROWS = 50_000  # in fewer, starting threads costs more than it saves
_IF_LABELS = f"if they are all labels, name it in {argument('categorical')}"


def folded(name: object) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[\s_\u200b]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_column(frame: pd.DataFrame, name: str, source: str) -> int | None:
    """The place of the column with this name, or failing that, with this name but for case and spacing."""
    names = [str(column) for column in frame.columns]
    places = [place for place, found in enumerate(names) if found == name]
    if not places:
        places = [place for place, found in enumerate(names) if folded(found) == folded(name)]
    if len(places) > 1:
        raise InputError(f"{source} has {len(places)} columns named {name!r}; rename or remove all but one")
    return places[0] if places else None


@dataclass(frozen=True)
class Labels:
    """A column of labels."""

    codes: NDArray[Any]  # places in `levels`, or −1 for a missing value
    levels: list[Any]  # as they were given, but for surrounding spaces

    @classmethod
    def of(cls, column: pd.Series) -> "Labels":
        """A column's labels. Spellings that differ only in surrounding spaces are one level."""
        codes, found = pd.factorize(column)
        if not _holds_text(column):
            return cls(codes, found.tolist())
        tidy = pd.Series([_tidy_label(level) for level in found.tolist()], dtype=object)
        new_codes, levels = pd.factorize(tidy)
        return cls(np.append(new_codes, -1)[codes], levels.tolist())  # the code −1 picks the appended −1

    def __getitem__(self, rows: NDArray[Any]) -> "Labels":
        """Some complete rows, with only the levels that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels(codes, [self.levels[code] for code in used])

    @cached_property
    def keys(self) -> list[str]:
        """The levels in a form that two files agree on: 1, 1.0 and "1" are one, as are "A" and "a"."""
        texts = (unicodedata.normalize("NFKC", str(level)) for level in self.levels)
        return [re.sub(r"^(-?\d+)[.,]0*$", r"\1", text).casefold() for text in texts]


class Table:
    """The named columns of a frame, checked.

    Args:
        frame: The user's data.
        role: What messages call it, unless it was read from a file.
        kinds: How to read each column. `either` is a number if most of its cells are.
        drop_missing: Whether to drop the rows that lack a value, rather than refuse them.
        decimal: The decimal mark of numbers in text. By default the cells must show it.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        role: str,
        kinds: Mapping[str, Kind],
        *,
        drop_missing: bool = False,
        decimal: str | None = None,
    ) -> None:
        require(isinstance(frame, pd.DataFrame), role, type(frame).__name__, "a pandas DataFrame")
        require(decimal in (None, ".", ","), "decimal", decimal, "'.' or ','")
        self.source = str(frame.attrs.get("source", role))
        self.index = frame.index
        raw = {name: self._column(frame, name) for name in kinds}
        texts = {
            name: _as_arrow(column) for name, column in raw.items() if kinds[name] != "label" and _holds_text(column)
        }
        mark = decimal or decimal_mark(texts, frame.attrs.get("separator"), self.source)

        def read(name: str) -> NDArray[np.float64] | Labels:
            return self._read(name, raw[name], kinds[name], texts.get(name), mark)

        with ThreadPoolExecutor() as pool:  # Arrow parses without the GIL
            is_large = len(texts) > 1 and len(frame) > _THREADED_ROWS
            columns = pool.map(read, kinds) if is_large else map(read, kinds)
            self.columns = dict(zip(kinds, columns, strict=True))
        self.kept = self._complete_rows(drop_missing)
        self.dropped = len(frame) - int(np.count_nonzero(self.kept))
        if self.dropped:
            self.columns = {name: column[self.kept] for name, column in self.columns.items()}
            self.index = self.index[self.kept]
        if not len(self):
            raise InputError(f"{self.source} has no complete rows" if self.dropped else f"{self.source} has no rows")

    def __len__(self) -> int:
        return len(self.index)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column that must hold numbers."""
        column = self.columns[name]
        if isinstance(column, Labels):
            raise InputError(
                f"{self.source}: column {name!r} holds text, such as {column.levels[0]!r}, but numbers "
                f"elsewhere; {_IF_LABELS}"
            )
        return column

    def chances(self, name: str, *, certain: bool = False) -> NDArray[np.float64]:
        """A column of probabilities, which may be 1 only if `certain`."""
        chances = self.numbers(name)
        too_large = chances > 1 if certain else chances >= 1
        bad = np.flatnonzero((chances <= 0) | too_large)
        if bad.size:
            raise InputError(
                f"{self.source}: column {name!r} must hold chances between 0 and 1, "
                f"but row {self.index[bad[0]]} has {chances[bad[0]]:g}"
            )
        return chances

    def labels(self, name: str) -> Labels:
        """A column as labels, even if it holds numbers."""
        column = self.columns[name]
        return column if isinstance(column, Labels) else Labels.of(pd.Series(column))

    def _column(self, frame: pd.DataFrame, name: str) -> pd.Series:
        if (place := find_column(frame, name, self.source)) is None:
            raise InputError(f"{self.source} has no column {name!r}; {suggest(name, map(str, frame.columns))}")
        return frame.iloc[:, place]

    def _read(
        self, name: str, column: pd.Series, kind: Kind, text: pa.ChunkedArray | None, mark: str
    ) -> NDArray[np.float64] | Labels:
        if kind == "label" or (kind == "either" and isinstance(column.dtype, pd.CategoricalDtype)):
            return Labels.of(column)
        if text is None:
            return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
        numbers, is_text = parse(text, mark)
        if not is_text.any():
            return numbers
        if kind == "either" and is_text.sum() > np.isfinite(numbers).sum():
            return Labels.of(column)
        first = int(is_text.argmax())
        fault = (
            f"{self.source}: column {name!r} has {counted(int(is_text.sum()), 'cell')} with no number; "
            f"the first is {text[first].as_py()!r} in row {self.index[first]}"
        )
        raise InputError(f"{fault}; {_IF_LABELS}" if kind == "either" else fault)

    def _complete_rows(self, drop_missing: bool) -> NDArray[np.bool_]:
        kept = np.ones(len(self.index), bool)
        for name, column in self.columns.items():
            present = column.codes >= 0 if isinstance(column, Labels) else np.isfinite(column)
            if not drop_missing and not present.all():
                bad = counted(int((~present).sum()), "missing or infinite value")
                raise InputError(
                    f"{self.source}: column {name!r} has {bad}; the first is in row "
                    f"{self.index[int(present.argmin())]}. "
                    f"Fix them, or drop those rows with {argument('drop_missing', True)}"
                )
            kept &= present
        return kept


def _tidy_label(level: Any) -> Any:
    """The level without surrounding spaces, or None if it stands for a missing value."""
    if isinstance(level, str):
        level = unicodedata.normalize("NFC", level.strip())
    return None if str(level).lower() in MISSING else level


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biuf"


def _as_arrow(column: pd.Series) -> pa.ChunkedArray:
    text = pa.array(column if column.dtype.kind == "U" else column.astype(object).astype("string"))
    return (text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])).cast(pa.string())


def distinct_roles(**roles: object) -> None:
    """Refuse a column that is named twice."""
    seen: dict[str, str] = {}
    for role, given in roles.items():
        match given:
            case list():
                names = given
            case str():
                names = [given]
            case _:  # not a column: absent, or a number such as a known propensity
                names = []
        for name in names:
            if name in seen:
                raise InputError(f"column {name!r} is given both as {argument(seen[name])} and as {argument(role)}")
            seen[name] = role
