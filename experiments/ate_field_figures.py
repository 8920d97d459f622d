"""The two figures of `ate_field` that are not curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from sim.ate import Capped
from sim.ate.combining.risk import exact_mse
from sim.ate.truth import Truth
from sim.report import Measured, Plot, label, plain
from sim.report.looks import BLACK, GREY

CAPS = 1 + np.geomspace(0.004, 60, 24)
LEAST_LOSS = 0.003  # the foot of the logarithmic axis, where any smaller loss is drawn
LABEL_GAP = 0.042  # of the panel's height


@dataclass(frozen=True, kw_only=True)
class Point:
    """A method's gain without bias and its worst loss, as shares of EDO's MSE."""

    name: str
    gain: float
    loss: Measured
    rising: bool  # whether a larger bias than any in the study would cost more


def best_trade(truth: Truth) -> tuple[list[float], list[float]]:
    """The most gain for each worst loss. A cap on the risk R is a loss of ρ² (cap − 1)."""
    at_zero = [exact_mse(Capped(cap), np.zeros(1), truth.var_e, truth.var_h, truth.cov)[0] for cap in CAPS]
    return [1 - mse / truth.var_e for mse in at_zero], list(truth.limit.rho[0] ** 2 * (CAPS - 1))


def draw_frontier(points: Sequence[Point], truth: Truth) -> Figure:
    """Each method as a point. Their names stand in a column on the right, in order of loss."""
    plot = Plot(height=4.6)
    (axes,) = plot.axes
    gains, losses = 100 * np.array(best_trade(truth))
    axes.plot(gains, losses, color=BLACK, linewidth=1)
    heights = {point.name: 100 * max(point.loss.value, LEAST_LOSS) for point in points}
    for point in points:
        spot = 100 * point.gain, heights[point.name]
        axes.plot(*spot, **plot.look(point.name), markersize=7, clip_on=False)
        axes.vlines(
            spot[0], *(100 * np.array(point.loss.interval())), color=plot.look(point.name)["color"], linewidth=1
        )
        if point.rising:
            axes.annotate("", spot, (0, 18), textcoords="offset points", arrowprops={"arrowstyle": "<-", "color": GREY})
    axes.set_ylim(100 * LEAST_LOSS, 2.5 * max(*heights.values(), 100))
    plot.log(axes, "y")
    beyond = axes.fill_between(gains, 100 * LEAST_LOSS, losses, color=GREY, alpha=0.12, linewidth=0)
    plot.explain("Out of any weight rule's reach, in large samples", beyond)

    foot, top = np.log(axes.get_ylim())
    level = 0.0
    for point in sorted(points, key=lambda point: point.loss.value):
        level = max((np.log(heights[point.name]) - foot) / (top - foot) - LABEL_GAP, level + LABEL_GAP)
        colour = plot.look(point.name)["color"]
        axes.annotate(
            plain(label(point.name)),
            (100 * point.gain, heights[point.name]),
            (1.03, level),
            textcoords="axes fraction",
            color=colour,
            va="center",
            arrowprops={"arrowstyle": "-", "color": colour, "alpha": 0.35, "linewidth": 0.6, "relpos": (0, 0.5)},
        )
    return plot.finish("gain if the history is unbiased, in % of EDO's MSE", "worst loss, in % of EDO's MSE")


def draw_rows(panels: Mapping[str, Mapping[str, Sequence[float]]], xlabel: str) -> Figure:
    """Ratios on a logarithmic axis: by the panel's title, and then by the estimator, who has a row."""
    names = list(next(iter(panels.values())))
    plot = Plot(len(panels), sharey=True, height=0.2 * len(names))
    for axes, (title, ratios) in zip(plot.axes, panels.items(), strict=True):
        for row, name in enumerate(names):
            values = ratios[name]
            axes.plot(values, [row] * len(values), "o-", color=plot.look(name)["color"], linewidth=0.6)
        axes.axvline(1, color=BLACK, linewidth=0.8)
        axes.set_yticks(range(len(names)), [plain(label(name)) for name in names])
        axes.set(title=title, ylim=(len(names) - 0.5, -0.5))
        plot.log(axes, "x")
    return plot.finish(xlabel)
