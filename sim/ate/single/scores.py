"""Doubly robust scores of a single-stage experiment and its history, and the estimates made from them.

m1, m0 and mh regress the outcome r in the treated arm, the control arm and the history; p is the
propensity; mu is the density ratio of experiment to history covariates.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.recipe import Recipe
from sim.ate.single import linear
from sim.ate.single.outcomes import CrossFitted, LeastSquares, cluster_sums

if TYPE_CHECKING:
    from sim.ate.single.samples import Samples

LEAST_COVERED = 0.5  # the share of the experiment's population that the history must reach
LEAST_EFFECTIVE = 10  # effective history rows, unless the history is shorter than twice this
_TINY = 1e-12


class Scores:
    """The fits of one recipe to one batch of samples."""

    def __init__(self, samples: "Samples", recipe: Recipe) -> None:
        self.samples, self.recipe = samples, recipe
        fits_means = recipe.learner is None or not samples.covariates.shape[1]
        self.model = LeastSquares(samples) if fits_means else CrossFitted(samples, recipe.learner)
        self.m1, self.m0 = self.model.predict("treated")[0], self.model.predict("control")[0]
        self.mh, own = self.model.predict("history")
        self.residual = samples.outcome - np.where(samples.treated, self.m1, self.m0)
        self.history_residual = samples.history_outcome - own

    @cached_property
    def _propensity_fit(self) -> tuple[Array, Array]:
        return linear.logistic(self.samples.covariates, self.samples.treated)

    @cached_property
    def propensity(self) -> Array:
        given = self.samples.propensity
        return np.asarray(np.clip(self._propensity_fit[1], _TINY, 1 - _TINY) if given is None else given)

    @cached_property
    def source(self) -> tuple[Array | float, Array | float]:
        """π(s), the chance that a row with these covariates is the experiment's, on each sample's rows."""
        samples, n = self.samples, self.samples.n
        size, history = samples.history_outcome.shape
        if not self.recipe.reweights:
            return n / (n + history), n / (n + history)
        chances = linear.logistic(samples.all_covariates, np.tile(np.arange(n + history) < n, (size, 1)))[1]
        chances = np.clip(chances, 1e-100, 1 - _TINY)
        return chances[:, :n], chances[:, n:]

    @cached_property
    def _odds(self) -> Array:
        return np.broadcast_to(self.source[1] / (1 - self.source[1]), self.history_residual.shape)

    @cached_property
    def ratio(self) -> Array:
        """mu on the history's rows."""
        return np.asarray(self._odds / self._odds.mean(axis=1, keepdims=True))

    @cached_property
    def effective_rows(self) -> Array:
        return np.asarray(self.ratio.shape[1] ** 2 / np.vecdot(self.ratio, self.ratio))

    @cached_property
    def covered(self) -> Array:
        """The share of the experiment's population within the history's support: Σ odds / n."""
        return np.asarray(np.minimum(self._odds.sum(axis=1) / self.samples.n, 1))

    @cached_property
    def _inflation(self) -> tuple[Array, Array]:
        """1 / sqrt(1 − leverage), which restores a residual's variance."""
        model = self.model
        leverages = model.leverage("treated") + model.leverage("control"), model.leverage("history")
        experiment, history = (1 / np.sqrt(np.maximum(1 - leverage, 1e-8)) for leverage in leverages)
        return experiment, history

    @cached_property
    def _corrections(self) -> tuple[Array, Array]:
        """a (r − m1) / p and (1 − a)(r − m0) / (1 − p)."""
        treated = self.samples.treated
        weighted = self.residual / np.where(treated, self.propensity, 1 - self.propensity)
        of_treated = weighted * treated
        return of_treated, weighted - of_treated

    def _errors(self, experiment: Array, history: Array) -> Array:
        """Rows' shares in an error, summed within clusters. A cluster may span both samples."""
        errors, samples = np.concatenate([experiment, history], axis=1), self.samples
        if samples.clusters is None or samples.history_clusters is None:
            return errors
        clusters = np.concatenate([samples.clusters, samples.history_clusters])[: errors.shape[1]]
        return cluster_sums(errors, clusters, int(clusters.max()) + 1)

    @cached_property
    def base(self) -> BaseEstimates:
        """tau_e = mean u and tau_h = mean v − mean q, for u = psi1 − psi0, v = psi1 − mh, q = mu (r − mh)."""
        treated, control = self._corrections
        u, v = self.m1 - self.m0 + treated - control, self.m1 - self.mh + treated
        q = self.ratio * self.history_residual if self.recipe.reweights else self.history_residual
        tau_e, tau_h = _mean(u), _mean(v) - _mean(q)
        if self.recipe.robust:
            inflation, history_inflation = self._inflation
            u, v = u + (inflation - 1) * (treated - control), v + (inflation - 1) * treated
            q = q * history_inflation
        of_e, of_h = self._errors(_share(u), q[:, :0]), self._errors(_share(v), _share(q, -1))
        base = BaseEstimates.from_errors(tau_e, tau_h, of_e, of_h, self.samples.df)
        if not self.recipe.reweights:
            return base
        enough = self.effective_rows >= min(LEAST_EFFECTIVE, q.shape[1] / 2)
        return replace(base, overlap=enough & (self.covered >= LEAST_COVERED))

    @cached_property
    def spe(self) -> tuple[Array, Array]:
        """The efficient estimate under no bias, and its standard error (Li, Miao, Lu and Zhou 2023).

        With G = 1 on experiment rows, mc fitted to all controls, and k the ratio of residual variances,
        spe = (1/n) Σ G (psi1 − mc) − W (r − mc), for W = π [G (1 − a) + (1 − G) k] / [π (1 − p) + (1 − π) k].
        """
        samples, n = self.samples, self.samples.n
        control, (pi, history_pi) = ~samples.treated, self.source
        fitted = samples.coefficients if isinstance(self.model, LeastSquares) else 0
        own = np.vecdot(self.residual * control, self.residual) / (np.count_nonzero(control, axis=1) - fitted)
        historical = np.vecdot(self.history_residual, self.history_residual) / (self.history_residual.shape[1] - fitted)
        k = ((own + 1e-100) / (historical + 1e-100))[:, None]
        mc, history_mc = self.model.predict("control", "history")
        if samples.propensity is None:
            untreated = 1 / (1 + np.exp(linear.predict(samples.history_covariates, self._propensity_fit[0])))
        else:
            untreated = 1 - np.broadcast_to(samples.propensity, control.shape).mean(axis=1, keepdims=True)
        weight = pi * control / (pi * (1 - self.propensity) + (1 - pi) * k)
        noise = self._corrections[0] - weight * (samples.outcome - mc)
        history = (history_mc - samples.history_outcome) / (untreated / k + (1 - history_pi) / history_pi)
        estimate = _mean(self.m1 - mc + noise) + _mean(history) * history.shape[1] / n
        if self.recipe.robust:
            noise, history = noise * self._inflation[0], history * self._inflation[1]
        errors = self._errors(self.m1 - mc + noise - estimate[:, None], history)
        return estimate, np.sqrt(np.vecdot(errors, errors)) / n


def _mean(scores: Array) -> Array:
    """Row means. On short rows a product is several times as fast as a reduction."""
    return np.asarray(np.vecdot(scores, np.ones(scores.shape[1])) / scores.shape[1])


def _share(scores: Array, sign: int = 1) -> Array:
    """Each row's share in the error of its mean."""
    return np.asarray((scores - _mean(scores)[:, None]) * (sign / scores.shape[1]))
