"""A metric against one factor, with a panel for each combination of the others."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure

from sim.errors import InputError
from sim.report.plots.panels import Z_95, Panel, Request, panels, scale_values, short, spans_decades
from sim.report.selection import Selection, is_numeric
from sim.report.style import Plot

_MOST_TICKS = 30


def best_axis(selection: Selection, facets: list[str]) -> str:
    """The factor that gives a curve the most points, and a numeric one if there is any."""
    rows, factors = selection.rows, selection.factors(facets)
    free = [name for name in factors if name not in facets]

    def points_a_curve(x: str) -> float:
        others = [name for name in factors if name != x]
        return float(rows.groupby(others)[x].nunique().mean() if others else 1)

    return max([name for name in free if is_numeric(rows[name])] or free or ["estimator"], key=points_a_curve)


def lines(request: Request) -> Figure:
    """Curves with 95% Monte-Carlo bands or, over a factor that is not numeric, points with bars."""
    selection = request.selection
    x = request.x or best_axis(selection, request.facets)
    others = [name for name in selection.factors([x, *request.facets]) if name not in (x, *request.facets)]
    facets = [*others, *request.facets]
    plot, shown = panels(selection, facets, sharex=True, sharey=True, height=2.4 if facets else 3.6)
    positions = selection.rows[x]
    if is_numeric(positions):
        is_log = spans_decades(positions) if request.log is None else "x" in request.log
        if is_log and positions.min() <= 0:
            raise InputError(f"{x} is not above 0 everywhere, so its axis cannot be logarithmic")
        for panel in shown:
            _draw_curves(plot, panel, x)
        for axes, _ in shown:
            plot.log(axes, "x" if is_log else "")
            if positions.dtype.kind != "f" and not is_log:
                axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    else:
        for panel in shown:
            _draw_points(plot, panel, x, selection)
    scale_values(plot, shown, request)
    return plot.finish(selection.label(x), selection.label(request.metric))


def _draw_curves(plot: Plot, panel: Panel, x: str) -> None:
    for name, points in panel.rows.groupby("estimator", sort=False):
        positions, values, errors = points.sort_values(x)[[x, "value", "mcse"]].to_numpy().T
        plot.line(panel.axes, name, positions, values, Z_95 * errors, markevery=max(1, len(points) // _MOST_TICKS))


def offsets(selection: Selection, spread: float) -> dict[str, float]:
    """Where each estimator stands beside the others, within `spread` of the gap between two labels."""
    count = len(selection.estimators)
    return {name: ((place + 0.5) / count - 0.5) * spread for place, name in enumerate(selection.estimators)}


def _draw_points(plot: Plot, panel: Panel, x: str, selection: Selection) -> None:
    levels = list(dict.fromkeys(selection.rows[x]))
    beside = offsets(selection, spread=0 if x == "estimator" else 0.5)
    for name, points in panel.rows.groupby("estimator", sort=False):
        positions = np.array([levels.index(level) for level in points[x]]) + beside[name]
        values, errors = points[["value", "mcse"]].to_numpy().T
        marker = plot.look(name)["marker"] or "_"
        plot.line(panel.axes, name, positions, values, Z_95 * errors, linestyle="none", marker=marker, markersize=6)
    step = ceil(len(levels) / _MOST_TICKS)
    names = [selection.looks[level].label if x == "estimator" else selection.label(level) for level in levels[::step]]
    panel.axes.set_xticks(range(0, len(levels), step), map(short, names), rotation=30, ha="right")
    panel.axes.set_xlim(-0.5, len(levels) - 0.5)
