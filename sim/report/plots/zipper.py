"""The zip plot of Morris, White and Crowther (2019): every interval, sorted by how far it is from the truth."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from sim.report.looks import BLACK, GREY
from sim.report.plots.panels import MOST_COLUMNS, Request, require_few, settings, short
from sim.report.selection import CELL
from sim.report.style import Plot
from sim.study.results.measures import paired
from sim.study.results.tally import Missing, Tally

_MOST_INTERVALS = 500  # in a panel; of more, those at evenly spaced ranks are drawn
_NOMINAL = 95
_SHOWN_SHARE = 0.99  # of the intervals' ends on each side, so that one wild interval does not flatten the rest
_PANEL_POINTS = 150  # a panel's rough height, which the intervals fill


class _Intervals(NamedTuple):
    """Their ends less the truth, from the nearest to the farthest, and each one's centile in that order."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    centile: NDArray[np.float64]


def zipper(request: Request) -> Figure:
    """A panel for each cell and estimator. An interval that misses the truth is black."""
    selection, run = request.selection, request.selection.run
    run.require_blocks()
    chosen = [*request.facets, request.x] if request.x else request.facets
    factors = selection.factors(chosen)
    rows = selection.rows.dropna(subset="value")
    names, cells = list(dict.fromkeys(rows["estimator"])), rows.drop_duplicates(CELL).to_dict("records")
    if not names:
        raise Missing("the run has no interval to draw, since every replication failed")
    require_few(len(names) * len(cells))
    columns = len(names) if 1 < len(names) <= MOST_COLUMNS else 3
    plot = Plot(len(names) * len(cells), columns, sharex=True, sharey=True, height=2.5)

    panels, reach = iter(plot.axes), []
    for cell in cells:
        where = settings(selection, factors, [cell[name] for name in factors])
        for name in names:
            axes, tally = next(panels), run.cells[cell[CELL]].tallies.get(name)
            title = short(selection.looks[name].label)
            if tally is not None and tally.count and (coverage := paired(tally, "coverage")) is not None:
                intervals = _intervals(tally)
                _draw(axes, intervals, plot.look(name)["color"])
                reach += [np.quantile(intervals.low, 1 - _SHOWN_SHARE), np.quantile(intervals.high, _SHOWN_SHARE)]
                title += f": {coverage:.1%}"
            axes.set_title(f"{title}\n{where}" if where else title)
    half_width = 1.05 * max(map(abs, reach)) or 1
    plot.axes[0].set(xlim=(-half_width, half_width), ylim=(0, 100), yticks=[0, 25, 50, 75, _NOMINAL])
    plot.explain("misses the truth", Line2D([], [], color=BLACK))
    plot.explain(f"{_NOMINAL}%", Line2D([], [], color=GREY, linestyle="--", linewidth=0.9))
    return plot.finish("interval, less the truth", "centile of |error| / standard error")


def _intervals(tally: Tally) -> _Intervals:
    if tally.higher is None:
        raise Missing("a zip plot needs each interval, so the study's score must return sim.StandardScores")
    estimate, se, low, high, truth = np.hstack(list(tally.successes("estimate", "se", "low", "high", "truth")))
    if np.isnan(se).any():  # the part of the interval on the truth's side does in its place
        se = np.where(truth < estimate, estimate - low, high - estimate)
    with np.errstate(all="ignore"):
        order = np.argsort(np.nan_to_num(np.abs(estimate - truth) / se, nan=0), kind="stable")
    drawn = min(len(order), _MOST_INTERVALS)
    shares = (np.arange(drawn) + 0.5) / drawn
    chosen = order[(shares * len(order)).astype(int)]
    return _Intervals(low=(low - truth)[chosen], high=(high - truth)[chosen], centile=100 * shares)


def _draw(axes: Axes, intervals: _Intervals, colour: str) -> None:
    misses = (intervals.low > 0) | (intervals.high < 0)
    thickness = min(1.5 * _PANEL_POINTS / len(misses), 1.5)
    for chosen, shade in ((~misses, GREY if colour == BLACK else colour), (misses, BLACK)):
        axes.hlines(
            intervals.centile[chosen], intervals.low[chosen], intervals.high[chosen], shade, linewidth=thickness
        )
    axes.axvline(0, color="white", linewidth=0.8)
    axes.axhline(_NOMINAL, color=GREY, linestyle="--", linewidth=0.9)
    axes.grid(False)
