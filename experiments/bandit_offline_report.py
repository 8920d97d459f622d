"""The slides' offline bandit: greedy needs every arm covered, and LCB only the best."""

import numpy as np
import pandas as pd
from ate_sources import reading_of, slide
from bandit_looks import LOOKS
from matplotlib.figure import Figure

from sim.bandit import radius
from sim.report import OURS, CellResult, Plot, Report, Run, Source, Verdict, at_least, at_most, both, every

report = Report(
    "Offline bandits: pessimism protects",
    "What happens to greedy, UCB and LCB when a bad arm was hardly ever logged?",
    axes=("c", "best_pulls", "rival_pulls"),
    looks=LOOKS,
    design="Each rule picks one of K arms from a fixed log of T pulls. An arm with N pulls has a confidence interval "
    "of radius √(c log T / N). We vary the pulls of the best arm and of the runner-up. The arms' means are ours.",
)


def widest(run: Run) -> Run:
    """The cells with the largest c, and so the widest intervals."""
    return run.where(c=max(run.by("c")))


def setting(cell: CellResult) -> str:
    """A cell in words."""
    return (
        f"c = {cell['c']:g}, {cell['best_pulls']:,} pulls of the best arm and {cell['rival_pulls']:,} of the runner-up"
    )


@report.figure(
    "regret",
    "Mean regret, at the largest c. LCB protects against a rarely pulled runner-up, but it suffers when the best arm "
    "is the rare one.",
    OURS,
)
def regret(run: Run) -> Figure:
    """A panel for each count of the best arm's pulls."""
    panels = widest(run).by("best_pulls")
    plot = Plot(len(panels), sharey=True)
    for axes, (best, shown) in zip(plot.axes, panels.items(), strict=True):
        cells = shown.along("rival_pulls", least=2)
        rival_pulls = [cell["rival_pulls"] for cell in cells]
        for name in run.estimators:
            plot.curve(axes, name, rival_pulls, [cell.mean(name, "regret") for cell in cells])
        axes.set_title(f"The best arm has {best:,} pulls")
        plot.log(axes, "x")
    return plot.finish("pulls of the runner-up", "regret")


def example(run: Run) -> CellResult:
    """The cell of the slides' example."""
    return run.where(c=1, rounds=1605, best_pulls=100, rival_pulls=5).cells[0]


@report.table("example", "The slides' example: T = 1605, c = 1, and 100 and 5 pulls of the two best arms.")
def example_table(run: Run) -> pd.DataFrame:
    """The two radii, and each rule's regret."""
    cell = example(run)
    best, rival = radius(cell["rounds"], np.array([100, 5]), cell["c"])
    rows = {"radius of the best arm": best, "radius of the runner-up": rival}
    rows |= {f"regret of {name}": cell.mean(name, "regret") for name in run.estimators}
    return pd.DataFrame(rows.items(), columns=["quantity", "value"])


def rarely(run: Run, estimator: str, metric: str) -> Verdict:
    """Whether an event is, in every cell, as rare as Hoeffding's inequality says."""
    return every(
        at_most(
            f"with {setting(cell)}, the share of logs in which that happens",
            cell.mean(estimator, metric),
            cell.problem.risk,
        )
        for cell in run.cells
    )


@report.claim(
    "Hoeffding: some arm's interval misses with probability at most 2K·T^(−2c)", slide("Lower Confidence Bound")
)
def hoeffding(run: Run) -> Verdict:
    """A miss depends on the log alone, so any rule's rows would do."""
    return rarely(run, "lcb", "miss")


@report.claim(
    "Greedy's regret exceeds twice the largest radius no more often than that",
    Source("the theorem on greedy selection, on the slide “Theory”"),
)
def greedy_bound(run: Run) -> Verdict:
    """Greedy's bound depends on the arm with the fewest pulls."""
    return rarely(run, "greedy", "over_greedy_bound")


@report.claim(
    "LCB's regret exceeds twice the best arm's radius no more often than that",
    Source("the theorem on LCB, on the slide “Theory”"),
)
def lcb_bound(run: Run) -> Verdict:
    """LCB's bound depends on the best arm alone."""
    return rarely(run, "lcb", "over_lcb_bound")


@report.claim(
    "LCB needs only the best arm's count: greedy breaks LCB's bound when a bad arm is rare, and LCB does not",
    slide("Theory"),
)
def best_arm_alone(run: Run) -> Verdict:
    """Judged where the best arm has the most pulls, so that LCB's bound is tightest."""
    covered = widest(run).where(best_pulls=max(run.by("best_pulls")))
    rarest = covered.along("rival_pulls", least=2)[0]
    broken = rarest.mean("greedy", "over_lcb_bound")
    what = f"with {setting(rarest)}, the share of logs in which greedy breaks it"
    by_lcb = max(cell.mean("lcb", "over_lcb_bound") for cell in covered.cells)
    lcb = at_most("LCB's largest share, over the runner-up's pulls,", by_lcb, rarest.problem.risk)
    return both(at_least(what, broken, 0.05), lcb)


@report.claim(
    "Pessimism wins offline: in the slides' example LCB has less regret than greedy, and greedy than UCB",
    reading_of("the example on the slide “Lower Confidence Bound”"),
)
def pessimism_wins(run: Run) -> Verdict:
    """The differences are paired, since the rules see the same logs."""
    lcb, greedy, ucb = (example(run).mean(name, "regret") for name in ("lcb", "greedy", "ucb"))
    return both(
        at_least("the excess of greedy's regret over LCB's", greedy - lcb, 0),
        at_least("that of UCB's over greedy's", ucb - greedy, 0),
    )
