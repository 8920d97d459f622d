"""The members of the hard family over which a study takes the worst case."""

from math import ceil, log2, sqrt
from typing import Any

from sim.policy.generators.problems import CellFamily
from sim.policy.theory.floor import bayes_floor, most_cells

# Numbers of cells, as multiples of the number that attains the Bayes floor.
_LIKELY_FROM, _LIKELY_TO = 0.2, 0.9  # where NW-LCB's worst case tends to be
_LAST = 1.5
_LEAST_LAST = 16  # cells that the grid reaches in any case
# A replication's cost, in logged rows.
_TARGET_COST, _UNIT_COST = 80, 2**19
_BLOCK_SCALE = 5  # makes a block about `effort · block` at the unit cost, with 30 cells
_UNLIKELY_SAVING = 8  # the other members get this many times fewer replications


def worst_case_grid(problem: object, replications: int, block: int, effort: float = 1.0) -> list[dict[str, Any]]:
    """Cases for `expand`: members of the hard family, from one cell to well past the floor's worst.

    Every member gets `replications` blocks. Where NW-LCB's worst case is likely, members are √2 apart and
    blocks follow Neyman's allocation: larger where a replication is noisy or cheap. Elsewhere members are
    an octave apart and get the least effort. Any other problem is left as it is.
    """
    if not isinstance(problem, CellFamily):
        return [{}]
    hardest = bayes_floor(problem).cells
    octaves = ceil(log2(max(_LAST * hardest, _LEAST_LAST)))
    cost = (problem.n + _TARGET_COST * problem.targets) / _UNIT_COST
    blocks = {}
    for half_octave in range(2 * octaves + 1):
        cells = min(round(2 ** (half_octave / 2)), most_cells(problem))
        variance = cells**-problem.dim + 1 / problem.targets  # SubOpt is a mean over the cells and the targets
        neyman = _BLOCK_SCALE * effort * block * sqrt(variance / cost)
        if _LIKELY_FROM * hardest <= cells <= _LIKELY_TO * hardest:
            blocks[cells] = max(round(neyman), 1)
        elif half_octave % 2 == 0:
            blocks[cells] = max(round(min(neyman, block / sqrt(cost)) / _UNLIKELY_SAVING), 1)
    return [
        {"problem.cells": cells, "replications": replications * size, "block": size} for cells, size in blocks.items()
    ]
