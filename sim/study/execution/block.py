"""Compute one block: sample, estimate, score. This is all that a worker does."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError
from sim.study.execution.batches import freeze, is_per_replication, leaves, pick, stack, wants
from sim.study.model import Cell, Estimator, Problem
from sim.study.spec import TARGET, build


@dataclass(frozen=True)
class Task:
    cell: Cell
    number: int
    estimators: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    """One estimator's scores on one block, as they are stored."""

    key: bytes
    number: int
    metrics: tuple[str, ...]
    count: int  # replications that did not fail
    moments: bytes  # float64: each metric's mean, then each metric's sum of squared deviations
    raw: bytes | None  # float64 (metrics, replications), NaN where a replication failed
    first_failure: int | None  # within the block


@dataclass(frozen=True)
class Crash:
    """An exception. It fails one estimator's block, which is not stored."""

    key: bytes
    number: int
    offset: int  # the replication within the block, or 0 if the whole block was being computed
    message: str


class OutputError(Exception):
    """A plug-in returned something of the wrong shape."""


class Block:
    """The data of one block of a cell. Its random stream depends on the seed and its number alone."""

    def __init__(self, cell: Cell, number: int) -> None:
        self.cell, self.number, self.size = cell, number, cell.sizes.block
        self.problem: Problem = build(cell.problem_spec)
        drawn = self.problem.sample(np.random.default_rng(self._seed()), self.size)
        if not isinstance(drawn, tuple) or len(drawn) != 2:
            raise InputError(f"{cell.problem_spec[TARGET]}.sample must return a pair: data, truth")
        freeze(drawn)
        self.data, self.truth = drawn
        self.offset = 0  # the replication that an estimator is at

    def _seed(self, *more: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.cell.sizes.seed, spawn_key=(self.number, *more))

    def _call(self, estimator: Estimator, name: str, *index: int) -> Any:
        def own(nest: Any) -> Any:
            return pick(nest, index[0], self.size) if index else nest

        extras = {"truth": own(self.truth)} if wants(estimator, "truth") else {}
        if wants(estimator, "rng"):
            stream = int.from_bytes(blake2b(name.encode(), digest_size=8).digest())
            extras["rng"] = np.random.default_rng(self._seed(stream, *index))
        self.offset = index[0] if index else 0
        return estimator(own(self.data), **extras)

    def output(self, name: str, only: int | None = None) -> Any:
        """An estimator's output for the block. With `only`, one that can skip the other replications does."""
        estimator = build(self.cell.estimator_specs[name])
        if not is_per_replication(estimator):
            return self._call(estimator, name)
        if only is not None:
            return stack([self._call(estimator, name, only)] * self.size)
        outputs = [self._call(estimator, name, index) for index in range(self.size)]
        try:
            return stack(outputs)
        except (ValueError, KeyError) as error:
            raise OutputError(f"{self._plugin(name)} returned outputs whose shapes differ") from error

    def _plugin(self, name: str) -> str:
        return str(self.cell.estimator_specs[name][TARGET])

    def scores(self, name: str, output: Any) -> tuple[tuple[str, ...], NDArray[np.float64]]:
        """The metrics' names, and their values (metrics, replications), NaN where a replication failed."""
        finite = np.ones(self.size, bool)
        output = np.asarray(output) if isinstance(output, list) else output
        parts: list[tuple[str, Any]] = list(leaves(output)) or [("", None)]
        for part, leaf in parts:
            if np.shape(leaf)[:1] != (self.size,):
                got = "None" if leaf is None else f"shape {np.shape(leaf)}"
                raise OutputError(
                    f"{self._plugin(name)} returned {got}{part and ' in ' + part}, but its first axis must "
                    f"hold the block's {self.size} replications; or mark it with @sim.per_replication"
                )
            if (array := np.asarray(leaf)).dtype.kind in "fc":
                finite &= np.isfinite(array) if array.ndim == 1 else np.isfinite(array).reshape(self.size, -1).all(1)
        scores, scorer = self.problem.score(output, self.truth), f"{self.cell.problem_spec[TARGET]}.score"
        if not isinstance(scores, Mapping) or not scores:
            raise OutputError(f"{scorer} must return a dictionary of metrics")
        for metric, values in scores.items():
            if np.shape(values) != (self.size,):
                shapes = ", ".join(str(np.shape(leaf)) for _, leaf in leaves(output))
                raise OutputError(
                    f"{self._plugin(name)} returned shape {shapes}, from which {scorer} made {metric!r} of "
                    f"shape {np.shape(values)}; expected ({self.size},)"
                )
        table = np.array(list(scores.values()), np.float64)
        table[:, ~(finite & np.isfinite(table).all(axis=0))] = np.nan
        return tuple(map(str, scores)), table

    def row(self, name: str, *, raw: bool) -> Row:
        metrics, table = self.scores(name, self.output(name))
        failed = np.isnan(table[0])
        first = int(failed.argmax()) if failed.any() else None
        good = table if first is None else table[:, ~failed]
        mean = good.sum(axis=1) / max(good.shape[1], 1)
        moments = np.concatenate([mean, ((good - mean[:, None]) ** 2).sum(axis=1)]).tobytes()
        kept = table.tobytes() if raw else None
        return Row(self.cell.keys[name], self.number, metrics, good.shape[1], moments, kept, first)


def _crash(task: Task, name: str, offset: int, error: BaseException) -> Crash:
    place = traceback.extract_tb(error.__traceback__)[-1]
    detail = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    return Crash(task.cell.keys[name], task.number, offset, str(error) if isinstance(error, OutputError) else detail)


def _compute(task: Task, raw: bool) -> list[Row | Crash]:
    try:
        block = Block(task.cell, task.number)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        return [_crash(task, name, 0, error) for name in task.estimators]
    results: list[Row | Crash] = []
    for name in task.estimators:
        try:
            results.append(block.row(name, raw=raw))
        except (Exception, SystemExit) as error:
            results.append(_crash(task, name, block.offset, error))
    return results


def compute(tasks: Sequence[Task], raw: bool, patience: float) -> tuple[list[Row | Crash], int, float]:
    """Work through tasks until `patience` seconds have passed: results, tasks done, and seconds taken."""
    # Once glibc has freed a large array, it keeps such memory rather than fault it in for every block.
    np.empty(31 << 20, np.uint8)
    start, results, done = perf_counter(), [], 0
    with np.errstate(all="ignore"):  # what is not finite is counted as a failure
        while done < len(tasks) and (not done or perf_counter() - start < patience):
            results += _compute(tasks[done], raw)
            done += 1
    return results, done, perf_counter() - start
