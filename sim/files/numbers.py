"""Numbers as people type them: with a decimal comma, thousands separators, a currency or per cent sign, or as words."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.errors import InputError, argument

_SPREADSHEET_ERRORS = ("#n/a", "#ref!", "#div/0!", "#value!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
# What spreadsheets, R, pandas and databases write for a missing value, in lower case.
MISSING = ("", "na", "n/a", "nan", "null", "<na>", "nat", ".", r"\n", *_SPREADSHEET_ERRORS)
WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_THOUSANDS = {".": r"[, '’\x{a0}\x{202f}]", ",": r"[. '’\x{a0}\x{202f}]"}  # the separators beside each decimal mark
_UNIT = r"%|[a-z]{0,2}\$|\p{Sc}|usd|eur|gbp|chf|jpy|zł|kč"
_SPACE = r"[ \x{a0}\x{202f}]*"
_FIRST_ROWS = 100  # that are searched for the decimal mark before all are


class Parsed(NamedTuple):
    """A column of text, read as numbers."""

    numbers: NDArray[np.float64]  # NaN where there is none
    is_text: NDArray[np.bool_]  # the cells that are neither a number nor missing
    units: pd.Categorical | None = None  # each number's sign, such as % or $; None if no number has one


def decimal_mark(columns: Mapping[str, pa.ChunkedArray], rows: pd.Index, separator: str | None, source: str) -> str:
    """The mark that a table's values show. 1,234 and 1.234 alone show none."""
    if not columns:
        return "."
    if mark := _shown_mark([text[:_FIRST_ROWS] for text in columns.values()]):  # which nearly always settle it
        return mark
    marked = {
        name: text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
        for name, text in columns.items()
    }
    if mark := _shown_mark(list(marked.values())):
        return mark
    for name, text in columns.items():
        if value := _doubtful_value(text, marked[name], separator):
            raise InputError(
                f"{source}: {value!r} in row {rows[pc.index(text, value).as_py()]} of column {name!r} could have a "
                "decimal or a thousands separator; "
                f"say which is the decimal mark with {argument('decimal', '.')} or {argument('decimal', ',')}"
            )
    return "."


def _shown_mark(columns: list[pa.ChunkedArray]) -> str | None:
    """The mark that more cells need in order to be numbers, if any cell needs one."""
    tidy = _tidy(pa.chunked_array([chunk for text in columns for chunk in text.chunks], pa.string()))
    is_plain = pc.match_substring_regex(tidy, r"^[-\d.,]*$")
    others = tidy.filter(pc.invert(is_plain))
    bare = pa.chunked_array([*tidy.filter(is_plain).chunks, *_bare(others).chunks], pa.string())
    fits_dot, fits_comma = _is_number(bare, "."), _is_number(bare, ",")
    in_dollars_or_pounds = pc.match_substring_regex(others, r"^[(+-]?[$£]\d+,\d{3}\)?$")
    dots = _count(pc.and_not(fits_dot, fits_comma)) + _count(in_dollars_or_pounds)
    commas = _count(pc.and_not(fits_comma, fits_dot))
    if not dots and not commas:
        return None
    return "." if dots >= commas else ","


def _doubtful_value(text: pa.ChunkedArray, marked: pa.ChunkedArray, separator: str | None) -> str | None:
    """A column's first number whose mark may be either kind. `marked` has its cells with a dot or a comma."""
    if not len(marked):
        return None
    numbers = marked.filter(_is_number(_bare(_tidy(marked)), "."))
    # Where commas part the cells, and in typed tables, a dot is a decimal point, unless 1.090 stands beside 887.
    trusts_dots = separator in (",", None)
    if trusts_dots and not _count(pc.match_substring_regex(text, r"^[^\d.,]*[1-9]\d\d[^\d.,]*$")):
        numbers = numbers.filter(pc.match_substring(numbers, ","))
    return str(numbers[0].as_py()) if len(numbers) else None


def parse(text: pa.ChunkedArray, mark: str) -> Parsed:
    """Read a column whose decimal mark is `mark`. 46% is 0.46, as in a spreadsheet."""
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        with suppress(pa.ArrowInvalid):  # most columns are plain numbers, which Arrow reads at once
            plain = text if mark == "." else pc.replace_substring(text, ",", ".")
            return Parsed(pc.cast(plain, pa.float64()).to_numpy(), is_text=np.zeros(len(text), bool))
    distinct, codes = distinct_cells(text)
    is_missing = pc.is_in(distinct, pa.array([*MISSING, "inf", "-inf", "+inf"])).to_numpy(zero_copy_only=False)
    for word, digit in WORDS.items():
        distinct = pc.if_else(pc.equal(distinct, word), digit, distinct)
    numbers = _plain_numbers(distinct, mark)

    units = None
    others = np.flatnonzero(np.isnan(numbers) & ~is_missing)
    if _count(pc.match_substring_regex(distinct.take(others), r"\d")):
        numbers[others] = _plain_numbers(_bare(distinct.take(others)), mark)
        dressed = others[~np.isnan(numbers[others])]
        signs = np.full(len(distinct), None)
        signs[dressed] = pc.struct_field(pc.extract_regex(distinct.take(dressed), f"(?P<unit>{_UNIT})"), 0).to_pylist()
        numbers[signs == "%"] /= 100
        if signs.any():
            units = pd.Categorical(signs)[codes]
    is_text = np.isnan(numbers) & ~is_missing
    return Parsed(numbers[codes], is_text[codes], units)


def distinct_cells(text: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """A column's distinct cells, trimmed and in lower case, and each row's place among them."""
    encoded = pc.dictionary_encode(text.fill_null("")).combine_chunks()
    return _tidy(encoded.dictionary), encoded.indices.to_numpy()


def _plain_numbers(text: pa.Array, mark: str) -> NDArray[np.float64]:
    ungrouped = pc.replace_substring_regex(text, _THOUSANDS[mark], "")
    plain = pc.if_else(_is_number(text, mark), pc.replace_substring(ungrouped, ",", "."), None)
    return np.array(pc.cast(plain, pa.float64()))


def _tidy(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(text)), "−", "-")


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without a unit at either end, and with an accountant's (12) or 12- as -12."""
    unit_at_an_end = rf"^([(+-]?)(?:{_UNIT}){_SPACE}|{_SPACE}(?:{_UNIT})(\)?)$"
    without_unit = pc.replace_substring_regex(text, unit_at_an_end, r"\1\2")
    return pc.replace_substring_regex(without_unit, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")


def _is_number(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    gap = _THOUSANDS[mark]
    in_threes = rf"[1-9]\d{{0,2}}({gap}\d{{3}})+"
    in_lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""  # 12,34,567, as in India
    decimal = rf"((\d+|{in_threes}{in_lakhs})([{mark}]\d*)?|[{mark}]\d+)"
    return pc.match_substring_regex(text, rf"^[+-]?{decimal}(e[+-]?\d+)?$")


def _count(flags: pa.ChunkedArray) -> int:
    return int(pc.sum(flags).as_py() or 0)
