"""Li et al.'s bandit simulation."""

from functools import partial

import numpy as np
import pandas as pd
from ate_looks import LOOKS
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.ate.truth import Regime, Truth, regime_edges, typical_bias
from sim.report import CellResult, Measured, Missing, Plot, Report, Run, Verdict, at_most, every, jackknife, label

report = Report(
    "Combining an experiment with history: MSE",
    "Which estimator has the least MSE as the history's outcomes drift away from the experiment's controls?",
    axes=("history_ratio", "noise_gap", "shift"),
    looks=LOOKS,
)
PAPER = ("edo", "spe", "lasso", "nonpessi", "pessi")
REGIMES: tuple[Regime, ...] = ("small", "moderate", "large")
SHADES = ("#FFFFFF", "#F1F1F1", "#E1E1E1")
PAPER_REACH = 1.5  # the largest shift in the figures that follow the paper's
FEWEST_NEAR = 11  # shifts within that reach, for a figure to leave out the rest
ROOM_FOR_NAME = 0.19  # the share of a panel's width that a regime's name needs
ROOM_FOR_ABBREVIATION = 0.11


def panels(run: Run) -> dict[str, list[CellResult]]:
    """Each panel's title, and its cells in order of shift."""
    groups = sorted(run.by("noise_gap", "history_ratio").items())
    return {f"m = {ratio:g}, d = {gap:g}": group.along("shift") for (gap, ratio), group in groups}


def shade_regimes(axes: Axes, truth: Truth) -> None:
    """Shade the regimes of bias, and name those that have room."""
    left, right = axes.get_xlim()
    small, moderate = np.multiply(regime_edges(truth.n), truth.bias_sd)
    beyond_the_panel = abs(left) + abs(right) + moderate
    spans = [(0, small), (small, moderate), (moderate, beyond_the_panel)]
    for regime, shade, (low, high) in zip(REGIMES, SHADES, spans, strict=True):
        axes.axvspan(-high, -low, color=shade, lw=0, zorder=0)
        axes.axvspan(low, high, color=shade, lw=0, zorder=0)
        start = max(low, left)
        end = min(high, right)
        room = (end - start) / (right - left)
        if room > ROOM_FOR_ABBREVIATION:
            name = "mod." if regime == "moderate" and room <= ROOM_FOR_NAME else regime
            along_the_top = axes.get_xaxis_transform()
            axes.text(
                (start + end) / 2, 0.98, name, transform=along_the_top, ha="center", va="top", size=7.5, color="0.35"
            )
    axes.set_xlim(left, right)


def draw(run: Run, *, hidden: tuple[str, ...], relative: bool = False, reach: float = np.inf) -> Figure:
    """MSE against shifts up to `reach`, in a panel for each setting. `relative` divides it by EDO's."""
    run.along("shift", least=2)  # raises Missing if there is no curve to draw
    grid = panels(run)
    shown = [name for name in run.estimators if name not in hidden]
    plot = Plot(len(grid), len(run.by("history_ratio")), sharex=True, sharey="row")
    for axes, (title, cells) in zip(plot.axes, grid.items(), strict=True):
        near = [cell for cell in cells if cell["shift"] <= reach]
        if len(near) >= FEWEST_NEAR:
            cells = near
        for name in shown:
            mse = [cell.mean(name, "mse") / (cell.mean("edo", "mse") if relative else 1) for cell in cells]
            plot.curve(axes, name, [cell["shift"] for cell in cells], mse)
        shade_regimes(axes, cells[0].problem.truth)
        axes.set_title(title)
        axes.margins(y=0.14)
        axes.grid(False)
    return plot.finish("shift in the history's outcomes", "MSE / EDO's MSE" if relative else "MSE")


SETTINGS = "m is the history's size over the experiment's and d the gap in noise; shades mark the bias regimes."
report.figure("mse", f"The paper's figure, without SPE. {SETTINGS}")(
    partial(draw, hidden=("history", "spe"), reach=PAPER_REACH)
)
report.figure("mse_with_spe", "The same with SPE.")(partial(draw, hidden=("history",), reach=PAPER_REACH))
report.figure("relative_mse", "MSE relative to the experiment alone, further into the large regime.")(
    partial(draw, hidden=("history", "spe"), relative=True)
)


def typical(cells: list[CellResult], regime: Regime) -> CellResult | None:
    """The regime's cell that is nearest to its typical bias."""
    inside = (cell for cell in cells if cell.problem.truth.regime == regime)
    return min(inside, key=lambda cell: abs(cell.problem.truth.theta - typical_bias(regime, cell["n"])), default=None)


def tabulate(run: Run, cells: list[CellResult]) -> pd.DataFrame:
    """Each estimator's MSE, with a row for each cell."""
    return pd.DataFrame(
        {"history_ratio": cell["history_ratio"], "noise_gap": cell["noise_gap"], "regime": cell.problem.truth.regime}
        | {"shift": cell.problem.truth.bias}
        | {name: cell.mean(name, "mse") for name in run.estimators}
        for cell in cells
    )


@report.table("mse_by_regime", "MSE at the shift nearest to each regime's typical bias.")
def by_regime(run: Run) -> pd.DataFrame:
    """A row for each panel and regime."""
    chosen = (typical(cells, regime) for cells in panels(run).values() for regime in REGIMES)
    return tabulate(run, [cell for cell in chosen if cell])


@report.table("mse")
def by_shift(run: Run) -> pd.DataFrame:
    """A row for every cell."""
    return tabulate(run, [cell for cells in panels(run).values() for cell in cells])


def over_best_rival(cell: CellResult, name: str) -> tuple[str, Measured]:
    """The best of the paper's other estimators in a cell, and this one's MSE over that one's."""
    rivals = {rival: cell.mean(rival, "mse") for rival in PAPER if rival != name}
    best = min(rivals, key=lambda rival: rivals[rival].value)
    return best, cell.mean(name, "mse") / jackknife(lambda *each: np.min(each, axis=0), *rivals.values())


def wins(run: Run, name: str, regime: Regime) -> Verdict:
    """Whether an estimator has the least MSE at the regime's typical bias, in every panel."""
    verdicts = []
    for title, cells in panels(run).items():
        if (cell := typical(cells, regime)) is None:
            raise Missing(f"no shift is in the {regime} regime at {title}")
        rival, ratio = over_best_rival(cell, name)
        verdicts.append(at_most(f"{label(name)} / {label(rival)} at {title}, shift {cell['shift']:g}", ratio, 1))
    inside = [cell for cell in run.cells if cell.problem.truth.regime == regime]
    won = sum(over_best_rival(cell, name)[1].value <= 1 for cell in inside)
    return every(verdicts).noting(f"it is best in {won} of the regime's {len(inside)} cells")


for winner, where in zip(("spe", "pessi", "edo"), REGIMES, strict=True):
    statement = f"At a typical {where} bias, {LOOKS[winner].label} has the least MSE of the paper's five estimators"
    report.claim(statement)(partial(wins, name=winner, regime=where))


def no_worse_than_edo(run: Run) -> Verdict:
    """Whether Pessi's MSE is at most EDO's in every cell."""
    return every(
        at_most(
            f"Pessi / EDO at {title}, shift {cell['shift']:g}", cell.mean("pessi", "mse") / cell.mean("edo", "mse"), 1
        )
        for title, cells in panels(run).items()
        for cell in cells
    )


report.claim("Without a shift, Pessi beats EDO")(lambda run: no_worse_than_edo(run.where(shift=0)))


@report.claim("Pessi is never worse than EDO")
def never_worse(run: Run) -> Verdict:
    """A run that stops short of the large regime cannot decide this."""
    if not any(cell.problem.truth.regime == "large" for cell in run.cells):
        raise Missing("no shift is in the large regime")
    return no_worse_than_edo(run)
