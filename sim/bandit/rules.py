"""Greedy, UCB and LCB: one rule with a sign."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from sim.arrays import Array


def radius(rounds: int, pulls: Array, c: float) -> Array:
    """Hoeffding's confidence radius for the mean of rewards from 0 to 1.

    Args:
        rounds: T, the pulls of all the arms together.
        pulls: N, each arm's own pulls.
        c: A constant. A larger one makes the intervals wider, and a miss rarer.

    Returns:
        sqrt(c log T / N) for each arm.

    Example:
        >>> radius(1605, np.array([100, 5]), c=1).round(3)
        array([0.272, 1.215])
    """
    return np.asarray(np.sqrt(c * log(max(rounds, 1)) / pulls))


@dataclass(frozen=True)
class Counts:
    """All that a rule needs to know of the pulls so far.

    Attributes:
        totals: The sum of each arm's rewards, (replications, arms).
        pulls: Each arm's number of pulls, in the same shape.
        rounds: T, the pulls of all the arms together.
        c: The constant in the confidence radius.
    """

    totals: Array
    pulls: Array
    rounds: int
    c: float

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
    """The rule that pulls the arm with the largest mean reward + sign · confidence radius.

    Args:
        sign: 1 for the upper confidence bound (UCB), 0 for greedy, and −1 for the lower confidence bound (LCB).
            Only a positive sign picks an arm that has no data.

    Returns:
        When called on an offline bandit's `Counts`, the chosen arms. On an online bandit, each arm's pulls.

    Example:
        >>> counts = Counts(totals=np.array([[80, 5]]), pulls=np.array([[100, 5]]), rounds=105, c=1)
        >>> Confidence(sign=0)(counts), Confidence(sign=-1)(counts)
        (array([1]), array([0]))
    """

    sign: float

    def choose(self, counts: Counts) -> Array:
        """The arm that the rule picks in each replication."""
        bounds = counts.means + self.sign * counts.radii
        bound_without_data = np.inf if self.sign > 0 else -np.inf
        return np.asarray(np.where(counts.pulls > 0, bounds, bound_without_data).argmax(axis=1))

    def __call__(self, data: Counts | Table) -> Array:
        """Offline, the chosen arm. Online, each arm's pulls after playing every round."""
        return data.play(self.choose) if isinstance(data, Table) else self.choose(data)
