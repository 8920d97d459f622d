"""NW-LCB is told beta, the Hölder constant and the noise level. These results get them wrong."""

import pandas as pd
from matplotlib.figure import Figure

from sim.report import Measured, Plot, Report, Run, Verdict, at_least, at_most, every
from sim.report.rates import WorstCase, slope_against

report = Report(
    "NW-LCB: its constants",
    "Does Lemma 1's bound cover, and what does it cost to tell NW-LCB the wrong smoothness or noise?",
    axes=("problem", "n", "cells", "beta", "sigma"),
)
NAMES = {
    "lemma": "C = 2σ (Lemma 1)",
    "low_noise": "C = σ / 4",
    "low_lipschitz": "Hölder constant / 4",
    "high_lipschitz": "Hölder constant × 4",
    "wrong_beta": "the other β",
}


def families(run: Run) -> dict[float, Run]:
    return run.where(problem="cell_family").by("problem.beta")


def cost(family: Run, name: str) -> dict[int, Measured]:
    right, wrong = WorstCase.of(family, "nwlcb").trusted(), WorstCase.of(family, name).trusted()
    return {n: own / base for n, own, base in zip(right.sizes, wrong.values, right.values, strict=True)}


@report.figure("coverage", "The share of bounds that miss the true mean, on cusp rewards.")
def coverage(run: Run) -> Figure:
    cells, plot = run.where(problem="contextual").along("n", least=2), Plot(height=3)
    for name in run.estimators:
        plot.curve(
            plot.axes[0],
            NAMES.get(name, name),
            [cell["n"] for cell in cells],
            [cell.mean(name, "miss") for cell in cells],
        )
    plot.log(plot.axes[0], "x")
    return plot.finish("logged rows n", "share of bounds that miss")


@report.figure(
    "wrong_constants",
    "Worst case over the hard family. The other β is 0.5 when the true one is 1, and 1 when it is 0.5.",
)
def wrong_constants(run: Run) -> Figure:
    plot = Plot(len(groups := families(run)), 2, height=3.2)
    for axes, (beta, own) in zip(plot.axes, groups.items(), strict=True):
        for name in run.estimators:
            plot.curve(axes, NAMES.get(name, name), (worst := WorstCase.of(own, name)).sizes, worst.values)
        axes.set_title(f"true β = {beta:g}")
        plot.log(axes)
    return plot.finish("logged rows n", "worst-case SubOpt")


@report.table("cost", "Worst-case SubOpt over that with the right constants and C = σ.")
def cost_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"true beta": beta, "told": NAMES.get(name, name)}
        | {f"n = {n:,}": ratio for n, ratio in cost(own, name).items()}
        for beta, own in families(run).items()
        for name in run.estimators
        if name != "nwlcb"
    )


@report.claim("Lemma 1: with C = 2σ, a bound misses with probability at most 2 / n²")
def lemma(run: Run) -> Verdict:
    cells = run.where(problem="contextual").cells
    return every(
        at_most(f"share that miss at n = {cell['n']}", cell.mean("lemma", "miss"), 2 / cell["n"] ** 2) for cell in cells
    )


def widening(run: Run, beta: float) -> Verdict:
    ratios = cost(run.where(problem="cell_family", **{"problem.beta": beta}), "wrong_beta")
    verdict = at_least(
        "slope of its worst case over the right β's", slope_against(list(ratios), list(ratios.values())), 0
    )
    return verdict.noting(f"that ratio is {ratios[max(ratios)]} at n = {max(ratios):,}")


report.claim("Assuming too little smoothness (β = 0.5 for 1) costs rate")(lambda run: widening(run, 1))
report.claim("Assuming too much smoothness (β = 1 for 0.5) costs rate")(lambda run: widening(run, 0.5))
