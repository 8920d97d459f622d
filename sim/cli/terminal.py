"""Tables and messages in the terminal. Text is never read as markup."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sim.files.text import TextTable
from sim.study.results.remarks import remarks

if TYPE_CHECKING:
    from sim.report.section import Section
    from sim.study.results.run import Run

_COLOURS = {"holds": "blue", "fails": "dark_orange", "inconclusive": "dim"}
_MOST_ROWS = 40


def say(text: object = "", *, error: bool = False) -> None:
    """Print one message, without folding it."""
    Console(stderr=error, soft_wrap=True).print(Text(str(text)))


def show_paragraphs(paragraphs: Sequence[str]) -> None:
    """Print prose, folded to a readable width."""
    Console(width=min(Console().width, 100)).print(Text("\n\n".join(paragraphs)))


def show_table(text: TextTable) -> None:
    """Print the first rows of a table."""
    columns = [
        Column(Text(name), justify="right" if right else "left", no_wrap=True)
        for name, right in zip(text.header, text.numeric, strict=True)
    ]
    table, console = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True), Console()
    for row in text.rows[:_MOST_ROWS]:
        table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in row))
    # A table too wide for the terminal is better scrolled than folded.
    console.width = max(console.width, console.measure(table, options=console.options.update_width(10**4)).maximum)
    console.print(table)
    if len(text.rows) > _MOST_ROWS:
        say(f"… and {len(text.rows) - _MOST_ROWS:,} more rows")


def show_verdicts(sections: "Sequence[Section]", *, evidence: bool) -> None:
    """Print each claim with its verdict and, on request, its evidence."""
    table = Table("study", "verdict", "claim", box=box.SIMPLE_HEAD, pad_edge=False)
    for section in sections:
        for place, claim in enumerate(section.claims):
            text = Text(claim.claim)
            if claim.source:
                text.append(f" ({claim.source})", "dim")
            if evidence:
                text.append(f"\n{claim.evidence}", "dim")
            table.add_row(Text("" if place else section.name), Text(claim.verdict, _COLOURS[claim.verdict]), text)
    if table.row_count:
        Console().print(table)


def show_troubles(run: "Run", section: "Section") -> bool:
    """Print faults in the report's code, and the run's remarks. True if an estimator or the generator raised."""
    for message in (*(f"report: {error}" for error in section.errors), *remarks(run)):
        say(message, error=True)
    return any(failure.raised for failure in run.failures)
