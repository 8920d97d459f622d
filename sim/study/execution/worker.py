"""A worker process: it takes batches of blocks from its supervisor, through a pipe, and sends their rows back."""

import gc
import io
import mmap
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Mapping, MutableSequence, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from types import CodeType, ModuleType
from typing import IO, Any, NamedTuple, NoReturn

import numpy as np

from sim.errors import InputError
from sim.study.execution.block import Block, Outcome
from sim.study.execution.calls import Fault, Guard, Step, troubles
from sim.study.execution.draws import Bench
from sim.study.execution.memory import too_large
from sim.study.model import Cell
from sim.study.spec import locate, targets_in
from sim.study.storage.libraries import in_library
from sim.study.storage.needs import LUCK, Link, Need, Stamp
from sim.study.storage.plugins import Plugins
from sim.study.storage.rows import Row, Sums
from sim.study.storage.watch import Watch

PATIENCE = 0.3  # seconds after which a worker hands back the rest of a batch
_LONGEST_IDLE = 300  # seconds after which a worker that was kept for the next run leaves


class Task(NamedTuple):
    """One block, for some of its cell's estimators."""

    cell: Cell
    number: int
    estimators: tuple[str, ...]
    keeps_raw: bool


class Setup(NamedTuple):
    """What all the tasks of one run share."""

    run: str  # tells this run from every other
    plugins: bytes  # pickled
    jobs: int
    timeout: float | None


class Request(NamedTuple):
    """A batch of tasks."""

    setup: Setup | None  # None: as in the request before
    tasks: Sequence[Task]
    fatal: Mapping[Step, Fault]


class Reply(NamedTuple):
    """What came of a batch."""

    rows: list[Row]
    links: list[Link]
    done: Sequence[int]  # the places of the finished tasks in the batch
    seconds: float
    is_reusable: bool  # whether nothing of this run can linger in the worker, to affect another


class Outdated(NamedTuple):
    """A worker's last word, if a library has changed since it imported it."""


class _Run:
    """A worker's part in one run."""

    def __init__(self, setup: Setup, watch: Watch, trail: MutableSequence[int]) -> None:
        self._setup, self._watch, self._trail = setup, watch, trail
        self._plugins: Plugins = pickle.loads(setup.plugins)
        self._bench = Bench(jobs=setup.jobs, streams=self._plugins.streams, shipment=self._plugins.shipment)
        self._targets: dict[bytes, frozenset[str]] = {}  # by an estimator's key
        self._has_users_modules = False
        self._settled_modules = len(sys.modules)
        self._plugins.on_loaded = self._note_module
        watch.begin(self._plugins)
        self._active = self._plugins.active()
        self._active.__enter__()

    def close(self) -> None:
        self._active.__exit__(None, None, None)

    def _note_module(self, module: ModuleType, code: CodeType) -> None:
        self._has_users_modules = True  # importing it may have changed a library's settings for good
        self._watch.note_module(module, code)

    def compute(self, request: Request) -> Reply:
        """Work through tasks until patience runs out."""
        # Once glibc has freed a large array, it keeps such memory rather than fault it in for every block.
        np.empty(31 << 20, np.uint8)
        rows: list[Row] = []
        done, seconds = 0, 0.0
        with np.errstate(all="ignore"):  # what is not finite is counted as a failure
            while done < len(request.tasks) and seconds < PATIENCE:
                task = request.tasks[done]
                self._load(task)
                start = perf_counter()
                rows += self._rows(task, Guard(self._trail, done, request.fatal))
                self._settle()
                done += 1
                seconds += perf_counter() - start
        links, self._watch.links = self._watch.links, []
        is_reusable = not (self._has_users_modules or self._watch.has_read_data)
        return Reply(rows=rows, links=links, done=range(done), seconds=seconds, is_reusable=is_reusable)

    def _settle(self) -> None:
        """Libraries are most of the objects that exist, and the garbage collector would visit them again and again."""
        if len(sys.modules) != self._settled_modules:
            self._settled_modules = len(sys.modules)
            gc.freeze()

    def _load(self, task: Task) -> None:
        """Import what a task needs, which does not count towards a timeout."""
        cell = task.cell
        for name in task.estimators:
            if cell.keys[name] not in self._targets:
                specs = [cell.problem_spec, cell.score_spec, cell.estimator_specs[name]]
                self._targets[cell.keys[name]] = frozenset(targets_in(specs))
                self._watch.note_config([*specs, self._plugins.shipment.files])
                gc.disable()  # importing makes many objects, and little garbage
                try:
                    for target in targets_in(specs):
                        self._note_installed(locate(target))
                finally:
                    self._settle()
                    gc.enable()

    def _note_installed(self, target: Any) -> None:
        """People do edit the installed module that they are working on, which leaves its version as it was."""
        module = sys.modules.get(getattr(target, "__module__", None) or "")
        file = getattr(module, "__file__", None)
        if module and file and in_library(file) and module.__name__.partition(".")[0] != "sim":
            self._watch.note_library_file(file)

    def _rows(self, task: Task, guard: Guard) -> list[Row]:
        outcomes = Block(task.cell, task.number, self._bench, guard).outcomes(task.estimators)
        # Comparing two estimators on their common successes takes single replications.
        keeps_raw = task.keeps_raw or any(outcome.calls.faults for outcome in outcomes.values())
        return [self._row(task, task.cell.keys[name], outcome, keeps_raw) for name, outcome in outcomes.items()]

    def _row(self, task: Task, key: bytes, outcome: Outcome, keeps_raw: bool) -> Row:
        sums, faults, warned = Sums.of(outcome.scored), outcome.calls.faults, outcome.calls.warnings
        more: dict[Need, Stamp] = {}
        for fault in faults.values():
            if fault.kind == "timed out":
                more[Need("timeout")] = str(self._setup.timeout)
            elif not fault.is_lasting:
                more |= LUCK
        return Row(
            key=key,
            needs=self._watch.link(self._targets[key], more),
            number=task.number,
            metrics=outcome.scored.metrics,
            successes=sums.successes,
            moments=sums.moments,
            higher=sums.higher,
            troubles=troubles(faults, warned, task.number * task.cell.sizes.block) if faults or warned else (),
            seconds=outcome.seconds,
            has_raw=keeps_raw,
            raw=outcome.scored.raw.tobytes() if keeps_raw else None,
        )


class _Printer(io.TextIOBase):
    """Sends what a plug-in prints to the supervisor, so that it shows in a notebook too."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send, self._process = send, os.getpid()

    def write(self, text: str) -> int:
        if os.getpid() == self._process:
            self._send(str(text))
        else:  # a process that a plug-in has forked must keep out of the pipe
            sys.stderr.write(text)
        return len(text)

    def fileno(self) -> int:
        return 1


def _listen(pipe: IO[bytes], requests: SimpleQueue[Request]) -> NoReturn:
    """The pipe closes when the supervisor is gone, however it ended, and then so does this process."""
    with suppress(EOFError, pickle.UnpicklingError, OSError):
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)


def _own_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take standard input and output away from the plug-ins, whose compiled code may use them."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def main(trail_file: str) -> NoReturn:
    """Serve requests until the supervisor leaves."""
    incoming, outgoing = _own_pipes()
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock, suppress(OSError):  # the supervisor is gone, as `_listen` will find
            outgoing.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            outgoing.flush()

    with open(trail_file, "r+b") as file:  # noqa: PTH123
        trail: Any = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    requests: SimpleQueue[Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    sys.stdout = _Printer(send)
    warnings.simplefilter("always", append=True)
    warnings.showwarning = lambda *arguments, **options: None  # those of imports, which the parent has shown
    _serve(requests, send, trail)
    os._exit(0)


def _serve(requests: SimpleQueue[Request], send: Callable[[object], None], trail: MutableSequence[int]) -> None:
    watch, run, jobs = Watch(), None, 1
    with suppress(Empty):
        while True:
            request = requests.get(timeout=_LONGEST_IDLE)
            if request.setup is not None:
                if run is not None and watch.libraries_changed():
                    send(Outdated())
                    return
                if run is not None:
                    run.close()
                run, jobs = _Run(request.setup, watch, trail), request.setup.jobs
            assert run is not None
            try:
                send(run.compute(request))
            except InputError as error:
                send(InputError(str(error)))
            except MemoryError as error:
                send(too_large(f"more than there is ({error})", jobs))
            except (Exception, SystemExit) as error:
                send(InputError(f"a worker cannot set the study up: {Fault.of(error).message}"))
