"""The self-tuning learner against its peers. The best peer is the best of the three regressions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS

from sim.report import CellResult, Measured, Plot, Report, Run, Verdict, at_least, at_most, every, jackknife, plain

report = Report(
    "NWLCB() against its peers",
    "Without being told any constant, does NW-LCB beat per-arm random forests, boosting and k-NN?",
    axes=("case", "dim", "dataset"),
    looks=LOOKS,
)
PEERS = ("forest", "boosting", "knn")
LOGGERS = ("uniform", "near-optimal", "near-optimal, shifted", "two best", "one favourite")


def over_best_peer(cell: CellResult) -> Measured:
    """NW-LCB's SubOpt over that of the best regression in this cell."""
    best = min((cell.mean(peer, "subopt") for peer in PEERS), key=lambda mean: mean.value)
    return cell.mean("nwlcb", "subopt") / best


@report.figure(
    "synthetic", "Four arms with smooth random rewards. Up to half of the columns, and at least two, matter."
)
def synthetic(run: Run) -> Figure:
    """SubOpt against the dimension, with a panel for each logger."""
    groups = run.where(dataset=None).by("case")
    plot = Plot(len(groups), sharey=True)
    for axes, (title, part) in zip(plot.axes, groups.items(), strict=True):
        cells = part.along("dim")
        dims = [cell["dim"] for cell in cells]
        for name in run.estimators:
            plot.curve(axes, name, dims, [cell.mean(name, "subopt") for cell in cells])
        axes.set(title=plain(f"logger: {title}"), xticks=dims, ylim=(0.002, 1.5))
        plot.log(axes, "y")
    return plot.finish("context columns", "SubOpt")


@report.table("subopt", "SubOpt; on a data set, the error rate.")
def table(run: Run) -> pd.DataFrame:
    """A row for each problem and logger."""
    return pd.DataFrame(
        {"contexts": cell["dataset"] or f"d = {cell['dim']}", "logged by": cell["case"]}
        | {name: cell.mean(name, "subopt") for name in run.estimators}
        | {"nwlcb / best peer": over_best_peer(cell)}
        for cell in run.cells
    )


def ratios(run: Run) -> dict[str, Measured]:
    """That ratio at d = 2, under each logger."""
    return {name: over_best_peer(run.where(dim=2, case=name).cells[0]) for name in LOGGERS}


@report.claim("Ours: at d = 2 under the near-optimal logger, SubOpt is at most half the best peer's")
def near_optimal(run: Run) -> Verdict:
    """Check the logger that suits pessimism best."""
    return at_most("ratio", ratios(run)["near-optimal"], 0.5)


@report.claim("Ours: at d = 2, SubOpt is at most 1.3 times the best peer's under each of the five loggers")
def never_far_behind(run: Run) -> Verdict:
    """Check every logger."""
    return every(at_most(f"ratio under the logger {name!r}", ratio, 1.3) for name, ratio in ratios(run).items())


@report.claim("Ours: at d = 2, it is 1.5 times better as a geometric mean over the five")
def on_average(run: Run) -> Verdict:
    """Invert the geometric mean of the ratios."""
    geometric_gain = jackknife(lambda *each: np.exp(-np.log(each).mean(axis=0)), *ratios(run).values())
    return at_least("factor", geometric_gain, 1.5)
