"""Greedy, UCB and LCB: one rule with a sign."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from sim.arrays import Array


def radius(rounds: int, pulls: Array, c: float) -> Array:
    """Hoeffding's sqrt(c log T / N)."""
    return np.asarray(np.sqrt(c * log(max(rounds, 1)) / pulls))


@dataclass(frozen=True)
class Counts:
    """All that a rule needs of a log. Both arrays are (replications, arms)."""

    totals: Array
    pulls: Array
    rounds: int
    c: float

    @property
    def means(self) -> Array:
        return np.asarray(self.totals / np.maximum(self.pulls, 1))

    @property
    def radii(self) -> Array:
        """Of arms with data."""
        return radius(self.rounds, np.maximum(self.pulls, 1), self.c)


@dataclass(frozen=True)
class Table:
    """An online bandit's rewards (replications, rounds, arms), drawn in advance."""

    rewards: Array
    c: float

    def play(self, rule: Callable[[Counts], Array]) -> Array:
        """Reveal the chosen rewards only, after one pull of each arm. Returns each arm's pulls."""
        size, rounds, arms = self.rewards.shape
        totals, pulls, each = np.zeros((size, arms)), np.zeros((size, arms)), np.arange(size)
        for now in range(rounds):
            arm = now if now < arms else rule(Counts(totals, pulls, now, self.c))
            totals[each, arm] += self.rewards[each, now, arm]
            pulls[each, arm] += 1
        return pulls


@dataclass(frozen=True)
class Confidence:
    """Maximise Q + sign · radius: UCB at 1, greedy at 0, LCB at −1. Only UCB picks an arm without data."""

    sign: float

    def choose(self, counts: Counts) -> Array:
        unseen = np.inf if self.sign > 0 else -np.inf
        return np.asarray(np.where(counts.pulls, counts.means + self.sign * counts.radii, unseen).argmax(axis=1))

    def __call__(self, data: Counts | Table) -> Array:
        return data.play(self.choose) if isinstance(data, Table) else self.choose(data)
