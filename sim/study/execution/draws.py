"""A block's data and how outputs are scored against it: from a generator of one replication, or of a whole batch."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sim.errors import InputError
from sim.estimates import Details, Estimate, StandardScores
from sim.study.execution.batches import Layout, freeze, leaves, places_of_length, private, selector, stack
from sim.study.execution.calls import Calls, Fault, OutputError, Stage
from sim.study.execution.memory import check_block
from sim.study.model import Cell
from sim.study.spec import build, name_of
from sim.study.storage.rows import Scored
from sim.study.streams import globals_seeded

_PROBE_SIZES = (7, 11, 12, 13, 20, 100)  # tried in turn, until a draw succeeds


class Drawn(NamedTuple):
    """What a generator returns."""

    data: Any
    truth: Any


class Draws:
    """What both kinds of generator share. `groups` lists the replications that were drawn together."""

    groups: list[Sequence[int]]

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.problem = build(cell.problem_spec)
        self.scorer = getattr(self.problem, "score", None) if cell.score_spec is None else build(cell.score_spec)
        self.can_copy = True  # if not, each estimator must draw the block for itself

    def _pair(self, drawn: Any) -> Drawn:
        if not isinstance(drawn, tuple) or len(drawn) != 2:
            raise InputError(f"{name_of(self.cell.problem_spec)} must return a pair: data, truth")
        return Drawn(*drawn)

    def private(self, value: Any) -> Any:
        """A copy for one estimator, if the data can be copied."""
        if self.can_copy:
            try:
                return private(value)
            except (TypeError, RuntimeError):  # a lock or an iterator, say, or data that refers to itself
                self.can_copy = False
        return value


class PlainDraws(Draws):
    """From a function of one replication."""

    def __init__(self, cell: Cell, calls: Calls, new_rng: Callable[[], np.random.Generator]) -> None:
        super().__init__(cell)
        rng = new_rng()

        def draw(index: int) -> Drawn:
            data, truth = self._pair(self.problem(rng))
            return Drawn(self.private(data), self.private(truth))  # the generator may fill the same arrays again

        self._drawn = calls.each(Stage.DRAWING, range(cell.sizes.block), draw)
        self.groups = [list(self._drawn)] if self._drawn else []

    def whole(self) -> Drawn:
        """A list of the replications' data, and one of their truths."""
        return Drawn([each.data for each in self._drawn.values()], [each.truth for each in self._drawn.values()])

    def one_at_a_time(self) -> Callable[[int], Drawn]:
        """A function that gives one replication."""
        return self._drawn.__getitem__

    def score_outputs(self, calls: Calls, outputs: Mapping[int, Any], name: str) -> list[tuple[Sequence[int], Scored]]:
        """The scores of the outputs of single replications."""
        if self.scorer is None:
            return calls.narrowed(Stage.SCORING, list(outputs), lambda chosen: self._standard(chosen, outputs, name))
        scores = calls.each(Stage.SCORING, outputs, lambda index: self._own(index, outputs[index]))
        by_metrics: dict[tuple[str, ...], list[int]] = {}
        for index, found in scores.items():
            by_metrics.setdefault(tuple(found), []).append(index)
        return [
            (chosen, _finite(Scored(metrics, np.array([list(scores[index].values()) for index in chosen]).T.copy())))
            for metrics, chosen in by_metrics.items()
        ]

    def _own(self, index: int, output: Any) -> dict[str, float]:
        assert self.scorer is not None
        scores = self.scorer(output, self.private(self._drawn[index].truth))
        if not isinstance(scores, Mapping) or not scores:
            raise OutputError("score must return a dictionary of metrics, such as {'error': output - truth}")
        is_finite = not isinstance(output, float) or np.isfinite(output)
        return {str(metric): float(value) if is_finite else np.nan for metric, value in scores.items()}

    def _standard(self, chosen: Sequence[int], outputs: Mapping[int, Any], name: str) -> Scored:
        given = [outputs[index] for index in chosen]
        truths = [self._drawn[index].truth for index in chosen]
        try:
            output = _numbers(given) if not isinstance(given[0], Estimate) else _estimates(given)
        except (TypeError, ValueError, AttributeError) as error:
            raise _wrong_kind(f"{name} returned", given, "a number or a sim.Estimate") from error
        try:
            truth = _numbers(truths)
        except (TypeError, ValueError) as error:
            raise _wrong_kind("the generator's truth is", truths, "a number") from error
        return _tabled(StandardScores(output, truth), len(chosen), name)


def _numbers(values: Sequence[Any]) -> Any:
    return np.fromiter(map(float, values), np.float64, len(values))


def _estimates(estimates: Sequence[Estimate]) -> Estimate:
    fields = {name: [getattr(each, name) for each in estimates] for name in ("estimate", "se", "low", "high")}
    given = {name: values for name, values in fields.items() if any(value is not None for value in values)}
    return Estimate(**{name: _numbers(values) for name, values in given.items()})


def _wrong_kind(subject: str, values: Sequence[Any], expected: str) -> Exception:
    """An `OutputError` ends the search for the replications at fault, so it waits until there is one left."""
    if len(values) > 1:
        return TypeError(f"{subject} {expected} only at times, or Estimates that do not all have the same fields")
    (value,) = values
    value = value.estimate if isinstance(value, Estimate) else value
    shape = f" of shape {value.shape}" if hasattr(value, "shape") else ""
    return OutputError(f"{subject} {type(value).__name__}{shape}; without a score function it must be {expected}")


class BatchDraws(Draws):
    """From a problem whose `sample` draws all of a block's replications at once."""

    def __init__(
        self,
        cell: Cell,
        calls: Calls,
        new_rng: Callable[[], np.random.Generator],
        layouts: dict[bytes, Layout],
        jobs: int,
    ) -> None:
        super().__init__(cell)
        self._calls, self._layouts = calls, layouts
        self._select: dict[int, Callable[[Any], Drawn]] = {}  # by the first replication of a group

        def draw_all(chosen: Sequence[int]) -> Drawn:
            check_block(cell, self.problem, jobs)
            return self._sample(new_rng(), len(chosen))

        everyone = range(cell.sizes.block)
        whole = calls.attempt(Stage.DRAWING, everyone, draw_all)
        self._drawn = self._one_by_one(whole, new_rng()) if isinstance(whole, Fault) else {0: whole}
        self.groups = [[index] for index in self._drawn] if isinstance(whole, Fault) else [everyone]
        self._group_size = len(self.groups[0]) if self.groups else 1

    def _sample(self, rng: np.random.Generator, size: int) -> Drawn:
        drawn = self._pair(self.problem.sample(rng, size))
        freeze(drawn)
        return drawn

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
                with probe.counting_warnings():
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

    def score_outputs(self, calls: Calls, outputs: Mapping[int, Any], name: str) -> list[tuple[Sequence[int], Scored]]:
        """The scores of the outputs of single replications."""

        def score(chosen: Sequence[int]) -> Scored:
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
        is_finite = _finite_outputs(output, len(chosen), name)
        scores = (self.scorer or StandardScores)(output, self.private(self.part(chosen).truth))
        scored = _tabled(scores, len(chosen), name)
        if not is_finite.all():
            scored.table[:, ~is_finite] = np.nan
        return scored


def _finite_outputs(output: Any, size: int, name: str) -> Any:
    """For each replication, whether all of its output is finite."""
    is_finite = np.ones(size, bool)
    for place, leaf in list(leaves(output)) or [("", None)]:
        array = np.asarray(leaf)
        if array.shape[:1] != (size,):
            found = "None" if leaf is None else f"shape {array.shape}"
            raise OutputError(
                f"{name} returned {found}{place and ' in ' + place}, but its first axis must "
                f"hold the block's {size} replications; or mark it with @sim.per_replication"
            )
        if array.dtype.kind in "fc":
            is_finite &= np.isfinite(array) if array.ndim == 1 else np.isfinite(array).reshape(size, -1).all(axis=1)
    return is_finite


def _tabled(scores: Any, size: int, name: str) -> Scored:
    if not isinstance(scores, Mapping) or not scores:
        raise OutputError("score must return a dictionary of metrics")
    for metric, values in scores.items():
        if np.shape(values) != (size,):
            raise OutputError(
                f"{name} returned an output whose {metric!r} has shape {np.shape(values)}; expected ({size},)"
            )
    details: Details | None = getattr(scores, "details", None)
    return _finite(Scored(tuple(map(str, scores)), np.array(list(scores.values()), np.float64), details))


def _finite(scored: Scored) -> Scored:
    """A replication fails as a whole if one of its scores, or its standard error, is not finite."""
    is_finite = np.isfinite(scored.table).all(axis=0)
    if scored.details is not None and scored.details.se is not None:
        is_finite &= np.isfinite(scored.details.se)
    if not is_finite.all():
        scored.table[:, ~is_finite] = np.nan
    return scored
