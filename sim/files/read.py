"""Read a table from a file, in the format that its name says. `sim.files.columns` gives the cells their meaning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.errors import InputError, counted
from sim.files.formats import statistical
from sim.files.formats.packed import contents

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The table whose header has these columns, without its blank rows. Its index holds the rows' numbers."""
    try:
        data, suffix = contents(path)
        frame = _parsed(data, suffix, columns, path.name)
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory; save only the columns that you need") from error
    except Exception as error:  # each reader has errors of its own
        raise InputError(f"{path.name} cannot be read: {error}") from error

    blank = _blank_rows(frame)
    if len(blank) == len(frame):
        raise InputError(f"{path.name} has a header but no rows")
    # Blank rows are mere layout, unless the file has no layout or they are a lone column's missing values.
    is_gap = frame.shape[1] == 1 and len(blank) > 0 and blank[0] < len(frame) - len(blank)
    if is_gap or (len(blank) and suffix in (*PARQUET, *statistical.READERS)):
        skipped = f"skipped {counted(len(blank), 'row')} with no values; the first is row {frame.index[blank[0]]}"
        frame.attrs["remarks"] = [f"{path.name}: {skipped}."]
    frame.attrs["source"] = path.name
    return frame.drop(index=frame.index[blank]) if len(blank) else frame


def _parsed(data: bytes, suffix: str, columns: Sequence[str], source: str) -> pd.DataFrame:
    """Each format's library is imported only when it is needed."""
    if suffix in PARQUET:
        from sim.files.formats.parquet import read_parquet

        return read_parquet(data, source)
    if suffix in WORKBOOKS:
        from sim.files.formats.workbook import read_workbook

        return read_workbook(data, columns, source)
    if suffix in statistical.READERS:
        return statistical.read_statistical(data, suffix, source)
    from sim.files.formats.delimited import read_delimited

    return read_delimited(data, columns, source)


def _blank_rows(frame: pd.DataFrame) -> NDArray[np.intp]:
    """Column by column, look only at the rows that are blank so far. The first column seldom leaves any."""
    blank = np.arange(len(frame))
    for place in range(frame.shape[1]):
        if not len(blank):
            break
        column = frame.iloc[:, 0] if place == 0 else frame.iloc[blank, place]
        empty = column.isna()
        if column.dtype.type is str:
            empty |= column.str.strip() == ""
        elif column.dtype == object:
            empty |= column.map(lambda cell: isinstance(cell, str) and not cell.strip())
        blank = blank[empty.to_numpy(bool)]
    return blank
