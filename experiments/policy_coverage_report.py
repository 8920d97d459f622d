"""Assumption 2 of Fan et al.: only the best arm has to be logged, with probability ζ."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS
from policy_worst import over_log, worst_subopt

from sim.policy.theory.floor import minimax_slope
from sim.report import Measured, Missing, Plot, Report, Run, Verdict, at_least, at_most, between, both, every
from sim.report.rates import WorstCase

report = Report(
    "NW-LCB: the logger's coverage",
    "Is ζ·n the effective sample size, and does pessimism matter when a bad arm is almost never logged?",
    axes=("problem", "zeta", "n", "cells", "gap"),
    looks=LOOKS,
)


def by_zeta(run: Run) -> dict[float, WorstCase]:
    """NW-LCB's worst case on the hard family, from the largest ζ down."""
    groups = run.where(problem="cell_family").by("zeta")
    return {zeta: worst_subopt(family, "nwlcb") for zeta, family in sorted(groups.items(), reverse=True)}


def rare(run: Run, estimator: str) -> WorstCase:
    """An estimator's worst case over the gap, when the worse arm is rare."""
    gaps = run.where(problem="rare_arm")
    gaps.along("n", least=2)
    return worst_subopt(gaps, estimator, member="gap")


@report.figure("zeta", "NW-LCB's worst case over the hard family. Against ζ·n the curves should coincide.")
def zeta(run: Run) -> Figure:
    """The same curves against n, and against ζ·n."""
    plot = Plot(2, 2, sharey=True, height=3)
    for zeta, worst in by_zeta(run).items():
        for axes, scale in zip(plot.axes, (1, zeta), strict=True):
            plot.curve(axes, f"ζ = {zeta:g}", scale * np.array(worst.sizes), worst.values)
    for axes, name in zip(plot.axes, ("n", "ζ·n"), strict=True):
        axes.set_xlabel(name)
        plot.log(axes)
    return plot.finish(ylabel="worst-case SubOpt")


@report.figure("rare_arm", "The worse arm has two rows on average, whatever n is. The worst case is over the gap.")
def rare_arm(run: Run) -> Figure:
    """Each estimator's worst case against n."""
    plot = Plot(height=3)
    for name in run.estimators:
        plot.curve(plot.axes[0], name, (worst := rare(run, name)).sizes, worst.values)
    plot.log(plot.axes[0], "x")
    return plot.finish("logged rows n", "worst-case SubOpt")


@report.table("zeta", "NW-LCB's worst-case SubOpt.")
def zeta_table(run: Run) -> pd.DataFrame:
    """A row for each ζ and n."""
    return pd.DataFrame(
        {"zeta": zeta, "n": n, "zeta·n": zeta * n, "subopt": value}
        for zeta, worst in by_zeta(run).items()
        for n, value in zip(worst.sizes, worst.values, strict=True)
    )


def by_effective_size(run: Run) -> dict[float, dict[float, Measured]]:
    """NW-LCB's worst cases, by ζ·n and then by ζ."""
    found: dict[float, dict[float, Measured]] = {}
    for zeta, worst in by_zeta(run).items():
        for n, value in zip(worst.sizes, worst.trusted().values, strict=True):
            found.setdefault(zeta * n, {})[zeta] = value
    return found


@report.claim("The rate is in ζ·n: at every ζ the worst case falls at least as fast as the theorem says, within 0.05")
def slopes(run: Run) -> Verdict:
    """Check the slope in n / log n at every ζ."""
    family = run.where(problem="cell_family").cells[0].problem
    theory = minimax_slope(family.dim, family.alpha, family.beta)
    return every(
        at_most(f"slope at ζ = {zeta:g}", worst.trusted().slope(over_log), theory + 0.05)
        for zeta, worst in by_zeta(run).items()
    )


@report.claim("A stronger reading: at equal ζ·n, worst cases differ by a factor of 1.5 at most")
def collapse(run: Run) -> Verdict:
    """Compare each ζ with the largest one at the same ζ·n."""
    return every(
        between(
            f"ζ = {zeta:g} over ζ = {max(worst):g} at ζ·n = {size:g}", worst[zeta] / worst[max(worst)], 1 / 1.5, 1.5
        )
        for size, worst in by_effective_size(run).items()
        for zeta in worst
        if zeta < max(worst)
    )


@report.claim("With a bad arm almost never logged, NW-LCB's worst case falls with n and greedy's does not")
def rare_arm_claim(run: Run) -> Verdict:
    """Compare each rule's worst case at the last n with that at the first."""
    lcb, greedy = rare(run, "nwlcb").values, rare(run, "greedy").trusted().values
    if not lcb[0].value:
        raise Missing("NW-LCB made no mistake at the smallest n")
    return both(
        at_most("NW-LCB, last n over first", lcb[-1] / lcb[0], 0.5), at_least("greedy", greedy[-1] / greedy[0], 0.5)
    )
