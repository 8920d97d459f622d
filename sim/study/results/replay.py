"""Draw one block again in this process, where a debugger can follow it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sim.study.execution.block import Bench, Block, Outcome
from sim.study.execution.calls import Guard
from sim.study.execution.draws import Drawn
from sim.study.model import Cell
from sim.study.storage.plugins import Plugins
from sim.study.streams import globals_seeded


class Replay:
    """A block's `data` and `truth`, and any estimator's `output` for it.

    From a generator of one replication, each is a list, without the replications in which the generator failed.
    """

    def __init__(self, plugins: Plugins, cell: Cell, number: int) -> None:
        self._plugins, self.size = plugins, cell.sizes.block
        with self._as_in_a_worker():
            self._block = Block(cell, number, Bench(streams=plugins.streams), Guard())

    @contextmanager
    def _as_in_a_worker(self) -> Iterator[None]:
        with self._plugins.active(), globals_seeded():  # which leaves the caller's generators as they were
            yield

    @property
    def data(self) -> Any:
        """Of all the block's replications."""
        return self._block.draws.whole().data

    @property
    def truth(self) -> Any:
        """Of all the block's replications."""
        return self._block.draws.whole().truth

    def replication(self, place: int) -> Drawn:
        """The data and the truth at this place in the block. If the generator raised there, so does this."""
        if (fault := self._block.drawing.faults.get(place)) is not None:
            raise fault.error or RuntimeError(fault.message)
        with self._as_in_a_worker():
            return self._block.draws.one_at_a_time()(place)

    def output(self, estimator: str, only: int | None = None) -> Any:
        """An estimator's output for the block, or `only` for the replication at one place. Exceptions are raised."""
        if only is None:
            with self._as_in_a_worker():
                return self._block.output(estimator)
        outcome = self.outcome(estimator, only)
        if (fault := outcome.calls.faults.get(only)) is not None and fault.error is not None:
            raise fault.error
        return outcome.output_at(only)

    def outcome(self, estimator: str, only: int) -> Outcome:
        """As in the run, but an estimator of single replications skips the others where that changes nothing."""
        with self._as_in_a_worker():
            self._block.estimator(estimator)
            untouched = self._plugins.streams.state()
            outcome = self._block.outcome(estimator, only=[only])
            if self._plugins.streams.state() == untouched or only == 0:
                return outcome
            return self._block.outcome(estimator, only=range(only + 1))  # it gets the numbers that those leave
