"""Monte-Carlo error of anything computed from cells' means, paired by block.

Cells and estimators share random numbers block by block, so their errors are not independent. A
`Measured` carries its value with each group of blocks left out in turn, and arithmetic keeps those
aligned. Block b is in group b mod 20, which pairs cells with different numbers of blocks too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan, sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

GROUPS = 20
T_95, T_99 = 2.093, 2.861  # two-sided quantiles of Student's t with GROUPS − 1 degrees of freedom


@dataclass(frozen=True, eq=False)
class Measured:
    """A number with its Monte-Carlo standard error, which survives arithmetic.

    Example:
        >>> blocks = np.arange(20)
        >>> number = Measured.mean_of(blocks, counts=np.ones(20), means=1 + blocks % 2)
        >>> print(number, "and", 2 * number - number)
        1.50 (0.11) and 1.50 (0.11)
    """

    draws: NDArray[np.float64]  # the value, then the value without each group
    complete: bool = True  # whether every group has data; if not, there is no standard error

    __array_ufunc__ = None  # numpy scalars on the left defer to the methods below

    @classmethod
    def mean_of(cls, numbers: NDArray[Any], counts: NDArray[Any], means: NDArray[Any]) -> Self:
        """The mean over blocks that have these numbers, counts and means."""
        sums, sizes = (np.bincount(numbers % GROUPS, weights, GROUPS) for weights in (counts * means, counts))
        rest = np.append(sizes.sum(), sizes.sum() - sizes)
        draws = np.append(sums.sum(), sums.sum() - sums) / np.maximum(rest, 1)
        return cls(np.where(rest > 0, draws, draws[0]), bool(sizes.all()))

    @classmethod
    def exact(cls, value: float) -> Self:
        """A number without error."""
        return cls(np.full(GROUPS + 1, float(value)))

    @property
    def value(self) -> float:
        """From all replications."""
        return float(self.draws[0])

    @property
    def se(self) -> float:
        """Its Monte-Carlo standard error, or NaN if there are too few blocks to tell."""
        with np.errstate(all="ignore"):
            return sqrt(GROUPS - 1) * float((self.draws[1:] - self.draws[1]).std()) if self.complete else nan

    def interval(self, quantile: float = T_95) -> tuple[float, float]:
        """The Monte-Carlo interval; by default, at 95%."""
        return self.value - quantile * self.se, self.value + quantile * self.se

    def __format__(self, spec: str) -> str:
        """The value and its standard error, to the error's second digit."""
        if not 0 < self.se < np.inf:
            return f"{self.value:.4g}"
        digits = int(np.clip(1 - np.floor(np.log10(self.se)), 0, 12))
        return f"{self.value:.{digits}f} ({self.se:.{digits}f})"

    def __str__(self) -> str:
        return f"{self}"

    def __add__(self, other: "Measured | float") -> "Measured":
        return jackknife(np.add, self, other)

    def __sub__(self, other: "Measured | float") -> "Measured":
        return jackknife(np.subtract, self, other)

    def __rsub__(self, other: float) -> "Measured":
        return jackknife(np.subtract, other, self)

    def __mul__(self, other: "Measured | float") -> "Measured":
        return jackknife(np.multiply, self, other)

    def __truediv__(self, other: "Measured | float") -> "Measured":
        return jackknife(np.divide, self, other)

    def __abs__(self) -> "Measured":
        return self * (-1.0 if self.value < 0 else 1.0)

    __radd__, __rmul__ = __add__, __mul__


def jackknife(function: Callable[..., Any], *inputs: Measured | float) -> Measured:
    """An elementwise function of measured numbers."""
    measured = [item if isinstance(item, Measured) else Measured.exact(item) for item in inputs]
    with np.errstate(all="ignore"):
        draws = function(*(item.draws for item in measured))
    return Measured(np.asarray(draws, float), all(item.complete for item in measured))


def held_out_max(candidates: Sequence[Measured]) -> Measured:
    """The largest mean, without the upward bias of a maximum: each group scores the others' choice."""
    draws = np.array([candidate.draws for candidate in candidates])
    own = GROUPS * draws[:, :1] - (GROUPS - 1) * draws[:, 1:]
    groups = np.arange(GROUPS)
    result = Measured.mean_of(groups, np.ones(GROUPS), own[draws[:, 1:].argmax(axis=0), groups])
    return Measured(result.draws, all(candidate.complete for candidate in candidates))


def log_slope(x: Sequence[float], y: Sequence[Measured]) -> Measured:
    """The least-squares slope of log y against log x."""
    centred = np.log(x) - np.log(x).mean()
    return jackknife(lambda *draws: centred @ np.log(draws) / (centred @ centred), *y)
