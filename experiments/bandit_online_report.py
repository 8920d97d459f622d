"""The slides' online bandit, where optimism explores."""

from bandit_looks import LOOKS
from matplotlib.figure import Figure

from sim.report import Plot, Report, Run, Verdict, at_least, at_most, both, label, log_slope

report = Report(
    "Online bandits: optimism", "Does the principle that wins offline also win online?", axes=("rounds",), looks=LOOKS
)


@report.figure("regret", "Cumulative regret on the offline study's four arms, after one pull of each.")
def regret(run: Run) -> Figure:
    """Regret against the horizon, on logarithmic axes."""
    cells = run.along("rounds", least=2)
    rounds = [cell["rounds"] for cell in cells]
    plot = Plot(height=3.2)
    for name in run.estimators:
        plot.curve(plot.axes[0], name, rounds, [cell.mean(name, "regret") for cell in cells])
    plot.log(plot.axes[0])
    return plot.finish("rounds", "cumulative regret")


@report.claim("Optimism wins online: over the longest horizon UCB has less regret than greedy and LCB")
def optimism_wins(run: Run) -> Verdict:
    """The ratios are paired, since the rules face the same rewards."""
    cell = run.along("rounds")[-1]
    ratios = {name: cell.mean("ucb", "regret") / cell.mean(name, "regret") for name in ("greedy", "lcb")}
    return both(*(at_most(f"UCB / {label(name)} at {cell['rounds']:,}", ratio, 1) for name, ratio in ratios.items()))


@report.claim("UCB's regret grows more slowly than the horizon, while greedy's and LCB's grow in step with it")
def growth(run: Run) -> Verdict:
    """The slope of log regret between the two longest horizons: 1 is linear growth, and 0.5 a square root."""
    cells = run.along("rounds", least=2)[-2:]
    rounds = [cell["rounds"] for cell in cells]
    ucb, greedy, lcb = (
        log_slope(rounds, [cell.mean(name, "regret") for cell in cells]) for name in ("ucb", "greedy", "lcb")
    )
    return both(at_most("UCB's last slope", ucb, 0.7), at_least("greedy's", greedy, 0.7), at_least("LCB's", lcb, 0.7))
