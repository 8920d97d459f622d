"""Example 1 of Fan et al.: worst targets within a transfer exponent of a uniform source on [0, 1]."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.special import rel_entr

from sim.arrays import Array
from sim.errors import require
from sim.policy.generators.shifts import NoShift, least_ratio

_WORSE_ARM = 0.4  # its reward, as a share of the better arm's
_DIGITS = 12  # rounding makes sin(π) exactly 0
_SMALL_RADIUS = 0.01  # the exponent is measured between this and twice this


class Worst(NamedTuple):
    """An objective's value, and the target that attains it, as a mass for each bin."""

    value: float
    target: Array


class Distances(NamedTuple):
    """Three measures of how far a target Q is from a source P."""

    exponent: float
    divergence: float  # KL(P‖Q)
    wasserstein: float  # W₂


@dataclass(frozen=True)
class Example:
    """Example 1 of Fan et al., in which the distributionally robust objective cannot tell policies apart.

    The source is uniform from 0 to 1. The two arms pay the same in a middle interval; arm 0 is the better to its
    left, and arm 1 to its right. A target Q is a probability for each bin. It is allowed if every ball B of radius h
    around a bin's centre has constant · h^alpha · Q(B) ≤ P(B), so the worst target solves a linear programme.

    Args:
        alpha, constant: The transfer exponent and its constant, which say how far a target may be from the source.
        low, high: The ends of the middle interval.
        lift: What both arms pay there. It is added to the rewards everywhere.
        bins: The number of bins.

    Example:
        >>> example = Example()
        >>> bad = example.policies["always wrong"]
        >>> round(example.robust_gap(bad).value, 6), example.worst_subopt(bad).value > 0.5
        (0.0, True)
    """

    alpha: float = 0.0
    constant: float = 0.2
    low: float = 0.4
    high: float = 0.6
    lift: float = 0.0
    bins: int = 40

    def __post_init__(self) -> None:
        require(self.alpha >= 0, "alpha", self.alpha, "at least 0")
        require(0 < self.constant <= 1, "constant", self.constant, "above 0 and at most 1")
        require(0 < self.low < self.high < 1, "low", self.low, "above 0 and below high, itself below 1")
        require(10 <= self.bins <= 200, "bins", self.bins, "from 10 to 200")

    @property
    def centres(self) -> Array:
        """The middle of each bin."""
        return (np.arange(self.bins) + 0.5) / self.bins

    @cached_property
    def rewards(self) -> Array:
        """The mean rewards (bins, arms)."""
        left = np.sin(np.pi * np.minimum(self.centres / self.low, 1) ** 2)
        right = np.sin(np.pi * np.minimum((1 - self.centres) / (1 - self.high), 1) ** 2)
        arms = np.column_stack([left + _WORSE_ARM * right, _WORSE_ARM * left + right])
        return np.asarray(self.lift + arms.round(_DIGITS))

    @property
    def policies(self) -> dict[str, Array]:
        """Five policies from best to worst, each as an arm for each bin."""
        best = self.rewards.argmax(axis=1)
        slip = np.where(self.centres < self.low / 4, 1 - best, best)
        always = {f"always arm {arm}": np.full(self.bins, arm) for arm in (0, 1)}
        return {"optimal": best, "wrong near 0": slip, **always, "always wrong": 1 - best}

    def _least_mean(self, values: Array) -> Worst:
        """The least E_Q[values] over the allowed targets, and that target."""
        places = np.arange(self.bins)
        bins_apart = abs(places[:, None] - places)
        balls = np.vstack([bins_apart <= reach for reach in places])  # for each radius and centre, its bins
        radii = np.repeat((places + 0.5) / self.bins, self.bins)
        most_mass = balls.mean(axis=1) / (self.constant * radii**self.alpha)
        binding = most_mass < 1
        solution = linprog(
            values, A_ub=balls[binding].astype(float), b_ub=most_mass[binding], A_eq=np.ones((1, self.bins)), b_eq=[1]
        )
        return Worst(value=float(solution.fun), target=solution.x)

    def _earned(self, policy: Array) -> Array:
        return np.asarray(self.rewards[np.arange(self.bins), policy])

    def worst_subopt(self, policy: Array) -> Worst:
        """The paper's objective (2), a policy's largest SubOpt, as `value`; and the `target` that attains it."""
        least = self._least_mean(self._earned(policy) - self.rewards.max(axis=1))
        return Worst(value=abs(least.value), target=least.target)

    def robust_gap(self, policy: Array) -> Worst:
        """The paper's objective (3): the best policy's least mean reward, less this policy's.

        That is its `value`, and `target` is the one under which this policy earns least.
        """
        least = self._least_mean(self._earned(policy))
        best_least = self._least_mean(self.rewards.max(axis=1))
        return Worst(value=best_least.value - least.value, target=least.target)


def distances(shift: NoShift, bins: int = 4000) -> Distances:
    """The transfer exponent, KL(P‖Q) and W₂ of a shift in one dimension, from its ball masses."""
    exponent = np.log2(least_ratio(shift, 1, 2 * _SMALL_RADIUS) / least_ratio(shift, 1, _SMALL_RADIUS))
    centres = (np.arange(bins) + 0.5) / bins
    source = shift.source_mass(centres[:, None], 0.5 / bins)
    target = shift.target_mass(centres[:, None], 0.5 / bins)
    source_quantiles = centres[np.searchsorted(source.cumsum(), centres)]
    target_quantiles = centres[np.searchsorted(target.cumsum(), centres)]
    return Distances(
        exponent=float(exponent),
        divergence=float(rel_entr(source, target).sum()),
        wasserstein=float(np.sqrt(np.mean((source_quantiles - target_quantiles) ** 2))),
    )
