"""Weights that depend on the covariates, and the designs whose bias does."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy.optimize import minimize

from sim.ate import LocalPessimistic, Recipe, Trial, UnevenTrial
from sim.ate.baselines.local import Part
from sim.ate.baselines.trials import BiasShape
from sim.errors import InputError


def draw(size, **options):
    data, _ = UnevenTrial(shift=2, history_ratio=2, **options).sample(np.random.default_rng(0), size)
    return data


def whole(data):
    rows = np.tile(np.arange(data.n), (len(data.outcome), 1))
    return Part.of(data, data.scores(Recipe()).row_scores(), rows, slice(None))


def plain_objective(theta, part, replication):
    def shares(covariates):
        return 1 / (1 + np.exp(-np.clip(theta[0] + theta[1:] @ covariates[replication], -500, 500)))

    moved = shares(part.covariates) * part.gap[replication]
    history = shares(part.history_covariates) * part.correction[replication]
    samples = part.effect[replication] + moved, history
    bound = abs(moved.mean() - history.mean()) + 1.64 * np.sqrt(sum(x.var() / len(x) for x in (moved, history)))
    spread = np.sqrt(sum(np.var((x - x.mean()) ** 2) / len(x) ** 3 for x in samples))
    return bound**2 + sum(x.var() / len(x) for x in samples) + 1.64 * spread


def test_the_rows_scores_add_up_to_the_base_estimates():
    data = draw(3)
    scores, base = data.scores(Recipe()).row_scores(), data.base(Recipe())
    assert scores.effect.mean(axis=1) == pytest.approx(base.tau_e)
    assert scores.gap.mean(axis=1) - scores.correction.mean(axis=1) == pytest.approx(base.bias)


def test_the_objective_and_its_gradient_match_the_formula():
    part, theta = whole(draw(1)), np.array([-0.5, 0.8])
    (value,), (gradient,) = part.objective(theta[None], 1.64)
    assert value == pytest.approx(plain_objective(theta, part, 0))
    slopes = [(plain_objective(theta + step, part, 0) - value) / 1e-7 for step in 1e-7 * np.eye(2)]
    assert gradient == pytest.approx(slopes, rel=1e-4)


def test_the_search_does_about_as_well_as_nelder_and_mead():
    part = whole(draw(20, shape="piecewise"))
    found, _ = part.objective(part.best_theta(1.64), 1.64)
    least = [minimize(plain_objective, [-2, 0], (part, each), method="Nelder-Mead").fun for each in range(20)]
    assert np.mean(found / least) < 1.01


@pytest.mark.parametrize("split", [False, True])
def test_the_estimate_follows_the_outcomes_unit_and_ignores_the_covariates(split):
    data, estimator = draw(5), LocalPessimistic(split=split)
    scaled = {name: 3 * getattr(data, name) + 1 for name in ("outcome", "history_outcome")}
    scaled |= {name: 0.5 * getattr(data, name) - 1 for name in ("covariates", "history_covariates")}
    assert estimator(replace(data, **scaled)).high == pytest.approx(3 * estimator(data).high)


def test_it_borrows_where_the_history_is_good():
    part = whole(draw(50, n=1000, shape="piecewise"))
    share, _ = part.shares(part.best_theta(1.64))
    covariate = part.covariates[:, 0]
    assert share[covariate < -0.5].mean() > 5 * share[covariate > 0.5].mean()


def test_clusters_are_refused():
    data, _ = Trial(cluster_size=4).sample(np.random.default_rng(0), 1)
    with pytest.raises(InputError, match="independent rows"):
        LocalPessimistic()(data)


@pytest.mark.parametrize("shape", get_args(BiasShape))
def test_an_uneven_trial_has_its_stated_bias(shape):
    data, truth = UnevenTrial(n=1000, shift=2, shape=shape, biased_share=0.6).sample(np.random.default_rng(0), 100)
    gaps = data.outcome.mean(axis=1) - truth.effect / 2 - data.history_outcome.mean(axis=1)
    assert abs(gaps.mean() - truth.bias) < 4 * gaps.std() / 10
