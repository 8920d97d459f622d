"""The two base estimates, which are all that a weight rule or an interval needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from sim.arrays import Array, read_only
from sim.ate.combining.shape import EffectErrors, Shape

_ROUNDING = 1e-14  # of var_e: a smaller difference of variances is rounding error
_ABOVE_ZERO = 1e-300


@dataclass(frozen=True)
class BaseEstimates:
    """Two estimates of one effect, with their covariance. Each array has one entry a replication.

    Args:
        tau_e: The estimate from the experiment alone, which is unbiased.
        tau_h: The estimate that takes its control mean from the history, which may be biased.
        var_e, var_h, cov: Their variances and their covariance.
        df: The variances' degrees of freedom.
        overlap: False where the history has nothing to say about the experiment.
        errors: Each arm's own degrees of freedom and skew, where the rows are at hand.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> base.bias, base.bias_se
        (array([2.]), array([2.]))
    """

    tau_e: Array
    tau_h: Array
    var_e: Array
    var_h: Array
    cov: Array
    df: float | Array = inf
    overlap: bool | Array = True
    errors: EffectErrors | None = None

    @classmethod
    def single(cls, *, tau_e: float, tau_h: float, var_e: float, var_h: float, cov: float) -> Self:
        """A batch of one replication, from plain numbers."""
        column = np.array([[tau_e], [tau_h], [var_e], [var_h], [cov]], float)
        return cls(tau_e=column[0], tau_h=column[1], var_e=column[2], var_h=column[3], cov=column[4])

    @cached_property
    def bias(self) -> Array:
        """b = tau_h − tau_e, the estimate of the history's bias."""
        return read_only(self.tau_h - self.tau_e)

    @cached_property
    def bias_var(self) -> Array:
        """D, the variance of b. It is kept above 0, so that identical base estimates need no case of their own."""
        return read_only(np.maximum(self.var_e + self.var_h - 2 * self.cov, _ROUNDING * self.var_e + _ABOVE_ZERO))

    @cached_property
    def bias_se(self) -> Array:
        """√D, the standard error of b."""
        return read_only(np.sqrt(self.bias_var))

    @cached_property
    def kappa(self) -> Array:
        """The history's share in the least-variance estimate."""
        return read_only((self.var_e - self.cov) / self.bias_var)

    @cached_property
    def rho(self) -> Array:
        """Minus the correlation of tau_e with the bias estimate. Borrowing can remove ρ² of var_e."""
        rho = self.kappa * self.bias_se / np.sqrt(np.maximum(self.var_e, _ABOVE_ZERO))
        return read_only(np.clip(rho, -1, 1))

    def mse_optimal_weight(self, bias: Array | float) -> Array:
        """The experiment's weight that has the least MSE at a given bias.

        Args:
            bias: The bias of tau_h, as a number or one for each replication.

        Returns:
            (bias² + var_h − cov) / (bias² + D), clipped to [0, 1].

        Example:
            >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
            >>> base.mse_optimal_weight(0), base.mse_optimal_weight(2)
            (array([0.5]), array([0.75]))
        """
        borrowed = (self.var_e - self.cov) / (bias**2 + self.bias_var)
        return np.asarray(np.clip(1 - borrowed, 0, 1))

    def estimate(self, weight: Array) -> Array:
        """The combined estimate, weight · tau_e + (1 − weight) · tau_h."""
        return np.asarray(weight * self.tau_e + (1 - weight) * self.tau_h)

    def se(self, weight: Array) -> Array:
        """The combined estimate's standard error, if the weight were fixed in advance."""
        borrowed = 1 - weight
        variance = weight**2 * self.var_e + borrowed * (borrowed * self.var_h + 2 * weight * self.cov)
        return np.asarray(np.sqrt(np.maximum(variance, 0)))

    @property
    def in_large_samples(self) -> Self:
        """The same estimates, with their errors taken to be normal and their variances known."""
        return replace(self, df=inf, errors=None)

    def shape(self, weight: Array) -> Shape:
        """The combined estimate's degrees of freedom and skew, if the weight were fixed in advance."""
        return Shape(df=self.df) if self.errors is None else self.errors.shape(weight, self.df)

    def adaptive_shape(self, weight: Array) -> Shape:
        """The same for a weight that the data chose.

        The controls' errors decide such a weight, so they matter even where it leaves them little share. The degrees
        of freedom are at most the experiment's own, and the skew is taken halfway to the experiment's.
        """
        df = np.minimum(self.shape(weight).df, self.shape(np.ones(1)).df)
        return replace(self.shape((1 + weight) / 2), df=df)
