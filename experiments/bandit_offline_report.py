"""The slides' offline bandit: greedy needs every arm covered, and LCB only the best."""

import numpy as np
import pandas as pd
from bandit_looks import LOOKS
from matplotlib.figure import Figure

from sim.bandit import radius
from sim.report import CellResult, Plot, Report, Run, Verdict, at_least, at_most, both, every

report = Report(
    "Offline bandits: pessimism",
    "What happens to greedy, UCB and LCB when a bad arm was hardly ever logged?",
    axes=("c", "best_pulls", "rival_pulls"),
    looks=LOOKS,
)


def widest(run: Run) -> Run:
    """The cells with the largest c, and so the widest intervals."""
    return run.where(c=max(run.by("c")))


def setting(cell: CellResult) -> str:
    """A cell in words."""
    return f"c = {cell['c']:g}, {cell['best_pulls']} and {cell['rival_pulls']} pulls"


@report.figure("regret", "Mean regret. The runner-up is 0.2 worse than the best arm.")
def regret(run: Run) -> Figure:
    """A panel for each count of the best arm's pulls."""
    panels = widest(run).by("best_pulls")
    plot = Plot(len(panels), sharey=True)
    for axes, (best, shown) in zip(plot.axes, panels.items(), strict=True):
        cells = shown.along("rival_pulls", least=2)
        rival_pulls = [cell["rival_pulls"] for cell in cells]
        for name in run.estimators:
            plot.curve(axes, name, rival_pulls, [cell.mean(name, "regret") for cell in cells])
        axes.set_title(f"best arm pulled {best:,} times, c = {cells[0]['c']:g}")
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
        at_most(f"share of logs at {setting(cell)}", cell.mean(estimator, metric), cell.problem.risk)
        for cell in run.cells
    )


@report.claim("Hoeffding: some arm's interval misses with probability at most 2K·T^(−2c)")
def hoeffding(run: Run) -> Verdict:
    """A miss depends on the log alone, so any rule's rows would do."""
    return rarely(run, "lcb", "miss")


@report.claim("Greedy's regret exceeds twice the largest radius no more often than that")
def greedy_bound(run: Run) -> Verdict:
    """Greedy's bound depends on the arm with the fewest pulls."""
    return rarely(run, "greedy", "over_greedy_bound")


@report.claim("LCB's regret exceeds twice the best arm's radius no more often than that")
def lcb_bound(run: Run) -> Verdict:
    """LCB's bound depends on the best arm alone."""
    return rarely(run, "lcb", "over_lcb_bound")


@report.claim("LCB needs only the best arm's count: greedy breaks LCB's bound when a bad arm is rare, and LCB does not")
def best_arm_alone(run: Run) -> Verdict:
    """Judged where the best arm has the most pulls, so that LCB's bound is tightest."""
    covered = widest(run).where(best_pulls=max(run.by("best_pulls")))
    rarest = covered.along("rival_pulls", least=2)[0]
    broken = rarest.mean("greedy", "over_lcb_bound")
    return both(rarely(covered, "lcb", "over_lcb_bound"), at_least(f"greedy's at {setting(rarest)}", broken, 0.05))


@report.claim("Pessimism wins offline: in the slides' example LCB has less regret than greedy, and greedy than UCB")
def pessimism_wins(run: Run) -> Verdict:
    """The differences are paired, since the rules see the same logs."""
    lcb, greedy, ucb = (example(run).mean(name, "regret") for name in ("lcb", "greedy", "ucb"))
    return both(at_least("greedy − LCB", greedy - lcb, 0), at_least("UCB − greedy", ucb - greedy, 0))
