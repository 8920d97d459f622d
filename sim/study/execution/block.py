"""Compute one block: draw, estimate, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from sim.estimates import Details
from sim.study.execution.batches import Layout, is_per_replication, places_of_length, selector, stack, wants
from sim.study.execution.calls import Calls, Fault, Guard, OutputError, Stage
from sim.study.execution.draws import BatchDraws, Drawn, PlainDraws
from sim.study.model import Cell
from sim.study.spec import build, name_of
from sim.study.storage.rows import IN_GENERATOR, Scored
from sim.study.streams import Streams

Estimator = Callable[..., Any]

_NOT_FINITE = Fault("not finite", "its output or score was not finite")


@dataclass(frozen=True)
class Bench:
    """What the blocks of one run share within a process."""

    jobs: int = 1
    streams: Streams = field(default_factory=Streams)
    layouts: dict[bytes, Layout] = field(default_factory=dict)


class Outcome(NamedTuple):
    """One estimator's work on one block."""

    scored: Scored
    calls: Calls  # with the faults and warnings, the generator's included
    seconds: float
    output_at: Callable[[int], Any]  # of one replication


class _Work(NamedTuple):
    parts: list[tuple[Sequence[int], Scored]]  # replications that did not raise, with their scores
    seconds: float
    output_at: Callable[[int], Any]


class Block:
    """The data of one block of a cell. Its random stream depends on the seed and its number alone."""

    def __init__(self, cell: Cell, number: int, bench: Bench, guard: Guard) -> None:
        self.cell, self.number, self.size = cell, number, cell.sizes.block
        self._bench, self._guard = bench, guard
        self._has_served = False
        self._draw()

    def _draw(self) -> None:
        def new_rng() -> np.random.Generator:
            self._seed_streams("generator")
            return self._rng()

        self._seed_streams("problem")
        self.drawing = Calls(self._guard)
        self.draws: PlainDraws | BatchDraws
        with self.drawing.counting_warnings():
            if self.cell.is_batched:
                self.draws = BatchDraws(self.cell, self.drawing, new_rng, self._bench.layouts, self._bench.jobs)
            else:
                self.draws = PlainDraws(self.cell, self.drawing, new_rng)

    def _rng(self, *labels: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.cell.sizes.seed, spawn_key=(self.number, *labels)))

    def _seed_streams(self, *labels: object) -> None:
        self._bench.streams.seed(self.cell.sizes.seed, self.number, *labels)

    def estimator(self, name: str) -> Estimator:
        """Begin an estimator's turn. Each block gets a new instance, so that none remembers an earlier one."""
        if self._has_served and not self.draws.can_copy:
            self._draw()
        self._has_served = True
        self._seed_streams("estimator")
        estimator: Estimator = build(self.cell.estimator_specs[name])
        return estimator

    def takes_batches(self, estimator: Estimator) -> bool:
        """Whether an estimator is called for many replications at once."""
        return self.cell.is_batched and not is_per_replication(estimator)

    def caller(self, name: str, estimator: Estimator) -> Callable[..., Any]:
        """A function of some data and the labels of a random stream, which gives the estimator all that it declares."""
        private, takes_truth, takes_rng = self.draws.private, wants(estimator, "truth"), wants(estimator, "rng")
        if not (takes_truth or takes_rng):
            return lambda drawn, *labels: estimator(private(drawn.data))
        stream = int.from_bytes(blake2b(name.encode(), digest_size=8).digest())

        def call(drawn: Drawn, *labels: int) -> Any:
            extras = {"truth": private(drawn.truth)} if takes_truth else {}
            if takes_rng:
                extras["rng"] = self._rng(stream, *labels)
            return estimator(private(drawn.data), **extras)

        return call

    def output(self, name: str) -> Any:
        """An estimator's output for the whole block. Its exceptions are not caught."""
        estimator = self.estimator(name)
        call = self.caller(name, estimator)
        if self.takes_batches(estimator):
            return call(self.draws.whole())
        one = self.draws.one_at_a_time()
        outputs = [call(one(index), index) for group in self.draws.groups for index in group]
        return stack(outputs) if self.cell.is_batched else outputs

    def outcome(self, name: str, place: int = 0, only: Sequence[int] | None = None) -> Outcome:
        """Run an estimator, the one at this `place` in its task. One that can skip replications runs `only` these."""
        estimator = self.estimator(name)
        calls = Calls(self._guard, place)
        with calls.counting_warnings():
            if self.takes_batches(estimator):
                work = self._in_batches(name, estimator, calls)
            else:
                work = self._one_at_a_time(name, estimator, calls, only)
        scored = _joined(work.parts, self.size, calls)
        for index, fault in self.drawing.faults.items():
            calls.faults[index] = fault._replace(message=IN_GENERATOR + fault.message)
        if scored.metrics:
            for index in np.flatnonzero(np.isnan(scored.table[0])).tolist():
                calls.faults.setdefault(index, _NOT_FINITE)
        for message, times in self.drawing.warnings.items():
            calls.warnings[IN_GENERATOR + message] = times
        return Outcome(scored, calls, work.seconds, work.output_at)

    def _one_at_a_time(self, name: str, estimator: Estimator, calls: Calls, only: Sequence[int] | None) -> _Work:
        if not self.draws.groups:
            return _Work([], 0.0, lambda index: None)
        call, one = self.caller(name, estimator), self.draws.one_at_a_time()
        plugin = name_of(self.cell.estimator_specs[name])

        def estimate(index: int) -> Any:
            output = call(one(index), index)
            if output is None:
                raise OutputError(f"{plugin} returned None")
            return output

        drawn = [index for group in self.draws.groups for index in group if only is None or index in only]
        start = perf_counter()
        outputs = calls.each(Stage.ESTIMATING, drawn, estimate)
        seconds = perf_counter() - start
        return _Work(self.draws.score_outputs(calls, outputs, plugin) if outputs else [], seconds, outputs.get)

    def _in_batches(self, name: str, estimator: Estimator, calls: Calls) -> _Work:
        draws, call, seconds = self.draws, self.caller(name, estimator), 0.0
        assert isinstance(draws, BatchDraws)

        outputs: list[tuple[Sequence[int], Any]] = []

        def output_at(index: int) -> Any:
            chosen, output = next(each for each in reversed(outputs) if index in each[0])
            layout = frozenset(places_of_length(output, len(chosen)))
            return selector(output, len(chosen), layout)(chosen.index(index))

        def estimate_and_score(chosen: Sequence[int]) -> Scored:
            nonlocal seconds
            drawn, labels = draws.part(chosen), () if len(chosen) == self.size else (chosen[0], len(chosen))
            if labels:  # what came before this part may have been cut short by a crash
                self._seed_streams("estimator", *labels)
            start = perf_counter()
            output = call(drawn, *labels)
            seconds += perf_counter() - start
            outputs.append((chosen, output))
            return draws.score_batch(chosen, output, name_of(self.cell.estimator_specs[name]))

        calls.before_parts = draws.prepare_parts
        parts = []
        for group in draws.groups:
            parts += calls.narrowed(Stage.ESTIMATING, group, estimate_and_score, is_random=wants(estimator, "rng"))
        return _Work(parts, seconds, output_at)


def _joined(parts: list[tuple[Sequence[int], Scored]], size: int, calls: Calls) -> Scored:
    """The scores of the whole block, with NaN for the replications that are in no part."""
    if not parts:
        return Scored((), np.empty((0, size)))
    first = parts[0][1]
    if len(parts[0][0]) == size:
        return first
    raw = np.full((len(first.raw), size), np.nan)
    for chosen, scored in parts:
        if scored.metrics == first.metrics:
            raw[:, chosen] = scored.raw
        else:
            message = f"it was scored on {scored.metrics}, but on {first.metrics} in other replications"
            calls.faults |= dict.fromkeys(chosen, Fault("raised", message))
    table, rows = np.split(raw, [len(first.metrics)])
    if first.details is None:
        return Scored(first.metrics, table)
    details = (None if given is None else row for given, row in zip(first.details, rows, strict=True))
    return Scored(first.metrics, table, Details(*details))
