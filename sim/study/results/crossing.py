"""Where a metric that rises or falls with a setting reaches a value, from its results at some settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isclose, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from sim.study.results.jackknife import Measured, jackknife
from sim.study.results.tally import Missing

_CLEAR = 3.5  # standard errors from the target, beyond which a result is clearly on one side of it
_FAR = 6  # likewise, for the results that end a line: those that only just stand out would make it too steep
_FOCUS = 8  # a result that is an eighth of the bracket from the root has half the weight


class Point(NamedTuple):
    """A metric at one value of the setting."""

    setting: float
    result: Measured
    replications: int

    @property
    def is_share(self) -> bool:
        """Whether the metric is the mean of zeros and ones, as its error shows."""
        share = self.result.value
        return isclose(self.result.se**2 * (self.replications - 1), share * (1 - share), rel_tol=1e-6, abs_tol=1e-12)


@dataclass(frozen=True)
class Crossing:
    """All results so far, and the value `target` that the metric is to reach. The names are for messages."""

    points: Sequence[Point]
    target: float
    key: str
    metric: str

    @cached_property
    def _settings(self) -> list[float]:
        return sorted({point.setting for point in self.points})

    @cached_property
    def _is_share(self) -> bool:
        return 0 < self.target < 1 and all(0 <= point.result <= 1 and point.is_share for point in self.points)

    @cached_property
    def _pooled(self) -> dict[float, Measured]:
        """The result at each setting. Results at one setting come from different seeds."""
        pooled = {}
        for setting in self._settings:
            here = [point for point in self.points if point.setting == setting]
            total = sum(point.replications for point in here)
            value = sum(point.result.value * point.replications for point in here) / total
            error = sqrt(sum((point.result.se * point.replications) ** 2 for point in here)) / total
            if self._is_share:  # a share of 0 or 1 would claim to have no error
                error = max(error, sqrt(self.target * (1 - self.target) / total))
            pooled[setting] = Measured.unpaired(value, error)
        return pooled

    def bracket(self, clear: float = _CLEAR) -> tuple[float, float]:
        """The last setting that is clearly short of the target, and the first that is clearly past it.

        Where there is none, it is the end of the range.
        """
        first, last = self._settings[0], self._settings[-1]
        direction = 1 if self._pooled[last] > self._pooled[first] else -1
        gaps = {setting: direction * (result - self.target) for setting, result in self._pooled.items()}
        short = [setting for setting, gap in gaps.items() if gap.value < -clear * gap.se]
        past = [setting for setting, gap in gaps.items() if gap.value > clear * gap.se]
        if short and past and max(short) > min(past):
            raise Missing(
                f"{self.metric} does not rise or fall steadily with {self.key}: it is "
                f"{self._at(first, min(past), max(short), last)}. "
                f"Choose a range in which it passes {self.target:g} once"
            )
        if last in short or first in past:
            raise self._not_spanned()
        return max(short, default=first), min(past, default=last)

    def root(self) -> Measured:
        """As `estimate`, which must lie within the range."""
        root = self.estimate()
        if not self._settings[0] <= root.value <= self._settings[-1]:
            raise self._not_spanned()
        return root

    def estimate(self) -> Measured:
        """Where a line through the results within the bracket meets the target, each weighted by its replications.

        The line is straight on scales that suit the metric: for a share, its probit against the root of a count. All
        those results give its slope. Its height comes mostly from those near the root, in case the curve still bends.
        """
        near = self._near()
        exponent, straightened = self._exponent(min(point.setting for point in near)), self._straightener(near)
        x = _to_power(np.array([point.setting for point in near], float), exponent)
        counts = np.array([point.replications for point in near])
        centred = x - np.average(x, weights=counts)

        def meeting(weights: Any, *results: Any) -> Any:
            y = straightened(np.array(results))
            slope = (counts * centred) @ y / (counts @ centred**2)
            shortfall = straightened(self.target) - np.average(y, axis=0, weights=weights)
            return np.average(x, weights=weights) + shortfall / slope

        first_guess = np.clip(meeting(counts, *(point.result.value for point in near)), x.min(), x.max())
        closeness = 1 / (1 + (_FOCUS * (x - first_guess) / np.ptp(x)) ** 4)
        results = (point.result for point in near)
        return jackknife(lambda *draws: _from_power(meeting(counts * closeness, *draws), exponent), *results)

    def _near(self) -> list[Point]:
        """The results that the line goes through."""
        self.bracket()  # which refuses a metric that is not monotone
        low, high = self.bracket(_FAR)
        near = [point for point in self.points if low <= point.setting <= high]
        if all(point.result.value == near[0].result.value for point in near):
            raise Missing(f"{self.metric} does not change with {self.key}: it is {self._at(low, high)}")
        # A share of 0 or 1 does not tell how far away it is.
        telling = [point for point in near if not self._is_share or 0 < point.result < 1]
        return telling if len({point.setting for point in telling}) > 1 else near

    def _straightener(self, near: Sequence[Point]) -> Callable[[Any], Any]:
        if self._is_share:
            least = 0.5 / max(point.replications for point in near)
            return lambda shares: ndtri(np.clip(shares, least, 1 - least))
        is_positive = self.target > 0 and all(point.result.value > _CLEAR * point.result.se for point in near)
        return np.log if is_positive else np.asarray

    def _exponent(self, low: float) -> float:
        """Of the setting's scale: 0 is logarithmic."""
        if low <= 0:
            return 1
        if self._is_share:
            return 0.5 if all(isinstance(setting, int) for setting in self._settings) else 1
        return 0

    def _at(self, *settings: float) -> str:
        return ", ".join(f"{self._pooled[each]} at {self.key} = {each:g}" for each in dict.fromkeys(settings))

    def _not_spanned(self) -> Missing:
        ends = self._at(self._settings[0], self._settings[-1])
        return Missing(f"{self.metric} does not pass {self.target:g} within the range: it is {ends}. Widen the range")


def _to_power(settings: Any, exponent: float) -> Any:
    return settings**exponent if exponent else np.log(settings)


def _from_power(x: Any, exponent: float) -> Any:
    return x ** (1 / exponent) if exponent else np.exp(x)
