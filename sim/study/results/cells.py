"""The results of one cell, as report code reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim.errors import suggest
from sim.study.model import Cell
from sim.study.results.jackknife import Measured
from sim.study.results.measures import STANDARD_MEASURES, measured, metrics_of, paired
from sim.study.results.tally import Missing, Tally

_UNSEEN = 3  # an event that n replications have not shown may still have a chance of 3 / n


@dataclass(frozen=True)
class CellResult:
    """The results of one cell, which is one combination of settings. A run has them in `cells`.

    `cell["n"]` is a setting's value, and `cell.mean(estimator, metric)` a result.
    """

    cell: Cell
    blocks: int
    tallies: Mapping[str, Tally]  # by estimator

    @property
    def problem(self) -> Any:
        """The cell's problem, or its generator."""
        return self.cell.problem

    @property
    def replications(self) -> int:
        """Of each estimator, unless it was given up."""
        return self.blocks * self.cell.sizes.block

    def __getitem__(self, name: str) -> Any:
        """A swept key's value, by its last components, or else a setting of the problem."""
        for key, value in self.cell.values.items():
            if f".{key}".endswith(f".{name}"):
                return value
        setting = name.removeprefix("problem.")
        return getattr(self.problem, setting, self.cell.problem_spec.get(setting))

    def metrics(self, estimator: str, requested: Sequence[str] = ()) -> list[str]:
        """What the summary shows of an estimator, given the measures that the study asks for."""
        standard = STANDARD_MEASURES if self.cell.has_standard_scores else ()
        return metrics_of(self.tallies[estimator], [*standard, *requested])

    def mean(self, estimator: str, metric: str) -> Measured:
        """An estimator's result, with its Monte-Carlo error.

        Args:
            estimator: Its name in the study.
            metric: A score, whose mean is wanted, or another measure, such as `empirical_se`.

        Returns:
            A number whose standard error survives arithmetic with others of the same run.

        Example:
            >>> import sim
            >>> run = sim.simulate(lambda rng: (rng.normal(size=4), 0.0), {"first": lambda data: data[0]})
            >>> mse = run.cells[0].mean("first", "mse")
            >>> abs(mse.value - 1) < 3 * mse.se
            True
        """
        if estimator not in self.tallies:
            raise Missing(f"the run has no {metric} of {estimator}; {suggest(estimator, self.tallies)}")
        tally = self.tallies[estimator]
        if not tally.count or (number := paired(tally, metric)) is None:
            raise Missing(f"the run has no {metric} of {estimator}; {suggest(metric, self.metrics(estimator))}")
        return number

    def relative_error(self, metric: str | None) -> float:
        """The worst mcse / |value| among the estimators, for a metric or else for the first."""
        errors = [0.0]
        for tally in self.tallies.values():
            number = measured(tally, metric or tally.metrics[0]) if tally.count else None
            if number is None:
                continue
            if number.value == 0 or not np.isfinite(number.mcse):
                errors.append(np.inf)
            else:
                errors.append(number.mcse / abs(number.value) or _UNSEEN / tally.count)
        return max(errors)
