"""Arguments and options that several commands share."""

from pathlib import Path

import click

overrides = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
out = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default=Path(), help="Where results/ and figures/ go."
)
quick = click.option("--quick", is_flag=True, help="Few replications and small samples, under quick/.")
fresh = click.option("--fresh", is_flag=True, help="Compute everything again.")
