"""The default learner against its rivals. In each case the best rival may be any of them, copying the logger too."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS

from sim.report import (
    OURS,
    CellResult,
    Look,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_most,
    every,
    jackknife,
    label,
    plain,
    said,
)
from sim.report.looks import BLACK, BROWN, GREEN, OLIVE, ORANGE, PINK

report = Report(
    "The default learner against its rivals",
    "Without being told anything, is the blend behind sim policy ever far from the best learner for the problem?",
    design="The blend is our default learner, a weighted mix of NW-LCB and several regressions. It meets each rival "
    "on simulated rewards and on labelled tables, where an action is a guess of the label. The loggers range from "
    "uniform to nearly optimal.",
    source=OURS,
    axes=("case", "problem", "n", "dim", "table", "label", "logger"),
    looks=LOOKS
    | {
        "blend": Look("The blend", BLACK, "o"),
        "linlcb": Look("LinLCB", PINK, "v"),
        "gp_lcb": Look("Gaussian-process LCB", ORANGE, "^"),
        "gp": Look("Gaussian process", OLIVE, "p"),
        "extra_trees": Look("Extra trees", GREEN, "D"),
        "single": Look("Best single action", BROWN, "x"),
    },
)
REGRESSIONS = ("linlcb", "gp_lcb", "gp", "extra_trees", "boosting", "knn", "single")
RIVALS = (*REGRESSIONS, "nwlcb", "logger")


def best_of(cell: CellResult, names: Sequence[str]) -> str:
    """The one with the least SubOpt in this cell."""
    return min(names, key=lambda name: cell.mean(name, "subopt").value)


def over_best(cell: CellResult, names: Sequence[str]) -> Measured:
    """The blend's SubOpt over that of the best of these."""
    return cell.mean("blend", "subopt") / cell.mean(best_of(cell, names), "subopt")


def geometric_mean(ratios: Sequence[Measured]) -> Measured:
    """Of ratios from independent cells."""
    if not ratios:
        raise Missing("the run has no cell that bears on this claim")
    return jackknife(lambda *each: np.exp(np.log(each).mean(axis=0)), *ratios)


def within(cell: CellResult, names: Sequence[str], factor: float) -> Verdict:
    """Whether the blend's SubOpt is at most `factor` times that of the best of these."""
    what = f"in the case “{cell['case']}”, the ratio of its SubOpt to that of “{label(best_of(cell, names))}”"
    return at_most(what, over_best(cell, names), factor)


@report.figure(
    "subopt", "Every learner's SubOpt in every case. Further left is better. The bar is the blend's 95% interval."
)
def subopt(run: Run) -> Figure:
    """A row for each case."""
    plot = Plot(height=0.38 * len(run.cells))
    (axes,) = plot.axes
    rows = np.arange(len(run.cells))
    for name in run.estimators:
        means = [cell.mean(name, "subopt") for cell in run.cells]
        # The blend has a line of its own, just above its rivals', so that it hides none of them.
        heights = rows - 0.2 if name == "blend" else rows + 0.1
        plot.line(axes, name, [mean.value for mean in means], heights, linestyle="none", markersize=4.5)
        if name == "blend":
            axes.hlines(heights, *np.transpose([mean.interval() for mean in means]), color=BLACK, linewidth=1)
    axes.set_yticks(rows, [plain(cell["case"]) for cell in run.cells])
    axes.set_ylim(len(rows) - 0.5, -0.6)
    plot.log(axes, "x")
    return plot.finish("SubOpt")


@report.table(
    "headline", "The blend beside the best rival in each case. On a labelled table, SubOpt is the error rate."
)
def headline(run: Run) -> pd.DataFrame:
    """A row for each case."""
    return pd.DataFrame(
        {
            "case": cell["case"],
            "the blend's SubOpt": cell.mean("blend", "subopt"),
            "best rival": label(best_of(cell, RIVALS)),
            "its SubOpt": cell.mean(best_of(cell, RIVALS), "subopt"),
            "ratio": over_best(cell, RIVALS),
        }
        for cell in run.cells
    )


@report.table("subopt", "Every learner's SubOpt.")
def table(run: Run) -> pd.DataFrame:
    """A row for each case."""
    return pd.DataFrame(
        {"case": cell["case"]} | {label(name): cell.mean(name, "subopt") for name in run.estimators}
        for cell in run.cells
    )


@report.claim("On labelled tables, the blend's SubOpt is at most 0.85 of the best rival's, as a geometric mean")
def on_tables(run: Run) -> Verdict:
    """Over the tables and their loggers."""
    ratios = [over_best(cell, RIVALS) for cell in run.cells if cell["table"]]
    return at_most("the ratio of its SubOpt to the best rival's", geometric_mean(ratios), 0.85)


@report.claim("In every case, the blend's SubOpt is at most 1.25 times the best rival's, copying the logger included")
def never_far_behind(run: Run) -> Verdict:
    """Against all the rivals."""
    return every(within(cell, RIVALS, 1.25) for cell in run.cells)


@report.claim("Over all cases, the blend beats the best learner that uses the rewards, as a geometric mean")
def on_average(run: Run) -> Verdict:
    """Against all but copying the logger."""
    ratios = [over_best(cell, (*REGRESSIONS, "nwlcb")) for cell in run.cells]
    return at_most("the ratio of its SubOpt to the best such learner's", geometric_mean(ratios), 1)


@report.claim("In every case, the blend's SubOpt is at most 10% above that of NW-LCB on its own")
def beside_nwlcb(run: Run) -> Verdict:
    """Against the learner that it contains."""
    return every(within(cell, ["nwlcb"], 1.1) for cell in run.cells)


@report.finding
def against_the_best(run: Run) -> str:
    """Against every rival, so that the cases in which copying the logger is best do not flatter the blend."""
    ratios = [over_best(cell, RIVALS) for cell in run.cells]
    least, most = (f"{extreme(map(float, ratios)):.1f}" for extreme in (min, max))
    return (
        f"The blend loses from {least} to {most} times as much as the rival that is best in each case, which a user "
        f"could not know beforehand. The geometric mean of those ratios is {said(geometric_mean(ratios))}."
    )
