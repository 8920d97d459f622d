"""The data files of Stata, SPSS and SAS."""

from io import BytesIO

import pandas as pd

from sim.files.formats.limits import require_size

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(data: bytes, suffix: str, source: str) -> pd.DataFrame:
    """The table, with its codes as numbers. Their labels are in `attrs["value_labels"]`."""
    import pyreadstat

    read = getattr(pyreadstat, READERS[suffix])
    _, about = read(BytesIO(data), metadataonly=True)
    rows = about.number_rows or 0  # the formats that do not say are not compressed
    require_size(source, rows=rows, cells=rows * about.number_columns)
    frame, about = read(BytesIO(data), dates_as_pandas_datetime=True)
    frame = frame.convert_dtypes()  # these formats store 7 as 7.0
    frame.index += 1
    frame.attrs["value_labels"] = about.variable_value_labels
    return frame
