"""A plot and a table of the headline metric, for any sweep."""

import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from sim.report.looks import using_looks
from sim.report.plots.lines import best_axis, lines
from sim.report.plots.nested import nested
from sim.report.plots.panels import MOST_PANELS, Request, short, spans_decades
from sim.report.selection import CELL, Selection, as_oracle, is_numeric
from sim.report.style import Plot
from sim.study.results.run import Run

_MOST_PANELS = 24
_MOST_ANNOTATED = 4  # rows or columns of a heat map that shows its numbers


def default_table(run: Run) -> pd.DataFrame:
    """The headline metric, in a row for each cell and estimator."""
    selection = Selection.of(run, [run.metric])
    rows = selection.rows
    tallies = (run.cells[place].tallies[name] for place, name in zip(rows[CELL], rows["estimator"], strict=True))
    rows["failures"] = [tally.replications - tally.count for tally in tallies]
    rows["estimator"] = rows["estimator"].replace({name: as_oracle(name) for name in run.oracles})
    columns = [*selection.factors(), "estimator", "value", "mcse", "failures"]
    return rows[columns].rename(columns={"value": f"{run.metric} (mean)"})


def default_figure(run: Run) -> Figure:
    """Heat maps for two numeric factors; otherwise lines, or a nested-loop plot if those would take too many panels."""
    selection = Selection.of(run, [run.metric])
    rows, factors = selection.rows, selection.factors()
    request = Request(selection, run.metric, x=None, facets=[], log=None)
    with using_looks(selection.looks):
        if len(factors) == 2 and all(is_numeric(rows[name]) for name in factors) and rows["value"].notna().any():
            return _heat_maps(selection, factors, run.metric)
        x = best_axis(selection, [])
        facets = [name for name in factors if name != x]
        return nested(request) if facets and rows.groupby(facets).ngroups > _MOST_PANELS else lines(request)


def _heat_maps(selection: Selection, factors: list[str], metric: str) -> Figure:
    """One for each estimator, on one scale. If that spans decades it is logarithmic, so the worst flattens no other."""
    import seaborn  # slow to import, and seldom needed

    values = selection.rows["value"]
    scale = (LogNorm if spans_decades(values) else Normalize)(values.min(), values.max())
    y, x = sorted(factors, key=lambda name: selection.rows[name].nunique())
    groups = list(selection.rows.groupby("estimator", sort=False))[:MOST_PANELS]
    plot = Plot(len(groups))
    for panel, (name, rows) in zip(plot.axes, groups, strict=True):
        grid = rows.pivot(index=y, columns=x, values="value").iloc[::-1]
        grid = grid.rename(index="{:g}".format, columns="{:g}".format)
        annotated = max(grid.shape) <= _MOST_ANNOTATED
        seaborn.heatmap(
            grid, ax=panel, cmap="viridis", norm=scale, cbar=False, annot=annotated, fmt=".3g", rasterized=True
        )
        panel.set(title=short(selection.looks[name].label), xlabel="", ylabel="")
        panel.tick_params(axis="y", rotation=0)
        panel.grid(False)
    plot.figure.colorbar(plot.axes[0].collections[0], ax=plot.axes, label=short(metric))
    return plot.finish(x, y)
