"""The page of `sim ate --report`."""

from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sim.analysis.effect.balance import LogRatios
from sim.analysis.effect.looks import METHOD_LOOKS
from sim.analysis.effect.methods import EDO, holds
from sim.analysis.effect.result import Result
from sim.arrays import Array
from sim.report.looks import BLACK, BLUE, GREY, ORANGE, label, using_looks
from sim.report.page import write_analysis
from sim.report.style import Plot, plain

_DECADES = 4  # of the density ratio, either side of 1, that the overlap figure shows


def forest(result: Result) -> Figure:
    """Each estimator's estimate and interval."""
    table = result.table.dropna(subset="estimate")
    plot = Plot(height=0.28 * len(table))
    (axes,) = plot.axes
    for place, (name, row) in enumerate(table.iterrows()):
        dashes = "--" if holds(name) == "unbiased" else "-"
        look: dict[str, Any] = plot.look(name) | {"linestyle": dashes, "markevery": [1], "markersize": 6}
        axes.plot([row.low, row.estimate, row.high], [place] * 3, **look)
    axes.axvline(result.scale.no_effect, color=BLACK, linewidth=0.8)
    axes.set_yticks(range(len(table)), [plain(label(name)) for name in table.index])
    axes.invert_yaxis()
    if result.scale.is_ratio:
        plot.log(axes, "x")
    return plot.finish(result.scale.noun)


def overlap(log_ratios: LogRatios) -> Figure:
    """Histograms of the density ratio in each sample, and in the history after reweighting."""
    plot = Plot()
    (axes,) = plot.axes
    experiment = np.clip(log_ratios.experiment / np.log(10), -_DECADES, _DECADES)
    history = np.clip(log_ratios.history / np.log(10), -_DECADES, _DECADES)
    edges = np.histogram_bin_edges(np.append(experiment, history), bins=30)

    def histogram(name: str, values: Array, weights: Array | None = None, **look: Any) -> None:
        counts, _ = np.histogram(values, edges, weights=weights)
        plot.explain(name, axes.stairs(counts / counts.sum(), edges, **look))

    histogram("Experiment", experiment, color=BLUE, fill=True, alpha=0.35)
    histogram("History", history, color=GREY)
    histogram("History, reweighted", history, weights=np.exp(log_ratios.history), color=ORANGE, linewidth=1.6)
    return plot.finish(
        f"log₁₀ of how much likelier a row's covariates are in the experiment (cut at ±{_DECADES})", "share of rows"
    )


def sensitivity(result: Result) -> Figure:
    """The bounded-bias interval against the bound."""
    point = result.diagnostics.tipping_point
    largest_bound = 4 * result.diagnostics.bias_se
    if isfinite(point):
        largest_bound = max(largest_bound, 1.3 * point)
    curve = result.sensitivity(np.linspace(0, largest_bound, 80))
    plot = Plot()
    (axes,) = plot.axes
    axes.plot(curve.index, curve["estimate"], color=BLUE)
    band = axes.fill_between(curve.index, curve["low"], curve["high"], color=BLUE, alpha=0.2, linewidth=0)
    plot.explain("Bounded-bias interval", band)
    alone = result.table.loc[EDO.name]
    for end in (alone.low, alone.high):
        plot.explain("Experiment alone", axes.axhline(end, color=GREY, linestyle="--", linewidth=1))
    axes.axhline(result.scale.no_effect, color=BLACK, linewidth=0.8)
    if isfinite(point):
        plot.explain("Tipping point", axes.axvline(point, color=ORANGE))
    unit = ", on the log scale" if result.scale.is_ratio else ""
    return plot.finish(f"assumed bound on the history's bias{unit}", result.scale.noun)


def write_effect_page(result: Result, title: str, path: Path) -> None:
    """Write the result's words, figures and tables as one HTML file."""
    figures = {"Estimates and intervals. Dashed ones hold only if the history is unbiased.": lambda: forest(result)}
    if (log_ratios := result.log_ratios) is not None:
        figures["Overlap. Reweighting should make the history look like the experiment."] = lambda: overlap(log_ratios)
    if result.diagnostics.overlap:
        figures["What you can conclude if the history's bias is at most a given size."] = lambda: sensitivity(result)
    tables = [(result.display(everything=True), "The weight is the experiment's.")]
    if not result.balance.empty:
        caption = "Mean of the experiment less that of the history, in standard deviations."
        tables.append((result.balance_display(), caption))
    with using_looks(METHOD_LOOKS):
        write_analysis(path, title, result.paragraphs(everything=True), figures, tables)
