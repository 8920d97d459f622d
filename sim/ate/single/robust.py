"""The robust recipe's means: the paper's scores, with fits and variances that small and uneven samples can bear."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sim.arrays import Array
from sim.ate.combining.means import ArmMeans, Mean
from sim.ate.combining.shape import MeanErrors, Shape
from sim.ate.single import regressions
from sim.ate.single.outcomes import LeastSquares
from sim.ate.single.regressions import OWN_COEFFICIENT, ArmFit, HistoryFit
from sim.ate.single.residuals import Precision, Residuals
from sim.ate.single.rows import cluster_sums, row_means
from sim.ate.single.scores import Scores

UNITS_PER_SLOPE = 10  # that the smaller arm needs for slopes of its own and a fitted propensity: the usual rule


@dataclass(frozen=True, kw_only=True, eq=False)
class RobustScores(Scores):
    """`Scores`, where the arms share their slopes if they must, and the means come with the shape of their errors."""

    @cached_property
    def means(self) -> ArmMeans:
        """The doubly robust means."""
        treated, control = self._arm_values
        history = row_means(self._history_fit.on_experiment) + np.vecdot(self._mu, self._history_residual)
        errors = self._errors(np.stack([treated, control, history]))
        return ArmMeans.of(
            treated=self._treated_mean,
            control=self._mean(control, self._experiment_shares(self._m0, self._arms.l0)),
            history=self._history_mean(history),
            df=self._most_df(errors),
            overlap=self.overlap.sufficient if self.recipe.reweights else True,
            errors=errors,
        )

    def efficient(self) -> tuple[Array, Array, Shape]:
        """SPE or, where the samples cannot bear its separate fits, the weighted estimate of least variance."""
        weight = self.base.mse_optimal_weight(0.0)
        estimate, se = self.base.estimate(weight), self.base.se(weight)
        ample = self.has_own_slopes & ~self._history_has_gaps
        if ample.any():
            with np.errstate(divide="ignore", invalid="ignore"):  # in the replications that are not ample
                pooled_estimate, pooled_se, _ = super().efficient()
            estimate, se = np.where(ample, pooled_estimate, estimate), np.where(ample, pooled_se, se)
        return estimate, se, self.base.shape(weight)

    # How much the experiment can bear.

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        """Whether each row or cluster has treated rows, and whether it has controls."""
        clusters = self.experiment.clusters
        if clusters is None:
            return self.treated, ~self.treated
        count = int(clusters.max()) + 1
        return cluster_sums(self.treated, clusters, count) > 0, cluster_sums(~self.treated, clusters, count) > 0

    @cached_property
    def has_large_arms(self) -> Array:
        """Whether the smaller arm has enough rows, or clusters, for the number of covariates."""
        in_smaller_arm = np.minimum(*(np.count_nonzero(units, axis=1) for units in self._units))
        return np.asarray(in_smaller_arm >= UNITS_PER_SLOPE * (self._rank - 1))

    @cached_property
    def has_own_slopes(self) -> Array:
        """Whether each arm gets its own slopes: it is large, and has two rows or more of every level."""
        able = self.has_large_arms
        if isinstance(self._model, LeastSquares) and able.any():
            for arm in (self._model.fits["treated"], self._model.fits["control"]):
                able = able & (arm.rank == self._rank) & (arm.row_leverage.max(axis=1) < OWN_COEFFICIENT)
        return able

    @cached_property
    def _rank(self) -> Array:
        """The number of coefficients that the whole experiment determines."""
        if not isinstance(self._model, LeastSquares):
            return np.full(len(self.treated), self.coefficients)
        return self._model.rank("treated", "control")

    @cached_property
    def _history_has_gaps(self) -> Array:
        if not isinstance(self._model, LeastSquares):
            return np.zeros(len(self.treated), bool)
        return np.asarray(self._model.fits["history"].rank < self._model.rank("treated", "control", "history"))

    @cached_property
    def propensity(self) -> Array:
        """As given, or fitted. In small arms a fit would only add noise, so there it is the treated share."""
        if self.given_propensity is not None:
            return np.asarray(self.given_propensity)
        share = self.treated.mean(axis=1, keepdims=True)
        if not self.has_large_arms.any():
            return np.asarray(share)
        return np.asarray(np.where(self.has_large_arms[:, None], self._fitted_propensity, share))

    # The fits.

    @cached_property
    def _inverse_chances(self) -> tuple[Array, Array]:
        """a / (n p) and (1 − a) / (n (1 − p))."""
        n = len(self.experiment)
        return self.treated / (n * self.propensity), ~self.treated / (n * (1 - self.propensity))

    @cached_property
    def _mu(self) -> Array:
        """The density ratio over the history's rows."""
        return np.asarray(self.overlap.ratio / len(self.history))

    @cached_property
    def _target(self) -> Array:
        """The experiment's mean of (1, s)."""
        return np.asarray(np.insert(self.experiment.covariates.mean(axis=2), 0, 1.0, axis=1))

    @cached_property
    def _arms(self) -> ArmFit:
        model = self._model
        w1, w0 = self._inverse_chances
        if not isinstance(model, LeastSquares):  # a held-out residual is not shrunk, so it has no leverage
            m1, m0 = model.predict("treated"), model.predict("control")
            return ArmFit(m1=m1, m0=m0, l1=w1, l0=w0, leverage=np.zeros(w1.shape))

        def own() -> ArmFit:
            return regressions.own_slopes(model.fits["treated"], model.fits["control"], w1, w0, self._target)

        if self.has_own_slopes.all():
            return own()
        shared = regressions.shared_slopes(self.experiment, self.treated, w1, w0, self._target)
        return own().where(self.has_own_slopes, shared) if self.has_own_slopes.any() else shared

    @cached_property
    def _history_fit(self) -> HistoryFit:
        if not isinstance(self._model, LeastSquares):
            on_experiment, on_history = self._model.predict_both("history")
            return HistoryFit(
                on_experiment=on_experiment, on_history=on_history, weights=self._mu, leverage=np.zeros(self._mu.shape)
            )
        treated, control = self._arm_values
        untreated = replace(
            self.experiment, outcome=self.experiment.outcome - (treated - control)[:, None] * self.treated
        )
        history = self._model.fits["history"]
        return regressions.history_fit(history, untreated, self._mu, self._target, self._history_has_gaps)

    @cached_property
    def _m1(self) -> Array:
        return self._arms.m1

    @cached_property
    def _m0(self) -> Array:
        return self._arms.m0

    @cached_property
    def _mh(self) -> tuple[Array, Array]:
        return self._history_fit.on_experiment, self._history_fit.on_history

    # The means and their errors.

    @cached_property
    def _arm_values(self) -> tuple[Array, Array]:
        w1, w0 = self._inverse_chances
        return row_means(self._m1) + np.vecdot(w1, self._residual), row_means(self._m0) + np.vecdot(w0, self._residual)

    @cached_property
    def _treated_mean(self) -> Mean:
        treated, _ = self._arm_values
        return self._mean(treated, self._experiment_shares(self._m1, self._arms.l1))

    def _history_mean(self, value: Array) -> Mean:
        fit = self._history_fit
        weights: Array | float = 0.0
        if fit.filled is not None:  # the treated among the rows that stand in had the estimated effect taken out
            weights = fit.filled - np.vecdot(fit.filled, self.treated)[:, None] * (self._arms.l1 - self._arms.l0)
        shares = self._experiment_shares(fit.on_experiment, weights)
        return self._mean(value, shares, fit.weights * self._history_residuals.restored)

    def _experiment_shares(self, fitted: Array, weights: Array | float) -> Array:
        """Each row's share in a mean's error: through its covariates, and through its noise."""
        through_covariates = (fitted - row_means(fitted)[:, None]) / len(self.experiment)
        return np.asarray(through_covariates + weights * self._residuals.restored)

    @property
    def _restoring(self) -> tuple[Array | float, Array | float]:
        return self._residuals.restoring, self._history_residuals.restoring

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(values=self._residual, leverage=self._arms.leverage, clusters=self.experiment.clusters)

    @cached_property
    def _history_residuals(self) -> Residuals:
        """A row that is alone in its level has no residual, so it is given a typical one."""
        values, leverage = self._history_residual, self._history_fit.leverage
        alone = leverage > OWN_COEFFICIENT
        if alone.any():
            typical = np.sqrt(np.vecdot(values, values) / np.maximum((1 - leverage).sum(axis=1), 1))
            values, leverage = np.where(alone, typical[:, None], values), np.where(alone, 0, leverage)
        return Residuals(values=values, leverage=leverage, clusters=self.history.clusters)

    def _errors(self, values: Array) -> MeanErrors:
        """`values` holds the three means. The history's skew is left out: it may be another population's."""
        whole_history = np.ones(self.history.outcome.shape, bool)
        precisions: list[Precision] = [
            self._residuals.precision(self._arms.l1, self.treated),
            self._residuals.precision(self._arms.l0, ~self.treated),
            self._history_residuals.precision(self._history_fit.weights, whole_history),
        ]
        outcome = self.experiment.outcome
        least, most = outcome.min(axis=1), outcome.max(axis=1)
        two_valued = ((outcome == least[:, None]) | (outcome == most[:, None])).all(axis=1)
        binary_skew = least + most - 2 * np.clip(values, least, most)  # 1 − 2 p, which needs no events to estimate
        return MeanErrors(
            variance=np.stack([each.variance for each in precisions]),
            unit_variance=np.stack([each.unit_variance for each in precisions]),
            df=np.stack([each.df for each in precisions]),
            skew=np.where(two_valued, binary_skew, self._residuals.skew),
            two_valued=two_valued,
        )

    def _most_df(self, errors: MeanErrors) -> Array:
        """The arms' degrees of freedom add up only so far as their residuals are independent."""
        with_treated, with_controls = self._units
        coefficients = np.where(self.has_own_slopes, 2 * self._rank, self._rank + 1)
        units = np.count_nonzero(with_treated | with_controls, axis=1)
        df = np.maximum(np.minimum(len(self.experiment) - coefficients, units - 2), 1)
        if not self.has_own_slopes.all():  # through shared slopes, each arm's outcomes enter the other's mean
            contrast = self._arms.l1 - self._arms.l0
            by_arm = [self._residuals.precision(contrast * arm, arm).df for arm in (self.treated, ~self.treated)]
            df = np.where(self.has_own_slopes, df, np.minimum(df, sum(by_arm)))
        arms_share_clusters = (with_treated & with_controls).any(axis=1)
        of_treated, of_controls, _ = errors.df
        return np.asarray(np.where(arms_share_clusters, np.minimum(df, np.maximum(of_treated, of_controls)), df))
