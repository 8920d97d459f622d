"""Theorem 1's rate, the Bayes floor of the hard family, and the grid on which its worst case is sought."""

from dataclasses import replace
from functools import lru_cache
from math import ceil, log2, sqrt
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtr

from sim.policy.problem import CellFamily
from sim.policy.rewards import MOST_CELLS, Bumps
from sim.policy.shifts import Cells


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


def _most_cells(family: CellFamily) -> int:
    return int(MOST_CELLS ** (1 / family.dim))


@lru_cache(maxsize=1024)
def bayes_floor(family: CellFamily) -> tuple[float, int]:
    """The largest Bayes risk over the number of cells, and that number."""
    low, high = 1, _most_cells(family)
    while True:
        grid = np.unique(np.geomspace(low, high, 24).round().astype(int)).tolist()
        risks = [bayes_risk(replace(family, cells=cells)) for cells in grid]
        best = int(np.argmax(risks))
        if len(grid) > high - low:
            return risks[best], grid[best]
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]


def worst_case_grid(problem: object, replications: int, block: int, most_effort: int = 40) -> list[dict[str, Any]]:
    """Cases for `expand`: members of the hard family from one cell to well past the floor's worst.

    Short logs are cheap and noisy, and so are those under a strong shift, whose worst members have few
    cells. Both get blocks up to `most_effort` times as large:
    `replications` counts at n = 2^19 and alpha = 0.
    """
    if not isinstance(problem, CellFamily):
        return [{}]
    top = max(2 * bayes_floor(problem)[1], 16)
    grid = {min(round(2 ** (step / 2)), _most_cells(problem)) for step in range(ceil(2 * log2(top)) + 1)}
    factor = min(ceil((2**19 / problem.n) ** (1 / 3) * (1 + (problem.alpha / problem.dim) ** 2)), most_effort)
    sizes = {"replications": replications * factor, "block": block * factor}
    return [{"problem.cells": cells, **sizes} for cells in sorted(grid)]
