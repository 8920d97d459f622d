"""An outcome model that is learned from the history."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sim
from sim.ate import CurvedTrial, Fixed, Pessimistic, Recipe, Trial, Weighted
from sim.ate.prognostic import additive
from sim.ate.single.rows import Rows
from sim.errors import InputError

LEARNED = Weighted(Fixed(), learner="history")
NAMES = [f"x{column}" for column in range(10)]


def draw(trial, size):
    return trial.sample(np.random.default_rng(0), size)


def rows(covariates, outcome, clusters=None):
    return Rows(covariates=covariates, outcome=outcome, clusters=clusters)


def test_the_model_recovers_a_curve_in_any_pieces(monkeypatch):
    x = np.random.default_rng(0).normal(size=(1, 3, 500))
    x[:, 1], x[:, 2] = x[:, 1] > 0, 7  # an indicator, and a constant
    sample = rows(x, 5 + x[:, 0] ** 2 - 2 * x[:, 1])
    monkeypatch.setattr(additive, "_ROWS_AT_ONCE", 30)
    assert additive.prognosis(sample, sample).on_experiment == pytest.approx(sample.outcome, abs=0.05)


def test_a_cluster_is_not_predicted_from_its_own_outcomes():
    rng = np.random.default_rng(0)
    clusters = np.arange(200) // 10
    history = rows(rng.normal(size=(50, 3, 20))[..., clusters], rng.normal(size=(50, 20))[:, clusters], clusters)
    errors = additive.prognosis(history, history).on_history - history.outcome
    assert errors.var() > history.outcome.var()


def test_the_historys_bias_does_not_reach_the_experiments_estimate():
    data, _ = draw(CurvedTrial(), 5)
    biased = replace(data, history_outcome=data.history_outcome - 100)
    assert LEARNED(biased).low == pytest.approx(LEARNED(data).low)
    assert biased.base(LEARNED).bias == pytest.approx(data.base(LEARNED).bias + 100)


def test_a_history_of_noise_costs_little():
    data, truth = draw(Trial(n=60, covariates=3, assignment="complete"), 2000)
    data = replace(data, history_outcome=data.history_outcome[::-1])
    learned, linear = (truth.score(estimator(data))["mse"].mean() for estimator in (LEARNED, Weighted(Fixed())))
    assert learned < 1.03 * linear


@pytest.mark.parametrize(
    "design",
    [
        {"n": 100, "treated_share": 0.06},
        {"n": 100, "treated_share": 0.2, "skew": 1},
        {"n": 100, "treated_share": 0.2, "cluster_size": 5},
    ],
)
def test_it_covers_with_small_arms_skew_and_clusters(design):
    data, truth = draw(Trial(assignment="complete", covariates=2, nonlinearity=2, shift_sd=2, **design), 2000)
    for rule in (Fixed(), Pessimistic()):
        assert truth.score(Weighted(rule, learner="history")(data))["coverage"].mean() > 0.935


@pytest.fixture
def tables():
    data, _ = draw(CurvedTrial(n=200), 1)
    experiment = pd.DataFrame(data.covariates[0].T, columns=NAMES).assign(r=data.outcome[0], a=data.treated[0])
    return experiment, pd.DataFrame(data.history_covariates[0].T, columns=NAMES).assign(r=data.history_outcome[0])


def analyse(experiment, history, **options):
    return sim.ate.estimate(experiment, history, **{"outcome": "r", "treatment": "a", "covariates": NAMES} | options)


def test_an_analysis_matches_the_arrays_and_says_what_the_model_did(tables):
    data, _ = draw(CurvedTrial(n=200), 1)
    learned, linear = (
        analyse(*tables, learner="history", propensity=0.5, randomisations=19),
        analyse(*tables, propensity=0.5),
    )
    assert learned.base.tau_h == pytest.approx(data.base(LEARNED).tau_h[0])
    assert learned.table.drop(columns="weight").notna().all(axis=None)
    smaller = 1 - learned.table.at["edo", "se"] / linear.table.at["edo", "se"]
    assert smaller > 0.5
    assert f"standard error {smaller:.1%} smaller" in " ".join(learned.paragraphs())


def test_what_it_needs_is_said(tables):
    experiment, history = tables
    with pytest.raises(InputError, match="needs a randomised experiment"):
        analyse(experiment.assign(a=experiment["x0"] + experiment["x1"] / 2 > 0), history, learner="history")
    with pytest.raises(InputError, match="predicts the outcome from covariates"):
        analyse(*tables, learner="history", covariates=[])
    with pytest.raises(InputError, match="'robust' to learn"):
        Recipe(recipe="paper", learner="history")
