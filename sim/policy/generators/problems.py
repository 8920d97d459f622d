"""Offline contextual bandits as problems for the engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sim.arrays import Array, kernel, read_only
from sim.errors import InputError, require
from sim.noise import Noise
from sim.policy.generators import loggers
from sim.policy.generators.rewards import MOST_CELLS, Bumps, Cusps
from sim.policy.generators.shifts import Cells, NoShift, Shift
from sim.policy.learners.tuning import Tuned
from sim.policy.search.local import Constants, LocalFit, LocalMeans

Draw = Callable[[Array, np.random.Generator], Array]


@dataclass(frozen=True)
class Logs:
    """What a learner sees. It is told the smoothness and the noise, but neither alpha nor zeta."""

    contexts: Array  # (replications, rows, dim)
    actions: Array  # (replications, rows), counting from 0
    rewards: Array  # (replications, rows)
    targets: Array  # (replications, targets, dim)
    arms: int
    constants: Constants
    _fits: dict[tuple[Constants, float | None], LocalFit] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _indexes(self) -> list[LocalMeans]:
        logs = zip(self.contexts, self.actions, self.rewards, strict=True)
        return [LocalMeans(contexts, actions, rewards, self.arms) for contexts, actions, rewards in logs]

    @cached_property
    def tuned(self) -> list[Tuned]:
        """Every replication's self-tuned model."""
        logs = zip(self.contexts, self.actions, self.rewards, strict=True)
        return [Tuned(contexts, actions, rewards, self.arms) for contexts, actions, rewards in logs]

    def fit(self, constants: Constants, bandwidth: float | None = None) -> LocalFit:
        """Every replication's balls at its targets, computed once for all estimators."""
        if (constants, bandwidth) not in self._fits:
            pairs = zip(self._indexes, self.targets, strict=True)
            fits = [vars(index.fit(at, constants, bandwidth=bandwidth)).values() for index, at in pairs]
            self._fits[constants, bandwidth] = LocalFit(*map(read_only, zip(*fits, strict=True)))
        return self._fits[constants, bandwidth]


@dataclass(frozen=True)
class Decisions:
    """Actions (replications, targets), with the bounds (replications, targets, arms) behind them."""

    action: Array
    estimate: Array
    width: Array


class Offline:
    """Scoring that contextual problems share. Their truth is the mean rewards at the targets."""

    def score(self, output: Decisions | Array, truth: Array) -> dict[str, Array]:
        """SubOpt and, where there are bounds, the share of them that miss the true mean."""
        actions = np.asarray(output.action if isinstance(output, Decisions) else output)
        if actions.shape != truth.shape[:2] or not np.isin(actions, np.arange(truth.shape[2])).all():
            raise ValueError(
                f"expected an arm from 0 to {truth.shape[2] - 1} for each replication and target, "
                f"{truth.shape[:2]}; got shape {actions.shape}"
            )
        chosen = np.take_along_axis(truth, actions.astype(np.int64)[..., None], axis=2)[..., 0]
        scores = {"subopt": (truth.max(axis=2) - chosen).mean(axis=1)}
        if isinstance(output, Decisions):
            scores["miss"] = (abs(output.estimate - truth) > output.width).mean(axis=(1, 2))
        return scores

    def compile(self) -> None:
        """Compile the kernels, so that workers find them in the cache."""
        for dim in (1, 2):
            logs, _ = CellFamily(n=16, dim=dim, targets=1).sample(np.random.default_rng(0), 1)
            logs.fit(logs.constants)
            logs.fit(logs.constants, 0.1)


@dataclass(frozen=True)
class Contextual(Offline):
    """Any reward, shift, logger and noise. SubOpt is averaged over `targets` draws from the target."""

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
        return 8 * (self.n + self.targets) * (3 * self.dim + 6)

    @property
    def constants(self) -> Constants:
        """A reward that states no smoothness is taken to be 1-Lipschitz."""
        beta, holder = getattr(self.reward, "beta", 1.0), getattr(self.reward, "holder", 1.0)
        return Constants(beta, holder, self.noise.sigma)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        n, rows = self.n, self.n + self.targets
        places, actions = np.empty((size, rows, self.dim)), np.empty((size, n), np.int64)
        rewards, truth = self.noise(rng, (size, n)), []
        for place, action, reward in zip(places, actions, rewards, strict=True):
            place[:n] = _shaped(self.shift.source(rng, n, self.dim), (n, self.dim), self.shift)
            place[n:] = _shaped(self.shift.target(rng, rows - n, self.dim), place[n:].shape, self.shift)
            means = np.asarray(self.reward(place, rng), np.float64)
            arms = _shaped(means, (rows, means.shape[1] if means.ndim == 2 else "arms"), self.reward).shape[1]
            action[:] = _shaped(self.logger(means[:n], rng), (n,), self.logger)
            if action.view(np.uint64).max() >= arms:
                raise InputError(f"{_name(self.logger)} logged an arm outside 0 to {arms - 1}")
            reward += _chosen(means, action)
            truth.append(means[n:].copy())
        if not np.isfinite(places.sum()):
            raise InputError(f"{_name(self.shift)} drew a context that is not finite")
        return Logs(places[:, :n], actions, rewards, places[:, n:], arms, self.constants), np.stack(truth)


@kernel
def _chosen(means: Array, actions: Array) -> Array:
    chosen = np.empty(len(actions))
    for row, arm in enumerate(actions):
        chosen[row] = means[row, arm]
    return chosen


def _name(part: object) -> str:
    part = getattr(part, "func", part)
    return f"{part.__module__}.{getattr(part, '__qualname__', type(part).__qualname__)}"


def _shaped(array: Array, shape: tuple[int | str, ...], maker: object) -> Array:
    if np.shape(array) != shape:
        expected = ", ".join(map(str, shape))
        raise InputError(f"{_name(maker)} returned shape {np.shape(array)}; expected ({expected})")
    return array


@dataclass(frozen=True)
class CellFamily(Offline):
    """One member of the hard family: bumps and a shift on the same grid of cells^dim cells."""

    n: int = 2048
    dim: int = 1
    alpha: float = 0.0
    beta: float = 1.0
    cells: int = 1
    zeta: float = 0.5
    lipschitz: float = 1.0
    sigma: float = 0.1
    targets: int = 200

    def __post_init__(self) -> None:
        require(self.sigma > 0, "sigma", self.sigma, "above 0")
        count = self.cells**self.instance.dim  # building the instance checks the other fields
        require(count <= MOST_CELLS, "cells", self.cells, f"such that cells^dim is at most {MOST_CELLS:,}")

    @cached_property
    def instance(self) -> Contextual:
        reward, shift = Bumps(self.beta, self.lipschitz, self.cells), Cells(self.cells, self.alpha)
        logger, noise = loggers.SecondArm(self.zeta), Noise(sigma=self.sigma)
        return Contextual(self.n, self.dim, reward, shift, logger, noise, self.targets)

    @property
    def replication_bytes(self) -> int:
        return self.instance.replication_bytes

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        return self.instance.sample(rng, size)
