"""After any sequence of edits, runs and kills, a run gives what it would give in an empty folder."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

from tests.support import simulated

FILES = {
    "mine.py": """
import functools, time
import numpy as np
import lab.helper

def generate(rng, n):
    time.sleep(0.001)
    return rng.normal(size=n) + {value}, 0.0

load = functools.cache(np.loadtxt)

def scaled(data, factor):
    if data[0] > 3:
        raise ValueError("too large")
    return factor * data.mean() + lab.helper.K + load("k.txt") + np.random.normal()
""",
    "lab/helper.py": "K = {value}",
    "other.py": "def first(data):\n    from lab.helper import K\n    return data[0] * {value} + K",
    "k.txt": "{value}",
}
CONFIG = """
problem: {{_target_: mine.generate, n: 5}}
estimators:
  scaled: {{_target_: mine.scaled, factor: {factor}}}
  first: {{_target_: other.first}}
seed: {seed}
replications: {replications}
block: 10
"""
SETTINGS = {"factor": (1, 2), "seed": (0, 1), "replications": (200, 300)}
RUN = (
    "import sys; from pathlib import Path; from sim.study.execution.runner import simulate;"
    "from sim.study.loading.load import load;"
    "study = load('s.yaml', sys.argv[1:]); print(flush=True); simulate(study, Path()).summary.to_pickle('summary.pkl')"
)


def in_another_process(jobs, kill_after=None):
    with subprocess.Popen([sys.executable, "-c", RUN, f"jobs={jobs}"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        if kill_after is not None:
            time.sleep(kill_after)
            process.kill()
    return None if kill_after is not None else pd.read_pickle("summary.pkl")


def in_an_empty_folder(parent, monkeypatch):
    folder = Path(mkdtemp(dir=parent))
    shutil.copytree(Path(), folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".sim"))
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        return simulated("s.yaml", "jobs=1").summary


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(2))
def test_any_history_of_edits_runs_and_kills_gives_a_fresh_runs_summary(seed, write, monkeypatch, tmp_path_factory):
    rng = np.random.default_rng(seed)
    settings = {key: values[0] for key, values in SETTINGS.items()}
    for name, template in FILES.items():
        write(name, template.format(value=1))
    write("s.yaml", CONFIG.format(**settings))
    simulated("s.yaml", "jobs=1")

    # Everything is edited once, in a random order. Some edits are undone again, which brings old blocks back into play.
    for edited in rng.permutation([*FILES, *SETTINGS]):
        for value in (2, 1) if rng.random() < 0.3 else (2,):
            if edited in FILES:
                write(edited, FILES[edited].format(value=value))
            else:
                settings[edited] = SETTINGS[edited][value - 1]
                write("s.yaml", CONFIG.format(**settings))
            jobs = rng.integers(1, 3)
            if rng.random() < 0.25:
                in_another_process(jobs, kill_after=rng.uniform(0.2, 0.6))
            summary = in_another_process(jobs) if rng.random() < 0.25 else simulated("s.yaml", f"jobs={jobs}").summary
            expected = in_an_empty_folder(tmp_path_factory.getbasetemp(), monkeypatch)
            pd.testing.assert_frame_equal(summary, expected, check_exact=True)
