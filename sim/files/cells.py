"""What one column's cells mean: numbers, dates or labels."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Literal, NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.errors import InputError, argument, counted
from sim.files.dates import DateOrder, Dates, parse_dates, shown_date, typed_days
from sim.files.numbers import WORDS, Parsed, distinct_cells, parse

# `either` is whatever its cells suggest. A `category` is a label that the user has declared, so it may be "NA".
Kind = Literal["number", "date", "label", "category", "either"]
DATE = "date"  # the unit of a column of dates
IF_LABELS = f"if they are all labels, name it in {argument('categorical')}"
FEW_LEVELS = 10  # so few distinct values may be a set of labels, whatever they look like
_FEW_CELLS = 0.05  # the share of a column that may be slips
_NUMBER_TYPES = (Real, Decimal, np.bool_)


class Meaning(NamedTuple):
    """A column as it was understood."""

    numbers: NDArray[np.float64] | None  # None for labels
    unit: str | None = None  # `DATE`, % or a currency
    remark: str | None = None  # what the user should know of the reading


@dataclass(frozen=True)
class Cells:
    """A column, parted into what already is a number and what is text. A workbook's column can have both."""

    column: pd.Series
    where: str  # the table and the column, for messages
    typed: NDArray[np.float64] | None  # NaN where a cell is text
    text: pa.ChunkedArray | None  # null where a cell is typed

    @classmethod
    def of(cls, column: pd.Series, where: str) -> Self:
        """Part a column. One of a date type has neither numbers nor text."""
        if column.dtype.kind in "biuf":
            return cls(column, where, typed=column.to_numpy(np.float64, na_value=np.nan), text=None)
        if column.dtype.kind == "M":
            return cls(column, where, typed=None, text=None)
        if column.dtype.kind == "m":
            days = column.astype("timedelta64[us]") / pd.Timedelta(days=1)
            return cls(column, where, typed=days.to_numpy(np.float64), text=None)
        if column.dtype.kind == "U" or isinstance(column.dtype, pd.StringDtype):
            return cls(column, where, typed=None, text=_as_arrow(column))
        values = column.to_numpy(object)
        type_codes, types = pd.factorize(np.frompyfunc(type, 1, 1)(values))
        is_typed = np.array([issubclass(kind, _NUMBER_TYPES) for kind in types], bool)[type_codes]
        if is_typed.all():
            return cls(column, where, typed=values.astype(np.float64), text=None)
        typed = np.where(is_typed, values, np.nan).astype(np.float64)
        text = pd.Series(np.where(is_typed, None, values), dtype=object).astype("string")
        return cls(column, where, typed=typed, text=_as_arrow(text))

    def parsed(self, mark: str) -> Parsed:
        """Every cell that is a number. The decimal mark concerns only those in text."""
        if self.text is None:
            numbers = np.full(len(self.column), np.nan) if self.typed is None else self.typed
            return Parsed(numbers, is_text=np.zeros(len(numbers), bool))
        parsed = parse(self.text, mark)
        if self.typed is None:
            return parsed
        return parsed._replace(numbers=np.where(np.isnan(self.typed), parsed.numbers, self.typed))

    def meaning(self, kind: Kind, mark: str, date_order: DateOrder | None) -> Meaning:
        """Read the column as a `number`, a `date` or `either`, or refuse it."""
        if self.column.dtype.kind == "M":
            if kind == "number":
                self._refuse_dates()
            return self._as_dates(typed_days(self.column))
        parsed = self.parsed(mark)
        if kind == "date":
            return self._dates(parsed, kind, date_order) or Meaning(parsed.numbers, DATE)
        if not parsed.is_text.any():
            return self._numbers(parsed)
        if kind == "number":
            if np.isnan(parsed.numbers).all() and parse_dates(self.text) is not None:
                self._refuse_dates()
            self._refuse(parsed.is_text, "number", kind)
        return self._dates(parsed, kind, date_order) or self._labels(parsed)

    def cell(self, place: int) -> str:
        """A cell and its row, for a message."""
        return f"{str(self.column.iloc[place])[:60]!r} in row {self.column.index[place]}"

    def _refuse(self, faulty: NDArray[np.bool_], expected: str, kind: Kind) -> NoReturn:
        first = int(faulty.argmax())
        remedy = "Correct or empty such cells"
        if expected == "number" and self._is_number_with_some_mark(first):
            remedy = "Its decimal mark is not the one that the table is read with; use one mark in every column"
        fault = (
            f"{self.where} has {counted(int(faulty.sum()), 'cell')} with no {expected}; "
            f"the first is {self.cell(first)}. {remedy}"
        )
        raise InputError(f"{fault}; or, {IF_LABELS}" if kind == "either" else fault)

    def _is_number_with_some_mark(self, place: int) -> bool:
        assert self.text is not None
        return any(not parse(self.text[place : place + 1], mark).is_text[0] for mark in ".,")

    def _refuse_dates(self) -> NoReturn:
        raise InputError(
            f"{self.where} holds dates, such as {self.cell(int(self.column.notna().argmax()))}, where numbers are "
            "needed; if another file has these dates as numbers, write them the same way in both"
        )

    def _numbers(self, parsed: Parsed) -> Meaning:
        if parsed.units is None:
            return Meaning(parsed.numbers)
        first = int(parsed.units.notna().argmax())
        unit = parsed.units[first]
        differs = parsed.units.notna() & (parsed.units != unit)
        if unit == "%":  # beside 46%, a typed 0.46 is clear, but 46 is not
            differs |= parsed.units.isna() & (abs(parsed.numbers) >= 1)
        if differs.any():
            raise InputError(
                f"{self.where} has {self.cell(first)} but {self.cell(int(differs.argmax()))}; "
                f"write all in one unit, or, {IF_LABELS}"
            )
        remark = f"{self.where} is read as fractions, so that 50% is 0.5." if unit == "%" else None
        return Meaning(parsed.numbers, unit, remark)

    def _labels(self, parsed: Parsed) -> Meaning:
        """A column with some text holds labels, unless it seems to be numbers with slips or with a unit."""
        assert self.text is not None
        distinct, codes = distinct_cells(self.text)
        is_word = pc.is_in(distinct, pa.array(list(WORDS))).to_numpy(zero_copy_only=False)[codes]
        is_number = np.isfinite(parsed.numbers) & ~is_word  # beside "maybe", "no" is a label
        if not is_number.any():
            self._refuse_units(distinct, int(parsed.is_text.argmax()))
            return Meaning(None)
        if _are_slips(codes[parsed.is_text], among=parsed.numbers[is_number]):
            self._refuse(parsed.is_text, "number", "either")
        if is_number.mean() <= _FEW_CELLS:  # such as a restaurant called 907
            return Meaning(None)
        number, text = self.cell(int(is_number.argmax())), self.cell(int(parsed.is_text.argmax()))
        return Meaning(None, remark=f"{self.where} is read as categories, since it has {text} beside {number}.")

    def _refuse_units(self, distinct: pa.Array, first: int) -> None:
        """Many values such as 46 kg are no set of labels."""
        if len(distinct) <= FEW_LEVELS:
            return
        units = pc.struct_field(pc.extract_regex(distinct, r"^[+-]?\d[\d.,]* ?(?P<unit>[\pL°][\pL/²³]*)$"), 0)
        if pc.count_distinct(units).as_py() == 1 and units.null_count < len(units) / 2:
            raise InputError(
                f"{self.where} has numbers with a unit, such as {self.cell(first)}; remove the unit, or, {IF_LABELS}"
            )

    def _dates(self, parsed: Parsed, kind: Kind, order: DateOrder | None) -> Meaning | None:
        """None if the column is not one of dates."""
        filled = parsed.is_text | np.isfinite(parsed.numbers)
        dates = None if self.text is None else parse_dates(self.text)
        is_date = np.zeros(len(filled), bool) if dates is None else np.isfinite(dates.dmy) | np.isfinite(dates.mdy)
        others = filled & ~is_date
        if others.any() and kind == "date":
            self._refuse(others, "date", kind)
        if dates is None or not is_date.any():
            return None
        if others.any():
            _, codes = distinct_cells(self.text)
            if _are_slips(codes[others], among=np.fmax(dates.dmy, dates.mdy)[is_date]):
                self._refuse(others, "date", kind)
            return None
        if np.array_equal(dates.dmy, dates.mdy, equal_nan=True):
            return self._as_dates(dates.dmy)
        self._refuse_half_converted(dates)
        order = order or self._shown_order(dates)
        days = dates.dmy if order == "dmy" else dates.mdy
        leading = "day" if order == "dmy" else "month"
        if (misfits := is_date & np.isnan(days)).any():
            self._refuse(misfits, f"date that has the {leading} first", kind)
        return self._as_dates(days, f", with the {leading} first")

    def _refuse_half_converted(self, dates: Dates) -> None:
        """A spreadsheet that expects the other order swaps the dates that it can, and leaves the rest as text."""
        if self.column.dtype != object:
            return
        is_typed = self.column.map(lambda cell: isinstance(cell, date)).to_numpy(bool)
        fits_one_order = np.isfinite(dates.dmy) != np.isfinite(dates.mdy)
        is_open = np.isfinite(dates.dmy) & np.isfinite(dates.mdy) & ~is_typed
        if is_typed.any() and not is_open.any() and all(cell.day <= 12 for cell in self.column[is_typed]):
            raise InputError(
                f"{self.where} has the date {self.cell(int(is_typed.argmax()))} but the text "
                f"{self.cell(int(fits_one_order.argmax()))}, so a spreadsheet may have swapped days and months; "
                "use the file from before it was opened there, or retype the dates"
            )

    def _shown_order(self, dates: Dates) -> DateOrder:
        """The order in which more cells are dates."""
        day_first, month_first = np.isfinite(dates.dmy), np.isfinite(dates.mdy)
        if (day_first == month_first).all():
            doubtful = int((day_first & (dates.dmy != dates.mdy)).argmax())
            raise InputError(
                f"{self.where} has {self.cell(doubtful)}, whose day and month could be swapped; "
                f"say which comes first with {argument('date_order', 'dmy')} or {argument('date_order', 'mdy')}"
            )
        return "dmy" if day_first.sum() >= month_first.sum() else "mdy"

    def _as_dates(self, days: NDArray[np.float64], how: str = "") -> Meaning:
        if np.isnan(days).all():
            return Meaning(days, DATE)
        span = f"from {shown_date(np.nanmin(days))} to {shown_date(np.nanmax(days))}"
        return Meaning(days, DATE, f"{self.where} is read as points in time{how}, {span}.")


def _are_slips(others: NDArray[np.generic], *, among: NDArray[np.float64]) -> bool:
    """Whether some cells are faults among a column's values, rather than all being labels such as 1, 2 and 3+.

    They are if they are few, or if the values are too varied for labels.
    """
    are_few = len(others) < len(among) and len(others) <= max(1, _FEW_CELLS * (len(others) + len(among)))
    return are_few or len(pd.unique(among)) > max(FEW_LEVELS, len(pd.unique(others)))


def _as_arrow(column: pd.Series) -> pa.ChunkedArray:
    text = pa.array(column)
    return (text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])).cast(pa.string())
