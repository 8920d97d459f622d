"""Summaries, reuse, plug-ins and failures."""

import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sim
from sim.study.results.jackknife import Measured, held_out_max, log_slope
from tests.support import simulated

STORE = Path(".sim/mine.sqlite")


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def test_summary_matches_the_raw_scores_and_the_closed_form(mine):
    run = sim.run(mine, raw=True)
    raw = pd.read_parquet("results/mine/raw.parquet").groupby(["n", "estimator"])["mse"]
    rows = pd.read_csv("results/mine/summary.csv").query("metric == 'mse'")
    assert rows.columns.tolist() == ["n", "estimator", "metric", "value", "mcse", "replications", "failures"]
    np.testing.assert_allclose(rows[["value", "mcse", "replications"]], raw.agg(["mean", "sem", "size"]))
    assert (abs(rows["value"] - [1 / 10, 1 / 40, 1 / 20, 1 / 80]) < 4 * rows["mcse"]).all()
    assert run.blocks.query("metric == 'mse'").groupby(["n", "estimator"])["mean"].mean().tolist() == pytest.approx(
        rows["value"].tolist()
    )
    record = json.loads(Path("results/mine/provenance.json").read_text())
    assert (record["command"], record["versions"]["numpy"]) == (shlex.join(["sim", "run", str(mine)]), np.__version__)


def test_only_what_is_new_is_computed(mine):
    first = simulated(mine)
    assert (first.computed, simulated(mine).computed) == (40, 0)
    assert simulated(mine, "replications=500").computed == 10
    assert simulated(mine, "problem.n=10,20,30").computed == 20
    append("mine.yaml", "")
    Path("other.py").write_text("def first(data): return data[:, 0]")
    with closing(sqlite3.connect(STORE)) as store:
        before = set(store.execute("SELECT * FROM blocks"))
        simulated(mine, "+estimators.first._target_=other.first")
        assert len(set(store.execute("SELECT * FROM blocks")) - before) == 40
    pd.testing.assert_frame_equal(simulated(mine).summary, first.summary)
    assert simulated(mine, fresh=True).computed == 40


def test_reordering_the_file_or_editing_figure_code_recomputes_nothing(mine):
    simulated(mine)
    lines = (
        mine.read_text().replace("_target_: mine.NormalMean, n: 20", "n: 20, _target_: mine.NormalMean").splitlines()
    )
    mine.write_text("\n".join([*lines[4:], lines[1], lines[3], lines[2], lines[0]]))
    Path("mine_report.py").write_text("from sim.report import Report\nreport = Report('Mine')")
    assert simulated(mine).computed == 0


@pytest.mark.parametrize(
    "helper", ["from parts.inner import OFFSET", "OFFSET = __import__('parts.inner').inner.OFFSET"]
)
def test_editing_an_indirectly_imported_module_is_never_stale(helper, mine, write):
    write("helper.py", helper)
    append("mine.py", "\ndef sample_mean(data):\n    from helper import OFFSET\n    return 0 * data[:, 0] + OFFSET\n")
    for offset in (1, 2):  # within one second, and at one length, which fools Python's own cache
        write("parts/inner.py", f"OFFSET = {offset}")
        assert simulated(mine).cells[0].mean("mean", "bias").value == offset


def test_editing_a_file_that_the_config_names_is_never_stale(mine, write):
    append("mine.py", "\ndef stored(data, path):\n    return 0 * data[:, 0] + np.loadtxt(path)\n")
    for number in (1, 2):
        write("number.txt", str(number))
        run = simulated(mine, "estimators.stored={_target_: mine.stored, path: number.txt}")
        assert run.cells[0].mean("stored", "bias").value == number


def test_one_replication_at_a_time_equals_the_batch_from_any_folder(mine, tmp_path, monkeypatch):
    append("mine.py", "\nimport sim\n@sim.per_replication\ndef each(data, truth):\n    return data.mean() - truth\n")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    run = simulated(mine, "+estimators.each._target_=mine.each")
    assert run.cells[0].mean("each", "mse").value == pytest.approx(run.cells[0].mean("mean", "mse").value)
    assert run.oracles == {"each"}


def test_an_estimators_stream_is_its_own(mine):
    append("mine.py", "\ndef noisy(data, rng):\n    return rng.normal(size=len(data))\n")
    alone, both = (
        simulated(mine, *(f"+estimators.{n}._target_=mine.noisy" for n in names), fresh=True).cells[0]
        for names in ("a", "ba")
    )
    assert alone.mean("a", "bias").value == both.mean("a", "bias").value != both.mean("b", "bias").value


def test_plug_ins_join_packaged_studies(write):
    write(
        "extra.py",
        """
        import numpy as np, sim

        @sim.per_replication
        def difference(data):
            return data.outcome[data.treated].mean() - data.outcome[~data.treated].mean()

        def level(contexts, rng):
            return np.ones((len(contexts), 3))

        def flat(contexts, rng):
            return contexts[:, 0]
        """,
    )
    small = "jobs=1", "replications=2000", "problem.shift=0", "problem.noise_gap=0", "problem.history_ratio=1"
    cell = simulated("ate_mse", "+estimators.naive._target_=extra.difference", *small).cells[0]
    assert cell.mean("naive", "mse").value == pytest.approx(4 * 5 / 48, rel=0.1)
    small = "~cases", "shift=none", "problem.n=50", "replications=6", "jobs=1"
    assert (
        simulated("policy_fixed", "problem.reward={_target_: extra.level}", *small)
        .cells[0]
        .mean("nwlcb", "subopt")
        .value
        == 0
    )
    with pytest.raises(sim.InputError, match=r"extra\.flat returned shape"):
        simulated("policy_fixed", "problem.reward={_target_: extra.flat}", *small)


@pytest.mark.parametrize("body", ["data.mean()", "data.mean(axis=1, keepdims=True)", "data.mean(axis=0)", "None"])
def test_a_wrong_shape_names_the_plug_in(body, mine):
    append("mine.py", f"\ndef sample_mean(data):\n    return {body}\n")
    assert "mine.sample_mean returned" in next(simulated(mine).failures).message


def test_data_is_read_only(mine):
    append("mine.py", "\ndef sample_mean(data):\n    data += 1\n")
    assert "read-only" in next(simulated(mine).failures).message


def test_non_finite_outputs_are_counted_and_left_out(mine):
    append("mine.py", "\ndef sample_mean(data):\n    return np.where(data[:, 0] > 1, np.inf, 3)\n")
    run = simulated(mine)
    firsts = np.concatenate([run.replay(0, block).data[:, 0] for block in range(20)])
    row = run.summary.iloc[1]
    assert (row["value"], row["replications"], row["failures"]) == (3, 400, (firsts > 1).sum())
    assert next(run.failures).replication == (firsts > 1).argmax()


def test_an_exception_fails_its_replication_alone_and_can_be_replayed(mine, cli):
    append(
        "mine.py",
        "\nimport sim\n@sim.per_replication\ndef sample_mean(data):\n    assert data[0] < 2.3\n    return 0\n",
    )
    status, _, error = cli("run", "mine.yaml")
    failures = pd.read_csv("results/mine/summary.csv").groupby("estimator")["failures"].max()
    again = simulated(mine)
    firsts = np.concatenate([again.replay(0, block).data[:, 0] for block in range(20)])
    assert (status, failures["shrunk"], again.computed) == (1, 0, 0)
    assert again.summary["failures"][0] == (firsts >= 2.3).sum() > 0
    assert Path("results/mine/failures.csv").exists()
    command = next(line for line in error.splitlines() if "sim replay" in line)
    status, _, error = cli(*shlex.split(command)[1:], "--save", "bad.npz")
    assert status == 1
    assert "in sample_mean" in error
    assert np.load("bad.npz")["data"][0] >= 2.3


def test_precision_is_reached_whatever_the_jobs_and_the_store(mine):
    run = simulated(mine, "precision=0.03")
    rows = run.summary.query("metric == 'mse'")
    assert (rows["mcse"] <= 0.03 * rows["value"]).all()
    assert rows["replications"].between(1700, 3200).all()  # 2 / 0.03² = 2,222
    simulated(mine, "replications=6000", fresh=True)
    pd.testing.assert_frame_equal(simulated(mine, "precision=0.03").summary, run.summary, check_exact=True)
    pd.testing.assert_frame_equal(
        simulated(mine, "precision=0.03", "jobs=2", fresh=True).summary, run.summary, check_exact=True
    )
    assert set(simulated(mine, "precision=0.03", "metric=bias", "max_replications=900").summary["replications"]) == {
        900
    }


@pytest.mark.parametrize(
    "study",
    [
        "ate_mse problem.shift=0.5 replications=200 block=50",
        "policy_rates problem.n=64 replications=2 block=1 problem.targets=9",
    ],
)
def test_packaged_summaries_do_not_depend_on_jobs(study, tmp_path):
    one, two = (simulated(*study.split(), f"jobs={jobs}", out=tmp_path / str(jobs)).summary for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def execute(statement):
    with closing(sqlite3.connect(STORE)) as store, store:
        store.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda: STORE.write_bytes(b"not a database" * 100), "damaged"),
        (lambda: STORE.write_bytes(STORE.read_bytes()[:-5000]), "damaged"),
        (lambda: execute("UPDATE blocks SET count = count + 1 WHERE number = 3"), "damaged"),
        (lambda: execute("PRAGMA user_version = 99"), "format 99"),
    ],
)
def test_a_bad_store_is_named_and_left_alone(spoil, named, mine, refused):
    simulated(mine)
    spoil()
    before = STORE.read_bytes()
    assert named in refused("run", mine)
    assert STORE.read_bytes() == before


def measured(means):
    return Measured.mean_of(np.arange(len(means)), np.ones(len(means)), np.asarray(means))


def test_jackknife_matches_closed_forms():
    x, y = np.random.default_rng(0).normal(10, 1, (2, 20))
    assert (measured(x) - measured(y)).se == pytest.approx(np.std(x - y, ddof=1) / 20**0.5)
    assert (measured(3 * x) / measured(x)).se == pytest.approx(0, abs=1e-12)
    assert log_slope([1, 4, 16], [measured(x * n**-0.5) for n in (1, 4, 16)]).value == pytest.approx(-0.5)
    assert np.isnan(measured(x[:19]).se)


def test_held_out_maximum_of_equal_means_is_unbiased():
    noise = np.random.default_rng(0).normal(size=(300, 8, 20))
    assert np.mean([held_out_max(list(map(measured, each))).value for each in noise]) == pytest.approx(0, abs=0.09)
    assert noise.mean(axis=2).max(axis=1).mean() > 0.25
