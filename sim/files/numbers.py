"""Numbers as people type them: with a decimal comma, thousands separators, or yes and no."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.errors import InputError

# What spreadsheets, R, pandas and databases write for a missing value, in lower case.
MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", ".")
_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_GROUP = {".": r"[, '’\x{a0}\x{202f}]", ",": r"[. '’\x{a0}\x{202f}]"}
_SAMPLE = 500


def _tidy(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(text)), "−", "-")


def _valid(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_GROUP[mark]}\d{{3}})+)"
    return pc.match_substring_regex(text, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$")


def decimal_mark(columns: Mapping[str, pa.ChunkedArray], separator: str | None, source: str) -> str:
    """The mark that a table's values show. 1,234 and 1.234 alone show none."""

    def marked() -> Iterator[dict[str, pa.ChunkedArray]]:
        yield {name: text[:_SAMPLE] for name, text in columns.items()}
        yield {
            name: text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
            for name, text in columns.items()
        }

    for sample in marked():
        votes, doubts = {".": 0, ",": 0}, []
        for name, text in sample.items():
            dot, comma = (_valid(_tidy(text), mark) for mark in votes)
            votes["."] += pc.sum(pc.and_not(dot, comma)).as_py() or 0
            votes[","] += pc.sum(pc.and_not(comma, dot)).as_py() or 0
            # A dot is doubtful only beside semicolons, which go with decimal commas.
            doubtful = pc.and_(pc.and_(dot, comma), pc.match_substring_regex(text, "[.,]" if separator == ";" else ","))
            doubts += [(name, value) for value in text.filter(doubtful)[:1].to_pylist()]
        if any(votes.values()):
            return max(votes, key=lambda mark: votes[mark])
    if doubts:
        raise InputError(
            f"{source}: {doubts[0][1]!r} in column {doubts[0][0]!r} could have a decimal or a thousands "
            "separator; say which is the decimal mark with --decimal . or --decimal ,"
        )
    return "."


def parse(text: pa.ChunkedArray, mark: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The numbers, with NaN where there is none, and which of those cells hold other text."""
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            plain = text if mark == "." else pc.replace_substring(text, ",", ".")
            return pc.cast(plain, pa.float64()).to_numpy(), np.zeros(len(text), bool)
    encoded = pc.dictionary_encode(text.fill_null("")).combine_chunks()
    distinct = _tidy(encoded.dictionary)
    for word, digit in _WORDS.items():
        distinct = pc.if_else(pc.equal(distinct, word), digit, distinct)
    valid = _valid(distinct, mark)
    plain = pc.replace_substring(pc.replace_substring_regex(distinct, _GROUP[mark], ""), ",", ".")
    numbers = pc.cast(pc.if_else(valid, plain, None), pa.float64()).to_numpy(zero_copy_only=False)
    absent = pc.is_in(distinct, pa.array([*MISSING, "inf", "-inf", "+inf"]))
    other = pc.invert(pc.or_(valid, absent)).to_numpy(zero_copy_only=False)
    return numbers[encoded.indices], other[encoded.indices]
