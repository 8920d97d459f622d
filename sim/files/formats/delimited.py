"""Text with commas, semicolons, tabs or bars. Its cells stay text here."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from sim.errors import InputError, counted
from sim.files.formats.header import HEADER_WITHIN, find_header
from sim.files.formats.limits import require_size
from sim.files.formats.packed import count_of

# They are tried in this order, after what a byte-order mark says. The last takes any bytes, so nothing is guessed.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
_HEAD_CHARACTERS = 2**22  # that are searched for the header
_BLOCK_BYTES = 2**23  # that a thread parses at a time
_LONGEST_CELL = 2**31 - 1
_BLANK = re.compile(r'[\s,;|"]*')
_NUMBER = re.compile(r"\W*\d[\d\W]*")


class _Line(NamedTuple):
    cells: list[str]
    separator: str


def read_delimited(data: bytes, columns: Sequence[str], source: str) -> pd.DataFrame:
    """The rows under the header."""
    encoding, lines = _first_lines(data, source)
    skipped = 1 + find_header((_split(line).cells for line in lines), columns, source)  # the header, and all above it
    header = _split(lines[skipped - 1])
    if len(lines) < HEADER_WITHIN and not "".join(lines[skipped:]).strip():
        return pd.DataFrame(columns=header.cells)
    line_end = lines[skipped - 1][-1]
    is_open = not data.endswith(line_end.encode(encoding))
    body_lines = count_of(line_end, data) + int(is_open) - skipped
    require_size(source, rows=body_lines, cells=body_lines * len(header.cells))

    body = _Body(data, encoding, header, skipped, source)
    frame = body.read()
    if frame.index.max() != skipped + body_lines:  # some cell has a line break
        body.check_quotes()
    frame.attrs["separator"] = header.separator
    return frame


def _first_lines(data: bytes, source: str) -> tuple[str, list[str]]:
    """The file's encoding, and the lines in which its header may be."""
    if not data[:4].strip(b"\xef\xbb\xbf\xfe\xff"):  # nothing, or only a byte-order mark
        raise InputError(f"{source} is empty")
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    head = (decoded.unicode_markup or "")[:_HEAD_CHARACTERS]
    if decoded.original_encoding in (None, _ENCODINGS[-1]) or "\0" in head[:8]:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV (UTF-8), Excel or Parquet, "
            "under a name with that format's ending"
        )
    return str(decoded.original_encoding), list(islice(io.StringIO(head, newline=""), HEADER_WITHIN))


def _split(line: str) -> _Line:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]
    try:
        separator = sniffer.sniff(line[:10_000], "\t;|,").delimiter
    except csv.Error:  # a single cell
        separator = ";"
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return _Line(cells, separator)


@dataclass(frozen=True)
class _Body:
    """The text under a header."""

    data: bytes
    encoding: str
    header: _Line
    skipped: int  # the lines above it
    source: str

    def read(self, *, threads: bool = True) -> pd.DataFrame:
        """Every row must have the header's number of cells, or be blank."""
        uneven: list[pyarrow.csv.InvalidRow] = []

        def note(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip" if _BLANK.fullmatch(row.text) and not threads else "error"

        places = [str(place) for place in range(len(self.header.cells))]  # the header's names may repeat
        layout = {"column_names": places, "skip_rows": self.skipped, "encoding": self.encoding}
        cells = {"delimiter": self.header.separator, "newlines_in_values": True, "ignore_empty_lines": False}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self.data),
                pyarrow.csv.ReadOptions(**layout, block_size=_BLOCK_BYTES, use_threads=threads),
                pyarrow.csv.ParseOptions(**cells, invalid_row_handler=note),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
            )
        except pa.ArrowInvalid:
            if threads:  # only a single thread knows the rows' numbers
                return self.read(threads=False)
            self.check_quotes()
            if not uneven or _BLANK.fullmatch(uneven[-1].text):
                raise
            row = uneven[-1]
            raise InputError(
                f"{self.source}: row {row.number} has {counted(row.actual_columns, 'cell')} where the header has "
                f"{len(places)}: {row.text[:60]!r}. Correct it, or remove it if it is no row of the table"
            ) from None
        frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(self.header.cells, axis=1)
        row_numbers = pd.RangeIndex(len(frame) + len(uneven)) + self.skipped + 1
        frame.index = row_numbers.difference([row.number for row in uneven])
        return frame

    def check_quotes(self) -> None:
        """Refuse a quote that runs on over the following rows, as opposed to a proper cell of several lines."""
        csv.field_size_limit(_LONGEST_CELL)
        for row, lines in enumerate(self._rows_as_lines(), self.skipped + 1):
            if len(lines) > 1 and (
                self._is_malformed(lines) or any(self._is_row(line, lines[0]) for line in lines[1:])
            ):
                opened = lines[0][lines[0].rfind('"') :].strip()
                raise InputError(
                    f"{self.source}: row {row} opens a quote, {opened[:60]!r}, that takes in the next "
                    f"{counted(len(lines) - 1, 'line')}; close the quote or remove it"
                )

    def _rows_as_lines(self) -> Iterator[list[str]]:
        taken: list[str] = []

        def noted_lines() -> Iterator[str]:
            for line in islice(io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline=""), self.skipped, None):
                taken.append(line)
                yield line

        for _ in csv.reader(noted_lines(), delimiter=self.header.separator):
            yield taken.copy()
            taken.clear()

    def _is_malformed(self, lines: list[str]) -> bool:
        """Whether a quote is never closed, or is closed in the middle of a cell."""
        try:
            deque(csv.reader(lines, delimiter=self.header.separator, strict=True), maxlen=0)
        except csv.Error:
            return True
        return False

    def _is_row(self, line: str, first_line: str) -> bool:
        """Whether a line within quotes is a whole row like the first: as many cells, and numbers in the same ones."""
        numbers, first_numbers = (
            [bool(_NUMBER.fullmatch(cell)) for cell in text.split(self.header.separator)] for text in (line, first_line)
        )
        return len(numbers) == len(self.header.cells) and any(numbers) and numbers[:-1] == first_numbers[:-1]
