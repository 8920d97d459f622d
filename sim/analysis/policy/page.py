"""The page of `sim policy --report`."""

from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from sim.analysis.policy.result import Advice
from sim.report.looks import BLACK, BLUE, GREY, RED
from sim.report.page import write_analysis
from sim.report.style import Plot, plain

_MOST_POINTS, _MOST_ACTIONS = 3000, 8
_MOST_DAYS = 500_000  # from 1970; matplotlib fails beyond the year 9999, which databases write for never
_BINS = 30


def _thinned(rows: int) -> slice:
    return slice(None, None, ceil(rows / _MOST_POINTS))


def _heaviest_columns(advice: Advice) -> tuple[int, int | None]:
    """The places of the two columns that weigh most, in their own order. There may be only one."""
    weights = np.array(list(advice.policy.weights.values()))
    places = sorted(np.argsort(-weights, kind="stable")[:2].tolist())
    return places[0], places[1] if len(places) > 1 else None


def _mark_dates(axes: Axes, advice: Advice) -> None:
    """Write dates along an axis whose column holds them. Matplotlib too counts them in days since 1970."""
    design = advice.policy.design
    for axis, place in zip((axes.xaxis, axes.yaxis), _heaviest_columns(advice), strict=True):
        in_calendar = np.abs(axis.get_view_interval()).max() < _MOST_DAYS
        if place is not None and design.kinds.get(design.names[place]) == "date" and in_calendar:
            ticks = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]


def decisions(advice: Advice) -> Figure:
    """The targets, coloured by their action."""
    shown = _thinned(len(advice.table))
    table, targets = advice.table.iloc[shown], advice.target_contexts[shown]
    names = advice.policy.design.names
    across, up = _heaviest_columns(advice)
    x = targets[:, across]
    y = table["estimate"].to_numpy() if up is None else targets[:, up]

    plot = Plot(height=4)
    commonest = table["action"].value_counts().index[:_MOST_ACTIONS]
    for action in commonest:
        taken = (table["action"] == action).to_numpy()
        # The space keeps matplotlib from hiding a label that starts with an underscore.
        plot.line(plot.axes[0], f" {action}", x[taken], y[taken], linestyle="none")
    rest = ~table["action"].isin(commonest).to_numpy()
    if rest.any():
        plot.line(plot.axes[0], "other actions", x[rest], y[rest], color=BLACK, marker=".", linestyle="none")
    _mark_dates(plot.axes[0], advice)
    return plot.finish(names[across], "estimated reward" if up is None else names[up])


def coverage(advice: Advice) -> Figure:
    """Where the log and the targets lie, beside a histogram of the support."""
    shown = _thinned(len(advice.table))
    targets, thin = advice.target_contexts[shown], advice.table["thin_support"].to_numpy()[shown]
    log = advice.log_contexts[_thinned(len(advice.log_contexts))]
    groups = [
        ("log", log, {"color": GREY, "marker": ".", "alpha": 0.4}),
        ("target", targets[~thin], {"color": BLUE, "marker": ".", "alpha": 0.7}),
        ("target with thin support", targets[thin], {"color": RED, "marker": "x", "alpha": 1.0}),
    ]
    names = advice.policy.design.names
    across, up = _heaviest_columns(advice)

    plot = Plot(2, 2, height=3.2)
    scatter, histogram = plot.axes
    for level, (name, rows, look) in enumerate(groups):
        y = np.full(len(rows), level) if up is None else rows[:, up]
        plot.line(scatter, name, rows[:, across], y, linestyle="none", **look)
    _mark_dates(scatter, advice)
    scatter.set_xlabel(plain(names[across]))
    if up is None:
        scatter.yaxis.set_visible(False)
    else:
        scatter.set_ylabel(plain(names[up]))
    histogram.hist(advice.table["support"], _BINS, color=BLUE)
    histogram.set(xlabel="logged rows of the chosen action nearby", ylabel="targets")
    return plot.finish()


def write_decisions_page(advice: Advice, title: str, path: Path) -> None:
    """Write the advice in words, both figures and the table of actions to one HTML file."""
    figures = {
        "The action chosen for each target, on the columns that weigh most.": decisions,
        "Coverage: where the log and the targets lie, and how much data is behind each decision.": coverage,
    }
    drawn = {caption: partial(draw, advice) for caption, draw in figures.items()}
    write_analysis(path, title, advice.paragraphs(), drawn, [(advice.actions, "How often each action is taken.")])
