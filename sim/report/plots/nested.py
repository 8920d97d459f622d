"""The nested-loop plot of Rücker and Schwarzer (2014): every cell along one axis, with the factors drawn beneath."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.report.looks import GREY
from sim.report.plots.panels import Panel, Request, panels, scale_values, short
from sim.report.selection import Selection, is_numeric
from sim.report.style import Plot

_RESULTS_HEIGHT, _FACTOR_HEIGHT = 2.9, 0.42  # inches
_WIDE = 9.4  # inches, for many cells
_MANY_CELLS = 40
_MOST_MARKERS = 24  # on a line
_MOST_LISTED = 8  # levels of a factor


def nested(request: Request) -> Figure:
    """A step line for each estimator. The first factor is the outermost loop, and `x` the innermost."""
    selection, inner = request.selection, [request.x] if request.x else []
    placed = [*request.facets, *inner]
    loops = [*(name for name in selection.factors(placed) if name not in placed), *inner]
    levels = {name: _levels(selection.rows[name]) for name in loops}

    def ranks(rows: pd.DataFrame) -> list[tuple[int, ...]]:
        return [tuple(levels[name].index(row[name]) for name in loops) for row in rows.to_dict("records")]

    cells = sorted(set(ranks(selection.rows)))
    places = {cell: place for place, cell in enumerate(cells)}
    plot, shown = panels(selection, request.facets, columns=1, sharex=True, sharey=True, height=_RESULTS_HEIGHT)
    for panel in shown:
        _draw_steps(plot, panel, [places[cell] for cell in ranks(panel.rows)], len(cells))
    scale_values(plot, shown, request)
    figure = plot.finish("", selection.label(request.metric))
    if len(cells) > _MANY_CELLS:
        figure.set_figwidth(_WIDE)
    if loops:
        _draw_factors(_strip_below(plot, _FACTOR_HEIGHT * len(loops)), selection, levels, np.array(cells))
    return figure


def _levels(column: pd.Series) -> list[Any]:
    return sorted(set(column)) if is_numeric(column) else list(dict.fromkeys(column))


def _draw_steps(plot: Plot, panel: Panel, places: Sequence[int], cells: int) -> None:
    """Each step has three points, so that the marker is in its middle."""
    x = np.add.outer(np.arange(cells), [-0.5, 0, 0.5]).ravel()
    for turn, (name, rows) in enumerate(panel.rows.assign(count=places).groupby("estimator", sort=False)):
        values = np.full(cells, np.nan)
        values[rows["count"]] = rows["value"]
        every = 1 + cells // _MOST_MARKERS
        plot.line(panel.axes, name, x, values.repeat(3), markevery=(1 + 3 * (turn % every), 3 * every), linewidth=1.1)
    panel.axes.set(xticks=[], xlim=(-0.5, cells - 0.5))


def _strip_below(plot: Plot, height: float) -> Axes:
    """Axes of this height under the lowest panel."""
    figure, heights = plot.figure, [*(_RESULTS_HEIGHT for _ in plot.axes), height]
    figure.set_figheight(figure.get_figheight() + height)
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    for row, axes in enumerate(plot.axes):
        axes.set_subplotspec(grid[row])
    strip = figure.add_subplot(grid[-1], sharex=plot.axes[-1])
    strip.set_axis_off()
    return strip


def _draw_factors(strip: Axes, selection: Selection, levels: dict[str, list[Any]], ranks: Any) -> None:
    """`ranks` has a row for each cell, with the place of its level in each factor."""
    edges = np.arange(len(ranks) + 1) - 0.5
    for row, (name, values) in enumerate(levels.items()):
        heights = 0.45 * ranks[:, row] / max(len(values) - 1, 1)
        strip.stairs(heights - row - 0.95, edges, baseline=None, color=GREY, linewidth=1)
        texts = [short(selection.label(value)) for value in values]
        texts = texts if len(texts) <= _MOST_LISTED else [*texts[:3], "…", texts[-1]]
        title = f"{short(selection.label(name))}: {', '.join(texts)}"
        strip.text(-0.5, -row - 0.42, title, fontsize=8, va="bottom", clip_on=True)
    strip.set_ylim(-len(levels), 0)
