"""A weight rule with the interval that its users report, rather than a calibrated one."""

from dataclasses import dataclass

import numpy as np

from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import small_sample_factor
from sim.ate.combining.rules import Rule
from sim.ate.estimators import Data, Weighted, at_fixed_weight
from sim.ate.recipe import Recipe
from sim.estimates import Estimate


@dataclass(frozen=True)
class Customary(Recipe):
    """`Weighted`'s estimate, with the rule's own interval. Such an interval need not cover if the history is biased.

    A rule has its own if it has a method `interval(base, level)` that returns the two ends, as the Bayesian rules do.
    The robust recipe lengthens it by Student's t / z, since the variances are estimated. Any other rule gets Wald's
    interval, which takes the weight as fixed. It also takes the options of `Recipe`, by keyword.

    Args:
        rule: A function from `BaseEstimates` to the experiment's weight w, such as `Pretest()`.

    Returns:
        When called on a batch of data, an `Estimate`.

    Example:
        >>> from sim.ate import Pretest, Trial
        >>> data, truth = Trial(n=200, shift_sd=2).sample(np.random.default_rng(0), 1000)
        >>> print(truth.score(Customary(Pretest())(data))["coverage"].mean().round(1))
        0.8
    """

    rule: Rule

    def __call__(self, data: Data) -> Estimate:
        """The estimate and its interval in each replication."""
        return self.combine(data.base(self))

    def combine(self, base: BaseEstimates) -> Estimate:
        """The estimate and its interval, from base estimates that are already made."""
        weight = Weighted(self.rule, **self.options).weight(base)
        if not hasattr(self.rule, "interval"):
            return at_fixed_weight(self, base, weight)
        estimate = base.estimate(weight)
        low, high = self.rule.interval(base, self.level)
        if self.robust:
            factor = small_sample_factor(base.shape(weight).df, self.level)
            low, high = estimate + factor * (low - estimate), estimate + factor * (high - estimate)
        if not np.all(base.overlap):  # there nothing was borrowed
            alone = at_fixed_weight(self, base, weight)
            low, high = np.where(base.overlap, low, alone.low), np.where(base.overlap, high, alone.high)
        return Estimate(estimate=estimate, se=base.se(weight), low=low, high=high, weight=weight)
