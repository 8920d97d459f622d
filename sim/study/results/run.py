"""A finished run: its summary, its blocks, and the cells that report code reads."""

import shlex
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.errors import InputError, suggest
from sim.study.execution.batches import wants
from sim.study.execution.block import Block, Crash, Row
from sim.study.loading.sweep import SUMMARY_COLUMNS
from sim.study.model import Cell, Study
from sim.study.results.jackknife import Measured
from sim.study.spec import build


class Missing(LookupError):
    """The run lacks a cell, an estimator or a metric that a report asked for."""


@dataclass(frozen=True)
class Tally:
    """One estimator's stored blocks in one cell."""

    metrics: tuple[str, ...]
    numbers: NDArray[Any]  # (blocks,)
    counts: NDArray[Any]  # (blocks,)
    means: NDArray[Any]  # (blocks, metrics)
    squares: NDArray[Any]  # (blocks, metrics): sums of squared deviations
    first_failure: tuple[int, int] | None = None  # a block's number, and a place in it

    @classmethod
    def of(cls, rows: Iterable[Row], estimator: str) -> Self:
        metrics, sizes, moments, failure = None, array("q"), bytearray(), None
        for row in rows:
            if row.metrics != (metrics := metrics or row.metrics):
                raise InputError(f"{estimator} was scored on {metrics} in one block and {row.metrics} in another")
            if failure is None and row.first_failure is not None:
                failure = row.number, row.first_failure
            sizes.extend((row.number, row.count))
            moments += row.moments
        numbers, counts = np.array(sizes).reshape(-1, 2).T
        means, squares = np.frombuffer(moments).reshape(len(numbers), 2, len(metrics or ())).swapaxes(0, 1)
        return cls(metrics or (), numbers, counts, means, squares, failure)

    @cached_property
    def count(self) -> int:
        return int(self.counts.sum())

    def pooled(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each metric's mean and its standard error."""
        with np.errstate(all="ignore"):
            mean = (self.counts[:, None] * self.means).sum(axis=0) / self.count
            squares = (self.squares + self.counts[:, None] * (self.means - mean) ** 2).sum(axis=0)
            return mean, np.sqrt(squares / (self.count * (self.count - 1.0)))


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    blocks: int
    tallies: Mapping[str, Tally]
    crashes: Mapping[str, Crash]

    @property
    def problem(self) -> Any:
        return self.cell.problem

    @property
    def replications(self) -> int:
        return self.blocks * self.cell.sizes.block

    def __getitem__(self, name: str) -> Any:
        """A swept key's value, by its last components, or else an attribute of the problem."""
        for key, value in self.cell.values.items():
            if f".{key}".endswith(f".{name}"):
                return value
        return getattr(self.problem, name.removeprefix("problem."), None)

    def mean(self, estimator: str, metric: str) -> Measured:
        tally = self.tallies.get(estimator)
        if tally is None or metric not in tally.metrics or not tally.count:
            word, known = (estimator, self.tallies) if tally is None else (metric, tally.metrics)
            raise Missing(f"the run has no {metric} of {estimator}; {suggest(word, known)}")
        return Measured.mean_of(tally.numbers, tally.counts, tally.means[:, tally.metrics.index(metric)])

    def relative_error(self, metric: str | None) -> float:
        """The worst mcse / |value| among the estimators, for a metric or else for the first."""
        worst = 0.0
        for tally in self.tallies.values():
            if tally.count and (metric is None or metric in tally.metrics):
                value, mcse = (each[tally.metrics.index(metric) if metric else 0] for each in tally.pooled())
                if mcse != 0:
                    worst = max(worst, float(mcse / abs(value)) if value and tally.count > 1 else np.inf)
        return worst


@dataclass(frozen=True)
class Failure:
    """An estimator's failed replications in one cell, and the first of them."""

    result: CellResult
    estimator: str
    count: int
    replication: int
    message: str
    raised: bool


@dataclass(frozen=True)
class Run:
    study: Study
    cells: tuple[CellResult, ...]
    computed: int = 0  # blocks that this call computed; the rest came from the store
    files: tuple[Path, ...] = ()
    claims: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"Run {self.study.run_name}\n{self.summary}"

    def _repr_html_(self) -> str:
        return str(self.summary.to_html(max_rows=60, index=False))

    def labels(self, result: CellResult) -> list[Any]:
        """A cell's entries in the swept columns."""
        values = (result.cell.values.get(key) for key in self.study.columns)
        return [str(value) if isinstance(value, dict | list) else value for value in values]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """As summary.csv. `replications` includes the `failures`, which the `value` leaves out."""
        rows = []
        for result in self.cells:
            labels, total = self.labels(result), result.replications
            for name, tally in result.tallies.items():
                scores = zip(tally.metrics, *tally.pooled(), strict=True)
                for score in scores if tally.metrics else [(self.metric, np.nan, np.nan)]:
                    rows.append((*labels, name, *score, total, total - tally.count))
        return pd.DataFrame(rows, columns=[*self.study.columns.values(), *SUMMARY_COLUMNS])

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """A row for each cell, estimator, metric and block: count, mean and sum of squared deviations."""
        rows = [
            (*self.labels(result), name, metric, *block)
            for result in self.cells
            for name, tally in result.tallies.items()
            for metric, means, squares in zip(tally.metrics, tally.means.T, tally.squares.T, strict=True)
            for block in zip(tally.numbers, tally.counts, means, squares, strict=True)
        ]
        columns = [*self.study.columns.values(), "estimator", "metric", "block", "count", "mean", "ssd"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.cells for name in result.tallies))

    @cached_property
    def oracles(self) -> set[str]:
        """The estimators that are handed the truth."""
        specs = {name: spec for result in self.cells for name, spec in result.cell.estimator_specs.items()}
        return {name for name, spec in specs.items() if wants(build(spec), "truth")}

    @cached_property
    def metric(self) -> str:
        """The headline metric."""
        firsts = (tally.metrics[0] for result in self.cells for tally in result.tallies.values() if tally.metrics)
        return self.study.settings.metric or next(firsts, "none")

    @property
    def failures(self) -> Iterator[Failure]:
        for result in self.cells:
            for name, tally in result.tallies.items():
                crash, count = result.crashes.get(name), result.replications - tally.count
                if first := (crash.number, crash.offset) if crash else tally.first_failure:
                    message = crash.message if crash else "its output or score was not finite"
                    replication = first[0] * result.cell.sizes.block + first[1]
                    yield Failure(result, name, count, replication, message, crash is not None)

    def command(self, failure: Failure | None = None) -> str:
        """The command that repeats this run, or that replays a failure."""
        study = self.study
        words = ["sim", "replay" if failure else "run", study.reference, *["--quick"] * study.quick]
        if failure:
            number = next(at for at, cell in enumerate(study.cells) if cell.values == failure.result.cell.values)
            words += ["--replication", str(failure.replication), "--cell", str(number)]
            words += ["--estimator", failure.estimator]
        return shlex.join([*words, *study.overrides])

    def replay(self, cell: CellResult | int, block: int = 0) -> Block:
        """Draw a block again: it has `data`, `truth` and `output(estimator)`."""
        self.study.plugins.activate()
        return Block((self.cells[cell] if isinstance(cell, int) else cell).cell, block)

    def where(self, **wanted: Any) -> "Run":
        """The cells with these values of swept keys or of the problem's attributes."""
        cells = tuple(cell for cell in self.cells if all(cell[name] == wanted[name] for name in wanted))
        if not cells:
            raise Missing("the run has no cell with " + ", ".join(f"{name}={wanted[name]}" for name in wanted))
        return replace(self, cells=cells)

    def by(self, *names: str) -> dict[Any, "Run"]:
        """The cells split by one name or by a tuple of them, in the order of the sweep."""
        groups: dict[Any, list[CellResult]] = {}
        for cell in self.cells:
            values = tuple(str(each) if isinstance(each := cell[name], dict | list) else each for name in names)
            groups.setdefault(values[0] if len(names) == 1 else values, []).append(cell)
        return {key: replace(self, cells=tuple(cells)) for key, cells in groups.items()}

    def along(self, name: str, least: int = 1) -> list[CellResult]:
        """The cells in increasing order of one name, of which at least `least` values are needed."""
        if len({cell[name] for cell in self.cells} - {None}) < least:
            raise Missing(f"the run has fewer than {least} values of {name}")
        return sorted(self.cells, key=lambda cell: cell[name])
