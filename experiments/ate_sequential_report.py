"""The slides' ridesharing study, on a market whose true effect is known."""

from collections.abc import Callable, Sequence

import pandas as pd
from ate_looks import BIAS_AXIS, LOOKS
from ate_sources import reading_of, slide
from matplotlib.figure import Figure

from sim.analysis.effect.methods import names_that_hold
from sim.report import (
    OURS,
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_least,
    at_most,
    between,
    every,
    label,
    plain,
)
from sim.report.looks import BLACK

report = Report(
    "Sequential experiments: ridesharing",
    "When an action moves the next step's state, does Pessi stay robust to a shifted history, under each design?",
    axes=("design", "history_days", "shift_in", "history_noise", "shift_sd", "shift"),
    looks=LOOKS,
    design="The market is ours, since we do not have the authors' ridesharing data. A day is a run of steps, and the "
    "treatment moves the next step's state. A switchback alternates the treatment within each day. We read “robust” "
    "as an MSE of at most 1.1 times EDO's. Our pooled estimators share their slopes between steps, and our exogenous "
    "ones also know that the treatment cannot move demand.",
    source=OURS,
)
SLIDE = "Ridesharing Data-based Sequential Simulation"
RULES = names_that_hold("calibrated")
DESIGNS = {"switchback": "Switchback", "alternating": "Alternating days", "random": "Random at each step"}
COMPARED = ("naive", "edo", "pessi", "edo_pooled", "pessi_pooled", "edo_exogenous", "pessi_exogenous")


def settings(run: Run) -> dict[str, list[CellResult]]:
    """Each setting in words, and its cells in order of bias."""
    groups = {}
    for (design, days, shift_in, noise), group in run.by("design", "history_days", "shift_in", "history_noise").items():
        title = f"{DESIGNS[design]}, {days} days of history"
        if shift_in != "rewards":
            title += ",\nbiased through its states"
        if noise != 1:
            title += f", {noise:g}× as noisy"
        groups[title] = sorted(group.cells, key=bias)
    return groups


def bias(cell: CellResult) -> float:
    """The history's bias, in standard deviations of its estimate."""
    return float(cell.problem.truth.bias / cell.problem.truth.bias_sd)


def one_of_each_design(run: Run) -> dict[str, list[CellResult]]:
    """For each design, its first setting among those with the longest history."""
    chosen = {}
    for design in run.by("design").values():
        longest = design.where(history_days=max(cell["history_days"] for cell in design.cells))
        title, cells = next(iter(settings(longest).items()))
        chosen[title.replace(", ", ",\n", 1)] = cells
    return chosen


def shown(run: Run, names: Sequence[str]) -> list[str]:
    """Those of `names` that the run has, and any estimator that a user added."""
    return [name for name in names if name in run.estimators] + [name for name in run.estimators if name not in LOOKS]


@report.figure(
    "mse",
    "Each estimator's root MSE as a share of the true effect, at the least bias. Beyond the line, the error is larger "
    "than the effect. Knowing that a state is exogenous matters far more than the history does.",
)
def errors(run: Run) -> Figure:
    """A row for each estimator, and a panel for each design."""
    groups = one_of_each_design(run)
    names = shown(run, COMPARED)
    plot = Plot(len(groups), sharex=True, sharey=True, height=0.4 + 0.25 * len(names))
    for axes, (title, (cell, *_)) in zip(plot.axes, groups.items(), strict=True):
        if not cell.problem.truth.effect:
            raise Missing("the run has no effect to compare the errors with")
        for row, name in enumerate(names):
            share = cell.mean(name, "mse").value ** 0.5 / abs(cell.problem.truth.effect)
            bars = axes.barh(row, share, color=plot.look(name)["color"], height=0.6)
            axes.bar_label(bars, fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0.5})
        axes.axvline(1, color=BLACK, linewidth=0.8, zorder=0.9)
        axes.set_yticks(range(len(names)), [plain(label(name)) for name in names])
        axes.set(title=title, ylim=(len(names) - 0.5, -0.5), xmargin=0.15)
    return plot.finish("root MSE, as a share of the true effect")


def against_bias(run: Run, names: Sequence[str], value: Callable[[CellResult, str], Measured], line: float) -> Plot:
    """A curve for each estimator, in a panel for each design."""
    groups = one_of_each_design(run)
    plot = Plot(len(groups), sharex=True, sharey=True)
    for axes, (title, cells) in zip(plot.axes, groups.items(), strict=True):
        for name in shown(run, names):
            plot.curve(axes, name, list(map(bias, cells)), [value(cell, name) for cell in cells])
        axes.axhline(line, color=BLACK, linewidth=0.8)
        axes.set_title(title)
    return plot


@report.figure(
    "borrowing",
    "What the history adds to the paper's estimator. The rules that gain more than Pessi from a good history lose more "
    "to a biased one. summary.csv has the other estimators and settings.",
)
def borrowing(run: Run) -> Figure:
    """The weight rules' MSE over EDO's."""
    names = ("pessi", "capped", "nonpessi", "minimax", "spe")
    plot = against_bias(run, names, lambda cell, name: cell.mean(name, "mse") / cell.mean("edo", "mse"), line=1)
    plot.axes[0].set_ylim(0.5, 1.5)
    return plot.finish(f"history's {BIAS_AXIS}", "MSE over EDO's")


@report.figure("coverage", "Coverage of the 95% intervals. The difference in means misses what an action carries over.")
def coverage(run: Run) -> Figure:
    """Coverage against the bias."""
    names = ("naive", "pessi", "edo_exogenous", "pessi_exogenous")
    plot = against_bias(run, names, lambda cell, name: cell.mean(name, "coverage"), line=0.95)
    return plot.finish(f"history's {BIAS_AXIS}", "coverage")


@report.table("designs", "The MSE at the least bias. The last column is a share of the true effect.")
def designs(run: Run) -> pd.DataFrame:
    """A row for each setting."""
    names = [name for name in COMPARED if name in run.estimators]
    return pd.DataFrame(
        {"Setting": title}
        | {label(name): cell.mean(name, "mse") for name in names}
        | {"Bias of the difference in means": cell.mean("naive", "bias") / cell.problem.truth.effect}
        for title, (cell, *_) in settings(run).items()
    )


def place(cell: CellResult) -> str:
    """A cell in words."""
    return (
        f"under the {cell['design']} design, with {cell['history_days']} days of history biased by {bias(cell):.3g} sd"
    )


def over_edo(cells: tuple[CellResult, ...], factor: float) -> Verdict:
    """Whether Pessi's MSE is at most `factor` times EDO's in every cell."""
    return every(
        at_most(
            f"{place(cell)}, the ratio of Pessi's MSE to EDO's",
            cell.mean("pessi", "mse") / cell.mean("edo", "mse"),
            factor,
        )
        for cell in cells
    )


report.claim("Pessi stays robust under the shift: its MSE is never more than 1.1 times EDO's", slide(SLIDE))(
    lambda run: over_edo(run.cells, 1.1)
)
report.claim("Without a shift, Pessi beats EDO", reading_of(f"the slide “{SLIDE}”"))(
    lambda run: over_edo(tuple(cell for cell in run.cells if not bias(cell)), 1)
)


@report.claim("EDO's and every rule's default interval covers at least 92.5% at every shift")
def covers(run: Run) -> Verdict:
    """Checked in every design."""
    return every(
        at_least(f"{place(cell)}, {label(name)}'s coverage", cell.mean(name, "coverage"), 0.925, percent=True)
        for cell in run.cells
        for name in ("edo", *RULES)
    )


@report.claim("As a control: under a switchback, a difference in means misses at least a quarter of the effect")
def naive(run: Run) -> Verdict:
    """The effect that comes through later states is what it misses."""
    return every(
        at_least(
            f"{place(cell)}, the share missed",
            cell.mean("naive", "bias") / -cell.problem.truth.effect,
            0.25,
            percent=True,
        )
        for cell in run.where(design="switchback").cells
    )


@report.claim("Under a switchback, exogenous demand cuts EDO's MSE to a third of the difference in means' or less")
def exogenous_gains(run: Run) -> Verdict:
    """Neither estimator uses the history."""
    return every(
        at_most(
            f"{place(cell)}, the ratio of their MSEs",
            cell.mean("edo_exogenous", "mse") / cell.mean("naive", "mse"),
            1 / 3,
        )
        for cell in run.where(design="switchback").cells
    )


@report.claim("With exogenous demand, EDO's bias is within 5% of the effect")
def exogenous_is_unbiased(run: Run) -> Verdict:
    """Checked in every design."""
    return every(
        between(
            f"{place(cell)}, the bias as a share of the effect",
            cell.mean("edo_exogenous", "bias") / cell.problem.truth.effect,
            -0.05,
            0.05,
            percent=True,
        )
        for cell in run.cells
    )


@report.claim("With exogenous demand, EDO's interval covers at least 94%")
def exogenous_covers(run: Run) -> Verdict:
    """Checked in every design."""
    return every(
        at_least(f"{place(cell)}, its coverage", cell.mean("edo_exogenous", "coverage"), 0.94, percent=True)
        for cell in run.cells
    )
