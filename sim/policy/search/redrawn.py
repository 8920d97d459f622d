"""Many draws of the rewards on one log. Balls depend on contexts and actions alone, so the draws share them."""

from dataclasses import replace

import numpy as np

from sim.arrays import Array, kernel, read_only
from sim.policy.search.local import LocalFit, LocalMeans


class Redrawn:
    """The `rewards` (draws, rows) of the log that `means` has arranged, as running sums in each search's order."""

    def __init__(self, means: LocalMeans, actions: Array, rewards: Array) -> None:
        self.draws = len(rewards)
        self.searches = means.searches
        self.sums = {}
        for arm, search in self.searches.items():
            rows = np.flatnonzero(actions == arm)
            sums = np.empty((self.draws, len(rows) + 1))
            _accumulate(rewards, rows[search.order], (sums,))
            self.sums[arm] = sums

    def fit(self, targets: Array, balls: LocalFit) -> LocalFit:
        """Every draw's mean reward in the given `balls`. The arrays gain a first axis, for the draws."""
        shape = (self.draws, *balls.count.shape)
        totals = np.zeros(shape)
        for arm, search in self.searches.items():
            totals[:, :, arm] = search.totals(self.sums[arm], targets, balls.bandwidth[:, arm])
        estimate = np.where(balls.count > 0, totals / np.maximum(balls.count, 1), 0.0)
        same = {name: np.broadcast_to(values, shape) for name, values in vars(balls).items()}
        return replace(balls, **same | {"estimate": read_only(estimate)})


@kernel
def _accumulate(rewards: Array, rows: Array, out: tuple[Array]) -> None:
    """Fill the array in `out`, which the tuple keeps writable. numpy's large arrays are quicker to touch."""
    (sums,) = out
    for draw in range(len(rewards)):
        sums[draw, 0] = total = 0.0
        for place, row in enumerate(rows):
            total += rewards[draw, np.uint64(row)]
            sums[draw, place + 1] = total
