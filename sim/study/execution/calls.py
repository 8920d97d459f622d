"""Call the user's code so that an exception, a crash or a hang costs only the replications that cause it.

Before each call, a worker writes down what it is about to do, in memory that it shares with its supervisor. If the
worker dies or takes too long, the supervisor starts another and tells it to count that step as failed.
"""

import os
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sim.errors import InputError
from sim.study.storage.libraries import in_library
from sim.study.storage.rows import FATAL, Trouble, TroubleKind, merged_troubles

_T = TypeVar("_T")
MOST_FATAL = 5  # replications that crash or hang, with no success before them, after which the rest are not tried
_PARTS = 32  # into which a batch that failed is split
_LONGEST_MESSAGE = 500


class Stage(IntEnum):
    """What a worker is doing."""

    NOTHING = 0
    DRAWING = 1
    PROBING = 2  # drawing a batch of another size, to see which arrays follow it
    ESTIMATING = 3
    SCORING = 4


class Step(NamedTuple):
    """One call of the user's code. A worker's trail holds these fields, in this order."""

    task: int  # its place in the batch
    estimator: int  # its place in the task
    stage: int
    first: int  # replication, within the block
    size: int


_TASK, _ESTIMATOR, _STAGE, _FIRST, _SIZE = range(len(Step._fields))


class OutputError(Exception):
    """A plug-in returned something of the wrong kind or shape. The message says all there is to say."""


class Fault(NamedTuple):
    """Why a call failed."""

    kind: TroubleKind
    message: str
    is_lasting: bool = True  # False if another machine, or another moment, might succeed
    error: BaseException | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Fault":
        """An exception, with the last line of the user's code that it passed through."""
        if isinstance(error, OutputError):
            return cls("raised", str(error), error=error)
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        file, line = next((place for place in reversed(places) if not in_library(place[0])), places[-1])
        message = f"{_one_line(type(error), error)} ({Path(file).name}, line {line})"
        is_chance = isinstance(error, MemoryError | OSError) and not isinstance(error, FileNotFoundError)
        return cls("raised", message, is_lasting=not is_chance, error=error)


def _one_line(kind: type, text: object) -> str:
    return " ".join(f"{kind.__name__}: {text}".split())[:_LONGEST_MESSAGE].removesuffix(":")


@dataclass(frozen=True)
class Guard:
    """A worker's trail, and the steps of its present task that have ended earlier workers."""

    trail: MutableSequence[int] = field(default_factory=lambda: [0] * len(Step._fields))
    task: int = 0
    fatal: Mapping[Step, Fault] = field(default_factory=dict)


class Calls:
    """The calls of the generator, or of one estimator, in one block. It collects their faults and warnings."""

    def __init__(self, guard: Guard, estimator: int = 0) -> None:
        self.guard, self._estimator = guard, estimator
        self.faults: dict[int, Fault] = {}  # by replication
        self.warnings: Counter[str] = Counter()
        self.before_parts: Callable[[], None] = lambda: None  # called before a batch is split
        self._has_succeeded = False

    @contextmanager
    def contained(self) -> Iterator[None]:
        """Count warnings by their message, and undo changes to their filters, numpy's errors and the folder."""

        def count(message: Warning | str, category: type[Warning], *place: Any) -> None:
            self.warnings[_one_line(category, message)] += 1

        # What is not finite is counted as a failure, and needs no warning of numpy's.
        with warnings.catch_warnings(), np.errstate(all="ignore"), chdir(os.curdir):
            warnings.showwarning = count  # type: ignore[assignment]
            yield

    def each(self, stage: Stage, replications: Iterable[int], call: Callable[[int], _T]) -> dict[int, _T]:
        """Call a function for each replication, and return the results of those that do not fail."""
        trail, results = self.guard.trail, {}
        if self.guard.fatal:  # the slower way, which looks each step up
            attempts = {index: self.attempt(stage, [index], lambda only: call(only[0])) for index in replications}
            return {index: result for index, result in attempts.items() if not isinstance(result, Fault)}
        self._mark(stage, first=-1, size=1)
        for index in replications:
            trail[_FIRST] = index
            try:
                results[index] = call(index)
            except (Exception, SystemExit) as error:
                self.faults[index] = self._fault(stage, error)
        trail[_STAGE] = Stage.NOTHING
        return results

    def attempt(self, stage: Stage, replications: Sequence[int], call: Callable[[Sequence[int]], _T]) -> _T | Fault:
        """Call a function once for some replications. A fault is held against a replication only if it is alone."""
        step = Step(self.guard.task, self._estimator, stage, replications[0], len(replications))
        result: _T | Fault | None = self.guard.fatal.get(step) or self._given_up()
        if result is None:
            self._mark(stage, step.first, step.size)
            try:
                result = call(replications)
                self._has_succeeded = True
            except (Exception, SystemExit) as error:
                result = self._fault(stage, error)
            self.guard.trail[_STAGE] = Stage.NOTHING
        if isinstance(result, Fault) and step.size == 1 and stage != Stage.PROBING:
            self.faults[step.first] = result
        return result

    def narrowed(
        self, stage: Stage, replications: Sequence[int], call: Callable[[Sequence[int]], _T], *, is_random: bool = False
    ) -> list[tuple[Sequence[int], _T]]:
        """Call a function for a batch or, if that fails, for ever smaller parts. Return those that work, with results.

        If no replication turns out to be the cause, the function is wrong about batches, and its results for the parts
        cannot be trusted either. The exception is a function that draws random numbers of its own.
        """
        earlier_warnings, earlier_faults = self.warnings.copy(), len(self.faults)
        result = self.attempt(stage, replications, call)
        if not isinstance(result, Fault):
            return [(replications, result)]
        if len(replications) > 1 and not isinstance(result.error, OutputError):
            self.warnings = earlier_warnings  # the parts will give them again
            self.before_parts()
            size = ceil(len(replications) / _PARTS)
            parts = (replications[start : start + size] for start in range(0, len(replications), size))
            results = [found for part in parts for found in self.narrowed(stage, part, call, is_random=is_random)]
            if is_random or len(self.faults) > earlier_faults:
                return results
        self.faults |= dict.fromkeys(replications, result)
        return []

    def _mark(self, stage: Stage, first: int, size: int) -> None:
        trail = self.guard.trail
        trail[_TASK], trail[_ESTIMATOR] = self.guard.task, self._estimator
        trail[_FIRST], trail[_SIZE], trail[_STAGE] = first, size, stage

    def _fault(self, stage: Stage, error: BaseException) -> Fault:
        if stage == Stage.DRAWING and isinstance(error, InputError | MemoryError):
            raise error  # the study itself is at fault, and not a replication
        return Fault.of(error)

    def _given_up(self) -> Fault | None:
        """Each crash costs a new worker, and each hang a whole timeout."""
        if self._has_succeeded or not self.guard.fatal:
            return None
        fatal = [fault for fault in self.faults.values() if fault.kind in FATAL]
        if len(fatal) < MOST_FATAL:
            return None
        return fatal[0]._replace(message=f"not tried, since the first {MOST_FATAL} of its block {fatal[0].kind}")


def troubles(faults: Mapping[int, Fault], warned: Counter[str], block_start: int) -> tuple[Trouble, ...]:
    """A block's faults and warnings, grouped by their messages."""
    each = [Trouble(faults[index].kind, faults[index].message, 1, block_start + index) for index in sorted(faults)]
    each += [Trouble("warned", message, times, block_start) for message, times in warned.items()]
    return merged_troubles(each)
