"""The engine's own costs, through `sim run`."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from time import perf_counter, sleep

from sim.running import present
from sim.study.block import Task, compute
from sim.study.load import load
from sim.study.runner import simulate
from tests.benchmarks.timing import Ratio, best, python, watched

MINUTE = "replications=45000"


def seconds_to_first_block():
    """Of a 10,000-cell sweep, start-up included."""
    words = (
        "run",
        "ate_mse",
        "problem.history_ratio=1",
        "problem.noise_gap=range(0,1,0.01)",
        "problem.shift=range(0,1,0.01)",
    )
    start = perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "sim", *words, "--out", "wide"], stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect("file:wide/.sim/ate_mse.sqlite?mode=ro", uri=True)) as store,
            ):
                if store.execute("SELECT 1 FROM blocks").fetchone():
                    return perf_counter() - start
            sleep(0.05)
    finally:
        process.terminate()
        process.wait()


def ratios():
    pandas = best(lambda: python("-c", "import pandas"))
    for word in ("--help", "list"):
        yield Ratio(f"`sim {word}`", best(lambda word=word: python("-m", "sim", word)), "`import pandas`", pandas, 1)

    def timed(jobs):
        return best(lambda: simulate(load("ate_mse", [MINUTE, f"jobs={jobs}"]), Path(), fresh=True), 1)

    one = timed(1)
    yield Ratio("A study of a minute, two cores", timed(2), "one core", one, 1.8)
    study = load("ate_mse", [MINUTE])
    tasks = [Task(cell, number, tuple(cell.keys)) for cell in study.cells for number in range(cell.sizes.blocks)]
    yield Ratio(
        "The same on one core, with engine and store",
        one,
        "its blocks alone",
        best(lambda: compute(tasks, False, 1e9), 1),
        within=1.05,
    )
    figures = best(lambda: present(simulate(study, Path()), Path()), 1)
    yield Ratio(
        "`sim run` again, with every block stored",
        watched("run", "ate_mse", MINUTE)[0],
        "its figures and tables",
        figures,
    )
    few, many = (
        watched("run", "ate_mse", "problem.noise_gap=0", f"replications={count}", "--out", count)[1]
        for count in (10_000, 100_000)
    )
    yield Ratio("Peak memory at 10× the replications", many, "at 1×", few, within=1.2, unit="MB")
    yield Ratio("A 10,000-cell sweep, to its first saved block", seconds_to_first_block(), "the target", 3, within=1)
