"""A results folder opens without its study's code, and gives what the fresh run gave."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sim
from sim.report.style import encoded
from sim.study.archive import saving
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*failed in", "ignore:.*kinds of failure")

STUDY = """
problem: {_target_: own.generate, n: 5}
estimators:
  mean: {_target_: own.mean}
  "=fragile": {_target_: own.fragile}
  knowing: {_target_: own.knowing}
  never: {_target_: own.never}
cases: [{case: "007"}, {case: far, problem.centre: 2}]
sweep: {problem.n: "5,20"}
replications: 100
jobs: 1
"""
CODE = """
import sim

def generate(rng, n, centre=0.0):
    return rng.normal(centre, 1, n), centre

def mean(data):
    return sim.Estimate(data.mean(), se=len(data) ** -0.5)

def fragile(data):
    assert data[0] - data[1] < 2, "no convergence"
    return mean(data[1:])

def knowing(data, truth):
    return (data[0] + truth) / 2

def never(data):
    raise ValueError("broken")
"""
REPORT = """
from sim.report import Latex, Look, Report
report = Report("Own", looks={"mean": Look(Latex("$x_1$"), "#123456")})
"""


def assert_same_results(loaded, fresh):
    for ask in (
        lambda run: run.summary,
        lambda run: run.compare("mean", "=fragile", "mse"),
        lambda run: run.compare("mean", "=fragile", "model_se_error"),
        lambda run: run.rate("n", "mse", theory=-1),
    ):
        pd.testing.assert_frame_equal(ask(loaded), ask(fresh), rtol=1e-9)


def test_a_folder_alone_gives_all_that_the_fresh_run_gave(write):
    files = [write("own.yaml", STUDY), write("own.py", CODE), write("own_report.py", REPORT)]
    fresh = sim.run("own.yaml")
    figures = [encoded(fresh.plot(kind=kind), "png") for kind in ("line", "zip")]
    table, folder = fresh.table(["mse", "q90_width"]).to_latex(), Path("results/own").rename("moved")
    for file in files:
        file.write_text("raise SystemExit('the study was run')")

    loaded = sim.load(folder)
    assert_same_results(loaded, fresh)
    shutil.rmtree(".sim")
    assert [encoded(loaded.plot(kind=kind), "png") for kind in ("line", "zip")] == figures
    assert loaded.table(["mse", "q90_width"]).to_latex() == table
    assert "$x_1$" in table
    assert "knowing (oracle)" in table
    assert [failure[1:] for failure in loaded.failures] == [failure[1:] for failure in fresh.failures]
    with pytest.raises(sim.InputError, match="none of its study's code"):
        loaded.replay(0)


def test_the_raw_file_stands_in_for_the_archive(write):
    write("own.py", CODE)
    fresh = sim.run(write("own.yaml", STUDY.replace("007", "near")), raw=True)
    assert_same_results(sim.load("results/own"), fresh)
    Path("results/own/run.zip").unlink()
    with pytest.warns(UserWarning, match="has no run.zip.*lacks labels"):
        assert_same_results(sim.load("results/own"), fresh)


def test_a_large_study_saves_only_its_sums_and_keeps_its_recorded_quantiles(mine, monkeypatch):
    monkeypatch.setattr(saving, "MOST_KEPT_UNASKED", 0)
    fresh = sim.run(mine, ["measures=[median_mse]"])
    folder = next(Path("results").iterdir())
    assert (folder / "run.zip").stat().st_size < 8000
    loaded = sim.load(folder)
    pd.testing.assert_frame_equal(loaded.summary, fresh.summary)
    pd.testing.assert_frame_equal(loaded.blocks, fresh.blocks)
    assert loaded.cells[0]["mean"] == 0.0  # a default of the problem's class
    assert loaded.cells[0].mean("mean", "median_mse").se == fresh.cells[0].mean("mean", "median_mse").se
    exact, by_blocks = (run.compare("mean", "shrunk") for run in (fresh, loaded))
    assert np.allclose(by_blocks["difference"], exact["difference"])
    assert np.allclose(by_blocks["difference_mcse"], exact["difference_mcse"], rtol=0.5)

    for spoil, reason in [
        (lambda: (folder / "summary.csv").write_text(fresh.summary[:3].to_csv(index=False)), "does not belong"),
        (lambda: (folder / "run.zip").write_text("cut short"), "damaged"),
    ]:
        spoil()
        with pytest.warns(UserWarning, match=reason):
            assert len(sim.load(folder).summary) == 3


def test_a_released_folder_opens_as_far_as_its_files_allow(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/files/results", tmp_path / "old")
    raw = pd.read_parquet(folder / "raw.parquet").query("n == 10").pivot(index="replication", columns="estimator")
    with pytest.warns(UserWarning, match="has no run.zip"):
        run = sim.load(folder)
    pd.testing.assert_frame_equal(run.summary, pd.read_csv(folder / "summary.csv"))
    differences = raw["mse", "median"] - raw["mse", "mean"]
    assert run.compare("median", "mean")["difference_mcse"][0] == pytest.approx(differences.sem())
    assert run.rate("n", theory=-0.5)["verdict"].tolist() == ["holds"] * 3

    pd.read_parquet(folder / "raw.parquet").assign(mse=1.0).to_parquet(folder / "raw.parquet")  # as if from another run
    with pytest.warns(UserWarning, match="lacks paired comparisons"):
        run = sim.load(folder)
    assert len(run.plot().axes[0].lines) == 3
    assert run.table("mse")["mse"][0].se == run.summary["mcse"][0]
    with pytest.raises(sim.InputError, match=r"run it again: sim run mine\.yaml"):
        run.compare("median", "mean")


def test_a_wrong_folder_is_refused_with_a_better_one(write):
    write("results/mine/summary.csv", "a,b\n1,2")
    for folder, message in [("results", "results.mine"), ("results/mien", "did you mean"), ("results/mine", "columns")]:
        with pytest.raises(sim.InputError, match=message):
            sim.load(folder)
