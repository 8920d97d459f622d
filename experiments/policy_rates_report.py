"""Theorem 1 of Fan et al., on the family of instances that attains it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS
from policy_worst import over_log, worst_subopt

from sim.policy.theory.floor import bayes_floor, minimax_slope
from sim.report import Measured, Missing, Plot, Report, Run, Verdict, at_least, at_most, between, both, every, label
from sim.report.rates import slope_against

report = Report(
    "NW-LCB: the minimax rate",
    "Does NW-LCB's worst-case SubOpt fall as n^(−β / (2β + α + d)), and can no rule do better?",
    axes=("dim", "alpha", "beta", "sigma", "n", "cells"),
    looks=LOOKS,
)
SLOPE_TOLERANCE, FLOOR_TOLERANCE, MOST_OVER_FLOOR = 0.05, 0.02, 3


@dataclass(frozen=True)
class Setting:
    """The part of a run with one dimension, shift, smoothness and noise."""

    dim: int
    alpha: float
    beta: float
    run: Run
    name: str

    @property
    def theory(self) -> float:
        """The theorem's slope."""
        return minimax_slope(self.dim, self.alpha, self.beta)

    @property
    def floors(self) -> dict[int, float]:
        """The Bayes floor at each n."""
        families = {n: replace(at_n.cells[0].problem, cells=1) for n, at_n in sorted(self.run.by("n").items())}
        return {n: bayes_floor(family).risk for n, family in families.items()}

    def slope(self, estimator: str) -> Measured:
        """An estimator's slope in n / log n, or the floor's in n."""
        if estimator == "floor":
            return slope_against(list(self.floors), list(map(Measured.exact, self.floors.values())))
        return worst_subopt(self.run, estimator).slope(over_log)

    def over_floor(self, estimator: str) -> dict[int, Measured]:
        """An estimator's worst case over the floor, at each n."""
        worst = worst_subopt(self.run, estimator).trusted()
        return {n: value / floor for (n, floor), value in zip(self.floors.items(), worst.values, strict=True)}


def settings(run: Run) -> list[Setting]:
    """Split a run into its settings."""
    groups = run.by("dim", "alpha", "beta", "sigma")
    sigma_varies = len(run.by("dim", "alpha", "beta")) < len(groups)
    found = []
    for (dim, alpha, beta, sigma), part in groups.items():
        name = f"d = {dim}, α = {alpha:g}, β = {beta:g}"
        if sigma_varies:
            name += f", σ = {sigma:g}"
        found.append(Setting(dim=dim, alpha=alpha, beta=beta, run=part, name=name))
    return found


def draw(run: Run, hidden: tuple[str, ...]) -> Figure:
    """Worst cases against n, with a panel for each setting, and without the `hidden` estimators."""
    run.along("n", least=2)
    plot = Plot(len(panels := settings(run)), sharex=True)
    for axes, setting in zip(plot.axes, panels, strict=True):
        for name in (name for name in run.estimators if name not in hidden):
            worst = worst_subopt(setting.run, name)
            plot.curve(axes, name, worst.sizes, worst.values, zorder=3 if name == "nwlcb" else 2)
        sizes = np.array(list(setting.floors))
        plot.line(axes, "floor", sizes, list(setting.floors.values()))
        if "nwlcb" in run.estimators:
            guide = (sizes / np.log(sizes)) ** setting.theory
            level = np.exp(np.mean(np.log([each.value for each in worst_subopt(setting.run, "nwlcb").values] / guide)))
            plot.line(axes, "Theorem's slope", sizes, 1.25 * level * guide, color="0.3", linestyle=":", linewidth=1.1)
            note = f"NW-LCB {setting.slope('nwlcb').value:.3f}\ntheory {setting.theory:.3f}".replace(" -", " −")
            axes.text(0.03, 0.04, note, transform=axes.transAxes, size=8)
        axes.set_title(setting.name)
        plot.log(axes)
    return plot.finish("logged rows n", "worst-case SubOpt")


CAPTION = "Worst case over the family. The dotted line has the theorem's slope in n / log n, at an arbitrary height."
report.figure("rates", CAPTION)(partial(draw, hidden=("coin", "fixed")))
report.figure("controls", "The same with two controls: a coin flip, and a fixed bandwidth.")(
    partial(draw, hidden=("greedy",))
)


@report.table("over_floor", "NW-LCB's slope, and the range over n of each worst case's ratio to the floor.")
def over_floor(run: Run) -> pd.DataFrame:
    """A row for each setting."""

    def span(setting: Setting, name: str) -> str:
        ratios = [ratio.value for ratio in setting.over_floor(name).values()]
        return f"{min(ratios):.2f} to {max(ratios):.2f}"

    return pd.DataFrame(
        {"setting": each.name, "theory": each.theory, "floor slope": each.slope("floor").value}
        | {"nwlcb slope": each.slope("nwlcb")}
        | {f"{name} / floor": span(each, name) for name in run.estimators}
        for each in settings(run)
    )


@report.table("rates")
def rates(run: Run) -> pd.DataFrame:
    """Every slope with its interval, for rates.csv."""
    rows = [
        (each.dim, each.alpha, each.beta, name, (slope := each.slope(name)).value, *slope.interval(), each.theory)
        for each in settings(run)
        for name in (*run.estimators, "floor")
    ]
    columns = ["dim", "alpha", "beta", "estimator", "slope", "slope_low", "slope_high", "theory"]
    return pd.DataFrame(rows, columns=columns)


def slopes(run: Run, name: str, tolerance: float) -> Iterator[Verdict]:
    """For each setting, whether the slope is within `tolerance` of the theorem's."""
    sizes = run.by("n")
    if max(sizes) < 64 * min(sizes):
        raise Missing("a rate is judged over a 64-fold range of n or more")
    for each in settings(run):
        if name != "floor":
            worst_subopt(each.run, name).trusted()
        limits = each.theory - tolerance, each.theory + tolerance
        yield between(f"{label(name)}'s slope at {each.name}", each.slope(name), *limits)


def ratios(run: Run, name: str, low: float, high: float) -> Iterator[Verdict]:
    """For each setting and n, whether the ratio to the floor is from `low` to `high`."""
    for each in settings(run):
        for n, ratio in each.over_floor(name).items():
            yield between(f"{label(name)} / floor at {each.name}, n = {n:,}", ratio, low, high)


def attains_the_rate(run: Run, name: str) -> Verdict:
    """Both checks: the slope, and the ratio to the floor."""
    level = every(ratios(run, name, 1, MOST_OVER_FLOOR))
    return both(every(slopes(run, name, SLOPE_TOLERANCE)), level)


@report.claim("Upper bound: NW-LCB's worst case falls with the theorem's slope, to within 0.05")
def upper_bound(run: Run) -> Verdict:
    """Check NW-LCB's slope in every setting."""
    return every(slopes(run, "nwlcb", SLOPE_TOLERANCE))


@report.claim("Lower bound: the Bayes floor falls with the theorem's slope, to within 0.02")
def lower_bound(run: Run) -> Verdict:
    """Check the floor's slope in every setting."""
    return every(slopes(run, "floor", FLOOR_TOLERANCE))


@report.claim("Lower bound: no rule's worst case is below the floor")
def above_the_floor(run: Run) -> Verdict:
    """Check every estimator, setting and n."""
    return every(verdict for name in run.estimators for verdict in ratios(run, name, 1, np.inf))


@report.claim("NW-LCB's slope flattens as the transfer exponent α grows")
def flattens(run: Run) -> Verdict:
    """Compare the settings that are neighbours in α."""
    ordered = sorted(settings(run), key=lambda each: (each.dim, each.beta, each.alpha))
    return every(
        at_least(f"slope at {high.name} less that at α = {low.alpha:g}", high.slope("nwlcb") - low.slope("nwlcb"), 0)
        for low, high in pairwise(ordered)
        if (low.dim, low.beta) == (high.dim, high.beta) and low.alpha < high.alpha
    )


@report.claim("One rule, told neither α nor ζ, stays between 1 and 3 times the floor in every setting")
def adaptive(run: Run) -> Verdict:
    """Check that all settings ran the same rule, and then its ratios."""
    if "nwlcb" not in run.estimators:
        raise Missing("the run has no nwlcb")
    rules = {repr(result.cell.estimator_specs.get("nwlcb")) for result in run.cells}
    if len(rules) > 1:
        return at_most("configurations of NW-LCB among the settings", len(rules), 1)
    return every(ratios(run, "nwlcb", 1, MOST_OVER_FLOOR))


report.claim("The same checks reject a coin flip")(lambda run: attains_the_rate(run, "coin").negated())
report.claim("The same checks reject a fixed bandwidth of 0.1")(lambda run: attains_the_rate(run, "fixed").negated())
