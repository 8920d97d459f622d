"""The logger's chance of each action at any context, as the log shows it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.regressions.classifier import Classifier


@dataclass(frozen=True)
class Habits:
    """A classifier of the logged actions."""

    log: Arranged
    classifier: Classifier  # it speaks of the arranged log's points and arms

    @classmethod
    def of(cls, log: Arranged) -> Self:
        """Learn the habits."""
        return cls(log, Classifier(log.points, log.actions, log.arms))

    def held_out(self) -> Array:
        """The chances (held rows, arms) at the log's first rows, each fitted without itself."""
        chances = self.classifier.chances(self.log.points[: self.log.held_rows], own=True)
        return np.asarray(chances[:, self.log.new_arms])

    def __call__(self, contexts: Array) -> Array:
        """The chances (contexts, arms), with the arms in their given order."""
        return np.asarray(self.classifier.chances(self.log.place(contexts))[:, self.log.new_arms])
