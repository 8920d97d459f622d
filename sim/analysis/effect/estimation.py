"""All estimators on one data set: from data frames, or from five published numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, isfinite, nan
from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.effect.balance import LogRatios, balance_table
from sim.analysis.effect.diagnostics import DataDiagnostics, Diagnostics, SingleStageDiagnostics
from sim.analysis.effect.frames import Pair, Roles
from sim.analysis.effect.methods import BOUNDED, METHODS, SPE, names_that_hold
from sim.analysis.effect.result import Result
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.estimands import difference
from sim.ate.combining.intervals import tipping_point
from sim.ate.combining.means import CONTROL, TREATED, ArmMeans
from sim.ate.combining.rules import Rule
from sim.ate.estimators import BoundedBias, Efficient, Weighted
from sim.ate.recipe import Recipe, RecipeName, Variance
from sim.ate.single.outcomes import named_learner
from sim.ate.single.samples import Samples
from sim.ate.single.scores import Scores
from sim.errors import InputError, argument, counted, require
from sim.estimates import Estimate
from sim.files.columns import TotalsChoice
from sim.files.dates import DateOrder
from sim.files.design import listed

_ROUNDING = 1e-12  # a relative difference this small is rounding error
_FEWEST_EVENTS = 5  # in an arm, for a normal approximation
_CONTRADICTION = 3  # standard errors by which the estimated bias must pass max_bias to contradict it
_LARGEST_GAP = 0.25  # standard deviations by which a weighted covariate may stay out of balance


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
    date_order: DateOrder | None = None,
    totals: TotalsChoice | None = None,
) -> Result:
    """The average treatment effect in the experiment's population, borrowing from the history's controls.

    Args:
        experiment: A row a unit or, with `day` and `step`, a row for each step of each day.
        history: Earlier rows with the same columns. It may lack `treatment`; treated rows are left out.
        outcome, treatment, covariates: Column names. Sequential data's covariates are its states.
        propensity: The chance of treatment, as a number or a column. By default it is fitted.
        day, step: For sequential data, the columns that name a row's day and order a day's steps.
        level: The intervals' level.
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
        date_order: "dmy" or "mdy", where the day and the month of dates in text could be swapped.
        totals: Whether to "drop" or "keep" a row that may be one of totals.

    Returns:
        A `Result`, whose table has a row for each estimator. Print it for the answer in words.

    Example:
        >>> from sim.analysis.examples import example_tables
        >>> tables = example_tables()
        >>> columns = {"outcome": "spend", "treatment": "group", "covariates": ["age", "visits"]}
        >>> result = estimate(tables["experiment"], tables["history"], **columns)
        >>> pessi = result.table.loc["pessi"]
        >>> print(pessi.low < 3 < pessi.high)  # the true effect is 3
        True
        >>> result.diagnostics.history_rows
        2000
    """
    if isinstance(learner, str):
        learner = named_learner(learner)
    options = Recipe(
        recipe=recipe, level=level, density_ratio=density_ratio, learner=learner, pooled=pooled, variance=variance
    )
    roles = Roles(
        outcome=outcome,
        treatment=treatment,
        covariates=listed(covariates),
        categorical=listed(categorical),
        propensity=propensity,
        cluster=cluster,
        day=day,
        step=step,
    )
    if day is None and (pooled or variance):
        raise InputError(
            f"{argument('pooled')} and {argument('variance')} are for sequential data: "
            f"give {argument('day')} and {argument('step')} too"
        )
    reading = {"drop_missing": drop_missing, "decimal": decimal, "date_order": date_order, "totals": totals}
    pair = Pair(experiment, history, roles, control, **reading)
    data = pair.samples() if day is None else pair.days(pooled=pooled)
    _refuse_exact_fit(pair, data.means(options))

    spe = Efficient(**options.options)(data)
    result = _summarise(data.base(options), options, max_bias=max_bias, rules=rules, spe=spe)
    result = _with_rows(result, pair)
    if isinstance(data, Samples):
        result = _with_balance(result, pair, data.scores(options))
    return result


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
    """Combine an unbiased estimate with a possibly biased one, from five published numbers.

    Args:
        tau_e: The unbiased estimate, such as an experiment's.
        tau_h: The estimate that may be biased, such as one with historical controls.
        var_e, var_h, cov: Their variances and their covariance.
        max_bias, level, recipe, rules: As in `estimate`.

    Returns:
        A `Result` like that of `estimate`, without what needs the rows: SPE, the counts and the balance.

    Example:
        >>> result = combine(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> result.table.loc[["edo", "history", "nonpessi"], "estimate"].tolist()
        [1.0, 3.0, 1.5]
    """
    numbers = {"tau_e": tau_e, "tau_h": tau_h, "var_e": var_e, "var_h": var_h, "cov": cov}
    for name, value in numbers.items():
        require(isfinite(value), name, value, "finite")
    require(var_e > 0, "var_e", var_e, "above 0")
    require(var_h >= 0, "var_h", var_h, "at least 0")
    require(cov**2 <= var_e * var_h * (1 + _ROUNDING), "cov", cov, "at most sqrt(var_e · var_h) in size")
    base = BaseEstimates.single(**numbers)
    return _summarise(base, Recipe(recipe=recipe, level=level), max_bias=max_bias, rules=rules, spe=None)


def _refuse_exact_fit(pair: Pair, means: ArmMeans) -> None:
    """The difference of the arms has no variance beyond rounding error, in the fits or in the subtraction."""
    covariance = means.covariance[0]
    of_fits = _ROUNDING**2 * pair.outcome.var()
    of_subtraction = _ROUNDING * (covariance[TREATED, TREATED] + covariance[CONTROL, CONTROL])
    if not difference(means).var_e[0] > of_fits + of_subtraction:
        raise InputError(
            f"the treatment and the covariates determine {pair.roles.outcome!r} exactly; leave out what repeats it"
        )


def _summarise(
    base: BaseEstimates,
    recipe: Recipe,
    *,
    max_bias: float | None,
    rules: Mapping[str, Rule] | None,
    spe: Estimate | None,
) -> Result:
    """All that follows from the base estimates."""
    rows = {}
    for name, method in METHODS.items():
        if method.rule is not None:
            rows[name] = Weighted(method.rule, **recipe.options).combine(base)
        elif method is SPE and spe is not None:
            rows[name] = spe
    for name, rule in (rules or {}).items():
        rows[name] = Weighted(rule, **recipe.options).combine(base)
    if max_bias is not None:
        rows[BOUNDED.name] = BoundedBias(max_bias, **recipe.options).combine(base)
    table = pd.DataFrame([_numbers(row) for row in rows.values()], index=pd.Index(list(rows), name="estimator"))

    if not recipe.robust:
        base = base.in_large_samples
    diagnostics = _diagnose(base, recipe, max_bias)
    if not diagnostics.overlap:
        table.loc[names_that_hold("unbiased")] = nan  # they would be pure extrapolation
    return Result(table=table, diagnostics=diagnostics, batch=base)


def _numbers(row: Estimate) -> dict[str, float]:
    """A batch of one as plain numbers."""
    return {name: nan if values is None else float(values[0]) for name, values in vars(row).items()}


def _diagnose(base: BaseEstimates, recipe: Recipe, max_bias: float | None) -> Diagnostics:
    overlap = bool(np.all(base.overlap))
    bias = float(base.bias[0])
    bias_se = float(base.bias_se[0])
    cautions = []
    if overlap and max_bias is not None and abs(bias) - _CONTRADICTION * bias_se > max_bias:
        cautions.append(f"The data contradict max_bias = {max_bias:g}, so do not use the bounded row.")
    point = tipping_point(base, recipe.level)
    return Diagnostics(
        recipe=recipe.recipe,
        level=recipe.level,
        max_bias=max_bias,
        overlap=overlap,
        bias=bias,
        bias_se=bias_se,
        cautions=cautions,
        tipping_point=point,
        experiment_excludes_zero=point == inf,
    )


def _with_cautions(diagnostics: Diagnostics, cautions: list[str]) -> Diagnostics:
    return replace(diagnostics, cautions=diagnostics.cautions + cautions)


def _with_rows(result: Result, pair: Pair) -> Result:
    diagnostics = DataDiagnostics(
        **_with_cautions(result.diagnostics, _data_cautions(pair)),
        experiment_rows=len(pair.experiment),
        treated_rows=int(pair.treated.sum()),
        history_rows=len(pair.history),
        treated_history_rows=pair.treated_in_history,
        dropped_experiment_rows=pair.experiment.dropped,
        dropped_history_rows=pair.history.dropped,
        remarks=pair.experiment.remarks + pair.history.remarks,
        control=pair.arms.control,
        treated=pair.arms.treated,
    )
    return replace(result, diagnostics=diagnostics)


def _data_cautions(pair: Pair) -> list[str]:
    cautions = []
    if len(np.unique(pair.outcome)) == 2:
        commoner = pair.outcome[abs(pair.outcome).argmin()]  # it is the nearer to the mean, which is 0
        is_event = pair.outcome != commoner
        events = int(min(is_event[pair.treated].sum(), is_event[~pair.treated].sum()))
        if events < _FEWEST_EVENTS:
            cautions.append(
                f"One arm has only {counted(events, 'event')}, so all intervals are rough, and those of history, "
                "spe and bounded are too short."
            )
    if pair.roles.day is not None and not pair.roles.covariates:
        cautions.append("No states were given as covariates, so any effect that carries over to later steps is missed.")
    return cautions


def _with_balance(result: Result, pair: Pair, scores: Scores) -> Result:
    balance = balance_table(pair, scores.overlap)
    log_ratios = None
    cautions = []
    if scores.recipe.reweights and not balance.empty:
        log_ratios = LogRatios.of(scores.overlap)
        gaps = balance["after"].abs()
        if result.diagnostics.overlap and gaps.max() > _LARGEST_GAP:
            cautions.append(
                f"Weighting cannot balance {gaps.idxmax()}: the history has few rows like the experiment's there, "
                "or none. Do not rely on the rows history, spe or bounded."
            )
    diagnostics = SingleStageDiagnostics(
        **_with_cautions(result.diagnostics, cautions),
        effective_history_rows=float(scores.overlap.effective_rows[0]),
        covered=float(scores.overlap.covered[0]),
    )
    return replace(result, diagnostics=diagnostics, balance=balance, log_ratios=log_ratios)
