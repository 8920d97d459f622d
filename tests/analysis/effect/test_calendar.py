"""`estimate` and `fit_market` on long tables of days and steps."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

import sim
from sim.ate import Days, MarketTrial, Recipe, Ridesharing, fit_market

COLUMNS = {"outcome": "r", "treatment": "a", "covariates": ["s0", "s1"], "day": "day", "step": "step"}


def draw(history_days=9):
    trial = MarketTrial(days=14, history_days=history_days, design="random")
    data, _ = trial.sample(np.random.default_rng(0), 1)
    return data


def long_tables(data: Days):
    def table(states, rewards):
        day, step = np.indices(rewards.shape).reshape(2, -1)
        return pd.DataFrame(
            {"day": day, "step": step, "s0": states[..., 0].ravel(), "s1": states[..., 1].ravel(), "r": rewards.ravel()}
        )

    return table(data.states[0], data.rewards[0]).assign(a=data.treated.ravel()), table(
        data.history_states[0], data.history_rewards[0]
    )


START = pd.Timestamp("2024-02-25 06:00")
SPELLINGS = {
    "numbers": lambda t: (t["day"], t["step"] * 0.5),
    "clock text": lambda t: ("d" + t["day"].astype(str), t["step"].astype(str) + ":30"),
    "am and pm": lambda t: (t["day"], pd.to_datetime(t["step"], unit="h").dt.strftime("%I:%M %p")),
    "objects": lambda t: (pd.to_datetime(t["day"], unit="D").dt.date, pd.to_datetime(t["step"], unit="h").dt.time),
    "durations": lambda t: (t["day"], pd.to_timedelta(t["step"], unit="h")),
    "timestamps past midnight": lambda t: (t["day"], START + pd.to_timedelta(t["day"] * 24 + t["step"], unit="h")),
    "day first": lambda t: (
        t["day"],
        (START + pd.to_timedelta(t["day"] * 24 + t["step"], unit="h")).dt.strftime("%d/%m/%Y %H:%M"),
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_long_tables_in_any_order_match_the_arrays(spelling):
    data = draw()
    tables = [
        t.assign(**dict(zip(("day", "step"), SPELLINGS[spelling](t), strict=True))).sample(frac=1, random_state=0)
        for t in long_tables(data)
    ]
    assert sim.ate.estimate(*tables, **COLUMNS).base == pytest.approx(
        np.ravel(astuple(data.base(Recipe()))[:5]), rel=1e-7
    )


def test_dropping_a_missing_value_drops_its_day():
    experiment, history = long_tables(draw())
    result = sim.ate.estimate(
        experiment, history.assign(r=history["r"].mask(history.index == 30)), **COLUMNS, drop_missing=True
    )
    assert result.base == pytest.approx(sim.ate.estimate(experiment, history.query("day != 1"), **COLUMNS).base)
    assert result.diagnostics["dropped_history_rows"] == 24


def test_one_step_a_day_is_the_papers_recipe():
    tables = [table.query("step == 3") for table in long_tables(draw())]
    single = sim.ate.estimate(*tables, **COLUMNS | {"day": None, "step": None}, recipe="paper", propensity=0.5)
    for pooled in (False, True):
        assert sim.ate.estimate(*tables, **COLUMNS, pooled=pooled).base[:2] == pytest.approx(single.base[:2], abs=1e-10)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(a=t["step"] % 2), "step 0 has the same arm on every day.*vary the schedule"),
        (lambda t: t.query("day != 3 or step != 7"), "step 7 of day 3 is missing.*add the row"),
        (lambda t: pd.concat([t, t.query("day == 5 and step == 2")]), "step 2 of day 5 is repeated.*keep one"),
        (lambda t: t.query("day < 6").assign(a=t["day"] % 2), "at step 0 one arm has 3 days.*needs 4.*pooled"),
        (lambda t: t.query("step < 23"), "step 23 is missing from every day"),
        (lambda t: t.assign(step="slot " + t["step"].astype(str)), "numbers or times"),
    ],
)
def test_unusable_logs_are_refused_with_a_remedy(spoil, message):
    experiment, history = long_tables(draw())
    with pytest.raises(sim.InputError, match=message):
        sim.ate.estimate(spoil(experiment), history, **COLUMNS)


def test_fitting_a_long_log_recovers_its_market():
    log = long_tables(draw(history_days=3000))[1]
    fitted, true = (
        fit_market(log, day="day", step="step", states=["s0", "s1"], reward="r").dynamics(),
        Ridesharing().dynamics(),
    )
    np.testing.assert_allclose(fitted.slopes, true.slopes, atol=0.02)
    np.testing.assert_allclose(fitted.means, true.means, atol=0.8)
    np.testing.assert_allclose(fitted.factors, true.factors, rtol=0.06, atol=0.08)


@pytest.mark.parametrize("spelling", ["numbers", "clock text"])
def test_a_gap_in_every_day_is_refused_unless_it_is_allowed(spelling):
    kept = [table.query("step != 12") for table in long_tables(draw())]
    tables = [table.assign(step=SPELLINGS[spelling](table)[1]) for table in kept]
    with pytest.raises(sim.InputError, match=r"'step' jumps from (5.5 to 6.5|11:30 to 13:30).*allow_gaps"):
        sim.ate.estimate(*tables, **COLUMNS)
    closed = [table.assign(step=table["step"].rank(method="dense")) for table in kept]
    assert sim.ate.estimate(*tables, **COLUMNS, allow_gaps=True).base == sim.ate.estimate(*closed, **COLUMNS).base
