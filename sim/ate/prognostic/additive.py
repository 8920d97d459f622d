"""An additive model of the history's outcome, fitted by ridge regression to a whole batch at once.

Each covariate has a linear term and, unless it is an indicator, a square and a few Gaussian bumps. The terms' scales
make the penalty heavier on the more wiggly ones, and generalised cross-validation chooses its overall size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from sim.arrays import Array
from sim.ate.single.outcomes import FOLDS
from sim.ate.single.rows import Rows

_SQUARE_SCALE = 0.5
_BUMP_SCALE = 0.3
_BUMP_CENTRES = np.array([-1.5, -0.5, 0.5, 1.5])  # in standard deviations
_BUMP_SHARPNESS = 2.0  # a bump is exp(−this · distance²)
_PENALTIES = np.geomspace(1e-3, 1e4, 22)
_DF_COST = 1.4  # what a degree of freedom counts for: at 1, cross-validation now and then overfits badly
_ROWS_AT_ONCE = 20_000  # limits the memory that the terms take
_CONSTANT = 1e-9  # covariates are of order 1, so a smaller standard deviation is rounding error


@dataclass(frozen=True, kw_only=True)
class Prognosis:
    """The outcome that the history's model predicts. No row's prediction uses its own outcome, or its cluster's."""

    on_experiment: Array  # (replications, n)
    on_history: Array  # (replications, N)


class _Terms:
    """The model's terms, as functions of covariates that are standardised over the history."""

    def __init__(self, covariates: Array) -> None:
        self._centre = covariates.mean(axis=2, keepdims=True)
        spread = covariates.std(axis=2, keepdims=True)
        self._spread = np.where(spread > _CONSTANT, spread, np.inf)
        self._least, self._most = covariates.min(axis=2, keepdims=True), covariates.max(axis=2, keepdims=True)
        self._curved = ((self._least < covariates) & (covariates < self._most)).any(axis=(0, 2))

    def __call__(self, covariates: Array) -> Array:
        """(replications, terms, rows), with the intercept first. Beyond the history's range, curves go on straight."""
        standard = (covariates - self._centre) / self._spread
        inside = ((np.clip(covariates, self._least, self._most) - self._centre) / self._spread)[:, self._curved]
        square = inside * (2 * standard[:, self._curved] - inside)
        bumps = [_BUMP_SCALE * np.exp(-_BUMP_SHARPNESS * (inside - centre) ** 2) for centre in _BUMP_CENTRES]
        return np.concatenate([np.ones_like(standard[:, :1]), standard, _SQUARE_SCALE * square, *bumps], axis=1)

    def in_pieces(self, covariates: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Some of `rows` at a time, with their terms."""
        for piece in np.array_split(rows, ceil(len(rows) / _ROWS_AT_ONCE)):
            yield piece, self(covariates[:, :, piece])

    def predict(self, covariates: Array, rows: Array, coefficients: Array) -> Array:
        """(replications, rows), from coefficients of the shape (replications, terms, 1)."""
        return np.hstack([(coefficients.mT @ terms)[:, 0] for _, terms in self.in_pieces(covariates, rows)])


def prognosis(experiment: Rows, history: Rows) -> Prognosis:
    """Fit the model without each fold of the history in turn. The experiment gets the mean of those fits."""
    terms = _Terms(history.covariates)
    mean = history.outcome.mean(axis=1, keepdims=True)
    outcome = history.outcome - mean
    units = np.arange(len(history)) if history.clusters is None else np.unique(history.clusters, return_inverse=True)[1]
    folds = [np.flatnonzero(units % FOLDS == fold) for fold in range(min(FOLDS, units.max() + 1))]

    def equations_of(rows: Array) -> Array:
        """X'X, with X'y as one more column."""
        pieces = terms.in_pieces(history.covariates, rows)
        return np.asarray(sum(x @ np.concatenate([x, outcome[:, None, piece]], axis=1).mT for piece, x in pieces))

    by_fold = [equations_of(rows) for rows in folds]
    equations = np.sum(by_fold, axis=0)
    on_slopes = np.diag(np.arange(equations.shape[1]) > 0)
    penalty = _best_penalty(equations, np.vecdot(outcome, outcome), len(history))[:, None, None] * on_slopes

    on_history = np.empty(outcome.shape)
    fits = []
    for rows, left_out in zip(folds, by_fold, strict=True):
        others = equations - left_out
        fits.append(np.linalg.solve(others[:, :, :-1] + penalty, others[:, :, -1:]))
        on_history[:, rows] = terms.predict(history.covariates, rows, fits[-1])
    on_experiment = terms.predict(experiment.covariates, np.arange(len(experiment)), np.mean(fits, axis=0))
    return Prognosis(on_experiment=on_experiment + mean, on_history=on_history + mean)


def _best_penalty(equations: Array, total_squares: Array, rows: int) -> Array:
    """The penalty with the least residual sum of squares / (rows − degrees of freedom)², for a centred outcome."""
    sums = equations[:, 1:, :1]
    scatter = equations[:, 1:, 1:-1] - sums * sums.mT / rows
    values, vectors = np.linalg.eigh(scatter)
    values = np.maximum(values, 0)[:, :, None]
    projected = vectors.mT @ equations[:, 1:, -1:]
    explained = (projected**2 * (values + 2 * _PENALTIES) / (values + _PENALTIES) ** 2).sum(axis=1)
    spare = rows - 1 - _DF_COST * (values / (values + _PENALTIES)).sum(axis=1)
    error = np.where(spare > 1, (total_squares[:, None] - explained) / np.maximum(spare, 1) ** 2, np.inf)
    return np.asarray(_PENALTIES[error.argmin(axis=1)])
