"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from sim.files.text import as_text
from sim.files.write import write_text
from sim.report.style import encoded, house_style


def _data_url(png: Path | bytes) -> str:
    data = png.read_bytes() if isinstance(png, Path) else png
    return "data:image/png;base64," + b64encode(data).decode()


def write_page(template: str, path: Path, **values: Any) -> None:
    """Fill in a file of templates/, and write it."""
    pages = Environment(
        loader=PackageLoader("sim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"data_url": _data_url, "as_text": as_text}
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
        drawn = [(encoded(draw(), "png"), caption) for caption, draw in figures.items()]
    write_page("analysis", path, title=title, paragraphs=paragraphs, figures=drawn, tables=tables)
