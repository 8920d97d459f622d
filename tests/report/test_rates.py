"""The rate check, on errors whose slopes are known exactly."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sim
from sim.errors import InputError
from sim.report import Missing

SIZES = [10, 100, 1000]


def generate(rng, n, power=1.0, width=None):
    return (n, power, rng.uniform(0.99, 1.01)), 0.0


ESTIMATORS = {
    "exact": lambda data: data[2] * data[0] ** -data[1],
    "fast": lambda data: data[2] * data[0] ** -3.0,
    "flat": lambda data: data[2],
    "logged": lambda data: data[2] * np.log(data[0]) / data[0],
    "zero": lambda data: 0.0,
}


def simulated(sweep, replications=20, **more):
    return sim.simulate(generate, ESTIMATORS, sweep, replications, jobs=1, score=lambda out, _: {"loss": out}, **more)


@pytest.fixture(scope="module")
def run():
    return simulated({"power": [0.5, 1.0], "n": SIZES})


def test_only_a_flatter_slope_fails(run):
    table = run.where(power=1.0).rate("n", theory=-1).set_index("estimator")
    assert table["slope"][["exact", "fast", "flat"]].tolist() == pytest.approx([-1, -3, 0], abs=1e-9)
    assert table["verdict"].tolist() == ["holds", "holds", "fails", "fails", "inconclusive"]


def test_a_log_factor_is_named_and_allowed_for(run):
    row = run.rate("problem.n", theory=-1, log_factor=True).query("estimator == 'logged'").iloc[0]
    assert (row["against"], row["slope"], row["verdict"]) == ("n / log n", pytest.approx(-1), "holds")


def test_other_keys_are_columns_unless_the_worst_is_taken_over_them(run):
    assert run.rate("n").query("estimator == 'exact'").set_index("power")["slope"].to_dict() == pytest.approx(
        {0.5: -0.5, 1.0: -1}
    )
    worst = run.rate("n", worst_over="power")
    assert list(worst) == ["estimator", "against", "slope", "slope_low", "slope_high", "theory", "verdict"]
    assert worst["slope"][0] == pytest.approx(-0.5)


def test_a_key_that_follows_the_size_is_no_setting():
    table = simulated([{"n": n, "width": 1 / n} for n in SIZES]).rate("n")
    assert "width" not in table
    assert table["slope"][0] == pytest.approx(-1)


def test_too_little_evidence_is_inconclusive(run):
    assert set(simulated({"n": SIZES}, replications=5).rate("n", theory=-1)["verdict"]) == {"inconclusive"}
    assert set(run.rate("n", theory=-1, least_range=1000)["verdict"]) == {"inconclusive"}


def test_the_interval_covers_the_true_slope():
    def generate(rng, n, copy):
        return np.random.default_rng([copy, rng.integers(2**32)]).normal(size=n), 0.0

    table = sim.simulate(generate, {"mean": np.mean}, {"copy": range(12), "n": [2, 32]}, 100, jobs=1).rate("n", "mse")
    assert ((table["slope_low"] < -1) & (table["slope_high"] > -1)).sum() >= 10
    assert (table["slope_high"] - table["slope_low"]).mean() < 6 * table["slope"].std()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"over": "m"}, "over='m'"),
        ({"over": "n", "worst_over": "powr"}, "did you mean 'power'"),
        ({"over": "n", "metric": "los"}, "did you mean 'loss'"),
        ({"over": "n", "tolerance": -1}, "tolerance=-1"),
        ({"over": "power", "log_factor": True}, "at least 3"),
    ],
)
def test_bad_arguments_are_named(arguments, named, run):
    with pytest.raises((InputError, Missing), match=named):
        run.rate(**arguments)


def test_a_named_run_writes_its_rates_and_claims(tmp_path):
    rate = {"over": "n", "theory": -1, "controls": ["flat", "fast"]}
    run = simulated({"n": SIZES}, name="powers", out=tmp_path, rate=rate)
    assert run.claims["verdict"].tolist() == ["holds", "fails", "holds", "fails", "inconclusive"]
    assert (tmp_path / "figures/powers/rates.png").exists()


def test_the_key_of_a_study_needs_no_report_code(mine, cli, refused):
    keys = ["rate.over=problem.n", "rate.metric=mse", "rate.theory=-1", "rate.tolerance=0.2"]
    assert cli("run", mine, "problem.n=4,400", *keys)[0] == 0
    (table,) = Path("results").glob("*/rates.csv")
    assert pd.read_csv(table)["verdict"].tolist() == ["holds", "holds"]
    assert "did you mean 'theory'" in refused("run", mine, *keys, "rate.teory=1")
    assert "rate.over='size'" in refused("run", mine, "rate.over=size")
