"""`sim ate` and `sim market`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import sim
from sim.analysis.examples import example_tables

COLUMNS = "--outcome", "y", "--treatment", "a", "--covariates", "x"


@pytest.fixture
def step_function(write):
    """An effect of 1, on an outcome that jumps in the covariate where no line can follow it."""
    rng = np.random.default_rng(0)
    for name, treated in [("experiment", np.arange(400) % 2), ("history", np.zeros(400, int))]:
        x = rng.integers(-2, 3, 400)
        y = treated + 4 * (x % 2) + rng.normal(0, 0.2, 400)
        pd.DataFrame({"x": x, "a": treated, "y": y}).to_csv(f"{name}.csv", index=False)
    return "ate", "experiment.csv", "history.csv", *COLUMNS, "--json"


@pytest.mark.parametrize("learner", ["forest", "boosting"])
def test_a_learner_removes_what_a_line_cannot(step_function, cli, learner):
    linear = json.loads(cli(*step_function)[1])["estimators"]["edo"]
    learned = json.loads(cli(*step_function, "--learner", learner)[1])["estimators"]["edo"]
    assert linear["se"] == pytest.approx(0.2, rel=0.1)
    assert learned["se"] == pytest.approx(0.02, rel=0.2)  # 2 σ / √n, for the noise alone
    assert learned["estimate"] == pytest.approx(1, abs=0.06)


def test_json_has_the_documented_diagnostics(step_function, cli):
    diagnostics = json.loads(cli(*step_function)[1])["diagnostics"]
    keys = """recipe estimand level max_bias overlap bias bias_se cautions tipping_point experiment_excludes_zero
    experiment_rows treated_rows history_rows treated_history_rows other_arm_rows
    dropped_experiment_rows dropped_history_rows
    remarks control treated effective_history_rows covered shared_slopes learned_variance_ratio
    randomisations randomisation_p_value
    tau_e tau_h var_e var_h cov balance"""
    assert list(diagnostics) == keys.split()
    assert (diagnostics["experiment_rows"], diagnostics["treated_rows"], diagnostics["control"]) == (400, 200, "0")


def test_market_writes_the_market_that_python_fits(cli):
    city = example_tables()["city"]
    city.to_csv("city.csv", index=False)
    columns = "--day", "date", "--step", "hour", "--states", "demand,drivers", "--reward", "income"
    assert cli("market", "city.csv", *columns, "--lever", "demand", "--output", "town.yaml")[0] == 0
    written = yaml.safe_load(Path("town.yaml").read_text("utf-8"))["problem"]["market"]
    fitted = sim.ate.fit_market(city, day="date", step="hour", states=["demand", "drivers"], reward="income")
    assert written["lever"] == 0
    np.testing.assert_allclose(written["slopes"], fitted.slopes, rtol=1e-4)
    np.testing.assert_allclose(
        written["means"], city.groupby("hour")[["demand", "drivers", "income"]].mean(), rtol=1e-4
    )


def test_the_answer_comes_first_and_the_other_rules_on_request(step_function, cli):
    words = *step_function[:-1], "--treated", "1", "--estimand", "ratio", "--randomisations", "99"
    short, full = (" ".join(cli(*words, *more)[1].split()) for more in ([], ["--all", "--report", "page.html"]))
    assert short.startswith("The ratio of '1' against '0' is 1.")
    assert "again 99 times, gives p = 0.0100" in short
    assert "minimax" not in short
    assert "minimax" in full
    assert "se of log" in Path("page.html").read_text("utf-8")
