"""Put a run's files in their place, unless they are there already.

Pandas and matplotlib are slow to import, so they are imported only where something is to be drawn.
"""

import signal
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from sim.receipts import Written, already_written, inputs_of, keep_receipt
from sim.study.execution.dispatch import worker_count
from sim.study.execution.supervisor import dismiss_workers
from sim.study.model import Study
from sim.study.results.run import Run
from sim.study.storage.folder import draft_folders, publish


def output_folder(out: str | Path, quick: bool) -> Path:
    """A quick run keeps out of the full runs' way."""
    return Path(out).expanduser() / "quick" if quick else Path(out).expanduser()


def write(run: Run, out: Path, *, fresh: bool = False, raw: bool = False) -> Written:
    """Bring a run's summary, tables, figures, claims and page up to date."""
    return write_all([run], out, fresh=fresh, raw=raw)[0]


def write_all(runs: Sequence[Run], out: Path, *, fresh: bool = False, raw: bool = False) -> list[Written]:
    """`write` each run. Several are drawn at once, on as many cores as the first one's study may use."""
    inputs = [inputs_of(run, raw=raw) for run in runs]
    kept = [None if fresh else already_written(run, out, each) for run, each in zip(runs, inputs, strict=True)]
    outdated = [place for place, written in enumerate(kept) if written is None]
    drawings = [partial(_draw, runs[place], out, inputs[place], raw=raw) for place in outdated]
    drawn = iter(_side_by_side(drawings, runs[0].study))
    return [written or next(drawn) for written in kept]


def _side_by_side(drawings: Sequence[Callable[[], Written]], study: Study) -> list[Written]:
    if len(drawings) <= 1:
        return [draw() for draw in drawings]
    from joblib import Parallel, cpu_count, delayed, parallel_config

    dismiss_workers()
    jobs = min(worker_count(study), cpu_count(), len(drawings))
    ignoring_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with parallel_config("loky", inner_max_num_threads=1, **ignoring_ctrl_c):
        return list(Parallel(jobs, batch_size=1, max_nbytes=None)(delayed(draw)() for draw in drawings))


def _draw(run: Run, out: Path, inputs: str, *, raw: bool) -> Written:
    """Write all of a run's files, in the place of the last run's."""
    from sim import finished
    from sim.report.render import render
    from sim.study.archive.saving import save
    from sim.study.results.records import write_records

    assert run.store is not None
    with draft_folders(out) as draft, run.study.plugins.active():
        write_records(run, draft.results, raw=raw)
        section = render(finished.Run.of(run), draft.results, draft.figures)
        save(run, draft.results, section.looks, raw=raw)
        folders, digests = publish(draft, run.study, out, run.store)
    written = Written(section.with_figures_in(folders.figures), folders, digests, is_new=True)
    keep_receipt(run, out, inputs, written)
    return written
