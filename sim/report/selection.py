"""What a plot or a table shows of a run: some metrics of some estimators, and the factors that tell cells apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sim.errors import InputError, argument, suggest
from sim.report.looks import Latex, Look, looks_in_use, with_colours
from sim.study.results.measures import TIME, measured
from sim.study.results.run import Run
from sim.study.results.tally import Missing, Number, Tally

Labels = Mapping[Any, str | Latex]
Names = str | Sequence[str] | None
FAILURES = "failures"
UNSET = "default"  # the label of a cell that does not set a swept key
CELL = "replication"  # the column of each row's place in `run.cells`: a name that no swept key's column can have


def listed(names: Names) -> list[str]:
    """One name, several or none, as a list."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def is_numeric(values: pd.Series) -> bool:
    """Whether a factor can be an axis of numbers."""
    return values.dtype.kind in "iuf"


def as_oracle(name: str) -> str:
    """An estimator that is handed the truth must not pass for a rival."""
    return name if "oracle" in name.lower() else f"{name} (oracle)"


@dataclass(frozen=True)
class Selection:
    """`rows` has the swept columns, then `CELL`, estimator, metric, value and mcse."""

    run: Run
    rows: pd.DataFrame
    estimators: list[str]
    labels: Labels
    looks: dict[str, Look]

    @classmethod
    def of(cls, run: Run, metrics: Sequence[str], estimators: Names = None, labels: Labels | None = None) -> Self:
        """A metric is any that the run can give, or `time`, or `failures`."""
        if not run.cells:
            raise Missing("the run has no results")
        names = listed(estimators) or run.estimators
        run.require_estimators(names)
        for metric in metrics:
            if metric not in (TIME, FAILURES):
                run.require_metric(metric, names)
        records = [
            (*run.labels(result), place, name, metric, *number)
            for place, result in enumerate(run.cells)
            for name in names
            for metric in metrics
            if name in result.tallies and (number := _number(result.tallies[name], metric)) is not None
        ]
        swept = list(run.study.columns.values())
        rows = pd.DataFrame(records, columns=[*swept, CELL, "estimator", "metric", "value", "mcse"])
        for column in swept:
            if not is_numeric(rows[column]) or rows[column].isna().any():
                rows[column] = rows[column].map(_level)
        return cls(run, rows, names, labels or {}, _looks(run, labels or {}))

    def column(self, role: str, name: str, also: Sequence[str] = ()) -> str:
        """The column of the swept key that the argument `role` names, in full or by its last part."""
        columns = self.run.study.columns
        known = [*columns.values(), *also]
        if name not in known and name not in columns:
            raise InputError(f"{argument(role, name)}: no such swept key; {suggest(str(name), known)}")
        return name if name in known else columns[name]

    def factors(self, chosen: Sequence[str] = ()) -> list[str]:
        """The `chosen` columns, and as many others as it takes to tell the cells apart."""
        columns, swept = self.run.study.columns, self.run.study.config.get("sweep", ())
        factors = [name for name in chosen if name in columns.values()]
        # The case's label and the sweep's own axes come first; a key that those determine needs no axis.
        for key in sorted(columns, key=lambda key: (key != "case", key not in swept)):
            if columns[key] not in factors and self._distinct([*factors, columns[key]]) > self._distinct(factors):
                factors.append(columns[key])
        return factors

    def _distinct(self, columns: list[str]) -> int:
        return len(self.rows[columns].drop_duplicates()) if columns else 1

    def label(self, name: Any) -> Any:
        """What the user calls a metric, a factor or one of its levels."""
        return self.labels.get(name, name)

    def setting(self, factor: str, level: Any) -> str | Latex:
        """As in "n = 10"."""
        name, value = self.label(factor), self.label(level)
        text = f"{name} = {_level(value)}"
        return Latex(text) if isinstance(name, Latex) or isinstance(value, Latex) else text


def _level(value: Any) -> str:
    if pd.isna(value):
        return UNSET
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _number(tally: Tally, metric: str) -> Number | None:
    if (number := measured(tally, metric)) is not None:
        return number
    if metric == FAILURES:
        return Number(tally.replications - tally.count, np.nan)
    if metric != TIME:
        return None if tally.count else Number(np.nan, np.nan)
    if np.isnan(tally.seconds):
        raise Missing("the run has not saved its times; repeat it with time among its measures")
    return Number(tally.seconds / tally.replications, np.nan)


def _looks(run: Run, labels: Labels) -> dict[str, Look]:
    """Colours are given out over the whole study, so that no choice of cells or estimators changes them."""
    everyone = dict.fromkeys(name for cell in run.study.cells for name in cell.estimator_specs)
    looks = with_colours(looks_in_use(), everyone)
    for name in run.oracles:
        text = looks[name].label
        marked = Latex(as_oracle(text.source)) if isinstance(text, Latex) else as_oracle(text)
        looks[name] = replace(looks[name], label=marked)
    return looks | {name: replace(looks[name], label=labels[name]) for name in everyone if name in labels}
