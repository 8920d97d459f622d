"""The engine's own costs, through `sim run`."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from time import perf_counter, sleep
from unittest.mock import patch

from sim.study.execution.runner import simulate
from sim.study.execution.supervisor import compute
from sim.study.loading.load import load
from tests.benchmarks.timing import Ratio, best, python, watched

MINUTE = "replications=45000"


def seconds_to_first_block(study, *sweeps):
    """Start-up included."""
    words, store_name = ("run", study, *sweeps), Path(study).stem
    start = perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "sim", *words, "--out", "wide"], stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect(f"file:wide/.sim/{store_name}.sqlite?mode=ro", uri=True)) as store,
            ):
                if store.execute("SELECT 1 FROM blocks").fetchone():
                    return perf_counter() - start
            sleep(0.05)
    finally:
        process.terminate()
        process.wait()


def ratios():
    def timed(jobs):
        return best(lambda: simulate(load("ate_mse", [MINUTE, f"jobs={jobs}"]), Path(), fresh=True), 1)

    def clocked(*arguments):
        blocks.append((result := compute(*arguments)).seconds)
        return result

    # The blocks are timed within the same run, since two runs differ by more than the engine costs.
    blocks = []
    with patch("sim.study.execution.supervisor.compute", clocked):
        one = timed(1)
    yield Ratio("A study of a minute, two cores", timed(2), "one core", one, 1.8)
    yield Ratio(
        "The same on one core, with config, engine and store", one, "its blocks alone", sum(blocks), within=1.05
    )
    few, many = (
        watched("run", "ate_mse", "problem.noise_gap=0", f"replications={count}", "--out", count)[1]
        for count in (10_000, 100_000)
    )
    yield Ratio("Peak memory at 10× the replications", many, "at 1×", few, within=1.2, unit="MB")
    yield from wide_sweeps()


def wide_sweeps():
    python("-m", "sim", "new", "mine")
    for study, *sweeps in (
        ("mine.yaml", "problem.n=range(10,110)", "problem.mean=range(100)"),
        ("ate_mse", "problem.history_ratio=1", "problem.noise_gap=range(0,1,0.01)", "problem.shift=range(0,1,0.01)"),
    ):
        seconds = seconds_to_first_block(study, *sweeps)
        yield Ratio(f"10,000 cells of `{study}`, to the first saved block", seconds, None, 3, within=1)
