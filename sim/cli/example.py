"""`sim example`."""

from pathlib import Path

import click

from sim.cli import options


@click.command("example")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=Path("example"))
def command(folder: Path) -> None:
    """Write simulated files to try sim ate, sim policy and sim market on."""
    from sim.analysis.examples import example_tables
    from sim.files.write import write_csv

    tables = {folder / f"{name}.csv": table for name, table in example_tables().items()}
    options.keep_existing(tables)
    for path, table in tables.items():
        write_csv(table, path)
        click.echo(f"{path}: {len(table):,} rows of {', '.join(table.columns)}")
