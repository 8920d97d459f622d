"""The run that a user gets: the engine's results, with plots and tables. Matplotlib is imported only when needed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from warnings import warn

import pandas as pd

from sim.errors import counted
from sim.study.archive.opening import open_folder
from sim.study.results import run as results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sim.report.journal import Table
    from sim.report.selection import Labels, Names

_MOST_SHOWN = 100  # cells, when a run shows itself


@dataclass(frozen=True, repr=False)
class Run(results.Run):
    """A study's results, from `sim.run`, `sim.simulate` or `sim.load`. In a notebook it shows itself as a table.

    Attributes:
        cells: A `CellResult` for each combination of settings.
        claims: A data frame of the study's claims, each with its verdict and its evidence.
        files: The paths that the run wrote.
        computed: The number of blocks that this call computed. The rest came from the store.
    """

    files: tuple[Path, ...] = ()  # that the run wrote
    claims: pd.DataFrame = field(default_factory=pd.DataFrame)  # as claims.csv
    looks: Mapping[str, Any] = field(default_factory=dict)  # of the estimators, from the study's report

    @classmethod
    def of(cls, run: results.Run, **changes: Any) -> Self:
        """The engine's run, with these methods."""
        return cls(**{item.name: getattr(run, item.name) for item in fields(run)} | changes)

    @contextmanager
    def _with_looks(self) -> Iterator[None]:
        from sim.report.looks import from_saved, looks_in_use, using_looks

        with using_looks({**looks_in_use(), **from_saved(self.looks)}):
            yield

    def plot(
        self,
        x: str | None = None,
        metric: str | None = None,
        facet: "Names" = None,
        kind: str = "line",
        *,
        estimators: "Names" = None,
        labels: "Labels | None" = None,
        log: str | None = None,
    ) -> "Figure":
        """Plot a metric. All panels share their scales, and an estimator has the same colour in every plot of the run.

        No result is ever averaged over a factor: one that has no axis gets panels, rows or a loop.

        Args:
            x: The swept key along the axis. It is a forest plot's rows, and a nested-loop plot's innermost loop.
            metric: By default, the headline metric. A zip plot always shows coverage.
            facet: One swept key or several, whose values get a panel each.
            kind: "line"; "nested", for many factors; "zip", which draws the intervals themselves; or "forest".
            estimators: Only these, in this order.
            labels: Other names for estimators, metrics, keys and their values. `sim.Latex` marks mathematics.
            log: The logarithmic axes: "x", "y", "xy" or "". By default, those whose numbers span a factor of 16.

        Returns:
            A matplotlib figure, which a notebook shows and `savefig` writes.

        Example:
            >>> import numpy as np, sim
            >>> run = sim.simulate(lambda rng, n: (rng.normal(size=n), 0.0), {"mean": np.mean}, sweep={"n": [5, 20]})
            >>> run.plot(x="n", metric="mse", labels={"mse": "MSE"}).axes[0].get_ylabel()
            'MSE'
        """
        from sim.report.plots.kinds import plot

        with self._with_looks():
            return plot(self, x=x, metric=metric, facet=facet, kind=kind, estimators=estimators, labels=labels, log=log)

    def table(
        self,
        metrics: "Names" = None,
        rows: "Names" = None,
        columns: "Names" = None,
        *,
        estimators: "Names" = None,
        labels: "Labels | None" = None,
    ) -> "Table":
        """Lay the results out as a table, with Monte-Carlo errors in brackets.

        Args:
            metrics: By default, all in the summary. `time` and `failures` may be among them.
            rows: What runs down, among the swept keys, "estimator" and "metric". By default, all but the columns.
            columns: What runs across. By default the metrics or, if `rows` is given, all the rest.
            estimators: Only these, in this order.
            labels: Other names for estimators, metrics, keys and their values. `sim.Latex` marks mathematics.

        Returns:
            A data frame, whose `to_latex` and `to_markdown` give each column one precision.

        Example:
            >>> import numpy as np, sim
            >>> estimators = {"mean": np.mean, "median": np.median}
            >>> run = sim.simulate(lambda rng, n: (rng.normal(size=n), 0.0), estimators, sweep={"n": [10, 40]})
            >>> run.table("mse", columns="estimator")
             n            mean          median
            10 0.1003 (0.0047) 0.1330 (0.0058)
            40 0.0256 (0.0011) 0.0412 (0.0018)
        """
        from sim.report.journal import table

        with self._with_looks():
            return table(self, metrics, rows, columns, estimators, labels)

    def _heading(self) -> list[str]:
        if not self.cells:
            return [f"{self.study.run_name}: nothing was simulated."]
        counts = sorted({result.replications for result in self.cells})
        replications = (
            counted(counts[0], "replication") if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,} replications"
        )
        sizes = f"{counted(len(self.cells), 'cell')} of {replications}"
        if len(self.cells) > _MOST_SHOWN:
            sizes += f", of which the first {_MOST_SHOWN} are shown"
        lacks = [self.origin.lacks] if self.origin is not None and self.origin.lacks else []
        return [f"{self.study.run_name}: {sizes}. Monte-Carlo standard errors are in brackets.", *lacks]

    def _first_results(self) -> "Table":
        if len(self.cells) <= _MOST_SHOWN:
            return self.table()
        rows = [*self.study.columns.values(), "estimator"]  # with the keys that only later cells differ in
        return replace(self, cells=self.cells[:_MOST_SHOWN]).table(rows=rows, columns="metric")

    def __repr__(self) -> str:
        return "\n".join([*self._heading(), repr(self._first_results()) if self.cells else ""])

    def _repr_html_(self) -> str:
        words = "".join(f"<p>{escape(text)}</p>" for text in self._heading())
        return words + (self._first_results()._repr_html_() if self.cells else "")


def load(folder: str | Path) -> Run:
    """Open a finished run from its results folder. None of the study's code is run, or needed.

    A folder without its `run.zip` opens as far as its other files allow, and a warning says what it lacks.

    Args:
        folder: Such as `results/NAME`.

    Returns:
        The run, which plots, tabulates and compares as it did when it was fresh.

    Example:
        >>> import numpy as np, sim
        >>> run = sim.simulate(lambda rng: (rng.normal(size=9), 0.0), {"mean": np.mean}, name="first")
        >>> sim.load("results/first").summary.equals(run.summary)
        True
    """
    run, files, claims, looks = open_folder(Path(folder).expanduser())
    if run.origin is not None and run.origin.lacks:
        warn(run.origin.lacks, stacklevel=2)
    return Run.of(run, files=files, claims=claims, looks=looks)
