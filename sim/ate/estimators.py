"""Estimators of the ATE. Simulations and users' files both go through these."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import (
    bounded_bias,
    calibrated_multiplier,
    interval_se,
    normal_quantile,
    small_sample_factor,
)
from sim.ate.combining.means import ArmMeans
from sim.ate.combining.rules import Fixed, Lasso, Rule
from sim.ate.recipe import Recipe
from sim.ate.truth import Truth
from sim.errors import require
from sim.estimates import Estimate as Estimate  # also known as sim.ate.Estimate


class Data(Protocol):
    """Single-stage `Samples` or sequential `Days`."""

    def means(self, recipe: Recipe) -> ArmMeans:
        """The mean outcomes of the treated, the controls and the history."""

    def base(self, recipe: Recipe) -> BaseEstimates:
        """The recipe's estimand of those means."""

    def efficient(self, recipe: Recipe) -> tuple[Array, Array]:
        """The most precise estimate if the history is unbiased, and its standard error."""


def _with_interval(
    recipe: Recipe, *, estimate: Array, se: Array, df: float | Array, weight: Array | None, half: Array | None = None
) -> Estimate:
    """`half` is the half-length in large samples; by default, Wald's."""
    if half is None:
        half = normal_quantile(recipe.level) * se
    if recipe.robust:
        half = half * small_sample_factor(df, recipe.level)
    return Estimate.around(estimate, se, half, weight)


@dataclass(frozen=True)
class Weighted(Recipe):
    """w · tau_e + (1 − w) · tau_h, with w from a rule. The robust recipe calibrates its interval.

    It also takes the options of `Recipe`, by keyword.

    Args:
        rule: A function from `BaseEstimates` to the experiment's weight w, such as `Pessimistic()`.

    Returns:
        When called on a batch of data, an `Estimate`.

    Example:
        >>> from sim.ate import Pessimistic, Trial
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)
        >>> print(Weighted(Pessimistic())(data).estimate.mean().round(1))
        1.0
    """

    rule: Rule

    @property
    def effective_rule(self) -> Rule:
        """The rule as this recipe applies it: the paper's Lasso leaves out the covariance."""
        if isinstance(self.rule, Lasso) and not self.robust:
            return replace(self.rule, covariance=False)
        return self.rule

    def __call__(self, data: Data) -> Estimate:
        """The estimate and its interval in each replication."""
        return self.combine(data.base(self))

    def combine(self, base: BaseEstimates) -> Estimate:
        """The estimate and its interval, from base estimates that are already made."""
        rule = self.effective_rule
        weight = np.clip(rule(base), 0, 1)
        if weight.shape != base.tau_e.shape:
            raise ValueError(f"{rule!r} returned shape {weight.shape}; expected one weight a replication")
        half = None
        if not isinstance(rule, Fixed):
            weight = np.where(base.overlap, weight, 1.0)
            if self.robust:
                multiplier = calibrated_multiplier(rule, self.level, base)
                half = np.where(base.overlap, multiplier, normal_quantile(self.level)) * interval_se(base, weight)
        return _with_interval(
            self, estimate=base.estimate(weight), se=base.se(weight), df=base.df, weight=weight, half=half
        )


@dataclass(frozen=True)
class Efficient(Recipe):
    """SPE, the semiparametric efficient estimator: best if the history is unbiased, and biased if it is not.

    It also takes the options of `Recipe`, by keyword.

    Returns:
        When called on a batch of data, an `Estimate`.

    Example:
        >>> from sim.ate import Trial
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)
        >>> print(Efficient()(data).estimate.mean().round(1))
        1.0
    """

    def __call__(self, data: Data) -> Estimate:
        """The estimate and its interval in each replication."""
        estimate, se = data.efficient(self)
        return _with_interval(self, estimate=estimate, se=se, df=data.base(self).df, weight=None)


@dataclass(frozen=True)
class Oracle(Recipe):
    """The best fixed weight, from the true bias and the asymptotic variances. Only a simulation knows those.

    It also takes the options of `Recipe`, by keyword.

    Returns:
        When called on a batch of data, an `Estimate`.

    Example:
        >>> from sim.ate import Trial
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)
        >>> print(Oracle()(data, truth).estimate.mean().round(1))
        1.0
    """

    def __call__(self, data: Data, truth: Truth) -> Estimate:
        """The estimate and its interval in each replication."""
        base = data.base(self)
        weight = np.broadcast_to(truth.limit.mse_optimal_weight(truth.bias), base.tau_e.shape)
        return _with_interval(self, estimate=base.estimate(weight), se=base.se(weight), df=base.df, weight=weight)


@dataclass(frozen=True)
class BoundedBias(Recipe):
    """The shortest interval that covers whenever |bias| ≤ max_bias.

    It also takes the options of `Recipe`, by keyword.

    Args:
        max_bias: The largest bias of the history that you think possible, in the outcome's unit.

    Returns:
        When called on a batch of data, an `Estimate`.

    Example:
        >>> from sim.ate import Trial
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)
        >>> print(BoundedBias(max_bias=0.2)(data).estimate.mean().round(1))
        1.0
    """

    max_bias: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.max_bias < np.inf, "max_bias", self.max_bias, "finite and at least 0")

    def __call__(self, data: Data) -> Estimate:
        """The estimate and its interval in each replication."""
        return self.combine(data.base(self))

    def combine(self, base: BaseEstimates) -> Estimate:
        """The estimate and its interval, from base estimates that are already made."""
        if not self.robust:
            base = replace(base, df=np.inf)
        return bounded_bias(base, self.max_bias, self.level)
