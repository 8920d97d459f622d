"""Bernoulli bandits as problems for the engine."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.bandit.rules import Counts, Table
from sim.errors import require


@dataclass(frozen=True)
class _Arms:
    means: tuple[float, ...] = (0.2, 0.3, 0.8, 0.6)
    c: float = 1.0

    def __post_init__(self) -> None:
        valid = all(isinstance(mean, int | float) and 0 <= mean <= 1 for mean in self.means)
        require(valid and len(self.means) >= 2, "means", self.means, "two or more numbers from 0 to 1")
        require(self.c > 0, "c", self.c, "above 0")

    @property
    def gaps(self) -> Array:
        return np.asarray(max(self.means) - np.array(self.means))


@dataclass(frozen=True)
class OfflineBandit(_Arms):
    """A log of `rounds` pulls: some of the best arm, some of the runner-up, and the rest shared evenly."""

    rounds: int = 1605
    best_pulls: int = 100
    rival_pulls: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.means) >= 3, "means", self.means, "three or more numbers")
        require(self.best_pulls >= 1, "best_pulls", self.best_pulls, "at least 1")
        require(self.rival_pulls >= 0, "rival_pulls", self.rival_pulls, "at least 0")
        taken = self.best_pulls + self.rival_pulls
        require(self.rounds >= taken, "rounds", self.rounds, f"at least best_pulls + rival_pulls = {taken}")

    @property
    def pulls(self) -> Array:
        others, rest = len(self.means) - 2, self.rounds - self.best_pulls - self.rival_pulls
        by_rank = [self.best_pulls, self.rival_pulls, *((rest + place) // others for place in range(others))]
        return np.asarray(np.array(by_rank)[self.gaps.argsort(kind="stable").argsort()])

    @property
    def risk(self) -> float:
        """2 K T^(−2c): the chance that Hoeffding's inequality allows for any arm's miss."""
        return float(2 * len(self.means) * self.rounds ** (-2 * self.c))

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Counts, Counts]:
        """The truth is the log itself: the regret bounds are scored against its radii."""
        pulls = np.tile(self.pulls, (size, 1))
        counts = Counts(rng.binomial(pulls, self.means), pulls, self.rounds, self.c)
        return counts, counts

    def score(self, output: Array, truth: Counts) -> dict[str, Array]:
        regret, radii = self.gaps[output], np.where(truth.pulls, truth.radii, np.inf)
        return {
            "regret": regret,
            "miss": (abs(truth.means - self.means) > radii).any(axis=1),
            "over_greedy_bound": regret > 2 * radii.max(axis=1),
            "over_lcb_bound": regret > 2 * radii[:, self.gaps.argmin()],
        }


@dataclass(frozen=True)
class OnlineBandit(_Arms):
    """An estimator plays `rounds` rounds through `Table.play`, and returns each arm's pulls."""

    rounds: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.rounds >= len(self.means), "rounds", self.rounds, "at least the number of arms")

    @property
    def replication_bytes(self) -> int:
        return 9 * self.rounds * len(self.means)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Table, Array]:
        # Round by round, so that a longer horizon continues a shorter one.
        rewards = rng.random((self.rounds, size, len(self.means))) < self.means
        return Table(rewards.swapaxes(0, 1), self.c), self.gaps

    def score(self, output: Array, truth: Array) -> dict[str, Array]:
        return {"regret": (output * truth).sum(axis=1)}
