"""All estimators on one data set: from data frames, or from five published numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, isfinite, nan
from typing import Any

import numpy as np
import pandas as pd

from sim.ate.base import BaseEstimates, Estimate
from sim.ate.calendar import Calendar
from sim.ate.estimators import BoundedBias, Efficient, Weighted
from sim.ate.frames import Pair, Roles
from sim.ate.intervals import tipping_point
from sim.ate.market import Market
from sim.ate.optimal import Capped, Minimax
from sim.ate.recipe import Recipe, RecipeName, Variance
from sim.ate.result import Result
from sim.ate.rules import Fixed, Lasso, NonPessimistic, Pessimistic, Rule
from sim.ate.samples import Samples
from sim.ate.scores import Scores
from sim.errors import InputError, require
from sim.files.columns import Kind, Table, distinct_roles
from sim.files.design import listed

RULES: Mapping[str, Rule] = {
    "edo": Fixed(1),
    "history": Fixed(0),
    "lasso": Lasso(),
    "nonpessi": NonPessimistic(),
    "pessi": Pessimistic(),
    "capped": Capped(),
    "minimax": Minimax(),
}


def estimate(
    experiment: pd.DataFrame,
    history: pd.DataFrame,
    *,
    outcome: str,
    treatment: str,
    covariates: Sequence[str] | None = None,
    propensity: float | str | None = None,
    recipe: RecipeName = "robust",
    cluster: str | None = None,
    day: str | None = None,
    step: str | None = None,
    max_bias: float | None = None,
    level: float = 0.95,
    control: Any = None,
    categorical: Sequence[str] | None = None,
    density_ratio: bool | None = None,
    learner: Any = None,
    pooled: bool = False,
    variance: Variance | None = None,
    rules: Mapping[str, Rule] | None = None,
    drop_missing: bool = False,
    decimal: str | None = None,
) -> Result:
    """The average treatment effect in the experiment's population, borrowing from the history's controls.

    Args:
        experiment: A row a unit or, with `day` and `step`, a row for each step of each day.
        history: Earlier rows with the same columns. It may lack `treatment`; treated rows are left out.
        outcome, treatment, covariates: Column names. Sequential data's covariates are its states.
        propensity: The chance of treatment, as a number or a column. By default it is fitted.
        recipe: "robust", or "paper" for exactly what Li et al. do.
        cluster: A column whose rows are dependent when they share a value.
        max_bias: Adds the row `bounded`: the shortest interval that holds if |bias| is at most this.
        control: The control's label, where it is not evident.
        categorical: Covariates whose numbers are labels.
        density_ratio, learner, pooled, variance: See `Recipe`.
        rules: Further weight rules, by the names of their rows.
        drop_missing: Drop rows with missing or infinite values, rather than refuse them.
        decimal: The decimal mark of numbers held as text, where it is ambiguous.
    """
    options = Recipe(
        recipe=recipe, level=level, density_ratio=density_ratio, learner=learner, pooled=pooled, variance=variance
    )
    roles = Roles(outcome, treatment, listed(covariates), listed(categorical), propensity, cluster, day, step)
    if day is None and (pooled or variance):
        raise InputError("pooled and variance are for sequential data: give day and step too")
    pair = Pair(experiment, history, roles, control, drop_missing=drop_missing, decimal=decimal)
    data = pair.samples() if day is None else pair.days(pooled=pooled)
    base = data.base(options)
    if not base.var_e[0] > 1e-24 * pair.outcome.var():
        raise InputError(f"the treatment and the covariates determine {outcome!r} exactly; leave out what repeats it")
    result = _summarise(base, options, max_bias, rules, Efficient(**options.options)(data))
    facts = {
        "experiment_rows": len(pair.experiment),
        "treated_rows": int(pair.treated.sum()),
        "history_rows": len(pair.history),
        "treated_history_rows": pair.treated_in_history,
        "dropped_experiment_rows": pair.experiment.dropped,
        "dropped_history_rows": pair.dropped_from_history,
        "control": pair.arms.control,
    }
    result = replace(result, diagnostics=result.diagnostics | facts)
    return _with_balance(result, pair, data.scores(options)) if isinstance(data, Samples) else result


def combine(
    tau_e: float,
    tau_h: float,
    var_e: float,
    var_h: float,
    cov: float,
    *,
    max_bias: float | None = None,
    level: float = 0.95,
    recipe: RecipeName = "robust",
    rules: Mapping[str, Rule] | None = None,
) -> Result:
    """The same from an unbiased estimate, a possibly biased one, their variances and their covariance."""
    numbers = {"tau_e": tau_e, "tau_h": tau_h, "var_e": var_e, "var_h": var_h, "cov": cov}
    for name, value in numbers.items():
        require(isfinite(value), name, value, "finite")
    require(var_e > 0, "var_e", var_e, "above 0")
    require(var_h >= 0, "var_h", var_h, "at least 0")
    require(cov**2 <= var_e * var_h * (1 + 1e-12), "cov", cov, "at most sqrt(var_e · var_h) in size")
    base = BaseEstimates(*np.array(list(numbers.values()), float)[:, None])
    return _summarise(base, Recipe(recipe=recipe, level=level), max_bias, rules, None)


def fit_market(
    log: pd.DataFrame,
    *,
    day: str,
    step: str,
    states: Sequence[str],
    reward: str,
    lever: str | None = None,
    decimal: str | None = None,
) -> Market:
    """A market to simulate, from an A/A log. `lever` is the state that a treatment moves: by default the last."""
    names = listed(states)
    distinct_roles(day=day, step=step, states=names, reward=reward)
    require(bool(names), "states", names, "one column or more")
    require(lever in (None, *names), "lever", lever, "one of the states")
    kinds: dict[str, Kind] = {day: "label", step: "label", **dict.fromkeys([*names, reward], "number")}
    table = Table(log, "log", kinds, decimal=decimal)
    rows = Calendar.of(table, day, step).rows
    if len(rows) < len(names) + 2 or rows.shape[1] < 2:
        raise InputError(
            f"{table.source} has {len(rows)} days of {rows.shape[1]} steps; {len(names) + 2} of 2 are needed"
        )
    both = np.stack([table.numbers(name)[rows] for name in (*names, reward)], axis=2)
    return Market.fit(both[..., :-1], both[..., -1], names.index(lever or names[-1]))


def _summarise(
    base: BaseEstimates, recipe: Recipe, max_bias: float | None, rules: Mapping[str, Rule] | None, spe: Estimate | None
) -> Result:
    rows = {name: Weighted(rule, **recipe.options).combine(base) for name, rule in {**RULES, **(rules or {})}.items()}
    if spe is not None:
        rows = {"edo": rows["edo"], "history": rows["history"], "spe": spe} | rows
    if max_bias is not None:
        rows["bounded"] = BoundedBias(max_bias, **recipe.options).combine(base)
    table = pd.DataFrame(
        [{key: nan if value is None else float(value[0]) for key, value in vars(row).items()} for row in rows.values()],
        index=pd.Index(list(rows), name="estimator"),
    )
    if not (overlap := bool(np.all(base.overlap))):
        table.loc[["history", "spe"]] = nan  # they would be pure extrapolation
    base = base if recipe.robust else replace(base, df=inf)
    point = tipping_point(base, recipe.level)
    facts = {"recipe": recipe.recipe, "level": recipe.level, "max_bias": max_bias, "overlap": overlap}
    bias = {"bias": float(base.bias[0]), "bias_se": float(base.bias_se[0])}
    return Result(table, facts | bias | {"tipping_point": point, "experiment_excludes_zero": point == inf}, base)


def _with_balance(result: Result, pair: Pair, scores: Scores) -> Result:
    """Differences in covariate means, experiment less history, in units of their mean variance's root."""
    own, history, ratio = pair.covariates, pair.history_covariates, scores.ratio[0]
    mean, history_mean = own.mean(axis=1), history.mean(axis=1)
    variances = (
        np.vecdot(own, own) / own.shape[1] - mean**2 + np.vecdot(history, history) / len(ratio) - history_mean**2
    )
    gaps = {"before": mean - history_mean, "after": mean - history @ ratio / len(ratio)}
    unit = np.sqrt(np.where(variances > 1e-12, variances / 2, 1))
    balance = pd.DataFrame({when: gap / unit for when, gap in gaps.items()}, index=pair.design.names)
    facts = {"effective_history_rows": float(scores.effective_rows[0]), "covered": float(scores.covered[0])}
    logs = None
    if scores.recipe.reweights and len(own):
        first, second = (np.log(pi / (1 - pi) * len(ratio) / own.shape[1]).ravel() for pi in scores.source)
        logs = first, second
    return replace(result, diagnostics=result.diagnostics | facts, balance=balance, log_ratios=logs)
