"""An estimate with its interval, and the standard scores that compare it with the truth."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError

_NORMAL_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """What an estimator returns in order to be judged on its standard error and its interval too.

    Each field is a number or, from an estimator of a whole batch, an array with one entry a replication.

    Args:
        estimate: The point estimate.
        se: Its standard error. Without `low` and `high`, the interval is the normal one at 95%.
        low: The interval's lower end.
        high: Its upper end.
        weight: For an estimate that combines an experiment with a history, the experiment's share.

    Example:
        >>> import sim
        >>> result = sim.Estimate(10.0, se=2.0)
        >>> round(result.low, 2), round(result.high, 2)
        (6.08, 13.92)
    """

    estimate: Any
    se: Any = None
    low: Any = None
    high: Any = None
    weight: Any = None

    def __post_init__(self) -> None:
        if (self.low is None) != (self.high is None):
            raise InputError("an Estimate needs both low and high, or neither")
        if self.low is None and self.se is not None:
            object.__setattr__(self, "low", self.estimate - _NORMAL_95 * self.se)
            object.__setattr__(self, "high", self.estimate + _NORMAL_95 * self.se)

    @classmethod
    def around(cls, estimate: Any, se: Any, half_length: Any, weight: Any = None) -> Self:
        """An estimate in the middle of its interval."""
        return cls(estimate=estimate, se=se, low=estimate - half_length, high=estimate + half_length, weight=weight)

    @property
    def excludes_zero(self) -> Any:
        """Whether the interval lies wholly on one side of zero."""
        return (self.low > 0) | (self.high < 0)


class Details(NamedTuple):
    """What the standard scores were made from. Each is an array, or None if the estimator does not give it."""

    estimate: Any
    se: Any
    low: Any
    high: Any
    truth: Any


class StandardScores(dict[str, NDArray[Any]]):
    """Each replication's `mse` and `bias` and, with an interval, its `coverage`, `width` and `rejection` of 0.

    A problem whose `score` returns these, with or without further entries, also gets the performance measures that are
    not means, such as the empirical standard error.

    Args:
        output: What an estimator returned: numbers, or an `Estimate`.
        truth: The true value.

    Example:
        >>> import sim
        >>> scores = sim.StandardScores(sim.Estimate(np.array([1.0, 4.0]), se=1.0), truth=1.0)
        >>> scores["mse"], scores["coverage"]
        (array([0., 9.]), array([ True, False]))
    """

    def __init__(self, output: Any, truth: Any) -> None:
        given = output if isinstance(output, Estimate) else Estimate(np.asarray(output))
        self.details = Details(estimate=given.estimate, se=given.se, low=given.low, high=given.high, truth=truth)
        error = given.estimate - truth
        super().__init__(mse=error**2, bias=error)
        if given.low is not None:
            self["coverage"] = (given.low <= truth) & (truth <= given.high)
            self["width"] = given.high - given.low
            self["rejection"] = given.excludes_zero

    def led_by(self, metric: str) -> Self:
        """Put one metric first, which makes it a study's headline."""
        for name in [name for name in self if name != metric]:
            self[name] = self.pop(name)
        return self
