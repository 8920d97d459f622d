"""States that the treatment cannot move."""

from dataclasses import astuple, replace

import numpy as np
import pytest

import sim
from sim.analysis.examples import example_tables
from sim.ate import MarketTrial, Recipe, fit_market
from sim.ate.sequential.exogeneity import movement_p_values
from sim.errors import InputError

CALENDAR = {"day": "date", "step": "hour"}
COLUMNS = {"outcome": "income", "treatment": "boost", "covariates": ["demand", "drivers"], **CALENDAR}


def draw(size=1, **options):
    data, _ = MarketTrial(**{"days": 14, "history_days": 9, **options}).sample(np.random.default_rng(0), size)
    return data


def test_the_means_match_least_squares_along_the_experiments_demand():
    data = draw(design="random")
    path = data.states[0].mean(axis=0)

    def value(states, rewards, used):
        drivers, total = path[0, 1], 0
        for step in range(24):
            design = np.column_stack([np.ones(len(states)), states[:, step]])
            responses = np.column_stack([rewards[:, step], states[:, min(step + 1, 23), 1]])
            fit = np.linalg.lstsq(design[used[:, step]], responses[used[:, step]])[0]
            reward, drivers = [1, path[step, 0], drivers] @ fit
            total += reward
        return total / 24

    means = data.means(Recipe(exogenous=[0]))
    assert means.treated == pytest.approx(value(data.states[0], data.rewards[0], data.treated[0]))
    assert means.history == pytest.approx(
        value(data.history_states[0], data.history_rewards[0], np.ones((9, 24), bool))
    )


@pytest.mark.parametrize("pooled", [False, True])
def test_the_jackknife_matches_refitting_without_each_day(pooled):
    data, recipe = draw(), Recipe(exogenous=[0], pooled=pooled)

    def without(day, names):
        base = replace(data, **{name: np.delete(getattr(data, name), day, axis=1) for name in names}).base(recipe)
        return base.tau_e[0], base.tau_h[0]

    experiment = 13 * np.cov(
        np.transpose([without(day, ["states", "treated", "rewards"]) for day in range(14)]), ddof=0
    )
    history = 8 * np.var([without(day, ["history_states", "history_rewards"])[1] for day in range(9)])
    expected = [experiment[0, 0], experiment[1, 1] + history, experiment[0, 1]]
    assert np.ravel(astuple(data.base(recipe))[2:5]) == pytest.approx(expected, rel=1e-6)


def test_the_scores_variance_approaches_the_jackknife():
    data = draw(days=600, history_days=600)
    scores, jackknife = (
        astuple(data.base(Recipe(exogenous=[0], variance=kind)))[2:5] for kind in ("scores", "jackknife")
    )
    np.testing.assert_allclose(scores, jackknife, rtol=0.03)


@pytest.mark.parametrize("design", ["switchback", "alternating", "random"])
def test_the_check_has_its_level_and_finds_a_state_that_moves(design):
    data = draw(300, days=30, design=design, effect=0.06)
    of_demand, of_drivers = np.transpose(list(map(movement_p_values, data.states, data.treated)))
    assert np.mean(of_demand < 0.1) < 0.15
    assert np.mean(of_drivers < 0.01) > 0.95


def test_an_analysis_takes_states_by_name():
    tables = example_tables()
    frames = [
        tables[name].assign(day_kind=lambda t: np.where(t["date"].str[-1].isin(["1", "2", "3"]), "rest", "work"))
        for name in ("switchback", "city")
    ]
    columns = COLUMNS | {"covariates": ["day_kind", "drivers", "demand"], "pooled": True}
    plain = sim.ate.estimate(*frames, **columns).table.loc["edo"]
    informed = sim.ate.estimate(*frames, **columns, exogenous=["demand", "day_kind"]).table.loc["edo"]
    assert informed.se < plain.se / 3
    assert informed.low < MarketTrial(effect=0.05).truth.effect < informed.high
    with pytest.raises(InputError, match="the treatment moves 'drivers'"):
        sim.ate.estimate(*frames, **columns, exogenous=["drivers"])
    with pytest.raises(InputError, match="did you mean 'demand'"):
        sim.ate.estimate(*frames, **columns, exogenous=["demnd"])
    with pytest.raises(InputError, match="for sequential data"):
        sim.ate.estimate(*frames, outcome="income", treatment="boost", exogenous=["demand"])


def test_a_fitted_market_keeps_the_lever_from_an_exogenous_state():
    log, columns = example_tables()["city"], {"states": ["demand", "drivers"], "reward": "income", **CALENDAR}
    (persistence, *_), (from_drivers, *_) = fit_market(log, **columns, exogenous=["demand"]).slopes
    assert (persistence, from_drivers) == (pytest.approx(0.887, abs=0.03), 0)
    with pytest.raises(InputError, match="not exogenous"):
        fit_market(log, **columns, exogenous=["drivers"])
