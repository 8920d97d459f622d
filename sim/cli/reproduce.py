"""`sim reproduce`."""

import shlex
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

    KEY=VALUE goes to every study: seed=1, jobs=4 or backend=dask. A slow study is on the page if its results
    are already stored.
    """
    from sim import writing
    from sim.cli import terminal
    from sim.receipts import keep_page_current
    from sim.report.front import load_front_page, write_front_page
    from sim.study.execution.runner import is_stored, simulate
    from sim.study.loading.catalog import EXPERIMENTS, configs
    from sim.study.loading.load import load
    from sim.study.results.run import Run

    for override in overrides:
        if override.startswith(("problem", "estimators")):
            raise InputError(f"{override} does not fit every study; use sim run STUDY {override}")
    front_page = load_front_page(EXPERIMENTS / "front_page.py")
    folder = writing.output_folder(out, quick)
    studies, left_out = [], []
    for name in front_page.in_order(list(configs(EXPERIMENTS))):
        study = load(name, overrides, quick=quick)
        if everything or name not in _SLOW or (not fresh and is_stored(study, folder)):
            studies.append(study)
        else:
            left_out.append(study)
    runs = []
    for study in studies:
        start = perf_counter()
        runs.append(simulate(study, folder, fresh=fresh))
        terminal.say(f"{study.name:<18}{runs[-1].computed:>7,} blocks computed in {perf_counter() - start:.1f} s")
    written = writing.write_all(runs, folder, fresh=fresh)
    sections = [each.section for each in written]

    suffix = studies[0].run_name.removeprefix(studies[0].name)  # overrides give the page a name of its own too
    page = folder / "results" / f"report{suffix}.html"
    adding = shlex.join(["sim", "reproduce", "--all", *(["--quick"] if quick else []), *overrides])

    def write_page() -> None:
        from sim.report.render import outline

        by_study = {study.name: section for study, section in zip(studies, sections, strict=True)}
        not_run = {study.name: outline(Run(study, cells=()), command=adding) for study in left_out}
        write_front_page(front_page, page, by_study, not_run=not_run, quick=quick)

    shown = [each.digests for each in written], [study.description for study in left_out], adding
    keep_page_current(page, folder, shown, write_page)
    terminal.show_verdicts(sections, evidence=False)
    terminal.say(f"The evidence, figures and tables are in {page}")
    return int(max(map(terminal.show_troubles, runs, sections)))
