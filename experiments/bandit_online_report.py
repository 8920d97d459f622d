"""The slides' online bandit, where optimism explores."""

from ate_sources import reading_of
from bandit_looks import LOOKS
from matplotlib.figure import Figure

from sim.report import OURS, Plot, Report, Run, Verdict, at_least, at_most, both, log_slope

report = Report(
    "Online bandits: optimism explores",
    "When a rule chooses its own data, does it pay to be optimistic, as the slides say, or pessimistic?",
    axes=("rounds",),
    looks=LOOKS,
    design="Each rule pulls every arm once, and then plays round by round. The arms' means are ours.",
    source=reading_of("the slides “The Optimistic Principle” and “Upper Confidence Bound”"),
)


@report.figure("regret", "Greedy and LCB can settle on a bad arm for good, whereas UCB keeps exploring.", OURS)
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
    return both(
        at_most(f"After {cell['rounds']:,} rounds, the ratio of UCB's regret to greedy's", ratios["greedy"], 1),
        at_most("the ratio to LCB's", ratios["lcb"], 1),
    )


@report.claim("UCB's regret grows more slowly than the horizon, while greedy's and LCB's grow in step with it")
def growth(run: Run) -> Verdict:
    """The slope of log regret between the two longest horizons: 1 is linear growth, and 0.5 a square root."""
    cells = run.along("rounds", least=2)[-2:]
    rounds = [cell["rounds"] for cell in cells]
    ucb, greedy, lcb = (
        log_slope(rounds, [cell.mean(name, "regret") for cell in cells]) for name in ("ucb", "greedy", "lcb")
    )
    return both(
        at_most("the power of the horizon at which UCB's regret grows", ucb, 0.7),
        at_least("for greedy it", greedy, 0.7),
        at_least("for LCB it", lcb, 0.7),
    )
