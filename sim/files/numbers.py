"""Numbers as people type them: with a decimal comma, thousands separators, or yes and no."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.errors import InputError, argument

# What spreadsheets, R, pandas and databases write for a missing value, in lower case.
MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", ".")
_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_THOUSANDS = {".": r"[, '’\x{a0}\x{202f}]", ",": r"[. '’\x{a0}\x{202f}]"}  # the separators beside each decimal mark
_FIRST_ROWS = 500  # that are searched for the decimal mark before all are

_Columns = Mapping[str, pa.ChunkedArray]


class Parsed(NamedTuple):
    """A column of text, read as numbers."""

    numbers: NDArray[np.float64]  # NaN where there is none
    is_text: NDArray[np.bool_]  # the cells that are neither a number nor missing


def decimal_mark(columns: _Columns, separator: str | None, source: str) -> str:
    """The mark that a table's values show. 1,234 and 1.234 alone show none."""
    # A dot is doubtful only in a file of semicolons, which go with decimal commas.
    doubtful_marks = "[.,]" if separator == ";" else ","
    for sample in _samples(columns):
        dots = commas = 0
        doubts = []
        for name, text in sample.items():
            tidy = _tidy(text)
            fits_dot, fits_comma = _is_number(tidy, "."), _is_number(tidy, ",")
            dots += _count(pc.and_not(fits_dot, fits_comma))
            commas += _count(pc.and_not(fits_comma, fits_dot))
            doubtful = pc.and_(pc.and_(fits_dot, fits_comma), pc.match_substring_regex(text, doubtful_marks))
            doubts += [f"{value!r} in column {name!r}" for value in text.filter(doubtful)[:1].to_pylist()]
        if dots or commas:
            return "." if dots >= commas else ","
    if doubts:
        raise InputError(
            f"{source}: {doubts[0]} could have a decimal or a thousands separator; "
            f"say which is the decimal mark with {argument('decimal', '.')} or {argument('decimal', ',')}"
        )
    return "."


def parse(text: pa.ChunkedArray, mark: str) -> Parsed:
    """Read a column whose decimal mark is `mark`."""
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        with suppress(pa.ArrowInvalid):  # most columns are plain numbers, which Arrow reads at once
            plain = text if mark == "." else pc.replace_substring(text, ",", ".")
            return Parsed(pc.cast(plain, pa.float64()).to_numpy(), is_text=np.zeros(len(text), bool))
    encoded = pc.dictionary_encode(text.fill_null("")).combine_chunks()
    distinct = _tidy(encoded.dictionary)
    for word, digit in _WORDS.items():
        distinct = pc.if_else(pc.equal(distinct, word), digit, distinct)
    is_number = _is_number(distinct, mark)
    is_missing = pc.is_in(distinct, pa.array([*MISSING, "inf", "-inf", "+inf"]))
    ungrouped = pc.replace_substring_regex(distinct, _THOUSANDS[mark], "")
    plain = pc.replace_substring(ungrouped, ",", ".")
    numbers = pc.cast(pc.if_else(is_number, plain, None), pa.float64()).to_numpy(zero_copy_only=False)
    is_text = pc.invert(pc.or_(is_number, is_missing)).to_numpy(zero_copy_only=False)
    return Parsed(numbers[encoded.indices], is_text[encoded.indices])


def _samples(columns: _Columns) -> Iterator[_Columns]:
    """The first rows, which nearly always settle the mark; then every cell that has a dot or a comma."""
    yield {name: text[:_FIRST_ROWS] for name, text in columns.items()}
    yield {
        name: text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
        for name, text in columns.items()
    }


def _tidy(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(text)), "−", "-")


def _is_number(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{3}})+)"
    decimal = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)"
    return pc.match_substring_regex(text, rf"^[+-]?{decimal}(e[+-]?\d+)?$")


def _count(flags: pa.ChunkedArray) -> int:
    return int(pc.sum(flags).as_py() or 0)
