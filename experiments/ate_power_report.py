"""For planning: how many units does the history save?"""

from itertools import product

import pandas as pd
from ate_looks import LOOKS
from matplotlib.figure import Figure

from sim.report import OURS, Measured, Missing, Plot, Report, Run, Verdict, at_least, at_most, every, label, said
from sim.report.looks import BLACK
from sim.solving import solve

report = Report(
    "How many units the history saves",
    "How many units does an experiment need for 80% power, and is the 5% level kept when the history is biased?",
    axes=("effect", "shift", "n"),
    looks=LOOKS,
    design="Experiments of several sizes, with and without an effect, and a larger history that is shifted either way. "
    "A test rejects when its 95% interval excludes zero.",
    source=OURS,
)
POWER = 0.8
ALPHA = 0.05


def alternative(run: Run) -> Run:
    """The cells with the largest effect."""
    if not (effect := max(run.by("effect"), key=abs)):
        raise Missing("the run has no effect to detect")
    return run.where(effect=effect)


@report.figure(
    "power",
    "Above, the chance of detecting the effect; below, of a false discovery, where SPE can be off the scale. "
    "Bounded bias assumes a shift of at most 0.2. The table has Capped and Minimax too.",
)
def power(run: Run) -> Figure:
    """A row of panels for each effect, at the least, the middle and the largest shift."""
    effects = sorted(run.by("effect"), key=abs, reverse=True)
    shifts = sorted(run.by("shift"))
    shifts = shifts if len(shifts) <= 3 else [shifts[0], shifts[len(shifts) // 2], shifts[-1]]
    plot = Plot(len(effects) * len(shifts), len(shifts), sharex=True, sharey="row", height=2.4)
    for axes, (effect, shift) in zip(plot.axes, product(effects, shifts), strict=True):
        cells = run.where(effect=effect, shift=shift).along("n", least=2)
        for name in (name for name in run.estimators if name not in ("capped", "minimax")):
            plot.curve(axes, name, [cell["n"] for cell in cells], [cell.mean(name, "rejection") for cell in cells])
        axes.axhline(POWER if effect else ALPHA, color=BLACK, linewidth=0.8)
        truth = f"An effect of {effect:g}" if effect else "No effect"
        history = f"history shifted by {shift:g}".replace("-", "−") if shift else "unbiased history"
        axes.set(title=f"{truth}, {history}", ylim=(0, 1 if effect else 0.15))
    return plot.finish("experiment's rows n", "share of intervals that exclude zero")


def units(run: Run, name: str) -> Measured | None:
    """The n for 80% power, if the sizes span it."""
    try:
        return solve(run, name, key="n", metric="rejection", equals=POWER).root
    except Missing:
        return None


@report.table(
    "units", "Units needed for 80% power; blank where the sizes do not span it. SPE's test is valid at shift 0 only."
)
def units_table(run: Run) -> pd.DataFrame:
    """A row for each shift, at the largest effect."""
    groups = sorted(alternative(run).by("shift").items())
    return pd.DataFrame(
        {"shift": shift} | {name: units(group, name) for name in run.estimators} for shift, group in groups
    )


def saves(run: Run, name: str) -> Verdict:
    """Whether an estimator needs fewer units than EDO, with an unbiased history."""
    unbiased = alternative(run).where(shift=0)
    needed = units(unbiased, name)
    alone = units(unbiased, "edo")
    if needed is None or alone is None:
        raise Missing("the sizes do not span 80% power")
    return at_least("the share of EDO's units that it saves", 1 - needed / alone, 0, percent=True)


report.claim("With an unbiased history, Pessi needs fewer units than EDO")(lambda run: saves(run, "pessi"))
report.claim("With an unbiased history, a stated bound on the bias saves units")(lambda run: saves(run, "bounded"))


@report.finding
def units_needed(run: Run) -> str:
    """With an unbiased history."""
    alone, pessi, bounded = (units(alternative(run).where(shift=0), name) for name in ("edo", "pessi", "bounded"))
    if alone is None or pessi is None or bounded is None:
        return ""
    return (
        f"For 80% power, the experiment alone needs {said(alone)} units. With an unbiased history Pessi needs "
        f"{said(pessi)}, and the interval with a stated bound on the bias needs {said(bounded)}."
    )


@report.claim("The calibrated tests' type-I error is at most 6.5% at every size and shift")
def level(run: Run) -> Verdict:
    """Checked in the cells without an effect."""
    return every(
        at_most(
            f"at n = {cell['n']} and a shift of {cell['shift']:g}, {label(name)}'s type-I error",
            cell.mean(name, "rejection"),
            0.065,
            percent=True,
        )
        for cell in run.where(effect=0).cells
        for name in ("edo", "pessi", "capped", "minimax")
    )
