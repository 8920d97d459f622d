"""Theorem 1's rate and the Bayes floor of the hard family."""

from dataclasses import replace
from functools import lru_cache
from math import sqrt

import numpy as np
from scipy.special import gammaln, ndtr

from sim.policy.generators.problems import CellFamily
from sim.policy.generators.rewards import MOST_CELLS, Bumps
from sim.policy.generators.shifts import Cells


def minimax_slope(dim: int, alpha: float, beta: float) -> float:
    """The exponent of zeta · n in the worst-case SubOpt."""
    return -beta / (2 * beta + alpha + dim)


def bayes_risk(family: CellFamily) -> float:
    """H · E Φ(−H √K / σ), where K counts arm 1's rows in one core: no rule does better on this member."""
    height = Bumps(family.beta, family.lipschitz, family.cells).height
    n, share = family.n, family.zeta * Cells(family.cells, family.alpha).core_mass / family.cells**family.dim
    reach = 10 * sqrt(n * share) + 20
    k = np.arange(max(0, int(n * share - reach)), min(n, int(n * share + reach)) + 1)
    log_ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    chance = np.exp(log_ways + k * np.log(share) + (n - k) * np.log1p(-share))
    return float(height * chance @ ndtr(-height * np.sqrt(k) / family.sigma))


def most_cells(family: CellFamily) -> int:
    return int(MOST_CELLS ** (1 / family.dim))


@lru_cache(maxsize=1024)
def bayes_floor(family: CellFamily) -> tuple[float, int]:
    """The largest Bayes risk over the number of cells, and that number."""
    low, high = 1, most_cells(family)
    while True:
        grid = np.unique(np.geomspace(low, high, 24).round().astype(int)).tolist()
        risks = [bayes_risk(replace(family, cells=cells)) for cells in grid]
        best = int(np.argmax(risks))
        if len(grid) > high - low:
            return risks[best], grid[best]
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
