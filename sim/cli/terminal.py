"""Tables and messages in the terminal. Text is never read as markup."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sim.files.text import as_text

if TYPE_CHECKING:
    import pandas as pd

    from sim.report.render import Section
    from sim.study.results.run import Run

_COLOURS = {"holds": "blue", "fails": "dark_orange", "inconclusive": "dim"}
_MOST_ROWS, _MOST_FAILURES = 40, 5


def say(text: object = "", *, error: bool = False) -> None:
    Console(stderr=error, soft_wrap=True).print(Text(str(text)))


def show_paragraphs(paragraphs: Sequence[str]) -> None:
    Console(width=min(Console().width, 100)).print(Text("\n\n".join(paragraphs)))


def show_table(frame: "pd.DataFrame") -> None:
    header, rows, numeric = as_text(frame.head(_MOST_ROWS))
    columns = [
        Column(Text(name), justify="right" if right else "left", no_wrap=True)
        for name, right in zip(header, numeric, strict=True)
    ]
    table, console = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True), Console()
    for row in rows:
        table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in row))
    # A table too wide for the terminal is better scrolled than folded.
    console.width = max(console.width, console.measure(table, options=console.options.update_width(10**4)).maximum)
    console.print(table)
    if len(frame) > _MOST_ROWS:
        say(f"… and {len(frame) - _MOST_ROWS:,} more rows")


def show_verdicts(sections: "Sequence[Section]", *, evidence: bool) -> None:
    table = Table("study", "verdict", "claim", box=box.SIMPLE_HEAD, pad_edge=False)
    for section in sections:
        for place, (claim, verdict, reason) in enumerate(section.claims):
            text = Text.assemble(claim, (f"\n{reason}" if evidence else "", "dim"))
            table.add_row(Text("" if place else section.name), Text(verdict, _COLOURS[verdict]), text)
    if table.row_count:
        Console().print(table)


def show_troubles(run: "Run", section: "Section") -> bool:
    """Print failures, how to replay them, and missed precision. True if an estimator raised."""
    for message in section.errors:
        say(f"report: {message}", error=True)
    failures = sorted(run.failures, key=lambda failure: not failure.raised)
    for failure in islice(failures, _MOST_FAILURES):
        where = ", ".join(f"{key}={value}" for key, value in failure.result.cell.values.items())
        share = f"{failure.count:,} of {failure.result.replications:,} replications"
        say(f"{failure.estimator} failed in {share}{where and ' at ' + where}: {failure.message}", error=True)
        say(f"  {run.command(failure)}", error=True)
    if len(failures) > _MOST_FAILURES:
        say(f"… and {len(failures) - _MOST_FAILURES:,} more in failures.csv", error=True)
    settings = run.study.settings
    if settings.precision and (
        short := sum(cell.relative_error(settings.metric) > settings.precision for cell in run.cells)
    ):
        say(
            f"{short:,} cells missed precision={settings.precision}: raise max_replications, unless the metric is 0",
            error=True,
        )
    return any(failure.raised for failure in failures)
