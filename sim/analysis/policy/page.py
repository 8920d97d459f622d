"""The page of `sim policy --report`. It draws shares, which read as well for a 0/1 column as for a measurement."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sim.analysis.policy.result import Advice
from sim.analysis.policy.words import Z_95
from sim.arrays import Array
from sim.files.dates import shown_date
from sim.policy.learners.ordering import spaced
from sim.report.looks import BLUE, GREY
from sim.report.page import write_analysis
from sim.report.style import Plot, plain

_MOST_ROWS, _MOST_ACTIONS, _MOST_PANELS = 5000, 7, 4
_GROUPS = 8
_LONGEST_NAME = 24
_LEAST_CHANGE = 0.02  # of the decisions, for a further column to be drawn


class _Groups(NamedTuple):
    """One column's levels or ranges, and which of them each of the drawn rows is in."""

    names: list[str]
    of_log: Array
    of_targets: Array

    def shares(self, codes: Array) -> Array:
        return np.asarray(np.bincount(codes, minlength=len(self.names)) / len(codes))


def _drawn(rows: int) -> Array:
    return spaced(rows, _MOST_ROWS)


def _grouped(advice: Advice, column: str) -> _Groups:
    places, design = advice.policy.places[column], advice.policy.design
    log, targets = (rows[_drawn(len(rows)), places] for rows in (advice.log_contexts, advice.target_contexts))
    values = np.concatenate([log, targets])
    if (levels := design.levels[column]) is None:
        names, codes = _ranges(values[:, 0], is_date=design.kinds[column] == "date")
    else:
        commonest = np.sort(np.argsort(-values.sum(axis=0), kind="stable")[:_GROUPS])
        names = [list(levels.values())[level] for level in commonest]
        codes = np.where(values[:, commonest].any(axis=1), values[:, commonest].argmax(axis=1), len(names))
        if codes.max() == len(names):
            names.append("others")
    return _Groups(names, of_log=codes[: len(log)], of_targets=codes[len(log) :])


def _ranges(values: Array, *, is_date: bool) -> tuple[list[str], Array]:
    """A few distinct values as they are, or else ranges with about as many rows in each."""

    def shown(value: float) -> str:
        if is_date:
            return shown_date(value)
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= _GROUPS:
        return list(map(shown, distinct)), codes
    edges = np.unique(np.quantile(values, np.linspace(0, 1, _GROUPS + 1), method="nearest"))
    return [f"{shown(low)} to {shown(high)}" for low, high in pairwise(edges)], np.digitize(values, edges[1:-1])


def _label_groups(axes: Axes, column: str, names: list[str]) -> None:
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    axes.set_yticks(range(len(names)), map(plain, short))
    axes.set(title=plain(column), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y", visible=False)


def values(advice: Advice) -> Figure:
    """The three mean rewards in both populations, with their 95% intervals."""
    plot = Plot(2, 2, sharex=True, sharey=True, height=1.2)
    populations = {"on the targets": advice.target_value, "on rows like the log's": advice.value}
    for axes, (title, value) in zip(plot.axes, populations.items(), strict=True):
        errors = Z_95 * np.array([value.policy_se, value.single_se, value.logger_se])
        axes.errorbar([value.policy, value.single, value.logger], range(3), xerr=errors, fmt="o", color=BLUE)
        axes.set_yticks(range(3), ["this policy", "the best single action", "the logger"])
        axes.set(title=title, ylim=(2.5, -0.5))
    return plot.finish("mean reward")


def decisions(advice: Advice) -> Figure:
    """Each action's share of the targets, along the columns that drive the decisions."""
    first, *others = advice.diagnostics.drivers
    columns = [first, *(name for name in others if advice.diagnostics.drivers[name] >= _LEAST_CHANGE)][:_MOST_PANELS]
    actions = advice.table["action"].iloc[_drawn(len(advice.table))]
    commonest = actions.value_counts().index[:_MOST_ACTIONS]
    # The space keeps matplotlib from hiding a label that starts with an underscore.
    taken = {f" {action}": (actions == action).to_numpy() for action in commonest}
    if (rest := ~actions.isin(commonest).to_numpy()).any():
        taken["other actions"] = rest

    plot = Plot(len(columns), 2, height=2.2)
    for axes, column in zip(plot.axes, columns, strict=True):
        groups = _grouped(advice, column)
        present = np.unique(groups.of_targets)
        left = np.zeros(len(present))
        for name, rows in taken.items():
            shares = pd.Series(rows).groupby(groups.of_targets).mean().to_numpy()
            colour = GREY if name == "other actions" else plot.look(name)["color"]
            plot.explain(name, axes.barh(range(len(present)), shares, left=left, color=colour))
            left += shares
        _label_groups(axes, column, [groups.names[group] for group in present])
        axes.set_xlim(0, 1)
    return plot.finish("share of the targets that get each action")


def differences(advice: Advice) -> Figure:
    """The log beside the targets, along the two columns in which they differ most."""
    grouped = {column: _grouped(advice, column) for column in advice.policy.places}

    def distance(column: str) -> float:
        groups = grouped[column]
        return float(abs(groups.shares(groups.of_log) - groups.shares(groups.of_targets)).sum())

    columns = sorted(grouped, key=distance, reverse=True)[:2]
    plot = Plot(len(columns), 2, height=2.2)
    for axes, column in zip(plot.axes, columns, strict=True):
        groups = grouped[column]
        places = np.arange(len(groups.names))
        plot.explain("log", axes.barh(places - 0.2, groups.shares(groups.of_log), 0.4, color=GREY))
        plot.explain("targets", axes.barh(places + 0.2, groups.shares(groups.of_targets), 0.4, color=BLUE))
        _label_groups(axes, column, groups.names)
    return plot.finish("share of the rows")


def sparsity(advice: Advice) -> Figure:
    """How thin the log is around the targets and around its own rows."""
    shift = advice.shift
    assert shift is not None
    plot = Plot(height=2.2)
    (axes,) = plot.axes
    plot.line(axes, "around the log's own rows", shift.radii, shift.log_sparsity, color=GREY, marker="s")
    plot.line(axes, "around the targets", shift.radii, shift.target_sparsity, color=BLUE, marker="o")
    plot.log(axes)
    return plot.finish("radius of a ball, in weighted standard deviations", "1 / the log's share of the ball")


def write_decisions_page(advice: Advice, title: str, path: Path) -> None:
    """Write the advice in words, its figures and the table of actions to one HTML file."""
    figures = {}
    if advice.value.rows:
        figures["What the policy and its alternatives should earn, with 95% intervals."] = values
    if advice.diagnostics.drivers:
        figures["Who gets which action, along the columns that the decisions depend on most."] = decisions
    figures["The columns in which the targets differ most from the log."] = differences
    if advice.shift and np.isfinite(advice.shift.exponent):
        caption = (
            "How hard the shift is. The more steeply the targets' curve leaves the log's as the balls shrink, the less "
            "a longer log helps. The difference in slope, which is the transfer exponent α as far as this log shows "
            f"it, is {advice.shift.exponent:.1f}."
        )
        figures[caption] = sparsity
    drawn = {caption: partial(draw, advice) for caption, draw in figures.items()}
    write_analysis(path, title, advice.paragraphs(), drawn, [(advice.actions, "How often each action is taken.")])
