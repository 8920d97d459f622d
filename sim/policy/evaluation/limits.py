"""What an action costs, and where it cannot be taken."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.nearby import Placement
from sim.policy.learners.ordering import spaced

_MOST_TARGETS = 1000  # that lend their available actions to logged rows
_NEAREST = 5  # a logged row borrows from one of so many
_CHUNK = 2000


@dataclass(frozen=True)
class Limits:
    """The costs of the actions, and which of them each of some rows may get."""

    cost: Array  # (arms,), in the rewards' units
    available: Array | None = None  # (rows, arms); without it, every action is

    def at(self, rows: Array | slice) -> "Limits":
        """The limits of some of the rows."""
        return self if self.available is None else replace(self, available=self.available[rows])

    def apply(self, assessment: Assessment) -> Assessment:
        """The assessment net of the costs, with the unavailable actions ruled out.

        Where that leaves a row none that the learner would take, its available actions count as equally uncertain.
        """
        width = assessment.width
        if self.available is not None:
            width = np.where(self.available, width, np.inf)
            stuck = np.isinf(width).all(axis=1)
            width[stuck] = np.where(self.available[stuck], 0, np.inf)
        return replace(assessment, estimate=assessment.estimate - self.cost, width=width)

    def lent(self, targets: Array, contexts: Array, place: Placement) -> "Limits":
        """The limits that logged contexts would have as targets: each gets those of a target near it, at random."""
        if self.available is None:
            return self
        rng = np.random.default_rng(0)
        lenders = spaced(len(targets), _MOST_TARGETS)
        points, nearest = place(targets[lenders]), min(_NEAREST, int(np.sqrt(len(lenders))))
        borrowed = []
        for start in range(0, len(contexts), _CHUNK):
            distances = cdist(place(contexts[start : start + _CHUNK]), points)
            distances += 1e-6 * rng.random(distances.shape)  # breaks ties
            candidates = np.argpartition(distances, nearest - 1, axis=1)[:, :nearest]
            borrowed.append(rng.permuted(candidates, axis=1)[:, 0])
        return self.at(lenders[np.concatenate(borrowed)])
