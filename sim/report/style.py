"""One look for all figures: a colour-blind-safe palette after Okabe and Ito, and a marker for each estimator."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from itertools import count
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from sim.report.looks import BLUE, BROWN, GREEN, GREY, OLIVE, ORANGE, PINK, RED, SKY, label, looks_in_use
from sim.study.results.jackknife import Measured

_LOOKS = [
    (BLUE, "o"),
    (ORANGE, "^"),
    (GREEN, "D"),
    (PINK, "v"),
    (SKY, "P"),
    (RED, "X"),
    (GREY, "s"),
    (OLIVE, "p"),
    (BROWN, "x"),
    (OLIVE, "<"),
]
_RC: Any = {
    "font.size": 9, "axes.titlesize": 9, "figure.labelsize": 10, "axes.spines.top": False,
    "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True, "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6, "lines.linewidth": 1.4, "lines.markersize": 3.5, "legend.frameon": False,
    "pdf.fonttype": 42, "savefig.dpi": 150,
}  # fmt: skip


def house_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_RC)


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def encoded(figure: Figure, kind: str) -> bytes:
    """The figure as `png` or `pdf`. The same figure gives the same bytes."""
    buffer = BytesIO()
    figure.savefig(buffer, format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    figure.set_layout_engine("none")  # it is laid out now, and doing that again would double the next save
    return buffer.getvalue()


class Plot:
    """A grid of panels with one legend."""

    def __init__(
        self, panels: int = 1, columns: int = 3, *, sharex: Any = False, sharey: Any = False, height: float = 2.6
    ) -> None:
        columns = 2 if (panels, columns) == (4, 3) else min(columns, panels)
        rows = ceil(panels / columns)
        self.figure = Figure((max(3.0 * columns + 0.4, 6.8), height * rows + 0.9), layout="constrained")
        grid = self.figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).ravel()
        self.axes: list[Axes] = list(grid[:panels])
        for place in range(panels, len(grid)):
            grid[place].remove()
            grid[place - columns].tick_params(labelbottom=True)
        self._places: dict[str, int] = {}
        self._legend: dict[str, Any] = {}

    def look(self, name: str) -> dict[str, Any]:
        """The colour and marker that the study gives an estimator; for another name, ones not in use."""
        given = looks_in_use().get(name)
        if given is not None and given.colour is not None:
            return {"color": given.colour, "marker": given.marker or "", "linestyle": given.dashes}
        if name not in self._places:
            self._places[name] = next(place for place in count() if place not in self._places.values())
        lap, place = divmod(self._places[name], len(_LOOKS))
        return {"color": _LOOKS[place][0], "marker": _LOOKS[place][1], "linestyle": ["-", ":", "-.", "--"][lap % 4]}

    def line(self, axes: Axes, name: str, x: Any, y: Any, error: Any = None, **look: Any) -> None:
        """A curve, with a band of ± error. Without a line, the band is drawn as bars."""
        look = (look if "color" in look else self.look(name)) | look
        (drawn,) = axes.plot(x, y, **look)
        self.explain(label(name), drawn)
        if error is not None and (look.get("linestyle") == "none" or len(x) == 1):
            axes.vlines(x, np.subtract(y, error), np.add(y, error), color=look["color"], linewidth=1)
        elif error is not None:
            axes.fill_between(x, np.subtract(y, error), np.add(y, error), color=look["color"], alpha=0.16, lw=0)

    def curve(self, axes: Axes, name: str, x: Any, y: Sequence[Measured], **look: Any) -> None:
        """A curve of measured numbers, with its 95% Monte-Carlo band."""
        values = [each.value for each in y]
        self.line(axes, name, x, values, [each.interval()[1] - each.value for each in y], **look)

    def explain(self, text: str, handle: Any) -> None:
        """Add an entry to the legend, unless it is there."""
        if text:
            self._legend.setdefault(plain(text), handle)

    def log(self, axes: Axes, which: str = "xy") -> None:
        """Logarithmic axes with plain numbers. Call it after drawing."""
        for name in which:
            axes.set(**{f"{name}scale": "log"})
            axis = getattr(axes, f"{name}axis")
            low, high = axis.get_view_interval()
            steps = (1.0,) if high > 150 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)
            if high > 2 * low:
                axis.set_major_locator(LogLocator(subs=steps, numticks=12))
            else:
                axis.set_major_locator(matplotlib.ticker.MaxNLocator(5))
            axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))
            axis.set_minor_formatter(NullFormatter())
            axis.set_minor_locator(matplotlib.ticker.NullLocator())

    def finish(self, xlabel: str = "", ylabel: str = "") -> Figure:
        if len(self.axes) == 1:
            self.axes[0].set(xlabel=plain(xlabel), ylabel=plain(ylabel))
        else:
            if xlabel:
                self.figure.supxlabel(plain(xlabel))
            if ylabel:
                self.figure.supylabel(plain(ylabel))
        if self._legend:
            room = max(1, int(self.figure.get_figwidth() / (0.65 + 0.068 * max(map(len, self._legend)))))
            columns = ceil(len(self._legend) / ceil(len(self._legend) / room))
            self.figure.legend(self._legend.values(), self._legend, loc="outside upper center", ncols=columns)
        return self.figure


def _tick(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"
