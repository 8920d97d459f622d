"""The slides' online bandit, where optimism explores."""

from matplotlib.figure import Figure

from sim.report import Plot, Report, Run, Verdict, at_least, at_most, both, label
from sim.report.rates import slope_against

report = Report("Online bandits: optimism", "Does the principle that wins offline also win online?", axes=("rounds",))


@report.figure("regret", "Cumulative regret on the offline study's four arms, after one pull of each.")
def regret(run: Run) -> Figure:
    cells, plot = run.along("rounds", least=2), Plot(height=3.2)
    for name in run.estimators:
        plot.curve(
            plot.axes[0], name, [cell["rounds"] for cell in cells], [cell.mean(name, "regret") for cell in cells]
        )
    plot.log(plot.axes[0])
    return plot.finish("rounds", "cumulative regret")


@report.claim("Optimism wins online: over the longest horizon UCB has less regret than greedy and LCB")
def optimism_wins(run: Run) -> Verdict:
    cell = run.along("rounds")[-1]
    ratios = {name: cell.mean("ucb", "regret") / cell.mean(name, "regret") for name in ("greedy", "lcb")}
    return both(*(at_most(f"UCB / {label(name)} at {cell['rounds']:,}", ratio, 1) for name, ratio in ratios.items()))


@report.claim("UCB's regret grows more slowly than the horizon, while greedy's and LCB's grow in step with it")
def growth(run: Run) -> Verdict:
    cells = run.along("rounds", least=2)[-2:]
    ucb, greedy, lcb = (
        slope_against([cell["rounds"] for cell in cells], [cell.mean(name, "regret") for cell in cells])
        for name in ("ucb", "greedy", "lcb")
    )
    return both(at_most("UCB's last slope", ucb, 0.7), at_least("greedy's", greedy, 0.7), at_least("LCB's", lcb, 0.7))
