"""Offline contextual bandits as problems for a study."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import InputError, require
from sim.noise import Noise
from sim.policy.generators import loggers
from sim.policy.generators.rewards import Bumps, Cusps
from sim.policy.generators.scoring import Offline
from sim.policy.generators.shifts import Cells, NoShift, Shift
from sim.policy.logs import Logs
from sim.policy.search.local import Constants

Draw = Callable[[Array, np.random.Generator], Array]  # a reward or a logger


@dataclass(frozen=True)
class Contextual(Offline):
    """A log and its targets, simulated from any combination of a reward, a shift, a logger and noise.

    Args:
        n: Logged rows.
        dim: Context columns.
        reward: Maps contexts (rows, dim) and a generator to mean rewards (rows, arms).
        shift: Draws the log's contexts with `source`, and the targets with `target`.
        logger: Maps the mean rewards and a generator to the logged actions.
        noise: What is added to a mean reward.
        targets: The number of draws from the target, over which SubOpt is averaged.

    Example:
        >>> problem = Contextual(n=50, targets=3)
        >>> logs, truth = problem.sample(np.random.default_rng(0), 2)
        >>> problem.score(truth.argmax(axis=2), truth)
        {'subopt': array([0., 0.])}
    """

    n: int = 1000
    dim: int = 1
    reward: Draw = field(default_factory=Cusps)
    shift: Shift = field(default_factory=NoShift)
    logger: Draw = loggers.uniform
    noise: Noise = field(default_factory=Noise)
    targets: int = 200

    def __post_init__(self) -> None:
        require(self.n >= 4, "n", self.n, "at least 4")
        require(1 <= self.dim <= 1000, "dim", self.dim, "from 1 to 1,000")
        require(self.targets >= 1, "targets", self.targets, "at least 1")

    @property
    def replication_bytes(self) -> int:
        """Roughly: three copies of each context, and six more numbers a row."""
        return np.dtype(float).itemsize * (self.n + self.targets) * (3 * self.dim + 6)

    @property
    def constants(self) -> Constants:
        """What NW-LCB is told. A reward that states no smoothness is taken to be 1-Lipschitz."""
        return Constants(
            beta=getattr(self.reward, "beta", 1.0),
            lipschitz=getattr(self.reward, "holder", 1.0),
            noise=self.noise.sigma,
        )

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the mean rewards (replications, targets, arms)."""
        n, targets, dim = self.n, self.targets, self.dim
        # The log's contexts and then the targets, since a random reward must see both in one call.
        contexts = np.empty((size, n + targets, dim))
        actions = np.empty((size, n), np.int64)
        rewards = self.noise(rng, (size, n))
        truths = []
        for each in range(size):
            contexts[each, :n] = _shaped(self.shift.source(rng, n, dim), (n, dim), self.shift)
            contexts[each, n:] = _shaped(self.shift.target(rng, targets, dim), (targets, dim), self.shift)
            means = np.asarray(self.reward(contexts[each], rng), np.float64)
            _shaped(means, (n + targets, means.shape[1] if means.ndim == 2 else "arms"), self.reward)
            arms = means.shape[1]
            actions[each] = _shaped(self.logger(means[:n], rng), (n,), self.logger)
            if actions[each].view(np.uint64).max() >= arms:  # unsigned, a negative arm is huge
                raise InputError(f"{_name(self.logger)} logged an arm outside 0 to {arms - 1}")
            rewards[each] += _logged_means(means, actions[each])
            truths.append(means[n:].copy())
        if not np.isfinite(contexts.sum()):
            raise InputError(f"{_name(self.shift)} drew a context that is not finite")
        logs = Logs(
            contexts=contexts[:, :n],
            actions=actions,
            rewards=rewards,
            targets=contexts[:, n:],
            arms=arms,
            constants=self.constants,
        )
        return logs, np.stack(truths)

    def compile(self) -> None:
        """Compile the search and the generators, so that workers find them in the cache."""
        super().compile()
        Contextual(n=16, reward=Bumps(), shift=Cells(), targets=1).sample(np.random.default_rng(0), 1)


@kernel
def _logged_means(means: Array, actions: Array) -> Array:
    logged = np.empty(len(actions))
    for row, arm in enumerate(actions):
        logged[row] = means[row, arm]
    return logged


def _name(part: object) -> str:
    part = getattr(part, "func", part)  # a function with keywords comes as a partial
    return f"{part.__module__}.{getattr(part, '__qualname__', type(part).__qualname__)}"


def _shaped(array: Array, shape: tuple[int | str, ...], maker: object) -> Array:
    if np.shape(array) != shape:
        expected = ", ".join(map(str, shape))
        raise InputError(f"{_name(maker)} returned shape {np.shape(array)}; expected ({expected})")
    return array
