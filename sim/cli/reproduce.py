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
    from joblib import cpu_count, delayed

    from sim import running
    from sim.cli import terminal
    from sim.report.page import write_page
    from sim.study.execution.backends import Local
    from sim.study.execution.runner import worker_count
    from sim.study.loading.catalog import EXPERIMENTS, configs
    from sim.study.loading.load import load

    names = [name for name in configs(EXPERIMENTS) if everything or name not in _SLOW]
    if stray := [each for each in overrides if each.startswith(("problem", "estimators"))]:
        raise InputError(f"{stray[0]} does not fit every study; use sim run STUDY {stray[0]}")
    studies, folder, runs = (
        [load(name, overrides, quick=quick) for name in names],
        running.output_folder(out, quick),
        [],
    )
    for study in studies:
        start = perf_counter()
        runs.append(running.compute(study, folder, fresh=fresh))
        terminal.say(f"{study.name:<18}{runs[-1].computed:>7,} blocks computed in {perf_counter() - start:.1f} s")
    # The simulations are over, so the idle processes may as well draw.
    with Local().pool(min(worker_count(studies[0]), cpu_count())) as pool:
        drawn = {section.name: section for section in pool(delayed(running.present)(run, folder) for run in runs)}
    sections = [drawn[study.run_name] for study in studies]
    page = folder / "results" / f"report{studies[0].run_name.removeprefix(studies[0].name)}.html"
    write_page("studies", page, title="Do the papers hold up?", sections=sections, quick=quick)
    terminal.show_verdicts(sections, evidence=False)
    terminal.say(f"The evidence, figures and tables are in {page}")
    return int(max(map(terminal.show_troubles, runs, sections)))
