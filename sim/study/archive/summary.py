"""A run's cells as far as its summary.csv and raw.parquet give them. Folders of every version have these."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.estimates import Details
from sim.study.cells import in_even_blocks
from sim.study.model import SUMMARY_COLUMNS, Cell, Sizes
from sim.study.results.cells import CellResult
from sim.study.results.tally import Number, Tally

_DEFUSING_APOSTROPHE = re.compile(r"^'(?=\s*[=@+-]|[\t\r])")  # which `write_csv` puts before what looks like a formula


@dataclass(frozen=True)
class SavedCell(Cell):
    """A cell that builds nothing."""

    @property
    def problem(self) -> Any:
        """Only its settings."""
        return SimpleNamespace(**self.problem_spec)


def read_summary(path: Path, config: Mapping[str, Any]) -> tuple[dict[str, str], list[CellResult]]:
    """Each swept key's column, and the cells, whose tallies have only their `recorded` numbers."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = ([_DEFUSING_APOSTROPHE.sub("", text) for text in row] for row in csv.reader(file) if row)
        swept = len(header) - len(SUMMARY_COLUMNS)
        if tuple(header[swept:]) != SUMMARY_COLUMNS:
            raise ValueError(f"its last columns must be {', '.join(SUMMARY_COLUMNS)}")
        columns = {_key_of(name, config): name for name in header[:swept]}
        cells = [_cell(list(columns), part, config) for part in _by_cell(rows, swept)]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a summary as pessim writes it: {error}") from error
    return columns, cells


def _key_of(column: str, config: Mapping[str, Any]) -> str:
    for key in config.get("sweep") or ():
        if f".{key}".endswith(f".{column}"):
            return str(key)
    return column if column in config or "." in column else f"problem.{column}"


def _by_cell(rows: Sequence[list[str]], swept: int) -> Iterator[list[list[str]]]:
    """A cell ends where the labels change or, since two cells may look alike, where a result comes again."""
    cell: dict[tuple[str, ...], list[str]] = {}
    labels = None
    for row in rows:
        estimator_and_metric = tuple(row[swept : swept + 2])
        if cell and (row[:swept] != labels or estimator_and_metric in cell):
            yield list(cell.values())
            cell = {}
        labels, cell[estimator_and_metric] = row[:swept], row
    if cell:
        yield list(cell.values())


def _parsed(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"True": True, "False": False}.get(text, text)


def _cell(keys: list[str], rows: list[list[str]], config: Mapping[str, Any]) -> CellResult:
    tallies: dict[str, Tally] = {}
    for row in rows:
        estimator, metric, value, mcse, replications, failures = row[len(keys) :]
        tally = tallies.get(estimator) or _one_block(int(replications), int(failures))
        number = Number(float(value or "nan"), float(mcse or "nan"))
        tallies[estimator] = replace(tally, recorded={**tally.recorded, metric: number})
    values = {key: _parsed(text) for key, text in zip(keys, rows[0], strict=False) if text}
    replications_tried = max(tally.replications for tally in tallies.values())
    cell = SavedCell(
        values=values,
        problem_spec={} if config.get("expand") else config.get("problem") or {},  # expanding changes it unseen
        estimator_specs={name: {} for name in tallies},
        sizes=Sizes(replications=replications_tried, block=replications_tried, seed=config.get("seed", 0)),
        data_key=b"",
        keys={},
    )
    return CellResult(cell, blocks=1, tallies=tallies)


def _one_block(replications: int, failures: int) -> Tally:
    no_sums = np.empty((1, 0))
    return Tally((), replications, np.array([0]), np.array([replications - failures]), means=no_sums, squares=no_sums)


def with_raw_file(cells: Sequence[CellResult], path: Path, block: int | None) -> list[CellResult] | None:
    """The cells with their single replications, or None if the file is damaged or is another run's.

    `block` is the config's, for cells that do not know their own.
    """
    try:
        frame = pd.read_parquet(path)
        starts = (frame["replication"].diff() <= 0) | (frame["estimator"] != frame["estimator"].shift())
        parts = (rows for _, rows in frame.groupby(starts.cumsum()))
        return [_with_scores(result, parts, block) for result in cells]
    except (ValueError, KeyError, IndexError, StopIteration):
        return None


def _with_scores(result: CellResult, parts: Iterator[pd.DataFrame], block: int | None) -> CellResult:
    sizes = result.cell.sizes if block is None else in_even_blocks(replace(result.cell.sizes, block=block))
    tallies = dict(result.tallies)
    for name, tally in result.tallies.items():
        rows = next(parts)
        if not tally.count:
            continue
        columns = {score: f"metric.{score}" if f"metric.{score}" in rows else score for score in tally.recorded}
        metrics = tuple(score for score, column in columns.items() if column in rows)
        is_standard = "empirical_se" in tally.recorded and "empirical_se" not in metrics
        details = [f"metric.{name}" if f"metric.{name}" in rows else name for name in Details._fields if is_standard]
        scores = np.full((len(metrics) + len(details), tally.replications), np.nan)
        scores[:, rows["replication"]] = rows[[*map(columns.get, metrics), *details]].to_numpy(float).T
        blocks = scores.reshape(len(scores), -1, sizes.block)
        whole = Tally.of_scores(metrics, range(blocks.shape[1]), blocks)
        if whole.count != tally.count or not np.allclose(
            whole.mean(metrics[0]), tally.recorded[metrics[0]], atol=0, equal_nan=True
        ):
            raise ValueError("the scores do not give the summary")
        tallies[name] = replace(whole, troubles=tally.troubles, recorded=tally.recorded)
    return CellResult(replace(result.cell, sizes=sizes), result.replications // sizes.block, tallies)
