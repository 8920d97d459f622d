"""From base estimates to a result's tables."""

from collections.abc import Mapping
from math import inf, nan, sqrt

import numpy as np
import pandas as pd

from sim.analysis.effect.checks import cautions
from sim.analysis.effect.diagnostics import Diagnostics
from sim.analysis.effect.methods import BOUNDED, HEADLINE, METHODS, SPE, names_that_hold
from sim.analysis.effect.result import Result
from sim.analysis.effect.scales import SCALES, EstimandName, Scale
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import tipping_point
from sim.ate.combining.means import ArmMeans
from sim.ate.combining.rules import Rule
from sim.ate.estimators import BoundedBias, Data, Efficient, Weighted
from sim.ate.recipe import Recipe
from sim.errors import require
from sim.estimates import Estimate


def summarise(
    base: BaseEstimates,
    recipe: Recipe,
    estimand: EstimandName,
    *,
    max_bias: float | None,
    rules: Mapping[str, Rule] | None,
    data: Data | None,
) -> Result:
    """All that follows from the base estimates of one data set. Only SPE needs the data too."""
    scale = SCALES[estimand]

    def combined(estimator: Weighted | BoundedBias) -> dict[str, float]:
        row = estimator.combine(base)
        return _numbers(row, estimator.p_value(base, row), scale)

    rows = {}
    for name, method in METHODS.items():
        if method.rule is not None:
            rows[name] = combined(Weighted(method.rule, **recipe.options))
        elif method is SPE and data is not None:
            efficient = Efficient(**recipe.options)
            row = efficient(data)
            rows[name] = _numbers(row, efficient.p_value(data, row), scale)
    for name, rule in _checked(rules or {}).items():
        rows[name] = combined(Weighted(rule, **recipe.options))
    if max_bias is not None:
        rows[BOUNDED.name] = combined(BoundedBias(max_bias, **recipe.options))
    table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="estimator"))

    if not recipe.robust:
        base = base.in_large_samples
    diagnostics = _diagnose(base, recipe, estimand, max_bias)
    if not diagnostics.overlap:
        table.loc[names_that_hold("unbiased")] = nan  # they would be pure extrapolation
    return Result(table=table, diagnostics=diagnostics, batch=base)


def _checked(rules: Mapping[str, Rule]) -> Mapping[str, Rule]:
    require(isinstance(rules, Mapping), "rules", rules, "a dictionary, such as {'pretest': sim.ate.Pretest()}")
    for name, rule in rules.items():
        is_function = callable(rule) and not isinstance(rule, type)
        require(is_function, "rules", {name: rule}, "functions or instances, such as sim.ate.Pretest()")
        is_for_studies = isinstance(rule, Recipe)
        require(not is_for_studies, "rules", {name: rule}, "bare rules, without a study's Weighted or Customary")
    return rules


def means_table(means: ArmMeans, result: Result) -> pd.DataFrame:
    """The three means with their standard errors, and the control mean that the headline implies."""
    scale = result.scale
    treated, headline = float(means.treated[0]), result.table.at[HEADLINE.name, "estimate"]
    effect = np.log(headline) if scale.is_ratio else headline
    combined = scale.inverse_link(scale.link(treated) - effect)
    table = pd.DataFrame(
        {
            "mean": [treated, means.control[0], means.history[0], combined],
            "se": [*map(sqrt, means.covariance[0].diagonal()), nan],
        },
        index=pd.Index(["treated", "control", "history", "combined"], name="arm"),
    )
    if not np.all(means.overlap):
        table.loc["history"] = nan
    return table


def _numbers(row: Estimate, p_value: float, scale: Scale) -> dict[str, float]:
    """A batch of one as plain numbers."""
    return {
        "estimate": float(scale.reported(row.estimate[0])),
        "se": float(row.se[0]),
        "low": float(scale.reported(row.low[0])),
        "high": float(scale.reported(row.high[0])),
        "weight": nan if row.weight is None else float(row.weight[0]),
        "p_value": p_value,
    }


def _diagnose(base: BaseEstimates, recipe: Recipe, estimand: EstimandName, max_bias: float | None) -> Diagnostics:
    overlap = bool(np.all(base.overlap))
    point = tipping_point(base, recipe.level)
    return Diagnostics(
        recipe=recipe.recipe,
        estimand=estimand,
        level=recipe.level,
        max_bias=max_bias,
        overlap=overlap,
        bias=float(base.bias[0]),
        bias_se=float(base.bias_se[0]),
        cautions=cautions.about_bound(base, max_bias) if overlap else [],
        tipping_point=point,
        experiment_excludes_zero=point == inf,
    )
