"""A batch of single-stage experiments with their histories. A user's data is a batch of one."""

from dataclasses import dataclass, field, replace

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.recipe import Recipe
from sim.ate.single.scores import Scores


@dataclass(frozen=True)
class Samples:
    """Covariates should be of order 1: the regressions use normal equations."""

    covariates: Array  # (replications, columns, n)
    treated: Array  # (replications, n), boolean
    outcome: Array  # (replications, n)
    history_covariates: Array  # (replications, columns, N)
    history_outcome: Array  # (replications, N)
    propensity: Array | float | None = None  # (replications, n) or a number; None is fitted
    clusters: Array | None = field(default=None, metadata={"shared": True})  # (n,), codes from 0
    history_clusters: Array | None = field(default=None, metadata={"shared": True})  # (N,), the same codes
    rank: int | None = None  # coefficients in a regression, if some columns are collinear
    _scores: dict[object, Scores] = field(default_factory=dict, init=False, repr=False)

    @property
    def n(self) -> int:
        return int(self.outcome.shape[-1])

    @property
    def all_covariates(self) -> Array:
        """The experiment's rows, then the history's."""
        return np.concatenate([self.covariates, self.history_covariates], axis=2)

    @property
    def coefficients(self) -> int:
        return int(self.rank or self.covariates.shape[1] + 1)

    @property
    def df(self) -> int:
        rows = self.n - 2 * self.coefficients
        return int(rows if self.clusters is None else min(rows, len(np.unique(self.clusters)) - 2))

    def scores(self, recipe: Recipe) -> Scores:
        """The recipe's fits, made once for all estimators."""
        if recipe.key not in self._scores:
            # They get a copy without this cache: a cycle would keep a finished block in memory.
            self._scores[recipe.key] = Scores(replace(self), recipe)
        return self._scores[recipe.key]

    def base(self, recipe: Recipe) -> BaseEstimates:
        return self.scores(recipe).base

    def efficient(self, recipe: Recipe) -> tuple[Array, Array]:
        return self.scores(recipe).spe
