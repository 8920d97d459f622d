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
from PIL import Image

from sim.files.text import as_text
from sim.files.whole import write_text
from sim.report.style import house_style
from sim.report.wording import tally

_MANY_POINTS = 200  # more are drawn as pixels, which keeps a page small
_PALETTE_SIZE = 256
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _data_url(image: Path | bytes, compact: bool) -> str:
    """Of a PNG or an SVG. A page of many figures asks for `compact` ones."""
    data = image.read_bytes() if isinstance(image, Path) else image
    kind = "png" if data.startswith(b"\x89PNG") else "svg+xml"
    if compact and kind == "png":
        data = _with_palette(data)
    return f"data:image/{kind};base64," + b64encode(data).decode()


def _with_palette(png: bytes) -> bytes:
    """The picture in its commonest colours, at a third of the size. Pillow's own palettes merge pale shades."""
    picture = Image.open(BytesIO(png)).convert("RGB")
    counted: Any = picture.getcolors(picture.width * picture.height)
    commonest: dict[bytes, bytes] = {}  # by the six bits a channel that Pillow matches colours on
    for _, colour in sorted(counted, reverse=True):
        commonest.setdefault(bytes(channel & 0b11111100 for channel in colour), bytes(colour))
        if len(commonest) == _PALETTE_SIZE:
            break
    palette = Image.new("P", (1, 1))
    palette.putpalette(b"".join(commonest))
    reduced = picture.quantize(palette=palette, dither=Image.Dither.NONE)
    reduced.putpalette(b"".join(commonest.values()))
    packed = BytesIO()
    reduced.save(packed, "png")
    return packed.getvalue()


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
    pages.filters |= {"data_url": _data_url, "as_text": as_text, "tally": tally}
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
