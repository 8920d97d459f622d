"""Studies of plain functions, through `sim.simulate`, on one core."""

import subprocess
import sys

import numpy as np
import pandas as pd

import sim
from tests.benchmarks.timing import Ratio, best, watched_python

SIZES = [10, 20, 40, 80]
NUMBERS = {"mean": np.mean, "median": np.median}


def numbers(rng, n):
    return rng.normal(size=n), 0.0


def frame(rng, n):
    rows = rng.poisson(n) + 5
    return pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows)}), 0.0


def with_se(data):
    return sim.Estimate(data.mean(), se=data.std(ddof=1) / len(data) ** 0.5)


def bare_loop(generate, estimators, replications):
    rng, outputs = np.random.default_rng(0), []
    for n in SIZES:
        for _ in range(replications):
            data, _ = generate(rng, n)
            outputs.append([estimator(data) for estimator in estimators.values()])


def against_loop(work, generate, estimators, replications):
    count = len(SIZES) * replications
    own = best(lambda: sim.simulate(generate, estimators, {"n": SIZES}, replications, jobs=1), 3)
    loop = best(lambda: bare_loop(generate, estimators, replications), 3)
    return Ratio(f"{work}, {count:,} replications: one", own / count, "a bare loop", loop / count, within=1.3)


def peak_memory(replications):
    study = f"sim.simulate(lambda rng: (rng.normal(size=5), 0.0), {{'max': max}}, replications={replications}, jobs=1)"
    return watched_python("-c", f"import sim; {study}")[1]


def ratios():
    yield against_loop("A mean and a median of 10 to 80 numbers", numbers, NUMBERS, 10_000)
    yield against_loop("The same", numbers, NUMBERS, 1000)
    yield against_loop("The same", numbers, NUMBERS, 100)
    yield against_loop("A mean with its standard error, and a median", numbers, NUMBERS | {"mean": with_se}, 10_000)
    frames = {"correlation": lambda data: data["x"].corr(data["y"]), "mean": lambda data: data["y"].mean()}
    yield against_loop("Two statistics of a ragged data frame", frame, frames, 1000)
    tiny = best(lambda: sim.simulate(numbers, NUMBERS, {"n": [10, 40]}, replications=100).summary)
    yield Ratio("A tiny study in a warm session", tiny, None, 0.3, within=1)
    script = "import sim; sim.simulate(lambda rng: (rng.normal(size=5), 0.0), {'max': max}).summary"
    cold = best(lambda: subprocess.run([sys.executable, "-c", script], check=True), 3)
    pandas = best(lambda: subprocess.run([sys.executable, "-c", "import pandas"], check=True), 3)
    yield Ratio("The same in a new process", cold, "`import pandas`", pandas)
    few, many = peak_memory(100_000), peak_memory(1_000_000)
    yield Ratio("Peak memory at 1,000,000 replications", many, "at 100,000", few, within=1.2, unit="MB")
