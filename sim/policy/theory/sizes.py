"""Sizes and a noise at which a rate can be seen. They come from the exact floor alone, and so favour no rule."""

from dataclasses import replace
from functools import lru_cache
from math import exp, log, pi, sqrt
from typing import NamedTuple

from scipy.special import ndtr

from sim.errors import InputError
from sim.policy.generators.family import CellFamily
from sim.policy.theory.floor import bayes_floor

# The rate is a limit in which the floor's worst member has many cells, each with many rows. More noise trades the
# first for the second. At the smallest size it must have:
_CORE_ROWS = (2, 4, 8)  # rows of the rare arm in a core, on average: the first number that will do
_LEAST_CELLS = 4  # along an axis; one fewer where α + d exceeds _HIGH_EXPONENT, or the logs would be huge
_HIGH_EXPONENT = 4
_SLOPE_ERROR = 0.01  # the most by which the floor's slope over the sizes may miss the theorem's
_STEP, _SIZES = 4, 4  # a 64-fold range
_LEAST_POWER, _MOST_POWER = 13, 17  # of 2, for the smallest size. On shorter logs, log n still changes fast.


class Scale(NamedTuple):
    """Numbers of logged rows, and the noise's standard deviation."""

    sizes: list[int]
    sigma: float


@lru_cache(maxsize=256)
def asymptotic_scale(family: CellFamily) -> Scale:
    """The smallest sizes at which the floor follows the theorem, with the noise that gets it there.

    A `sigma` that the family sets is kept, and so is its `n`, as the only size.
    """
    if family.n is not None:
        return Scale([family.n], family.sigma or asymptotic_scale(replace(family, n=None)).sigma)
    for power in range(_LEAST_POWER, _MOST_POWER + 1):
        sizes = [2**power * _STEP**step for step in range(_SIZES)]
        for sigma in [family.sigma] if family.sigma else (_noise_for(family, sizes[0], rows) for rows in _CORE_ROWS):
            if _is_asymptotic(family, Scale(sizes, sigma)):
                return Scale(sizes, sigma)
    setting = f"d = {family.dim}, α = {family.alpha:g}, β = {family.beta:g} and ζ = {family.zeta:g}"
    remedy = "raise problem.zeta" if family.sigma is None else "leave problem.sigma unset"
    raise InputError(
        f"at {setting}, the floor does not follow the theorem's rate on logs of up to {sizes[-1]:,} rows; "
        f"{remedy}, or set both problem.n and problem.sigma"
    )


def _noise_for(family: CellFamily, n: int, core_rows: int) -> float:
    """The noise, to two digits, at which the floor's worst member has `core_rows` rows in a core."""
    from scipy.optimize import brentq  # slow to import

    # A member's risk is about H Φ(−z), with z = H √K / σ. Its derivative in the number of cells is 0 at this z.
    def derivative(z: float) -> float:
        return float(z * exp(-(z**2) / 2) / sqrt(2 * pi) + 2 * family.minimax_slope * ndtr(-z))

    z = brentq(derivative, 0, 1)
    cells = (family.zeta * n / (2 * core_rows)) ** (1 / (family.alpha + family.dim))
    height = replace(family, cells=1).bumps.height / cells**family.beta
    return float(f"{height * sqrt(core_rows) / z:.2g}")


def _is_asymptotic(family: CellFamily, scale: Scale) -> bool:
    smallest, largest = scale.sizes[0], scale.sizes[-1]
    first = bayes_floor(replace(family, n=smallest, sigma=scale.sigma))
    if first.cells < (_LEAST_CELLS if family.alpha + family.dim <= _HIGH_EXPONENT else _LEAST_CELLS - 1):
        return False
    last = bayes_floor(replace(family, n=largest, sigma=scale.sigma))
    slope = log(last.risk / first.risk) / log(largest / smallest)
    return abs(slope - family.minimax_slope) <= _SLOPE_ERROR
