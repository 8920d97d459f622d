"""Logging policies. A logger takes the true means (rows, arms) and a generator, and returns actions."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.errors import require


def uniform(means: Array, rng: np.random.Generator) -> Array:
    """Every arm alike."""
    return rng.integers(means.shape[1], size=len(means))


def _other_than(actions: Array | int, means: Array, rng: np.random.Generator) -> Array:
    rows, arms = means.shape
    return np.asarray((actions + rng.integers(1, arms, size=rows)) % arms)


@dataclass(frozen=True)
class BestArm:
    """The best arm with probability zeta, and otherwise one of the others."""

    zeta: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.zeta <= 1, "zeta", self.zeta, "above 0 and at most 1")

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        """Draw an action for each row."""
        best = means.argmax(axis=1)
        return np.where(rng.random(len(means)) < self.zeta, best, _other_than(best, means, rng))


@dataclass(frozen=True)
class RareArm:
    """The best arm, but for `rows` rows in expectation, however long the log is."""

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
    """A uniform draw with probability `explore`. Otherwise one of the `top` best arms, or a fixed `arm`."""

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
