"""Read a CSV, TSV, Parquet or Excel file. Its header is the row that holds the columns asked for.

Cells of a text file stay text here; `sim.files.columns` gives them their meaning.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sim.errors import InputError, counted, suggest
from sim.files.columns import folded

MOST_BYTES = 4 * 2**30
_HEADER_WITHIN = 100  # rows
_HEAD_CHARACTERS = 2**22  # that are searched for those rows
_BLOCK_BYTES = 2**23  # that a thread parses at a time
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The table without its blank rows. Its index holds the rows' numbers in the file."""
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(f"{path.name} has {size / 2**30:.1f} GiB, beyond the limit of {MOST_BYTES >> 30} GiB")
    try:
        if path.suffix.lower() in PARQUET:
            frame = _parquet(path)
        elif path.suffix.lower() in WORKBOOKS:
            frame = _workbook(path, columns)
        else:
            frame = _text(path, columns)
    except (InputError, OSError):
        raise
    except Exception as error:  # each reader has errors of its own
        raise InputError(f"{path.name} cannot be read: {error}") from error
    frame = _without_blank_rows(frame)
    if frame.empty:
        raise InputError(f"{path.name} has a header but no rows")
    frame.attrs["source"] = path.name
    return frame


class _Line(NamedTuple):
    cells: list[str]
    separator: str


class _Body(NamedTuple):
    """The rows under a header, and those that were skipped for having another number of cells."""

    table: pa.Table
    uneven: list[pyarrow.csv.InvalidRow]


class _NearMiss(NamedTuple):
    """A row that is not the header."""

    cells: list[str]
    absent: list[str]  # the columns that it lacks


def _header(rows: Iterable[Sequence[object]], columns: Sequence[str], name: str) -> int:
    """The place, from 0, of the first row that holds all the columns."""
    wanted = {folded(column): column for column in columns}
    misses = []
    for place, row in enumerate(islice(rows, _HEADER_WITHIN)):
        cells = [str(cell).strip() for cell in row if not pd.isna(cell) and str(cell).strip()]
        absent = [column for key, column in wanted.items() if key not in map(folded, cells)]
        if not absent:
            return place
        if cells:
            misses.append(_NearMiss(cells, absent))
    if not misses:
        raise InputError(f"{name} is empty")
    nearest = min(misses, key=lambda miss: (len(miss.absent), -len(miss.cells)))
    column = nearest.absent[0]
    raise InputError(f"{name} has no column {column!r}; {suggest(column, nearest.cells)}")


def _split(line: str) -> _Line:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]
    try:
        separator = sniffer.sniff(line[:10_000], "\t;|,").delimiter
    except csv.Error:  # a single cell
        separator = ";"
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return _Line(cells, separator)


def _text(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    data = path.read_bytes()
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise InputError(f"{path.name} is not text; save it as CSV (UTF-8), Excel or Parquet")
    lines = list(islice(io.StringIO(str(decoded)[:_HEAD_CHARACTERS], newline=""), _HEADER_WITHIN))
    skipped = 1 + _header((_split(line).cells for line in lines), columns, path.name)  # the header, and all above it
    header = _split(lines[skipped - 1])
    if len(lines) < _HEADER_WITHIN and not "".join(lines[skipped:]).strip():
        return pd.DataFrame(columns=header.cells)

    body = _body(data, decoded.encoding, header, skipped, threads=True)
    if body.uneven:  # only a single thread knows their numbers
        body = _body(data, decoded.encoding, header, skipped, threads=False)
    for row in body.uneven:
        is_blank = re.fullmatch(r'[\s,;|"]*', row.text)
        if not is_blank:
            cells = f"{counted(row.actual_columns, 'cell')} where the header has {len(header.cells)}"
            raise InputError(f"{path.name}: row {row.number} has {cells}: {row.text[:60]!r}")

    frame = body.table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(header.cells, axis=1)
    row_numbers = pd.RangeIndex(len(frame) + len(body.uneven)) + skipped + 1
    frame.index = row_numbers.difference([row.number for row in body.uneven])
    frame.attrs["separator"] = header.separator
    return frame


def _body(data: bytes, encoding: str, header: _Line, skipped: int, *, threads: bool) -> _Body:
    uneven = []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    places = [str(place) for place in range(len(header.cells))]  # the header's names may repeat
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=places, skip_rows=skipped, encoding=encoding, block_size=_BLOCK_BYTES, use_threads=threads
        ),
        pyarrow.csv.ParseOptions(
            delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=skip
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
    )
    return _Body(table, uneven)


def _parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names))  # an index with a name is a column
    frame.index += 1
    return frame


def _workbook(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The one sheet that has the columns. If none has, the error is about the largest."""
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    headers, errors = {}, []
    for title in sorted(sheets, key=lambda title: -sheets[title].size):
        try:
            headers[title] = _header(sheets[title].itertuples(index=False), columns, path.name)
        except InputError as error:
            errors.append(error)
    if len(headers) > 1:
        raise InputError(f"{path.name}: the sheets {' and '.join(map(repr, headers))} all have the columns; keep one")
    if not headers:
        raise errors[0]
    title, header = headers.popitem()
    sheet = sheets[title]
    frame = sheet.iloc[header + 1 :].set_axis([str(name) for name in sheet.iloc[header]], axis=1)
    frame.index += 1
    return frame


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Column by column, look only at the rows that are blank so far. The first column seldom leaves any."""
    blank = np.arange(len(frame))
    for place in range(frame.shape[1]):
        if not len(blank):
            return frame
        column = frame.iloc[:, 0] if place == 0 else frame.iloc[blank, place]
        empty = column.isna()
        if column.dtype.kind in "OU":
            text = column if column.dtype.kind == "U" else column.astype("string")
            empty |= text.str.strip() == ""
        blank = blank[empty.to_numpy(bool)]
    return frame.drop(index=frame.index[blank])
