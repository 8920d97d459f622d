"""A block's data and how outputs are scored against it: from a generator of one replication, or of a whole batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from sim.errors import InputError
from sim.estimates import StandardScores
from sim.study.execution.batches import (
    Layout,
    freeze,
    is_constant,
    places_of_length,
    private,
    rough_bytes,
    selector,
    stack,
)
from sim.study.execution.calls import Calls, Fault, OutputError, Stage
from sim.study.execution.memory import check_block
from sim.study.execution.scoring import finite_outputs, masked, standard_table, tabled
from sim.study.model import Cell
from sim.study.spec import build, name_of
from sim.study.storage.rows import Scored
from sim.study.storage.shipment import Shipment
from sim.study.streams import Streams, globals_seeded

_PROBE_SIZES = (7, 11, 12, 13, 20, 100)  # tried in turn, until a draw succeeds
_MOST_BYTES = 32 << 20  # of single replications' data that are held at once

Drawn: TypeAlias = tuple[Any, Any]  # data, truth
ScoredPart: TypeAlias = tuple[Sequence[int], Scored]  # some of a block's replications, and their scores


@dataclass(frozen=True)
class Bench:
    """What the blocks of one run share within a process. Problems go by their cells' `data_key`."""

    jobs: int = 1
    streams: Streams = field(default_factory=Streams)
    shipment: Shipment = field(default_factory=Shipment)
    layouts: dict[bytes, Layout] = field(default_factory=dict)
    uncopyable: set[bytes] = field(default_factory=set)  # the problems whose data each estimator must draw for itself


class Draws:
    """The replications from `start` to `stop`. `groups` lists those that were drawn together, without failing."""

    groups: list[Sequence[int]]

    def __init__(self, cell: Cell, problem: Any, start: int) -> None:
        self.cell, self.problem = cell, problem
        self.start, self.stop = start, cell.sizes.block
        self.scorer = getattr(problem, "score", None) if cell.score_spec is None else build(cell.score_spec)
        self.can_copy = True  # if not, each estimator must draw the block for itself
        self.has_one_reader_left = False

    def _pair(self, drawn: Any) -> Drawn:
        if not isinstance(drawn, tuple) or len(drawn) != 2:
            raise InputError(f"{name_of(self.cell.problem_spec)} must return a pair: data, truth")
        return tuple(drawn)

    def private(self, value: Any) -> Any:
        """A copy for one estimator, if the value can be copied."""
        if self.can_copy:
            try:
                return private(value)
            except (TypeError, RuntimeError):  # a lock or an iterator, say, or data that refers to itself
                self.can_copy = False
        return value

    @property
    def copy_of_data(self) -> Callable[[Any], Any]:
        """`private`, or a quicker way to the same end."""
        return self.private


class PlainDraws(Draws):
    """From a function of one replication: as many replications as fit a modest amount of memory."""

    def __init__(self, cell: Cell, problem: Any, calls: Calls, rng: np.random.Generator, start: int) -> None:
        super().__init__(cell, problem, start)
        self._is_simple = True  # every replication's data is one array of numbers

        def draw(index: int) -> Drawn:
            """The generator may fill the same arrays again, so these are copies."""
            drawn = problem(rng)
            data, truth = drawn if type(drawn) is tuple and len(drawn) == 2 else self._pair(drawn)
            if type(data) is np.ndarray and data.dtype.kind != "O" and data.flags.writeable:
                data = data.__copy__()
            else:
                data, self._is_simple = self.private(data), False
            return data, truth if type(truth) is float else self.private(truth)

        self._drawn: dict[int, Drawn] = {}
        self.stop = start
        while not self._drawn and self.stop < cell.sizes.block:  # the first success shows how large they are
            self._drawn = calls.each(Stage.DRAWING, [self.stop], draw)
            self.stop += 1
        room = _MOST_BYTES // max(rough_bytes(self._drawn.get(self.stop - 1)), 1)
        others = range(self.stop, min(self.stop + room, cell.sizes.block))
        self._drawn |= calls.each(Stage.DRAWING, others, draw)
        self.stop += len(others)
        self.groups = [list(self._drawn)] if self._drawn else []

    @property
    def copy_of_data(self) -> Callable[[Any], Any]:
        """`private`, or a quicker way to the same end."""
        if self.has_one_reader_left:  # who may as well have the copy that was made when it was drawn
            return lambda data: data
        return np.ndarray.__copy__ if self._is_simple else self.private

    def one_at_a_time(self) -> Callable[[int], Drawn]:
        """A function that gives one replication."""
        return self._drawn.__getitem__

    def score_outputs(self, calls: Calls, outputs: Mapping[int, Any], name: str) -> list[ScoredPart]:
        """The scores of the outputs of single replications."""
        if self.scorer is None:
            return calls.narrowed(Stage.SCORING, list(outputs), lambda chosen: self._standard(chosen, outputs, name))
        scores = calls.each(Stage.SCORING, outputs, lambda index: self._own(index, outputs[index], name))
        by_metrics: dict[tuple[str, ...], list[int]] = {}
        for index, found in scores.items():
            by_metrics.setdefault(tuple(found), []).append(index)
        return [
            (chosen, masked(Scored(metrics, np.array([list(scores[index].values()) for index in chosen]).T.copy())))
            for metrics, chosen in by_metrics.items()
        ]

    def _own(self, index: int, output: Any, name: str) -> dict[str, float]:
        if output is None:
            raise OutputError(f"{name} returned None")
        assert self.scorer is not None
        scores = self.scorer(output, self.private(self._drawn[index][1]))
        if not isinstance(scores, Mapping) or not scores:
            raise OutputError("score must return a dictionary of metrics, such as {'error': output - truth}")
        is_finite = not isinstance(output, float) or np.isfinite(output)
        return {str(metric): float(value) if is_finite else np.nan for metric, value in scores.items()}

    def _standard(self, chosen: Sequence[int], outputs: Mapping[int, Any], name: str) -> Scored:
        given = [outputs[index] for index in chosen]
        return standard_table(given, [self._drawn[index][1] for index in chosen], name)


class BatchDraws(Draws):
    """From a problem whose `sample` draws all of a block's replications at once."""

    def __init__(
        self, cell: Cell, problem: Any, calls: Calls, new_rng: Callable[..., np.random.Generator], bench: Bench
    ) -> None:
        super().__init__(cell, problem, start=0)
        self._calls, self._layouts = calls, bench.layouts
        self._constants: set[int] = set()  # the ids of data and truths that nothing can change
        self._select: dict[int, Callable[[Any], Drawn]] = {}  # by the first replication of a group

        def draw_all(chosen: Sequence[int]) -> Drawn:
            check_block(cell, problem, bench.jobs)
            return self._sample(new_rng(), len(chosen))

        everyone = range(cell.sizes.block)
        whole = calls.attempt(Stage.DRAWING, everyone, draw_all)
        self._drawn = self._one_by_one(whole, new_rng(again=True)) if isinstance(whole, Fault) else {0: whole}
        self.groups = [[index] for index in self._drawn] if isinstance(whole, Fault) else [everyone]
        self._group_size = len(self.groups[0]) if self.groups else 1

    def _sample(self, rng: np.random.Generator, size: int) -> Drawn:
        drawn = self._pair(self.problem.sample(rng, size))
        freeze(drawn)
        self._constants |= {id(part) for part in drawn if type(part) is not np.ndarray and is_constant(part)}
        return drawn

    def private(self, value: Any) -> Any:
        """Looking through a large record once is enough to know that all estimators can share it."""
        return value if id(value) in self._constants else super().private(value)

    def _one_by_one(self, fault: Fault, rng: np.random.Generator) -> dict[int, Drawn]:
        """Draw from the same stream again, which in most generators gives the same replications."""
        everyone = range(self.cell.sizes.block)
        if len(everyone) == 1:
            return {}
        drawn = self._calls.each(Stage.DRAWING, everyone, lambda index: self._sample(rng, 1))
        if len(drawn) == len(everyone):  # the cause did not come up again, but a failure is never redrawn
            self._calls.faults[drawn.popitem()[0]] = fault
        return drawn

    @cached_property
    def _layout(self) -> Layout:
        """Found by drawing a batch of another size, once for each problem."""
        key = self.cell.data_key
        for size in _PROBE_SIZES:
            if key not in self._layouts and size != self.cell.sizes.block:
                probe = Calls(self._calls.guard)
                with probe.contained():
                    found = probe.attempt(Stage.PROBING, range(size), self._probe)
                if not isinstance(found, Fault):
                    self._layouts[key] = found
        if key in self._layouts:
            return self._layouts[key]
        return frozenset(places_of_length(next(iter(self._drawn.values())), self._group_size))

    def _probe(self, chosen: Sequence[int]) -> Layout:
        size = len(chosen)
        with globals_seeded("probe"):
            drawn = build(self.cell.problem_spec).sample(np.random.default_rng(size), size)
        return frozenset(places_of_length(self._pair(drawn), size))

    def whole(self) -> Drawn:
        """The batch as it was drawn."""
        if self._calls.faults:
            fault = next(iter(self._calls.faults.values()))
            raise fault.error or RuntimeError(fault.message)
        return self._drawn[0]

    def _selector(self, index: int) -> tuple[int, Callable[[Any], Drawn]]:
        first = index - index % self._group_size
        if first not in self._select:
            self._select[first] = selector(self._drawn[first], self._group_size, self._layout)
        return first, self._select[first]

    def part(self, chosen: Sequence[int]) -> Drawn:
        """A batch of some replications of one group."""
        if len(chosen) == self._group_size:
            return self._drawn[chosen[0]]
        drawn = self._selector(chosen[0])[1](list(chosen))
        freeze(drawn)
        return drawn

    def prepare_parts(self) -> None:
        """Find the layout now, so that drawing for it is not taken for an estimator's doing."""
        self._layout  # noqa: B018

    def one_at_a_time(self) -> Callable[[int], Drawn]:
        """A function that gives one replication."""
        self.prepare_parts()
        if self._group_size > 1:
            return self._selector(0)[1]
        return lambda index: self._selector(index)[1](0)

    def score_outputs(self, calls: Calls, outputs: Mapping[int, Any], name: str) -> list[ScoredPart]:
        """The scores of the outputs of single replications."""

        def score(chosen: Sequence[int]) -> Scored:
            if any(outputs[index] is None for index in chosen):
                raise (OutputError if len(chosen) == 1 else TypeError)(f"{name} returned None")
            try:
                batch = stack([outputs[index] for index in chosen])
            except (ValueError, KeyError) as error:
                raise ValueError(f"{name} returned outputs whose shapes differ") from error
            return self.score_batch(chosen, batch, name)

        groups = ([index for index in group if index in outputs] for group in self.groups)
        return [found for group in groups if group for found in calls.narrowed(Stage.SCORING, group, score)]

    def score_batch(self, chosen: Sequence[int], output: Any, name: str) -> Scored:
        """The scores of the output for some replications of one group."""
        output = np.asarray(output) if isinstance(output, list) else output
        is_finite = finite_outputs(output, len(chosen), name)
        scores = (self.scorer or StandardScores)(output, self.private(self.part(chosen)[1]))
        return tabled(scores, len(chosen), name, is_finite)
