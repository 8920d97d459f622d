"""Logging policies. A logger takes the true means (rows, arms) and a generator, and returns actions."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.errors import require


def uniform(means: Array, rng: np.random.Generator) -> Array:
    """A logger that takes every arm with the same probability.

    Args:
        means: The true mean rewards (rows, arms). Only their shape is used.
        rng: A random generator.

    Returns:
        An action for each row, counting from 0.

    Example:
        >>> actions = uniform(np.zeros((10_000, 2)), np.random.default_rng(0))
        >>> print(actions.mean().round(1))
        0.5
    """
    return rng.integers(means.shape[1], size=len(means))


def _other_than(actions: Array | int, means: Array, rng: np.random.Generator) -> Array:
    rows, arms = means.shape
    return np.asarray((actions + rng.integers(1, arms, size=rows)) % arms)


@dataclass(frozen=True)
class BestArm:
    """A logger that takes the best arm with a given probability, and otherwise one of the others at random.

    Args:
        zeta: That probability, which is the ζ of Theorem 1.

    Returns:
        When called on the mean rewards (rows, arms) and a random generator, an action for each row.

    Example:
        >>> means = np.tile([0.0, 1.0], (10_000, 1))  # arm 1 is the best
        >>> print(BestArm(zeta=0.2)(means, np.random.default_rng(0)).mean().round(1))
        0.2
    """

    zeta: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.zeta <= 1, "zeta", self.zeta, "above 0 and at most 1")

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        """Draw an action for each row."""
        best = means.argmax(axis=1)
        return np.where(rng.random(len(means)) < self.zeta, best, _other_than(best, means, rng))


@dataclass(frozen=True)
class RareArm:
    """A logger that takes the best arm in all but a few rows, however long the log is.

    Args:
        rows: The expected number of rows in which it takes another arm.

    Returns:
        When called on the mean rewards (rows, arms) and a random generator, an action for each row.

    Example:
        >>> means = np.tile([1.0, 0.0], (10_000, 1))  # arm 0 is the best
        >>> np.bincount(RareArm(rows=2)(means, np.random.default_rng(0)))
        array([9998,    2])
    """

    rows: float = 2.0

    def __post_init__(self) -> None:
        require(self.rows > 0, "rows", self.rows, "above 0")

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        """Draw an action for each row."""
        actions = np.asarray(means.argmax(axis=1))
        rare = rng.random(len(means)) < self.rows / len(means)
        actions[rare] = _other_than(actions[rare], means[rare], rng)
        return actions


@dataclass(frozen=True)
class Mostly:
    """A logger that mostly takes a good arm, or a fixed one, and now and then explores.

    Args:
        explore: The probability with which it draws among all the arms alike.
        top: Otherwise it draws among this many of the best arms.
        arm: An arm to take in place of those, whether or not it is good.

    Returns:
        When called on the mean rewards (rows, arms) and a random generator, an action for each row.

    Example:
        >>> means = np.tile([1.0, 0.0], (10_000, 1))
        >>> print(Mostly(explore=0.2, arm=1)(means, np.random.default_rng(0)).mean().round(1))
        0.9
    """

    explore: float = 0.02
    top: int = 1
    arm: int | None = None

    def __post_init__(self) -> None:
        require(0 <= self.explore <= 1, "explore", self.explore, "from 0 to 1")
        require(self.top >= 1, "top", self.top, "at least 1")

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        """Draw an action for each row."""
        rank = rng.integers(min(self.top, means.shape[1]), size=len(means))
        best_first = np.argsort(-means, axis=1)
        usual = best_first[np.arange(len(means)), rank] if self.arm is None else self.arm
        return np.where(rng.random(len(means)) < self.explore, uniform(means, rng), usual)
