"""Theorem 1 of Fan et al., with the worst case over rewards and loggers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from policy_looks import LOOKS
from policy_worst import Setting, settings

from sim.report import OURS, Measured, Missing, Plot, Report, Run, Verdict, at_least, at_most, between, every, label
from sim.report.rates import Rate, rate_table, rate_verdict

report = Report(
    "Theorem 1: how fast NW-LCB learns, and whether any rule is faster",
    "When the logger need only cover the best arm, does NW-LCB's worst-case SubOpt fall as n^(−β / (2β + α + d)), "
    "and can no rule do better?",
    axes=("dim", "alpha", "beta", "arms", "zeta", "sigma", "n", "member", "cells", "rows", "gap"),
    looks=LOOKS,
    design="The theorem is about a worst case, so at each n we take the largest SubOpt over four kinds of hard reward "
    "and logger. The theorem is asymptotic and hides logarithms: we fit slopes against n / log n, and the tolerances "
    "are ours.",
    source=OURS,
    own_rate_claims=("nwlcb",),
)
TOLERANCES = {"floor": 0.02, "ceiling": 0.03}  # on either side of the theorem's slope
SHARP_OVER_FLOOR, SHARP_OVER_NWLCB = 2.5, 0.6
BLIND_CONTROLS = ("coin", "fixed")
MEMBERS = {
    "rare": "A rare arm may be best: pessimism costs",
    "even": "Arms are logged alike: pessimism is idle",
    "ramp": "Only the best arm is logged: pessimism pays",
    "flat": "A bad arm has a few rows: pessimism pays",
}


def worst_cases(run: Run, names: Sequence[str], panels: Sequence[Setting]) -> Figure:
    """These curves against n, with a panel for each setting."""
    run.along("n", least=2)
    plot = Plot(len(panels), height=3)
    for axes, setting in zip(plot.axes, panels, strict=True):
        for name in (name for name in names if name in setting.rates):
            plot.curve(axes, name, setting.rates[name].sizes, setting.rates[name].values)
        if "nwlcb" in setting.rates:
            rate = setting.rates["nwlcb"]
            note = f"Slope in n / log n:\nNW-LCB's {rate.slope.value:.2f}\nthe theorem's {rate.theory:.2f}"
            note = note.replace(" -", " −")
            if rate.obstacle is not None:
                note = "This run is too small to judge a slope"
            axes.text(0.03, 0.03, note, transform=axes.transAxes, size=8)
        axes.set_title(setting.title)
        axes.set_ylim(bottom=setting.rates["floor"].values[-1].value / 2.5)
        plot.log(axes)
        axes.xaxis.set_major_locator(LogLocator())  # more ticks would run into each other
    return plot.finish("logged rows n", "worst-case SubOpt")


@report.figure(
    "headline",
    "The worst-case loss as the log grows, in the setting where NW-LCB is furthest from the theorem's rate. Greedy is "
    "the same rule without pessimism, Sharp is our variant, and no rule can be below the floor. A fixed bandwidth "
    "never adapts to n, yet it can be a little better at these sizes.",
    source="Theorem 1, on our instances",
)
def headline(run: Run) -> Figure:
    """One panel of the main figure, without the ceiling."""
    furthest = max(settings(run), key=shortfall)
    return worst_cases(run, ["greedy", "fixed", "nwlcb", "sharp", "floor"], [furthest])


def shortfall(setting: Setting) -> float:
    """How much flatter NW-LCB's slope is than the theorem's."""
    if "nwlcb" not in setting.rates:
        raise Missing("the run has no nwlcb")
    return setting.rates["nwlcb"].slope.value - setting.family.minimax_slope


@report.figure(
    "rates",
    "The worst case over rewards and loggers. Theorem 1 says that no rule is below the floor, that NW-LCB is below "
    "its ceiling, and that both fall at one rate. The instances and the sharp rule are ours. Slopes are in n / log n.",
    source="Theorem 1, on our instances",
)
def main_figure(run: Run) -> Figure:
    """Every estimator but the two blind controls."""
    return worst_cases(
        run, ["ceiling", *(name for name in run.estimators if name not in BLIND_CONTROLS), "floor"], settings(run)
    )


@report.figure(
    "members",
    "Our four kinds of instance, in the first setting. The floor is that of the whole class, which the first kind "
    "attains. Below the dotted line the scale is linear, so that it can show 0.",
)
def members(run: Run) -> Figure:
    """The worst case within each kind of member."""
    run.along("n", least=2)
    setting = settings(run)[0]
    floor = setting.rates["floor"]
    linear_below = 10 ** np.floor(np.log10(floor.values[-1].value / 2))
    kinds = setting.by_member()
    plot = Plot(len(kinds), 2, sharex=True, sharey=True)
    for axes, (member, rates) in zip(plot.axes, kinds.items(), strict=True):
        for name in (name for name in rates if name not in BLIND_CONTROLS):
            plot.curve(axes, name, rates[name].sizes, rates[name].values)
        plot.curve(axes, "floor", floor.sizes, floor.values)
        axes.axhline(linear_below, color="0.6", linestyle=":", linewidth=0.8)
        axes.set_title(MEMBERS[member])
        plot.log(axes, "x")
    plot.axes[0].set_yscale("symlog", linthresh=linear_below, linscale=0.4)
    plot.axes[0].set_ylim(-linear_below / 3, 2 * plot.axes[0].get_ylim()[1])
    plot.axes[0].yaxis.set_major_formatter("{x:g}")
    return plot.finish(f"logged rows n, at {setting.name}", "worst-case SubOpt")


@report.figure("controls", "Our controls, which the check of the rate must reject, beside NW-LCB and the floor.")
def controls(run: Run) -> Figure:
    """The three rules that do not converge."""
    return worst_cases(run, ["nwlcb", "greedy", *BLIND_CONTROLS, "floor"], settings(run))


def largest_over_floor(setting: Setting, rate: Rate) -> Measured:
    """Over n. What is left of 0 after rounding counts as 0."""
    ratio = max(setting.over_floor(rate).values(), key=float)
    return Measured.exact(0) if abs(ratio.value) < 1e-9 else ratio


@report.table("over_floor", "The largest ratio to the floor over n, for each kind of instance.")
def over_floor(run: Run) -> pd.DataFrame:
    """A row for each setting and kind of member."""
    return pd.DataFrame(
        {"setting": setting.name, "member": member}
        | {label(name): largest_over_floor(setting, rate) for name, rate in rates.items()}
        for setting in settings(run)
        for member, rates in setting.by_member().items()
    )


@report.table(
    "rates",
    "Slopes with 95% intervals, and the largest ratio to the floor over n. A rule's verdict is one-sided, "
    "and those of the floor and the ceiling are two-sided.",
)
def rates(run: Run) -> pd.DataFrame:
    """The table of any rate check, with the floor, the ceiling and `over_floor`."""
    pairs = [(setting, rate) for setting in settings(run) for rate in setting.rates.values()]
    table = rate_table(rate for _, rate in pairs)
    table["verdict"] = [slope_verdict(setting, rate).verdict for setting, rate in pairs]
    table["over_floor"] = [largest_over_floor(setting, rate).value for setting, rate in pairs]
    return table


def slope_verdict(setting: Setting, rate: Rate) -> Verdict:
    """A rule may fall faster than the theorem says. The floor and the ceiling may not."""
    if rate.estimator not in TOLERANCES or rate.obstacle is not None or rate.theory is None:
        return rate_verdict(rate, setting.name)
    tolerance = TOLERANCES[rate.estimator]
    what = f"At {setting.name}, the {rate.estimator}'s slope"
    return between(what, rate.slope, rate.theory - tolerance, rate.theory + tolerance)


def slopes(run: Run, name: str) -> Verdict:
    """Check one curve's slope in every setting."""
    return every(slope_verdict(setting, setting.trusted(name)) for setting in settings(run))


@report.claim("Upper bound: NW-LCB's worst case falls at the theorem's rate, or at most 0.05 flatter", "Theorem 1")
def upper_bound(run: Run) -> Verdict:
    """Check NW-LCB's slope."""
    return slopes(run, "nwlcb")


@report.claim("Upper bound: the ceiling that Lemma 1 gives falls at the theorem's rate, to within 0.03", "Theorem 1")
def ceiling(run: Run) -> Verdict:
    """Check the ceiling's slope."""
    return slopes(run, "ceiling")


@report.claim(
    "Upper bound: NW-LCB, told neither α nor ζ, stays below that ceiling", "Theorem 1 and the remark after it"
)
def below_the_ceiling(run: Run) -> Verdict:
    """Check every setting and n."""
    return every(
        at_most(f"At {setting.name} and n = {n:,}, NW-LCB's share of its ceiling", ratio, 1)
        for setting in settings(run)
        for n, ratio in setting.ratios("nwlcb", "ceiling").items()
    )


@report.claim("Lower bound: the Bayes floor falls at the theorem's rate, to within 0.02", "Theorem 1")
def lower_bound(run: Run) -> Verdict:
    """Check the floor's slope."""
    verdict = slopes(run, "floor")
    if verdict.verdict == "fails":
        return verdict.noting("the rate is a limit, so try leaving problem.n and problem.sigma unset")
    return verdict


def against_floor(run: Run, name: str, low: float, high: float) -> Iterator[Verdict]:
    """For each setting and n, whether the ratio to the floor is from `low` to `high`."""
    for setting in settings(run):
        for n, ratio in setting.ratios(name, "floor").items():
            yield between(f"At {setting.name} and n = {n:,}, the ratio of {label(name)} to the floor", ratio, low, high)


@report.claim("Lower bound: no rule's worst case is below the floor", "Theorem 1")
def above_the_floor(run: Run) -> Verdict:
    """Check every estimator, setting and n."""
    return every(verdict for name in run.estimators for verdict in against_floor(run, name, 1, np.inf))


@report.claim("NW-LCB's slope flattens as the transfer exponent α grows", "Theorem 1")
def flattens(run: Run) -> Verdict:
    """Compare the settings that are neighbours in α, and have the same d, β and ζ."""
    groups = run.by("dim", "beta", "zeta").values()
    return every(
        at_least(
            f"At {high.name}, the amount by which the slope is flatter than at α = {low.family.alpha:g}",
            high.trusted("nwlcb").slope - low.trusted("nwlcb").slope,
            0,
        )
        for group in groups
        for low, high in pairwise(sorted(settings(group), key=lambda setting: setting.family.alpha))
        if low.family.alpha < high.family.alpha
    )


@report.claim("The sharp rule's worst case is at most 2.5 times the floor")
def sharp_near_the_floor(run: Run) -> Verdict:
    """Check every setting and n."""
    return every(against_floor(run, "sharp", -np.inf, SHARP_OVER_FLOOR))


@report.claim("At d = 1, α = 0, ζ = 1/16 and the largest n, the sharp rule has at most 0.6 of NW-LCB's worst")
def sharp_beats_nwlcb(run: Run) -> Verdict:
    """Check the setting in which NW-LCB pays most for its caution."""
    verdicts = []
    for setting in settings(run.where(dim=1, alpha=0, zeta=1 / 16)):
        ratios = setting.ratios("sharp", "nwlcb")
        if not ratios:
            raise Missing("the two rules have no size in common")
        n = max(ratios)
        verdicts.append(at_most(f"At n = {n:,}, the sharp rule's share of NW-LCB's", ratios[n], SHARP_OVER_NWLCB))
    return every(verdicts)


@report.finding
def rate_found(run: Run) -> str:
    """In how many settings NW-LCB is seen to keep the theorem's rate, and greedy to miss it."""
    everywhere = settings(run)
    nwlcb, greedy = (
        [rate_verdict(setting.trusted(name)).verdict for setting in everywhere] for name in ("nwlcb", "greedy")
    )
    if set(nwlcb) == {"inconclusive"}:
        return ""
    text = f"NW-LCB's worst case keeps to the theorem's rate in {nwlcb.count('holds')} of {len(everywhere)} settings"
    for outcome, words in (("fails", "falls more slowly in"), ("inconclusive", "the evidence is inconclusive in")):
        if outcome in nwlcb:
            text += f", and {words} {nwlcb.count(outcome)}"
    if "fails" in greedy:
        misses = "all" if set(greedy) == {"fails"} else greedy.count("fails")
        text += f". Without its pessimism, it misses that rate in {misses} of them"
    return f"{text}."


@report.finding
def distance_from_the_floor(run: Run) -> str:
    """The largest ratios over all settings and sizes."""
    if above_the_floor(run).verdict != "holds":
        return ""
    nwlcb, sharp = (
        max(ratio for setting in settings(run) for ratio in setting.ratios(name, "floor").values())
        for name in ("nwlcb", "sharp")
    )
    return (
        "No rule that we tried beats the floor, which is the exact lower bound on our instances. In these settings "
        f"NW-LCB loses up to {nwlcb.value:.1f} times as much, and Sharp, our variant of it, "
        f"up to {sharp.value:.1f} times."
    )
