"""A user's data frame as checked columns of numbers and labels. Nothing is dropped or filled in silently."""

import re
import unicodedata
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.errors import InputError, argument, counted, require, suggest
from sim.files.cells import IF_LABELS, Cells, Meaning
from sim.files.cells import Kind as Kind
from sim.files.dates import DateOrder
from sim.files.labels import Labels as Labels
from sim.files.numbers import decimal_mark
from sim.files.totals import Totals, named_totals, unnamed_total

TotalsChoice = Literal["drop", "keep"]
_THREADED_ROWS = 50_000  # in fewer, starting threads costs more than it saves
_MOST_SHOWN_ROWS = 5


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


class Table:
    """The named columns of a frame, checked.

    Args:
        frame: The user's data.
        role: What messages call it, unless it was read from a file.
        kinds: How to read each column. `either` is numbers, dates or labels, as its cells suggest.
        drop_missing: Whether to drop the rows that lack a value, rather than refuse them. None refuses them too,
            for a caller that has no such option.
        decimal: The decimal mark of numbers in text. By default the cells must show it.
        date_order: "dmy" or "mdy", for dates such as 01/02/2024. By default the cells must show it.
        totals: Whether to "drop" or "keep" rows that seem to be totals. By default, they are left out if that is
            certain, and otherwise refused.

    Attributes:
        kept: For each row of the frame, whether it is in the table.
        dropped: How many rows were left out for missing values.
        units: For the columns that have one, "date", "%" or a currency.
        remarks: Sentences on how the frame was read, for the user to see. They name any rows of totals.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        role: str,
        kinds: Mapping[str, Kind],
        *,
        drop_missing: bool | None = None,
        decimal: str | None = None,
        date_order: DateOrder | None = None,
        totals: TotalsChoice | None = None,
    ) -> None:
        require(isinstance(frame, pd.DataFrame), role, type(frame).__name__, "a pandas DataFrame")
        require(decimal in (None, ".", ","), "decimal", decimal, "'.' or ','")
        require(date_order in (None, "dmy", "mdy"), "date_order", date_order, "'dmy' or 'mdy'")
        require(totals in (None, "drop", "keep"), "totals", totals, "'drop' or 'keep'")
        self.source = str(frame.attrs.get("source", role))
        self.kinds = dict(kinds)
        self.index = frame.index
        self.kept = np.ones(len(frame), bool)
        self.remarks: list[str] = list(frame.attrs.get("remarks", []))
        self.units: dict[str, str] = {}
        self.columns: dict[str, NDArray[np.float64] | Labels] = {}

        given = {name: self._column(frame, name) for name in kinds}
        cells = self._cells(given)
        texts = {name: column.text for name, column in cells.items() if column.text is not None}
        mark = decimal or decimal_mark(texts, frame.index, frame.attrs.get("separator"), self.source)
        if totals != "keep" and (named := named_totals(frame, mark)):
            self._leave_out(named, totals)
            given = {name: column[self.kept] for name, column in given.items()}
            cells = self._cells(given)
        self._read(given, cells, mark, date_order)
        if totals != "keep" and (unnamed := unnamed_total(self._amounts())):
            self._leave_out(unnamed, totals)

        complete = self._complete_rows(given, drop_missing)
        self.dropped = len(self) - int(np.count_nonzero(complete))
        if self.dropped:
            self._keep(complete)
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
                f"elsewhere; {IF_LABELS}"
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
        column = frame[frame.columns[place]] if frame.columns.is_unique else frame.iloc[:, place]  # by name is quicker
        if _is_nested(column):
            raise InputError(f"{self.source}: column {name!r} holds lists or records; use a column of single values")
        if column.dtype.type is bytes:  # such as a UUID, which may name a cluster
            return column.astype(object).map(str, na_action="ignore")
        # Stata and SPSS store codes, with a label for each. They are categories if every code has one.
        names = frame.attrs.get("value_labels", {}).get(column.name)
        if names and self.kinds[name] != "number" and column.dropna().isin(list(names)).all():
            return column.astype(object).map(names).astype("category")
        return column

    def _cells(self, given: Mapping[str, pd.Series]) -> dict[str, Cells]:
        """The columns that are not known to hold labels."""
        cells = {}
        for name, column in given.items():
            kind = self.kinds[name]
            is_categorical = kind == "either" and isinstance(column.dtype, pd.CategoricalDtype)
            if kind not in ("label", "category") and not is_categorical:
                cells[name] = Cells.of(column, f"{self.source}: column {name!r}")
        return cells

    def _read(
        self, given: Mapping[str, pd.Series], cells: Mapping[str, Cells], mark: str, date_order: DateOrder | None
    ) -> None:
        def read(name: str) -> Meaning:
            return cells[name].meaning(self.kinds[name], mark, date_order) if name in cells else Meaning(None)

        if len(self) > _THREADED_ROWS and sum(column.text is not None for column in cells.values()) > 1:
            with ThreadPoolExecutor() as pool:  # Arrow parses without the GIL
                meanings = list(pool.map(read, given))
        else:
            meanings = list(map(read, given))
        for name, meaning in zip(given, meanings, strict=True):
            self.columns[name] = self._labels(name, given[name]) if meaning.numbers is None else meaning.numbers
            if meaning.unit:
                self.units[name] = meaning.unit
            if meaning.remark:
                self.remarks.append(meaning.remark)

    def _labels(self, name: str, column: pd.Series) -> Labels:
        declared = self.kinds[name] == "category"
        labels = Labels.of(column, declared=declared)
        if declared and "NA" in labels.levels:
            self.remarks.append(f"{self.source}: in column {name!r}, 'NA' is read as a label, not as a missing value.")
        return labels

    def _amounts(self) -> dict[str, NDArray[np.float64]]:
        return {name: column for name, column in self.columns.items() if not isinstance(column, Labels)}

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        """Narrow the table to some of the rows that it still has."""
        self.kept[np.flatnonzero(self.kept)[~rows]] = False
        self.columns = {name: column[rows] for name, column in self.columns.items()}
        self.index = self.index[rows]

    def _leave_out(self, found: Totals, choice: TotalsChoice | None) -> None:
        numbers = [str(number) for number in self.index[found.rows]]
        if not found.certain and choice is None:
            raise InputError(
                f"{self.source}: row {numbers[0]} {found.evidence}. If it is a row of totals, leave it out with "
                f"{argument('totals', 'drop')}; if not, give {argument('totals', 'keep')}"
            )
        shown = ", ".join(numbers[:_MOST_SHOWN_ROWS]) + (", …" if len(numbers) > _MOST_SHOWN_ROWS else "")
        self.remarks.append(f"{self.source}: left out {counted(len(numbers), 'row')} of totals (row {shown}).")
        self._keep(~np.isin(np.arange(len(self)), found.rows))

    def _complete_rows(self, given: Mapping[str, pd.Series], drop_missing: bool | None) -> NDArray[np.bool_]:
        complete = np.ones(len(self), bool)
        for name, column in self.columns.items():
            present = column.codes >= 0 if isinstance(column, Labels) else np.isfinite(column)
            if not drop_missing and not present.all():
                raise InputError(
                    self._missing_in_words(name, given[name], present, has_option=drop_missing is not None)
                )
            complete &= present
        return complete

    def _missing_in_words(self, name: str, given: pd.Series, present: NDArray[np.bool_], *, has_option: bool) -> str:
        row = self.index[int(present.argmin())]
        value = given.loc[[row]].iloc[0] if given.index.is_unique else None
        written = value.strip() if isinstance(value, str) else ""
        first = f"{written!r} in row {row}" if written else f"in row {row}"
        words = (
            f"{self.source}: column {name!r} has {counted(int((~present).sum()), 'missing or infinite value')}; "
            f"the first is {first}. Fix them, or drop those rows"
        )
        if has_option:
            words += f" with {argument('drop_missing', True)}"
        if written == "NA" and self.kinds[name] == "either" and isinstance(self.columns[name], Labels):
            words += f". If 'NA' is a label, name the column in {argument('categorical')}"
        return words


def _is_nested(column: pd.Series) -> bool:
    if column.dtype.kind not in "OV" or isinstance(column.dtype, pd.StringDtype):
        return False
    return any(map(pd.api.types.is_list_like, column.array[:100]))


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
