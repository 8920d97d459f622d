"""The page of `sim policy --report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from sim.report.looks import BLACK, BLUE, GREY, RED
from sim.report.page import write_analysis
from sim.report.style import Plot, plain

if TYPE_CHECKING:
    from sim.analysis.policy.advice import Advice

_MOST_POINTS, _MOST_ACTIONS = 3000, 8


def _thinned(rows: int) -> slice:
    return slice(None, None, -(-rows // _MOST_POINTS))


def _columns(advice: "Advice") -> list[tuple[int, str]]:
    """The one or two columns that weigh most, in their own order."""
    names, weights = zip(*advice.learner.constants_["weights"].items(), strict=True)
    return [(place, names[place]) for place in sorted(np.argsort(-np.array(weights), kind="stable")[:2])]


def decisions(advice: "Advice") -> Figure:
    shown, columns, plot = _thinned(len(advice.table)), _columns(advice), Plot(height=4)
    table, targets = advice.table.iloc[shown], advice.contexts[1][shown]
    x, y = targets[:, columns[0][0]], targets[:, columns[1][0]] if columns[1:] else table["estimate"].to_numpy()
    rest = np.ones(len(table), bool)
    for action in table["action"].value_counts().index[:_MOST_ACTIONS]:
        own = (table["action"] == action).to_numpy()
        plot.line(plot.axes[0], f" {action}", x[own], y[own], linestyle="none")
        rest &= ~own
    if rest.any():
        plot.line(plot.axes[0], "other actions", x[rest], y[rest], color=BLACK, marker=".", linestyle="none")
    return plot.finish(columns[0][1], columns[1][1] if columns[1:] else "estimated reward")


def coverage(advice: "Advice") -> Figure:
    columns, (log, targets), plot = _columns(advice), advice.contexts, Plot(2, 2, height=3.2)
    left, right = plot.axes
    log, shown = log[_thinned(len(log))], _thinned(len(targets))
    targets, thin = targets[shown], advice.table["thin_support"].to_numpy()[shown]
    groups = ("log", log, GREY), ("target", targets[~thin], BLUE), ("target with thin support", targets[thin], RED)
    for level, (name, rows, colour) in enumerate(groups):
        y = rows[:, columns[1][0]] if columns[1:] else np.full(len(rows), level)
        look = {"color": colour, "marker": ".x"[level // 2], "linestyle": "none", "alpha": 0.4 + 0.3 * level}
        plot.line(left, name, rows[:, columns[0][0]], y, **look)
    left.set(xlabel=plain(columns[0][1]), ylabel=plain(columns[-1][1]))
    left.yaxis.set_visible(len(columns) > 1)
    right.hist(advice.table["support"], 30, color=BLUE)
    right.set(xlabel="logged rows of the chosen action nearby", ylabel="targets")
    return plot.finish()


def write_decisions_page(advice: "Advice", title: str, path: Path) -> None:
    figures = {
        "The action chosen for each target, on the columns that weigh most.": lambda: decisions(advice),
        "Coverage: where the log and the targets lie, and how much data is behind each decision.": lambda: coverage(
            advice
        ),
    }
    write_analysis(path, title, advice.paragraphs(), figures, [(advice.actions, "How often each action is taken.")])
