"""An estimand is one function of the arms' means."""

import numpy as np
import pytest

from sim.analysis.effect.frames import Pair, Roles
from sim.analysis.examples import example_tables
from sim.ate import Efficient, Fixed, MarketTrial, Pessimistic, Recipe, Trial, Weighted, log_odds_ratio, log_ratio


def pair_of(experiment, history, outcome, treatment, covariates=(), day=None, step=None):
    tables = example_tables()
    roles = Roles(outcome, treatment, list(covariates), [], propensity=None, cluster=None, day=day, step=step)
    return Pair(tables[experiment], tables[history], roles, control=None), tables[experiment], tables[history]


def test_without_covariates_the_log_ratio_is_the_textbook_one():
    pair, experiment, history = pair_of("experiment", "history", "spend", "group")
    arms = experiment.groupby("group")["spend"]
    spends = arms.get_group("treatment"), arms.get_group("control"), history["spend"]
    treated, control, earlier = (spend.mean() for spend in spends)
    of_treated, of_control, of_earlier = ((spend.sem() / spend.mean()) ** 2 for spend in spends)

    base = pair.samples().base(Recipe(estimand=log_ratio))
    assert np.ravel([base.tau_e, base.tau_h]) == pytest.approx(np.log([treated / control, treated / earlier]))
    expected = [of_treated + of_control, of_treated + of_earlier, of_treated]
    assert np.ravel([base.var_e, base.var_h, base.cov]) == pytest.approx(expected)


def test_sequential_means_are_on_the_outcomes_own_origin():
    pair, experiment, history = pair_of("switchback", "city", "income", "boost", day="date", step="hour")
    means = pair.days(pooled=False).means(Recipe())
    control, treated = experiment.groupby("boost")["income"].mean()
    expected = [treated, control, history["income"].mean()]
    assert np.ravel([means.treated, means.control, means.history]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "estimator",
    [Weighted(Fixed(), estimand=log_ratio), Weighted(Pessimistic(), estimand=log_ratio), Efficient(estimand=log_ratio)],
    ids=["edo", "pessi", "spe"],
)
def test_intervals_cover_a_risk_ratio(estimator):
    data, _ = Trial(n=400, event_rate=0.3, effect=0.15).sample(np.random.default_rng(0), 1500)
    data.base(Recipe())  # the fits for the difference must not be mistaken for these
    result = estimator(data)
    covered = (result.low < np.log(1.5)) & (np.log(1.5) < result.high)
    assert 0.93 < covered.mean() < 0.975


@pytest.mark.parametrize(
    "problem",
    [Trial(n=120, cluster_size=3, nonlinearity=1), MarketTrial(days=200, history_days=30)],
    ids=["rows", "days"],
)
def test_the_means_covariance_is_their_covariance_over_replications(problem):
    """With few days the jackknife overstates it: by a fifth at 20 an arm."""
    data, _ = problem.sample(np.random.default_rng(0), 1500)
    means = data.means(Recipe())
    observed = np.cov([means.treated, means.control, means.history])
    sds = np.sqrt(observed.diagonal())
    np.testing.assert_allclose((means.covariance.mean(axis=0) - observed) / np.outer(sds, sds), 0, atol=0.15)


@pytest.mark.parametrize("estimand", [log_ratio, log_odds_ratio])
@pytest.mark.parametrize("treated_share", [0.5, 0.9])
def test_ratios_of_rare_events_cover(estimand, treated_share):
    """An arm without events has no ratio to estimate."""
    trial = Trial(n=300, event_rate=0.03, effect=0, shift_sd=2, treated_share=treated_share)
    data, _ = trial.sample(np.random.default_rng(0), 1000)
    result = Weighted(Pessimistic(), estimand=estimand)(data)
    has_events = np.minimum(*(np.vecdot(data.outcome, arm) for arm in (data.treated, ~data.treated))) > 0
    assert result.excludes_zero[has_events].mean() < 0.06
