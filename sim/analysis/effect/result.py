"""What `estimate` and `combine` return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import isnan
from typing import Any, NamedTuple

import pandas as pd

from sim.analysis.display import Displayed
from sim.analysis.effect import words
from sim.analysis.effect.balance import LogRatios
from sim.analysis.effect.diagnostics import Diagnostics
from sim.analysis.effect.methods import BOUNDED, EDO, HEADLINE, METHODS, holds
from sim.analysis.effect.scales import SCALES, Scale
from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import bounded_bias
from sim.files.text import json_ready, rounding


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
        table: A row for each estimator: estimate, se, low, high, the experiment's weight and the p-value of no effect.
            For a ratio, `se` is that of its logarithm.
        diagnostics: The estimated bias, the tipping point, cautions and, from `estimate`, counts of rows.
        batch: The `BaseEstimates`, as arrays of length 1; `base` has them as plain numbers.
        means: From `estimate`, the mean outcome in the experiment's population, with its standard error. The rows
            are `treated`, `control`, `history`, and `combined`, which weighs the last two as the headline does.
        balance: Each covariate's standardised gap between experiment and history, before and after reweighting.
        log_ratios: The log density ratio on each sample's rows, if the history was reweighted.

    Example:
        >>> from sim.ate import combine
        >>> result = combine(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> list(result.table)
        ['estimate', 'se', 'low', 'high', 'weight', 'p_value']
        >>> result.diagnostics.bias, result.diagnostics["bias_se"]
        (2.0, 2.0)
    """

    table: pd.DataFrame
    diagnostics: Diagnostics
    batch: BaseEstimates
    means: pd.DataFrame = field(default_factory=pd.DataFrame)
    balance: pd.DataFrame = field(default_factory=pd.DataFrame)
    log_ratios: LogRatios | None = None

    @property
    def base(self) -> Base:
        """The two base estimates, their variances and their covariance."""
        return Base(**{name: float(getattr(self.batch, name)[0]) for name in Base._fields})

    @property
    def scale(self) -> Scale:
        """The estimand, and how it is reported."""
        return SCALES[self.diagnostics.estimand]

    def sensitivity(self, bounds: Array) -> pd.DataFrame:
        """The bounded-bias interval for each bound on the history's bias.

        Args:
            bounds: The bounds, in the outcome's unit or, for a ratio, on its logarithm.

        Returns:
            A row for each bound, with the columns of `table` but the p-value.

        Example:
            >>> import numpy as np
            >>> from sim.ate import combine
            >>> result = combine(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
            >>> result.sensitivity(np.array([0, 100]))["weight"].round(2).tolist()
            [0.5, 1.0]
        """
        interval = bounded_bias(self.batch, bounds, self.diagnostics.level)
        table = pd.DataFrame(vars(interval), index=pd.Index(bounds, name="max_bias"))
        return table.assign(**{name: self.scale.reported(table[name]) for name in ("estimate", "low", "high")})

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON: what is not a finite number is None."""
        diagnostics = {**self.diagnostics, **self.base._asdict(), "balance": self.balance.to_dict("index")}
        tables = {"estimators": self.table.to_dict("index"), "means": self.means.to_dict("index")}
        return dict(json_ready({**tables, "diagnostics": diagnostics}))

    def paragraphs(self, *, everything: bool = False) -> list[str]:
        """The answer and what the history added; with `everything`, also how the covariates were used."""
        findings = words.Findings(
            table=self.table,
            means=self.means,
            balance=self.balance,
            diagnostics=self.diagnostics,
            scale=self.scale,
            reweighted=self.log_ratios is not None,
            formatter=self.formatter,
        )
        return [
            words.answer(findings),
            *words.learning(findings),
            words.borrowing(findings),
            *words.tipping(findings),
            *(words.adjustment(findings) if everything else []),
            *(f"Caution: {text}" for text in self.diagnostics.cautions),
            *words.left_out(findings),
        ]

    @property
    def formatter(self) -> Callable[[float], str]:
        """Writes a number with the digits that the experiment's standard error warrants."""
        se = self.base.var_e**0.5
        return rounding(se * min(self.scale.reported(self.base.tau_e), 1) if self.scale.is_ratio else se)

    def display(self, *, everything: bool = False) -> pd.DataFrame:
        """The table as text, with the assumption behind each interval.

        Without `everything`, it has the experiment alone, the headline, and the rows that the user asked for.
        """
        assumptions = {
            "always": "at any bias",
            "calibrated": "at any bias" if self.diagnostics.recipe == "robust" else "roughly (Wald)",
            "unbiased": "at zero bias only",
            "bounded": f"if |bias| ≤ {self.diagnostics.max_bias}",
        }
        unasked = set(METHODS) - {EDO.name, HEADLINE.name, BOUNDED.name}
        table = self.table if everything else self.table[~self.table.index.isin(unasked)]
        shown = table[["estimate", "se", "low", "high"]].map(self.formatter)
        if self.scale.is_ratio:
            shown = shown.rename(columns={"se": "se of log"})
        shown["p-value"] = table["p_value"].map(words.p_text)
        shown["weight"] = ["" if isnan(weight) else f"{weight:.3f}" for weight in table["weight"]]
        shown["interval holds"] = ["" if isnan(se) else assumptions[holds(name)] for name, se in table["se"].items()]
        return shown.reset_index()

    def balance_display(self) -> pd.DataFrame:
        """The balance as text, the largest gaps first."""
        worst = self.balance.loc[self.balance["before"].abs().sort_values(ascending=False, kind="stable").index]
        names = {"before": "gap before reweighting", "after": "after"}
        return worst.map("{:z.2f}".format).rename(columns=names).rename_axis("covariate").reset_index()
