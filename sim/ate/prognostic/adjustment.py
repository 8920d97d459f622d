"""Prognostic adjustment: the history's prediction joins the experiment's covariates, or takes their place.

In a randomised experiment any function of the covariates may adjust the estimate, so the history's bias cannot reach
tau_e (Schuler et al. 2022; Karlsson et al. 2024). A poor model costs only precision.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sim.arrays import Array
from sim.ate.combining.shape import Shape
from sim.ate.prognostic.additive import Prognosis, prognosis
from sim.ate.single import linear
from sim.ate.single.overlap import Overlap
from sim.ate.single.regressions import HistoryFit, Regression
from sim.ate.single.robust import RobustScores
from sim.ate.single.rows import Rows
from sim.ate.single.scores import Scores

_MARGIN = 3  # over n: the share of the variance that the prediction must save, since chance alone saves about 1 / n
_ABOVE_ZERO = 1e-300


@dataclass(frozen=True, kw_only=True, eq=False)
class PrognosticScores(RobustScores):
    """`RobustScores` on the covariates that `helpful_columns` keeps. The history's outcome model is the learned one."""

    plain: Scores  # the fits to the covariates as they were given
    predicted: Prognosis

    @classmethod
    def of(cls, plain: Scores) -> "PrognosticScores":
        """Learn from the history of `plain`, and adjust its experiment."""
        predicted = prognosis(plain.experiment, plain.history)
        centre = predicted.on_experiment.mean(axis=1, keepdims=True)
        spread = predicted.on_experiment.std(axis=1, keepdims=True) + _ABOVE_ZERO
        score = (predicted.on_experiment - centre) / spread
        columns = np.concatenate([plain.experiment.covariates, score[:, None]], axis=1)
        kept = helpful_columns(replace(plain.experiment, covariates=columns), plain.treated)
        unused = np.zeros((*kept.shape, len(plain.history)))  # the history has no linear model here
        return cls(
            experiment=replace(plain.experiment, covariates=np.where(kept[:, :, None], columns, 0)),
            history=replace(plain.history, covariates=unused),
            treated=plain.treated,
            given_propensity=plain.given_propensity,
            coefficients=plain.coefficients,
            df=plain.df,
            origin=plain.origin,
            features=None,
            recipe=plain.recipe,
            plain=plain,
            predicted=predicted,
        )

    @cached_property
    def overlap(self) -> Overlap:
        """The history is reweighted on all the covariates, whichever of them adjust the experiment."""
        return self.plain.overlap

    @cached_property
    def _history_fit(self) -> HistoryFit:
        return HistoryFit(
            on_experiment=self.predicted.on_experiment,
            on_history=self.predicted.on_history,
            weights=self._mu,
            leverage=np.zeros(self._mu.shape),
        )

    def efficient(self) -> tuple[Array, Array, Shape]:
        """The weighted estimate of least variance, which is SPE's counterpart."""
        weight = self.base.mse_optimal_weight(0.0)
        return self.base.estimate(weight), self.base.se(weight), self.base.shape(weight)


def helpful_columns(experiment: Rows, treated: Array) -> Array:
    """Which columns to keep, as (replications, columns): the covariates, the prediction that follows them, or both.

    The choice is the one with the least expected variance of the effect: the residual variance, times what chance
    imbalance in that many columns adds. The covariates alone win a close contest.
    """
    is_prediction = np.arange(experiment.covariates.shape[1]) == experiment.covariates.shape[1] - 1
    choices = np.stack([~is_prediction, is_prediction, np.ones_like(is_prediction)])
    variances = []
    for choice in choices:
        columns = np.concatenate([treated[:, None], experiment.covariates[:, choice]], axis=1)
        fit = Regression.of(replace(experiment, covariates=columns))
        residuals = experiment.outcome - linear.predict(columns, fit.coefficients)
        df = len(experiment) - fit.rank
        variances.append(np.where(df > 1, np.vecdot(residuals, residuals) / np.maximum(df * (df - 1), 1), np.inf))
    variances[0] /= 1 + _MARGIN / len(experiment)
    return np.asarray(choices[np.argmin(variances, axis=0)])
