"""Cases for the packaged studies, where their settings are not a plain product."""

from collections.abc import Sequence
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


def _in_blocks(replications: int) -> dict[str, int]:
    return {"replications": replications, "block": ceil(replications / 20)}


def coverage_cases(doublings: int = 6, rare_replications: int = 600) -> Cases:
    """The hard family at three zetas and equal values of zeta · n, then the rare arm at several gaps."""
    family = [
        {"problem": "cell_family", "problem.zeta": zeta, "problem.n": round(2 ** (6 + step) / zeta)}
        for zeta in (1 / 2, 1 / 8, 1 / 32)
        for step in range(0, doublings + 1, 2)
    ]
    return family + [
        {
            "problem": "rare_arm",
            "problem.n": 2 ** (4 + step),
            "problem.reward.gap": gap,
            **_in_blocks(rare_replications),
        }
        for step in range(0, doublings + 3, 2)
        for gap in (0.15, 0.3, 0.6, 1.2, 2.4)
    ]


def constants_cases(doublings: int = 6, lemma_replications: int = 1000) -> Cases:
    """The hard family at two betas, each told the other as `wrong_beta`, then short logs for Lemma 1."""
    rough = {"problem.beta": 0.5, "problem.sigma": 0.3, "estimators.wrong_beta.beta": 1}
    family = [
        {"problem": "cell_family", "problem.n": 2 ** (10 + step), **smoothness}
        for smoothness in ({"problem.beta": 1}, rough)
        for step in range(0, doublings + 1, 2)
    ]
    sizes = (2 ** (3 + step) for step in range(0, doublings + 1, 2))
    return family + [{"problem": "contextual", "problem.n": n, **_in_blocks(lemma_replications)} for n in sizes]


def peer_cases(dims: Sequence[int], datasets: Sequence[str], replications: int) -> Cases:
    """Five loggers at each dimension, with five times the replications at d = 2, then the data sets."""
    mostly, shifted = (
        {"_target_": "sim.policy.loggers.Mostly"},
        {"_target_": "sim.policy.shifts.Polynomial", "alpha": 3},
    )
    loggers: dict[str, dict[str, Any]] = {
        "uniform": {"logger": mostly | {"explore": 1}},
        "near-optimal": {"logger": mostly},
        "near-optimal, shifted": {"logger": mostly, "shift": shifted},
        "two best": {"logger": mostly | {"top": 2}},
        "one favourite": {"logger": mostly | {"explore": 0.4, "arm": 0}},
    }
    synthetic = [
        {"case": name, "problem": {"dim": dim, "reward.relevant": max(2, dim // 2), **parts}}
        | {"replications": replications * (5 if dim == 2 else 1)}
        for dim in dims
        for name, parts in loggers.items()
    ]
    return synthetic + [
        {
            "case": name,
            "problem": "classification",
            "problem.dataset": dataset,
            "problem.logger": loggers[name]["logger"],
        }
        for dataset in datasets
        for name in ("uniform", "near-optimal", "one favourite")
    ]
