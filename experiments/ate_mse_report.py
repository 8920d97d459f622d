"""Li et al.'s bandit simulation."""

from functools import partial

import numpy as np
import pandas as pd
from ate_looks import LOOKS
from ate_sources import reading_of, slide
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.ate.truth import Regime, Truth, regime_edges, typical_bias
from sim.report import (
    OURS,
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_most,
    every,
    jackknife,
    label,
    said,
)

report = Report(
    "The authors' simulation: which estimator has the least error",
    "Which estimator has the least MSE as the history's outcomes drift away from the experiment's controls?",
    axes=("history_ratio", "noise_gap", "shift"),
    looks=LOOKS,
    design="As in the authors' code, a small experiment alternates treatment and control, with one normal covariate "
    "and noisier outcomes than the history's. The history's size, the experiment's noise and the shift between the "
    "two vary. We add larger shifts, so that every panel reaches the large regime.",
)
EXPECTED = slide("Simulation Study")
THEIR_FIGURE = "the authors' figure on the slide “Simulation Study: Bandit Simulation”"
PAPER = ("edo", "spe", "lasso", "nonpessi", "pessi")
REGIMES: tuple[Regime, ...] = ("small", "moderate", "large")
SHADES = ("#FFFFFF", "#F1F1F1", "#E1E1E1")
USUAL_NOISE = 2  # the experiment's standard deviation without a gap
PAPER_REACH = 1.5  # the largest shift in the figures that follow the paper's
FEWEST_NEAR = 11  # shifts within that reach, for a figure to leave out the rest
ROOM_FOR_NAME = 0.19  # the share of a panel's width that a regime's name needs
ROOM_FOR_ABBREVIATION = 0.11


def panels(run: Run) -> dict[str, list[CellResult]]:
    """Each panel's title, and its cells in order of shift."""
    groups = sorted(run.by("noise_gap", "history_ratio").items())
    return {in_words(ratio, gap): group.along("shift") for (gap, ratio), group in groups}


def in_words(history_ratio: float, noise_gap: float) -> str:
    """A panel's setting."""
    sizes: dict[float, str] = {1: "as large", 2: "twice as large"}
    size = sizes.get(history_ratio, f"{history_ratio:g} times as large")
    noise = f"a noise sd of {USUAL_NOISE + noise_gap:g}"
    return f"a history {size} and {noise}"


def place(title: str, cell: CellResult) -> str:
    """The opening of a sentence about a cell."""
    return f"with {title}, at a shift of {cell['shift']:g},"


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
    plot = Plot(len(grid), len(run.by("history_ratio")), sharex=True, sharey="row", height=2.8)
    for axes, (title, cells) in zip(plot.axes, grid.items(), strict=True):
        near = [cell for cell in cells if cell["shift"] <= reach]
        if len(near) >= FEWEST_NEAR:
            cells = near
        for name in shown:
            mse = [cell.mean(name, "mse") / (cell.mean("edo", "mse") if relative else 1) for cell in cells]
            plot.curve(axes, name, [cell["shift"] for cell in cells], mse)
        shade_regimes(axes, cells[0].problem.truth)
        axes.set_title(title.capitalize().replace(" and ", "\nand "))
        axes.margins(y=0.14)
        axes.grid(False)
    return plot.finish("shift in the history's outcomes", "MSE / EDO's MSE" if relative else "MSE")


@report.figure(
    "headline",
    "Below 1, borrowing from the history helps. Pessi gains less than NonPessi where the bias is small, and loses far "
    "less where it is not. SPE assumes that there is no bias. Shades mark the regimes of bias.",
    source=f"{THEIR_FIGURE}, redrawn relative to EDO",
)
def headline(run: Run) -> Figure:
    """The estimators that win somewhere, and NonPessi, with the largest history and the least noise."""
    shown = run.where(history_ratio=max(run.by("history_ratio")), noise_gap=min(run.by("noise_gap")))
    figure = draw(shown, hidden=("history", "lasso", "oracle"), relative=True)
    (axes,) = figure.axes
    highest = max(over_edo(cell, "nonpessi").value for cell in shown.cells)
    axes.set_ylim(min(axes.dataLim.y0, 1) - 0.03, max(highest, 1) + 0.12)  # SPE leaves the panel
    axes.set_title(axes.get_title().replace("\n", " "))
    return figure


report.figure(
    "mse", "Each estimator's MSE, with shades for the regimes of bias. SPE is in the next figure.", THEIR_FIGURE
)(partial(draw, hidden=("history", "spe"), reach=PAPER_REACH))
report.figure(
    "mse_with_spe", "SPE is best while the bias is small, and its error then grows without limit.", THEIR_FIGURE
)(partial(draw, hidden=("history", "lasso", "nonpessi", "oracle"), reach=PAPER_REACH))
report.figure("relative_mse", "MSE relative to the experiment alone, further into the large regime.", OURS)(
    partial(draw, hidden=("history", "spe", "oracle"), relative=True)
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
            raise Missing(f"no shift is in the {regime} regime with {title}")
        rival, ratio = over_best_rival(cell, name)
        what = f"{place(title, cell)} the ratio of {label(name)}'s MSE to that of its best rival, {label(rival)},"
        verdicts.append(at_most(what, ratio, 1))
    inside = [cell for cell in run.cells if cell.problem.truth.regime == regime]
    won = sum(over_best_rival(cell, name)[1].value <= 1 for cell in inside)
    return every(verdicts).noting(f"over the whole regime, it is best in {won} of {len(inside)} settings")


for winner, where in zip(("spe", "pessi", "edo"), REGIMES, strict=True):
    statement = f"At a typical {where} bias, {LOOKS[winner].label} has the least MSE of the paper's five estimators"
    report.claim(statement, EXPECTED)(partial(wins, name=winner, regime=where))


def over_edo(cell: CellResult, name: str = "pessi") -> Measured:
    """An estimator's MSE over EDO's."""
    return cell.mean(name, "mse") / cell.mean("edo", "mse")


def no_worse_than_edo(run: Run) -> Verdict:
    """Whether Pessi's MSE is at most EDO's in every cell."""
    return every(
        at_most(f"{place(title, cell)} the ratio of Pessi's MSE to EDO's", over_edo(cell), 1)
        for title, cells in panels(run).items()
        for cell in cells
    )


@report.claim("Without a shift, Pessi beats EDO", reading_of(THEIR_FIGURE))
def gains(run: Run) -> Verdict:
    """In every panel."""
    return no_worse_than_edo(run.where(shift=0))


@report.claim("Pessi is never worse than EDO", reading_of(f"{THEIR_FIGURE}; the slides do not state it"))
def never_worse(run: Run) -> Verdict:
    """A run that stops short of the large regime cannot decide this."""
    if not any(cell.problem.truth.regime == "large" for cell in run.cells):
        raise Missing("no shift is in the large regime")
    return no_worse_than_edo(run)


@report.finding
def gain(run: Run) -> str:
    """What Pessi gains without a shift, if that is beyond doubt."""
    if gains(run).verdict != "holds":
        return ""
    saved = [1 - over_edo(cell) for cell in run.where(shift=0).cells]
    least, most = f"{min(saved).value:.0%}", f"{max(saved).value:.0%}"
    amount = least if least == most else f"{least} to {most}"
    return f"With an unbiased history, Pessi's MSE is {amount} below that of the experiment alone."


@report.finding
def loss(run: Run) -> str:
    """The most that each of the authors' estimators loses, if Pessi is seen to lose at all."""
    if never_worse(run).verdict != "fails":
        return ""
    pessi, nonpessi = (max(over_edo(cell, name) for cell in run.cells) - 1 for name in ("pessi", "nonpessi"))
    return (
        f"A biased history can make Pessi worse than the experiment alone, by up to {said(pessi, percent=True)}, "
        f"against {said(nonpessi, percent=True)} for NonPessi. The slides do not say that it never loses."
    )
