"""Example 1 of Fan et al.: worst targets within a transfer exponent of a uniform source on [0, 1]."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linprog
from scipy.special import rel_entr

from sim.arrays import Array
from sim.errors import require
from sim.policy.generators.shifts import NoShift, least_ratio


@dataclass(frozen=True)
class Example:
    """Both rewards are `lift` on [low, high]. Arm 0 is the better to its left, and arm 1 to its right.

    A target Q is a mass for each bin. Each ball B of radius h around a bin's centre gives one linear
    constraint, constant · h^alpha · Q(B) ≤ P(B).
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
        return (np.arange(self.bins) + 0.5) / self.bins

    @cached_property
    def rewards(self) -> Array:
        left = np.sin(np.pi * np.minimum(self.centres / self.low, 1) ** 2)
        right = np.sin(np.pi * np.minimum((1 - self.centres) / (1 - self.high), 1) ** 2)
        return np.asarray(self.lift + np.column_stack([left + 0.4 * right, 0.4 * left + right]).round(12))

    @property
    def policies(self) -> dict[str, Array]:
        best = self.rewards.argmax(axis=1)
        slip = np.where(self.centres < self.low / 4, 1 - best, best)
        always = {f"always arm {arm}": np.full(self.bins, arm) for arm in (0, 1)}
        return {"optimal": best, "wrong near 0": slip, **always, "always wrong": 1 - best}

    def _least_mean(self, values: Array) -> tuple[float, Array]:
        """The least E_Q[values] over the allowed targets, and that target."""
        places = np.arange(self.bins)
        balls = (abs(places[:, None] - places) <= places[:, None, None]).reshape(-1, self.bins)
        radii = np.repeat((places + 0.5) / self.bins, self.bins)
        room = balls.mean(axis=1) / (self.constant * radii**self.alpha)
        solution = linprog(values, balls[room < 1].astype(float), room[room < 1], np.ones((1, self.bins)), [1])
        return float(solution.fun), solution.x

    def _earned(self, policy: Array) -> Array:
        return np.asarray(self.rewards[np.arange(self.bins), policy])

    def worst_subopt(self, policy: Array) -> tuple[float, Array]:
        """Objective (2), and the target that attains it."""
        least, target = self._least_mean(self._earned(policy) - self.rewards.max(axis=1))
        return abs(least), target

    def robust_gap(self, policy: Array) -> tuple[float, Array]:
        """Objective (3), and the target under which the policy earns least."""
        least, target = self._least_mean(self._earned(policy))
        return self._least_mean(self.rewards.max(axis=1))[0] - least, target


def distances(shift: NoShift, bins: int = 4000) -> tuple[float, float, float]:
    """The transfer exponent, KL(P‖Q) and W₂ of a shift in one dimension, from its ball masses."""
    exponent = np.log(least_ratio(shift, 1, 0.02) / least_ratio(shift, 1, 0.01)) / np.log(2)
    centres = (np.arange(bins) + 0.5) / bins
    source, target = (mass(centres[:, None], 0.5 / bins) for mass in (shift.source_mass, shift.target_mass))
    quantiles = [centres[np.searchsorted(mass.cumsum(), centres)] for mass in (source, target)]
    wasserstein = np.sqrt(np.mean((quantiles[0] - quantiles[1]) ** 2))
    return float(exponent), float(rel_entr(source, target).sum()), float(wasserstein)
