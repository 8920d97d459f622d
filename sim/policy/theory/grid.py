"""The members of Theorem 1's class over which a study takes the worst case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sim.errors import require
from sim.policy.generators.family import CellFamily
from sim.policy.theory.floor import bayes_floor, most_cells
from sim.policy.theory.sizes import asymptotic_scale

# Numbers of cells, in octaves from the number that attains the Bayes floor. A good rule's worst case lies between
# these. Finer bumps are too low to cost much, and coarser ones are hard only for a poor rule.
_FINEST, _COARSEST = 0.5, -2
_MEMBERS_AN_OCTAVE = 2
_FEW_CELLS = 6  # below this, rounding would leave wide gaps, so every number is tried
_COARSE_STEP = 8  # between the numbers of cells from there down to 1
_EVEN_OCTAVES = (-0.5, -1.5)  # the even logger is the easier one, so a few members do
# One row, at gaps around that at which it misleads a greedy rule most; and a few rows, at their like.
_FLAT = ({"rows": 1, "gap": 0.75}, {"rows": 1, "gap": 0.3}, {"rows": 8, "gap": 0.25})


def worst_case_grid(problem: object, members: Sequence[str] = ("rare",), effort: float = 1.0) -> list[dict[str, Any]]:
    """List the members of a `CellFamily` over which to take the worst case. A study names this under `expand`.

    Any other problem is left as it is.

    Args:
        problem: If its `n` is None, there are members at four sizes, which come from the exact floor. So does
            `sigma`, if that is None.
        members: Which kinds, among "rare", "even", "ramp" and "flat".
        effort: Scales how finely the numbers of cells are spaced.

    Returns:
        The settings of each member.

    Example:
        >>> [case["problem.cells"] for case in worst_case_grid(CellFamily(n=128))]
        [1, 2, 3, 4, 5, 7, 10]
    """
    require(len(members) > 0, "expand.members", members, "a list of rare, even, ramp or flat")
    require(0 < effort <= 100, "expand.effort", effort, "above 0 and at most 100")
    if not isinstance(problem, CellFamily):
        return [{}]
    scale = asymptotic_scale(problem)
    cases = []
    for n in scale.sizes:
        chosen = {key: value for key, value in {"sigma": scale.sigma, "n": n}.items() if getattr(problem, key) is None}
        for member in members:
            family = replace(problem, n=n, sigma=scale.sigma, member=member)  # type: ignore[arg-type]
            named = {"member": member} if member != problem.member or len(members) > 1 else {}
            cases += [chosen | named | settings for settings in _variants(family, effort)]
    return [{f"problem.{key}": value for key, value in case.items()} for case in cases]


def _variants(family: CellFamily, effort: float) -> list[dict[str, Any]]:
    """The settings of each member of one kind."""
    match family.member:
        case "rare":
            steps = max(1, round((_FINEST - _COARSEST) * _MEMBERS_AN_OCTAVE * effort))
            numbers = _cells(family, [_COARSEST + (_FINEST - _COARSEST) * step / steps for step in range(steps + 1)])
            numbers = sorted({*numbers, *range(numbers[0], min(numbers[-1], _FEW_CELLS))})
            while numbers[0] > 1:
                numbers.insert(0, max(1, numbers[0] // _COARSE_STEP))
            return [{"cells": cells} for cells in numbers]
        case "even":
            return [{"cells": cells} for cells in _cells(replace(family, zeta=0.5), _EVEN_OCTAVES)]
        case "flat":
            return [settings for settings in _FLAT if 2 * settings["rows"] <= family.size]
    return [{}]


def _cells(family: CellFamily, octaves: Sequence[float]) -> list[int]:
    hardest = bayes_floor(family).cells
    return sorted({min(max(round(hardest * 2**octave), 1), most_cells(family)) for octave in octaves})
