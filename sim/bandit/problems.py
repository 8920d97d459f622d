"""Bernoulli bandits as problems for the engine."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.bandit.rules import Counts, Table
from sim.errors import require


@dataclass(frozen=True)
class _Arms:
    """Each arm's chance of a reward, and the constant c in the rules' radius."""

    means: tuple[float, ...] = (0.2, 0.3, 0.8, 0.6)
    c: float = 1.0

    def __post_init__(self) -> None:
        valid = all(isinstance(mean, int | float) and 0 <= mean <= 1 for mean in self.means)
        require(valid and len(self.means) >= 2, "means", self.means, "two or more numbers from 0 to 1")
        require(self.c > 0, "c", self.c, "above 0")

    @property
    def gaps(self) -> Array:
        """How much worse than the best arm each one is."""
        return np.asarray(max(self.means) - np.array(self.means))


@dataclass(frozen=True)
class OfflineBandit(_Arms):
    """A log of pulls of arms that pay 0 or 1, from which an estimator must choose one arm.

    The best arm and the runner-up have given numbers of pulls, and the other arms share the rest evenly.

    Args:
        means: Each arm's probability of paying 1. There must be three or more.
        c: The constant in the rules' confidence radius, sqrt(c log T / N) for an arm with N pulls.
        rounds: T, the number of pulls in the log.
        best_pulls: The best arm's pulls.
        rival_pulls: The runner-up's pulls.

    Example:
        >>> counts, truth = OfflineBandit().sample(np.random.default_rng(0), 1)
        >>> counts.pulls
        array([[750, 750, 100,   5]])
    """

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
        """How often the log has each arm."""
        other_arms = len(self.means) - 2
        other_pulls = self.rounds - self.best_pulls - self.rival_pulls
        shares = [(other_pulls + place) // other_arms for place in range(other_arms)]  # they add up to other_pulls
        best_first = self.gaps.argsort(kind="stable")
        pulls = np.empty(len(self.means), int)
        pulls[best_first] = [self.best_pulls, self.rival_pulls, *shares]
        return pulls

    @property
    def risk(self) -> float:
        """Hoeffding's bound on the chance that any of the K arms' intervals misses its mean: 2 K T^(−2c)."""
        return float(2 * len(self.means) * self.rounds ** (-2 * self.c))

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Counts, Counts]:
        """Draw logs. The truth is the log itself, since the regret bounds are scored against its radii."""
        pulls = np.tile(self.pulls, (size, 1))
        counts = Counts(totals=rng.binomial(pulls, self.means), pulls=pulls, rounds=self.rounds, c=self.c)
        return counts, counts

    def score(self, output: Array, truth: Counts) -> dict[str, Array]:
        """The chosen arm's regret, whether any interval misses its mean, and whether regret breaks each bound."""
        regret = self.gaps[output]
        radii = np.where(truth.pulls > 0, truth.radii, np.inf)
        best_arm = self.gaps.argmin()
        return {
            "regret": regret,
            "miss": (abs(truth.means - self.means) > radii).any(axis=1),
            "over_greedy_bound": regret > 2 * radii.max(axis=1),
            "over_lcb_bound": regret > 2 * radii[:, best_arm],
        }


@dataclass(frozen=True)
class OnlineBandit(_Arms):
    """Arms that pay 0 or 1, which an estimator pulls one at a time, seeing each reward before the next pull.

    The estimator calls `data.play(rule)` with a function from `Counts` to arms, and returns the result.

    Args:
        means: Each arm's probability of paying 1.
        c: The constant in the rules' confidence radius, sqrt(c log T / N) for an arm with N of the T pulls so far.
        rounds: The number of pulls. The first ones try each arm once.

    Example:
        >>> data, gaps = OnlineBandit(means=(0.2, 0.8), rounds=10).sample(np.random.default_rng(0), 1)
        >>> data.play(lambda counts: np.array([1]))  # each arm's pulls under a rule that always takes arm 1
        array([[1., 9.]])
    """

    rounds: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.rounds >= len(self.means), "rounds", self.rounds, "at least the number of arms")

    @property
    def replication_bytes(self) -> int:
        """A uniform number of eight bytes, and a reward of one, for each round and arm."""
        return 9 * self.rounds * len(self.means)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Table, Array]:
        """Draw every reward that could be seen. The truth is the arms' gaps."""
        # Round by round, so that a longer horizon continues a shorter one.
        rewards = rng.random((self.rounds, size, len(self.means))) < self.means
        return Table(rewards.swapaxes(0, 1), self.c), self.gaps

    def score(self, output: Array, truth: Array) -> dict[str, Array]:
        """The cumulative regret: each arm's pulls times its gap."""
        return {"regret": (output * truth).sum(axis=1)}
