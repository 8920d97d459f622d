"""Gaussian-process regression at a bounded cost.

The kernel is tuned on small blocks of rows, as if they were independent. The fit projects the process on a few
hundred of the rows, its centres, and is exact for a sample that is no longer than that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from sim.arrays import Array
from sim.policy.learners.ordering import on_grid
from sim.policy.learners.regressions.base import Prediction

_BLOCK = 160  # rows
_PRIOR_SD = 1.0  # of a column's log precision around the others'
_ROWS_PER_COLUMN = 5  # with fewer, that prior narrows
_COMMON_PRIOR_SD = 3.0  # of their common level, and of the log of the noise ratio
_BOUNDS = (-7, 7)
_MOST_STEPS = 15
_ROUNDING = 1 / 16  # of the tuned logarithms, which hides numerical noise
_CENTRES, _CANDIDATES = 300, 600
_EXPLAINED = 1e-4  # a row becomes a centre only if the others leave more than this share of its variance
_LEAST_EXPONENT = -40  # keeps the kernel from underflowing, which is slow
_LEAST_SQUARES = 1e-9
_CHUNK = 1024  # points at a time, whose correlations then fit in the processor's cache


def _correlations(first: Array, second: Array) -> Array:
    """exp(−squared distance) between each of the first points and each of the second."""
    exponent = first @ (2 * second.T)
    exponent -= np.einsum("ij,ij->i", first, first)[:, None]
    exponent -= np.einsum("ij,ij->i", second, second)
    return np.asarray(np.exp(exponent.clip(_LEAST_EXPONENT, 0, out=exponent), out=exponent))


@dataclass(frozen=True)
class Kernel:
    """The values' covariance: signal · (exp(−Σ (scale · Δx)²) + noise_ratio for a row with itself)."""

    scales: Array  # (dim,)
    noise_ratio: float
    signal: float

    @classmethod
    def tuned(cls, points: Sequence[Array], values: Sequence[Array], most_rows: int) -> Self:
        """The most probable kernel for all the samples, given about `most_rows` of their standardised rows."""
        blocks = _blocks(points, values, most_rows)
        dim = points[0].shape[1]
        rows = sum(len(block) for block, _ in blocks)
        # With about as many columns as rows, lengths of their own would fit the noise, and left-out rows with it.
        freedom = min(rows / (_ROWS_PER_COLUMN * dim), 1)
        prior_sd = np.array([_COMMON_PRIOR_SD] * 2 + [_PRIOR_SD * freedom] * dim)
        # Every column pulls on the common level, so the optimiser takes steps of a like size only in these units.
        units = np.array([0.5, 0.5] + [freedom] * dim)

        def unpacked(logarithms: Array) -> tuple[Array, float]:
            log_noise_ratio, common, *columns = logarithms
            return np.sqrt(np.exp(common + np.array(columns)) / (2 * dim)), float(np.exp(log_noise_ratio))

        def loss_and_slope(steps: Array) -> tuple[float, Array]:
            logarithms = steps * units
            fit = likelihood(blocks, *unpacked(logarithms))
            slope = np.array([fit.noise_slope, fit.column_slopes.sum(), *fit.column_slopes])
            pull = logarithms / prior_sd**2
            return (fit.loss + pull @ logarithms / 2) / np.sqrt(rows), (slope + pull) * units / np.sqrt(rows)

        bounds = np.outer(1 / units, _BOUNDS)
        options = {"maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS, "ftol": 0, "gtol": 0.5 / np.sqrt(rows)}
        steps = minimize(loss_and_slope, np.zeros(dim + 2), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        scales, noise_ratio = unpacked(on_grid(steps.x * units, _ROUNDING))
        return cls(scales=scales, noise_ratio=noise_ratio, signal=likelihood(blocks, scales, noise_ratio).signal)


def _blocks(points: Sequence[Array], values: Sequence[Array], most_rows: int) -> list[tuple[Array, Array]]:
    """Blocks of points and values, from each sample in turn until there are enough rows."""
    turns = []
    for sample, (x, y) in enumerate(zip(points, values, strict=True)):
        count = ceil(len(x) / _BLOCK)
        size = ceil(len(x) / count)
        for turn in range(min(count, ceil(most_rows / size))):
            rows = slice(turn * size, (turn + 1) * size)
            turns.append((turn, sample, x[rows], y[rows]))
    blocks, taken = [], 0
    for _, _, x, y in sorted(turns, key=lambda block: block[:2]):
        if taken < most_rows and len(x):
            blocks.append((x, y))
            taken += len(x)
    return blocks


@dataclass(frozen=True)
class Likelihood:
    """Minus the log likelihood, at the best `signal`, and its slopes in log noise_ratio and in each log scale²."""

    loss: float
    noise_slope: float
    column_slopes: Array
    signal: float


def likelihood(blocks: Sequence[tuple[Array, Array]], scales: Array, noise_ratio: float) -> Likelihood:
    """Of independent blocks of points and values."""
    rows, outputs = sum(len(values) for _, values in blocks), blocks[0][1].shape[1]
    solved, squares, log_determinant = [], _LEAST_SQUARES, 0.0
    for points, values in blocks:
        x = points * scales
        correlations = _correlations(x, x)
        factor, _ = lapack.dpotrf(correlations + noise_ratio * np.eye(len(x)), lower=True)
        inverse_factor, _ = lapack.dtrtri(factor, lower=True)
        inverse = inverse_factor.T @ inverse_factor
        weights = inverse @ values
        squares += np.sum(weights * values)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
        solved.append((x, correlations, inverse, weights))

    signal = squares / rows / outputs
    noise_slope, column_slopes = 0.0, np.zeros(len(scales))
    for x, correlations, inverse, weights in solved:
        # The slope in each entry of the covariance. All outputs together count as one, since they are dependent.
        slope = (inverse - weights @ weights.T / (signal * outputs)) / 2
        noise_slope += noise_ratio * np.trace(slope)
        slope *= correlations
        # This is −Σ_ij slope_ij (x_i − x_j)², with the square multiplied out.
        column_slopes -= 2 * (slope.sum(axis=0) @ x**2 - (x * (slope @ x)).sum(axis=0))
    loss = (rows * np.log(signal) + log_determinant) / 2
    return Likelihood(loss=loss, noise_slope=noise_slope, column_slopes=column_slopes, signal=signal)


class Process:
    """The `Regression` of values (rows, outputs) on points (rows, dim) under a given kernel."""

    def __init__(self, kernel: Kernel, points: Array, values: Array) -> None:
        self.kernel = kernel
        x = points * kernel.scales
        candidates = x[:_CANDIDATES]
        factor, pivots, rank, _ = lapack.dpstrf(_correlations(candidates, candidates), tol=_EXPLAINED, lower=True)
        rank = min(rank, _CENTRES)
        self.centres = candidates[pivots[:rank] - 1]
        whitening = solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True).T

        # The process is a linear model in these features, with standard normal coefficients.
        features = _correlations(x, self.centres) @ whitening
        unexplained = (1 - np.einsum("ij,ij->i", features, features)).clip(0)
        covariance = np.linalg.inv(np.eye(rank) + features.T @ features / kernel.noise_ratio)
        coefficients = covariance @ (features.T @ values) / kernel.noise_ratio
        self.weights = whitening @ coefficients
        self.explained = whitening @ (np.eye(rank) - covariance) @ whitening.T

        variance = np.einsum("ij,ij->i", features @ covariance, features)
        own_share = 1 - variance / kernel.noise_ratio
        errors = (values - features @ coefficients) / own_share[:, None]
        self._left_out = Prediction(values - errors, sd=np.sqrt(kernel.signal * (variance / own_share + unexplained)))

    def predict(self, points: Array) -> Prediction:
        """At new points."""
        mean, variance = np.empty((len(points), self.weights.shape[1])), np.empty(len(points))
        for start in range(0, len(points), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            correlations = _correlations(points[chunk] * self.kernel.scales, self.centres)
            mean[chunk] = correlations @ self.weights
            variance[chunk] = 1 - np.einsum("ij,ij->i", correlations @ self.explained, correlations)
        return Prediction(mean=mean, sd=np.sqrt(self.kernel.signal * variance.clip(0)))

    def left_out(self, rows: int) -> Prediction:
        """At its first rows, each predicted without itself."""
        return Prediction(mean=self._left_out.mean[:rows], sd=self._left_out.sd[:rows])
