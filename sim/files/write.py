"""Files that appear whole or not at all, and CSV that a spreadsheet will not run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
# A cell that a spreadsheet would take for a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?$))|[\t\r]"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    """Write UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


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
    """Write a table in the format that the name's ending says."""
    match path.suffix.lower():
        case ".parquet":
            mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == "object"}
            with replacing(path) as draft:
                frame.astype(mixed).to_parquet(draft, index=False)
        case ".tsv":
            write_csv(frame, path, "\t")
        case _:
            write_csv(frame, path)
