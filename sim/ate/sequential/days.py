"""Sequential experiments: independent days of many steps, where an action moves the next state.

The target is the mean reward a step under always-treat less that under never-treat.
"""

from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import normal_quantile, small_sample_factor
from sim.ate.combining.means import ArmMeans, Mean
from sim.ate.combining.shape import Shape
from sim.ate.recipe import Recipe
from sim.ate.sequential.recursion import arm_value
from sim.errors import require
from sim.estimates import Estimate

_NAIVE_LEVEL = 0.95


def fewest_days(dim: int, *, pooled: bool) -> int:
    """Days that each arm needs at each step, so that a fit survives leaving one out."""
    return 2 if pooled else dim + 2


@dataclass(frozen=True)
class Days:
    """What an estimator gets from a `MarketTrial`: days of an experiment and of its history, for each replication.

    Attributes:
        states: The market at the start of each step, (replications, days, steps, dim).
        treated: Whether each step was treated, (replications, days, steps).
        rewards: What each step earned, in the same shape.
        history_states, history_rewards: The same for the history's days, none of which was treated.
        origin: What has been subtracted from all rewards, to limit rounding error.
    """

    states: Array
    treated: Array
    rewards: Array
    history_states: Array
    history_rewards: Array
    origin: float = 0.0
    _means: dict[object, ArmMeans] = field(default_factory=dict, init=False, repr=False)

    def means(self, recipe: Recipe) -> ArmMeans:
        """The mean reward a step under always-treat, under never-treat, and under the history's dynamics."""
        require(
            recipe.learner is None, "learner", recipe.learner, "left out for sequential data, whose models are linear"
        )
        dim = self.states.shape[3]
        are_states = all(0 <= state < dim for state in recipe.exogenous)
        require(are_states, "exogenous", list(recipe.exogenous), f"numbers of states, from 0 to {dim - 1}")
        key = recipe.pooled, recipe.jackknifes, recipe.exogenous
        if key not in self._means:
            self._require_days(pooled=recipe.pooled)
            self._means[key] = self._fit(recipe)
        return self._means[key]

    def base(self, recipe: Recipe) -> BaseEstimates:
        """The recipe's estimand of those means."""
        return recipe.estimand(self.means(recipe))

    def efficient(self, recipe: Recipe) -> tuple[Array, Array, Shape]:
        """The estimate at the weight of least variance, which is SPE's counterpart, with its error and its shape."""
        base = self.base(recipe)
        weight = base.mse_optimal_weight(0.0)
        return base.estimate(weight), base.se(weight), base.shape(weight)

    def _require_days(self, *, pooled: bool) -> None:
        _, days, _, dim = self.states.shape
        treated_days = self.treated.sum(axis=1)
        fewest = min(treated_days.min(), days - treated_days.max(), self.history_rewards.shape[1])
        needed = fewest_days(dim, pooled=pooled)
        require(fewest >= needed, "days", days, f"enough for {needed} in each arm and the history at every step")

    def _fit(self, recipe: Recipe) -> ArmMeans:
        """All three values follow the experiment's mean path, so its error enters each of them.

        The path is the first step's mean state, and the means of the exogenous states at every step.
        """
        _, days, steps, dim = self.states.shape
        pooled, jackknife = recipe.pooled, recipe.jackknifes
        exogenous = np.isin(np.arange(dim), recipe.exogenous)
        on_path = self.states[:, :, : steps if recipe.exogenous else 1]
        path = on_path.mean(axis=1)
        deviations = on_path - path[:, None]

        def shares_through_path(slope: Array) -> Array:
            divisor = sqrt(days * (days - 1)) if jackknife else days
            return np.asarray(np.einsum("rdts,rts->rd", deviations, slope) / divisor)

        def arm(used: Array) -> Mean:
            paths_without = path[:, None] - deviations / (days - 1)
            value, slope, by_day = arm_value(
                self.states, self.rewards, used, exogenous, path, paths_without, pooled, jackknife
            )
            # Leaving out a day moves the path too, so the jackknife includes that share already.
            shares = _jackknife_shares(by_day) if jackknife else by_day + shares_through_path(slope)
            return Mean(value=value + self.origin, shares=shares)

        def history() -> Mean:
            used = np.ones(self.history_rewards.shape, bool)
            paths = np.repeat(path[:, None], self.history_rewards.shape[1], axis=1)
            value, slope, by_day = arm_value(
                self.history_states, self.history_rewards, used, exogenous, path, paths, pooled, jackknife
            )
            history_shares = _jackknife_shares(by_day) if jackknife else by_day
            return Mean(value=value + self.origin, shares=shares_through_path(slope), history_shares=history_shares)

        return ArmMeans.of(treated=arm(self.treated), control=arm(~self.treated), history=history(), df=days - 2)


def _jackknife_shares(left_out: Array) -> Array:
    """From the values without each day, to shares whose squares sum to the jackknife's variance."""
    days = left_out.shape[1]
    return np.asarray((left_out.mean(axis=1, keepdims=True) - left_out) * sqrt(1 - 1 / days))


def difference_in_means(data: Days) -> Estimate:
    """The naive estimator: it compares treated with untreated steps, and so misses what an action carries over.

    Args:
        data: A batch of sequential experiments. Their histories are not used.

    Returns:
        The difference, net of the time of day, with a 95% interval that treats days as independent.

    Example:
        >>> from sim.ate import MarketTrial
        >>> data, truth = MarketTrial(effect=0.1, carryover=0).sample(np.random.default_rng(0), 20)
        >>> print((difference_in_means(data).estimate.mean() / truth.effect).round(1))
        1.0
    """
    rewards = data.rewards - data.rewards.mean(axis=1, keepdims=True)

    def arm(used: Array) -> Mean:
        daily_steps = used.sum(axis=2)
        daily_totals = np.vecdot(rewards, used.astype(float))
        steps = daily_steps.sum(axis=1, keepdims=True)
        mean = daily_totals.sum(axis=1, keepdims=True) / steps
        return Mean(value=mean[:, 0], shares=(daily_totals - mean * daily_steps) / steps)

    treated, control = arm(data.treated), arm(~data.treated)
    shares = treated.shares - control.shares
    se = np.sqrt(np.vecdot(shares, shares))
    multiplier = normal_quantile(_NAIVE_LEVEL) * small_sample_factor(rewards.shape[1] - 2, _NAIVE_LEVEL)
    return Estimate.around(treated.value - control.value, se, multiplier * se)
