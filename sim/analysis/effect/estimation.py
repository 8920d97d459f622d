"""All estimators on one data set: from data frames, or from five published numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.effect.balance import LogRatios, balance_table
from sim.analysis.effect.checks import assignment, cautions, outcomes, states
from sim.analysis.effect.diagnostics import DataDiagnostics, Diagnostics, SingleStageDiagnostics
from sim.analysis.effect.features import features_for
from sim.analysis.effect.frames import Pair, Roles
from sim.analysis.effect.methods import HEADLINE
from sim.analysis.effect.result import Result
from sim.analysis.effect.scales import SCALES, EstimandName
from sim.analysis.effect.summary import means_table, summarise
from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.rules import Rule
from sim.ate.estimators import Weighted
from sim.ate.prognostic.adjustment import PrognosticScores
from sim.ate.recipe import Recipe, RecipeName, Variance
from sim.ate.sequential.days import Days
from sim.ate.single.outcomes import named_learner
from sim.ate.single.randomisation import randomisation_p_value
from sim.ate.single.robust import RobustScores
from sim.ate.single.samples import Samples
from sim.ate.single.scores import Scores
from sim.errors import InputError, argument, require
from sim.files.columns import TotalsChoice
from sim.files.dates import DateOrder
from sim.files.design import listed

_ROUNDING = 1e-12  # a relative difference this small is rounding error
_FEWEST_RANDOMISATIONS = 19  # with fewer, no p-value can reach 0.05


def estimate(
    experiment: pd.DataFrame,
    history: pd.DataFrame,
    *,
    outcome: str,
    treatment: str,
    covariates: Sequence[str] | None = None,
    estimand: EstimandName = "difference",
    propensity: float | str | None = None,
    recipe: RecipeName = "robust",
    cluster: str | None = None,
    day: str | None = None,
    step: str | None = None,
    max_bias: float | None = None,
    level: float = 0.95,
    control: Any = None,
    treated: Any = None,
    randomisations: int | None = None,
    allow_gaps: bool = False,
    categorical: Sequence[str] | None = None,
    density_ratio: bool | None = None,
    learner: Any = None,
    exogenous: Sequence[str] | None = None,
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
        experiment: A row for each unit or, with `day` and `step`, for each step of each day.
        history: Earlier rows with the same columns. It may lack `treatment`; treated rows are left out.
        outcome, treatment, covariates: Column names. Sequential data's covariates are its states.
        estimand: The "difference" of the arms' means, their "ratio" or their "odds_ratio".
        propensity: The chance of treatment, as a number or a column. By default it is fitted.
        day, step: For sequential data, the columns that name a row's day and order a day's steps.
        level: The intervals' level.
        recipe: "robust", or "paper" for exactly what Li et al. do.
        cluster: A column whose rows are dependent when they share a value. The experiment may lack it.
        max_bias: Adds the row `bounded`: the shortest interval that holds if |bias| is at most this. For a
            ratio it bounds the logarithm, so 0.05 is about 5%.
        control: The control's label, where it is not evident.
        treated: The label of the arm to compare with the control, where there are several.
        randomisations: Adds an exact test of Pessi's estimate, from this many new assignments of the treatment.
        allow_gaps: For sequential data, accept steps that are unevenly spaced, as around a lunch break.
        categorical: Covariates whose numbers are labels.
        learner: "forest", "boosting" or any scikit-learn regressor, cross-fitted as the outcome model. Or
            "history", to learn that model from the history: in a randomised experiment this is safe at any bias.
        exogenous: For sequential data, the states that the treatment cannot move, such as the weather.
        density_ratio, pooled, variance: See `Recipe`.
        rules: Further weight rules, each under the name to give its row, as `{"pretest": Pretest()}`.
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
    if isinstance(learner, str) and learner != "history":
        learner = named_learner(learner)
    require(estimand in SCALES, "estimand", estimand, "'difference', 'ratio' or 'odds_ratio'")
    options = Recipe(
        recipe=recipe,
        level=level,
        density_ratio=density_ratio,
        learner=learner,
        pooled=pooled,
        variance=variance,
        estimand=SCALES[estimand].estimand,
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
    if day is None and (pooled or variance or allow_gaps or listed(exogenous)):
        raise InputError(
            f"{argument('exogenous')}, {argument('pooled')}, {argument('variance')} and {argument('allow_gaps')} are "
            f"for sequential data: give {argument('day')} and {argument('step')} too"
        )
    if randomisations is not None:
        is_count = isinstance(randomisations, Integral) and randomisations >= _FEWEST_RANDOMISATIONS
        require(is_count, "randomisations", randomisations, f"a whole number, at least {_FEWEST_RANDOMISATIONS}")
        require(day is None, "randomisations", randomisations, "left out for sequential data, whose design is unknown")

    reading = {"drop_missing": drop_missing, "decimal": decimal, "date_order": date_order, "totals": totals}
    pair = Pair(experiment, history, roles, control, treated, **reading)
    outcomes.refuse_same_rows(pair)
    data: Samples | Days
    if day is None:
        data, remarks = _checked_samples(pair, options)
    else:
        data, remarks = pair.days(pooled=pooled, allow_gaps=allow_gaps), cautions.about_states(pair)
        options = replace(options, exogenous=states.columns_of(pair, listed(exogenous)))
        remarks += states.check_exogenous(pair, data, options.exogenous)
    means = data.means(options)
    outcomes.refuse_exact_fit(pair, means)
    outcomes.refuse_undefined_ratio(pair, means, estimand)

    result = summarise(data.base(options), options, estimand, max_bias=max_bias, rules=rules, data=data)
    result = replace(result, means=means_table(means, result))
    result = _with_rows(result, pair, remarks)
    if isinstance(data, Samples):
        result = _with_single_stage(result, pair, data, options, randomisations)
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
    return summarise(base, Recipe(recipe=recipe, level=level), "difference", max_bias=max_bias, rules=rules, data=None)


def _checked_samples(pair: Pair, recipe: Recipe) -> tuple[Samples, list[str]]:
    """The pair as single-stage data, and the cautions about its assignment. The paper's recipe checks none of it."""
    data = pair.samples(may_share_slopes=recipe.robust)
    if recipe.learns_from_history and not pair.roles.covariates:
        raise InputError(
            f"{argument('learner', 'history')} predicts the outcome from {argument('covariates')}: give some"
        )
    if recipe.learner is not None and not recipe.learns_from_history:
        data = replace(data, features=features_for(recipe.learner, pair))
    scores = data.scores(recipe)
    if not isinstance(scores, RobustScores):
        return data, cautions.about_clusters(pair)
    units = assignment.Assignment.of(data)
    assignment.refuse_wrong_propensity(pair, units)
    if recipe.learns_from_history:
        assignment.refuse_unrandomised(pair, units)
    if pair.roles.covariates:
        assignment.refuse_separate_arms(pair, units)
        if data.propensity is None:
            assignment.refuse_certain_arms(pair, units, scores.propensity)
    return data, cautions.about_clusters(pair) + cautions.about_assignment(pair, units)


def _with_cautions(diagnostics: Diagnostics, remarks: list[str]) -> Diagnostics:
    return replace(diagnostics, cautions=diagnostics.cautions + remarks)


def _with_rows(result: Result, pair: Pair, remarks: list[str]) -> Result:
    diagnostics = DataDiagnostics(
        **_with_cautions(result.diagnostics, remarks),
        experiment_rows=len(pair.experiment),
        treated_rows=int(pair.treated.sum()),
        history_rows=len(pair.history),
        treated_history_rows=pair.treated_in_history,
        other_arm_rows=pair.in_other_arms,
        dropped_experiment_rows=pair.experiment.dropped,
        dropped_history_rows=pair.history.dropped,
        remarks=pair.experiment.remarks + pair.history.remarks,
        control=pair.arms.control,
        treated=pair.arms.treated,
    )
    return replace(result, diagnostics=diagnostics)


def _with_single_stage(result: Result, pair: Pair, data: Samples, recipe: Recipe, randomisations: int | None) -> Result:
    scores = data.scores(recipe)
    balance = balance_table(pair, scores.overlap)
    log_ratios = None
    remarks = []
    if recipe.reweights and not balance.empty:
        log_ratios = LogRatios.of(scores.overlap)
        if result.diagnostics.overlap:
            remarks = cautions.about_balance(balance)
    diagnostics = SingleStageDiagnostics(
        **_with_cautions(result.diagnostics, remarks),
        effective_history_rows=float(scores.overlap.effective_rows[0]),
        covered=float(scores.overlap.covered[0]),
        shared_slopes=isinstance(scores, RobustScores) and recipe.learner is None and not scores.has_own_slopes[0],
        learned_variance_ratio=_learned_variance_ratio(scores),
        randomisations=randomisations,
        randomisation_p_value=None if randomisations is None else _exact_test(data, recipe, randomisations),
    )
    return replace(result, diagnostics=diagnostics, balance=balance, log_ratios=log_ratios)


def _learned_variance_ratio(scores: Scores) -> float | None:
    if not isinstance(scores, PrognosticScores):
        return None
    return float(scores.base.var_e[0] / scores.plain.base.var_e[0])


def _exact_test(data: Samples, recipe: Recipe, draws: int) -> float:
    """The randomisation test of the headline estimate. Its seed is fixed, so that an analysis can be repeated."""
    assert HEADLINE.rule is not None
    headline = Weighted(HEADLINE.rule, **recipe.options)

    def statistic(assigned: Samples) -> Array:
        base = assigned.base(recipe)
        return base.estimate(headline.weight(base))

    return randomisation_p_value(data, statistic, draws, np.random.default_rng(0))
