"""The chance of each class at a point: of each action under the logger, or of being a target and not a logged row.

Three regressions of the classes' indicators are combined by a multinomial logit, which is fitted to their left-out
predictions. A share of the rows may ignore the point altogether, as when a logger explores.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sim.arrays import Array
from sim.policy.learners.regressions.base import Regression, out_of_sample
from sim.policy.learners.regressions.process import Kernel, Process
from sim.policy.learners.regressions.ridge import ridges
from sim.policy.learners.regressions.trees import Trees

_MOST_ROWS, _MOST_PAIRS = 6000, 3_000_000  # that are learned from; a pair is a row and a class
_FEWEST_ROWS = 10
_TUNING_ROWS = 480
_TREE_PAIRS, _LEAF = 12, 3
_SMOOTHING = 0.05  # is added to the trees' shares, before their logarithm is taken
_PRIOR_SD = 20.0  # of a slope
_EVIDENCE = 5.0  # the gain in log likelihood below which the classes are taken not to depend on the point


class Classifier:
    """Learns from the first rows of standardised points (rows, dim) and labels (rows,), which are in random order."""

    def __init__(self, points: Array, labels: Array, classes: int) -> None:
        self.shares = np.bincount(labels, minlength=classes) / len(labels)
        self.least = 1 / (2 * len(labels))  # no chance is smaller: the rows could not show it
        self.regressions: list[Regression] = []
        rows = min(len(labels), _MOST_ROWS, _MOST_PAIRS // classes)
        points, labels = points[:rows], labels[:rows]
        if rows < _FEWEST_ROWS or self.shares.max() == 1:
            return
        indicators = (labels[:, None] == np.arange(classes)) - self.shares
        regressions: list[Regression] = [
            Trees(points, labels, pairs=_TREE_PAIRS, leaf=_LEAF, classes=classes),
            Process(Kernel.tuned([points], [indicators], _TUNING_ROWS), points, indicators),
            *ridges([points], [indicators]),
        ]
        terms = self._terms([regression.left_out(rows).mean for regression in regressions])
        best = self._most_likely(terms, labels)
        if -best.fun * rows - np.log(self.shares[labels]).sum() > _EVIDENCE:
            self.regressions = regressions
            self.slopes, self.ignoring = best.x[:-1], best.x[-1]

    def chances(self, points: Array, *, own: bool = False) -> Array:
        """(points, classes). With `own`, the points are the first of those learned from, and none counts for itself."""
        if not self.regressions:
            return np.tile(self.shares.clip(self.least), (len(points), 1))
        places = np.arange(len(points) if own else 0)
        terms = self._terms([out_of_sample(regression, points, places).mean for regression in self.regressions])
        following = softmax(terms @ self.slopes + np.log(self.shares.clip(self.least)), axis=1)
        return np.asarray(((1 - self.ignoring) * following + self.ignoring * self._even).clip(self.least))

    @property
    def _even(self) -> Array:
        """Equal chances for the classes that occur."""
        return np.asarray((self.shares > 0) / np.count_nonzero(self.shares))

    def _terms(self, means: list[Array]) -> Array:
        """(points, classes, terms), from the regressions' means."""
        trees, process, ridge = means
        log_shares = np.broadcast_to(np.log(self.shares + _SMOOTHING), trees.shape)
        return np.stack([np.log(trees + _SMOOTHING) - log_shares, trees - self.shares, process, ridge, log_shares], -1)

    def _most_likely(self, terms: Array, labels: Array) -> Any:
        """The optimiser's result: the slopes, and last the share of rows that ignore the point."""
        rows = np.arange(len(labels))
        offset, even = np.log(self.shares.clip(self.least)), self._even[labels]
        taken_terms = terms[rows, labels]
        flat_terms = terms.reshape(-1, terms.shape[-1])

        def loss_and_slope(parameters: Array) -> tuple[float, Array]:
            slopes, ignoring = parameters[:-1], parameters[-1]
            following = softmax((flat_terms @ slopes).reshape(len(labels), -1) + offset, axis=1)
            taken = following[rows, labels]
            chance = (1 - ignoring) * taken + ignoring * even
            followed = (1 - ignoring) * taken / chance
            pull = slopes / _PRIOR_SD**2
            slope = pull - followed @ taken_terms + (following * followed[:, None]).ravel() @ flat_terms
            loss = pull @ slopes / 2 - np.log(chance).sum()
            return loss / len(labels), np.append(slope, np.sum((taken - even) / chance)) / len(labels)

        bounds = [(0, None)] * 4 + [(None, None), (self.least, 0.9)]
        start = np.array([0.3, 1, 1, 0.5, 0, 0.05])
        return minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60})
