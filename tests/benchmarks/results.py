"""What users do with a finished run, against pandas and matplotlib on the same replications."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import sim
from tests.benchmarks.functions import numbers, with_se
from tests.benchmarks.timing import Ratio, best

ESTIMATORS = {"mean": with_se, "first": lambda data: data[0]}


def bare_plot(summary):
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for _, rows in summary.query("metric == 'mse'").groupby("estimator"):
        axes.plot(rows["n"], rows["value"])
    figure.savefig(BytesIO(), format="png", dpi=150)


def of_a_stored_run(cells, replications):
    size = f"{cells:,} cells of {replications:,} replications"
    sim.simulate(numbers, ESTIMATORS, {"n": range(5, 5 + cells)}, replications, name="stored", raw=True)

    def by_hand():
        return pd.read_parquet("results/stored/raw.parquet").groupby(["n", "estimator"]).agg(["mean", "sem"])

    def used():
        run = sim.load("results/stored")
        return run.table().to_latex(), run.compare("mean", "first"), run.rate("n", theory=-1)

    yield Ratio(f"`load`, `table`, `compare` and `rate`, {size}", best(used), "pandas' means", best(by_hand))
    run = sim.load("results/stored")
    own = best(lambda: run.plot().savefig(BytesIO(), format="png"))
    yield Ratio("`plot` of the same", own, "bare lines", best(lambda: bare_plot(run.summary)))


def of_a_frame(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"method": rng.integers(4, size=rows), "b": rng.normal(size=rows), "se": 1.0})

    def by_hand():
        scores = frame.assign(mse=frame["b"] ** 2, covers=frame["b"].abs() < 1.96 * frame["se"])
        return scores.groupby("method").agg(["mean", "sem", "median"])

    own = best(lambda: sim.performance(frame, estimate="b", se="se", truth=0, by="method"))
    return Ratio(f"`sim.performance`, {rows:,} rows", own, "pandas' means and medians", best(by_hand))


def ratios():
    for cells, replications in ((4, 1000), (4, 100_000), (500, 1000)):
        yield from of_a_stored_run(cells, replications)
    yield from map(of_a_frame, (1000, 2_000_000))
