"""`sim plot`."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sim.cli import options
from sim.errors import InputError, require, suggest

if TYPE_CHECKING:
    from sim.finished import Run

_FORMATS = (".png", ".pdf", ".svg")


@click.command("plot")
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--x", help="The swept key along the axis.")
@click.option("--metric", help="By default, the headline metric.")
@options.names("--facet", "Swept keys whose values get a panel each.")
@click.option("--kind", type=click.Choice(["line", "nested", "zip", "forest"]), default="line", show_default=True)
@options.names("--estimators", "Only these, in this order.")
@click.option("--log", type=click.Choice(["x", "y", "xy", "none"]), help="The logarithmic axes.")
@click.option("--out", type=options.output_file, help="A .png, .pdf or .svg file. By default, a PNG in this folder.")
def command(
    folder: Path,
    settings: tuple[str, ...],
    x: str | None,
    metric: str | None,
    facet: list[str],
    kind: str,
    estimators: list[str],
    log: str | None,
    out: Path | None,
) -> None:
    """Plot a finished run from its results folder, without running any of its code.

    KEY=VALUE keeps only the cells with that value.
    """
    from sim.files.whole import replacing
    from sim.finished import load
    from sim.report.style import encoded

    require(out is None or out.suffix.lower() in _FORMATS, "out", str(out), "a name that ends in .png, .pdf or .svg")
    with warnings.catch_warnings(action="ignore"):  # a plot that needs what the folder lacks is refused with the reason
        run = load(folder)
    for setting in settings:
        run = _only(run, setting)
    figure = run.plot(x, metric, facet, kind, estimators=estimators, log="" if log == "none" else log)
    shown = "coverage" if kind == "zip" else metric or run.metric
    out = out or Path(re.sub(r"[^\w.-]+", "_", f"{run.study.run_name}-{shown}-{kind}") + ".png")
    with replacing(out) as draft:
        draft.write_bytes(encoded(figure, out.suffix.lower().removeprefix(".")))
    click.echo(f"Wrote {out}")


def _only(run: "Run", setting: str) -> "Run":
    key, equals, text = setting.partition("=")
    columns = run.study.columns
    if not equals or key not in (*columns, *columns.values()):
        raise InputError(f"{setting}: give a swept key and its value, as KEY=VALUE; {suggest(key, columns.values())}")
    parts = run.by(key)
    for value, part in parts.items():
        if text in (str(value), f"{value:g}" if isinstance(value, float) else f"{value}.0"):
            return part
    raise InputError(f"{setting}: no cell has that value; choose from {', '.join(map(str, parts))}")
