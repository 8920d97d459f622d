"""The forest plot: a row for each cell, in which each estimator is a point with its 95% Monte-Carlo interval."""

import numpy as np
from matplotlib.figure import Figure

from sim.errors import InputError
from sim.report.plots.lines import offsets
from sim.report.plots.panels import Z_95, Request, panels, scale_values, settings, short

_POINT_HEIGHT, _ROW_GAP, _LEAST_HEIGHT = 0.11, 0.12, 1.6  # inches
_MOST_ROWS = 60
_STRIPE = "#F4F4F4"


def forest(request: Request) -> Figure:
    """With `x`, the rows are its levels, and the other factors get panels."""
    selection = request.selection
    placed = [*request.facets, request.x] if request.x else request.facets
    others = [name for name in selection.factors(placed) if name not in placed]
    down = [request.x] if request.x else others or ["estimator"]
    facets = [*others, *request.facets] if request.x else request.facets
    keys = list(dict.fromkeys(selection.rows[down].itertuples(index=False, name=None)))
    if len(keys) > _MOST_ROWS:
        raise InputError(f"a forest plot would have {len(keys):,} rows; choose some cells or a facet, or a nested plot")

    is_by_estimator = down == ["estimator"]
    row_height = _ROW_GAP + _POINT_HEIGHT * (1 if is_by_estimator else len(selection.estimators))
    plot, shown = panels(selection, facets, sharex=True, sharey=True, height=max(row_height * len(keys), _LEAST_HEIGHT))
    beside = offsets(selection, spread=0 if is_by_estimator else 0.8)
    for axes, rows in shown:
        for name, points in rows.groupby("estimator", sort=False):
            y = np.array([keys.index(key) for key in points[down].itertuples(index=False, name=None)]) + beside[name]
            values, errors = points[["value", "mcse"]].to_numpy().T
            look = plot.look(name)
            plot.line(axes, name, values, y, linestyle="none", marker=look["marker"] or "|", markersize=4.5)
            axes.hlines(y, values - Z_95 * errors, values + Z_95 * errors, color=look["color"], linewidth=1.2)
        for row in range(1, len(keys), 2):
            axes.axhspan(row - 0.5, row + 0.5, color=_STRIPE, linewidth=0, zorder=0)
        names = [
            short(selection.looks[key[0]].label) if is_by_estimator else settings(selection, down, key) for key in keys
        ]
        axes.set_yticks(range(len(keys)), names)
        axes.set_ylim(len(keys) - 0.5, -0.5)
        axes.grid(False, axis="y")
    scale_values(plot, shown, request, axis="x")
    return plot.finish(selection.label(request.metric))
