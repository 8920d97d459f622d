"""A plot and a table of the headline metric, for any sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sim.report.looks import label
from sim.report.style import Plot, plain
from sim.study.results.run import Missing, Run

_MOST_PANELS, _MOST_TICKS = 24, 30


def _headline(run: Run) -> tuple[pd.DataFrame, list[str]]:
    """The headline metric's rows, and the columns that vary."""
    rows = run.summary[run.summary["metric"] == run.metric].copy()
    if rows.empty:
        raise Missing("the run has no results")
    for name in run.study.columns.values():
        if rows[name].dtype.kind not in "iuf" or rows[name].isna().any():
            rows[name] = rows[name].map(lambda value: "default" if pd.isna(value) else str(value))
    rows["estimator"] = rows["estimator"].replace({name: f"{name} (oracle)" for name in run.oracles - {"oracle"}})
    # The label and the sweep's own axes come first; a key that those determine needs no axis.
    swept, cells = run.study.config.get("sweep", ()), 1
    axes: list[str] = []
    for key in sorted(run.study.columns, key=lambda key: (key != "case", key not in swept)):
        if (more := len(rows[[*axes, run.study.columns[key]]].drop_duplicates())) > cells:
            axes, cells = [*axes, run.study.columns[key]], more
    return rows, axes


def _wide(values: pd.Series) -> bool:
    return bool(values.min() > 0 and values.max() >= 16 * values.min())


def _points_a_curve(rows: pd.DataFrame, x: str, axes: list[str]) -> float:
    others = [name for name in axes if name != x]
    return float(rows.groupby(others)[x].nunique().mean() if others else 1)


def default_figure(run: Run) -> Figure:
    """Lines along the numeric axis with most values, a heat map for two numeric axes, facets for the rest."""
    rows, axes = _headline(run)
    numeric = [name for name in axes if rows[name].dtype.kind in "iuf"]
    if len(axes) == len(numeric) == 2:
        return _heat_maps(rows, numeric, run.metric)
    x = max(numeric or axes or ["estimator"], key=lambda name: _points_a_curve(rows, name, axes))
    facets = [name for name in axes if name != x]
    groups = list(rows.groupby(facets, sort=False)) if facets else [((), rows)]
    plot = Plot(min(len(groups), _MOST_PANELS), sharey=True, height=2.6 if facets else 3.6)
    for panel, (values, own) in zip(plot.axes, groups, strict=False):
        panel.set_title(
            "\n".join(
                plain(f"{name} = {value}"[:44])
                for name, value in zip(facets, values, strict=True)
                if value != "default"
            )
        )
        levels = list(dict.fromkeys(own[x]))
        for place, (name, points) in enumerate(own.groupby("estimator", sort=False)):
            look: dict[str, Any]
            if numeric:
                points = points.sort_values(x)
                at, look = points[x].to_numpy(), {"markevery": max(1, len(points) // _MOST_TICKS)}
            else:
                dodge = 0.5 * ((place + 0.5) / own["estimator"].nunique() - 0.5) * bool(axes)
                at = np.array([levels.index(level) for level in points[x]]) + dodge
                look = {"linestyle": "none", "marker": plot.look(name).get("marker", "_"), "markersize": 6}
            plot.line(panel, name, at, points["value"].to_numpy(), 1.96 * points["mcse"].to_numpy(), **look)
        if not numeric:
            step = -(-len(levels) // _MOST_TICKS)
            names = [plain(label(level) if x == "estimator" else level)[:30] for level in levels[::step]]
            panel.set_xticks(range(0, len(levels), step), names, rotation=30, ha="right")
    if _wide(rows["value"]):  # a band that reaches 0 would stretch the axis without end
        plot.axes[0].set_ylim(rows["value"].min() / 2, rows["value"].max() * 2)
    for panel in plot.axes:
        plot.log(panel, "x" * bool(numeric and _wide(rows[x])) + "y" * _wide(rows["value"]))
    shown = f" (the first {_MOST_PANELS} of {len(groups):,} panels)" if len(groups) > _MOST_PANELS else ""
    return plot.finish(x + shown, run.metric)


def _heat_maps(rows: pd.DataFrame, axes: list[str], metric: str) -> Figure:
    import seaborn

    y, x = sorted(axes, key=lambda name: rows[name].nunique())
    groups = list(rows.groupby("estimator", sort=False))[:_MOST_PANELS]
    plot = Plot(len(groups))
    for panel, (name, own) in zip(plot.axes, groups, strict=True):
        grid = own.pivot(index=y, columns=x, values="value").iloc[::-1]
        grid = grid.rename(index="{:g}".format, columns="{:g}".format)
        # Each has its own scale, or the worst estimator would flatten the rest.
        seaborn.heatmap(grid, ax=panel, cmap="viridis", annot=max(grid.shape) <= 4, fmt=".3g", rasterized=True)
        panel.set(title=plain(f"{label(name)}: {metric}"), xlabel="", ylabel="")
        panel.tick_params(axis="y", rotation=0)
        panel.grid(False)
    return plot.finish(x, y)


def default_table(run: Run) -> pd.DataFrame:
    rows, axes = _headline(run)
    return rows[[*axes, "estimator", "value", "mcse", "failures"]].rename(columns={"value": f"{run.metric} (mean)"})
