"""What `estimate` and `combine` return, and how it reads in words."""

from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from math import inf, isnan
from typing import Any, NamedTuple

import pandas as pd

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import bounded_bias
from sim.errors import counted
from sim.files.text import json_ready, rounding

HEADLINE = "pessi"


class Base(NamedTuple):
    tau_e: float
    tau_h: float
    var_e: float
    var_h: float
    cov: float


@dataclass(frozen=True, repr=False)
class Result:
    table: pd.DataFrame  # a row an estimator: estimate, se, low, high, and the experiment's weight
    diagnostics: dict[str, Any]
    batch: BaseEstimates
    balance: pd.DataFrame = field(default_factory=pd.DataFrame)  # standardised differences, before and after
    log_ratios: tuple[Array, Array] | None = None  # log mu on the experiment's rows and on the history's

    @property
    def base(self) -> Base:
        return Base(*(float(getattr(self.batch, name)[0]) for name in Base._fields))

    def sensitivity(self, bounds: Array) -> pd.DataFrame:
        """The bounded-bias interval for each bound on the history's bias."""
        interval = bounded_bias(self.batch, bounds, self.diagnostics["level"])
        return pd.DataFrame(vars(interval), index=pd.Index(bounds, name="max_bias"))

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON: what is not a finite number is None."""
        diagnostics = self.diagnostics | self.base._asdict() | {"balance": self.balance.to_dict("index")}
        return dict(json_ready({"estimators": self.table.to_dict("index"), "diagnostics": diagnostics}))

    def paragraphs(self) -> list[str]:
        """The answer, how much was borrowed and why."""
        facts, own, alone = self.diagnostics, self.table.loc[HEADLINE], self.table.loc["edo"]
        number = self.formatter
        contrast = f" of {facts['treated']!r} against {facts['control']!r}" if "control" in facts else ""
        answer = (
            f"The effect{contrast} is {number(own.estimate)} ({100 * facts['level']:g}% interval {number(own.low)} to "
            f"{number(own.high)}). The experiment alone gives {number(alone.estimate)} ({number(alone.low)} to "
            f"{number(alone.high)})."
        )
        cautions = [f"Caution: {text}" for text in facts["cautions"]]
        if not facts["overlap"]:
            why = (
                f"Nothing is borrowed, because the history does not overlap the experiment: it reaches about "
                f"{facts['covered']:.0%} of the experiment's population, and its rows count as "
                f"{facts['effective_history_rows']:,.0f}. They differ most in {self.balance['before'].abs().idxmax()}."
            )
            return [answer, why, *cautions, *self._rows()]
        reading = "is within the noise" if abs(facts["bias"]) < 2 * facts["bias_se"] else "points to a real bias"
        why = (
            f"The history has {1 - own.weight:.1%} of the weight. Taking all controls from it would move the effect by "
            f"{number(facts['bias'])} (standard error {number(facts['bias_se'])}). That {reading}, and the weight "
            "guards against the largest bias that the data allow."
        )
        return [answer, why, *self._weighting(), self._tipping(), *cautions, *self._rows()]

    def _weighting(self) -> list[str]:
        facts = self.diagnostics
        if self.balance.empty:
            return []
        before, after = self.balance.abs().max()
        name = self.balance["before"].abs().idxmax()
        gap = f"The largest gap in a covariate is {before:.2f} standard deviations, in {name}."
        if self.log_ratios is None:
            return [gap]
        return [
            f"{gap} After weighting, the largest is {after:.2f}, and the history's {facts['history_rows']:,} rows "
            f"count as {facts['effective_history_rows']:,.0f}."
        ]

    def _tipping(self) -> str:
        point = self.diagnostics["tipping_point"]
        if point == inf:
            return "There is no tipping point: the experiment alone excludes zero, however biased the history is."
        if isnan(point):
            return "There is no tipping point: even with an unbiased history, the interval includes zero."
        return f"Tipping point: zero is excluded if the history's bias is at most {self.formatter(point)}."

    def _rows(self) -> list[str]:
        counts = {
            "treated_history_rows": ("treated row", "of the history"),
            "dropped_experiment_rows": ("row", "of the experiment, for missing values"),
            "dropped_history_rows": ("row", "of the history, for missing values"),
        }
        left = [
            f"{counted(self.diagnostics[key], noun)} {rest}"
            for key, (noun, rest) in counts.items()
            if self.diagnostics.get(key)
        ]
        return [f"Left out: {'; '.join(left)}."] if left else []

    @property
    def formatter(self) -> Callable[[float], str]:
        return rounding(self.base.var_e**0.5)

    def display(self) -> pd.DataFrame:
        """The table as text, with the assumption behind each interval."""
        shown = self.table.map(self.formatter).assign(
            weight=self.table["weight"].map(lambda w: "" if isnan(w) else f"{w:.3f}")
        )
        honest = "at any bias" if self.diagnostics["recipe"] == "robust" else "roughly (Wald)"
        holds = {"edo": "at any bias", "history": "at zero bias only", "spe": "at zero bias only"}
        holds["bounded"] = f"if |bias| ≤ {self.diagnostics['max_bias']}"
        shown["interval holds"] = [holds.get(name, honest) * bool(shown.at[name, "se"]) for name in shown.index]
        return shown.reset_index()

    def balance_display(self) -> pd.DataFrame:
        """The balance as text, the largest gaps first."""
        worst = self.balance.loc[self.balance["before"].abs().sort_values(ascending=False, kind="stable").index]
        names = {"before": "gap before weighting", "after": "after"}
        return worst.map("{:z.2f}".format).rename(columns=names).rename_axis("covariate").reset_index()

    def __repr__(self) -> str:
        return "\n\n".join([*self.paragraphs(), self.display().to_string(index=False)])

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(text)}</p>" for text in self.paragraphs()) + str(
            self.display().to_html(index=False)
        )
