"""Compute one block: draw, estimate, score."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from sim.estimates import Details
from sim.study.execution.batches import is_per_replication, places_of_length, selector, wants
from sim.study.execution.calls import Calls, Fault, Guard, Stage
from sim.study.execution.draws import BatchDraws, Bench, Drawn, PlainDraws, ScoredPart
from sim.study.model import Cell
from sim.study.spec import build, name_of
from sim.study.storage.rows import IN_GENERATOR, Scored

_NOT_FINITE = Fault("not finite", "its output or score was not finite")


class Outcome(NamedTuple):
    """One estimator's work on one block."""

    scored: Scored
    calls: Calls  # with the faults and warnings, the generator's included
    seconds: float
    outputs: dict[int, Any]  # of the replications that were asked for


class Block:
    """One block of a cell. Its random numbers depend on the seed and its number alone."""

    def __init__(self, cell: Cell, number: int, bench: Bench, guard: Guard) -> None:
        self.cell, self.number, self.size = cell, number, cell.sizes.block
        self.bench, self.guard = bench, guard

    def rng(self, *labels: int) -> np.random.Generator:
        """The generator's stream or, with labels, another of this block."""
        return np.random.default_rng(np.random.SeedSequence(self.cell.sizes.seed, spawn_key=(self.number, *labels)))

    def seed_streams(self, *labels: object) -> None:
        """Seed the global generators. Every estimator gets the same numbers from them, whatever ran before it."""
        self.bench.streams.seed(self.number, self.cell.sizes.seed, *labels)

    def draws(self, calls: Calls) -> Iterator[PlainDraws | BatchDraws]:
        """The block's data: all at once or, if single replications are large, a few of them at a time."""

        def new_rng(*, again: bool = False) -> np.random.Generator:
            if again:
                self.seed_streams("generator", 0)
            return self.rng()

        self.bench.shipment.renew()
        self.seed_streams("generator", 0)
        with calls.contained():
            problem = build(self.cell.problem_spec)
            batch = BatchDraws(self.cell, problem, calls, new_rng, self.bench) if self.cell.is_batched else None
        if batch is not None:
            yield batch
            return
        rng, start = new_rng(), 0
        while start < self.size:
            if start:
                self.seed_streams("generator", start)
            with calls.contained():
                some = PlainDraws(self.cell, problem, calls, rng, start)
            yield some
            start = some.stop

    def outcomes(self, names: Sequence[str]) -> dict[str, Outcome]:
        """Run these estimators on the same data."""
        if self.cell.data_key not in self.bench.uncopyable:
            turns = [Turn(self, name, place) for place, name in enumerate(names)]
            if (drawing := self._take(turns)) is not None:
                return {turn.name: turn.outcome(drawing) for turn in turns}
            self.bench.uncopyable.add(self.cell.data_key)
        return {name: self.outcome(Turn(self, name, place)) for place, name in enumerate(names)}

    def outcome(self, turn: "Turn") -> Outcome:
        """Run one estimator, on data that is drawn for it alone."""
        drawing = self._take([turn])
        assert drawing is not None
        return turn.outcome(drawing)

    def _take(self, turns: Sequence["Turn"]) -> Calls | None:
        """The generator's calls, or None if the estimators could have disturbed each other."""
        drawing = Calls(self.guard)
        for draws in self.draws(drawing):
            for turn in turns if draws.groups else ():
                draws.has_one_reader_left = turn is turns[-1]
                turn.take(draws)
                if len(turns) > 1 and not draws.can_copy:
                    return None
        return drawing


class Turn:
    """One estimator's work on a block, as it goes.

    `place` is the estimator's in its task. For a replay, the outputs of the `shown` replications are kept, and an
    estimator of single replications runs `only` on some.
    """

    def __init__(
        self, block: Block, name: str, place: int = 0, shown: Sequence[int] = (), only: Sequence[int] | None = None
    ) -> None:
        self.block, self.name = block, name
        self._shown, self._only = shown, only
        self._spec = block.cell.estimator_specs[name]
        self._estimator: Any = None
        self._calls = Calls(block.guard, place)
        self._parts: list[ScoredPart] = []
        self._outputs: dict[int, Any] = {}
        self._seconds = 0.0
        self.has_used_globals = False  # known only in a replay

    def begin(self, draws: PlainDraws | BatchDraws) -> Callable[..., Any]:
        """A function of some data and the labels of a random stream, which gives the estimator all that it declares."""
        self.block.seed_streams("estimator", draws.start)
        if self._estimator is None:  # a new instance for each block, so that none remembers an earlier one
            self._estimator = build(self._spec)
        estimator, copy_of_data = self._estimator, draws.copy_of_data
        takes_truth, takes_rng = wants(estimator, "truth"), wants(estimator, "rng")
        if not (takes_truth or takes_rng):
            return lambda drawn, *labels: estimator(copy_of_data(drawn[0]))
        stream = int.from_bytes(blake2b(self.name.encode(), digest_size=8).digest())

        def call(drawn: Drawn, *labels: int) -> Any:
            data, truth = drawn
            extras = {"truth": draws.private(truth)} if takes_truth else {}
            if takes_rng:
                extras["rng"] = self.block.rng(stream, *labels)
            return estimator(copy_of_data(data), **extras)

        return call

    @property
    def takes_batches(self) -> bool:
        """Whether the estimator, once begun, is called for many replications at once."""
        return self.block.cell.is_batched and not is_per_replication(self._estimator)

    def take(self, draws: PlainDraws | BatchDraws) -> None:
        """Estimate and score."""
        with self._calls.contained():
            call = self.begin(draws)
            if isinstance(draws, BatchDraws) and self.takes_batches:
                self._take_batches(draws, call)
            else:
                self._take_each(draws, call)
        if self._shown:
            self.has_used_globals |= self.block.bench.streams.have_been_used()

    def _take_each(self, draws: PlainDraws | BatchDraws, call: Callable[..., Any]) -> None:
        one = draws.one_at_a_time()
        drawn = [index for group in draws.groups for index in group]
        chosen = drawn if self._only is None else [index for index in drawn if index in self._only]
        start = perf_counter()
        outputs = self._calls.each(Stage.ESTIMATING, chosen, lambda index: call(one(index), index))
        self._seconds += perf_counter() - start
        self._outputs |= {index: outputs[index] for index in self._shown if index in outputs}
        if outputs:
            self._parts += draws.score_outputs(self._calls, outputs, name_of(self._spec))

    def _take_batches(self, draws: BatchDraws, call: Callable[..., Any]) -> None:
        def estimate_and_score(chosen: Sequence[int]) -> Scored:
            drawn = draws.part(chosen)
            labels = () if len(chosen) == self.block.size else (chosen[0], len(chosen))
            if labels:  # what came before this part may have been cut short by a crash
                self.block.seed_streams("estimator", *labels)
            start = perf_counter()
            output = call(drawn, *labels)
            self._seconds += perf_counter() - start
            for index in (index for index in self._shown if index in chosen):
                layout = frozenset(places_of_length(output, len(chosen)))
                self._outputs[index] = selector(output, len(chosen), layout)(chosen.index(index))
            return draws.score_batch(chosen, output, name_of(self._spec))

        self._calls.before_parts = draws.prepare_parts
        is_random = wants(self._estimator, "rng")
        for group in draws.groups:
            self._parts += self._calls.narrowed(Stage.ESTIMATING, group, estimate_and_score, is_random=is_random)

    def outcome(self, drawing: Calls) -> Outcome:
        """The scores of the whole block, and why each replication without any has failed."""
        calls, scored = self._calls, self._joined()
        for index, fault in drawing.faults.items():
            calls.faults[index] = fault._replace(message=IN_GENERATOR + fault.message)
        for message, times in drawing.warnings.items():
            calls.warnings[IN_GENERATOR + message] = times
        for index in np.flatnonzero(np.isnan(scored.table[0])).tolist() if scored.has_failures else ():
            calls.faults.setdefault(index, _NOT_FINITE)
        return Outcome(scored, calls, self._seconds, self._outputs)

    def _joined(self) -> Scored:
        """NaN for the replications that are in no part."""
        size = self.block.size
        if not self._parts:
            return Scored((), np.empty((0, size)))
        first = self._parts[0][1]
        if first.table.shape[1] == size:
            return first
        raw = np.full((len(first.raw), size), np.nan)
        for chosen, scored in self._parts:
            if scored.metrics == first.metrics:
                raw[:, chosen] = scored.raw
            else:
                message = f"it was scored on {scored.metrics}, but on {first.metrics} in other replications"
                self._calls.faults |= dict.fromkeys(chosen, Fault("raised", message))
        table, rows = np.split(raw, [len(first.metrics)])
        details = None
        if first.details is not None:
            details = Details(*(None if given is None else row for given, row in zip(first.details, rows, strict=True)))
        return Scored(first.metrics, table, details, has_failures=bool(np.isnan(table[0]).any()))
