"""A plot and a table of the headline metric, for any sweep."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.report.looks import label, looks_in_use, using_looks, with_colours
from sim.report.style import Plot, plain
from sim.study.results.run import Run
from sim.study.results.tally import Missing

_MOST_PANELS = 24
_MOST_TICKS = 30
_MOST_ANNOTATED = 4  # rows or columns of a heat map that shows its numbers
_LOG_SCALE_RATIO = 16  # of the largest value to the least
_Z_95 = 1.96
_UNSET = "default"  # the label of a cell that does not set a swept key


class _Headline(NamedTuple):
    """The summary's rows of the headline metric, and the columns that tell their cells apart."""

    rows: pd.DataFrame
    axes: list[str]


def default_table(run: Run) -> pd.DataFrame:
    """The headline metric, in a row for each cell and estimator."""
    rows, axes = _headline(run)
    rows["estimator"] = rows["estimator"].replace({name: _as_oracle(name) for name in run.oracles})
    return rows[[*axes, "estimator", "value", "mcse", "failures"]].rename(columns={"value": f"{run.metric} (mean)"})


def default_figure(run: Run) -> Figure:
    """Lines along the numeric axis with most values, a heat map for two numeric axes, and panels for the rest."""
    headline = _headline(run)
    numeric = [name for name in headline.axes if _is_numeric(headline.rows[name])]
    looks = with_colours(looks_in_use(), run.estimators)
    looks |= {name: replace(looks[name], label=_as_oracle(looks[name].label)) for name in run.oracles}
    with using_looks(looks):
        if len(headline.axes) == len(numeric) == 2:
            return _heat_maps(headline, run.metric)
        return _panels(headline, numeric, run.metric)


def _as_oracle(name: str) -> str:
    """An estimator that is handed the truth must not pass for a rival."""
    return name if "oracle" in name.lower() else f"{name} (oracle)"


def _headline(run: Run) -> _Headline:
    rows = run.summary[run.summary["metric"] == run.metric].copy()
    if rows.empty:
        raise Missing("the run has no results")
    columns = run.study.columns
    for name in columns.values():
        if not _is_numeric(rows[name]) or rows[name].isna().any():
            rows[name] = rows[name].map(lambda value: _UNSET if pd.isna(value) else str(value))
    # The case's label and the sweep's own axes come first; a key that those determine needs no axis.
    swept = run.study.config.get("sweep", ())
    axes: list[str] = []
    told_apart = 1
    for key in sorted(columns, key=lambda key: (key != "case", key not in swept)):
        distinct = len(rows[[*axes, columns[key]]].drop_duplicates())
        if distinct > told_apart:
            axes.append(columns[key])
            told_apart = distinct
    return _Headline(rows, axes)


def _is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"


def _needs_log_scale(values: pd.Series) -> bool:
    return bool(values.min() > 0 and values.max() >= _LOG_SCALE_RATIO * values.min())


def _points_a_curve(headline: _Headline, x: str) -> float:
    others = [name for name in headline.axes if name != x]
    return float(headline.rows.groupby(others)[x].nunique().mean() if others else 1)


def _panels(headline: _Headline, numeric: list[str], metric: str) -> Figure:
    rows = headline.rows
    x = max(numeric or headline.axes or ["estimator"], key=lambda name: _points_a_curve(headline, name))
    facets = [name for name in headline.axes if name != x]
    groups = list(rows.groupby(facets, sort=False)) if facets else [((), rows)]
    plot = Plot(min(len(groups), _MOST_PANELS), sharey=True, height=2.6 if facets else 3.6)
    draw = _draw_curves if numeric else _draw_points
    for panel, (values, shown) in zip(plot.axes, groups, strict=False):
        settings = [f"{name} = {value}" for name, value in zip(facets, values, strict=True) if value != _UNSET]
        panel.set_title("\n".join(plain(setting[:44]) for setting in settings))
        draw(plot, panel, shown, x)

    log_axes = "x" if numeric and _needs_log_scale(rows[x]) else ""
    if _needs_log_scale(rows["value"]):
        log_axes += "y"
        # A band that reaches 0 would stretch the axis without end.
        plot.axes[0].set_ylim(rows["value"].min() / 2, rows["value"].max() * 2)
    for panel in plot.axes:
        plot.log(panel, log_axes)
    left_out = f" (the first {_MOST_PANELS} of {len(groups):,} panels)" if len(groups) > _MOST_PANELS else ""
    return plot.finish(x + left_out, metric)


def _draw_curves(plot: Plot, panel: Axes, rows: pd.DataFrame, x: str) -> None:
    for name, points in rows.groupby("estimator", sort=False):
        positions, values, errors = points.sort_values(x)[[x, "value", "mcse"]].to_numpy().T
        plot.line(panel, name, positions, values, _Z_95 * errors, markevery=max(1, len(points) // _MOST_TICKS))


def _draw_points(plot: Plot, panel: Axes, rows: pd.DataFrame, x: str) -> None:
    """Points with bars over labels. The estimators stand side by side, within half the gap between two labels."""
    levels = list(dict.fromkeys(rows[x]))
    estimators = rows.groupby("estimator", sort=False)
    for place, (name, points) in enumerate(estimators):
        offset = 0 if x == "estimator" else ((place + 0.5) / estimators.ngroups - 0.5) / 2
        positions = np.array([levels.index(level) for level in points[x]]) + offset
        values, errors = points[["value", "mcse"]].to_numpy().T
        marker = plot.look(name)["marker"] or "_"
        plot.line(panel, name, positions, values, _Z_95 * errors, linestyle="none", marker=marker, markersize=6)
    step = ceil(len(levels) / _MOST_TICKS)
    names = [label(level) if x == "estimator" else level for level in levels[::step]]
    panel.set_xticks(range(0, len(levels), step), [plain(name[:30]) for name in names], rotation=30, ha="right")


def _heat_maps(headline: _Headline, metric: str) -> Figure:
    import seaborn  # slow to import, and seldom needed

    y, x = sorted(headline.axes, key=lambda name: headline.rows[name].nunique())
    groups = list(headline.rows.groupby("estimator", sort=False))[:_MOST_PANELS]
    plot = Plot(len(groups))
    for panel, (name, rows) in zip(plot.axes, groups, strict=True):
        grid = rows.pivot(index=y, columns=x, values="value").iloc[::-1]
        grid = grid.rename(index="{:g}".format, columns="{:g}".format)
        # Each has its own scale, or the worst estimator would flatten the rest.
        annotated = max(grid.shape) <= _MOST_ANNOTATED
        seaborn.heatmap(grid, ax=panel, cmap="viridis", annot=annotated, fmt=".3g", rasterized=True)
        panel.set(title=plain(f"{label(name)}: {metric}"), xlabel="", ylabel="")
        panel.tick_params(axis="y", rotation=0)
        panel.grid(False)
    return plot.finish(x, y)
