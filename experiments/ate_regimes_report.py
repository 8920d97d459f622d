"""The slides' table, read as numbers.

Close to: at most 1.5 times. Same order: at most 3 times, with a slope in log n of at most 0.05. Oracle
property, or optimal: at most 1.1 times the oracle's MSE at the largest n.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from ate_bound import least_risk_at_zero
from ate_looks import BIAS_AXIS, LOOKS
from ate_sources import slide
from matplotlib.figure import Figure

from sim.arrays import Array
from sim.ate import Fixed, Weighted
from sim.ate.combining.risk import exact_mse
from sim.ate.combining.rules import Rule
from sim.ate.truth import regime_edges
from sim.report import (
    OURS,
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_least,
    at_most,
    between,
    both,
    every,
    jackknife,
    label,
    said,
    some,
)
from sim.report.rates import slope_against
from sim.study.spec import build

report = Report(
    "The authors' theory: each estimator at each size of bias",
    "Does each estimator behave as the slides' table says at zero, small, moderate and large bias?",
    axes=("regime", "n", "shift_sd"),
    looks=LOOKS,
    design="The authors' experiment, at growing sizes and with a bias that is typical of each regime. The table is in "
    "words, which we read as numbers. “Close to” is at most 1.5 times. “Of the same order” is at most 3 times, and "
    "not growing with n. “Optimal” and “oracle property” are at most 1.1 times the oracle's MSE at the largest n. "
    "“May suffer a large MSE” is worse than both EDO and Pessi somewhere.",
    source=OURS,
)
REGIMES = ("zero", "small", "moderate", "large")
THETAS = np.concatenate([np.linspace(0, 10, 201), [12, 16, 24, 50, 1000]])
CLOSE_TO = 1.5
SAME_ORDER = 3
SAME_ORDER_SLOPE = 0.05
OPTIMAL = 1.1
SOLVER_ERROR = 0.002  # in a risk, where the experiment alone has 1
TABLE = slide("Theoretical Analysis")
IN_THE_TABLE = ("edo", "spe", "nonpessi", "pessi")


def over(cell: CellResult, name: str, reference: str = "oracle") -> Measured:
    """An estimator's simulated MSE over the reference's."""
    return cell.mean(name, "mse") / cell.mean(reference, "mse")


def curve(run: Run) -> list[CellResult]:
    """The cells of the finer grid of biases, at its largest n."""
    grid = run.where(regime=None)
    return grid.where(n=max(grid.by("n"))).along("shift_sd", least=2)


def exact(cell: CellResult, name: str, theta: Array, reference: str = "oracle") -> Array:
    """Large-sample MSE over the oracle's or EDO's. SPE is then the weight of least variance."""
    if name not in cell.cell.estimator_specs:
        raise Missing(f"the run has no {name}")
    truth = cell.problem.truth
    estimator = build(cell.cell.estimator_specs[name])
    limit = truth.limit
    bias = theta * truth.bias_sd
    if isinstance(estimator, Weighted):
        rule = estimator.effective_rule
    elif name == "spe":
        rule = Fixed(float(limit.mse_optimal_weight(0.0)[0]))
    else:
        return np.full(len(theta), np.nan)
    weight = limit.mse_optimal_weight(bias) if reference == "oracle" else np.ones(len(theta))
    against = limit.se(weight) ** 2 + ((1 - weight) * bias) ** 2
    return np.asarray(exact_mse(rule, theta, truth.var_e, truth.var_h, truth.cov) / against)


def rivals(run: Run) -> list[str]:
    """Every estimator but the oracle."""
    return [name for name in run.estimators if name != "oracle"]


def against_bias(run: Run, names: tuple[str, ...]) -> Figure:
    """MSE over the oracle's, along the finer grid of biases."""
    cells = curve(run)
    plot = Plot(height=3.6)
    (axes,) = plot.axes
    thetas = [cell["shift_sd"] for cell in cells]
    fine = np.linspace(min(thetas), max(thetas), 120)
    for name in (name for name in names if name in run.estimators):
        plot.curve(axes, name, thetas, [over(cell, name) for cell in cells], linestyle="none", markersize=4.5)
        plot.line(axes, "", fine, exact(cells[0], name, fine), color=plot.look(name)["color"], linewidth=1)
    axes.set(xlim=axes.get_xlim(), ylim=(0.95, 1.8))
    for edge in regime_edges(cells[0]["n"]):
        axes.axvspan(edge, edge + axes.get_xlim()[1], color="black", alpha=0.05, lw=0)
    axes.grid(False)
    return plot.finish(f"{BIAS_AXIS} (n = {cells[0]['n']:,})", "MSE / oracle's MSE")


report.figure(
    "by_bias",
    "The table's four estimators, of which none is best everywhere. Points are simulated, and lines are the exact "
    "large-sample risk. The shades are the moderate and the large regime.",
)(partial(against_bias, names=IN_THE_TABLE))


@report.figure(
    "by_size", "The same at each regime's typical bias, as n grows. SPE is off the scale beyond small biases."
)
def by_size(run: Run) -> Figure:
    """MSE over the oracle's against n, in a panel for each regime."""
    plot = Plot(4, 2, sharex=True, height=2.3)
    for axes, regime in zip(plot.axes, REGIMES, strict=True):
        cells = run.where(regime=regime).along("n", least=2)
        sizes = [cell["n"] for cell in cells]
        thetas = np.array([cell.problem.truth.theta for cell in cells])
        for name in (name for name in IN_THE_TABLE if name in run.estimators):
            if name == "spe" and regime in ("moderate", "large"):
                continue
            plot.curve(axes, name, sizes, [over(cell, name) for cell in cells], linestyle="none", markersize=4.5)
            limits = [exact(cell, name, theta[None])[0] for cell, theta in zip(cells, thetas, strict=True)]
            plot.line(axes, "", sizes, limits, color=plot.look(name)["color"], linewidth=1)
        axes.set_title(f"{regime.capitalize()} bias")
        plot.log(axes, "x")
    return plot.finish("experiment's rows n", "MSE / oracle's MSE")


report.figure("our_rules", "Our two weights, beside the authors' two.")(
    partial(against_bias, names=("nonpessi", "pessi", "capped", "minimax"))
)


def largest(run: Run, regime: str) -> CellResult:
    """The regime's cell at the largest n."""
    return run.where(regime=regime).along("n")[-1]


@report.table("over_oracle", "MSE over the oracle's, at the largest n.")
def table(run: Run) -> pd.DataFrame:
    """A row for each regime."""
    cells = [largest(run, regime) for regime in REGIMES]
    return pd.DataFrame(
        {"bias": cell["regime"], "n": cell["n"]} | {name: over(cell, name) for name in rivals(run)} for cell in cells
    )


def near_bound(run: Run) -> Verdict:
    """Whether NonPessi is close to the efficiency bound at zero bias, at every n."""
    return every(
        at_most(
            f"at n = {cell['n']:,}, the ratio of its MSE to the bound",
            cell.mean("nonpessi", "mse") / cell.problem.truth.efficiency_bound,
            CLOSE_TO,
        )
        for cell in run.where(regime="zero").cells
    )


def within(run: Run, name: str, regime: str, factor: float) -> Verdict:
    """Whether an estimator's MSE is at most `factor` times the oracle's, at every n."""
    return every(
        at_most(f"at n = {cell['n']:,}, the ratio of its MSE to the oracle's", over(cell, name), factor)
        for cell in run.where(regime=regime).cells
    )


def same_order(run: Run, regime: str) -> Verdict:
    """Whether Pessi's MSE over the oracle's is bounded, and does not grow with n."""
    cells = run.where(regime=regime).along("n")
    growth = slope_against([cell["n"] for cell in cells], [over(cell, "pessi") for cell in cells])
    return both(
        within(run, "pessi", regime, SAME_ORDER),
        at_most("the slope of that ratio against n, on logarithmic axes,", growth, SAME_ORDER_SLOPE),
    )


def oracle_property(run: Run, name: str, regime: str) -> Verdict:
    """Whether an estimator all but matches the oracle at the largest n."""
    cell = largest(run, regime)
    return at_most(f"at n = {cell['n']:,}, the ratio of its MSE to the oracle's", over(cell, name), OPTIMAL)


def may_suffer(run: Run) -> Verdict:
    """Whether NonPessi is worse than both EDO and Pessi in some cell of moderate bias."""
    return some(
        both(
            at_least(
                f"at n = {cell['n']:,} and a bias of {cell.problem.truth.theta:.2g} sd, the ratio of its MSE to EDO's",
                over(cell, "nonpessi", "edo"),
                1,
            ),
            at_least("the ratio to Pessi's", over(cell, "nonpessi", "pessi"), 1),
        )
        for cell in run.cells
        if cell.problem.truth.regime == "moderate"
    )


def oracle_alone(run: Run) -> Verdict:
    """Whether no estimator matches the oracle at moderate bias and the largest n."""
    cell = largest(run, "moderate")
    return every(
        at_least(f"at n = {cell['n']:,}, the ratio of {label(name)}'s MSE to the oracle's", over(cell, name), 1)
        for name in rivals(run)
    )


SLIDES: dict[str, Callable[[Run], Verdict]] = {
    "Zero bias: NonPessi is close to the efficiency bound": near_bound,
    "Zero bias: Pessi is of the same order as the oracle": partial(same_order, regime="zero"),
    "Zero bias: SPE is optimal": partial(oracle_property, name="spe", regime="zero"),
    "Small bias: NonPessi is close to the oracle": partial(within, name="nonpessi", regime="small", factor=CLOSE_TO),
    "Small bias: Pessi is of the same order as the oracle": partial(same_order, regime="small"),
    "Small bias: SPE is optimal": partial(oracle_property, name="spe", regime="small"),
    "Moderate bias: NonPessi may be worse than both EDO and Pessi": may_suffer,
    "Moderate bias: Pessi has the oracle property": partial(oracle_property, name="pessi", regime="moderate"),
    "Moderate bias: the oracle beats every estimator": oracle_alone,
    "Large bias: NonPessi has the oracle property": partial(oracle_property, name="nonpessi", regime="large"),
    "Large bias: Pessi has the oracle property": partial(oracle_property, name="pessi", regime="large"),
    "Large bias: EDO is optimal": partial(oracle_property, name="edo", regime="large"),
}
for statement, check in SLIDES.items():
    report.claim(statement, TABLE)(check)


def worst(cells: list[CellResult], name: str, reference: str) -> Measured:
    """The largest ratio to the reference's MSE over the cells."""
    return jackknife(lambda *each: np.max(each, axis=0), *(over(cell, name, reference) for cell in cells))


@report.claim("Minimax has at most half of Pessi's worst-case excess MSE over the oracle")
def minimax(run: Run) -> Verdict:
    """Both the exact risk and the simulation must show it."""
    cells = curve(run)
    limit = (exact(cells[0], "minimax", THETAS).max() - 1) / (exact(cells[0], "pessi", THETAS).max() - 1)
    simulated = (worst(cells, "minimax", "oracle") - 1) / (worst(cells, "pessi", "oracle") - 1)
    return both(
        at_most("in large samples, its share of Pessi's excess", limit, 0.5),
        at_most(f"in simulation at n = {cells[0]['n']:,}, that share", simulated, 0.5),
    )


@report.claim("Capped's worst case is no worse than Pessi's")
def capped_is_safe(run: Run) -> Verdict:
    """By the exact risk, since the two are too close for a simulation to tell apart."""
    capped, pessi = (exact(curve(run)[0], name, THETAS, "edo").max() for name in ("capped", "pessi"))
    return at_most("in large samples, its worst ratio to EDO's MSE", capped, pessi).noting("that limit is Pessi's")


@report.claim("Capped attains the bound: no rule with so good a worst case has less risk at zero bias")
def capped_is_optimal(run: Run) -> Verdict:
    """By the exact risk of the part that borrowing can change, against a bound that holds for every rule."""
    cell = largest(run, "zero")
    pessi, capped = (exact_mse(rule_of(cell, name), THETAS, 1, 0, 0) for name in ("pessi", "capped"))
    bound = least_risk_at_zero(pessi.max())
    what = f"no such rule has a risk below {said(bound)} at zero bias, where EDO has 1. Capped's excess"
    simulated = (1 - over(cell, "capped", "edo")) / (1 - over(cell, "pessi", "edo"))
    return between(what, capped[0] - bound, 0, SOLVER_ERROR).noting(
        f"it gains {(1 - capped[0]) / (1 - pessi[0]):.2f} times as much as Pessi there, and {said(simulated)} times "
        f"in simulation at n = {cell['n']:,}"
    )


def rule_of(cell: CellResult, name: str) -> Rule:
    """The rule by which an estimator chooses its weight."""
    if name not in cell.cell.estimator_specs:
        raise Missing(f"the run has no {name}")
    estimator: Weighted = build(cell.cell.estimator_specs[name])
    return estimator.effective_rule
