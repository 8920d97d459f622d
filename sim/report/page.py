"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sim.files.write import write_text
from sim.report.tables import as_text


def _data_url(png: Path | bytes) -> str:
    return "data:image/png;base64," + b64encode(png.read_bytes() if isinstance(png, Path) else png).decode()


def write_page(template: str, path: Path, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader("sim.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"data_url": _data_url, "as_text": as_text}
    write_text(pages.get_template(f"{template}.html").render(**values), path)
