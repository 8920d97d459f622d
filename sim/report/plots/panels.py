"""What all kinds of plot share: panels for the factors that have no axis, scales, and the note on failures."""

from collections import Counter
from collections.abc import Sequence
from textwrap import shorten, wrap
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.errors import InputError
from sim.report.looks import BLACK, RED, Latex, label
from sim.report.selection import UNSET, Selection
from sim.report.style import Plot, plain
from sim.study.results.run import Run

MOST_PANELS = 36
MOST_COLUMNS = 5
Z_95 = 1.96
_LOG_SCALE_RATIO = 16  # of the largest value to the least
_LONGEST_LABEL = 44
_IDEALS = {"bias": 0, "median_bias": 0, "model_se_error": 0, "coverage": 0.95, "bias_eliminated_coverage": 0.95}
_NOTE = "failures"  # the note's id among a figure's texts
_NOTE_LINE, _LABEL_LINE = 0.17, 0.2  # inches
_NOTE_LETTERS = 15  # in an inch


class Request(NamedTuple):
    """What to draw. `x` and `facets` are columns of the selection."""

    selection: Selection
    metric: str
    x: str | None
    facets: list[str]
    log: str | None  # the logarithmic axes, or None to go by the range of the numbers


class Panel(NamedTuple):
    """A panel, and the rows that it shows."""

    axes: Axes
    rows: pd.DataFrame


def require_few(panels: int) -> None:
    """Refuse a figure that nobody could read."""
    if panels > MOST_PANELS:
        raise InputError(
            f"the figure would have {panels:,} panels, and the most is {MOST_PANELS}. Choose some cells, with "
            "run.where or KEY=VALUE, or draw a nested plot, which has them all along one axis"
        )


def panels(selection: Selection, facets: Sequence[str], **layout: Any) -> tuple[Plot, list[Panel]]:
    """A titled panel for each combination of the facets. Where they cross, the last one runs across."""
    rows = selection.rows
    groups = list(rows.groupby(list(facets), sort=False)) if facets else [((), rows)]
    require_few(len(groups))
    columns = 3 if len(groups) <= 12 else 4
    if len(facets) > 1:
        places = [{level: place for place, level in enumerate(rows[name].unique())} for name in facets]
        groups.sort(key=lambda group: [place[level] for place, level in zip(places, group[0], strict=True)])
        if 1 < len(places[-1]) <= MOST_COLUMNS:
            columns = len(places[-1])
    plot = Plot(len(groups), **{"columns": columns} | layout)
    for axes, (levels, _) in zip(plot.axes, groups, strict=True):
        axes.set_title(settings(selection, facets, levels, "\n"))
    return plot, [Panel(axes, shown) for axes, (_, shown) in zip(plot.axes, groups, strict=True)]


def settings(selection: Selection, factors: Sequence[str], levels: Sequence[Any], separator: str = ", ") -> str:
    """As in "n = 10, skew = 2", ready for matplotlib."""
    pairs = [(factor, level) for factor, level in zip(factors, levels, strict=True) if level != UNSET]
    texts = (
        selection.label(level) if factor == "case" else selection.setting(factor, level) for factor, level in pairs
    )
    return separator.join(map(short, texts))


def short(text: object) -> str:
    """A label that fits, ready for matplotlib."""
    if isinstance(text, float):
        return f"{text:.12g}"
    is_long = not isinstance(text, Latex) and len(str(text)) > _LONGEST_LABEL
    return plain(f"{str(text)[: _LONGEST_LABEL - 1]}…" if is_long else text)


def spans_decades(values: pd.Series) -> bool:
    """Whether numbers call for a logarithmic axis."""
    return bool(values.min() > 0 and values.max() >= _LOG_SCALE_RATIO * values.min())


def scale_values(plot: Plot, shown: Sequence[Panel], request: Request, axis: str = "y") -> None:
    """Give the metric's axis its scale, and a line at the value that an ideal estimator would have."""
    values, ideal = request.selection.rows["value"], _IDEALS.get(request.metric)
    is_share = request.metric == "rejection"
    is_log = spans_decades(values) and ideal is None and not is_share if request.log is None else axis in request.log
    if is_log and not values.min() > 0:
        raise InputError(f"{request.metric} is not above 0 everywhere, so its axis cannot be logarithmic")
    for axes, _ in shown:
        if is_log:  # a band that reaches 0 would stretch the axis without end
            axes.set(**{f"{axis}lim": (values.min() / 1.5, values.max() * 1.5)})
            plot.log(axes, axis)
        elif ideal is not None:
            (axes.axhline if axis == "y" else axes.axvline)(ideal, color=BLACK, linewidth=0.7, zorder=1)


def note_failures(figure: Figure, run: Run, estimators: Sequence[str] | None = None) -> None:
    """Say under a figure how many replications its numbers leave out, unless it says so already."""
    counts: Counter[str] = Counter()
    for result in run.cells:
        counts += {name: tally.replications - tally.count for name, tally in result.tallies.items()}
    listed = ", ".join(f"{label(name)} {count:,}" for name, count in counts.items() if name in (estimators or counts))
    if not listed or any(text.get_gid() == _NOTE for text in figure.texts):
        return
    width, height = figure.get_size_inches()
    lines = wrap(shorten(f"Failed replications, left out: {listed}", 400), int(_NOTE_LETTERS * width))
    below = _NOTE_LINE * len(lines) / height
    figure.text(0.01, 0.2 * below / len(lines), plain("\n".join(lines)), color=RED, fontsize=8, gid=_NOTE, va="bottom")
    if shared := figure.get_supxlabel():  # the layout would put it on top of the note
        figure.supxlabel(shared, y=below)
        below += _LABEL_LINE * (1 + shared.count("\n")) / height
    figure.get_layout_engine().set(rect=(0, below, 1, 1 - below))  # type: ignore[union-attr, call-arg]
