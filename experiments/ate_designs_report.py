"""Intervals on designs like real trials: small arms, skew, rare events, uneven clusters and small levels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from ate_looks import LOOKS
from matplotlib.figure import Figure

from sim.analysis.effect.methods import names_that_hold
from sim.ate.combining.intervals import normal_quantile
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
    jackknife,
    label,
    plain,
)
from sim.report.looks import BLACK

report = Report(
    "Our intervals on designs like real trials",
    "Do the 95% intervals hold with small arms, skew, rare events, uneven clusters and small levels, and how wide are "
    "they?",
    axes=("case", "shift_sd", "effect"),
    looks=LOOKS,
    design="Designs on which textbook intervals fail, each with and without an effect, and with an unbiased and a "
    "biased history. Every interval is our calibrated one, with its corrections for small samples and skew.",
    source=OURS,
)
LEVEL = 0.95
TAILS = {"too_low": "below", "too_high": "above"}
OTHER_RULES = ["edo", *(name for name in names_that_hold("calibrated") if name != "pessi")]


def least_coverage(cells: Iterable[CellResult], name: str) -> Measured:
    """An estimator's coverage in the cell where it is lowest."""
    return min((cell.mean(name, "coverage") for cell in cells), key=lambda coverage: coverage.value)


def largest_tail(cells: Iterable[CellResult], name: str) -> Measured:
    """Its largest share of misses on one side."""
    return max((cell.mean(name, tail) for cell in cells for tail in TAILS), key=lambda share: share.value)


def plain_cell(design: Run) -> CellResult:
    """A design's cell without bias or effect."""
    return design.where(shift_sd=0, effect=0).cells[0]


def width_over_ideal(cell: CellResult, name: str) -> Measured:
    """The mean width, over that of a normal interval which knows the estimator's true error."""
    return cell.mean(name, "width") / jackknife(np.sqrt, cell.mean(name, "mse")) / (2 * normal_quantile(LEVEL))


@report.figure(
    "designs",
    "Left: the least coverage over the biases and effects. Right: the mean width with no bias and no effect, over "
    "that of a normal interval which knows the true standard error. Small samples and skew call for a ratio above 1.",
)
def designs(run: Run) -> Figure:
    """A row for each design, with coverage on the left and width on the right."""
    groups = run.by("case")
    plot = Plot(panels=2, columns=2, sharey=True, height=1 + 0.22 * len(groups))
    coverage, width = plot.axes
    for name, offset in (("edo", -0.15), ("pessi", 0.15)):
        places = np.arange(len(groups)) + offset
        columns = {
            coverage: [least_coverage(design.cells, name) for design in groups.values()],
            width: [width_over_ideal(plain_cell(design), name) for design in groups.values()],
        }
        for axes, measured in columns.items():
            values, errors = [each.value for each in measured], [2 * each.se for each in measured]
            look: dict[str, Any] = plot.look(name) | {"linestyle": "none"}
            plot.explain(label(name), axes.errorbar(values, places, xerr=errors, **look))
    coverage.axvline(LEVEL, color=BLACK, linewidth=0.8)
    coverage.set_title("Least coverage")
    width.axvline(1, color=BLACK, linewidth=0.8)
    width.set_title("Width over the ideal")
    coverage.set_yticks(range(len(groups)), [plain(title) for title in groups])
    coverage.invert_yaxis()
    return plot.finish()


@report.table(
    "headline",
    "Pessi's least coverage and its largest share of misses on one side, over the biases and effects. Widths are "
    "for no bias and no effect, over that of a normal interval which knows the true standard error, and over EDO's.",
)
def headline(run: Run) -> pd.DataFrame:
    """A row for each design."""
    rows = []
    for title, design in run.by("case").items():
        cell = plain_cell(design)
        rows.append(
            {
                "design": title,
                "coverage": least_coverage(design.cells, "pessi"),
                "larger tail": largest_tail(design.cells, "pessi"),
                "width over ideal": width_over_ideal(cell, "pessi"),
                "width over EDO's": cell.mean("pessi", "width") / cell.mean("edo", "width"),
            }
        )
    return pd.DataFrame(rows)


@report.table("coverage", "Each row's least coverage. History and SPE are judged at zero bias only.")
def coverage_table(run: Run) -> pd.DataFrame:
    """A row for each design, and a column for each estimator."""
    unbiased_only = names_that_hold("unbiased")
    return pd.DataFrame(
        {"design": title}
        | {
            name: least_coverage((design.where(shift_sd=0) if name in unbiased_only else design).cells, name)
            for name in run.estimators
        }
        for title, design in run.by("case").items()
    )


def setting(cell: CellResult) -> str:
    """A cell in words."""
    return f"on “{cell['case']}” with a bias of {cell['shift_sd']:g} sd and an effect of {cell['effect']:g}"


def covers(cells: Sequence[CellResult], names: Sequence[str], level: float) -> Verdict:
    """Whether each estimator covers at least `level` in each cell."""
    if not cells:
        raise Missing("the run has no such design")
    return every(
        at_least(f"{setting(cell)}, {label(name)}'s coverage", cell.mean(name, "coverage"), level, percent=True)
        for cell in cells
        for name in names
    )


@report.claim("Pessi's interval covers at least 93.5% in every design, at every bias")
def headline_covers(run: Run) -> Verdict:
    """With and without an effect."""
    return covers(run.cells, ["pessi"], 0.935)


@report.claim("With Gaussian noise it covers at least 94.5%")
def gaussian_covers(run: Run) -> Verdict:
    """In the designs that have neither skew nor events."""
    gaussian = [cell for cell in run.cells if not cell.problem.skew and cell.problem.event_rate is None]
    return covers(gaussian, ["pessi"], 0.945)


@report.claim("It misses on one side at most 6% of the time")
def tails_are_small(run: Run) -> Verdict:
    """Misses that all fall on one side would be false wins, or false losses."""
    return every(
        at_most(
            f"{setting(cell)}, the share of intervals {side} the truth", cell.mean("pessi", tail), 0.06, percent=True
        )
        for cell in run.cells
        for tail, side in TAILS.items()
    )


@report.claim("EDO and the other weight rules cover at least 93.5% too")
def other_rules_cover(run: Run) -> Verdict:
    """In every design and at every bias."""
    return covers(run.cells, OTHER_RULES, 0.935)


@report.claim("History and SPE cover at least 93.5% if the history is unbiased")
def unbiased_rows_cover(run: Run) -> Verdict:
    """They promise nothing at other biases."""
    return covers(run.where(shift_sd=0).cells, names_that_hold("unbiased"), 0.935)


@report.claim("The bounded-bias interval covers at least 93.5% when the bias is at its bound")
def bounded_covers(run: Run) -> Verdict:
    """Each cell gives it the true bias as its bound."""
    return covers(run.cells, ["bounded"], 0.935)
