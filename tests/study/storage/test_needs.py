"""A stored block is used again exactly as long as all that it imported and read is unchanged."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from sim import InputError
from tests.support import ROOT, constant, headline, simulated


def text(path, template="{}"):
    def change(value):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(template.format(value))

    return change


def table(value):
    pd.DataFrame({"k": [value]}).to_parquet("k1.parquet")


def data_set(value):
    Path("sites").mkdir(exist_ok=True)
    pd.DataFrame({"k": [value]}).to_parquet("sites/part-0.parquet")


def database(value):
    with closing(sqlite3.connect("k1")) as connection, connection:
        connection.execute(f"PRAGMA user_version = {value}")


def many_files(value):
    Path("parts").mkdir(exist_ok=True)
    for number in range(value):
        Path(f"parts/{number}").touch()


def only_later(change):
    return lambda value: change(value) if value > 1 else None


HELPER = text("helper.py", "K = {}")
FAR_HELPER = text("lib/helper.py", "K = {}")
NUMBER = text("k.txt")
# Each input has the code that makes an estimator return it, and a way to set it.
INPUTS = {
    "a module on an edited path": ("sys.path.insert(0, 'lib')\nimport helper" + constant("helper.K"), FAR_HELPER),
    "a path edited in a function": (constant("(sys.path.append('lib') or __import__('helper').K)"), FAR_HELPER),
    "a module with a computed name": (
        "import importlib" + constant("importlib.import_module('hel' + 'per').K"),
        HELPER,
    ),
    "a package without an __init__": ("from lab.deep import k" + constant("k.K"), text("lab/deep/k.py", "K = {}")),
    "a module that is run by its path": ("import runpy" + constant("runpy.run_path('hel' + 'per.py')['K']"), HELPER),
    "a module that was missing": (
        "try:\n    from helper import K\nexcept ImportError:\n    K = 1" + constant("K"),
        only_later(HELPER),
    ),
    "a default argument": (constant("float(open(path).read())", ", path='k.txt'"), NUMBER),
    "a file read on import": ("K = np.loadtxt(Path(__file__).with_name('k.txt'))" + constant("K"), NUMBER),
    "a cached file": ("import functools\nload = functools.cache(np.loadtxt)" + constant("load('k.txt')"), NUMBER),
    "a file that was missing": (
        constant("(np.loadtxt('k.txt') if os.path.exists('k.txt') else 1)"),
        only_later(NUMBER),
    ),
    "a compiled reader": (
        "import pyarrow.parquet as pq" + constant("pq.read_table(f'k{0 + 1}' + chr(46) + 'parquet')['k'][0].as_py()"),
        table,
    ),
    "a folder of Parquet files": ("import pandas as pd" + constant("pd.read_parquet('sites')['k'][0]"), data_set),
    "a database's address": (
        "import sqlite3"
        + constant("sqlite3.connect('file:k1?mode=ro', uri=True).execute('PRAGMA user_version').fetchone()[0]"),
        database,
    ),
    "a file read in joblib's tasks": (
        "from joblib import Parallel, delayed" + constant("Parallel(2)([delayed(np.loadtxt)(f'k{chr(46)}txt')])[0]"),
        NUMBER,
    ),
    "a folder's listing": (constant("len(list(Path('parts').glob('*')))"), many_files),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_a_changed_input_is_never_answered_from_the_store(kind, study):
    code, change = INPUTS[kind]
    path = study(code, e="mine.f")
    for value in (1, 2):  # within one second, and at one length, which fools Python's own cache
        change(value)
        assert headline(simulated(path)) == {"e": value}
    assert simulated(path).computed == 0


def test_a_variable_of_the_environment_counts_only_if_the_study_reads_it(study, monkeypatch):
    path = study(constant("float(os.getenv('LEVEL'))"), e="mine.f")
    for value in (1, 2):
        monkeypatch.setenv("LEVEL", f"{value}.000000")
        assert headline(simulated(path)) == {"e": value}
    monkeypatch.setenv("UNRELATED", "1")
    assert simulated(path).computed == 0
    assert b"2.000000" not in Path(".sim/s.sqlite").read_bytes()


def test_an_upgraded_library_is_noticed(study, write, monkeypatch, tmp_path):
    path = study("import fitting" + constant("fitting.K"), e="mine.f")
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    for version in (1, 22):
        shutil.rmtree("site")
        write("site/fitting/__init__.py", "from fitting.core import K")
        write("site/fitting/core.py", f"K = {version}")
        write(f"site/fitting-{version}.dist-info/METADATA", f"Name: fitting\nVersion: {version}")
        write(f"site/fitting-{version}.dist-info/RECORD", "fitting/__init__.py,,\nfitting/core.py,,")
        assert headline(simulated(path)) == {"e": version}
    assert simulated(path).computed == 0
    del sys.modules["fitting"], sys.modules["fitting.core"]


def test_the_file_runs_and_not_the_module_that_a_notebook_imported_earlier(study, write, monkeypatch, tmp_path):
    path = study(e="early.f")
    write("src/early.py", constant(1))
    monkeypatch.syspath_prepend(tmp_path / "src")
    imported = import_module("early")
    write("src/early.py", constant(2))
    assert headline(simulated(path)) == {"e": 2}
    assert sys.modules.pop("early") is imported


def test_an_edit_recomputes_only_the_estimators_that_import_the_module(study, write):
    path = study(a="first.f", b="second.f", c="third.f")
    write("first.py", "import shared" + constant("shared.K"))
    write("second.py", "from shared import K" + constant("K"))  # by then it is imported already
    write("third.py", constant(7))
    write("shared.py", "K = 1")
    before = simulated(path).cells[0].tallies["c"].seconds
    write("shared.py", "K = 2")
    run = simulated(path)
    assert headline(run) == {"a": 2, "b": 2, "c": 7}
    assert run.cells[0].tallies["c"].seconds == before
    write("shared.py", "K = 1")
    assert simulated(path).computed == 0


def test_a_copied_project_goes_by_its_own_files(study, write, tmp_path, monkeypatch):
    write("one/k.txt", "1")
    study(constant("np.loadtxt(Path(__file__).parent / 'k.txt')"), e="mine.f")
    for name in ("mine.py", "s.yaml"):
        shutil.move(name, "one")
    simulated("one/s.yaml")
    shutil.copytree("one", "two")
    write("two/k.txt", "2")
    assert headline(simulated("two/s.yaml")) == {"e": 2}


def test_logs_and_temporary_files_are_not_inputs(study):
    code = """
import tempfile
def f(data):
    with open("calls.log", "a") as log, tempfile.TemporaryDirectory() as folder:
        print(len(data), file=log)
        np.save(Path(folder) / "data.npy", data)
        return np.load(Path(folder) / "data.npy").mean(axis=1)
"""
    path = study(code, e="mine.f", settings="replications: 400\njobs: 2")
    assert (simulated(path).computed, simulated(path).computed) == (8, 0)


def test_a_file_that_changes_during_a_run_gives_no_mixed_result(study, write):
    code = """
def f(data):
    value = np.loadtxt("k.txt")
    os.system("echo 2 > k.txt")
    time.sleep(0.2)
    return data[:, 0] * 0 + value
"""
    path = study(code, e="mine.f")
    write("k.txt", "1\n")
    with pytest.raises(InputError, match=r"k\.txt changed while the study ran"):
        simulated(path)
    assert headline(simulated(path)) == {"e": 2}


def test_an_edit_to_this_package_recomputes_the_blocks_that_use_it_and_no_others(tmp_path):
    for folder in ("sim", "conf", "experiments"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    script = """
from pathlib import Path
from sim.study.execution.runner import simulate
from sim.study.loading.load import load

def computed():
    small = "problem.shift=0 problem.noise_gap=0 problem.history_ratio=1 replications=10 block=10 jobs=1"
    return simulate(load("ate_mse", small.split()), Path()).computed

print(computed())
for edited in ("analysis/effect/result.py", "policy/search/line.py", "ate/combining/rules.py"):
    with open(f"sim/{edited}", "a") as file:
        print("# An edit.", file=file)
    print(computed())
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["1", "0", "0", "1"]


def test_a_new_file_beside_the_study_recomputes_nothing(study, write):
    path = study("import numba, pandas, scipy.stats" + constant("numba.njit(lambda: 1)()"), e="mine.f")
    simulated(path)
    write("notes.txt", "")
    assert simulated(path).computed == 0


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_blocks_that_started_processes_are_never_used_again(way, study):
    code = f"""
import multiprocessing
def f(data):
    with multiprocessing.get_context({way!r}).Pool(1) as pool:
        return data[:, 0] * 0 + pool.apply(os.path.getsize, ["k" + chr(46) + "txt"])
"""
    path = study(code, e="mine.f", settings="replications: 50\njobs: 1")
    for size in (1, 2):
        Path("k.txt").write_bytes(bytes(size))
        assert headline(simulated(path)) == {"e": size}
