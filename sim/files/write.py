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
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _as_text(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "OU":
        return values
    distinct = pd.Series(values.dropna().unique(), dtype=object)
    risky = distinct[distinct.astype(str).astype(object).str.match(_FORMULA)]
    return values.astype(object).mask(values.isin(risky), "'" + values.astype(str)) if len(risky) else values


def write_csv(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Text that looks like a formula gets a leading apostrophe."""
    header = _as_text(pd.Series(frame.columns, dtype=object)).tolist()
    safe = pd.DataFrame({place: _as_text(frame.iloc[:, place]) for place in range(frame.shape[1])})
    with replacing(path) as draft:
        safe.to_csv(draft, sep=separator, index=False, header=header, lineterminator="\n")


def write_rows(frame: pd.DataFrame, path: Path) -> None:
    """In the format that the name's ending says."""
    if path.suffix.lower() != ".parquet":
        write_csv(frame, path, "\t" if path.suffix.lower() == ".tsv" else ",")
        return
    mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == "object"}
    with replacing(path) as draft:
        frame.astype(mixed).to_parquet(draft, index=False)
