"""Doubly robust scores of a single-stage experiment and its history, and the means made from them.

m1, m0 and mh regress the outcome r in the treated arm, the control arm and the history; a is the treatment; p is
the propensity; mu is the density ratio of experiment to history covariates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.means import ArmMeans, Mean
from sim.ate.combining.shape import Shape
from sim.ate.recipe import Recipe
from sim.ate.single import linear
from sim.ate.single.outcomes import CrossFitted, LeastSquares
from sim.ate.single.overlap import Overlap
from sim.ate.single.rows import Rows, cluster_sums, joined_clusters, row_means

_LEAST_PROPENSITY = 1e-12  # under separation, a fitted one is 0 or 1
_LEAST_VARIANCE = 1e-100  # so that two exact fits have a variance ratio of 1


@dataclass(frozen=True, kw_only=True)
class RowScores:
    """Each row's terms in the base estimates of a difference: tau_h = mean (effect + gap) − mean correction."""

    effect: Array  # (replications, n): psi1 − psi0, whose mean is tau_e
    gap: Array  # (replications, n): psi0 − mh
    correction: Array  # (replications, N): mu (r − mh)


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """The fits to one batch of samples, as the paper makes them. Each is made when first needed."""

    experiment: Rows
    history: Rows
    treated: Array
    given_propensity: Array | float | None
    coefficients: int  # in one linear regression
    df: int
    origin: float  # what has been subtracted from the outcomes
    features: Any  # see `Samples`
    recipe: Recipe

    @cached_property
    def means(self) -> ArmMeans:
        """The means of psi1 = m1 + a (r − m1) / p, of psi0 likewise, and of mh, plus that of mu (r − mh)."""
        correction = self._history_residual
        if self.recipe.reweights:
            correction = self.overlap.ratio * correction
        mh, _ = self._mh
        mean_mh = row_means(mh)
        shares = (mh - mean_mh[:, None]) / len(self.experiment)
        history_shares = _shares(correction)
        return ArmMeans.of(
            treated=self._treated_mean,
            control=self._arm_mean(self._m0, self._weighted_residual - self._treated_correction),
            history=self._mean(mean_mh + row_means(correction), shares, history_shares),
            df=self.df,
            overlap=self.overlap.sufficient if self.recipe.reweights else True,
        )

    @cached_property
    def base(self) -> BaseEstimates:
        """The recipe's estimand, from the experiment's controls and from the history's."""
        return self.recipe.estimand(self.means)

    def efficient(self) -> tuple[Array, Array, Shape]:
        """SPE's estimate, its standard error and its shape: the estimand, with the history among the controls."""
        pooled = self.recipe.estimand(self.pooled_means)
        return pooled.tau_e, np.sqrt(pooled.var_e), Shape(df=self.df)

    @cached_property
    def pooled_means(self) -> ArmMeans:
        """SPE's means, where both untreated ones are that of all controls (Li, Miao, Lu and Zhou 2023).

        With G = 1 on experiment rows, mc fitted to all controls, and k the ratio of residual variances, that
        is (1/n) Σ G mc + W (r − mc), for W = π [G (1 − a) + (1 − G) k] / [π (1 − p) + (1 − π) k].
        """
        n = len(self.experiment)
        pi, history_pi = self.overlap.pi, self.overlap.history_pi
        k = self._variance_ratio[:, None]
        mc, history_mc = self._model.predict_both("control", "history")

        weight = pi * ~self.treated / (pi * (1 - self.propensity) + (1 - pi) * k)
        correction = weight * (self.experiment.outcome - mc)
        inverse_history_weight = self._untreated_in_history / k + (1 - history_pi) / history_pi
        history_correction = (self.history.outcome - history_mc) / (n * inverse_history_weight)

        of_controls = row_means(mc + correction) + row_means(history_correction) * len(self.history)
        restoring, history_restoring = self._restoring
        shares = self._shares_around(of_controls, mc, correction * restoring)
        pooled = self._mean(of_controls, shares, history_correction * history_restoring)
        return ArmMeans.of(treated=self._treated_mean, control=pooled, history=pooled, df=self.df)

    @cached_property
    def overlap(self) -> Overlap:
        """How the history's covariates compare with the experiment's."""
        return Overlap.of(self.experiment, self.history, reweight=self.recipe.reweights)

    def row_scores(self, *, restored: bool = False) -> RowScores:
        """The rows' terms. For a variance, `restored` gives residuals back what their own fit absorbed."""
        restoring, history_restoring = self._restoring if restored else (1.0, 1.0)
        psi1 = self._m1 + self._treated_correction * restoring
        psi0 = self._m0 + (self._weighted_residual - self._treated_correction) * restoring
        mh, _ = self._mh
        correction = self.overlap.ratio * self._history_residual * history_restoring
        return RowScores(effect=psi1 - psi0, gap=psi0 - mh, correction=correction)

    # The outcome models.

    @cached_property
    def _model(self) -> LeastSquares | CrossFitted:
        has_covariates = self.experiment.covariates.shape[1] > 0
        if self.recipe.learner is not None and has_covariates:
            return CrossFitted(
                self.experiment, self.history, self.treated, self.recipe, features=self.features, origin=self.origin
            )
        return LeastSquares(self.experiment, self.history, self.treated)

    @cached_property
    def _m1(self) -> Array:
        return self._model.predict("treated")

    @cached_property
    def _m0(self) -> Array:
        return self._model.predict("control")

    @cached_property
    def _mh(self) -> tuple[Array, Array]:
        """On the experiment's rows, and on the history's."""
        return self._model.predict_both("history")

    @cached_property
    def _residual(self) -> Array:
        return np.asarray(self.experiment.outcome - np.where(self.treated, self._m1, self._m0))

    @cached_property
    def _history_residual(self) -> Array:
        _, fitted = self._mh
        return np.asarray(self.history.outcome - fitted)

    @property
    def _variance_ratio(self) -> Array:
        """The residual variance of the experiment's controls over that of the history."""
        fitted = self.coefficients if isinstance(self._model, LeastSquares) else 0
        control = ~self.treated
        of_controls = np.vecdot(self._residual * control, self._residual) / (np.count_nonzero(control, axis=1) - fitted)
        of_history = np.vecdot(self._history_residual, self._history_residual) / (len(self.history) - fitted)
        return np.asarray((of_controls + _LEAST_VARIANCE) / (of_history + _LEAST_VARIANCE))

    # The propensity.

    @cached_property
    def _propensity_fit(self) -> tuple[Array, Array]:
        return linear.logistic(self.experiment.covariates, self.treated)

    @cached_property
    def propensity(self) -> Array:
        """Each row's chance of treatment, as given or fitted."""
        return self._fitted_propensity if self.given_propensity is None else np.asarray(self.given_propensity)

    @property
    def _fitted_propensity(self) -> Array:
        _, chances = self._propensity_fit
        return np.asarray(np.clip(chances, _LEAST_PROPENSITY, 1 - _LEAST_PROPENSITY))

    @property
    def _untreated_in_history(self) -> Array:
        """1 − p at the history's covariates. A given propensity has no value there, so its mean stands in."""
        if self.given_propensity is not None:
            given = np.broadcast_to(self.given_propensity, self.treated.shape)
            return np.asarray(1 - given.mean(axis=1, keepdims=True))
        coefficients, _ = self._propensity_fit
        return np.asarray(1 / (1 + np.exp(linear.predict(self.history.covariates, coefficients))))

    # From scores to means and their errors.

    @cached_property
    def _weighted_residual(self) -> Array:
        """Each row's residual, over the chance of the arm that it is in."""
        return np.asarray(self._residual / np.where(self.treated, self.propensity, 1 - self.propensity))

    @cached_property
    def _treated_correction(self) -> Array:
        """a (r − m1) / p."""
        return np.asarray(self._weighted_residual * self.treated)

    @cached_property
    def _treated_mean(self) -> Mean:
        return self._arm_mean(self._m1, self._treated_correction)

    def _arm_mean(self, fitted: Array, correction: Array) -> Mean:
        value = row_means(fitted + correction)
        return self._mean(value, self._shares_around(value, fitted, correction))

    def _shares_around(self, centre: Array, fitted: Array, correction: Array) -> Array:
        """Each experiment row's score less `centre`, over n."""
        shares = fitted + correction
        shares -= centre[:, None]
        shares *= 1 / len(self.experiment)
        return np.asarray(shares)

    def _mean(self, value: Array, shares: Array, history_shares: Array | None = None) -> Mean:
        """A mean on the outcome's origin, with rows' shares summed within clusters. A cluster may span both samples."""
        value = value + self.origin
        clusters = joined_clusters(self.experiment, self.history)
        if clusters is None:
            return Mean(value=value, shares=shares, history_shares=history_shares)
        n, count = len(self.experiment), int(clusters.max()) + 1
        sums = cluster_sums(shares, clusters[:n], count)
        if history_shares is not None:
            sums += cluster_sums(history_shares, clusters[n:], count)
        return Mean(value=value, shares=sums)

    @property
    def _restoring(self) -> tuple[Array | float, Array | float]:
        """What the experiment's residuals and the history's are multiplied by in a variance."""
        return 1.0, 1.0


def _shares(scores: Array) -> Array:
    """Each row's share in the error of the scores' mean."""
    return np.asarray((scores - row_means(scores)[:, None]) * (1 / scores.shape[1]))
