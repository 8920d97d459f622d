"""The members of the hard family over which a study takes the worst case."""

from math import ceil, log2, sqrt
from typing import Any

from sim.policy.generators.problems import CellFamily
from sim.policy.theory.floor import bayes_floor, most_cells

Cases = list[dict[str, Any]]


def worst_case_grid(problem: object, replications: int, block: int, effort: float = 1.0) -> Cases:
    """Cases for `expand`: members of the hard family, from one cell to well past the floor's worst.

    Every member gets `replications` blocks. Where NW-LCB's worst case tends to be, at 0.2 to 0.9
    times the floor's, members are √2 apart and blocks follow Neyman's allocation: larger where a
    replication is noisy or cheap, and about `effort · block` at n = 2^19 with 30 cells. Elsewhere members are an
    octave apart and get the least effort.
    """
    if not isinstance(problem, CellFamily):
        return [{}]
    worst, sizes = bayes_floor(problem)[1], {}
    for step in range(2 * ceil(log2(max(1.5 * worst, 16))) + 1):
        cells = min(round(2 ** (step / 2)), most_cells(problem))
        noise, cost = cells**-problem.dim + 1 / problem.targets, (problem.n + 80 * problem.targets) / 2**19
        size = 5 * effort * block * sqrt(noise / cost)
        if 0.2 * worst <= cells <= 0.9 * worst:
            sizes[cells] = max(round(size), 1)
        elif step % 2 == 0:
            sizes[cells] = max(round(min(size, block / sqrt(cost)) / 8), 1)
    return [
        {"problem.cells": cells, "replications": replications * size, "block": size} for cells, size in sizes.items()
    ]
