"""The effect's posterior, when the prior for the history's bias is a mixture of normals around 0.

The effect's prior is flat, and the base estimates are normal with known variances. If the bias has the prior variance
B, then b is N(0, D + B), and the posterior is normal around the combined estimate at the weight w(B). Each part of a
mixture is described here by its *pooling*, s = D / (D + B): 1 pools the history, and 0 ignores it.
"""

from dataclasses import dataclass
from math import erfc, exp, pi, sqrt
from typing import Self

import numpy as np

from sim.arrays import Array, inlined, kernel
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import normal_quantile

_MOST_STEPS = 60  # of the search for a quantile; it usually takes two
_SETTLED = 3e-3  # posterior standard deviations: after a Newton step this small, the error is about its square
_ABOVE_ZERO = 1e-300


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """A mixture of normals in each replication. Each array has the shape (parts, replications)."""

    base: BaseEstimates
    chances: Array
    pooling: Array
    pulls: Array | float = 1.0  # 0 for a part that is centred on the experiment's own controls, and 1 otherwise

    @classmethod
    def of(cls, base: BaseEstimates, *, log_prior: Array, pooling: Array, pulls: Array | float = 1.0) -> Self:
        """Multiply each part's prior chance by its marginal likelihood, √s · exp(−s t² / 2)."""
        log_chances = log_prior - pooling * (pulls * base.bias**2 / (2 * base.bias_var))
        chances = np.exp(log_chances - log_chances.max(axis=0)) * np.sqrt(pooling)
        chances /= chances.sum(axis=0)
        return cls(base=base, chances=chances, pooling=pooling, pulls=pulls)

    @property
    def _borrowed(self) -> Array:
        """1 − w(B) in each part. With covariates κ may stray outside 0 to 1, which no variances of means allow."""
        return np.asarray(np.clip(self.base.kappa, 0, 1) * self.pooling)

    @property
    def weight(self) -> Array:
        """The experiment's weight in the posterior mean."""
        return np.asarray(1 - (self.chances * self._borrowed * self.pulls).sum(axis=0))

    def interval(self, level: float) -> tuple[Array, Array]:
        """The credible interval with equal tails."""
        base, borrowed = self.base, self._borrowed
        shifts = borrowed * (self.pulls * base.bias)
        variances = base.var_e - borrowed * (base.var_e - base.cov)
        sds = np.sqrt(np.maximum(variances, _ABOVE_ZERO))
        low, high = _equal_tails(self.chances.T, shifts.T, sds.T, (1 - level) / 2, normal_quantile(level))
        return base.tau_e + low, base.tau_e + high


@inlined
def _quantile(chances: Array, means: Array, sds: Array, chance: float, z: float) -> float:
    """A mixture's quantile, where z is the standard normal's. Newton's method, which bisects if it strays."""
    low, high = np.inf, -np.inf  # it lies between the parts' own quantiles
    mean = variance = 0.0
    for part in range(len(chances)):
        low = min(low, means[part] + z * sds[part])
        high = max(high, means[part] + z * sds[part])
        mean += chances[part] * means[part]
    for part in range(len(chances)):
        variance += chances[part] * (sds[part] ** 2 + (means[part] - mean) ** 2)
    point = mean + z * sqrt(variance)
    for _ in range(_MOST_STEPS):
        excess, density = -chance, 0.0
        for part in range(len(chances)):
            score = (point - means[part]) / (sqrt(2) * sds[part])
            excess += chances[part] * erfc(-score) / 2
            density += chances[part] * exp(-(score**2)) / (sqrt(2 * pi) * sds[part])
        step = excess / density
        if abs(step) < _SETTLED * sqrt(variance):
            return float(point - step)
        if excess > 0:
            high = min(high, point)
        else:
            low = max(low, point)
        point = point - step if low < point - step < high else (low + high) / 2
    return float(point)


@kernel
def _equal_tails(chances: Array, means: Array, sds: Array, tail: float, z: float) -> tuple[Array, Array]:
    """The points with `tail` below and above them. Here the arrays are (replications, parts)."""
    low, high = np.empty(len(chances)), np.empty(len(chances))
    for replication in range(len(chances)):
        low[replication] = _quantile(chances[replication], means[replication], sds[replication], tail, -z)
        high[replication] = _quantile(chances[replication], means[replication], sds[replication], 1 - tail, z)
    return low, high
