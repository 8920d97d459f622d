"""Excel and OpenDocument workbooks. Their cells keep their types."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import iterparse

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from sim.errors import InputError
from sim.files.formats.header import HEADER_WITHIN, find_header
from sim.files.formats.limits import MOST_SHEET_CELLS, require_size

_SMALL_SHEET = 2_000_000  # cells; a larger one must not be nearly empty
_LEAST_FILLED = 0.01
_CHUNK_BYTES = 2**22
_FILLED_CELL = re.compile(rb"""r=["']([A-Z]+)\d+["'][^<>/]*>""")  # <c r="B7">, but not the empty <c r="B7"/>
_LAST_FILLED_CELL = re.compile(rb"""(?s).*r=["'][A-Z]+(\d+)["'][^<>/]*>""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_EXACT_INTEGERS = 2**53


def read_workbook(data: bytes, columns: Sequence[str], source: str) -> pd.DataFrame:
    """The one sheet that has the columns. If none has, the error is about the largest."""
    for extent in _extents(data, source):
        extent.check(source)
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
    except CalamineError as error:  # which says the same of a locked workbook as of a damaged one
        remedy = "If it has a password, save a copy without one"
        raise InputError(f"{source} cannot be read as a workbook ({error}). {remedy}") from error
    found: dict[str, pd.DataFrame] = {}
    misses = []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        _Extent(sheet.height, sheet.width, filled=sheet.height * sheet.width).check(source)
        try:
            header = find_header(sheet.to_python(nrows=HEADER_WITHIN), columns, source)
        except InputError as error:
            misses.append(_Miss(sheet.height * sheet.width, error))
        else:
            found[about.name] = _under(header, sheet)
    if len(found) > 1:
        raise InputError(f"{source}: the sheets {' and '.join(map(repr, found))} all have the columns; keep one")
    if not found:
        raise max(misses, key=lambda miss: miss.cells).error
    return found.popitem()[1]


class _Miss(NamedTuple):
    """A sheet that lacks the columns."""

    cells: int
    error: InputError


def _under(header: int, sheet: CalamineSheet) -> pd.DataFrame:
    names, *rows = sheet.to_python(preserve_errors=True, empty_as_none=True)[header:]
    top, _ = sheet.start or (0, 0)
    return pd.DataFrame(
        [list(map(_value, row)) for row in rows],
        index=pd.RangeIndex(len(rows)) + top + header + 2,
        columns=["" if name is None else str(_value(name)) for name in names],
        dtype=object,
    )


def _value(cell: Any) -> Any:
    """A workbook stores 7 as 7.0. An error such as #REF! becomes that text, as in a CSV file."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) <= _EXACT_INTEGERS else cell
    return cell.value if isinstance(cell, CellError) else cell


@dataclass
class _Extent:
    """How far a sheet's filled cells reach. The reader sets memory aside for that whole rectangle."""

    rows: int = 0
    columns: int = 0
    filled: int = 0

    def check(self, source: str) -> None:
        cells = self.rows * self.columns
        reach = f"{source}: a sheet reaches to row {self.rows:,} and column {self.columns:,}, which is {cells:,} cells"
        if cells > _SMALL_SHEET and self.filled < _LEAST_FILLED * cells:
            raise InputError(
                f"{reach}, but only {self.filled:,} are filled. The limit for so empty a sheet is {_SMALL_SHEET:,}; "
                "delete the stray cells, which Ctrl+End finds"
            )
        if cells > MOST_SHEET_CELLS:
            raise InputError(f"{reach}, beyond the limit of {MOST_SHEET_CELLS:,}; save it as CSV or Parquet")


def _extents(data: bytes, source: str) -> Iterator[_Extent]:
    """The extent of each sheet that is stored as XML, found without loading it."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(BytesIO(data)) as parts:
        require_size(source, size=sum(part.file_size for part in parts.infolist()))
        for name in parts.namelist():
            with parts.open(name) as xml:
                if name == "content.xml":
                    yield from _ods_extents(xml)
                elif re.fullmatch(r"(?i)xl/worksheets/[^/]+\.xml", name):
                    yield _xlsx_extent(xml)


def _xlsx_extent(xml: IO[bytes]) -> _Extent:
    """From the cells' own addresses. The size that a sheet declares also counts cells that are only formatted."""
    extent = _Extent()
    unfinished = b""
    while chunk := xml.read(_CHUNK_BYTES):
        text, _, rest = (unfinished + chunk).rpartition(b"<")
        unfinished = b"<" + rest[:_CHUNK_BYTES]
        if last := _LAST_FILLED_CELL.match(text):
            letters = _FILLED_CELL.findall(text)
            extent.rows = max(extent.rows, int(last[1]))
            extent.columns = max(extent.columns, *map(_column_number, set(letters)))
            extent.filled += len(letters)
    return extent


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return int(sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))))


def _ods_extents(xml: IO[bytes]) -> Iterator[_Extent]:
    """OpenDocument gives no addresses, but says how often a cell or a row is repeated."""
    extent, row = _Extent(), 0
    for _, element in iterparse(xml):
        if element.tag == f"{_ODS}table-row":
            repeats = int(element.get(f"{_ODS}number-rows-repeated", 1))
            row += repeats
            column = 0
            for cell in element:
                width = int(cell.get(f"{_ODS}number-columns-repeated", 1))
                column += width
                if any(key.endswith("value-type") for key in cell.attrib):
                    extent = _Extent(row, max(extent.columns, column), extent.filled + repeats * width)
            element.clear()
        elif element.tag == f"{_ODS}table":
            yield extent
            extent, row = _Extent(), 0
