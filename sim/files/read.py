"""Read a CSV, TSV, Parquet or Excel file. Its header is the row that holds the columns asked for.

Cells of a text file stay text here; `sim.files.columns` gives them their meaning.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sim.errors import InputError, counted, suggest
from sim.files.columns import folded

MOST_BYTES = 4 * 2**30
_HEADER_WITHIN = 100  # rows
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The table without its blank rows. Its index holds the rows' numbers in the file."""
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(f"{path.name} has {size / 2**30:.1f} GiB, beyond the limit of {MOST_BYTES >> 30} GiB")
    try:
        if path.suffix.lower() in PARQUET:
            frame = pd.read_parquet(path)
            frame = frame.reset_index(drop=not any(frame.index.names))
            frame.index += 1
        else:
            frame = _workbook(path, columns) if path.suffix.lower() in WORKBOOKS else _text(path, columns)
    except (InputError, OSError):
        raise
    except Exception as error:  # each reader has errors of its own
        raise InputError(f"{path.name} cannot be read: {error}") from error
    frame = _without_blank_rows(frame)
    if frame.empty:
        raise InputError(f"{path.name} has a header but no rows")
    frame.attrs["source"] = path.name
    return frame


def _header(rows: Iterable[Sequence[object]], columns: Sequence[str], name: str) -> int:
    """The number of the first row that holds all the columns."""
    wanted, nearest = {folded(column): column for column in columns}, None
    for number, row in enumerate(islice(rows, _HEADER_WITHIN)):
        cells = [str(cell).strip() for cell in row if not pd.isna(cell) and str(cell).strip()]
        absent = [wanted[key] for key in wanted if key not in map(folded, cells)]
        if not absent:
            return number
        if cells and (nearest is None or (len(absent), -len(cells)) < (len(nearest[0]), -len(nearest[1]))):
            nearest = absent, cells
    if nearest is None:
        raise InputError(f"{name} is empty")
    raise InputError(f"{name} has no column {nearest[0][0]!r}; {suggest(nearest[0][0], nearest[1])}")


def _split(line: str) -> tuple[list[str], str]:
    """A line's cells and its separator."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]
    try:
        separator = sniffer.sniff(line[:10_000], "\t;|,").delimiter
    except csv.Error:  # a single cell
        separator = ";"
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), []), separator


def _text(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    data = path.read_bytes()
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InputError(f"{path.name} is not text; save it as CSV (UTF-8), Excel or Parquet")
    lines = list(islice(io.StringIO(str(match)[: 1 << 22], newline=""), _HEADER_WITHIN))
    number = _header((_split(line)[0] for line in lines), columns, path.name)
    names, separator = _split(lines[number])
    if not "".join(lines[number + 1 :]).strip() and len(lines) < _HEADER_WITHIN:
        return pd.DataFrame(columns=names)
    places = [str(place) for place in range(len(names))]
    uneven: list[pyarrow.csv.InvalidRow] = []

    def parse(*, threads: bool) -> pa.Table:
        uneven.clear()
        reading = {"column_names": places, "skip_rows": number + 1, "encoding": match.encoding, "block_size": 1 << 23}
        parsing = {"delimiter": separator, "newlines_in_values": True, "ignore_empty_lines": False}
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(**reading, use_threads=threads),
            pyarrow.csv.ParseOptions(**parsing, invalid_row_handler=note),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )

    def note(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    table = parse(threads=True)
    if uneven:  # only a single thread knows their numbers
        table = parse(threads=False)
    for row in uneven:
        if not re.fullmatch(r'[\s,;|"]*', row.text):
            cells = f"{counted(row.actual_columns, 'cell')} where the header has {len(names)}"
            raise InputError(f"{path.name}: row {row.number} has {cells}: {row.text[:60]!r}")
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(names, axis=1)
    frame.index = pd.RangeIndex(number + 2, number + 2 + len(frame) + len(uneven)).difference(
        [row.number for row in uneven]
    )
    frame.attrs["separator"] = separator
    return frame


def _workbook(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    found, errors = {}, []
    for title, sheet in sorted(sheets.items(), key=lambda item: -item[1].size):
        try:
            found[title] = _header(sheet.itertuples(index=False), columns, path.name)
        except InputError as error:
            errors.append(error)
    if len(found) > 1:
        raise InputError(f"{path.name}: the sheets {' and '.join(map(repr, found))} all have the columns; keep one")
    if not found:
        raise errors[0]
    ((title, number),) = found.items()
    frame = sheets[title].iloc[number + 1 :].set_axis([str(name) for name in sheets[title].iloc[number]], axis=1)
    frame.index += 1
    return frame


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.arange(len(frame))
    for place in range(frame.shape[1]):
        if not len(blank):
            return frame
        column = frame.iloc[blank, place] if place else frame.iloc[:, 0]
        empty = column.isna()
        if column.dtype.kind in "OU":
            empty |= (column if column.dtype.kind == "U" else column.astype("string")).str.strip() == ""
        blank = blank[empty.to_numpy(bool)]
    return frame.drop(index=frame.index[blank])
