"""The robust recipe's linear fits, and the weight that each outcome has in the means made from them.

A doubly robust mean is linear in the outcomes: it is Σ l r, where l is the inverse-probability weight plus what the
regression adds to bring the weighted covariates to the experiment's mean. In small samples that addition is large,
and a variance that leaves it out is too small.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.ate.single import linear
from sim.ate.single.rows import Rows, cluster_sums

OWN_COEFFICIENT = 0.99  # a row with more leverage has a coefficient to itself, and no residual to speak of
_FAINT = 1e-6  # the weight of rows that should only settle what the others leave open


@dataclass(frozen=True, eq=False)
class Regression:
    """Least squares on the `used` rows of a sample. `equations` are as `linear.normal_equations` gives them."""

    rows: Rows
    used: Array
    equations: Array

    @classmethod
    def of(cls, rows: Rows, used: Array | None = None) -> Self:
        """Fit the rows that are `used`; by default, all."""
        if used is None:
            used = np.ones(rows.outcome.shape, bool)
        return cls(rows, used, linear.normal_equations(rows.covariates, rows.outcome, used))

    @cached_property
    def _solution(self) -> tuple[Array, Array]:
        return linear.solve(self.equations)

    @property
    def coefficients(self) -> Array:
        """(replications, 1 + columns)."""
        return self._solution[0]

    @property
    def rank(self) -> Array:
        """The number of coefficients that the rows determine."""
        return rank_of(self._solution[1])

    @cached_property
    def row_leverage(self) -> Array:
        """How much of each row's noise its own fit absorbs; 0 for a row that is not used."""
        return np.asarray(self.used * linear.leverage(self.rows.covariates, self._solution[1]))

    @property
    def leverage(self) -> Array:
        """The same or, in a cluster, that of the cluster's summed noise."""
        clusters = self.rows.clusters
        if clusters is None:
            return self.row_leverage
        count = int(clusters.max()) + 1
        sizes = cluster_sums(self.used, clusters, count)
        totals = cluster_sums(self.rows.covariates * self.used[:, None], clusters, count)
        centres = totals / np.maximum(sizes, 1)[:, None]
        of_clusters = sizes * linear.leverage(centres, self._solution[1])
        return np.asarray(self.used * of_clusters[:, clusters])

    def correction(self, weights: Array, target: Array) -> Array:
        """The coefficients of the linear function that, added to `weights`, brings Σ weights · (1, s) to `target`."""
        equations = self.equations.copy()
        equations[:, -1, 0] = target[:, 0] - weights.sum(axis=1)
        equations[:, -1, 1:] = target[:, 1:] - np.vecdot(self.rows.covariates, weights[:, None])
        coefficients, _ = linear.solve(equations)
        return coefficients

    def balanced(self, weights: Array, target: Array) -> Array:
        """The outcomes' weights in: the fit at `target`, plus Σ weights · residuals."""
        return np.asarray(weights + self.used * linear.predict(self.rows.covariates, self.correction(weights, target)))


def rank_of(factors: Array) -> Array:
    """The number of columns that `linear.solve` kept."""
    return np.asarray(np.count_nonzero(factors.diagonal(axis1=1, axis2=2), axis=1))


@dataclass(frozen=True, kw_only=True)
class ArmFit:
    """An outcome model of the experiment. Each array is (replications, rows)."""

    m1: Array  # the fitted outcome under treatment
    m0: Array  # and without it
    l1: Array  # each outcome's weight in the treated mean
    l0: Array  # and in the control mean
    leverage: Array

    def where(self, chosen: Array, other: Self) -> Self:
        """This fit in the chosen replications, and the other in the rest."""
        fields = {name: np.where(chosen[:, None], mine, getattr(other, name)) for name, mine in vars(self).items()}
        return replace(self, **fields)


def own_slopes(treated: Regression, control: Regression, w1: Array, w0: Array, target: Array) -> ArmFit:
    """A regression in each arm. w1 and w0 are the inverse-probability weights, and `target` the mean of (1, s)."""
    covariates = treated.rows.covariates
    return ArmFit(
        m1=linear.predict(covariates, treated.coefficients),
        m0=linear.predict(covariates, control.coefficients),
        l1=treated.balanced(w1, target),
        l0=control.balanced(w0, target),
        leverage=treated.leverage + control.leverage,
    )


def shared_slopes(experiment: Rows, treated: Array, w1: Array, w0: Array, target: Array) -> ArmFit:
    """One regression on the treatment and the covariates, for arms that cannot each fit all the slopes."""
    columns = np.concatenate([treated[:, None], experiment.covariates], axis=1)
    both = Regression.of(replace(experiment, covariates=columns))
    effect = both.coefficients[:, 1:2]
    m0 = linear.predict(columns, both.coefficients) - effect * treated
    return ArmFit(
        m1=m0 + effect,
        m0=m0,
        l1=both.balanced(w1, np.insert(target, 1, 1.0, axis=1)),
        l0=both.balanced(w0, np.insert(target, 1, 0.0, axis=1)),
        leverage=both.leverage,
    )


@dataclass(frozen=True, kw_only=True)
class HistoryFit:
    """An outcome model of the history."""

    on_experiment: Array  # (replications, n): the fitted outcome
    on_history: Array  # (replications, N)
    weights: Array  # (replications, N): each of the history's outcomes' weight in its mean
    leverage: Array  # (replications, N)
    filled: Array | None = None  # (replications, n): the same weights for the experiment's rows, if any stand in


def history_fit(history: Regression, experiment: Rows, mu: Array, target: Array, gaps: Array) -> HistoryFit:
    """The history's regression. `mu` holds its rows' weights, and `experiment` has the effect taken out.

    In the replications with `gaps`, the history lacks something that the experiment has, such as a level. There the
    experiment's rows join the regression, too faintly to move any coefficient that the history determines.
    """
    faintness = np.where(gaps, _FAINT, 0.0)[:, None]
    filled = None
    if gaps.any():
        equations = history.equations + faintness[:, None] * Regression.of(experiment).equations
        history = Regression(history.rows, history.used, equations)
    correction = history.correction(mu, target)
    if gaps.any():
        filled = faintness * linear.predict(experiment.covariates, correction)
    return HistoryFit(
        on_experiment=linear.predict(experiment.covariates, history.coefficients),
        on_history=linear.predict(history.rows.covariates, history.coefficients),
        weights=mu + linear.predict(history.rows.covariates, correction),
        leverage=history.leverage,
        filled=filled,
    )
