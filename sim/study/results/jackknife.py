"""Monte-Carlo error of anything computed from cells' means, paired by block.

Cells and estimators share random numbers block by block, so their errors are not independent. A
`Measured` carries its value with each group of blocks left out in turn, and arithmetic keeps those
aligned. Block b is in group b mod 20, which pairs cells with different numbers of blocks too.

Twenty groups give an error only to ±16%. So a number of the summary keeps the error that it has there, and so does a
function of that one number. The jackknife is for what combines several.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import nan, sqrt
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

GROUPS = 20
T_95, T_99 = 2.093, 2.861  # two-sided quantiles of Student's t with GROUPS − 1 degrees of freedom
_STEP = 0.01  # in standard errors, for the derivative of a function of one number
_FORMAT = re.compile(r"(?P<alignment>.?[<>^])?(?P<sign>[-+ ]?z?)(?P<width>\d*)(?P<number>.*)")


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    """A number with its Monte-Carlo standard error, which survives arithmetic and numpy's elementwise functions.

    A format such as `.3f` or `.1%` applies to the value and to the error. Comparisons go by the value.

    Example:
        >>> blocks = np.arange(20)
        >>> number = Measured.mean_of(blocks, counts=np.ones(20), means=1 + blocks % 2)
        >>> print(number, "and", 2 * number - number)
        1.50 (0.11) and 1.50 (0.11)
        >>> f"{np.log(number**2):.3f}"
        '0.811 (0.153)'
    """

    draws: NDArray[np.float64]  # the value, then the value without each group
    complete: bool = True  # whether every group has data; if not, the jackknife gives no standard error
    known_se: float | None = None  # from all single replications, where that is known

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

    @classmethod
    def unpaired(cls, value: float, se: float) -> Self:
        """A number whose blocks are not at hand, so that what combines it with another has no error."""
        return cls(np.full(GROUPS + 1, float(value)), complete=False, known_se=float(se))

    @property
    def value(self) -> float:
        """The number itself."""
        return float(self.draws[0])

    @property
    def se(self) -> float:
        """Its Monte-Carlo standard error, or NaN if there are too few blocks to tell."""
        if self.known_se is not None:
            return self.known_se
        with np.errstate(all="ignore"):
            return sqrt(GROUPS - 1) * float((self.draws[1:] - self.draws[1]).std()) if self.complete else nan

    def interval(self, quantile: float = T_95) -> tuple[float, float]:
        """The value less and plus `quantile` standard errors; by default, the 95% Monte-Carlo interval."""
        return self.value - quantile * self.se, self.value + quantile * self.se

    def __format__(self, spec: str) -> str:
        """The value and, in brackets, its standard error: by default, to the error's second digit."""
        parts = _FORMAT.fullmatch(spec)
        assert parts is not None
        has_error = 0 < self.se < np.inf
        digits = f".{int(np.clip(1 - np.floor(np.log10(self.se)), 0, 12))}f" if has_error else ".4g"
        number = parts["number"] or digits
        text = format(self.value, parts["sign"] + number)
        if has_error:
            text += f" ({self.se:{number}})"
        return format(text, (parts["alignment"] or ">") + parts["width"])

    def __repr__(self) -> str:
        return f"{self}"

    def __float__(self) -> float:
        return self.value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1:
            return NotImplemented
        if any(np.ndim(item) for item in inputs):  # an array of numbers, each with its error
            each = np.frompyfunc(ufunc, ufunc.nin, 1)
            return each(*(np.asarray(item, object) for item in inputs))
        plain = ufunc(*map(float, inputs))
        if isinstance(plain, np.bool_):  # a comparison, or a test such as isfinite
            return plain
        return abs(self) if ufunc in (np.absolute, np.fabs) else jackknife(ufunc, *inputs)

    def __add__(self, other: "Measured | float") -> "Measured":
        return _arithmetic(np.add, self, other)

    def __sub__(self, other: "Measured | float") -> "Measured":
        return _arithmetic(np.subtract, self, other)

    def __rsub__(self, other: float) -> "Measured":
        return _arithmetic(np.subtract, other, self)

    def __mul__(self, other: "Measured | float") -> "Measured":
        return _arithmetic(np.multiply, self, other)

    def __truediv__(self, other: "Measured | float") -> "Measured":
        return _arithmetic(np.divide, self, other)

    def __rtruediv__(self, other: float) -> "Measured":
        return _arithmetic(np.divide, other, self)

    def __pow__(self, other: "Measured | float") -> "Measured":
        return _arithmetic(np.power, self, other)

    def __rpow__(self, other: float) -> "Measured":
        return _arithmetic(np.power, other, self)

    def __neg__(self) -> "Measured":
        return self * -1.0

    def __pos__(self) -> "Measured":
        return self

    def __abs__(self) -> "Measured":
        return -self if self.value < 0 else self

    def __lt__(self, other: "Measured | float") -> bool:
        return self.value < float(other)

    def __le__(self, other: "Measured | float") -> bool:
        return self.value <= float(other)

    def __gt__(self, other: "Measured | float") -> bool:
        return self.value > float(other)

    def __ge__(self, other: "Measured | float") -> bool:
        return self.value >= float(other)

    __radd__, __rmul__ = __add__, __mul__


def _arithmetic(operation: np.ufunc, left: Any, right: Any) -> Measured:
    """Beside an array or a column, numpy applies the operation to each entry."""
    is_scalar = all(isinstance(item, Measured | Real) for item in (left, right))
    return jackknife(operation, left, right) if is_scalar else operation(left, right)


def jackknife(function: Callable[..., Any], *inputs: Measured | float) -> Measured:
    """Apply a function to results of one run, and carry their Monte-Carlo errors through it.

    Arithmetic and numpy's elementwise functions do this by themselves. Use it for any other function.

    Args:
        function: It gets an array for each input, and must work on them element by element.
        *inputs: `Measured` numbers, or floats, which count as exact.

    Returns:
        The function's value, with its error.

    Example:
        >>> from scipy.stats import norm
        >>> print(jackknife(norm.cdf, Measured.unpaired(0.0, se=0.1)))
        0.500 (0.040)
    """
    measured = [item if isinstance(item, Measured) else Measured.exact(item) for item in inputs]
    with np.errstate(all="ignore"):
        draws = function(*(item.draws for item in measured))
        result = Measured(np.asarray(draws, float), all(item.complete for item in measured))
        uncertain = {item for item in inputs if isinstance(item, Measured)}
        if len(uncertain) != 1 or (only := uncertain.pop()).known_se is None:
            return result
        # The delta method. The function gets as many draws as ever, of which two are a small step to either side.
        steps = np.zeros(GROUPS + 1)
        steps[1:3] = -_STEP * only.se, _STEP * only.se
        _, below, above, *_ = function(*(item.value + steps if item is only else item.draws for item in measured))
        return replace(result, known_se=float(abs(above - below) / (2 * _STEP)))


def held_out_max(candidates: Sequence[Measured]) -> Measured:
    """The largest mean, without the upward bias of a maximum: each group scores the others' choice."""
    if len(candidates) == 1:
        return candidates[0]
    draws = np.array([candidate.draws for candidate in candidates])
    own = GROUPS * draws[:, :1] - (GROUPS - 1) * draws[:, 1:]
    groups = np.arange(GROUPS)
    result = Measured.mean_of(groups, np.ones(GROUPS), own[draws[:, 1:].argmax(axis=0), groups])
    return Measured(result.draws, all(candidate.complete for candidate in candidates))


def log_slope(x: Sequence[float], y: Sequence[Measured]) -> Measured:
    """The least-squares slope of log y against log x, with its Monte-Carlo error.

    Args:
        x: Sizes, such as those of the samples.
        y: A `Measured` for each size, as from `cell.mean`.

    Returns:
        The power of x at which y grows.

    Example:
        >>> round(log_slope([10, 100], [Measured.exact(0.1), Measured.exact(0.01)]).value, 6)
        -1.0
    """
    centred = np.log(x) - np.log(x).mean()
    return jackknife(lambda *draws: centred @ np.log(draws) / (centred @ centred), *y)
