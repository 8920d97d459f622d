"""An exception, a crash or a hang costs the replications that cause it, and no others."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import headline, simulated

TWIN = """
def twin(data):
    return np.where(data[:, 0] > LIMIT, np.nan, data.mean(axis=1))

@sim.per_replication
def single(x):
    if x[0] > LIMIT:
        fail()
    return x.mean()

def batched(data):
    if data[:, 0].max() > LIMIT:
        fail()
    return data.mean(axis=1)
"""
WAYS = {
    "raised": "raise ValueError('no convergence')",
    "exit": "sys.exit()",
    "crashed": "os.kill(os.getpid(), signal.SIGSEGV)",
    "timed out": "time.sleep(1000)",
}


def failing(way, limit):
    return f"\nLIMIT = {limit}\ndef fail():\n    {WAYS[way]}\n{TWIN}"


def rows_of(run, name):
    return run.summary.query("estimator == @name").drop(columns="estimator").reset_index(drop=True)


@pytest.mark.parametrize(
    ("way", "limit", "message"),
    [
        ("raised", 1.5, "ValueError: no convergence (mine.py, line 18)"),
        ("exit", 1.5, "SystemExit (mine.py, line 18)"),
        ("crashed", 2.2, "Segmentation fault"),
        ("timed out", 2.2, "longer than timeout=0.5 seconds"),
    ],
)
def test_a_failure_costs_its_replication_alone_and_is_stored(way, limit, message, study):
    settings = "replications: 100\njobs: 2" + ("\ntimeout: 0.5" if way == "timed out" else "")
    path = study(failing(way, limit), single="mine.single", batched="mine.batched", twin="mine.twin", settings=settings)
    run = simulated(path)
    firsts = np.concatenate([run.replay(0, block).data[:, 0] for block in range(2)])
    assert (firsts > limit).any()
    for failure in (failure for failure in run.failures if failure.estimator != "twin"):
        pd.testing.assert_frame_equal(rows_of(run, failure.estimator), rows_of(run, "twin"), check_exact=True)
        assert (failure.times, failure.replication) == ((firsts > limit).sum(), (firsts > limit).argmax())
        assert message in failure.message
    assert [failure.raised for failure in run.failures] == [True, True, False]
    again = simulated(path)
    assert again.computed == 0
    assert [failure[1:] for failure in again.failures] == [failure[1:] for failure in run.failures]


def test_a_longer_timeout_computes_again_only_what_timed_out(study):
    code = "@sim.per_replication\ndef slow(x):\n    time.sleep(0.6 * (x[0] == FIRST))\n    return x.mean()\n"
    first = simulated(study(e="mine.mean")).replay(0).data[0, 0]
    path = study(f"FIRST = {first}\n{code}", e="mine.slow")
    assert headline(simulated(path, "timeout=0.2"), "failures") == {"e": 1}
    patient = simulated(path, "timeout=60")
    assert (patient.computed, headline(patient, "failures")) == (1, {"e": 0})


@pytest.mark.parametrize("problem", ["mine.Picky", "mine.picky"])
@pytest.mark.parametrize(("way", "limit"), [("raised", 1.5), ("crashed", 2.2)])
def test_a_failure_in_the_generator_costs_its_replication_alone(way, limit, problem, study):
    code = """
class Picky:
    def sample(self, rng, size):
        data = rng.normal(size=(size, 10))
        batched(data)
        return data, 0.0

def picky(rng):
    data = rng.normal(size=10)
    single(data)
    return data, 0.0

def lenient(rng):
    return rng.normal(size=10), 0.0

def either(data):
    return data.mean(axis=-1)
"""
    settings = "replications: 100\nblock: 5\njobs: 2"
    run = simulated(study(failing(way, limit) + code, problem=problem, e="mine.either", settings=settings))
    lenient = simulated(study(failing(way, limit) + code, problem="mine.lenient", e="mine.either", settings=settings))
    data = np.concatenate([lenient.replay(0, block).data for block in range(20)])
    (failure,) = run.failures
    assert failure.message.startswith("in the generator")
    assert failure.replication == (data[:, 0] > limit).argmax()
    if way == "raised":  # after a crash, the rest of the block goes on from another place in the stream
        assert failure.times == (data[:, 0] > limit).sum()
        assert run.cells[0].mean("e", "bias").value == pytest.approx(data[data[:, 0] <= limit].mean())
    else:
        assert failure.times < 10


def test_a_batch_that_fails_for_its_size_alone_is_not_answered_in_parts(study):
    """Without keepdims this raises for 50 rows of 10, and is silently wrong for 10 rows."""
    path = study("def f(data):\n    return (data - data.mean(axis=1)).max(axis=1)", e="mine.f")
    run = simulated(path, "block=320", "replications=320")
    assert headline(run, "failures") == {"e": 320}
    assert "broadcast" in next(run.failures).message


def test_a_score_that_raises_costs_its_replication_alone(study):
    code = """
class Strict(Normal):
    def score(self, output, truth):
        assert (output < 0.5).all()
        return {"out": output}

@sim.per_replication
def single(x):
    return x.mean()
"""
    run = simulated(study(code, problem="mine.Strict", a="mine.mean", b="mine.single"))
    large = sum((run.replay(0, block).data.mean(axis=1) >= 0.5).sum() for block in range(2))
    assert headline(run, "failures") == {"a": large, "b": large} != {"a": 0, "b": 0}


@pytest.mark.parametrize(("way", "tried"), [("raised", 100), ("crashed", 50)])
def test_an_estimator_that_fails_everywhere_is_given_up_early(way, tried, study, cli):
    study(failing(way, -99), bad="mine.single", good="mine.mean", settings="replications: 50000\njobs: 1")
    status, _, error = cli("run", "s.yaml")
    summary = pd.read_csv("results/s/summary.csv").groupby("estimator")[["replications", "failures"]].max()
    assert summary.to_dict("split")["data"] == [[tried, tried], [50_000, 0]]
    assert status == 1
    assert "bad failed" in error and "was given up" in error
    assert simulated("s.yaml").computed == 0


@pytest.mark.parametrize(
    ("code", "status"), [("class Leaving(Normal):\n    def sample(self, rng, size): sys.exit()", 1), ("sys.exit()", 2)]
)
def test_an_exit_in_the_users_code_is_no_success(code, status, study, cli):
    study(code, problem="mine.Leaving", e="mine.mean")
    found, _, error = cli("run", "s.yaml")
    assert (found, "SystemExit" in error) == (status, True)


def test_a_worker_that_is_killed_once_costs_nothing(study):
    code = f"""
def f(data):
    if not os.path.exists(flag := {str(Path("killed").absolute())!r}):
        os.mkdir(flag)
        os.kill(os.getpid(), signal.SIGKILL)
    return data.mean(axis=1)
"""
    assert headline(simulated(study(code, e="mine.f")), "failures") == {"e": 0}
    assert Path("killed").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs SIGSEGV")
def test_a_crash_under_dask_is_named_and_the_rest_finishes(study):
    path = study(failing("crashed", 2.2), single="mine.single", twin="mine.twin")
    run = simulated(path, "backend=dask")
    pd.testing.assert_frame_equal(rows_of(run, "single"), rows_of(run, "twin"), check_exact=True)
    assert "Segmentation fault" in next(run.failures).message


def test_warnings_are_counted_by_message_and_shown_once(study, cli):
    code = """
@sim.per_replication
def noisy(x):
    warnings.warn("positive" if x[0] > 0 else "negative")
    print("a line")
    return x.mean()
"""
    study(code, e="mine.noisy")
    for is_computed in (True, False):
        status, output, error = cli("run", "s.yaml")
        assert (status, error.count("positive"), error.count("negative")) == (0, 1, 1)
        assert output.count("a line") == (100 if is_computed else 0)
    run = simulated("s.yaml")
    positive = sum((run.replay(0, block).data[:, 0] > 0).sum() for block in range(2))
    counts = pd.read_csv("results/s/warnings.csv").set_index("message")["times"].to_dict()
    assert counts == {"UserWarning: positive": positive, "UserWarning: negative": 100 - positive}


def test_replay_gives_an_estimator_the_global_numbers_that_it_had(study):
    code = "@sim.per_replication\ndef f(x):\n    return np.random.normal()"
    run = simulated(study(code, e="mine.f"))
    (outputs,) = next(run.cells[0].tallies["e"].successes("out"))
    assert run.replay(0, 1).output("e", only=7) == outputs[57]
