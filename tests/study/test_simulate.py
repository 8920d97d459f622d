"""Studies of plain functions."""

import functools
import os
import subprocess
import sys
import threading
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import stats

import sim
from sim.study.execution.runner import simulate
from sim.study.loading.checking import read_settings
from sim.study.loading.functions import Functions, study_of
from sim.study.model import Settings, Sizes
from tests.support import headline, simulated

SETTINGS = read_settings(Settings, {"jobs": 1, "max_replications": 1, "measures": []})
FUNCTIONS = """
import numpy as np
import sim

def generate(rng, n, skew=0.0):
    return rng.normal(size=n) + skew * rng.exponential(size=n), skew

def mean(data):
    return sim.Estimate(data.mean(), se=data.std(ddof=1) / len(data) ** 0.5)

def jittered(data, rng):
    if data[0] > 2:
        raise ValueError("no convergence")
    return np.median(data) + rng.normal() + np.random.normal()
"""
YAML = """
problem: {_target_: plain.generate, n: 10}
estimators:
  mean: {_target_: plain.mean}
  jittered: {_target_: plain.jittered}
sweep:
  problem.n: 10,40
  problem.skew: 0,0.5
replications: 210
"""


def generate(rng, n=5):
    return rng.normal(size=n), 0.0


def bias(run):
    return run.summary.query("metric == 'bias'")["value"].tolist()


@pytest.mark.filterwarnings("ignore:jittered failed")
@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 2}, {"jobs": 2, "backend": "dask"}], ids=str)
def test_functions_and_yaml_give_the_same_summary(options, write):
    write("plain.py", FUNCTIONS)
    expected = simulated(write("plain.yaml", YAML), "jobs=1").summary
    exec(FUNCTIONS, notebook := {"__name__": "__main__"})
    estimators = {name: notebook[name] for name in ("mean", "jittered")}
    run = sim.simulate(notebook["generate"], estimators, {"n": [10, 40], "skew": [0, 0.5]}, 210, **options)
    pd.testing.assert_frame_equal(run.summary, expected, check_exact=True)
    assert set(run.summary["replications"]) == {210}


def test_without_a_name_no_file_is_touched(write):
    run = sim.simulate(generate, {"mean": np.mean}, sweep={"n": [4, 16]}, replications=2000)
    mse = run.summary.query("metric == 'mse'")
    assert (abs(mse["value"] - [1 / 4, 1 / 16]) < 4 * mse["mcse"]).all()
    assert not list(Path().iterdir())


def named(estimator):
    functions = Functions(generate, {"e": estimator}, None)
    return simulate(study_of(functions, None, Sizes(20, 1, 0), SETTINGS, backend="local", name="s"), Path())


@pytest.mark.parametrize(
    "cell",
    [
        "def f(data): return {}",
        "K = {}\ndef f(data): return K",
        "def g(): return {}\ndef f(data): return g()",
        "f = (lambda k: lambda data: k)({})",
        "def f(data, k={}): return k",
        "import numpy as np\nK = np.array([{}])\ndef f(data): return K[0]",
        "import functools\n@functools.cache\ndef g(): return {}\ndef f(data): return g()",
        "class Rule:\n    k = {}\n    def __call__(self, data): return self.k\nf = Rule()",
        "import dataclasses\n@dataclasses.dataclass\nclass Box:\n    k: int = {}\ndef f(data): return Box().k",
        "open('k.txt', 'w').write('{}')\ndef f(data): return float(open('k.txt').read())",
    ],
)
def test_a_changed_function_closure_or_global_is_never_answered_from_the_store(cell, write):
    notebook = {"__name__": "__main__"}
    for value, computed in ((1, 20), (2, 20), (2, 0), (1, 0)):
        exec(cell.format(value), notebook)
        run = named(notebook["f"])
        assert (bias(run), run.computed) == ([value], computed)


def test_a_module_runs_as_the_notebook_has_it_and_not_as_its_file_is(write, monkeypatch, tmp_path):
    write("tools.py", "K = 1\ndef get(): return K")
    monkeypatch.syspath_prepend(tmp_path)
    tools = import_module("tools")
    write("tools.py", "K = 99\ndef get(): return K")
    try:
        assert bias(named(lambda data: tools.get())) == [1]
        tools.K = 2
        assert bias(named(lambda data: tools.get())) == [2]
    finally:
        del sys.modules["tools"]


def test_a_script_needs_no_guard_and_resumes_in_another_session(write):
    script = """
import sys
import sim

class Kinds:
    names = {"a", "b", "c"}

def generate(rng):
    return {name: rng.normal() for name in sorted(Kinds.names)}, 0.0

run = sim.simulate(generate, {"a": lambda data: data["a"]}, replications=40)
assert not {"hydra", "matplotlib"} & set(sys.modules)
print(sim.simulate(generate, {"a": lambda data: data["a"]}, replications=40, name="kinds").computed)
"""
    printed = [subprocess.check_output([sys.executable, write("script.py", "#\n" * n + script)]) for n in (0, 3)]
    assert list(map(int, printed)) == [40, 0]
    assert Path("results/kinds/summary.csv").exists()


def test_a_script_may_import_a_ufunc_after_multiprocessing(write):
    script = """
import multiprocessing
from scipy.special import expit
import sim

run = sim.simulate(lambda rng: (0.0, 0.0), {"half": lambda data: expit(data)}, replications=2, jobs=1)
print(run.cells[0].mean("half", "bias").value)
"""
    assert float(subprocess.check_output([sys.executable, write("script.py", script)])) == 0.5


def test_generators_that_a_notebook_holds_follow_the_seed():
    held, normal = np.random.default_rng(0), stats.norm(0, 1)
    estimators = {"held": lambda data: held.normal(), "scipy": lambda data: normal.rvs()}
    one, two = (sim.simulate(generate, estimators, replications=200, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    for tally in two.cells[0].tallies.values():
        assert len(set(next(tally.successes("bias"))[0])) == 200


def test_each_estimator_gets_its_own_copy_even_if_the_generator_reuses_its_array():
    buffer = np.empty(3)

    def refilling(rng):
        buffer[:] = rng.normal(size=3)
        return buffer, 0.0

    def sorting(data):
        data.sort()
        return data[0]

    run = sim.simulate(refilling, {"least": sorting, "first": lambda data: data[0]}, replications=2000)
    assert bias(run) == pytest.approx([-1.5 / np.pi**0.5, 0], abs=0.08)
    assert len(set(next(run.cells[0].tallies["first"].successes("bias"))[0])) == 2000


def test_any_data_and_any_swept_value_with_a_score_of_ones_own():
    def ragged(rng, draw, sizes):
        return pd.DataFrame({"y": draw(rng, rng.integers(*sizes))}), {"most": sizes[1] - 1}

    draws = {"zeros": lambda rng, n: np.zeros(n), "ones": lambda rng, n: np.ones(n)}
    run = sim.simulate(
        ragged,
        {"count": lambda frame: {"rows": len(frame), "mean": frame["y"].mean()}},
        sweep={"draw": draws, "sizes": [(2, 5)]},
        replications=100,
        score=lambda output, truth: {"level": output["mean"], "fits": 2 <= output["rows"] <= truth["most"]},
    )
    assert run.summary[["draw", "sizes", "metric", "value"]].to_numpy().tolist() == [
        ["zeros", "(2, 5)", "level", 0],
        ["zeros", "(2, 5)", "fits", 1],
        ["ones", "(2, 5)", "level", 1],
        ["ones", "(2, 5)", "fits", 1],
    ]


def test_a_batched_problem_gives_the_standard_measures_too():
    class Normal:
        def sample(self, rng, size):
            return rng.normal(size=(size, 5)), 0.0

    batched = sim.simulate(Normal, {"mean": functools.partial(np.mean, axis=1)})
    pd.testing.assert_frame_equal(batched.summary, sim.simulate(generate, {"mean": np.mean}).summary)


def test_an_output_that_is_no_number_fails_its_replication_and_says_why():
    with pytest.warns(UserWarning, match=r"returned ndarray of shape \(5,\).*must be a number or a sim.Estimate"):
        run = sim.simulate(generate, {"e": lambda data: data if data[0] > 1 else data[0]}, replications=100)
    firsts = np.concatenate([run.replay(0, block).data for block in range(20)])[:, 0]
    assert headline(run, "failures") == {"e": (firsts > 1).sum()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sweep": {"m": [1]}}, "no argument 'm'"),
        ({"sweep": {"n": []}}, "n has no values"),
        ({"sweep": {"n": [lambda: 1, lambda: 2]}}, "'<lambda>' twice.*label them"),
        ({"sweep": {"n": range(2000), "m": range(2000)}}, "limit of 1,000,000"),
        ({"generate": lambda rng, n: None}, "needs a value for 'n'"),
        ({"generate": lambda: None}, "random generator first"),
        ({"generate": lambda rng: rng.normal(size=5)}, "must return a pair"),
        ({"estimators": [np.mean]}, "estimators must name"),
        ({"estimators": {"e": 3}}, "estimators.e: int is not a function"),
        ({"estimators": {"e": functools.partial(max, key=threading.Lock())}}, "'e' cannot be sent.*lock"),
        ({"replications": 0}, "replications=0"),
        ({"name": "../up"}, "name='../up'"),
        ({"measures": ["median"]}, "'median' is not a measure"),
        ({"backend": "slurm"}, "backend='slurm'"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(sim.InputError, match=message):
        sim.simulate(**{"generate": generate, "estimators": {"e": np.mean}} | arguments)


def test_large_replications_are_held_a_few_at_a_time_and_replay_as_they_ran():
    def large(rng):
        return np.full(3_000_000, rng.normal() + np.random.normal()), 0.0

    def held(data):
        return psutil.Process().memory_info().rss / data.nbytes

    estimators = {"held": held, "noisy": lambda data: data[0] + np.random.normal()}
    sizes = Sizes(replications=20, block=1, seed=0)
    study = study_of(Functions(large, estimators, None), None, sizes, SETTINGS, backend="local", name=None)
    in_one_block = replace(study.cells[0], sizes=replace(sizes, block=20))
    run = simulate(replace(study, cells=(in_one_block,)), None)
    arrays, outputs = (next(tally.successes("bias"))[0] for tally in run.cells[0].tallies.values())
    assert arrays.max() < 16
    assert len(set(outputs)) == 20
    assert [run.replay(0).output("noisy", only=place) for place in (4, 5)] == outputs[4:6].tolist()


def test_more_replications_compute_only_the_new_ones(write):
    write("plain.py", FUNCTIONS)
    path = write("plain.yaml", YAML)
    for fewer, more, new_blocks in ((100, 300, 40), (1000, 1500, 10)):
        simulated(path, "problem.n=10", "problem.skew=0", f"replications={fewer}")
        assert simulated(path, "problem.n=10", "problem.skew=0", f"replications={more}").computed == new_blocks


def test_workers_are_kept_between_runs_of_functions():
    def generate_frame(rng):
        return pd.DataFrame({"y": rng.normal(size=3)}), 0.0

    first, second = (sim.simulate(generate_frame, {"pid": lambda data: os.getpid()}, None, 1, jobs=1) for _ in range(2))
    assert bias(first) == bias(second) != [os.getpid()]


def test_what_functions_remember_does_not_depend_on_jobs(capsys):
    class TunedOnce:
        level = None

        def __call__(self, data):
            self.level = data.std() if self.level is None else self.level
            return self.level

    @functools.cache
    def critical_value():
        return np.random.normal()

    @functools.cache
    def table():
        print("loaded")
        return 1

    seen = {}
    estimators = {
        "instance": TunedOnce(),
        "dictionary": lambda data: seen.setdefault(len(data), data[0]),
        "random cache": lambda data: critical_value(),
    }
    one, two = (sim.simulate(generate, estimators, replications=200, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    assert one.replay(0, 3).output("instance") == [one.replay(0, 3).data[0].std()] * 5
    sim.simulate(generate, {"plain cache": lambda data: table()}, replications=200, jobs=1)
    assert capsys.readouterr().out.count("loaded") == 1


def test_a_large_captured_array_arrives_whole():
    population = np.arange(300_000.0).reshape(-1, 3)[:, ::-1].copy("F")
    run = sim.simulate(generate, {"e": lambda data: population[-1, 0] - population[0, 1]}, replications=2)
    assert bias(run) == [299_998]
