"""How far the history's covariates cover the experiment's, and the weights that make up the difference."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.ate.single import linear
from sim.ate.single.rows import Rows, joined_covariates

LEAST_COVERED = 0.5  # the share of the experiment's population that the history must reach
LEAST_EFFECTIVE = 10  # effective history rows, unless the history is shorter than twice this
_CHANCE_LIMITS = (1e-100, 1 - 1e-12)  # keep the odds and their logarithm finite


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """π(s) is the chance that a row with covariates s is the experiment's rather than the history's."""

    pi: Array | float  # on the experiment's rows
    history_pi: Array | float  # on the history's rows
    experiment_rows: int
    history_shape: tuple[int, ...]  # (replications, rows)

    @classmethod
    def of(cls, experiment: Rows, history: Rows, *, reweight: bool) -> Self:
        """Fit π by logistic regression or, without `reweight`, take it to be constant."""
        n, rows = len(experiment), len(experiment) + len(history)
        shape = history.outcome.shape
        if not reweight:
            return cls(pi=n / rows, history_pi=n / rows, experiment_rows=n, history_shape=shape)
        in_experiment = np.tile(np.arange(rows) < n, (len(experiment.outcome), 1))
        _, chances = linear.logistic(joined_covariates(experiment, history), in_experiment)
        chances = np.clip(chances, *_CHANCE_LIMITS)
        return cls(pi=chances[:, :n], history_pi=chances[:, n:], experiment_rows=n, history_shape=shape)

    @cached_property
    def _odds(self) -> Array:
        return np.broadcast_to(self.history_pi / (1 - self.history_pi), self.history_shape)

    @cached_property
    def ratio(self) -> Array:
        """mu, the density ratio of the experiment's covariates to the history's, on the history's rows."""
        return np.asarray(self._odds / self._odds.mean(axis=1, keepdims=True))

    @cached_property
    def effective_rows(self) -> Array:
        """The number of equally weighted rows that the weighted history is worth (Kish's)."""
        return np.asarray(self.history_shape[1] ** 2 / np.vecdot(self.ratio, self.ratio))

    @cached_property
    def covered(self) -> Array:
        """The share of the experiment's population within the history's support: Σ odds / n."""
        return np.asarray(np.minimum(self._odds.sum(axis=1) / self.experiment_rows, 1))

    @property
    def sufficient(self) -> Array:
        """Whether the history may be borrowed from."""
        enough_rows = self.effective_rows >= min(LEAST_EFFECTIVE, self.history_shape[1] / 2)
        return enough_rows & (self.covered >= LEAST_COVERED)
