"""Greedy, UCB and LCB: one rule with a sign."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from sim.arrays import Array


def radius(rounds: int, pulls: Array, c: float) -> Array:
    """Hoeffding's confidence radius sqrt(c log T / N), for N pulls in T rounds."""
    return np.asarray(np.sqrt(c * log(max(rounds, 1)) / pulls))


@dataclass(frozen=True)
class Counts:
    """All that a rule needs of a log. Both arrays are (replications, arms)."""

    totals: Array  # of the rewards
    pulls: Array
    rounds: int  # T
    c: float  # the constant in the radius

    @property
    def means(self) -> Array:
        """Each arm's mean reward, or 0 if it has no data."""
        return np.asarray(self.totals / np.maximum(self.pulls, 1))

    @property
    def radii(self) -> Array:
        """Each arm's confidence radius. It means nothing for an arm without data."""
        return radius(self.rounds, np.maximum(self.pulls, 1), self.c)


@dataclass(frozen=True)
class Table:
    """An online bandit's rewards (replications, rounds, arms), drawn in advance."""

    rewards: Array
    c: float

    def play(self, rule: Callable[[Counts], Array]) -> Array:
        """Reveal the chosen rewards only, after one pull of each arm. Returns each arm's pulls."""
        size, rounds, arms = self.rewards.shape
        totals = np.zeros((size, arms))
        pulls = np.zeros((size, arms))
        replications = np.arange(size)
        for now in range(rounds):
            arm = now if now < arms else rule(Counts(totals, pulls, rounds=now, c=self.c))
            totals[replications, arm] += self.rewards[replications, now, arm]
            pulls[replications, arm] += 1
        return pulls


@dataclass(frozen=True)
class Confidence:
    """Maximise mean + sign · radius: UCB at 1, greedy at 0, LCB at −1. Only UCB picks an arm without data."""

    sign: float

    def choose(self, counts: Counts) -> Array:
        """The arm that the rule picks in each replication."""
        bounds = counts.means + self.sign * counts.radii
        bound_without_data = np.inf if self.sign > 0 else -np.inf
        return np.asarray(np.where(counts.pulls > 0, bounds, bound_without_data).argmax(axis=1))

    def __call__(self, data: Counts | Table) -> Array:
        """Offline, the chosen arm. Online, each arm's pulls after playing every round."""
        return data.play(self.choose) if isinstance(data, Table) else self.choose(data)
