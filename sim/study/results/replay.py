"""Draw one block again in this process, where a debugger can follow it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from sim.study.execution.batches import stack
from sim.study.execution.block import Block, Outcome, Turn
from sim.study.execution.calls import Calls, Fault, Guard
from sim.study.execution.draws import BatchDraws, Bench, Drawn
from sim.study.model import Cell
from sim.study.storage.plugins import Plugins
from sim.study.streams import globals_seeded


class Replay:
    """A block's `data` and `truth`, and any estimator's `output` for it.

    From a generator of one replication, each is a list, without the replications in which the generator failed.
    """

    def __init__(self, plugins: Plugins, cell: Cell, number: int) -> None:
        self._plugins, self.size = plugins, cell.sizes.block
        self._block = Block(cell, number, Bench(streams=plugins.streams, shipment=plugins.shipment), Guard())

    @contextmanager
    def _as_in_a_worker(self) -> Iterator[None]:
        with self._plugins.active(), globals_seeded():  # which leaves the caller's generators as they were
            yield

    @cached_property
    def _whole(self) -> Drawn:
        pairs: list[Drawn] = []
        with self._as_in_a_worker():
            for draws in self._block.draws(Calls(Guard())):
                if isinstance(draws, BatchDraws):
                    return draws.whole()
                pairs += (draws.one_at_a_time()(index) for group in draws.groups for index in group)
        return [data for data, _ in pairs], [truth for _, truth in pairs]

    @property
    def data(self) -> Any:
        """The data of all the block's replications."""
        return self._whole[0]

    @property
    def truth(self) -> Any:
        """The truth of all the block's replications."""
        return self._whole[1]

    def replication(self, place: int) -> Drawn:
        """The data and the truth at this place in the block. If the generator raised there, so does this."""
        drawing = Calls(Guard())
        with self._as_in_a_worker():
            draws = next(draws for draws in self._block.draws(drawing) if place < draws.stop)
            _raise(drawing.faults.get(place))
            return draws.one_at_a_time()(place)

    def output(self, estimator: str, only: int | None = None) -> Any:
        """An estimator's output for the block, or `only` for the replication at one place. Exceptions are raised."""
        if only is not None:
            outcome = self.outcome(estimator, only)
            _raise(outcome.calls.faults.get(only))
            return outcome.outputs[only]
        turn, outputs = Turn(self._block, estimator), []
        with self._as_in_a_worker():
            for draws in self._block.draws(Calls(Guard())):
                call = turn.begin(draws)
                if isinstance(draws, BatchDraws) and turn.takes_batches:
                    return call(draws.whole())
                one = draws.one_at_a_time()
                outputs += [call(one(index), index) for group in draws.groups for index in group]
        return stack(outputs) if self._block.cell.is_batched else outputs

    def outcome(self, estimator: str, only: int) -> Outcome:
        """As in the run, but an estimator of single replications skips the others where that changes nothing."""
        with self._as_in_a_worker():
            turn = Turn(self._block, estimator, shown=[only], only=[only])
            outcome = self._block.outcome(turn)
            if only == 0 or not turn.has_used_globals:
                return outcome
            # It gets the numbers that the replications before it leave.
            return self._block.outcome(Turn(self._block, estimator, shown=[only], only=range(only + 1)))


def _raise(fault: Fault | None) -> None:
    if fault is not None and fault.error is not None:
        raise fault.error
