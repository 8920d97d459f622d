"""What people report: means, p-values and ratios. And what `estimate` refuses to answer."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.weightstats import ttest_ind

import sim
from sim.analysis.effect.checks import size
from sim.ate import Pessimistic, Samples, Weighted


def rows(count, treated, seed=0, effect=0.0):
    rng = np.random.default_rng(seed)
    a, x = (np.arange(count) < treated).astype(int), rng.normal(size=count)
    return pd.DataFrame(
        {
            "a": a,
            "x": x,
            "z": rng.normal(size=count),
            "site": rng.choice(["north", "south", "west"], count),
            "y": 5 + x + effect * a + rng.normal(size=count),
            "event": (rng.random(count) < 0.2 + effect * a).astype(int),
        }
    )


EXPERIMENT, HISTORY = rows(300, 150), rows(600, 0, seed=1)


def estimate(experiment=EXPERIMENT, history=HISTORY, **options):
    return sim.ate.estimate(experiment, history, **{"outcome": "y", "treatment": "a"} | options)


def test_without_borrowing_ratios_and_p_values_are_statsmodels():
    experiment = rows(40_000, 12_000, effect=0.01)
    counts = Table2x2(pd.crosstab(experiment.a, experiment.event).to_numpy()[::-1, ::-1])
    expected = {
        "ratio": (counts.riskratio, *counts.riskratio_confint(), counts.riskratio_pvalue()),
        "odds_ratio": (counts.oddsratio, *counts.oddsratio_confint(), counts.oddsratio_pvalue()),
    }
    for estimand, (*interval, p_value) in expected.items():
        row = estimate(experiment, outcome="event", estimand=estimand).table.loc["edo"]
        assert [row.estimate, row.low, row.high] == pytest.approx(interval, rel=1e-3)
        assert row.p_value == pytest.approx(p_value, rel=0.05)
    _, p_value, _ = ttest_ind(experiment.y[:12_000], experiment.y[12_000:], usevar="unequal")
    assert estimate(experiment).table.at["edo", "p_value"] == pytest.approx(p_value, rel=0.01)


@pytest.mark.parametrize(
    "options", [{"covariates": "x"}, {"recipe": "paper"}, {"outcome": "event", "estimand": "odds_ratio"}], ids=str
)
def test_an_interval_at_one_less_the_p_value_ends_at_no_effect(options):
    experiment = rows(150, 25, seed=4, effect=0.25)
    result = estimate(experiment, max_bias=0.1, **options)
    for name in ("edo", "spe", "pessi", "bounded"):
        row = estimate(experiment, max_bias=0.1, level=1 - result.table.at[name, "p_value"], **options).table.loc[name]
        assert min(abs(row[["low", "high"]] - result.scale.no_effect)) < 0.03 * row.se


@pytest.mark.parametrize("estimand", ["difference", "ratio"])
def test_the_means_are_the_arms_and_give_the_headline(estimand):
    result = estimate(estimand=estimand)
    treated, control, history, combined = result.means["mean"]
    assert [control, treated, history] == pytest.approx([*EXPERIMENT.groupby("a").y.mean(), HISTORY.y.mean()])
    assert result.means.at["history", "se"] == pytest.approx(HISTORY.y.sem())
    effect = treated / combined if estimand == "ratio" else treated - combined
    assert effect == pytest.approx(result.table.at["pessi", "estimate"])


def test_a_history_without_events_gives_no_ratio_and_is_not_used():
    result = estimate(history=HISTORY.assign(event=0), outcome="event", estimand="ratio")
    assert result.table.at["pessi", "weight"] == 1
    assert "gives no ratio" in repr(result)


def test_the_answer_shows_two_rows_and_keeps_the_rest():
    result = estimate(randomisations=999)
    assert list(result.display()["estimator"]) == ["edo", "pessi"]
    assert list(result.display(everything=True)["estimator"]) == list(result.to_dict()["estimators"])
    assert f"has {result.table.at['pessi', 'weight']:.1%} of the weight" in repr(result)
    assert result.diagnostics.randomisation_p_value == pytest.approx(result.table.at["pessi", "p_value"], abs=0.06)


def test_one_arm_of_several_is_compared_as_if_the_rest_were_absent():
    named = EXPERIMENT.assign(a=EXPERIMENT.a.map({0: "placebo", 1: "high"}))
    others = rows(50, 0).assign(a="low", x=np.nan)
    history = pd.concat([HISTORY.assign(a="placebo"), others])
    result = estimate(pd.concat([others, named]), history, treated="High", covariates="x")
    pd.testing.assert_frame_equal(result.table, estimate(covariates="x").table)
    assert (result.diagnostics.other_arm_rows, result.diagnostics.treated_history_rows) == (50, 50)


def test_variation_between_earlier_trials_lowers_the_historys_share():
    trial = np.arange(600) % 6
    history = HISTORY.assign(trial=trial, y=HISTORY.y + 0.5 * (trial - 2.5))
    plain, grouped = estimate(history=history), estimate(history=history, cluster="trial")
    assert grouped.means.at["history", "se"] == pytest.approx(history.groupby("trial").y.mean().sem())
    assert 1 - grouped.table.at["pessi", "weight"] < (1 - plain.table.at["pessi", "weight"]) / 3
    pd.testing.assert_series_equal(grouped.table.loc["edo"], plain.table.loc["edo"], rtol=1e-4)


@pytest.mark.parametrize("count", [60, 600])
def test_the_names_of_levels_do_not_matter(count):
    """Some levels are in one arm only, and some are missing from the history."""
    experiment = rows(count, count // 2)
    experiment.loc[[0, 1, count - 1], "site"] = ["east", "centre", "centre"]

    def table(prefixes):
        names = dict(zip(["centre", "east", "north", "south", "west"], prefixes, strict=True))
        frames = (frame.assign(site=frame.site.map(names)) for frame in (experiment, HISTORY))
        return estimate(*frames, covariates=["x", "site"]).table

    for prefixes in ("zcbde", "czbde"):
        pd.testing.assert_frame_equal(table(prefixes), table("bcdez"), atol=1e-6)


def test_a_pipeline_sees_named_columns_in_their_own_units():
    def check(frame):
        assert frame["x"].min() > 90
        return frame

    picking = make_column_transformer((OneHotEncoder(), ["site"]), (FunctionTransformer(check), ["x"]))
    frames = [frame.assign(x=frame.x + 100) for frame in (EXPERIMENT, HISTORY)]
    learners = (
        LinearRegression(),
        *(make_pipeline(step, LinearRegression()) for step in (picking, FunctionTransformer(check))),
    )
    plain, *piped = (estimate(*frames, covariates=["x", "site"], learner=learner).base for learner in learners)
    assert piped == [pytest.approx(plain)] * 2


def test_a_learner_sees_the_outcome_as_it_is():
    options = {"outcome": "event", "covariates": "x"}
    linear = estimate(**options).base
    assert estimate(**options, learner=PoissonRegressor()).base.tau_e == pytest.approx(linear.tau_e, abs=0.01)
    with pytest.raises(sim.InputError, match="learner failed"):
        estimate(outcome="z", covariates="x", learner=PoissonRegressor())


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (EXPERIMENT.assign(a=EXPERIMENT.x > 0.5), {"covariates": ["z", "x"]}, "do not overlap in 'x'"),
        (EXPERIMENT.assign(a=EXPERIMENT.x > EXPERIMENT.z), {"covariates": ["z", "x"]}, "almost for certain"),
        (EXPERIMENT.assign(z=EXPERIMENT.a * (EXPERIMENT.z > 0)), {"covariates": "z"}, "'z'.*treatment affects it"),
        (EXPERIMENT.assign(z=EXPERIMENT.z + EXPERIMENT.a), {"covariates": "z", "propensity": 0.5}, "differ in 'z'"),
        (EXPERIMENT, {"propensity": 0.3}, "150 of 300 rows are treated.*about 90"),
        (EXPERIMENT, {"history": EXPERIMENT}, "same rows"),
        (EXPERIMENT, {"history": EXPERIMENT, "outcome": "event"}, "same rows"),
        (EXPERIMENT, {"history": EXPERIMENT.drop(columns="a")[::-1]}, "same rows"),
        (EXPERIMENT, {"estimand": "odds_ratio"}, "outcome from 0 to 1"),
        (EXPERIMENT.assign(y=EXPERIMENT.y * EXPERIMENT.a), {"estimand": "ratio"}, "control arm's mean of 'y' is 0"),
        (EXPERIMENT, {"estimand": "lift"}, "estimand='lift'"),
        (EXPERIMENT, {"treated": 2}, "not a value of 'a'"),
        (EXPERIMENT, {"treated": 1, "control": 1}, "the same arm"),
        (EXPERIMENT, {"randomisations": 5}, "at least 19"),
        (EXPERIMENT.assign(p=0.5 + EXPERIMENT.z / 99), {"propensity": "p", "randomisations": 99}, "no treated row"),
    ],
)
def test_what_cannot_be_answered_is_refused(experiment, options, message):
    with pytest.raises(sim.InputError, match=message):
        estimate(experiment, **options)


def test_confounding_with_overlap_is_answered_with_a_caution():
    chance = 1 / (1 + np.exp(-1.5 * EXPERIMENT.x))
    experiment = EXPERIMENT.assign(a=np.random.default_rng(5).random(300) < chance, p=chance)
    assert "differ in x by far more than chance" in repr(estimate(experiment, covariates="x"))
    assert not estimate(experiment, covariates="x", propensity="p").diagnostics.cautions


def test_too_many_rows_times_levels_are_refused(monkeypatch):
    monkeypatch.setattr(size, "_MOST_INDICATORS", 2000)
    with pytest.raises(sim.InputError, match=r"'site' has 3 levels.*at most 2"):
        estimate(covariates=["x", "site"])


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_placebo_splits_of_real_earnings_cover(share):
    """The controls of LaLonde's (1986) experiment, from the causaldata package, with the CPS as their history."""
    nsw, cps = (pd.read_stata(files("causaldata") / name / f"{name}.dta") for name in ("nsw_mixtape", "cps_mixtape"))
    controls, splits = nsw.query("treat == 0"), 1000

    def repeated(frame):
        covariates = frame[["age", "re75"]].to_numpy(float).T / [[10], [5000]]
        return np.tile(covariates, (splits, 1, 1)), np.tile(frame["re78"].to_numpy(float), (splits, 1))

    covariates, outcome = repeated(controls)
    arms = np.tile(np.arange(len(controls)) < share * len(controls), (splits, 1))
    treated = np.random.default_rng(0).permuted(arms, axis=1)
    interval = Weighted(Pessimistic())(Samples(covariates, treated, outcome, *repeated(cps.query("re75 < 3000")[:200])))
    assert interval.excludes_zero.mean() < 0.065
