"""Two problems that are hard on local averages: a faint signal, and a logger that learns as it goes."""

from dataclasses import dataclass, field

import numpy as np

from sim.arrays import Array
from sim.errors import require
from sim.noise import Noise
from sim.policy.generators.problems import Draw
from sim.policy.generators.rewards import Waves
from sim.policy.generators.scoring import Offline
from sim.policy.logs import Logs, Replication
from sim.policy.search.local import Constants

_RATES = np.array([0.02, 0.03, 0.04])  # of purchase, under each arm
_MEAN_AMOUNT = 100.0
_BATCHES, _CELLS = 20, 3  # the adaptive logger's updates, and its cells along each of two columns


def stacked(draws: list[tuple[Replication, Array]], constants: Constants) -> tuple[Logs, Array]:
    """What a problem's `sample` returns, from each replication with its mean rewards (targets, arms)."""
    truth = np.stack([means for _, means in draws])
    arrays = {name: np.stack([getattr(log, name) for log, _ in draws]) for name in Replication._fields}
    return Logs(**arrays, arms=truth.shape[2], constants=constants), truth


@dataclass(frozen=True)
class WeakSignal(Offline):
    """A randomised mailing of three offers. A few in a hundred buy, and the amounts are exponential.

    Of six columns, three are 0 or 1. One column moves the chance of buying under every offer alike.

    Args:
        n: Logged rows.
        targets: Customers to decide on.
        lift: Offer 1's chance is higher by this share where the first column is 1, and lower by it elsewhere.
            Up to ⅓, offer 2 is best for everyone.

    Example:
        >>> logs, truth = WeakSignal(n=50, targets=100, lift=0.2).sample(np.random.default_rng(0), 1)
        >>> np.unique(truth.argmax(axis=2))
        array([2])
    """

    n: int = 8000
    targets: int = 500
    lift: float = 0.5

    def __post_init__(self) -> None:
        require(self.n >= 4, "n", self.n, "at least 4")
        require(self.targets >= 1, "targets", self.targets, "at least 1")
        require(0 <= self.lift <= 1, "lift", self.lift, "from 0 to 1")

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the mean rewards (replications, targets, arms)."""
        noise = _MEAN_AMOUNT * float(np.sqrt(2 * _RATES.mean()))
        return stacked([self._draw(rng) for _ in range(size)], Constants(beta=1, lipschitz=1, noise=noise))

    def _draw(self, rng: np.random.Generator) -> tuple[Replication, Array]:
        n = self.n
        contexts = rng.random((n + self.targets, 6))
        contexts[:, :3] = contexts[:, :3].round()
        rates = np.outer(0.5 + contexts[:, 3], _RATES)
        rates[:, 1] *= 1 + self.lift * (2 * contexts[:, 0] - 1)
        actions = rng.integers(len(_RATES), size=n)
        buys = rng.random(n) < rates[np.arange(n), actions]
        rewards = np.where(buys, rng.exponential(_MEAN_AMOUNT, n), 0)
        return Replication(contexts[:n], actions, rewards, targets=contexts[n:]), _MEAN_AMOUNT * rates[n:]


@dataclass(frozen=True)
class AdaptiveLog(Offline):
    """A log that Thompson sampling collected, so that its rows are dependent and its worse arms die out.

    The logger keeps a normal belief about each arm in each cell of a 3 × 3 grid on the first two columns, and
    updates it 20 times from the rewards that it has seen.

    Args:
        n: Logged rows.
        dim: Context columns, which are uniform on [0, 1].
        reward: Maps contexts (rows, dim) and a generator to mean rewards (rows, arms).
        noise: What is added to a mean reward.
        targets: The number of further contexts, over which SubOpt is averaged.

    Example:
        >>> logs, truth = AdaptiveLog(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> logs.actions.shape, truth.shape
        ((2, 50), (2, 3, 4))
    """

    n: int = 2000
    dim: int = 2
    reward: Draw = field(default_factory=Waves)
    noise: Noise = field(default_factory=Noise)
    targets: int = 500

    def __post_init__(self) -> None:
        require(self.n >= 4, "n", self.n, "at least 4")
        require(1 <= self.dim <= 1000, "dim", self.dim, "from 1 to 1,000")
        require(self.targets >= 1, "targets", self.targets, "at least 1")

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the mean rewards (replications, targets, arms)."""
        return stacked([self._draw(rng) for _ in range(size)], Constants(beta=1, lipschitz=1, noise=self.noise.sigma))

    def _draw(self, rng: np.random.Generator) -> tuple[Replication, Array]:
        n = self.n
        contexts = rng.random((n + self.targets, self.dim))
        means = self.reward(contexts, rng)
        places = (contexts[:n, :2] * _CELLS).astype(np.int64)
        cells = places @ _CELLS ** np.arange(places.shape[1])
        # The prior is standard normal, and the logger takes the noise to be so too.
        totals, precision = np.zeros((_CELLS**2, means.shape[1])), np.ones((_CELLS**2, means.shape[1]))
        actions, rewards = np.empty(n, np.int64), self.noise(rng, n)
        for rows in np.array_split(np.arange(n), _BATCHES):
            here = cells[rows]
            actions[rows] = rng.normal(totals[here] / precision[here], precision[here] ** -0.5).argmax(axis=1)
            rewards[rows] += means[rows, actions[rows]]
            np.add.at(totals, (here, actions[rows]), rewards[rows])
            np.add.at(precision, (here, actions[rows]), 1)
        return Replication(contexts[:n], actions, rewards, targets=contexts[n:]), means[n:]
