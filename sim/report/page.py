"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from sim.files.text import as_text
from sim.files.write import write_text
from sim.report.rounding import rounded
from sim.report.style import house_style

_MANY_POINTS = 200  # more are drawn as pixels, which keeps a page small
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _data_url(image: Path | bytes) -> str:
    """Of a PNG or an SVG."""
    data = image.read_bytes() if isinstance(image, Path) else image
    kind = "png" if data.startswith(b"\x89PNG") else "svg+xml"
    return f"data:image/{kind};base64," + b64encode(data).decode()


def _with_live_text(figure: Figure) -> bytes:
    """The figure as an SVG whose text the browser draws, since it has fonts for every script and matplotlib has not."""
    for axes in figure.axes:
        for line in axes.lines:
            line.set_rasterized(len(line.get_path()) > _MANY_POINTS)
    svg = BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sim"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return _NOT_IN_XML.sub(b" ", svg.getvalue())


def write_page(template: str, path: Path, **values: Any) -> None:
    """Fill in a file of templates/, and write it."""
    pages = Environment(
        loader=PackageLoader("sim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"data_url": _data_url, "as_text": as_text, "rounded": rounded}
    write_text(pages.get_template(f"{template}.html").render(**values), path)


def write_analysis(
    path: Path,
    title: str,
    paragraphs: Sequence[str],
    figures: Mapping[str, Callable[[], Figure]],
    tables: Sequence[tuple[pd.DataFrame, str]],
) -> None:
    """A page for one analysis. `figures` maps each caption to what draws it."""
    with house_style():
        drawn = [(_with_live_text(draw()), caption) for caption, draw in figures.items()]
    write_page("analysis", path, title=title, paragraphs=paragraphs, figures=drawn, tables=tables)
