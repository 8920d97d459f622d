"""Each performance measure against its closed form, and each error against the spread over seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sim
from sim.study.results.measures import measured
from sim.study.results.tally import Tally


def measures(estimate, se, **options):
    frame = pd.DataFrame({"estimate": estimate, "se": se})
    return sim.performance(frame, se="se", truth=1.0, **options).set_index("metric")


def test_measures_and_errors_have_their_closed_forms_in_a_normal_model():
    """The estimate is N(1 + bias, sd²), and the reported variance is scale² χ² / df, independent of it."""
    count, bias, sd, scale, df = 400_000, 0.3, 0.5, 0.6, 8
    rng = np.random.default_rng(0)
    estimate, se = rng.normal(1 + bias, sd, count), scale * np.sqrt(rng.chisquare(df, count) / df)
    found = measures(estimate, se, measures=["q90_bias"])

    z = stats.norm.ppf(0.975)

    def inside(centre):
        law = stats.nct(df, centre / sd)
        share = law.cdf(z * scale / sd) - law.cdf(-z * scale / sd)
        return np.array([share, np.sqrt(share * (1 - share))])

    se_law, q90 = stats.chi(df, scale=scale / df**0.5), stats.norm.ppf(0.9)
    expected = {  # the value, and the error times the root of the count
        "bias": (bias, sd),
        "mse": (bias**2 + sd**2, np.sqrt(2 * sd**4 + 4 * bias**2 * sd**2)),
        "empirical_se": (sd, sd / 2**0.5),
        "model_se": (scale, scale / (2 * df) ** 0.5),
        "model_se_error": (scale / sd - 1, scale / sd * np.sqrt(1 / (2 * df) + 1 / 2)),
        "median_bias": (bias, sd * np.sqrt(np.pi / 2)),
        "q90_bias": (bias + q90 * sd, sd * 0.3 / stats.norm.pdf(q90)),
        "width": (2 * z * se_law.mean(), 2 * z * se_law.std()),
        "coverage": inside(bias),
        "bias_eliminated_coverage": inside(0),
        "rejection": (1 - inside(1 + bias)[0], inside(1 + bias)[1]),
    }
    assert set(found.index) == set(expected)
    for metric, (value, spread) in expected.items():
        error = spread / count**0.5
        assert found.loc[metric, "value"] == pytest.approx(value, abs=4 * error), metric
        is_quantile = metric in ("median_bias", "q90_bias")  # its error rests on some 1,000 order statistics
        assert found.loc[metric, "mcse"] == pytest.approx(error, rel=0.12 if is_quantile else 0.02), metric


@pytest.mark.parametrize("law", ["normal", "exponential"])
def test_each_error_is_the_spread_over_seeds(law):
    """The mean of five numbers. If they are exponential, it is skewed, and rises with its own standard error."""
    seeds, count = 500, 1000
    data = getattr(np.random.default_rng(0), law)(size=(seeds * count, 5))
    frame = pd.DataFrame({"b": data.mean(axis=1), "se": data.std(axis=1, ddof=1) / 5**0.5})
    frame["seed"] = np.arange(seeds).repeat(count)
    found = sim.performance(frame, "b", "se", truth=0.5, by="seed", measures=["q90_width"]).groupby("metric")
    ratios = (found["mcse"].apply(lambda errors: np.sqrt((errors**2).mean())) / found["value"].std()).to_dict()
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.12)  # 500 seeds give a spread to 3%


def test_sums_of_blocks_give_what_the_single_replications_do():
    """Through the engine and its store, with failures, and a truth that differs between replications."""

    def generate(rng):
        truth = rng.normal()
        return truth + rng.exponential(size=6), truth

    def mean(data):
        return sim.Estimate(data.mean() if data[0] < 3 else np.nan, se=data.std() / 2)

    with pytest.warns(UserWarning, match="mean failed"):
        run = sim.simulate(generate, {"mean": mean}, replications=400, jobs=1, measures=["q25_width"])
    blocks = [run.replay(0, block) for block in range(run.cells[0].blocks)]
    pairs = [(mean(data), truth) for block in blocks for data, truth in zip(block.data, block.truth, strict=True)]
    frame = pd.DataFrame([{"estimate": each.estimate, "se": each.se, "truth": truth} for each, truth in pairs])
    elsewhere = sim.performance(frame, se="se", truth="truth", measures=["q25_width"])
    pd.testing.assert_frame_equal(elsewhere, run.summary.drop(columns="estimator"), rtol=1e-9)
    errors = frame["estimate"] - frame["truth"]
    assert run.cells[0].mean("mean", "empirical_se").value == pytest.approx(errors.std())
    assert run.cells[0].mean("mean", "median_bias").value == pytest.approx(errors.median())


def test_a_large_bias_costs_the_empirical_error_no_digits():
    noise = np.random.default_rng(0).normal(size=(20, 50))

    def empirical_se(errors):
        scores = np.array([errors, errors, *np.ones((4, 20, 50))])
        return measured(Tally.of_scores(("bias",), range(20), scores), "empirical_se")

    assert empirical_se(noise + 1e8) == pytest.approx(empirical_se(noise), rel=1e-6)


def test_a_method_without_errors_gets_the_measures_that_need_none():
    frame = pd.DataFrame({"method": list("aabbcc"), "b": [1, 2, 1, 3, None, None], "se": [1, 1, None, None, 1, 1]})
    found = sim.performance(frame, "b", "se", truth=0, by="method")
    assert found.query("method == 'b'")["metric"].tolist() == ["mse", "bias", "empirical_se", "median_bias"]
    assert found.groupby("method")["failures"].max().tolist() == [0, 0, 2]
    assert found.query("method == 'c'")["value"].isna().all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimate": "bb"}, "did you mean 'b'"),
        ({"truth": None}, "the true value"),
        ({"se": "method"}, "column of numbers"),
        ({"se": "b"}, "negative"),
        ({"low": "b"}, "together with low"),
        ({"measures": ["medain_bias"]}, "median_bias"),
        ({"measures": ["q90_wdith"]}, "width"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    frame = pd.DataFrame({"method": "a", "b": [-1.0, 2.0], "se": 1.0})
    with pytest.raises(sim.InputError, match=message):
        sim.performance(frame, **{"estimate": "b", "se": "se", "truth": 0} | changes)


def test_a_packaged_study_gives_further_measures_and_times_on_request(write):
    one_cell = ["problem.effect=1", "problem.shift=0", "problem.n=40", "replications=40", "block=2", "jobs=1"]
    run = sim.run("ate_power", [*one_cell, "measures=[median_bias,bias_eliminated_coverage,time]"])
    pessi = run.summary.query("estimator == 'pessi'").set_index("metric")["value"]
    outputs = [run.replay(0, block).output("pessi") for block in range(20)]
    estimate, low, high = (np.hstack([getattr(each, name) for each in outputs]) for name in ("estimate", "low", "high"))
    assert pessi["median_bias"] == pytest.approx(np.median(estimate) - 1)
    assert pessi["bias_eliminated_coverage"] == np.mean((low <= estimate.mean()) & (estimate.mean() <= high))
    assert "time" not in pessi
    pd.testing.assert_frame_equal(sim.load(run.files[0].parent).times, run.times)


def test_a_quantile_of_no_score_is_not_passed_over_in_silence():
    with pytest.warns(UserWarning, match="q90_mes.*did you mean 'mse'"):
        sim.simulate(lambda rng: (rng.normal(), 0), {"it": abs}, replications=20, jobs=1, measures=["q90_mes"])
