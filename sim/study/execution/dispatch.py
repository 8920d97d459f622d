"""Hand missing blocks to a back end in batches, and save their rows as they arrive."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from itertools import islice
from time import monotonic
from typing import NamedTuple
from uuid import uuid4

from joblib import cpu_count

from sim.errors import InputError
from sim.study.execution.backends import Pool
from sim.study.execution.calls import MOST_FATAL
from sim.study.execution.worker import PATIENCE, Reply, Setup, Task
from sim.study.model import Cell, Study
from sim.study.spec import build
from sim.study.storage.needs import Ledger, Link
from sim.study.storage.rows import FATAL, Row
from sim.study.storage.store import Store

MOST_RAISED = 100  # replications that raise, with no success before them, after which an estimator is given up
_MOST_UNSAVED = 0.25  # seconds that finished work may wait for the next transaction
_LARGEST_BATCH = 1000
_BATCH_GROWTH = 4  # from one batch to the next, since the first blocks may not be typical


class Gap(NamedTuple):
    """What one cell lacks."""

    cell: Cell
    blocks: int  # that it should have
    stored: Mapping[str, set[int]]  # for each estimator that lacks any, the blocks that it has
    failed: Mapping[str, dict[int, Row]]  # and those of its blocks that have no success
    keeps_raw: bool
    raw_blocks: set[int]  # that keep their raw scores in any case

    @property
    def size(self) -> int:
        """Roughly, the number of its tasks."""
        return self.blocks - min(map(len, self.stored.values()))


def worker_count(study: Study) -> int:
    """By default, the cores that this process may use."""
    jobs = study.settings.jobs
    return int(cpu_count()) if jobs is None or jobs == -1 else jobs


def given_up_after(failed: Mapping[int, Row]) -> int | None:
    """The number of first blocks that show an estimator to fail everywhere, given its blocks without a success."""
    raised = fatal = blocks = 0
    while blocks in failed and blocks < MOST_RAISED:
        raised += sum(trouble.times for trouble in failed[blocks].troubles if trouble.kind == "raised")
        fatal += sum(trouble.times for trouble in failed[blocks].troubles if trouble.kind in FATAL)
        blocks += 1
        if raised >= MOST_RAISED or fatal >= MOST_FATAL:
            return blocks
    return None


def _effort(cell: Cell) -> float:
    """A block's share of the progress bar. Time tends to follow memory."""
    return float(cell.sizes.block * getattr(cell.problem, "replication_bytes", 1))


class Dispatcher:
    """Starts the back end when it is first needed. The `stack` closes it."""

    def __init__(self, study: Study, store: Store, ledger: Ledger, stack: ExitStack) -> None:
        self._study, self._store, self._ledger, self._stack = study, store, ledger, stack
        self.computed = 0  # blocks
        self._pool: Pool | None = None
        self._show_progress: Callable[[float, float], None] = lambda done, total: None
        self._effort_done = self._effort_total = 0.0
        self._batch_size = 1
        self._returned: deque[Task] = deque()  # that a worker had no patience for
        self._failed: dict[bytes, dict[int, Row]] = {}
        self._given_up: set[bytes] = set()
        self._rows: list[Row] = []
        self._links: list[Link] = []

    def fill(self, gaps: Sequence[Gap]) -> None:
        """Compute and save all that is missing."""
        if not gaps:
            return
        self._pool = self._pool or self._start(gaps)
        self._effort_total += sum(_effort(gap.cell) * gap.size for gap in gaps)
        self._failed = {gap.cell.keys[name]: gap.failed[name] for gap in gaps for name in gap.stored}
        try:
            self._work_through(self._pool, (task for gap in gaps for task in self._tasks(gap)))
        except BaseException:
            self._store.patience = 1  # keep what is finished, but not at the price of a long wait
            with suppress(InputError):
                self._save()
            raise
        self._save()

    def _start(self, gaps: Sequence[Gap]) -> Pool:
        study = self._study
        if study.backend.get("address"):
            study.plugins.pack_spares()
        setup = Setup(uuid4().hex, pickle.dumps(study.plugins), worker_count(study), study.settings.timeout)
        pool: Pool = self._stack.enter_context(build(study.backend).pool(setup, sum(gap.size for gap in gaps)))
        self._start_progress_bar()
        for problem in {type(gap.cell.problem): gap.cell.problem for gap in gaps}.values():
            if hasattr(problem, "compile") and pool.size > 1:
                problem.compile()  # processes that compile at once can corrupt numba's cache
        return pool

    def _start_progress_bar(self) -> None:
        if not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        title = TextColumn("{task.description}", markup=False)
        columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        progress = self._stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
        bar = progress.add_task(self._study.run_name)
        self._show_progress = lambda done, total: progress.update(bar, completed=done, total=total)

    def _tasks(self, gap: Gap) -> Iterator[Task]:
        for number in range(gap.blocks):
            names = tuple(name for name, stored in gap.stored.items() if number not in stored)
            if names:
                yield Task(gap.cell, number, names, keeps_raw=gap.keeps_raw or number in gap.raw_blocks)

    def _next_batch(self, new_tasks: Iterator[Task]) -> list[Task]:
        def waiting() -> Iterator[Task]:
            while task := self._returned.popleft() if self._returned else next(new_tasks, None):
                names = tuple(name for name in task.estimators if task.cell.keys[name] not in self._given_up)
                if names:
                    yield task if names == task.estimators else task._replace(estimators=names)

        return list(islice(waiting(), self._batch_size))

    def _work_through(self, pool: Pool, tasks: Iterator[Task]) -> None:
        sent: dict[Future[Reply], list[Task]] = {}
        saved_at = monotonic()
        while True:
            # A second batch waits for each worker, so that none is idle while this process saves.
            while len(sent) < 2 * pool.size and (batch := self._next_batch(tasks)):
                sent[pool.submit(batch)] = batch
            if not sent:
                return
            arrived = wait(sent, timeout=_MOST_UNSAVED, return_when=FIRST_COMPLETED).done
            for future in arrived:
                self._receive(sent.pop(future), _reply(future))
            if not arrived:
                pool.check()
            if monotonic() - saved_at > _MOST_UNSAVED:
                self._save()
                saved_at = monotonic()

    def _receive(self, batch: list[Task], reply: Reply) -> None:
        self._rows += reply.rows
        self._links += reply.links
        for link in reply.links:
            self._ledger.accept(link)
        for row in (row for row in reply.rows if not row.successes):
            self._failed[row.key][row.number] = row._replace(raw=None)
            if given_up_after(self._failed[row.key]) is not None:
                self._given_up.add(row.key)
        self._returned += [task for place, task in enumerate(batch) if place not in reply.done]
        done = len(reply.done)
        self.computed += done
        # Batches of half a worker's patience hide the cost of sending them.
        affordable = int(PATIENCE / 2 * done / reply.seconds)
        self._batch_size = max(1, min(affordable, _BATCH_GROWTH * done, _LARGEST_BATCH))
        self._effort_done += sum(_effort(batch[place].cell) for place in reply.done)
        self._show_progress(self._effort_done, self._effort_total)

    def _save(self) -> None:
        if self._rows:
            self._store.save(self._rows, self._links)
            self._rows, self._links = [], []


def _reply(future: Future[Reply]) -> Reply:
    try:
        return future.result()
    except Exception as error:
        if type(error).__name__ not in ("KilledWorker", "CancelledError", "FutureCancelledError"):
            raise
        raise InputError(f"the cluster lost the work ({error}). Saved blocks are safe; run again to resume") from error
