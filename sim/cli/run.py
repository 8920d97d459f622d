"""`sim run`."""

from importlib import import_module
from pathlib import Path

import click

from sim.cli import options


@click.command("run")
@click.argument("study")
@options.overrides
@options.out
@options.quick
@options.fresh
@click.option("--raw", is_flag=True, help="Also write every replication's scores to raw.parquet.")
@click.option("--cfg", is_flag=True, help="Print the config, and run nothing.")
@click.option("-m", "--multirun", is_flag=True, hidden=True, expose_value=False)
def command(study: str, overrides: tuple[str, ...], out: Path, quick: bool, fresh: bool, raw: bool, cfg: bool) -> int:
    """Run a packaged study, or your own YAML file.

    KEY=VALUE changes the config, and KEY=1,2,3 or 'KEY=range(1,4)' sweeps it. Running the same command
    again resumes.
    """
    from sim.study.loading.config import to_yaml
    from sim.study.loading.load import load

    loaded = load(study, overrides, quick=quick)
    if cfg:
        click.echo(to_yaml(loaded.config), nl=False)
        return 0

    from sim import writing
    from sim.cli import terminal
    from sim.report.section import PAGE
    from sim.study.execution.runner import simulate, start_early

    if quick and loaded.cells and not loaded.has_quick_version:
        terminal.say(f"{study} has no key quick, so it runs at full size. To shrink it, lower replications.")
    folder = writing.output_folder(out, quick)
    if start_early(loaded, folder, fresh=fresh):
        import_module("sim.report.render")  # pandas and matplotlib load while the workers start
    finished = simulate(loaded, folder, fresh=fresh, raw=raw)
    written = writing.write(finished, folder, fresh=fresh, raw=raw)
    section, folders = written.section, written.folders
    if section.tables:
        terminal.show_paragraphs([section.tables[0].caption])
        terminal.show_table(section.tables[0].text)
    terminal.show_verdicts([section], evidence=True)
    blocks = sum(cell.blocks for cell in finished.cells)
    reused = "; the store had the rest" if finished.computed < blocks else ""
    terminal.say(f"Computed {min(finished.computed, blocks):,} of {blocks:,} blocks{reused}.")
    places = f"{folders.results} and {folders.figures}"
    terminal.say(f"Wrote {places}." if written.is_new else f"Nothing has changed, so {places} are as they were.")
    terminal.say(f"To see it all on one page, open {folders.results / PAGE}")
    return int(terminal.show_troubles(finished, section))
