"""The page of `sim ate --report`."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from sim.report.looks import BLACK, BLUE, GREY, ORANGE, label
from sim.report.page import write_analysis
from sim.report.style import Plot, plain

if TYPE_CHECKING:
    from sim.analysis.effect.result import Result


def forest(result: "Result") -> Figure:
    table = result.table.dropna(subset="estimate")
    plot = Plot(height=0.28 * len(table))
    (axes,) = plot.axes
    for place, (name, row) in enumerate(table.iterrows()):
        dashes = "--" if name in ("history", "spe") else "-"
        look: dict[str, Any] = plot.look(name) | {"linestyle": dashes, "markevery": [1], "markersize": 6}
        axes.plot([row.low, row.estimate, row.high], [place] * 3, **look)
    axes.axvline(0, color=BLACK, linewidth=0.8)
    axes.set_yticks(range(len(table)), [plain(label(name)) for name in table.index])
    axes.invert_yaxis()
    return plot.finish("effect")


def overlap(own: np.ndarray, history: np.ndarray) -> Figure:
    plot = Plot()
    (axes,) = plot.axes
    weights = np.exp(history)
    own, history = (np.clip(logs / np.log(10), -4, 4) for logs in (own, history))
    edges = np.histogram_bin_edges(np.append(own, history), 30)
    for name, values, weight, look in (
        ("Experiment", own, None, {"color": BLUE, "fill": True, "alpha": 0.35}),
        ("History", history, None, {"color": GREY}),
        ("History, weighted", history, weights, {"color": ORANGE, "linewidth": 1.6}),
    ):
        counts = np.histogram(values, edges, weights=weight)[0]
        plot.explain(name, axes.stairs(counts / counts.sum(), edges, **look))
    return plot.finish(
        "log₁₀ of how much likelier a row's covariates are in the experiment (cut at ±4)", "share of rows"
    )


def sensitivity(result: "Result") -> Figure:
    facts, alone = result.diagnostics, result.table.loc["edo"]
    point = facts["tipping_point"]
    curve = result.sensitivity(np.linspace(0, max(4 * facts["bias_se"], 1.3 * point if isfinite(point) else 0), 80))
    plot = Plot()
    (axes,) = plot.axes
    half = curve["high"] - curve["estimate"]
    plot.line(axes, "Bounded-bias interval", curve.index, curve["estimate"], half, color=BLUE)
    for end in (alone.low, alone.high):
        plot.explain("Experiment alone", axes.axhline(end, color=GREY, linestyle="--", linewidth=1))
    axes.axhline(0, color=BLACK, linewidth=0.8)
    if isfinite(point):
        plot.explain("Tipping point", axes.axvline(point, color=ORANGE))
    return plot.finish("assumed bound on the history's bias", "effect")


def write_effect_page(result: "Result", title: str, path: Path) -> None:
    figures = {"Estimates and intervals. Dashed ones hold only if the history is unbiased.": lambda: forest(result)}
    if (logs := result.log_ratios) is not None:
        figures["Overlap. Weighting should make the history look like the experiment."] = lambda: overlap(*logs)
    if result.diagnostics["overlap"]:
        figures["What you can conclude if the history's bias is at most a given size."] = lambda: sensitivity(result)
    tables = [(result.display(), "The weight is the experiment's.")]
    if not result.balance.empty:
        tables.append(
            (result.balance_display(), "Mean of the experiment less that of the history, in standard deviations.")
        )
    write_analysis(path, title, result.paragraphs(), figures, tables)
