"""Nothing that one estimator, block or worker does reaches another."""

import pandas as pd
import pytest

from tests.support import constant, headline, simulated

OBJECTS = """
import dataclasses, threading, types
import pandas as pd

class Box:
    def __init__(self, y): self.y = y

@dataclasses.dataclass
class Record:
    y: object

@dataclasses.dataclass(frozen=True)
class Frozen:
    inner: dict
"""
# Data that holds the array y, how to read it, and how to spoil it.
CONTAINERS = {
    "dictionary": ("{'y': y}", "data['y']", "data['y'] = data['y'] - 5"),
    "list": ("[y]", "data[0]", "data[0] -= 5"),
    "object": ("Box(y)", "data.y", "data.y -= 5"),
    "dataclass": ("Record(y)", "data.y", "data.y = data.y - 5"),
    "frozen dataclass": ("Frozen({'y': y})", "data.inner['y']", "data.inner['y'] = data.inner['y'] - 5"),
    "data frame": ("pd.DataFrame(y)", "data.to_numpy()", "data.iloc[:] = 0"),
    "cells of a data frame": (
        "Box(pd.DataFrame({'y': list(y.copy())}))",
        "np.stack(data.y['y'])",
        "[row.fill(0) for row in data.y['y']]",
    ),
    "what cannot be copied": ("Box((y, threading.Lock()))", "data.y[0]", "data.y = (data.y[0] - 5,)"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_an_estimator_cannot_change_the_next_ones_data(container, study):
    data, read, spoil = CONTAINERS[container]
    code = f"""{OBJECTS}
class Fives(Normal):
    def sample(self, rng, size):
        y = np.full((size, 3), 5.0)
        return {data}, 5.0

def plain(data):
    return {read}.mean(axis=-1)

def spoiling(data):
    {spoil}
    return plain(data)
"""
    path = study(code, problem="mine.Fives", first="mine.spoiling", second="mine.plain", third="mine.spoiling")
    assert headline(simulated(path)) == {"first": 0, "second": 5, "third": 0}


@pytest.mark.parametrize("block", [1, 7, 49, 50])
def test_a_shared_array_is_not_cut_whatever_its_length(block, study):
    code = """
class Design(Normal):
    def sample(self, rng, size):
        x, few = np.linspace(1, 2, 50), np.ones(7)
        return {"x": x, "few": few, "one": np.ones(1), "y": np.tile(2 * x, (size, 1))}, x

    def score(self, output, truth):
        return {"out": output}

@sim.per_replication
def slope(data, truth):
    return data["x"] @ data["y"] / (truth @ truth) + len(data["few"]) + len(data["one"])
"""
    path = study(code, problem="mine.Design", e="mine.slope", settings=f"replications: 50\nblock: {block}\njobs: 1")
    assert headline(simulated(path))["e"] == pytest.approx(2 + 7 + 1)


@pytest.mark.parametrize(
    "code",
    [
        constant("np.random.normal(size=len(data))"),
        constant("np.array([random.random() for _ in data])"),
        "own = np.random.default_rng(0)" + constant("own.normal(size=len(data))"),
        "import functools\nonce = functools.cache(lambda: np.random.normal())" + constant("once() + data[:, 1]"),
        "import numba\ndraw = numba.njit(lambda n: np.random.rand(n))" + constant("draw(len(data))"),
        "drawn_on_import = np.random.normal()" + constant("drawn_on_import + np.random.rand(len(data))"),
    ],
)
def test_global_generators_follow_the_seed_for_any_jobs(code, study):
    path = study(code, e="mine.f", settings="replications: 400")
    one, two, other = (simulated(path, *words, fresh=True) for words in (["jobs=1"], ["jobs=2"], ["jobs=1", "seed=1"]))
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    assert headline(one) != headline(other)
    (outputs,) = next(two.cells[0].tallies["e"].successes("out"))
    assert len(set(outputs)) == 400
    assert (two.replay(0, 3).output("e") == outputs[150:200]).all()


def test_an_estimator_that_seeds_the_global_generator_repeats_no_data(study):
    code = """
class Legacy(Normal):
    def sample(self, rng, size):
        return np.random.normal(size=(size, 10)), 0.0

def seeding(data):
    np.random.seed(1)
    return data.mean(axis=1)
"""
    run = simulated(study(code, problem="mine.Legacy", e="mine.seeding"), "replications=500")
    assert len(set(next(run.cells[0].tallies["e"].successes("out"))[0])) == 500


def test_a_numerical_library_that_is_imported_late_gets_one_thread(study, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = """
def f(data):
    import scipy.linalg, threadpoolctl
    return data[:, 0] * 0 + max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
"""
    assert headline(simulated(study(code, e="mine.f"))) == {"e": 1}


def test_precision_does_not_stop_on_an_event_not_yet_seen(study):
    path = study(constant("(data[:, 0] > 3.09)"), e="mine.f", settings="replications: 100\nblock: 100\njobs: 1")
    assert headline(simulated(path)) == {"e": 0}
    assert headline(simulated(path, "precision=0.2"))["e"] == pytest.approx(0.001, abs=0.0006)


def test_an_estimators_settings_end_with_its_turn(study, write):
    write("k.txt", "1")
    code = """
def strict(data):
    np.seterr(all="raise")
    warnings.simplefilter("error")
    os.chdir("..")
    return data[:, 0]

def lax(data):
    warnings.warn("a remark")
    return np.nan_to_num(data[:, 0] * 0 / 0) + np.loadtxt("k.txt")
"""
    assert headline(simulated(study(code, strict="mine.strict", lax="mine.lax")))["lax"] == 1
