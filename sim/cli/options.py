"""Arguments and options that several commands share."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from sim.errors import InputError

overrides = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
out = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default=Path(), help="Where results/ and figures/ go."
)
quick = click.option("--quick", is_flag=True, help="Few replications and small samples, under quick/.")
input_file = click.Path(exists=True, dir_okay=False, path_type=Path)
output_file = click.Path(dir_okay=False, path_type=Path)
report = click.option("--report", type=output_file, help="Also write a page with figures to this HTML file.")
drop_missing = click.option("--drop-missing", is_flag=True, help="Drop rows with missing values, and count them.")
decimal = click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous.")
date_order = click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/02/2024.")
totals = click.option("--totals", type=click.Choice(["drop", "keep"]), help="For a row that may be one of totals.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
fresh = click.option("--fresh", is_flag=True, help="Compute and draw everything again.")


def names(flag: str, help: str, *, required: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """An option that takes column names, as a,b,c."""

    def split(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
        return [name.strip() for row in csv.reader(texts, skipinitialspace=True) for name in row if name.strip()]

    return click.option(flag, multiple=True, callback=split, required=required, metavar="A,B", help=help)


categorical = names("--categorical", "Columns that hold labels, though they look like numbers, dates or NA.")


def protect(inputs: Sequence[Path], outputs: Sequence[Path | None]) -> None:
    """Refuse an output that is an input, or another output, under any name."""
    taken = list(inputs)
    for path in filter(None, outputs):
        for other in taken:
            is_linked = path.exists() and other.exists() and path.samefile(other)
            if is_linked or path.resolve() == other.resolve():
                raise InputError(f"{path} would overwrite {other}; choose another name")
        taken.append(path)


def keep_existing(paths: Iterable[Path]) -> None:
    """Refuse to replace a file that the user may have edited."""
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists, and was left as it is")
