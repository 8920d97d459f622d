"""Estimators of the ATE. Simulations and users' files both go through these."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates, Estimate
from sim.ate.combining.intervals import (
    bounded_bias,
    calibrated_multiplier,
    interval_se,
    normal_quantile,
    small_sample_factor,
)
from sim.ate.combining.rules import Fixed, Lasso, Rule
from sim.ate.recipe import Recipe
from sim.ate.truth import Truth
from sim.errors import require


class Data(Protocol):
    """Single-stage `Samples` or sequential `Days`."""

    def base(self, recipe: Recipe) -> BaseEstimates: ...
    def efficient(self, recipe: Recipe) -> tuple[Array, Array]: ...


def _interval(
    recipe: Recipe, base: BaseEstimates, estimate: Array, se: Array, weight: Array | None, half: Array | None = None
) -> Estimate:
    """`half` is the half-length in large samples; by default, Wald's."""
    half = normal_quantile(recipe.level) * se if half is None else half
    return Estimate.around(
        estimate, se, half * small_sample_factor(base.df, recipe.level) if recipe.robust else half, weight
    )


@dataclass(frozen=True)
class Weighted(Recipe):
    """w · tau_e + (1 − w) · tau_h, with w from a rule. The robust recipe calibrates its interval."""

    rule: Rule

    @property
    def effective_rule(self) -> Rule:
        """The paper's Lasso leaves out the covariance."""
        return replace(self.rule, covariance=False) if isinstance(self.rule, Lasso) and not self.robust else self.rule

    def __call__(self, data: Data) -> Estimate:
        return self.combine(data.base(self))

    def combine(self, base: BaseEstimates) -> Estimate:
        rule, half = self.effective_rule, None
        weight = np.clip(rule(base), 0, 1)
        if weight.shape != base.tau_e.shape:
            raise ValueError(f"{rule!r} returned shape {weight.shape}; expected one weight a replication")
        if not isinstance(rule, Fixed):
            weight = np.where(base.overlap, weight, 1.0)
            if self.robust:
                multiplier = calibrated_multiplier(rule, self.level, base)
                half = np.where(base.overlap, multiplier, normal_quantile(self.level)) * interval_se(base, weight)
        return _interval(self, base, base.estimate(weight), base.se(weight), weight, half)


@dataclass(frozen=True)
class Efficient(Recipe):
    """SPE: efficient if the history is unbiased, and wrong in proportion if it is not."""

    def __call__(self, data: Data) -> Estimate:
        return _interval(self, data.base(self), *data.efficient(self), None)


@dataclass(frozen=True)
class Oracle(Recipe):
    """The best fixed weight, from the true bias and the asymptotic variances."""

    def __call__(self, data: Data, truth: Truth) -> Estimate:
        base = data.base(self)
        weight = np.broadcast_to(truth.limit.mse_optimal_weight(truth.bias), base.tau_e.shape)
        return _interval(self, base, base.estimate(weight), base.se(weight), weight)


@dataclass(frozen=True)
class BoundedBias(Recipe):
    """The shortest interval that covers whenever |bias| ≤ max_bias."""

    max_bias: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.max_bias < np.inf, "max_bias", self.max_bias, "finite and at least 0")

    def __call__(self, data: Data) -> Estimate:
        return self.combine(data.base(self))

    def combine(self, base: BaseEstimates) -> Estimate:
        return bounded_bias(base if self.robust else replace(base, df=np.inf), self.max_bias, self.level)
