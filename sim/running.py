"""A study from end to end: simulate, summarise, report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from warnings import warn

from sim.files.write import write_csv
from sim.study.execution.runner import simulate, store_path
from sim.study.loading.load import load
from sim.study.model import Study
from sim.study.results.run import Run
from sim.study.storage.records import write_provenance, write_raw

if TYPE_CHECKING:
    from sim.report.render import Section


def output_folder(out: str | Path, quick: bool) -> Path:
    return Path(out).expanduser() / ("quick" if quick else "")


def compute(study: Study, folder: Path, *, fresh: bool = False, raw: bool = False) -> Run:
    """Simulate what the store lacks, and write the summary and its provenance."""
    results = folder / "results" / study.run_name
    results.mkdir(parents=True, exist_ok=True)
    finished = simulate(study, folder, fresh=fresh, raw=raw)
    files = [results / "summary.csv", results / "provenance.json"]
    write_csv(finished.summary, files[0])
    write_provenance(finished, files[1])
    if raw and study.cells:
        files.append(results / "raw.parquet")
        write_raw(finished, store_path(folder, study), files[-1])
    return replace(finished, files=tuple(files))


def present(finished: Run, folder: Path) -> "Section":
    from sim.report.render import render  # matplotlib is slow to import, and the work need not wait for it

    name = finished.study.run_name
    return render(finished, folder / "results" / name, folder / "figures" / name)


def run(
    study: str | Path,
    overrides: Sequence[str] = (),
    out: str | Path = ".",
    *,
    quick: bool = False,
    fresh: bool = False,
    raw: bool = False,
) -> Run:
    """Do what `sim run` does, and return the finished run. An estimator that raised gives a warning."""
    folder = output_folder(out, quick)
    finished = compute(load(study, overrides, quick=quick), folder, fresh=fresh, raw=raw)
    section = present(finished, folder)
    for message in section.errors:
        warn(f"report: {message}", stacklevel=2)
    if failure := next((failure for failure in finished.failures if failure.raised), None):
        warn(f"{failure.estimator} failed: {failure.message}. Try: {finished.command(failure)}", stacklevel=2)
    return replace(finished, files=(*finished.files, *section.files), claims=section.verdicts)
