"""Write tables: CSV that a spreadsheet will not run, and Parquet."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from sim.files.whole import replacing

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
# A cell that a spreadsheet would take for a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?$))|[\t\r]"


def _defused(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "OU":
        return values
    distinct = pd.Series(values.dropna().unique(), dtype=object)
    risky = distinct[distinct.astype(str).astype(object).str.match(_FORMULA)]
    if risky.empty:
        return values
    return values.astype(object).mask(values.isin(risky), "'" + values.astype(str))


def write_csv(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write a CSV file. Text that looks like a formula gets a leading apostrophe."""
    header = _defused(pd.Series(frame.columns, dtype=object)).tolist()
    safe = pd.DataFrame({place: _defused(frame.iloc[:, place]) for place in range(frame.shape[1])})
    with replacing(path) as draft:
        safe.to_csv(draft, sep=separator, index=False, header=header, lineterminator="\n")


def write_rows(frame: pd.DataFrame, path: Path) -> None:
    """Write a user's table in the format that the name's ending says. Parquet keeps every column's type."""
    if path.suffix.lower() == ".parquet":
        _write_parquet(frame, path)
        return
    columns = {place: _for_text(frame.iloc[:, place]) for place in range(frame.shape[1])}
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    write_csv(pd.DataFrame(columns).set_axis(frame.columns, axis=1), path, separator)


def _for_text(column: pd.Series) -> pd.Series:
    """Lists and records as JSON, and bytes in hexadecimal."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    if column.dtype.numpy_dtype == "float32":  # which pandas would write with the digits of a float64
        return column.astype("float32")
    if column.dtype.type not in (list, dict, bytes):
        return column
    return pd.Series(map(_cell_as_text, pa.array(column).to_pylist()), column.index, dtype=object)


def _cell_as_text(cell: object) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=_cell_as_text)
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow.parquet as pq

    frame = frame.set_axis(_distinct(frame.columns), axis=1)
    frame.attrs = {}
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            frame[name] = pd.arrays.ArrowExtensionArray(pa.array(frame[name]))
        except pa.ArrowException:  # a workbook's column may mix numbers and text
            frame[name] = frame[name].astype("string")
    table = pa.Table.from_pandas(frame, preserve_index=False)
    # The notes for pandas keep it from reading integers with gaps as floats, but it fails on its own notes of lists.
    notes = table.schema.pandas_metadata
    notes["columns"] = [column for column in notes["columns"] if "<" not in column["numpy_type"]]
    with replacing(path) as draft:
        pq.write_table(table.replace_schema_metadata({"pandas": json.dumps(notes)}), draft)


def _distinct(names: Iterable[object]) -> list[str]:
    """Parquet cannot have a name twice, so a repeated one gets underscores."""
    distinct: list[str] = []
    for name in map(str, names):
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct
