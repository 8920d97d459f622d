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
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sim.errors import InputError, suggest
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
    text = str(match)
    lines = list(islice(io.StringIO(text[: 1 << 22], newline=""), _HEADER_WITHIN))
    number = _header((_split(line)[0] for line in lines), columns, path.name)
    names, separator = _split(lines[number])
    places = [str(place) for place in range(len(names))]
    body = memoryview(text.encode())[len("".join(lines[: number + 1]).encode()) :]
    skipped: list[int] = []
    ragged: list[InputError] = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if re.fullmatch(r'[\s,;|"]*', row.text):
            skipped.append(row.number)
            return "skip"
        cells = f"{row.actual_columns} cells where the header has {len(names)}"
        ragged.append(InputError(f"{path.name}: row {number + 1 + row.number} has {cells}: {row.text[:60]!r}"))
        return "error"

    if not len(body):
        return pd.DataFrame(columns=names)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise (ragged[0] if ragged else error) from None
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(names, axis=1)
    frame.index = pd.RangeIndex(1, len(frame) + len(skipped) + 1).difference(skipped) + (number + 1)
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
    blank = frame
    for place in range(frame.shape[1]):
        column = blank.iloc[:, place]
        if column.dtype.kind in "OU":
            column = column.astype(pd.ArrowDtype(pa.string())) if column.dtype.kind == "U" else column.astype("string")
            column = column.mask(column.str.strip() == "")
        blank = blank[column.isna().to_numpy()]
    return frame.drop(index=blank.index) if len(blank) else frame
