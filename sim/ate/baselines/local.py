"""Pessimistic borrowing with a weight that depends on the covariates.

It follows the prose of Wu et al., Pessimistic Data Integration for Policy Evaluation (NeurIPS 2025). We have neither
their formulas nor their code, so it is a reconstruction. With the history's share u(s) = 1 − w(s) = expit(θ'(1, s)),

    estimate = mean [psi1 − psi0 + u (psi0 − mh)] − mean over the history of u mu (r − mh),

and θ minimises (|bias| + z · its se)² + variance + z · its se, where bias = estimate − tau_e.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sim.arrays import Array
from sim.ate.combining.estimands import difference
from sim.ate.estimators import with_interval
from sim.ate.recipe import Recipe
from sim.ate.single import linear
from sim.ate.single.rows import row_means
from sim.ate.single.samples import Samples
from sim.ate.single.scores import RowScores
from sim.errors import InputError, require
from sim.estimates import Estimate

# θ is sought by Rprop: each coordinate takes steps against its gradient's sign, which grow until that sign changes.
# It needs no line search, so a whole batch moves together, and the kink at zero bias does not stall it.
_STEPS = 25
_START = -2.0  # the intercept: a share of 0.12, about what Pessi borrows from an unbiased history
_FIRST_STEP = 0.5
_GROWTH, _SHRINKAGE = 1.2, 0.5
_ABOVE_ZERO = 1e-300


@dataclass(frozen=True, kw_only=True)
class Part:
    """Some rows of the experiment and of the history. Covariates are as in `Samples`; the rest are as `RowScores`."""

    covariates: Array
    effect: Array
    gap: Array
    history_covariates: Array
    correction: Array

    @classmethod
    def of(cls, data: Samples, scores: RowScores, rows: Array, history_rows: slice) -> "Part":
        """`rows` is (replications, rows taken). The covariates are standardised over the whole experiment."""
        centre = data.covariates.mean(axis=2, keepdims=True)
        spread = data.covariates.std(axis=2, keepdims=True)
        spread[spread == 0] = 1
        return cls(
            covariates=np.take_along_axis((data.covariates - centre) / spread, rows[:, None], axis=2),
            effect=np.take_along_axis(scores.effect, rows, axis=1),
            gap=np.take_along_axis(scores.gap, rows, axis=1),
            history_covariates=(data.history_covariates[:, :, history_rows] - centre) / spread,
            correction=scores.correction[:, history_rows],
        )

    def shares(self, theta: Array) -> tuple[Array, Array]:
        """u on the experiment's rows, and on the history's."""
        return expit(linear.predict(self.covariates, theta)), expit(linear.predict(self.history_covariates, theta))

    def objective(self, theta: Array, z: float) -> tuple[Array, Array]:
        """The pessimistic bound on the MSE, and its gradient in θ."""
        share, history_share = self.shares(theta)
        moved = _Moments(share * self.gap)
        total = _Moments(self.effect + share * self.gap)
        history = _Moments(history_share * self.correction)

        bias = moved.mean - history.mean
        bias_se = np.sqrt(moved.variance + history.variance + _ABOVE_ZERO)
        variance_se = np.sqrt(total.variance_of_variance + history.variance_of_variance + _ABOVE_ZERO)
        bound = abs(bias) + z * bias_se
        value = bound**2 + total.variance + history.variance + z * variance_se

        # The chain rule: through the moments to each row's term, and through its share to θ.
        by_bias = 2 * bound * np.sign(bias)
        by_bias_variance = z * bound / bias_se
        by_spread = z / (2 * variance_se)
        by_row = moved.gradient(by_bias, by_bias_variance) + total.gradient(0.0, 1.0, by_spread)
        by_history_row = history.gradient(-by_bias, by_bias_variance + 1, by_spread)
        gradient = _by_theta(by_row * self.gap, share, self.covariates)
        gradient += _by_theta(by_history_row * self.correction, history_share, self.history_covariates)
        return value[:, 0], gradient

    def best_theta(self, z: float) -> Array:
        """The θ with the least objective, of those that the search visits. It may be a local minimum."""
        size, columns, _ = self.covariates.shape
        theta = np.tile(np.append(_START, np.zeros(columns)), (size, 1))
        steps, last_signs = np.full(theta.shape, _FIRST_STEP), np.zeros(theta.shape)
        best, least = theta, np.full(size, np.inf)
        for _ in range(_STEPS):
            value, gradient = self.objective(theta, z)
            best = np.where((value < least)[:, None], theta, best)
            least = np.minimum(value, least)
            signs = np.sign(gradient)
            steps *= np.where(signs * last_signs < 0, _SHRINKAGE, _GROWTH)
            theta, last_signs = theta - steps * signs, signs
        return best


class _Moments:
    """The mean of each replication's terms, and how uncertain it is. Each is a column, (replications, 1)."""

    def __init__(self, terms: Array) -> None:
        self._rows = terms.shape[1]
        self.mean = row_means(terms)[:, None]
        self._centred = terms - self.mean
        self._squares = self._centred**2
        self._second = row_means(self._squares)[:, None]
        self.variance = self._second / self._rows

    @property
    def variance_of_variance(self) -> Array:
        """That of `variance` as an estimate."""
        fourth = np.vecdot(self._squares, self._squares)[:, None] / self._rows
        return np.asarray(np.maximum(fourth - self._second**2, 0) / self._rows**3)

    def gradient(self, by_mean: Array | float, by_variance: Array | float, by_spread: Array | float = 0.0) -> Array:
        """In each term, of by_mean · mean + by_variance · variance + by_spread · variance_of_variance."""
        rows = self._rows
        third = np.vecdot(self._squares, self._centred)[:, None] / rows
        cubic = 4 * by_spread / rows**4
        slope = 2 * by_variance / rows**2 - cubic * self._second
        return np.asarray((cubic * self._squares + slope) * self._centred + (by_mean / rows - cubic * third))


def _by_theta(by_share: Array, share: Array, covariates: Array) -> Array:
    by_logit = by_share * share * (1 - share)
    return np.column_stack([by_logit.sum(axis=1), np.vecdot(covariates, by_logit[:, None])])


@dataclass(frozen=True)
class LocalPessimistic(Recipe):
    """Pessi with a weight for each row, so that it can borrow where the history is good and not where it is bad.

    It is a reconstruction of Wu et al. (2025), for independent rows of a single-stage experiment. Its interval is
    Wald's, and covers as little as 90% in the study `ate_field`. It also takes the options of `Recipe`, by keyword.

    Args:
        z: The standard errors to add to the estimated bias and variance. A larger one borrows less.
        split: Whether each half of the rows gets the weights that were chosen on the other half. Otherwise all
            rows choose them.

    Returns:
        When called on a batch of `Samples`, an `Estimate`, whose weight is the mean over the experiment's rows.

    Example:
        >>> from sim.ate import UnevenTrial
        >>> data, truth = UnevenTrial(n=400, shape="linear", shift=1).sample(np.random.default_rng(0), 100)
        >>> print(LocalPessimistic()(data).estimate.mean().round(1))
        1.0
    """

    z: float = 1.64
    split: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.z < np.inf, "z", self.z, "finite and at least 0")
        require(self.estimand is difference, "estimand", self.estimand, "the difference, for weights that vary")

    def __call__(self, data: Samples) -> Estimate:
        """The estimate and its interval in each replication."""
        if not isinstance(data, Samples) or data.clusters is not None:
            raise InputError("weights that vary need independent rows; for clusters or days, use a weight rule")
        base, fits = data.base(self), data.scores(self)
        share, history_share = self._shares(data, fits.row_scores())
        may_borrow = np.reshape(base.overlap, (-1, 1))
        share, history_share = share * may_borrow, history_share * may_borrow

        def terms(scores: RowScores) -> tuple[_Moments, _Moments]:
            return _Moments(scores.effect + share * scores.gap), _Moments(history_share * scores.correction)

        total, history = terms(fits.row_scores())
        estimate = (total.mean - history.mean)[:, 0]
        total, history = terms(fits.row_scores(restored=True))
        se = np.sqrt(total.variance + history.variance)[:, 0]
        weight = 1 - row_means(share)
        return with_interval(self, estimate=estimate, se=se, shape=base.shape(weight), weight=weight)

    def _shares(self, data: Samples, scores: RowScores) -> tuple[Array, Array]:
        """u on every row of the experiment, and of the history. Each arm is dealt evenly to the halves."""
        by_arm = np.argsort(data.treated, axis=1, kind="stable")
        count = 2 if self.split else 1
        turns = [slice(first, None, count) for first in range(count)]
        parts = [Part.of(data, scores, by_arm[:, turn], turn) for turn in turns]
        share, history_share = np.empty(data.outcome.shape), np.empty(data.history_outcome.shape)
        for turn, part, other in zip(turns, parts, reversed(parts), strict=True):
            on_rows, history_share[:, turn] = part.shares(other.best_theta(self.z))
            np.put_along_axis(share, by_arm[:, turn], on_rows, axis=1)
        return share, history_share
