"""The slides' ridesharing study, on a market whose true effect is known."""

from functools import partial

import numpy as np
import pandas as pd
from ate_looks import BIAS_AXIS, LOOKS
from matplotlib.figure import Figure

from sim.analysis.effect.methods import names_that_hold
from sim.report import CellResult, Plot, Report, Run, Verdict, at_least, at_most, every, label
from sim.report.looks import BLACK

report = Report(
    "Sequential experiments: ridesharing",
    "When an action moves the next step's state, does Pessi stay robust to a shifted history, under each design?",
    axes=("design", "history_days", "shift_in", "history_noise", "shift_sd", "shift"),
    looks=LOOKS,
)
RULES = names_that_hold("calibrated")


def panels(run: Run) -> dict[str, list[CellResult]]:
    """Each panel's title, and its cells in order of bias."""
    groups = {}
    for (design, days, shift_in, noise), group in run.by("design", "history_days", "shift_in", "history_noise").items():
        title = f"{design}, {days} history days"
        if shift_in != "rewards":
            title += f",\nshift in {shift_in}"
        if noise != 1:
            title += f", noise × {noise:g}"
        groups[title] = sorted(group.cells, key=bias)
    return groups


def bias(cell: CellResult) -> float:
    """The history's bias, in standard deviations of its estimate."""
    return float(cell.problem.truth.bias / cell.problem.truth.bias_sd)


def draw(run: Run, metric: str) -> Figure:
    """A metric against the bias, in a panel for each design."""
    groups = panels(run)
    shown = [name for name in run.estimators if name not in ("history", "edo_pooled")]
    plot = Plot(len(groups), sharex=True, sharey=True, height=2.3)
    for axes, (title, cells) in zip(plot.axes, groups.items(), strict=True):
        for name in shown:
            plot.curve(axes, name, list(map(bias, cells)), [cell.mean(name, metric) for cell in cells])
        axes.set_title(title)
    if metric == "mse":
        alone = [cell.mean("edo", "mse").value for cell in run.cells]
        plot.axes[0].set_ylim(0, 1.6 * np.max(alone))
    else:
        plot.axes[0].set_ylim(0.8, 1)
        for axes in plot.axes:
            axes.axhline(0.95, color=BLACK, linewidth=0.8)
    return plot.finish(f"history's {BIAS_AXIS}", metric.replace("mse", "MSE"))


report.figure("mse", "MSE. Curves that leave a panel keep rising. The naive difference in means ignores carry-over.")(
    partial(draw, metric="mse")
)
report.figure("coverage", "Coverage of the 95% intervals, with jackknife variances.")(partial(draw, metric="coverage"))


@report.table("designs", "Each design at its least shift. The naive estimator's bias is a share of the true effect.")
def designs(run: Run) -> pd.DataFrame:
    """A row for each panel."""
    shown = [name for name in ("edo", "pessi", "edo_pooled", "pessi_pooled") if name in run.estimators]
    return pd.DataFrame(
        {"setting": title}
        | {f"{name} MSE": cell.mean(name, "mse") for name in shown}
        | {
            "edo coverage": cell.mean("edo", "coverage"),
            "naive bias": cell.mean("naive", "bias") / cell.problem.truth.effect,
        }
        for title, (cell, *_) in panels(run).items()
    )


def place(cell: CellResult) -> str:
    """A cell in words."""
    return f"{cell['design']}, {cell['history_days']} history days, {bias(cell):.3g} sd"


def over_edo(cells: tuple[CellResult, ...], factor: float) -> Verdict:
    """Whether Pessi's MSE is at most `factor` times EDO's in every cell."""
    return every(
        at_most(f"Pessi / EDO at {place(cell)}", cell.mean("pessi", "mse") / cell.mean("edo", "mse"), factor)
        for cell in cells
    )


report.claim("Pessi stays robust under the shift: its MSE is never more than 1.1 times EDO's")(
    lambda run: over_edo(run.cells, 1.1)
)
report.claim("Without a shift, Pessi beats EDO")(
    lambda run: over_edo(tuple(cell for cell in run.cells if not bias(cell)), 1)
)


@report.claim("Ours: EDO's and every rule's default interval covers at least 92.5% at every shift")
def covers(run: Run) -> Verdict:
    """Checked in every design."""
    return every(
        at_least(f"{label(name)} at {place(cell)}", cell.mean(name, "coverage"), 0.925)
        for cell in run.cells
        for name in ("edo", *RULES)
    )


@report.claim("Control: under a switchback, a difference in means misses at least a quarter of the effect")
def naive(run: Run) -> Verdict:
    """The effect that comes through later states is what it misses."""
    return every(
        at_least(f"share missed at {place(cell)}", cell.mean("naive", "bias") / -cell.problem.truth.effect, 0.25)
        for cell in run.where(design="switchback").cells
    )
