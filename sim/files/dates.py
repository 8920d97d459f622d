"""Dates and times, typed or as text, as days since 1970."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.files.numbers import distinct_cells

DateOrder = Literal["dmy", "mdy"]
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")
_DAY = pd.Timedelta(days=1).as_unit("s")
_CENTURY_TURNS = 30  # as in Excel, the year 29 is 2029, and 30 is 1930

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_YEAR = r"(?:1[6-9]|2\d)\d\d|9999"
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
# `first` and `second` are the day and the month, in an order that the column has yet to show.
_FORMS = (
    rf"(?P<year>{_YEAR})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",  # 2024-01-31
    rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>{_YEAR})",  # 31.1.2024
    r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",  # 1/31/24
    r"(?P<first>\d\d)[-.](?P<second>\d\d)[-.](?P<year>\d\d)",  # 31.01.24, but not the version 1.2.10
    rf"{_NTH}[- /]?{_NAME}[-, /]*(?P<year>{_YEAR}|\d\d)",  # 31 Jan 2024, 31JAN24
    rf"{_NAME}[- ]{_NTH}[-, ]+(?P<year>{_YEAR})",  # January 31, 2024
    rf"{_NAME}[- ](?P<year>{_YEAR})",  # Jan 2024
)
_YEAR_AND_MONTH = r"^(19|20)\d\d-(0[1-9]|1[0-2])$"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?:z|utc|gmt)?(?:(?P<side>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_WORD_FIELDS = ["name", "half", "side"]
_NUMBER_FIELDS = ["year", "month", "day", "first", "second", "hour", "minute", "seconds", "zone_hours", "zone_minutes"]


class Dates(NamedTuple):
    """A column of text, read as dates in either order. A cell that is no date in that order has NaN."""

    dmy: NDArray[np.float64]
    mdy: NDArray[np.float64]


def typed_days(column: pd.Series) -> NDArray[np.float64]:
    """A column of a date or time type. A time without a zone is taken as UTC."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas(date_as_object=False)
    return np.asarray(((pd.to_datetime(column, utc=True) - _EPOCH) / _DAY).to_numpy(np.float64, na_value=np.nan))


def parse_dates(text: pa.ChunkedArray) -> Dates | None:
    """Read a column of text. None if no cell has the form of a date."""
    distinct, codes = distinct_cells(text)
    if not pc.any(pc.match_substring_regex(distinct, r"\d\d")).as_py():
        return None
    # 2024-01 is a month, unless it stands beside a season such as 2023-24.
    is_month = pc.match_substring_regex(distinct, _YEAR_AND_MONTH)
    if is_month.equals(pc.match_substring_regex(distinct, r"^\d{4}-\d\d$")):
        distinct = pc.if_else(is_month, pc.binary_join_element_wise(distinct, "01", "-"), distinct)
    fields = _fields(distinct)
    if fields.empty:
        return None

    def days(day: str, month: str) -> NDArray[np.float64]:
        found = _midnights(fields, fields[day], fields[month]) + _time_of_day(fields)
        return np.asarray(found.reindex(range(len(distinct))).to_numpy(np.float64)[codes])

    return Dates(dmy=days(day="first", month="second"), mdy=days(day="second", month="first"))


def shown_date(days: float) -> str:
    """The day, as 2024-01-31."""
    return str(np.datetime64(int(np.floor(days)), "D"))


def _fields(distinct: pa.Array) -> pd.DataFrame:
    """The parts of each cell that has the form of a date. The index holds the cells' places."""
    found = []
    places = np.arange(len(distinct))
    for form in _FORMS:
        parts = pc.extract_regex(distinct.take(places), rf"^{_WEEKDAY}{form}(?:[t, :]+{_CLOCK} ?{_ZONE})?$")
        fits = parts.is_valid().to_numpy(zero_copy_only=False)
        if fits.any():
            table = pa.Table.from_struct_array(parts.filter(fits))
            columns = {name: _field(table[name], name) for name in table.column_names}
            found.append(pd.DataFrame(columns, index=places[fits]))
        places = places[~fits]
    return pd.concat(found).reindex(columns=[*_WORD_FIELDS, *_NUMBER_FIELDS]) if found else pd.DataFrame()


def _field(text: pa.ChunkedArray, name: str) -> NDArray[np.generic]:
    present = pc.if_else(pc.equal(text, ""), None, text)
    return np.asarray(present if name in _WORD_FIELDS else present.cast(pa.float64()))


def _midnights(fields: pd.DataFrame, day: pd.Series, month: pd.Series) -> pd.Series:
    """The start of each day, or NaN where the calendar has no such day. `day` and `month` fill in open fields."""
    year = fields["year"]
    year = year.mask(year < 100, year + np.where(year < _CENTURY_TURNS, 2000, 1900))
    named = fields["name"].map({name: number for number, name in enumerate(_MONTHS, 1)})
    month = fields["month"].fillna(named).fillna(month)
    day = fields["day"].fillna(day).fillna(1)
    this_month = (12 * (year - 1970) + month - 1).to_numpy(int).astype("datetime64[M]")
    start = this_month.astype("datetime64[D]").astype(int)
    end = (this_month + 1).astype("datetime64[D]").astype(int)
    return (start + day - 1).where(month.between(1, 12) & day.between(1, end - start))


def _time_of_day(fields: pd.DataFrame) -> pd.Series:
    """In days, after midnight in UTC."""
    clock = fields[["hour", "minute", "seconds", "zone_hours", "zone_minutes"]].fillna(0)
    hours = clock["hour"].where(fields["half"].isna(), clock["hour"] % 12 + np.where(fields["half"] == "pm", 12, 0))
    ahead = (clock["zone_hours"] + clock["zone_minutes"] / 60) * np.where(fields["side"] == "-", -1, 1)
    return (hours - ahead + clock["minute"] / 60 + clock["seconds"] / 3600) / 24
