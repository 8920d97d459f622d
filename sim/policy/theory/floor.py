"""The Bayes floor of the hard family."""

from dataclasses import replace
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sim.policy.generators.family import CellFamily
from sim.policy.generators.rewards import MOST_CELLS

_TAIL_SDS, _TAIL_ROWS = 10, 20  # a count further than this from its mean has no chance worth adding
_GRID = 24  # numbers of cells that each round of the search tries


class Floor(NamedTuple):
    """The largest Bayes risk in the family, and the number of cells that attains it."""

    risk: float
    cells: int


def bayes_risk(family: CellFamily) -> float:
    """H · E Φ(−H √K / σ), where H is the bumps' height and K counts the rare arm's rows in one core.

    No rule does better on the member `rare` with these cells, whatever the number of arms.
    """
    from scipy.stats import binom  # slow to import

    height = family.bumps.height
    chance = family.zeta * family.shift.core_mass / family.cells**family.dim  # that a row is one of the K
    mean = family.size * chance
    reach = _TAIL_SDS * sqrt(mean) + _TAIL_ROWS
    counts = np.arange(max(0, int(mean - reach)), min(family.size, int(mean + reach)) + 1)
    wrong_sign = ndtr(-height * np.sqrt(counts) / family.constants.noise)
    return float(height * binom.pmf(counts, family.size, chance) @ wrong_sign)


def most_cells(family: CellFamily) -> int:
    """The finest grid that a member of this dimension may have."""
    return int(MOST_CELLS ** (1 / family.dim))


@lru_cache(maxsize=1024)
def bayes_floor(family: CellFamily) -> Floor:
    """The largest Bayes risk over the number of cells, by a search that narrows around the best so far."""
    low, high = 1, most_cells(family)
    while True:
        grid = np.unique(np.geomspace(low, high, _GRID).round().astype(int)).tolist()
        risks = [bayes_risk(replace(family, cells=cells)) for cells in grid]
        best = int(np.argmax(risks))
        if len(grid) > high - low:  # every number in the range was tried
            return Floor(risk=risks[best], cells=grid[best])
        low = grid[max(best - 1, 0)]
        high = grid[min(best + 1, len(grid) - 1)]
