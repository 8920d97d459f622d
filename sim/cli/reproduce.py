"""`sim reproduce`."""

from pathlib import Path
from time import perf_counter

import click

from sim.cli import options
from sim.errors import InputError

_SLOW = ("policy_peers",)


@click.command("reproduce")
@options.overrides
@options.out
@options.quick
@options.fresh
@click.option("--all", "everything", is_flag=True, help=f"Include the slow {', '.join(_SLOW)}.")
def command(overrides: tuple[str, ...], out: Path, quick: bool, fresh: bool, everything: bool) -> int:
    """Run the packaged studies, judge their claims, and write results/report.html.

    KEY=VALUE goes to every study: seed=1, jobs=4 or backend=dask.
    """
    from sim import running
    from sim.cli import terminal
    from sim.report.page import write_page
    from sim.study.execution.runner import simulate
    from sim.study.loading.catalog import EXPERIMENTS, configs
    from sim.study.loading.load import load

    for override in overrides:
        if override.startswith(("problem", "estimators")):
            raise InputError(f"{override} does not fit every study; use sim run STUDY {override}")
    names = [name for name in configs(EXPERIMENTS) if everything or name not in _SLOW]
    studies = [load(name, overrides, quick=quick) for name in names]
    folder = running.output_folder(out, quick)
    runs = []
    for study in studies:
        start = perf_counter()
        runs.append(simulate(study, folder, fresh=fresh))
        terminal.say(f"{study.name:<18}{runs[-1].computed:>7,} blocks computed in {perf_counter() - start:.1f} s")
    sections = [written.section for written in running.write_all(runs, folder)]

    suffix = studies[0].run_name.removeprefix(studies[0].name)  # overrides give the page a name of its own too
    page = folder / "results" / f"report{suffix}.html"
    write_page("studies", page, title="Do the papers hold up?", sections=sections, quick=quick)
    terminal.show_verdicts(sections, evidence=False)
    terminal.say(f"The evidence, figures and tables are in {page}")
    return int(max(map(terminal.show_troubles, runs, sections)))
