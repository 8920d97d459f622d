"""Assumption 2 of Fan et al.: only the best arm has to be logged, with probability ζ."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS
from policy_worst import Setting, settings, worst_subopt

from sim.report import (
    OURS,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Source,
    Verdict,
    at_least,
    at_most,
    between,
    both,
    every,
    label,
)
from sim.report.rates import WorstCase, rate_verdict

report = Report(
    "Theorem 1: when an action is rarely logged",
    "Is ζ·n the effective sample size, what does pessimism cost when the best arm is rare, and what does it buy "
    "when a bad arm is?",
    axes=("problem", "shared_design", "zeta", "n", "cells", "gap"),
    looks=LOOKS,
    design="The theorem's bound depends on the logger only through ζ·n. On the hard instances we lower ζ and raise n "
    "to match. In a second instance, the worse arm has only a few rows however long the log is.",
    source=OURS,
)
SHOWN = {"greedy": "Greedy: ζ·n decides", "nwlcb": "NW-LCB: the rest is its pessimism", "ceiling": "NW-LCB's ceiling"}


class Point(NamedTuple):
    """The worst cases on the hard family at one ζ and n."""

    zeta: float
    n: float
    worst: dict[str, Measured]  # by estimator, with the floor and the ceiling
    bound: float  # the theorem's (ζ·n / log n)^slope, without its constant

    @property
    def name(self) -> str:
        """Where it is, in words."""
        return f"ζ = {self.zeta:g} and ζ·n = {self.zeta * self.n:,.0f}"


def by_zeta(run: Run) -> list[Setting]:
    """The hard family, from the largest ζ down."""
    return sorted(settings(run.where(problem="cell_family")), key=lambda setting: -setting.family.zeta)


def points(run: Run) -> list[Point]:
    """From the largest ζ down."""
    found = []
    for setting in by_zeta(run):
        zeta, curves = setting.family.zeta, [setting.trusted(name) for name in setting.rates]
        for n in setting.rates["floor"].sizes:
            worst = {rate.estimator: rate.values[rate.sizes.index(n)] for rate in curves}
            found.append(Point(zeta, n, worst, bound=(zeta * n / np.log(n)) ** setting.family.minimax_slope))
    return found


def pairs(run: Run, *needed: str) -> list[tuple[Point, Point]]:
    """Each point, with the one of the same ζ·n at the largest ζ."""
    everywhere = points(run)
    for name in set(needed) - set(everywhere[0].worst):
        raise Missing(f"the run has no {name}")
    evenest = {round(point.zeta * point.n): point for point in everywhere if point.zeta == everywhere[0].zeta}
    rarer = [point for point in everywhere if point.zeta < everywhere[0].zeta]
    return [(point, evenest[size]) for point in rarer if (size := round(point.zeta * point.n)) in evenest]


def rare(run: Run, estimator: str) -> WorstCase:
    """An estimator's worst case over the gap, when the worse arm is rare."""
    gaps = run.where(problem="rare_arm")
    gaps.along("n", least=2)
    return worst_subopt(gaps, estimator, member="gap")


@report.figure(
    "zeta",
    "The worst case when an arm that may be best is logged with probability ζ. Theorem 1 bounds NW-LCB through its "
    "ceiling, with one constant for every ζ. Greedy's curves nearly coincide, so the spread of NW-LCB's is the price "
    "of pessimism.",
    source="Theorem 1 and Assumption 2, on our instances",
)
def zeta(run: Run) -> Figure:
    """A panel for each curve, against ζ·n."""
    families = by_zeta(run)
    shown = [name for name in SHOWN if name in families[0].rates]
    if not shown:
        raise Missing("the run has neither nwlcb nor greedy")
    plot = Plot(len(shown), sharey=True, height=3)
    for axes, name in zip(plot.axes, shown, strict=True):
        for setting in families:
            rate, zeta = setting.rates[name], setting.family.zeta
            plot.curve(axes, f"ζ = {zeta:g}", zeta * np.array(rate.sizes), rate.values)
        floor = families[0].rates["floor"]
        plot.curve(axes, "floor", families[0].family.zeta * np.array(floor.sizes), floor.values)
        axes.set_title(SHOWN[name])
    for axes in plot.axes:
        plot.log(axes)
    return plot.finish("rows of the rarer arm, ζ·n", "worst-case SubOpt")


@report.figure("rare_arm", "Our instance: the worse arm has two rows on average. The worst case is over the gap.")
def rare_arm(run: Run) -> Figure:
    """Each estimator's worst case against n."""
    plot = Plot(height=3)
    for name in run.estimators:
        plot.curve(plot.axes[0], name, (worst := rare(run, name)).sizes, worst.values)
    plot.log(plot.axes[0], "x")
    return plot.finish("logged rows n", "worst-case SubOpt")


@report.table("zeta", "Each worst case over the floor.")
def zeta_table(run: Run) -> pd.DataFrame:
    """A row for each ζ and n."""
    return pd.DataFrame(
        {"zeta": point.zeta, "n": point.n, "zeta·n": point.zeta * point.n, "floor": point.worst["floor"].value}
        | {label(name): value / point.worst["floor"] for name, value in point.worst.items() if name != "floor"}
        for point in points(run)
    )


@report.table("price", "NW-LCB's worst case over that at the largest ζ and the same ζ·n, as a product of two parts.")
def price_table(run: Run) -> pd.DataFrame:
    """Greedy's ratio is what the rarity costs any rule. The rest is the price of pessimism."""
    rows = []
    for point, even in pairs(run, "nwlcb", "greedy"):
        gap, shared = (point.worst[name] / even.worst[name] for name in ("nwlcb", "greedy"))
        parts = {"NW-LCB's gap": gap, "greedy's gap": shared, "price of pessimism": gap / shared}
        rows.append({"zeta": point.zeta, "zeta·n": point.zeta * point.n} | parts)
    if not rows:
        raise Missing("no two values of ζ share a ζ·n")
    return pd.DataFrame(rows)


@report.claim("At every ζ, NW-LCB's worst case falls at the theorem's rate, or at most 0.05 flatter", "Theorem 1")
def slopes(run: Run) -> Verdict:
    """Check the slope in n / log n at every ζ."""
    return every(rate_verdict(setting.trusted("nwlcb"), setting.name) for setting in by_zeta(run))


@report.claim(
    "One constant serves every ζ. The ceiling over the theorem's bound in ζ·n / log n does not grow "
    "as ζ falls, to within 10%, and NW-LCB stays below it",
    "Theorem 1",
)
def one_constant(run: Run) -> Verdict:
    """Compare each ζ's constant with that of the largest ζ."""
    constants = every(
        at_most(
            f"At {point.name}, the ratio of the ceiling's constant to that at ζ = {even.zeta:g}",
            (point.worst["ceiling"] / point.bound) / (even.worst["ceiling"] / even.bound),
            1.1,
        )
        for point, even in pairs(run, "nwlcb")
    )
    below = every(
        at_most(f"At {point.name}, NW-LCB's share of its ceiling", point.worst["nwlcb"] / point.worst["ceiling"], 1)
        for point in points(run)
    )
    return both(constants, below)


def collapses(run: Run, name: str) -> Verdict:
    """Whether an estimator's worst cases at equal ζ·n are within a factor of 1.5."""
    return every(
        between(
            f"At {point.name}, the ratio of the worst case to that at ζ = {even.zeta:g}",
            point.worst[name] / even.worst[name],
            1 / 1.5,
            1.5,
        )
        for point, even in pairs(run, name)
    )


report.claim("A rare arm is no harder in itself. At equal ζ·n, greedy's worst cases are within a factor of 1.5")(
    lambda run: collapses(run, "greedy")
)
report.claim(
    "Pessimism is free: at equal ζ·n, NW-LCB's worst cases are within a factor of 1.5",
    Source("a stronger reading than Theorem 1 makes", "reading"),
)(lambda run: collapses(run, "nwlcb"))


@report.claim("With a bad arm almost never logged, NW-LCB's worst case falls with n and greedy's does not")
def rare_arm_claim(run: Run) -> Verdict:
    """Compare each rule's worst case at the last n with that at the first."""
    lcb, greedy = rare(run, "nwlcb").values, rare(run, "greedy").trusted().values
    if not lcb[0].value:
        raise Missing("NW-LCB made no mistake at the smallest n")
    return both(
        at_most("NW-LCB's worst case at the largest n, as a share of that at the smallest,", lcb[-1] / lcb[0], 0.5),
        at_least("Greedy's share", greedy[-1] / greedy[0], 0.5),
    )


@report.finding
def price(run: Run) -> str:
    """What rarity costs NW-LCB and greedy, if NW-LCB's cost is beyond doubt."""
    if collapses(run, "nwlcb").verdict != "fails":
        return ""
    rare, even = max(pairs(run, "nwlcb", "greedy"), key=lambda pair: pair[0].worst["nwlcb"] / pair[1].worst["nwlcb"])
    nwlcb, greedy = (float(rare.worst[name] / even.worst[name]) for name in ("nwlcb", "greedy"))
    return (
        "Pessimism has a price, which the theorem allows: NW-LCB distrusts rare actions. With equally many rows of the "
        f"best action, it loses up to {nwlcb:.1f} times as much if that action is rare (1 row in {1 / rare.zeta:g}) as "
        f"if it is common (1 in {1 / even.zeta:g}). For greedy, that factor is {greedy:.1f}."
    )
