"""NW-LCB is told beta, the Hölder constant and the noise level. These results get them wrong."""

import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS
from policy_worst import worst_subopt

from sim.report import OURS, Measured, Plot, Report, Run, Verdict, at_least, at_most, every, label, said
from sim.report.looks import GREEN, ORANGE, PINK, RED, SKY, Look
from sim.report.rates import slope_against

WRONG_CONSTANTS = {
    "lemma": Look("C = 2σ (Lemma 1)", ORANGE, "^"),
    "low_noise": Look("C = σ / 4", GREEN, "D"),
    "low_lipschitz": Look("Hölder constant / 4", PINK, "v"),
    "high_lipschitz": Look("Hölder constant × 4", SKY, "P"),
    "wrong_beta": Look("the other β", RED, "X"),
}
report = Report(
    "Lemma 1: the bounds behind NW-LCB, and their constants",
    "Does Lemma 1's bound cover, and what does it cost to tell NW-LCB the wrong smoothness or noise?",
    axes=("problem", "shared_design", "n", "cells", "beta", "sigma"),
    looks=LOOKS | WRONG_CONSTANTS,
    design="The lemma bounds the error of a local average by a bias term and C √(log n / N), for N nearby rows. It "
    "leaves C open, and we test twice the noise's standard deviation σ. We then give NW-LCB one wrong constant at a "
    "time.",
    source=OURS,
)


def families(run: Run) -> dict[float, Run]:
    """The runs on the hard family, by their true β."""
    return run.where(problem="cell_family").by("problem.beta")


def cost(family: Run, name: str) -> dict[int, Measured]:
    """At each n, this estimator's worst case over that with the right constants."""
    right = worst_subopt(family, "nwlcb").trusted()
    wrong = worst_subopt(family, name).trusted()
    return {n: paid / base for n, paid, base in zip(right.sizes, wrong.values, right.values, strict=True)}


@report.figure(
    "coverage",
    "The share of bounds that miss the true mean, on our cusp rewards. Lemma 1 is tested at C = 2σ.",
    "Lemma 1, on our instances",
)
def coverage(run: Run) -> Figure:
    """How often each rule's bounds miss, against n."""
    cells, plot = run.where(problem="contextual").along("n", least=2), Plot(height=3)
    for name in run.estimators:
        plot.curve(plot.axes[0], name, [cell["n"] for cell in cells], [cell.mean(name, "miss") for cell in cells])
    plot.log(plot.axes[0], "x")
    return plot.finish("logged rows n", "share of bounds that miss")


@report.figure(
    "wrong_constants",
    "Our experiment: the worst case over the cells. The other β is 0.5 when the true one is 1, and 1 when it is 0.5.",
)
def wrong_constants(run: Run) -> Figure:
    """Each rule's worst case against n, with a panel for each true β."""
    groups = families(run)
    plot = Plot(len(groups), 2, height=3.2)
    for axes, (beta, family) in zip(plot.axes, groups.items(), strict=True):
        for name in run.estimators:
            worst = worst_subopt(family, name)
            plot.curve(axes, name, worst.sizes, worst.values)
        axes.set_title(f"{'Rough' if beta < 1 else 'Smooth'} rewards (the true β is {beta:g})")
        plot.log(axes)
    return plot.finish("logged rows n", "worst-case SubOpt")


@report.table("cost", "Worst-case SubOpt over that with the right constants and C = σ.")
def cost_table(run: Run) -> pd.DataFrame:
    """A row for each true β and wrong constant, and a column for each n."""
    return pd.DataFrame(
        {"true beta": beta, "told": label(name)} | {f"n = {n:,}": ratio for n, ratio in cost(family, name).items()}
        for beta, family in families(run).items()
        for name in run.estimators
        if name != "nwlcb"
    )


@report.claim("With C = 2σ, a bound misses with probability at most 2 / n²", "Lemma 1")
def lemma(run: Run) -> Verdict:
    """Check the share of misses at every n."""
    cells = run.where(problem="contextual").cells
    return every(
        at_most(f"At n = {cell['n']}, the share of bounds that miss", cell.mean("lemma", "miss"), 2 / cell["n"] ** 2)
        for cell in cells
    )


def widening(run: Run, beta: float) -> Verdict:
    """Whether the cost of assuming the other β grows with n, when the true one is `beta`."""
    ratios = cost(run.where(problem="cell_family", **{"problem.beta": beta}), "wrong_beta")
    slope = slope_against(list(ratios), list(ratios.values()))
    verdict = at_least("The slope of the ratio of its worst case to the right β's", slope, 0)
    return verdict.noting(f"that ratio is {said(ratios[max(ratios)])} at n = {max(ratios):,}")


report.claim("Assuming too little smoothness (β = 0.5 for 1) costs rate")(lambda run: widening(run, 1))
report.claim("Assuming too much smoothness (β = 1 for 0.5) costs rate")(lambda run: widening(run, 0.5))
