"""The two base estimates, which are all that a weight rule or an interval needs."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from sim.arrays import Array, read_only


@dataclass(frozen=True)
class BaseEstimates:
    """tau_e uses the experiment alone; tau_h takes its control mean from the history.

    Each array has one entry a replication.
    """

    tau_e: Array
    tau_h: Array
    var_e: Array
    var_h: Array
    cov: Array
    df: float | Array = inf  # degrees of freedom of the variances
    overlap: bool | Array = True  # False where the history has nothing to say about the experiment

    @classmethod
    def from_errors(cls, tau_e: Array, tau_h: Array, of_e: Array, of_h: Array, df: float) -> Self:
        """From each independent unit's share in the two errors.

        Both are (replications, units); `of_h` may go on with units that `of_e` lacks.
        """
        cov = np.vecdot(of_e, of_h[:, : of_e.shape[1]])
        var_e, var_h = np.vecdot(of_e, of_e), np.vecdot(of_h, of_h)
        return cls(read_only(tau_e), read_only(tau_h), read_only(var_e), read_only(var_h), read_only(cov), df)

    @cached_property
    def bias(self) -> Array:
        return read_only(self.tau_h - self.tau_e)

    @cached_property
    def bias_var(self) -> Array:
        """D, kept above 0 so that identical base estimates need no case of their own."""
        return read_only(np.maximum(self.var_e + self.var_h - 2 * self.cov, 1e-14 * self.var_e + 1e-300))

    @cached_property
    def bias_se(self) -> Array:
        return read_only(np.sqrt(self.bias_var))

    @cached_property
    def kappa(self) -> Array:
        """The history's share in the least-variance estimate."""
        return read_only((self.var_e - self.cov) / self.bias_var)

    @cached_property
    def rho(self) -> Array:
        """Minus the correlation of tau_e with the bias estimate. Borrowing can remove ρ² of var_e."""
        rho = self.kappa * self.bias_se / np.sqrt(np.maximum(self.var_e, 1e-300))
        return read_only(np.clip(rho, -1, 1))

    def mse_optimal_weight(self, bias: Array | float) -> Array:
        """w(B) = (B + var_h − cov) / (B + D) for B = bias², clipped to [0, 1]."""
        return np.asarray(np.clip(1 - (self.var_e - self.cov) / (bias**2 + self.bias_var), 0, 1))

    def estimate(self, weight: Array) -> Array:
        return np.asarray(weight * self.tau_e + (1 - weight) * self.tau_h)

    def se(self, weight: Array) -> Array:
        """The standard error if the weight were fixed."""
        variance = weight**2 * self.var_e + (1 - weight) * ((1 - weight) * self.var_h + 2 * weight * self.cov)
        return np.asarray(np.sqrt(np.maximum(variance, 0)))


@dataclass(frozen=True)
class Estimate:
    """An ATE with its interval, one entry a replication. `weight` is the experiment's."""

    estimate: Array
    se: Array
    low: Array
    high: Array
    weight: Array | None = None

    @classmethod
    def around(cls, estimate: Array, se: Array, half_length: Array, weight: Array | None = None) -> Self:
        return cls(estimate, se, estimate - half_length, estimate + half_length, weight)
