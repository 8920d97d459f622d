"""Reading each file format, with all of the product's checks, against pandas' plain reader."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sim.files.read import read_table
from tests.benchmarks.timing import Ratio, best

# Each format's method of writing, its reader in pandas, and the most rows that it is timed on.
FORMATS = {
    ".csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv, 1_000_000),
    ".csv.gz": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv, 1_000_000),
    ".parquet": (pd.DataFrame.to_parquet, pd.read_parquet, 1_000_000),
    ".dta": (partial(pd.DataFrame.to_stata, write_index=False), pd.read_stata, 1_000_000),
    ".xlsx": (partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine"), 50_000),
}


def table(rows):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 6)).round(4)).add_prefix("x")
    return numbers.assign(group=rng.choice(["control", "treated"], rows), visits=rng.poisson(3, rows))


def ratios():
    for suffix, (write, read, most_rows) in FORMATS.items():
        for rows in (100, most_rows):
            frame, path = table(rows), Path(f"table{suffix}")
            write(frame, path)
            own = best(partial(read_table, path, list(frame)))
            yield Ratio(f"`{suffix}`, {rows:,} rows", own, "pandas", best(partial(read, path)))
