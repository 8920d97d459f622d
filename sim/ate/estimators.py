"""Estimators of the ATE. Simulations and users' files both go through these."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import bounded_bias, calibrated_multiplier, interval_se, normal_quantile
from sim.ate.combining.means import ArmMeans
from sim.ate.combining.p_values import bounded_p_value, calibrated_p_value, plain_p_value
from sim.ate.combining.rules import Fixed, Lasso, Rule
from sim.ate.combining.shape import Shape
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

    def efficient(self, recipe: Recipe) -> tuple[Array, Array, Shape]:
        """The most precise estimate if the history is unbiased, its standard error and the shape of its error."""


def with_interval(recipe: Recipe, *, estimate: Array, se: Array, shape: Shape, weight: Array | None) -> Estimate:
    """Wald's interval, which the robust recipe lengthens for its shape."""
    z = normal_quantile(recipe.level)
    if not recipe.robust:
        return Estimate.around(estimate, se, z * se, weight)
    below, above = shape.reach(se, z)
    return Estimate(estimate=estimate, se=se, low=estimate - below, high=estimate + above, weight=weight)


def at_fixed_weight(recipe: Recipe, base: BaseEstimates, weight: Array) -> Estimate:
    """The combined estimate, with the interval that it would have if the weight had been fixed in advance."""
    shape = base.shape(weight)
    return with_interval(recipe, estimate=base.estimate(weight), se=base.se(weight), shape=shape, weight=weight)


@dataclass(frozen=True)
class Weighted(Recipe):
    """An estimator that combines the experiment and the history by a weight rule.

    Its estimate is w · tau_e + (1 − w) · tau_h, for the two `BaseEstimates` and the rule's weight w. Under the robust
    recipe its interval holds at any bias. It also takes the options of `Recipe`, by keyword.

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

    def weight(self, base: BaseEstimates) -> Array:
        """The experiment's weight. A rule that adapts to the data borrows nothing from a history without overlap."""
        rule = self.effective_rule
        weight = np.clip(rule(base), 0, 1)
        if weight.shape != base.tau_e.shape:
            raise ValueError(f"{rule!r} returned shape {weight.shape}; expected one weight a replication")
        return weight if isinstance(rule, Fixed) else np.where(base.overlap, weight, 1.0)

    def combine(self, base: BaseEstimates) -> Estimate:
        """The estimate and its interval, from base estimates that are already made."""
        rule, weight = self.effective_rule, self.weight(base)
        if isinstance(rule, Fixed) or not self.robust:
            return at_fixed_weight(self, base, weight)
        z = normal_quantile(self.level)
        widening = np.where(base.overlap, calibrated_multiplier(rule, self.level, base) / z, 1.0)
        below, above = (widening * side for side in base.adaptive_shape(weight).reach(interval_se(base, weight), z))
        estimate = base.estimate(weight)
        return Estimate(
            estimate=estimate, se=base.se(weight), low=estimate - below, high=estimate + above, weight=weight
        )

    def p_value(self, base: BaseEstimates, row: Estimate) -> float:
        """The p-value of no effect that agrees with `row`, which `combine` made from a batch of one."""
        if not self.robust:
            return plain_p_value(row, Shape())
        if isinstance(self.rule, Fixed) or not np.all(base.overlap):
            return plain_p_value(row, base.shape(row.weight))
        return calibrated_p_value(row, base, self.rule, self.level)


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
        estimate, se, shape = data.efficient(self)
        return with_interval(self, estimate=estimate, se=se, shape=shape, weight=None)

    def p_value(self, data: Data, row: Estimate) -> float:
        """The p-value of no effect that agrees with `row`, the estimate from a batch of one."""
        _, _, shape = data.efficient(self)
        return plain_p_value(row, shape if self.robust else Shape())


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
        return at_fixed_weight(self, base, weight)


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
        return bounded_bias(base if self.robust else base.in_large_samples, self.max_bias, self.level)

    def p_value(self, base: BaseEstimates, row: Estimate) -> float:
        """The p-value of no effect that agrees with `row`, which `combine` made from a batch of one."""
        return bounded_p_value(row, base.shape(row.weight) if self.robust else Shape(), self.max_bias)
