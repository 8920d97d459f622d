"""A batch of single-stage experiments with their histories. A user's data is a batch of one."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.means import ArmMeans
from sim.ate.combining.shape import Shape
from sim.ate.prognostic.adjustment import PrognosticScores
from sim.ate.recipe import Recipe
from sim.ate.single.robust import RobustScores
from sim.ate.single.rows import Rows
from sim.ate.single.scores import Scores
from sim.errors import require


@dataclass(frozen=True)
class Samples:
    """What an estimator gets from a `Trial`: an experiment of n rows and a history of N, for each replication.

    Covariates should be of order 1, because the regressions use normal equations.

    Attributes:
        covariates: The experiment's, (replications, columns, n).
        treated: Whether each of its rows was treated, (replications, n).
        outcome: Its outcomes, (replications, n).
        history_covariates: The history's, (replications, columns, N).
        history_outcome: Its outcomes, (replications, N).
        propensity: The chance of treatment, as (replications, n) or a number. None means that it is to be fitted.
        clusters, history_clusters: Each row's cluster, as (n,) and (N,) codes from 0 that both share; or None.
        rank: The number of coefficients in a regression, if some columns are collinear.
        origin: What has been subtracted from all outcomes, to limit rounding error.
        features: A table of the n + N rows, such as a data frame, that a learner sees in place of the covariates.

    Example:
        >>> from sim.ate import Trial
        >>> data, _ = Trial(n=48, history_ratio=2).sample(np.random.default_rng(0), 5)
        >>> data.outcome.shape, data.history_outcome.shape
        ((5, 48), (5, 96))
        >>> data.means(Recipe()).covariance.shape
        (5, 3, 3)
    """

    covariates: Array
    treated: Array
    outcome: Array
    history_covariates: Array
    history_outcome: Array
    propensity: Array | float | None = None
    clusters: Array | None = field(default=None, metadata={"shared": True})
    history_clusters: Array | None = field(default=None, metadata={"shared": True})
    rank: int | None = None
    origin: float = 0.0
    features: Any = field(default=None, metadata={"shared": True})
    _scores: dict[object, Scores] = field(default_factory=dict, init=False, repr=False)

    @property
    def n(self) -> int:
        """The experiment's rows."""
        return int(self.outcome.shape[-1])

    @property
    def coefficients(self) -> int:
        """The number of coefficients in one linear regression, with its intercept."""
        return int(self.rank or self.covariates.shape[1] + 1)

    @property
    def df(self) -> int:
        """The paper's degrees of freedom: rows less both arms' coefficients, and at most clusters less 2."""
        of_rows = self.n - 2 * self.coefficients
        if self.clusters is None:
            return of_rows
        return min(of_rows, len(np.unique(self.clusters)) - 2)

    def scores(self, recipe: Recipe) -> Scores:
        """The recipe's fits, made once for all estimators."""
        require(not recipe.exogenous, "exogenous", recipe.exogenous, "left out, since these data are not sequential")
        key = recipe.key
        if key not in self._scores and recipe.learns_from_history:
            plain = self.scores(replace(recipe, learner=None))
            self._scores[key] = PrognosticScores.of(plain) if self.covariates.shape[1] else plain
        if key not in self._scores:
            kind = RobustScores if recipe.robust else Scores
            self._scores[key] = kind(
                experiment=Rows(covariates=self.covariates, outcome=self.outcome, clusters=self.clusters),
                history=Rows(
                    covariates=self.history_covariates, outcome=self.history_outcome, clusters=self.history_clusters
                ),
                treated=self.treated,
                given_propensity=self.propensity,
                coefficients=self.coefficients,
                df=self.df,
                origin=self.origin,
                features=self.features,
                recipe=recipe,
            )
        return self._scores[key]

    def means(self, recipe: Recipe) -> ArmMeans:
        """The doubly robust means of the treated, the controls and the history."""
        return self.scores(recipe).means

    def base(self, recipe: Recipe) -> BaseEstimates:
        """The recipe's estimand of those means."""
        return self.scores(recipe).base

    def efficient(self, recipe: Recipe) -> tuple[Array, Array, Shape]:
        """SPE's estimate, its standard error and its shape."""
        return self.scores(recipe).efficient()
