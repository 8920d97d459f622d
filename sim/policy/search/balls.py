"""What a search answers, in any dimension."""

from typing import NamedTuple, Protocol

from sim.arrays import Array


class Balls(NamedTuple):
    """One ball around each target. All arrays are (targets,)."""

    radius: Array
    rows: Array  # the number of logged rows in it
    total: Array  # the sum of their rewards


class Search(Protocol):
    """Some logged rows, arranged so that the balls around targets (targets, dim) are quick to find."""

    size: int  # the number of rows
    order: Array  # the rows, as it has arranged them

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Balls:
        """The smallest balls that minimise width = lipschitz · radius^beta + penalty[rows]."""

    def within(self, targets: Array, radii: Array) -> Balls:
        """The balls of the given radii."""

    def totals(self, sums: Array, targets: Array, radii: Array) -> Array:
        """The totals (draws, targets) of other rewards in given balls, from running `sums` (draws, rows + 1)."""
