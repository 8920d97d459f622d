"""One style for all figures, and a grid of panels to draw in."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullFormatter, NullLocator

from sim.report.looks import Latex, Look, looks_in_use, with_colours
from sim.study.results.jackknife import Measured

_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.labelsize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which journals accept
    "savefig.dpi": 150,
}
_NOTEBOOK_DPI = 110
# In inches.
_PANEL_WIDTH = 3.0
_LEAST_WIDTH = 6.8
_SIDE_MARGIN = 0.4
_LEGEND_AND_LABEL_HEIGHT = 0.9
_LEGEND_HANDLE_WIDTH = 0.65
_LETTER_WIDTH = 0.068


@contextmanager
def house_style() -> Iterator[None]:
    """Draw with the project's settings, and without warnings about letters that the font lacks."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


def plain(text: object) -> str:
    r"""Text that matplotlib will not read as mathematics, unless it is marked as `Latex`.

    Args:
        text: A label, or anything that can be printed.

    Returns:
        The text, with its dollar signs escaped.

    Example:
        >>> print(plain("From $5 to $10"))
        From \$5 to \$10
    """
    if isinstance(text, Latex):
        return text.source
    return str(text).replace("$", r"\$")


def encoded(figure: Figure, kind: str) -> bytes:
    """The figure as `png` or `pdf`. The same figure gives the same bytes."""
    buffer = BytesIO()
    figure.savefig(buffer, format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    figure.set_layout_engine("none")  # it is laid out now, and doing that again would double the next save
    return buffer.getvalue()


class _StyledFigure(Figure):
    """It keeps the house style whenever it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=_NOTEBOOK_DPI)
        return buffer.getvalue()


class Plot:
    """A grid of panels with one legend, in which each name keeps its colour.

    Args:
        panels: How many. They are matplotlib's `Axes`, in the list `axes`.
        columns: The most in a row. Four panels make a square, unless this is changed.
        sharex: As in matplotlib's `subplots`.
        sharey: The same for the vertical axes.
        height: Of a row, in inches.

    Example:
        >>> plot = Plot(panels=2, sharey=True)
        >>> for axes in plot.axes:
        ...     plot.line(axes, "mean", [10, 20, 40], [0.1, 0.05, 0.025])
        ...     plot.log(axes)
        >>> figure = plot.finish("n", "MSE")
        >>> [text.get_text() for text in figure.legends[0].texts]
        ['mean']
    """

    def __init__(
        self, panels: int = 1, columns: int = 3, *, sharex: Any = False, sharey: Any = False, height: float = 2.6
    ) -> None:
        columns = 2 if (panels, columns) == (4, 3) else min(columns, panels)
        rows = ceil(panels / columns)
        width = max(_PANEL_WIDTH * columns + _SIDE_MARGIN, _LEAST_WIDTH)
        self.figure: Figure = _StyledFigure((width, height * rows + _LEGEND_AND_LABEL_HEIGHT), layout="constrained")
        grid = self.figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).ravel()
        self.axes: list[Axes] = list(grid[:panels])
        for spare in range(panels, len(grid)):
            grid[spare].remove()
            grid[spare - columns].tick_params(labelbottom=True)  # the panel above is now the lowest
        self._looks: dict[str, Look] = {}
        self._legend: dict[str, Any] = {}

    def look(self, name: str) -> dict[str, Any]:
        """Matplotlib's keywords for a name: the study's look for it, or else a colour that this plot has not used."""
        if name not in self._looks:
            given = {name: looks_in_use().get(name, Look(name))}
            self._looks = with_colours(self._looks | given, [*self._looks, name])
        look = self._looks[name]
        return {"color": look.colour, "marker": look.marker or "", "linestyle": look.dashes}

    def line(self, axes: Axes, name: str, x: Any, y: Any, error: Any = None, **look: Any) -> None:
        """Draw a curve with a band of ± `error`. Where there is no line, the band is drawn as bars."""
        if "color" not in look:
            look = self.look(name) | look
        (drawn,) = axes.plot(x, y, **look)
        self.explain(looks_in_use().get(name, Look(name)).label, drawn)
        if error is None:
            return
        low, high = np.subtract(y, error), np.add(y, error)
        if look.get("linestyle") == "none" or len(x) == 1:
            axes.vlines(x, low, high, color=look["color"], linewidth=1)
        else:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.16, linewidth=0)

    def curve(self, axes: Axes, name: str, x: Any, y: Sequence[Measured], **look: Any) -> None:
        """Draw a curve of measured numbers, with its 95% Monte-Carlo band.

        Args:
            axes: One of this plot's panels.
            name: An estimator's, or any other. It decides the colour and the legend's entry.
            x: The positions.
            y: A `Measured` for each position, as from `cell.mean`.
            **look: Keywords of matplotlib's `plot`, which win over the name's look.

        Example:
            >>> plot = Plot()
            >>> plot.curve(plot.axes[0], "mean", [10, 20], [Measured.exact(0.1), Measured.exact(0.05)])
            >>> plot.axes[0].lines[0].get_ydata().tolist()
            [0.1, 0.05]
        """
        values = [each.value for each in y]
        half_widths = [each.interval()[1] - each.value for each in y]
        self.line(axes, name, x, values, half_widths, **look)

    def explain(self, text: str | Latex, handle: Any) -> None:
        """Add an entry to the legend, unless it is there."""
        if text:
            self._legend.setdefault(plain(text), handle)

    def log(self, axes: Axes, which: str = "xy") -> None:
        """Make axes logarithmic, with plain numbers. Call it after drawing."""
        for name in which:
            axes.set(**{f"{name}scale": "log"})
            axis = getattr(axes, f"{name}axis")
            axis.set_major_locator(_log_ticks(*axis.get_view_interval()))
            axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_label(value)))
            axis.set_minor_formatter(NullFormatter())
            axis.set_minor_locator(NullLocator())

    def finish(self, xlabel: str | Latex = "", ylabel: str | Latex = "") -> Figure:
        """Label the axes, and add the legend.

        Args:
            xlabel: Shared by all panels.
            ylabel: The same for the vertical axes.

        Returns:
            The figure, for a function under `report.figure` to return.

        Example:
            >>> Plot().finish("n", "MSE").axes[0].get_ylabel()
            'MSE'
        """
        if len(self.axes) == 1:
            self.axes[0].set(xlabel=plain(xlabel), ylabel=plain(ylabel))
        else:
            if xlabel:
                self.figure.supxlabel(plain(xlabel))
            if ylabel:
                self.figure.supylabel(plain(ylabel))
        if self._legend:
            handles = self._legend.values()
            self.figure.legend(handles, self._legend, loc="outside upper center", ncols=self._legend_columns())
        return self.figure

    def _legend_columns(self) -> int:
        """As few rows as fit, and those evenly filled."""
        entry_width = _LEGEND_HANDLE_WIDTH + _LETTER_WIDTH * max(map(len, self._legend))
        most_columns = max(1, int(self.figure.get_figwidth() / entry_width))
        rows = ceil(len(self._legend) / most_columns)
        return ceil(len(self._legend) / rows)


def _log_ticks(low: float, high: float) -> Locator:
    """The narrower the range, the more ticks in a decade."""
    if high > 150 * low:
        return LogLocator(subs=(1,), numticks=12)
    if high > 8 * low:
        return LogLocator(subs=(1, 2, 5), numticks=12)
    if high > 2 * low:
        return LogLocator(subs=(1, 1.5, 2, 3, 5, 7), numticks=12)
    return MaxNLocator(5)


def _tick_label(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    if value >= 1e3:
        return f"{value / 1e3:g}k"
    return f"{value:g}"
