"""A finished run: its summary, its blocks, and the cells that report code reads."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from sim.errors import suggest
from sim.study.execution.batches import wants
from sim.study.model import SUMMARY_COLUMNS, Study
from sim.study.results.cells import CellResult
from sim.study.results.comparison import Comparison, compare
from sim.study.results.measures import measured
from sim.study.results.rates import RateCheck, fit_rates, rate_table
from sim.study.results.replay import Replay
from sim.study.results.tally import Missing, Number
from sim.study.spec import build
from sim.study.storage.rows import IN_GENERATOR, TroubleKind
from sim.study.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Failure(NamedTuple):
    """The replications of one estimator that failed with one message, in one cell."""

    result: CellResult
    estimator: str
    kind: TroubleKind
    times: int
    replication: int  # the first
    message: str

    @property
    def raised(self) -> bool:
        """False if the estimator only returned something that is not finite."""
        return self.kind != "not finite"


class Warned(NamedTuple):
    """One message of an estimator, or of the generator."""

    source: str
    message: str
    times: int


class Origin(NamedTuple):
    """What a loaded run knows in place of its study's code."""

    folder: Path
    command: str
    oracles: frozenset[str]
    has_blocks: bool  # False if there is only the summary
    lacks: str  # in words; empty if the folder is whole


@dataclass(frozen=True)
class Run:
    """A study's results. `summary` has them as a data frame, and `cells` one point of the sweep at a time."""

    study: Study
    cells: tuple[CellResult, ...]
    computed: int = 0  # blocks that this call computed; the rest came from the store
    store: Store | None = None
    origin: Origin | None = None  # of a run that was loaded from its folder

    def __repr__(self) -> str:
        return f"Run {self.study.run_name}\n{self.summary}"

    def require_blocks(self) -> None:
        """Refuse to go on with a loaded run that has only its summary."""
        if self.origin is not None and not self.origin.has_blocks:
            raise Missing(self.origin.lacks)

    def require_estimators(self, names: Sequence[str]) -> None:
        """Refuse an estimator that the run does not have."""
        for name in names:
            if name not in self.estimators:
                raise Missing(f"the run has no estimator {name!r}; {suggest(str(name), self.estimators)}")

    def require_metric(self, metric: str, estimators: Sequence[str]) -> None:
        """Refuse a metric that none of these estimators has, unless they never succeeded."""
        self.require_estimators(estimators)
        pairs = [(result, name) for result in self.cells for name in estimators if name in result.tallies]
        pairs = [(result, name) for result, name in pairs if result.tallies[name].count]
        if pairs and all(measured(result.tallies[name], metric) is None for result, name in pairs):
            known = dict.fromkeys(each for result, name in pairs for each in result.metrics(name))
            raise Missing(f"the run has no {metric} of {' or '.join(estimators)}; {suggest(str(metric), known)}")

    def compare(self, first: str, second: str, metric: str | None = None) -> "pd.DataFrame":
        """Compare two estimators on the same data, using only the replications on which both succeeded.

        Args:
            first: An estimator's name.
            second: The one that it is compared with.
            metric: By default, the headline metric.

        Returns:
            A row for each cell that has both: its settings, the `difference` first − second, the `ratio` first /
            second, their paired errors `difference_mcse` and `ratio_mcse`, and the `replications` that were used.

        Example:
            >>> import sim
            >>> run = sim.simulate(lambda rng: (rng.normal(size=25), 0.0), {"mean": np.mean, "median": np.median})
            >>> row = run.compare("median", "mean", metric="mse").iloc[0]
            >>> bool(abs(row["ratio"] - 1.545) < 3 * row["ratio_mcse"])
            True
        """
        metric = metric or self.metric
        for name in (first, second):
            self.require_metric(metric, [name])
        self.require_blocks()
        rows = [
            (*self.labels(result), *compare(result.tallies[first], result.tallies[second], metric))
            for result in self.cells
            if first in result.tallies and second in result.tallies
        ]
        return self._frame(rows, *Comparison._fields)

    def labels(self, result: CellResult) -> list[Any]:
        """A cell's entries in the swept columns."""
        return [_label(result.cell.values.get(key)) for key in self.study.columns]

    def _frame(self, rows: list[tuple[Any, ...]], *columns: str) -> "pd.DataFrame":
        """Each row begins with its cell's labels."""
        return _data_frame(rows, [*self.study.columns.values(), *columns])

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A data frame with a row for each cell, estimator and metric, as in summary.csv.

        It has the swept keys, `value` and its Monte-Carlo error `mcse`. `replications` includes the `failures`, which
        the value leaves out.
        """
        rows = []
        for result in self.cells:
            labels = self.labels(result)
            for name, tally in result.tallies.items():
                failures = tally.replications - tally.count
                for metric in result.metrics(name, self.study.settings.measures) or [self.metric]:
                    number = measured(tally, metric) or Number(np.nan, np.nan)
                    rows.append((*labels, name, metric, number.value, number.mcse, tally.replications, failures))
        return self._frame(rows, *SUMMARY_COLUMNS)

    @cached_property
    def blocks(self) -> "pd.DataFrame":
        """A row for each cell, estimator, score and block: count, mean and sum of squared deviations."""
        self.require_blocks()
        rows = [
            (*self.labels(result), name, metric, *block)
            for result in self.cells
            for name, tally in result.tallies.items()
            for metric, means, squares in zip(tally.metrics, tally.means.T, tally.squares.T, strict=True)
            for block in zip(tally.numbers, tally.counts, means, squares, strict=True)
        ]
        return self._frame(rows, "estimator", "metric", "block", "count", "mean", "ssd")

    @cached_property
    def times(self) -> "pd.DataFrame":
        """The `seconds` that each estimator took for one replication, when its blocks were computed."""
        rows = [
            (*self.labels(result), name, tally.seconds / tally.replications)
            for result in self.cells
            for name, tally in result.tallies.items()
        ]
        return self._frame(rows, "estimator", "seconds")

    @cached_property
    def warnings(self) -> "pd.DataFrame":
        """Each warning's `source`, which is an estimator or the generator, its `message`, and how many `times`."""
        return _data_frame(self.warned, Warned._fields)

    @cached_property
    def warned(self) -> list[Warned]:
        """The rows of `warnings`."""
        counts: Counter[tuple[str, str]] = Counter()
        for result in self.cells:
            in_cell: Counter[tuple[str, str]] = Counter()
            for name, tally in result.tallies.items():
                for trouble in (trouble for trouble in tally.troubles if trouble.kind == "warned"):
                    # Every estimator's blocks hold the same warnings of the generator.
                    source = "the generator" if trouble.message.startswith(IN_GENERATOR) else name
                    in_cell |= Counter({(source, trouble.message.removeprefix(IN_GENERATOR)): trouble.times})
            counts += in_cell
        return [Warned(source, message, times) for (source, message), times in counts.items()]

    @cached_property
    def estimators(self) -> list[str]:
        """The estimators' names, in the study's order."""
        return list(dict.fromkeys(name for result in self.cells for name in result.tallies))

    @cached_property
    def oracles(self) -> set[str]:
        """The estimators that are handed the truth."""
        if self.origin is not None:
            return set(self.origin.oracles)
        specs = {name: spec for result in self.cells for name, spec in result.cell.estimator_specs.items()}
        with self.study.plugins.active():
            return {name for name, spec in specs.items() if wants(build(spec), "truth")}

    @cached_property
    def metric(self) -> str:
        """The headline metric."""
        firsts = (tally.metrics[0] for result in self.cells for tally in result.tallies.values() if tally.metrics)
        return self.study.settings.metric or next(firsts, "none")

    @property
    def failures(self) -> Iterator[Failure]:
        """For each cell, estimator and error message: the `message`, how many `times`, and the first `replication`."""
        for result in self.cells:
            for name, tally in result.tallies.items():
                for trouble in (trouble for trouble in tally.troubles if trouble.kind != "warned"):
                    yield Failure(result, name, trouble.kind, trouble.times, trouble.first, trouble.message)

    def command(self, failure: Failure | None = None) -> str:
        """The command that repeats this run, or that replays a failure."""
        if self.origin is not None:
            return self.origin.command
        study = self.study
        words = ["sim", "replay" if failure else "run", study.reference]
        if study.quick:
            words.append("--quick")
        if failure:
            cell = next(place for place, cell in enumerate(study.cells) if cell.keys == failure.result.cell.keys)
            if study.path is None:
                block, place = divmod(failure.replication, failure.result.cell.sizes.block)
                return f"run.replay({cell}, {block}).output({failure.estimator!r}, only={place})"
            words += ["--replication", str(failure.replication), "--cell", str(cell), "--estimator", failure.estimator]
        return "sim.simulate" if study.path is None else shlex.join([*words, *study.overrides])

    def replay(self, cell: CellResult | int, block: int = 0) -> Replay:
        """Draw a block again, in this process.

        Args:
            cell: One of `cells`, or its place among them.
            block: The block's number.

        Returns:
            The block, with its `data`, its `truth` and `output(estimator)`.

        Example:
            >>> import sim
            >>> run = sim.simulate(lambda rng: (rng.normal(size=4), 0.0), {"first": lambda data: data[0]})
            >>> block = run.replay(0)
            >>> bool(block.output("first")[7] == block.data[7][0])
            True
        """
        if self.origin is not None:
            raise Missing(
                "a loaded run has none of its study's code to replay; use sim.run, sim.simulate or sim replay"
            )
        result = self.cells[cell] if isinstance(cell, int) else cell
        return Replay(self.study.plugins, result.cell, block)

    def rate(
        self,
        over: str,
        metric: str | None = None,
        theory: float | str | None = None,
        *,
        worst_over: str | Sequence[str] = (),
        log_factor: bool = False,
        tolerance: float = 0.05,
        least_range: float = 1.0,
    ) -> "pd.DataFrame":
        """Fit the slope of a metric's logarithm in that of a size, and judge it against a theory.

        A rate is an upper bound. It holds if the slope's whole 99% interval is at most `theory + tolerance`, and
        fails if none of it is, so an estimator that falls faster does not fail.

        Args:
            over: The swept key that is the size.
            metric: By default, the headline metric.
            theory: The slope to expect, or the name of a key or of an attribute of the problem that holds it.
            worst_over: Swept keys, over which the largest mean is taken at each size.
            log_factor: Fit against n / log n, for a rate that is stated up to logarithms.
            tolerance: How much flatter than the theory a slope may be.
            least_range: A verdict needs the largest size to be this many times the smallest.

        Returns:
            A row for each estimator and each value of the other swept keys, with `against`, `slope`, its 95%
            interval from `slope_low` to `slope_high`, `theory` and `verdict`.

        Example:
            >>> import numpy as np, sim
            >>> estimators = {"mean": np.mean, "first": lambda data: data[0]}
            >>> run = sim.simulate(lambda rng, n: (rng.normal(size=n), 0.0), estimators, sweep={"n": [4, 4000]})
            >>> run.rate("n", "mse", theory=-1)["verdict"].tolist()
            ['holds', 'fails']
        """
        check = RateCheck(over, metric, theory, worst_over, log_factor, tolerance, least_range)
        check.refuse_unknown_keys([result.cell for result in self.cells], self.study.columns)
        return rate_table(fit_rates(self.cells, self.study.columns, check, self.metric))

    def where(self, **wanted: Any) -> Self:
        """Select cells.

        Args:
            **wanted: Values of swept keys, or of the problem's other settings.

        Returns:
            The run with only those cells.

        Example:
            >>> import sim
            >>> run = sim.simulate(lambda rng, n: (rng.normal(size=n), 0.0), {"max": max}, sweep={"n": [2, 5]})
            >>> [cell["n"] for cell in run.where(n=5).cells]
            [5]
        """
        cells = tuple(cell for cell in self.cells if all(cell[name] == wanted[name] for name in wanted))
        if not cells:
            raise Missing("the run has no cell with " + ", ".join(f"{name}={wanted[name]}" for name in wanted))
        return replace(self, cells=cells)

    def by(self, *names: str) -> dict[Any, Self]:
        """Split the cells, in the order of the sweep.

        Args:
            *names: Swept keys.

        Returns:
            A run for each value of one key, or for each tuple of values of several.

        Example:
            >>> import sim
            >>> run = sim.simulate(lambda rng, n: (rng.normal(size=n), 0.0), {"max": max}, sweep={"n": [5, 2]})
            >>> list(run.by("n")), [cell["n"] for cell in run.along("n")]
            ([5, 2], [2, 5])
        """
        groups: dict[Any, list[CellResult]] = {}
        for cell in self.cells:
            values = tuple(_label(cell[name]) for name in names)
            groups.setdefault(values[0] if len(names) == 1 else values, []).append(cell)
        return {key: replace(self, cells=tuple(cells)) for key, cells in groups.items()}

    def along(self, name: str, least: int = 1) -> list[CellResult]:
        """The cells in increasing order of one key. It raises `Missing` if the key has fewer than `least` values."""
        if len({cell[name] for cell in self.cells} - {None}) < least:
            raise Missing(f"the run has fewer than {least} values of {name}")
        return sorted(self.cells, key=lambda cell: cell[name])


def _data_frame(rows: Sequence[tuple[Any, ...]], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and a run that changes nothing needs none of it

    return pd.DataFrame(rows, columns=list(columns))


def _label(value: Any) -> Any:
    return str(value) if isinstance(value, dict | list) else value
