"""Compute the blocks that the store lacks, and save them as they arrive."""

import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, count, islice
from math import ceil
from pathlib import Path
from typing import Any

from joblib import cpu_count, delayed
from joblib.externals.loky import BrokenProcessPool
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from sim.errors import InputError, suggest
from sim.study.execution.block import Crash, Row, Task
from sim.study.execution.memory import check_memory, too_large
from sim.study.execution.worker import PATIENCE, work
from sim.study.model import MOST_BLOCKS, Cell, Settings, Study
from sim.study.results.run import CellResult, Run, Tally
from sim.study.spec import build
from sim.study.storage.fingerprint import installation
from sim.study.storage.store import Store

_MOST_UNSAVED = 0.25  # seconds of finished work that may wait for the next transaction
_DEATHS = 3  # lost workers in a row, with nothing finished between, after which the run stops


def store_path(out: Path, study: Study) -> Path:
    return out / ".sim" / f"{study.name}.sqlite"


def worker_count(study: Study) -> int:
    jobs = study.settings.jobs
    return int(cpu_count()) if jobs is None or jobs == -1 else jobs


def simulate(study: Study, out: Path, *, fresh: bool = False, raw: bool = False) -> Run:
    """Bring the store up to date with the study, and read the results from it."""
    if not study.cells:
        return Run(study, ())
    study.plugins.activate()
    jobs = worker_count(study)
    if not study.backend.get("address"):
        check_memory(study.cells, jobs)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(store_path(out, study))))
        if fresh:
            store.forget(key for cell in study.cells for key in cell.keys.values())
        runner = _Runner(study, store, stack, jobs, raw)
        results: dict[int, CellResult] = {}
        wanted = {index: cell.sizes.blocks for index, cell in enumerate(study.cells)}
        while wanted:
            runner.fill([(study.cells[index], blocks) for index, blocks in wanted.items()])
            results |= {index: runner.read(study.cells[index], blocks) for index, blocks in wanted.items()}
            needed = {index: _blocks_needed(results[index], study.settings) for index in wanted}
            wanted = {index: blocks for index, blocks in needed.items() if blocks > wanted[index]}
    return Run(study, tuple(results.values()), runner.computed)


def _blocks_needed(result: CellResult, settings: Settings) -> int:
    """How many blocks the precision calls for. It depends on the first blocks alone, and so not on `jobs`."""
    known = {metric for tally in result.tallies.values() for metric in tally.metrics}
    if settings.metric and known and settings.metric not in known:
        raise InputError(f"metric={settings.metric}: no such metric; {suggest(settings.metric, sorted(known))}")
    if settings.precision is None or result.crashes:
        return result.blocks
    excess = result.relative_error(settings.metric) / settings.precision
    if excess <= 1:
        return result.blocks
    most = min(ceil(settings.max_replications / result.cell.sizes.block), MOST_BLOCKS)
    return min(ceil(result.blocks * min(1.03 * excess**2, 4)), most)


def _effort(cell: Cell) -> float:
    """A block's share of the progress bar. Time tends to follow memory."""
    return float(cell.sizes.block * getattr(cell.problem, "replication_bytes", 1))


class _Runner:
    def __init__(self, study: Study, store: Store, stack: ExitStack, jobs: int, raw: bool) -> None:
        self.study, self.store, self.stack, self.jobs, self.raw = study, store, stack, jobs, raw
        self.computed, self.effort = 0, 0.0
        self.crashes: dict[bytes, Crash] = {}  # each estimator's earliest
        self.pool: Any = None
        self.returned: deque[Task] = deque()
        self.sent: dict[int, list[Task]] = {}
        self.batch = 1
        console = Console(stderr=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        self.progress = Progress(
            *columns, TimeRemainingColumn(), console=console, transient=True, disable=not console.is_interactive
        )
        self.bar = self.progress.add_task(study.run_name)

    def read(self, cell: Cell, blocks: int) -> CellResult:
        tallies = {name: Tally.of(self.store.rows(key, blocks), name) for name, key in cell.keys.items()}
        crashes = {name: self.crashes[key] for name, key in cell.keys.items() if key in self.crashes}
        return CellResult(cell, blocks, tallies, crashes)

    def fill(self, wanted: Sequence[tuple[Cell, int]]) -> None:
        """Compute what is missing from the first blocks of each cell."""
        claimed: dict[bytes, int] = {}  # cells share an estimator's blocks when only another's keys differ
        gaps, stored = [], self.store.keys()
        for cell, blocks in wanted:
            missing = {}
            for name, key in cell.keys.items():
                saved = self.store.numbers(key, blocks, raw=self.raw) if key in stored else set()
                start = claimed.get(key, 0)
                if start < blocks and len(saved) < blocks:
                    missing[name], claimed[key] = (start, saved), blocks
            if missing:
                gaps.append((cell, blocks, missing))
                self.effort += _effort(cell) * (blocks - min(len(saved) for _, saved in missing.values()))
        if not gaps:
            return
        self.progress.update(self.bar, total=self.effort)
        if self.pool is None:
            self.stack.enter_context(self.progress)
            for problem in {type(cell.problem): cell.problem for cell, *_ in gaps}.values():
                if hasattr(problem, "compile") and self.jobs > 1:
                    problem.compile()  # processes that compile at once can corrupt numba's cache
            self.pool = self.stack.enter_context(build(self.study.backend).pool(self.jobs))
        self._finish(chain.from_iterable(_tasks(*gap) for gap in gaps))

    def _finish(self, tasks: Iterator[Task]) -> None:
        deaths = 0
        while True:
            before = self.computed
            try:
                self._drain(tasks)
            except MemoryError as error:
                raise too_large(f"more than there is ({error})", self.jobs) from error
            except Exception as error:
                if not isinstance(error, BrokenProcessPool) and type(error).__name__ != "KilledWorker":
                    raise
                deaths = 1 if self.computed > before else deaths + 1
                if deaths == _DEATHS:
                    raise InputError(
                        "workers keep dying, from a crash in compiled code or a lack of memory. Saved blocks "
                        "are safe; lower block, or look for the crash with jobs=1"
                    ) from error
                self.returned.extend(chain.from_iterable(self.sent.values()))
                self.sent.clear()
                continue
            if not self.returned:
                return

    def _batches(self, tasks: Iterator[Task]) -> Iterator[Any]:
        parent = installation()
        for ticket in count():
            batch = [self.returned.popleft() for _ in range(min(self.batch, len(self.returned)))]
            if not (batch := batch or list(islice(tasks, self.batch))):
                return
            self.sent[ticket] = batch
            yield delayed(work)(ticket, batch, self.study.plugins, parent, self.raw)

    def _drain(self, tasks: Iterator[Task]) -> None:
        unsaved: list[Row] = []
        waiting, arrivals = 0.0, self.pool(self._batches(tasks))
        try:
            for ticket, results, done, seconds in arrivals:
                unsaved += [result for result in results if isinstance(result, Row)]
                for crash in (result for result in results if isinstance(result, Crash)):
                    self.crashes[crash.key] = min(crash, self.crashes.get(crash.key, crash), key=lambda c: c.number)
                batch = self.sent.pop(ticket)
                self.returned.extend(batch[done:])
                # Batches of half a worker's patience hide the cost of sending them.
                self.batch = max(1, min(int(PATIENCE / 2 * done / seconds), 4 * done, 1000))
                self.computed, waiting = self.computed + done, waiting + seconds
                if waiting > _MOST_UNSAVED:
                    self.store.save(unsaved)
                    unsaved, waiting = [], 0.0
                self.progress.advance(self.bar, sum(_effort(task.cell) for task in batch[:done]))
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the work that it cancels
                arrivals.close()
            self.store.save(unsaved)


def _tasks(cell: Cell, blocks: int, missing: Mapping[str, tuple[int, set[int]]]) -> Iterator[Task]:
    for number in range(blocks):
        if names := tuple(name for name, (start, saved) in missing.items() if number >= start and number not in saved):
            yield Task(cell, number, names)
