"""All estimators on one data set: from data frames, or from five published numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, isfinite, nan
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from sim.analysis.effect.calendar import Calendar
from sim.analysis.effect.frames import Pair, Roles
from sim.analysis.effect.result import Result
from sim.ate.combining.base import BaseEstimates, Estimate
from sim.ate.combining.intervals import tipping_point
from sim.ate.combining.optimal import Capped, Minimax
from sim.ate.combining.rules import Fixed, Lasso, NonPessimistic, Pessimistic, Rule
from sim.ate.estimators import BoundedBias, Efficient, Weighted
from sim.ate.recipe import Recipe, RecipeName, Variance
from sim.ate.sequential.days import fewest_days
from sim.ate.sequential.market import Market
from sim.ate.single.outcomes import named_learner
from sim.ate.single.samples import Samples
from sim.ate.single.scores import Scores
from sim.errors import InputError, counted, require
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
        learner: "forest", "boosting" or any scikit-learn regressor, cross-fitted as the outcome model.
        density_ratio, pooled, variance: See `Recipe`.
        rules: Further weight rules, by the names of their rows.
        drop_missing: Drop rows with missing or infinite values, rather than refuse them.
        decimal: The decimal mark of numbers held as text, where it is ambiguous.
    """
    learner = named_learner(learner) if isinstance(learner, str) else learner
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
        "dropped_history_rows": pair.history.dropped,
        "control": pair.arms.control,
        "treated": pair.arms.treated,
        "cautions": result.diagnostics["cautions"] + _cautions(pair),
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
    drop_missing: bool = False,
    decimal: str | None = None,
) -> Market:
    """A market to simulate, from an A/A log. `lever` is the state that a treatment moves: by default the last."""
    names = listed(states)
    distinct_roles(day=day, step=step, states=names, reward=reward)
    require(bool(names), "states", names, "one column or more")
    require(lever in (None, *names), "lever", lever, "one of the states")
    kinds: dict[str, Kind] = {day: "label", step: "label", **dict.fromkeys([*names, reward], "number")}
    table = Table(log, "log", kinds, drop_missing=drop_missing, decimal=decimal)
    rows = Calendar.of(table, day, step).rows
    if len(rows) < (days := fewest_days(len(names), pooled=False)) or rows.shape[1] < 2:
        shape = f"{counted(len(rows), 'day')} of {counted(rows.shape[1], 'step')}"
        raise InputError(f"{table.source} has {shape}; the fit needs at least {days} days, and 2 steps a day")
    both = np.stack([table.numbers(name)[rows] for name in (*names, reward)], axis=2)
    for name, spread in zip((*names, reward), np.ptp(both, axis=0).max(axis=0), strict=True):
        if not spread:
            raise InputError(f"{table.source}: column {name!r} is the same on every day; leave it out")
    if table.dropped:
        warn(f"left out {counted(table.dropped, 'row')}, of days with missing values", stacklevel=2)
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
    bias: dict[str, Any] = {"bias": float(base.bias[0]), "bias_se": float(base.bias_se[0]), "cautions": []}
    if overlap and max_bias is not None and abs(bias["bias"]) - 3 * bias["bias_se"] > max_bias:
        bias["cautions"] = [f"The data contradict max_bias = {max_bias:g}, so do not use the bounded row."]
    return Result(table, facts | bias | {"tipping_point": point, "experiment_excludes_zero": point == inf}, base)


def _cautions(pair: Pair) -> list[str]:
    cautions = []
    common = pair.outcome == pair.outcome[abs(pair.outcome).argmin()]
    if (
        len(np.unique(pair.outcome)) == 2
        and (events := min((~common[arm]).sum() for arm in (pair.treated, ~pair.treated))) < 5
    ):
        cautions.append(
            f"One arm has only {counted(int(events), 'event')}, so all intervals are rough, and those of history, "
            "spe and bounded are too short."
        )
    if pair.roles.day is not None and not pair.roles.covariates:
        cautions.append("No states were given as covariates, so any effect that carries over to later steps is missed.")
    return cautions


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
    facts: dict[str, Any] = {
        "effective_history_rows": float(scores.effective_rows[0]),
        "covered": float(scores.covered[0]),
    }
    logs = None
    if scores.recipe.reweights and len(own):
        first, second = (np.log(pi / (1 - pi) * len(ratio) / own.shape[1]).ravel() for pi in scores.source)
        logs = first, second
    if logs and result.diagnostics["overlap"] and (left := balance["after"].abs()).max() > 0.25:
        facts["cautions"] = [
            *result.diagnostics["cautions"],
            f"Weighting cannot balance {left.idxmax()}: the history has few rows like the experiment's there, or none. "
            "Do not rely on the rows history, spe or bounded.",
        ]
    return replace(result, diagnostics=result.diagnostics | facts, balance=balance, log_ratios=logs)
