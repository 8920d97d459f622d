"""Sequential experiments: independent days of many steps, where an action moves the next state.

The target is the mean reward a step under always-treat less that under never-treat.
"""

from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates, Estimate
from sim.ate.combining.intervals import normal_quantile, small_sample_factor
from sim.ate.recipe import Recipe
from sim.ate.sequential.recursion import arm_value
from sim.errors import require


def fewest_days(dim: int, *, pooled: bool) -> int:
    """Days that each arm needs at each step, so that a fit survives leaving one out."""
    return 2 if pooled else dim + 2


@dataclass(frozen=True)
class Days:
    states: Array  # (replications, days, steps, dim)
    treated: Array  # (replications, days, steps), boolean
    rewards: Array  # (replications, days, steps)
    history_states: Array  # (replications, history days, steps, dim)
    history_rewards: Array  # (replications, history days, steps)
    _bases: dict[object, BaseEstimates] = field(default_factory=dict, init=False, repr=False)

    def base(self, recipe: Recipe) -> BaseEstimates:
        require(recipe.learner is None, "learner", recipe.learner, "None for sequential data, whose models are linear")
        if (key := (recipe.pooled, recipe.jackknifes)) not in self._bases:
            self._bases[key] = self._estimate(*key)
        return self._bases[key]

    def efficient(self, recipe: Recipe) -> tuple[Array, Array]:
        """SPE's counterpart is the weight of least variance."""
        base = self.base(recipe)
        weight = base.mse_optimal_weight(0.0)
        return base.estimate(weight), base.se(weight)

    def _estimate(self, pooled: bool, jackknife: bool) -> BaseEstimates:
        _, days, _, dim = self.states.shape
        fewest = min(self.treated.sum(axis=1).min(), (~self.treated).sum(axis=1).min(), self.history_rewards.shape[1])
        needed = fewest_days(dim, pooled=pooled)
        require(fewest >= needed, "days", days, f"enough for {needed} in each arm and the history at every step")
        start = self.states[:, :, 0].mean(axis=1, keepdims=True)
        spread = self.states[:, :, 0] - start

        def value(states: Array, rewards: Array, used: Array, starts: Array) -> tuple[Array, Array, Array]:
            """The value; the shares in its error of the days fitted, and of the experiment's first states."""
            estimate, slope, by_day = arm_value(states, rewards, used, start[:, 0], starts, pooled, jackknife)
            if jackknife:
                by_day = (by_day.mean(axis=1, keepdims=True) - by_day) * sqrt(1 - 1 / used.shape[1])
            return estimate, by_day, np.vecdot(spread, slope[:, None]) / sqrt(days * (days - jackknife))

        # Leaving out an experiment's day moves the first state too, so its jackknife includes that share.
        without = start - spread / (days - 1)
        arms = [value(self.states, self.rewards, used, without) for used in (self.treated, ~self.treated)]
        (one, of_one), (zero, of_zero) = ((own, fit + (not jackknife) * first) for own, fit, first in arms)
        everywhere = np.ones(self.history_rewards.shape, bool)
        fixed = np.repeat(start, self.history_rewards.shape[1], axis=1)
        history, of_history, of_first = value(self.history_states, self.history_rewards, everywhere, fixed)
        of_h = np.concatenate([of_one - of_first, -of_history], axis=1)
        return BaseEstimates.from_errors(one - zero, one - history, of_one - of_zero, of_h, days - 2)


def difference_in_means(data: Days) -> Estimate:
    """The naive control: it compares steps, and so misses what an action carries over."""
    rewards = data.rewards - data.rewards.mean(axis=1, keepdims=True)
    estimate, shares = 0.0, 0.0
    for sign, used in ((1, data.treated), (-1, ~data.treated)):
        counts, totals = used.sum(axis=2), np.vecdot(rewards, used.astype(float))
        mean = totals.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        estimate = estimate + sign * mean[:, 0]
        shares = shares + sign * (totals - mean * counts) / counts.sum(axis=1, keepdims=True)
    se = np.sqrt(np.vecdot(shares, shares))
    multiplier = normal_quantile(0.95) * small_sample_factor(rewards.shape[1] - 2, 0.95)
    return Estimate.around(np.asarray(estimate), se, multiplier * se)
