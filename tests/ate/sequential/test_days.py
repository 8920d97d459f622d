"""Sequential experiments."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from sim.ate import Fixed, MarketTrial, Recipe, Weighted, difference_in_means
from tests.support import sine_trial


def double_rl(states, rewards, used, first):
    """V_1 at the experiment's first states, and each day's correction, by the two recursions."""
    basis = np.concatenate([np.ones((*rewards.shape, 1)), states], axis=2)
    days, steps, _ = basis.shape
    values = np.zeros((days, steps + 1))
    for t in reversed(range(steps)):
        fit = np.linalg.lstsq(basis[used[:, t], t], (rewards[:, t] + values[:, t + 1])[used[:, t]])[0]
        values[:, t] = basis[:, t] @ fit
    start = np.column_stack([np.ones(len(first)), first])
    moment, correction = start.mean(axis=0), np.zeros(days)
    for t in range(steps):
        own = basis[:, t] * used[:, t, None]
        ratio = own @ np.linalg.solve(own.T @ own / days, moment)
        correction += ratio * (rewards[:, t] + values[:, t + 1] - values[:, t])
        moment = ratio @ basis[:, min(t + 1, steps - 1)] / days
    return start @ fit / steps, correction / steps


def draw(size=1, **options):
    return MarketTrial(**{"days": 14, "history_days": 9, "design": "random", **options}).sample(
        np.random.default_rng(0), size
    )[0]


def test_estimates_and_score_variances_match_the_double_rl_recursions():
    data = draw()
    states, treated, rewards = data.states[0], data.treated[0], data.rewards[0]
    history_states, history_rewards = data.history_states[0], data.history_rewards[0]
    one, zero = (sum(double_rl(states, rewards, used, states[:, 0])) for used in (treated, ~treated))
    value, q = double_rl(history_states, history_rewards, np.ones(history_rewards.shape, bool), states[:, 0])
    u, v = one - zero, one - value
    expected = u.mean(), v.mean() - q.mean(), u.var() / 14, v.var() / 14 + q.var() / 9, np.cov(u, v, ddof=0)[0, 1] / 14
    assert np.ravel(astuple(data.base(Recipe(variance="scores")))[:5]) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("pooled", [False, True])
def test_jackknife_matches_refitting_without_each_day(pooled):
    data, recipe = draw(), Recipe(pooled=pooled)

    def without(day, names):
        base = replace(data, **{name: np.delete(getattr(data, name), day, axis=1) for name in names}).base(recipe)
        return base.tau_e[0], base.tau_h[0]

    experiment = (
        np.cov(np.transpose([without(day, ["states", "treated", "rewards"]) for day in range(14)]), ddof=0) * 13
    )
    history = np.var([without(day, ["history_states", "history_rewards"])[1] for day in range(9)]) * 8
    assert np.ravel(astuple(data.base(recipe))[2:5]) == pytest.approx(
        [experiment[0, 0], experiment[1, 1] + history, experiment[0, 1]], rel=1e-7
    )


def test_pooled_estimate_matches_least_squares_with_an_intercept_a_step():
    data = draw()
    states, rewards, values = data.states[0], data.rewards[0], []
    design = np.concatenate([np.tile(np.eye(24), (14, 1, 1)), states], axis=2)
    for used in (data.treated[0], ~data.treated[0]):
        paying = np.linalg.lstsq(design[used], rewards[used])[0]
        moving = np.linalg.lstsq(design[:, :-1][used[:, :-1]], states[:, 1:][used[:, :-1]])[0]
        state, total = states[:, 0].mean(axis=0), 0
        for step in np.eye(24):
            total, state = total + np.append(step, state) @ paying, np.append(step, state) @ moving
        values.append(total / 24)
    assert data.base(Recipe(pooled=True)).tau_e[0] == pytest.approx(values[0] - values[1])


def test_pooled_score_variance_approaches_the_jackknife():
    data = draw(days=600, history_days=600)
    scores, jackknife = (
        astuple(data.base(Recipe(pooled=True, variance=kind)))[2:5] for kind in ("scores", "jackknife")
    )
    np.testing.assert_allclose(scores, jackknife, rtol=0.01)


@pytest.mark.parametrize("design", ["switchback", "alternating", "random"])
def test_edo_is_unbiased_and_covers_on_the_test_model(design):
    data, truth = sine_trial(design=design, history_days=4).sample(np.random.default_rng(0), 10_000)
    scores = truth.score(Weighted(Fixed())(data))
    assert truth.effect == pytest.approx(0.85)
    assert abs(scores["bias"].mean()) < 3.5 * scores["bias"].std() / 100
    assert 0.94 <= scores["coverage"].mean() <= 0.975
    if design == "switchback":
        assert truth.score(difference_in_means(data))["bias"].mean() == pytest.approx(-0.74, abs=0.01)


@pytest.mark.parametrize("place", ["rewards", "dynamics"])
def test_markets_effect_and_bias_are_exact(place):
    trial = MarketTrial(effect=0.05, shift=0.03, shift_in=place, history_persistence=0.8)
    push, drain = trial.treatment_push, trial.history_push

    def mean_reward(dynamics, on, by):
        return dynamics.draw(np.random.default_rng(0), np.full((1, 3, 24), on), by)[1].mean()

    assert mean_reward(trial.dynamics, True, push) - mean_reward(trial.dynamics, False, push) == pytest.approx(
        0.05 * trial.mean_reward
    )
    history = trial.history_dynamics
    assert mean_reward(history, False, drain) - mean_reward(history, True, drain) == pytest.approx(
        0.03 * trial.mean_reward
    )


def test_asymptotic_variances_match_a_long_experiment():
    data, truth = sine_trial(days=3000, history_days=2000).sample(np.random.default_rng(0), 4)
    assert np.mean(astuple(data.base(Recipe()))[2:5], axis=1) == pytest.approx(
        [truth.var_e, truth.var_h, truth.cov], rel=0.05
    )
