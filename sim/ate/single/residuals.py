"""What a sample's residuals say about the error of a weighted mean of its outcomes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sim.arrays import Array
from sim.ate.single.rows import cluster_sums

_LEAST_RESIDUAL_SHARE = 1e-8  # of 1 − leverage, which is 0 for a row that has a coefficient to itself
_ENOUGH_PARTNERS = 20  # a cluster with more rows than this says little more about their correlation
_ABOVE_ZERO = 1e-300


@dataclass(frozen=True, kw_only=True)
class Precision:
    """How precise a mean is, and how well that is known. `sim.ate.combining.shape.MeanErrors` explains the fields."""

    variance: Array
    unit_variance: Array
    df: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Residuals:
    """A sample's residuals and leverages, each (replications, rows), and its clusters if it has any."""

    values: Array
    leverage: Array
    clusters: Array | None

    @cached_property
    def restoring(self) -> Array:
        """1 / sqrt(1 − leverage), the factor that gives a residual the variance of the noise (HC2)."""
        return np.asarray(1 / np.sqrt(np.maximum(1 - self.leverage, _LEAST_RESIDUAL_SHARE)))

    @cached_property
    def restored(self) -> Array:
        """The residuals times that factor."""
        return np.asarray(self.values * self.restoring)

    @property
    def skew(self) -> Array:
        """The third moment over the second."""
        squares = self.values**2
        return np.asarray(np.vecdot(squares, self.values) / (squares.sum(axis=1) + _ABOVE_ZERO))

    def precision(self, weights: Array, group: Array) -> Precision:
        """That of Σ weights · outcomes, a mean of the rows in `group`."""
        if self.clusters is not None:
            return self._clustered_precision(weights, group)
        squares = weights**2
        unit_variance = squares.sum(axis=1)
        # Bell and McCaffrey's degrees of freedom, nearly: the effective rows, less those that the fit uses up.
        effective_rows = unit_variance**2 / np.vecdot(squares, squares)
        absorbed = np.maximum(np.vecdot(squares, self.leverage) / unit_variance, 1 / group.sum(axis=1))
        return Precision(
            variance=np.vecdot(squares, self.restored**2),
            unit_variance=unit_variance,
            df=np.maximum(effective_rows * (1 - absorbed), 1),
        )

    def _clustered_precision(self, weights: Array, group: Array) -> Precision:
        correlation = self._correlation[:, None]
        variances = correlation * self._sums(weights) ** 2 + (1 - correlation) * self._sums(weights**2)
        sizes = self._sums(group)
        size_shares = sizes / sizes.sum(axis=1, keepdims=True)

        # Slopes absorb more of a cluster's noise than the intercept alone would.
        leverage = np.maximum(self._sums(self.leverage * group) / np.maximum(sizes, 1), size_shares)
        left_by_slopes = np.vecdot(variances, 1 - leverage) / np.vecdot(variances, 1 - size_shares)
        shares = self._sums(weights * self.restored)
        return Precision(
            variance=np.vecdot(shares, shares),
            unit_variance=variances.sum(axis=1),
            df=np.maximum(cluster_df(variances, size_shares) * left_by_slopes, 1),
        )

    @cached_property
    def _correlation(self) -> Array:
        """That of two rows' noise in one cluster. Giant clusters count no more than middling ones."""
        sizes = self._sums(np.ones((1, self.values.shape[1])))[0]
        squares = self.values**2
        mean_products = (self._sums(self.values) ** 2 - self._sums(squares)) / np.maximum(sizes * (sizes - 1), 1)
        votes = np.clip(sizes - 1, 0, _ENOUGH_PARTNERS)
        covariance = mean_products @ votes / max(votes.sum(), 1)
        return np.asarray(np.clip(covariance / (squares.mean(axis=1) + _ABOVE_ZERO), 0, 1))

    def _sums(self, values: Array) -> Array:
        assert self.clusters is not None
        return cluster_sums(values, self.clusters, int(self.clusters.max()) + 1)


def cluster_df(variances: Array, size_shares: Array) -> Array:
    """The degrees of freedom of a mean's cluster-robust variance, after Imbens and Kolesár (2016).

    They are (tr C)² / tr C², where C is the covariance of the clusters' restored residual totals. It has the form
    diag(d) + u z' + z u', so no matrix is needed.

    Args:
        variances: That of each cluster's term in the mean, as (replications, clusters).
        size_shares: Each cluster's share of the rows.
    """
    restoring = 1 / np.sqrt(np.maximum(1 - size_shares, _LEAST_RESIDUAL_SHARE))
    d = variances * restoring**2
    u = size_shares * restoring
    z = (variances.sum(axis=1, keepdims=True) * size_shares / 2 - variances) * restoring
    uz = np.vecdot(u, z)
    trace = d.sum(axis=1) + 2 * uz
    trace_of_square = np.vecdot(d, d) + 4 * np.vecdot(d, u * z) + 2 * uz**2 + 2 * np.vecdot(u, u) * np.vecdot(z, z)
    return np.asarray(trace**2 / trace_of_square)
