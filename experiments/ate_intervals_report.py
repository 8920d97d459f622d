"""The slides say that Pessi's interval keeps its nominal coverage and is narrower than EDO's."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from ate_looks import BIAS_AXIS, LOOKS
from ate_sources import slide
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
    every,
    label,
    plain,
    said,
)
from sim.report.looks import BLACK, GREY, RED

report = Report(
    "Confidence intervals",
    "Do the 95% intervals cover at every bias, and are they narrower than the experiment's own?",
    axes=("case", "shift_sd"),
    looks=LOOKS,
    design="The authors' small experiment with Gaussian noise, at a range of biases, and then four harder settings of "
    "ours. We take the slides' interval to be the Wald interval. The sizes and biases are our choice, so this tests "
    "the statement, and does not repeat the slide's figure.",
    source=OURS,
)
RULES = names_that_hold("calibrated")
LEVEL = 0.95
SLIDE = slide("Simulation Study: Confidence Intervals")


def scenario(run: Run, name: str = "gaussian") -> list[CellResult]:
    """One case's cells, in order of bias."""
    cells = run.where(case=name).along("shift_sd")
    if len({cell["shift_sd"] for cell in cells}) < len(cells):
        raise Missing("a scenario has several cells at one bias")
    return cells


def relative_width(cell: CellResult, name: str) -> Measured:
    """An interval's mean width over that of EDO's by the same recipe."""
    return cell.mean(name, "width") / cell.mean("edo_wald" if name.endswith("_wald") else "edo", "width")


@report.figure(
    "intervals", "Gaussian noise. Widths are over EDO's of the same kind. The table has the other weight rules."
)
def intervals(run: Run) -> Figure:
    """Coverage above and width below; Wald intervals on the left and calibrated ones on the right."""
    cells = scenario(run)
    plot = Plot(panels=4, columns=2, sharex=True, sharey="row", height=2.4)
    x = [cell["shift_sd"] for cell in cells]
    for name in (name for name in cells[0].tallies if name.removesuffix("_wald") in ("edo", "nonpessi", "pessi")):
        column = 0 if name.endswith("_wald") else 1
        plot.curve(plot.axes[column], name, x, [cell.mean(name, "coverage") for cell in cells])
        plot.curve(plot.axes[2 + column], name, x, [relative_width(cell, name) for cell in cells])
    for axes, title in zip(plot.axes, ("Wald intervals", "Our calibrated intervals"), strict=False):
        axes.axhline(LEVEL, color=BLACK, linewidth=0.8)
        axes.set(title=title, ylim=(0.85, 0.99))
    plot.axes[0].set_ylabel("coverage")
    plot.axes[2].set_ylabel("width / EDO's width")
    return plot.finish(BIAS_AXIS)


@report.figure("stress", "Coverage in harder settings, by the Wald interval (dotted) and the calibrated one.")
def stress(run: Run) -> Figure:
    """A panel for each case but the Gaussian."""
    if not (names := [name for name in run.by("case") if name != "gaussian"]):
        raise Missing("the run has no harder setting")
    plot = Plot(len(names), 2, sharex=True, height=2.2)
    for axes, title in zip(plot.axes, names, strict=True):
        cells = scenario(run, title)
        for name in (name for name in ("edo_wald", "pessi_wald", "edo", "pessi") if name in cells[0].tallies):
            plot.curve(
                axes, name, [cell["shift_sd"] for cell in cells], [cell.mean(name, "coverage") for cell in cells]
            )
        axes.axhline(LEVEL, color=BLACK, linewidth=0.8)
        axes.set_title(plain(f"{title.capitalize()}, {cells[0]['n']} rows"))
    return plot.finish(BIAS_AXIS, "coverage")


def least_covered(cells: Iterable[CellResult], name: str) -> CellResult:
    """The cell where an estimator's interval covers least."""
    return min(cells, key=lambda cell: cell.mean(name, "coverage").value)


@report.figure(
    "zip",
    "One block's intervals at the bias where NonPessi covers least, ranked by error over half-width. Red ones miss.",
)
def zip_plot(run: Run) -> Figure:
    """Replay one block, since a run stores no single intervals."""
    cell = least_covered(scenario(run), "nonpessi_wald")
    names = [name for name in ("nonpessi_wald", "pessi_wald", "pessi") if name in cell.tallies]
    block = run.replay(cell)
    plot = Plot(len(names), sharex=True, sharey=True, height=3)
    for axes, name in zip(plot.axes, names, strict=True):
        output = block.output(name)
        effect = block.truth.effect
        end_towards_truth = np.where(effect > output.estimate, output.high, output.low)
        ratio = (effect - output.estimate) / (end_towards_truth - output.estimate)
        order = np.argsort(ratio)
        colours = np.where(ratio[order] > 1, RED, GREY).tolist()
        axes.hlines(
            np.linspace(0, 100, block.size),
            output.low[order],
            output.high[order],
            colours,
            linewidth=0.3,
            rasterized=True,
        )
        axes.axvline(effect, color=BLACK, linewidth=0.8)
        axes.axhline(95, color=BLACK, linewidth=0.8, linestyle="--")
        axes.set_title(f"{label(name)}: {np.mean(ratio <= 1):.1%} cover")
        axes.grid(False)
    return plot.finish(f"interval, at a bias of {cell['shift_sd']:g} sd", "centile")


@report.table("coverage", "The least coverage over the biases, and the mean width at zero bias over EDO's.")
def table(run: Run) -> pd.DataFrame:
    """A row for each estimator but `bounded`, which promises nothing beyond its bound."""
    groups = {title: scenario(run, title) for title in run.by("case")}
    zero = run.where(case="gaussian", shift_sd=0).cells[0]
    return pd.DataFrame(
        {"estimator": name}
        | {title: least_covered(cells, name).mean(name, "coverage") for title, cells in groups.items()}
        | {"gaussian width": relative_width(zero, name)}
        for name in run.estimators
        if name != "bounded"
    )


def covers(cells: Iterable[CellResult], names: Iterable[str], level: float) -> Verdict:
    """Whether each estimator covers at least `level` in each cell."""
    return every(
        at_least(
            f"in the setting “{cell['case']}” with a bias of {cell['shift_sd']:g} sd, the coverage of {label(name)}",
            cell.mean(name, "coverage"),
            level,
            percent=True,
        )
        for cell in cells
        for name in names
    )


@report.claim("Pessi's Wald interval has nominal coverage: at least 94.5% at every bias", SLIDE)
def wald_covers(run: Run) -> Verdict:
    """Checked with Gaussian noise, the paper's own setting."""
    return covers(scenario(run), ["pessi_wald"], 0.945)


@report.claim("Pessi's Wald interval is narrower than EDO's at every bias", SLIDE)
def wald_is_narrower(run: Run) -> Verdict:
    """Against EDO's Wald interval, with Gaussian noise."""
    return every(
        at_most(
            f"at a bias of {cell['shift_sd']:g} sd, the ratio of its width to EDO's",
            relative_width(cell, "pessi_wald"),
            1,
        )
        for cell in scenario(run)
    )


@report.claim("Every rule's calibrated interval covers at least 94.5% at every bias")
def calibrated_covers(run: Run) -> Verdict:
    """Checked with Gaussian noise, for each packaged rule that needs calibrating."""
    return covers(scenario(run), RULES, 0.945)


@report.claim("At zero bias, Pessi's calibrated interval is no wider than EDO's")
def calibrated_is_narrow(run: Run) -> Verdict:
    """Against EDO's robust interval, with Gaussian noise."""
    return every(
        at_most("the ratio of its width to EDO's", relative_width(cell, "pessi"), 1)
        for cell in run.where(case="gaussian", shift_sd=0).cells
    )


@report.finding
def wald_coverage(run: Run) -> str:
    """Beside EDO's, since a small experiment alone explains a part of any shortfall."""
    if wald_covers(run).verdict != "fails":
        return ""
    cells = scenario(run)
    least = {name: least_covered(cells, name).mean(name, "coverage") for name in ("pessi_wald", "edo_wald", "pessi")}
    text = (
        f"The slides say that Pessi's interval keeps its nominal coverage. With {cells[0]['n']} rows, its usual (Wald) "
        f"95% interval covers as little as {said(least['pessi_wald'], percent=True)}, and that of the experiment alone "
        f"{said(least['edo_wald'], percent=True)}."
    )
    if covers(cells, ["pessi"], 0.945).verdict == "holds":
        text += f" Our calibrated interval for Pessi covers at least {said(least['pessi'], percent=True)}."
    return text


@report.claim(
    "The calibrated intervals cover at least 93.5% under covariate shift, heavy tails, rare events and clusters"
)
def calibrated_under_stress(run: Run) -> Verdict:
    """Checked for EDO too, in every case but the Gaussian."""
    return covers([cell for cell in run.cells if cell["case"] != "gaussian"], ("edo", *RULES), 0.935)


@report.claim("The bounded-bias interval covers at least 94.5% while the bias is within its bound")
def bounded_covers(run: Run) -> Verdict:
    """Only the cells whose true bias is within the estimator's max_bias count."""
    bound = scenario(run)[0].cell.estimator_specs.get("bounded", {}).get("max_bias", -np.inf)
    return covers([cell for cell in scenario(run) if abs(cell.problem.truth.bias) <= bound], ["bounded"], 0.945)
