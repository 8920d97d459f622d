"""Nadaraya–Watson estimates on balls whose radius minimises the width of their bound (Fan et al.)."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import require
from sim.policy.line import Line
from sim.policy.space import Space

_CHUNK = 4096  # targets handed to a thread at a time


@dataclass(frozen=True)
class Constants:
    """width(h) = lipschitz · h^beta + noise · sqrt(log n / N(h)); an empty ball has width `bound`."""

    beta: float
    lipschitz: float
    noise: float
    bound: float | None = None

    def __post_init__(self) -> None:
        require(0 < self.beta <= 1, "beta", self.beta, "above 0 and at most 1")
        require(0 <= self.lipschitz < inf, "lipschitz", self.lipschitz, "finite and at least 0")
        require(0 <= self.noise < inf, "noise", self.noise, "finite and at least 0")
        require(self.bound is None or self.bound > 0, "bound", self.bound, "above 0")


@dataclass(frozen=True)
class LocalFit:
    """Each arm's ball at each target; all arrays are (..., targets, arms). An empty ball has count 0."""

    estimate: Array
    width: Array
    bandwidth: Array
    count: Array

    def choose(self, pessimism: float = 1.0) -> Array:
        """The arm with the largest estimate − pessimism · width: 1 is NW-LCB and 0 is greedy."""
        bounded = np.isfinite(self.width)
        score = np.where(bounded, self.estimate - pessimism * np.where(bounded, self.width, 0), -inf)
        return np.asarray(score.argmax(axis=-1))


class LocalMeans:
    """A log, indexed arm by arm. `contexts` is (rows, dim) and `actions` counts from 0 to arms − 1."""

    def __init__(self, contexts: Array, actions: Array, rewards: Array, arms: int) -> None:
        self.log_rows = log(len(rewards))
        self._penalties: dict[float, Array] = {}
        index = Line if contexts.shape[1] == 1 else Space
        contexts, rewards = np.asarray(contexts, np.float64), np.asarray(rewards, np.float64)
        contexts, rewards, edges = _by_arm(contexts, np.asarray(actions, np.int64), rewards, arms)
        self.indexes = [
            index(contexts[start:stop], rewards[start:stop]) if stop > start else None
            for start, stop in pairwise(edges)
        ]

    def fit(
        self, targets: Array, constants: Constants, *, bandwidth: float | None = None, threads: int = 1
    ) -> LocalFit:
        """The narrowest ball of each arm at each target, or the ball of a fixed `bandwidth`."""
        lipschitz, beta = float(constants.lipschitz), float(constants.beta)
        shape = (len(targets), len(self.indexes))
        radius, total, count = np.full(shape, bandwidth or 0.0), np.zeros(shape), np.zeros(shape, np.int64)
        largest = max(index.size for index in self.indexes if index is not None)
        if constants.noise not in self._penalties:
            self._penalties = {constants.noise: _penalties(largest, float(constants.noise), self.log_rows)}
        penalty = self._penalties[constants.noise]

        def fill(rows: slice, arm: int) -> None:
            if (index := self.indexes[arm]) is None:
                return
            if bandwidth is None:
                ball = index.narrowest(targets[rows], penalty, lipschitz, beta)
                radius[rows, arm], count[rows, arm], total[rows, arm] = ball
            else:
                count[rows, arm], total[rows, arm] = index.balls(targets[rows], radius[rows, arm])

        _spread(fill, shape, threads)
        width = lipschitz * radius**beta + penalty[count]
        bound = inf if constants.bound is None else constants.bound
        empty = count == 0 if bandwidth is not None else width >= bound
        estimate = total / np.maximum(count, 1)
        estimate[empty], width[empty], radius[empty], count[empty] = 0, bound, 0, 0
        return LocalFit(estimate, width, radius, count)


@kernel
def _penalties(most: int, noise: float, log_rows: float) -> Array:
    """The width's second term, for each count from 0."""
    penalty = np.empty(most + 1)
    for count in range(most + 1):
        penalty[count] = noise * np.sqrt(log_rows / count)
    penalty[0] = np.inf
    return penalty


@kernel
def _by_arm(contexts: Array, actions: Array, rewards: Array, arms: int) -> tuple[Array, Array, Array]:
    """Counting sort: arm a gets rows edges[a] to edges[a + 1]."""
    edges = np.zeros(arms + 2, np.int64)
    for arm in actions:
        edges[arm + 2] += 1
    for arm in range(arms):
        edges[arm + 2] += edges[arm + 1]
    grouped, grouped_rewards = np.empty(contexts.shape), np.empty(len(rewards))
    for row, arm in enumerate(actions):
        place = edges[arm + 1]
        edges[arm + 1], grouped_rewards[place] = place + 1, rewards[row]
        for axis in range(contexts.shape[1]):
            grouped[place, axis] = contexts[row, axis]
    return grouped, grouped_rewards, edges[:-1]


def _spread(fill: Callable[[slice, int], None], shape: tuple[int, int], threads: int) -> None:
    """Call `fill` on each chunk of targets and each arm. The kernels release the interpreter's lock."""
    targets, arms = shape
    tasks = [(slice(row, row + _CHUNK), arm) for arm in range(arms) for row in range(0, targets, _CHUNK)]
    if threads == 1 or targets < 256:
        for task in tasks:
            fill(*task)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda task: fill(*task), tasks))
