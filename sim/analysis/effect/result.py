"""What `estimate` and `combine` return, and how it reads in words."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, isnan
from typing import Any, NamedTuple

import pandas as pd

from sim.analysis.display import Displayed
from sim.analysis.effect.balance import LogRatios
from sim.analysis.effect.diagnostics import DataDiagnostics, Diagnostics, SingleStageDiagnostics
from sim.analysis.effect.methods import EDO, HEADLINE, holds
from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import bounded_bias
from sim.errors import counted
from sim.files.text import json_ready, rounding

_WITHIN_NOISE = 2  # standard errors of the estimated bias


class Base(NamedTuple):
    """The five numbers that `combine` takes."""

    tau_e: float
    tau_h: float
    var_e: float
    var_h: float
    cov: float


@dataclass(frozen=True, repr=False)
class Result(Displayed):
    """The effect by every estimator, and the facts behind it. It prints as a few paragraphs and a table.

    Attributes:
        table: A row an estimator: estimate, se, low, high, and the weight on the experiment's own estimate.
        diagnostics: The estimated bias, the tipping point, cautions and, from `estimate`, counts of rows.
        batch: The base estimates as a batch of one; `base` has them as plain numbers.
        balance: Each covariate's standardised gap between experiment and history, before and after weighting.
        log_ratios: The log density ratio on each sample's rows, if the history was reweighted.

    Example:
        >>> from sim.ate import combine
        >>> result = combine(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> list(result.table)
        ['estimate', 'se', 'low', 'high', 'weight']
        >>> result.diagnostics.bias, result.diagnostics["bias_se"]
        (2.0, 2.0)
    """

    table: pd.DataFrame
    diagnostics: Diagnostics
    batch: BaseEstimates
    balance: pd.DataFrame = field(default_factory=pd.DataFrame)
    log_ratios: LogRatios | None = None

    @property
    def base(self) -> Base:
        """The two base estimates, their variances and their covariance."""
        return Base(**{name: float(getattr(self.batch, name)[0]) for name in Base._fields})

    def sensitivity(self, bounds: Array) -> pd.DataFrame:
        """The bounded-bias interval for each bound on the history's bias.

        Args:
            bounds: The bounds, in the outcome's unit.

        Returns:
            A row a bound, with the columns of `table`.

        Example:
            >>> import numpy as np
            >>> from sim.ate import combine
            >>> result = combine(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
            >>> result.sensitivity(np.array([0, 100]))["weight"].round(2).tolist()
            [0.5, 1.0]
        """
        interval = bounded_bias(self.batch, bounds, self.diagnostics.level)
        return pd.DataFrame(vars(interval), index=pd.Index(bounds, name="max_bias"))

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON: what is not a finite number is None."""
        diagnostics = {**self.diagnostics, **self.base._asdict(), "balance": self.balance.to_dict("index")}
        return dict(json_ready({"estimators": self.table.to_dict("index"), "diagnostics": diagnostics}))

    def paragraphs(self) -> list[str]:
        """The answer, how much was borrowed and why."""
        facts = self.diagnostics
        if isinstance(facts, SingleStageDiagnostics) and not facts.overlap:
            reasons = [self._no_overlap(facts)]
        else:
            reasons = [self._borrowing(), *self._weighting(), self._tipping()]
        cautions = [f"Caution: {text}" for text in facts.cautions]
        return [self._answer(), *reasons, *cautions, *self._left_out()]

    def _answer(self) -> str:
        facts, number = self.diagnostics, self.formatter
        headline = self.table.loc[HEADLINE.name]
        alone = self.table.loc[EDO.name]
        contrast = f" of {facts.treated!r} against {facts.control!r}" if isinstance(facts, DataDiagnostics) else ""
        return (
            f"The effect{contrast} is {number(headline.estimate)} "
            f"({100 * facts.level:g}% interval {number(headline.low)} to {number(headline.high)}). "
            f"The experiment alone gives {number(alone.estimate)} ({number(alone.low)} to {number(alone.high)})."
        )

    def _no_overlap(self, facts: SingleStageDiagnostics) -> str:
        return (
            f"Nothing is borrowed, because the history does not overlap the experiment: it reaches about "
            f"{facts.covered:.0%} of the experiment's population, and its rows count as "
            f"{facts.effective_history_rows:,.0f}. They differ most in {self.balance['before'].abs().idxmax()}."
        )

    def _borrowing(self) -> str:
        facts, number = self.diagnostics, self.formatter
        borrowed = 1 - self.table.at[HEADLINE.name, "weight"]
        reading = "is within the noise" if abs(facts.bias) < _WITHIN_NOISE * facts.bias_se else "points to a real bias"
        return (
            f"The history has {borrowed:.1%} of the weight. Taking all controls from it would move the effect by "
            f"{number(facts.bias)} (standard error {number(facts.bias_se)}). That {reading}, and the weight "
            "guards against the largest bias that the data allow."
        )

    def _weighting(self) -> list[str]:
        facts = self.diagnostics
        if self.balance.empty or not isinstance(facts, SingleStageDiagnostics):
            return []
        before = self.balance["before"].abs()
        after = self.balance["after"].abs()
        gap = f"The largest gap in a covariate is {before.max():.2f} standard deviations, in {before.idxmax()}."
        if self.log_ratios is None:
            return [gap]
        return [
            f"{gap} After weighting, the largest is {after.max():.2f}, and the history's {facts.history_rows:,} rows "
            f"count as {facts.effective_history_rows:,.0f}."
        ]

    def _tipping(self) -> str:
        point = self.diagnostics.tipping_point
        if point == inf:
            return "There is no tipping point: the experiment alone excludes zero, however biased the history is."
        if isnan(point):
            return "There is no tipping point: even with an unbiased history, the interval includes zero."
        return f"Tipping point: zero is excluded if the history's bias is at most {self.formatter(point)}."

    def _left_out(self) -> list[str]:
        facts = self.diagnostics
        if not isinstance(facts, DataDiagnostics):
            return []
        parts = []
        if facts.treated_history_rows:
            parts.append(f"{counted(facts.treated_history_rows, 'treated row')} of the history")
        if facts.dropped_experiment_rows:
            parts.append(f"{counted(facts.dropped_experiment_rows, 'row')} of the experiment, for missing values")
        if facts.dropped_history_rows:
            parts.append(f"{counted(facts.dropped_history_rows, 'row')} of the history, for missing values")
        return [f"Left out: {'; '.join(parts)}.", *facts.remarks] if parts else facts.remarks

    @property
    def formatter(self) -> Callable[[float], str]:
        """Writes a number with the digits that the experiment's standard error warrants."""
        return rounding(self.base.var_e**0.5)

    def display(self) -> pd.DataFrame:
        """The table as text, with the assumption behind each interval."""
        assumptions = {
            "always": "at any bias",
            "calibrated": "at any bias" if self.diagnostics.recipe == "robust" else "roughly (Wald)",
            "unbiased": "at zero bias only",
            "bounded": f"if |bias| ≤ {self.diagnostics.max_bias}",
        }
        shown = self.table.map(self.formatter)
        shown["weight"] = ["" if isnan(weight) else f"{weight:.3f}" for weight in self.table["weight"]]
        shown["interval holds"] = [
            "" if isnan(se) else assumptions[holds(name)] for name, se in self.table["se"].items()
        ]
        return shown.reset_index()

    def balance_display(self) -> pd.DataFrame:
        """The balance as text, the largest gaps first."""
        worst = self.balance.loc[self.balance["before"].abs().sort_values(ascending=False, kind="stable").index]
        names = {"before": "gap before weighting", "after": "after"}
        return worst.map("{:z.2f}".format).rename(columns=names).rename_axis("covariate").reset_index()
