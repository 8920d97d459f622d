"""The slides' table, read as numbers.

Close to: at most 1.5 times. Same order: at most 3 times, with a slope in log n of at most 0.05. Oracle
property, or optimal: at most 1.1 times the oracle's MSE at the largest n.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from ate_looks import BIAS_AXIS, LOOKS
from matplotlib.figure import Figure

from sim.arrays import Array
from sim.ate import Fixed, Weighted
from sim.ate.combining.risk import exact_mse
from sim.ate.truth import regime_edges
from sim.report import (
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_least,
    at_most,
    both,
    every,
    jackknife,
    label,
    some,
)
from sim.report.rates import slope_against
from sim.study.spec import build

report = Report(
    "Combining an experiment with history: the regimes",
    "Does each estimator behave as the slides' table says at zero, small, moderate and large bias?",
    axes=("regime", "n", "shift_sd"),
    looks=LOOKS,
)
REGIMES = ("zero", "small", "moderate", "large")
THETAS = np.concatenate([np.linspace(0, 10, 201), [12, 16, 24, 50, 1000]])
CLOSE_TO = 1.5
SAME_ORDER = 3
SAME_ORDER_SLOPE = 0.05
OPTIMAL = 1.1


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


@report.figure("by_bias", "Points are simulated, and lines are the exact large-sample risk. Shades mark the regimes.")
def by_bias(run: Run) -> Figure:
    """MSE over the oracle's, along the finer grid of biases."""
    cells = curve(run)
    plot = Plot(height=3.6)
    (axes,) = plot.axes
    thetas = [cell["shift_sd"] for cell in cells]
    fine = np.linspace(min(thetas), max(thetas), 120)
    for name in rivals(run):
        plot.curve(axes, name, thetas, [over(cell, name) for cell in cells], linestyle="none", markersize=4.5)
        plot.line(axes, "", fine, exact(cells[0], name, fine), color=plot.look(name)["color"], linewidth=1)
    axes.set(xlim=axes.get_xlim(), ylim=(0.95, 1.8))
    for edge in regime_edges(cells[0]["n"]):
        axes.axvspan(edge, edge + axes.get_xlim()[1], color="black", alpha=0.05, lw=0)
    axes.grid(False)
    return plot.finish(f"{BIAS_AXIS} (n = {cells[0]['n']:,})", "MSE / oracle's MSE")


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
        for name in rivals(run):
            if name == "spe" and regime in ("moderate", "large"):
                continue
            plot.curve(axes, name, sizes, [over(cell, name) for cell in cells], linestyle="none", markersize=4.5)
            limits = [exact(cell, name, theta[None])[0] for cell, theta in zip(cells, thetas, strict=True)]
            plot.line(axes, "", sizes, limits, color=plot.look(name)["color"], linewidth=1)
        axes.set_title(f"{regime} bias")
        plot.log(axes, "x")
    return plot.finish("experiment's rows n", "MSE / oracle's MSE")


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
            f"MSE / bound at n = {cell['n']:,}",
            cell.mean("nonpessi", "mse") / cell.problem.truth.efficiency_bound,
            CLOSE_TO,
        )
        for cell in run.where(regime="zero").cells
    )


def within(run: Run, name: str, regime: str, factor: float) -> Verdict:
    """Whether an estimator's MSE is at most `factor` times the oracle's, at every n."""
    return every(
        at_most(f"MSE / oracle's at n = {cell['n']:,}", over(cell, name), factor)
        for cell in run.where(regime=regime).cells
    )


def same_order(run: Run, regime: str) -> Verdict:
    """Whether Pessi's MSE over the oracle's is bounded, and does not grow with n."""
    cells = run.where(regime=regime).along("n")
    growth = slope_against([cell["n"] for cell in cells], [over(cell, "pessi") for cell in cells])
    return both(within(run, "pessi", regime, SAME_ORDER), at_most("its slope in log n", growth, SAME_ORDER_SLOPE))


def oracle_property(run: Run, name: str, regime: str) -> Verdict:
    """Whether an estimator all but matches the oracle at the largest n."""
    cell = largest(run, regime)
    return at_most(f"MSE / oracle's at n = {cell['n']:,}", over(cell, name), OPTIMAL)


def may_suffer(run: Run) -> Verdict:
    """Whether NonPessi is worse than both EDO and Pessi in some cell of moderate bias."""
    return some(
        both(
            *(at_least(f"over {label(rival)}", over(cell, "nonpessi", rival), 1) for rival in ("edo", "pessi"))
        ).noting(f"at n = {cell['n']:,} and {cell.problem.truth.theta:.2f} sd")
        for cell in run.cells
        if cell.problem.truth.regime == "moderate"
    )


def oracle_alone(run: Run) -> Verdict:
    """Whether no estimator matches the oracle at moderate bias and the largest n."""
    cell = largest(run, "moderate")
    return every(at_least(f"{label(name)} / oracle at n = {cell['n']:,}", over(cell, name), 1) for name in rivals(run))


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
    report.claim(statement)(check)


def worst(cells: list[CellResult], name: str, reference: str) -> Measured:
    """The largest ratio to the reference's MSE over the cells."""
    return jackknife(lambda *each: np.max(each, axis=0), *(over(cell, name, reference) for cell in cells))


@report.claim("Ours: Minimax has at most half of Pessi's worst-case excess MSE over the oracle")
def minimax(run: Run) -> Verdict:
    """Both the exact risk and the simulation must show it."""
    cells = curve(run)
    limit = (exact(cells[0], "minimax", THETAS).max() - 1) / (exact(cells[0], "pessi", THETAS).max() - 1)
    simulated = (worst(cells, "minimax", "oracle") - 1) / (worst(cells, "pessi", "oracle") - 1)
    return both(at_most("exact ratio", limit, 0.5), at_most(f"simulated at n = {cells[0]['n']:,}", simulated, 0.5))


@report.claim("Ours: Capped's worst case is no worse than Pessi's")
def capped_is_safe(run: Run) -> Verdict:
    """By the exact risk, since the two are too close for a simulation to tell apart."""
    capped, pessi = (exact(curve(run)[0], name, THETAS, "edo").max() for name in ("capped", "pessi"))
    return at_most("its exact worst MSE over EDO's", capped, pessi)


@report.claim("Ours: at zero bias Capped gains at least 1.7 times what Pessi gains over EDO")
def capped_gains(run: Run) -> Verdict:
    """Decided by the exact risk; the simulated ratio is quoted beside it."""
    cell = largest(run, "zero")
    capped, pessi = (1 - exact(cell, name, np.zeros(1), "edo")[0] for name in ("capped", "pessi"))
    simulated = (1 - over(cell, "capped", "edo")) / (1 - over(cell, "pessi", "edo"))
    return at_least("exact ratio", capped / pessi, 1.7).noting(f"simulated at n = {cell['n']:,}: {simulated}")
