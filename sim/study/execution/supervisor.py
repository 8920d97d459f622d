"""Start worker processes, hand them batches, and find out what ended one that dies or hangs.

Both back ends call `compute`: the local one from threads, and Dask from its own workers. So the user's code never runs
in a process that matters, and the same rules hold on a laptop and on a cluster.
"""

import atexit
import mmap
import os
import pickle
import signal
import struct
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from sim.errors import InputError
from sim.study.execution.calls import Fault, Stage, Step
from sim.study.execution.worker import Outdated, Reply, Request, Setup, Task
from sim.study.storage.libraries import PACKAGE, holds_packages, is_standard
from sim.study.storage.needs import WORKER_VARIABLES

# A worker leaves Ctrl-C to the parent, and imports the parent's copy of this package and of every library.
_START = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
trail, home, *libraries = sys.argv[1:]
sys.path[:] = [home, *dict.fromkeys(libraries + sys.path)]
import sim
del sys.path[0]
from sim.study.execution.worker import main
main(trail)
"""
_TRAIL = struct.Struct(f"{len(Step._fields)}q")
_MOST_IDLE_DEATHS = 3  # of workers that were in none of the user's calls, after which the run stops


class _Surroundings(NamedTuple):
    """What a worker inherits. One that was started in other surroundings is not used again."""

    folder: Path
    variables: Mapping[str, str]
    libraries: tuple[str, ...]

    @classmethod
    def now(cls) -> "_Surroundings":
        entries = map(os.path.abspath, sys.path)
        libraries = tuple(entry for entry in entries if is_standard(entry) or holds_packages(entry))
        return cls(Path.cwd(), os.environ | WORKER_VARIABLES, libraries)


class _Death(NamedTuple):
    """How a worker ended, and what it was doing."""

    step: Step
    fault: Fault


class _Worker:
    def __init__(self, surroundings: _Surroundings) -> None:
        self.surroundings = surroundings
        self.run: str | None = None  # the one that it has been set up for
        self.is_reusable = True
        self._has_timed_out = False
        handle, self._trail_file = tempfile.mkstemp(prefix="pessim-")
        with os.fdopen(handle, "r+b") as file:
            file.truncate(_TRAIL.size)
            self._trail = mmap.mmap(handle, _TRAIL.size)
        command = [sys.executable, "-P", "-c", _START, self._trail_file, str(PACKAGE.parent), *surroundings.libraries]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=surroundings.variables
        )

    @property
    def step(self) -> Step:
        return Step(*_TRAIL.unpack(self._trail))

    def ask(self, setup: Setup, tasks: Sequence[Task], fatal: Mapping[Step, Fault]) -> Reply | Outdated | _Death:
        """Send a batch, and wait for what comes of it."""
        assert self._process.stdin is not None and self._process.stdout is not None
        request = Request(None if setup.run == self.run else setup, tasks, fatal)
        self.run, self.is_reusable = setup.run, False
        try:
            with self._timed(setup.timeout):
                self._process.stdin.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
                self._process.stdin.flush()
                while isinstance(answer := pickle.load(self._process.stdout), str):
                    sys.stdout.write(answer)
        except (EOFError, pickle.UnpicklingError, OSError, ValueError):
            return _Death(self.step, self._cause_of_death(setup.timeout))
        if isinstance(answer, InputError):
            raise answer
        with suppress(OSError):  # both sides have opened it by now, and where the system allows, it can go
            Path(self._trail_file).unlink()
        self.is_reusable = isinstance(answer, Reply) and answer.is_reusable
        return answer  # type: ignore[no-any-return]

    @contextmanager
    def _timed(self, timeout: float | None) -> Iterator[None]:
        """Kill the worker if one of the user's calls takes longer than this."""
        answered = threading.Event()

        def watch(timeout: float) -> None:
            step, since = self.step, monotonic()
            while not answered.wait(min(timeout / 10, 0.1)):
                if self.step != step or step.stage == Stage.NOTHING:
                    step, since = self.step, monotonic()
                elif monotonic() - since > timeout:
                    self._has_timed_out = True
                    self.kill()
                    return

        if timeout is None:
            yield
            return
        watcher = threading.Thread(target=watch, args=(timeout,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            answered.set()
            watcher.join()

    def _cause_of_death(self, timeout: float | None) -> Fault:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        status = self._process.returncode
        if self._has_timed_out:
            return Fault("timed out", f"it took longer than timeout={timeout:g} seconds")
        if status is None or status >= 0:
            return Fault("crashed", f"it ended its process, with status {status}")
        if -status == signal.SIGKILL:
            return Fault("crashed", "its process was killed, most likely for lack of memory", is_lasting=False)
        return Fault("crashed", f"it crashed its process: {signal.strsignal(-status)}")

    def kill(self) -> None:
        """The programs that it has started go too."""
        import psutil

        if self._process.poll() is None:
            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
            self._process.kill()

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError, ValueError):
            self._process.__exit__(None, None, None)
        self._trail.close()
        Path(self._trail_file).unlink(missing_ok=True)


class _Crew:
    """This process's workers. Those that a run leaves unspoilt wait for the next, which then starts at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, str] = {}  # each with its run
        self._ended_runs: set[str] = set()

    def take(self, run: str) -> _Worker:
        with self._lock:
            if run in self._ended_runs:
                raise InputError("the run was stopped")
            worker = next((worker for worker in self._idle if worker.run == run), None) or self._waiting()
            if worker is None:
                worker = _Worker(_Surroundings.now())
            else:
                self._idle.remove(worker)
            self._busy[worker] = run
            return worker

    def _waiting(self) -> _Worker | None:
        now = _Surroundings.now()
        self._dismiss([worker for worker in self._idle if worker.is_reusable and worker.surroundings != now])
        return next((worker for worker in self._idle if worker.is_reusable), None)

    def _dismiss(self, workers: list[_Worker]) -> None:
        for worker in workers:
            self._idle.remove(worker)
            worker.close()

    def give_back(self, worker: _Worker, *, is_well: bool) -> None:
        with self._lock:
            run = self._busy.pop(worker)
            if is_well and run not in self._ended_runs:
                self._idle.append(worker)
            else:
                worker.close()

    def start(self, count: int) -> None:
        with self._lock:
            self._waiting()
            for _ in range(count - sum(worker.is_reusable for worker in self._idle)):
                self._idle.append(_Worker(_Surroundings.now()))

    def end(self, run: str) -> None:
        with self._lock:
            self._ended_runs.add(run)
            for worker in (worker for worker, its_run in self._busy.items() if its_run == run):
                worker.kill()
            self._dismiss([worker for worker in self._idle if worker.run == run and not worker.is_reusable])

    def dismiss_all(self) -> None:
        with self._lock:
            self._dismiss(self._idle[:])


_CREW = _Crew()
atexit.register(_CREW.dismiss_all)
if hasattr(os, "register_at_fork"):  # a forked process must not talk to its parent's workers
    os.register_at_fork(after_in_child=_CREW.__init__)  # type: ignore[misc]


def start_workers(count: int) -> None:
    """Have this many workers ready or starting, while the parent does other things."""
    _CREW.start(count)


def end_run(run: str) -> None:
    """Stop whatever of this run is still being computed."""
    _CREW.end(run)


def dismiss_workers() -> None:
    """Free the memory of the workers that wait for another run."""
    _CREW.dismiss_all()


def compute(setup: Setup, tasks: Sequence[Task]) -> Reply:
    """Finish some of the tasks, and at least one.

    If a worker dies, the task that it was on goes to a new worker, alone. A step that kills a worker twice counts as
    failed; once may be the doing of a person, or of another program's hunger for memory.
    """
    places: Sequence[int] = range(len(tasks))
    fatal: dict[Step, Fault] = {}
    deaths: Counter[Step | None] = Counter()
    while True:
        answer = _ask(setup, [tasks[place] for place in places], fatal)
        if isinstance(answer, Reply):
            return answer._replace(done=places[: len(answer.done)])
        if isinstance(answer, Outdated):
            continue
        if answer.step.stage == Stage.NOTHING:
            deaths[None] += 1
            if deaths[None] > _MOST_IDLE_DEATHS + setup.jobs:  # each one that was kept may have left meanwhile
                raise InputError(f"no worker survives importing the study's code: {answer.fault.message}")
            continue
        places, step = [places[answer.step.task]], answer.step._replace(task=0)
        deaths[step] += 1
        if fatal or deaths[step] > 1 or answer.fault.kind == "timed out":
            fatal[step] = answer.fault


def _ask(setup: Setup, tasks: Sequence[Task], fatal: Mapping[Step, Fault]) -> Reply | Outdated | _Death:
    worker, answer = _CREW.take(setup.run), None
    try:
        answer = worker.ask(setup, tasks, fatal)
        return answer
    finally:
        _CREW.give_back(worker, is_well=isinstance(answer, Reply))
