"""Nadaraya–Watson estimates on balls whose radius minimises the width of their bound (Fan et al.)."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import require
from sim.policy.search.line import Line
from sim.policy.search.space import Space

_CHUNK = 2048  # targets handed to a thread at a time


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


def _index(contexts: Array, rewards: Array) -> Line | Space:
    return (Line if contexts.shape[1] == 1 else Space)(contexts, rewards)


class Neighbours:
    """All rows of a log, whatever their arm."""

    def __init__(self, contexts: Array) -> None:
        self.index = _index(contexts, np.zeros(len(contexts)))

    def nearest(self, targets: Array, count: int) -> tuple[Array, Array]:
        """The radius that holds `count` rows at each target, and the rows within it: more, if they tie."""
        step = np.zeros(self.index.size + 1)
        step[: min(count, self.index.size)] = inf
        radius, rows, _ = self.index.narrowest(targets, step, 1.0, 1.0)
        return radius, rows


class LocalMeans:
    """A log, indexed arm by arm. `contexts` is (rows, dim) and `actions` counts from 0 to arms − 1."""

    def __init__(self, contexts: Array, actions: Array, rewards: Array, arms: int) -> None:
        self.log_rows = log(len(rewards))
        self._penalties: dict[float, Array] = {}
        contexts, rewards = np.asarray(contexts, np.float64), np.asarray(rewards, np.float64)
        contexts, rewards, edges = _by_arm(contexts, np.asarray(actions, np.int64), rewards, arms)
        self.indexes = [
            _index(contexts[start:stop], rewards[start:stop]) if stop > start else None
            for start, stop in pairwise(edges)
        ]

    def count(self, targets: Array, arms: Array, radii: Array, threads: int | None = 1) -> Array:
        """For each target, the rows of its arm within its radius."""
        counts = np.zeros(len(targets), np.int64)

        def fill(rows: slice) -> None:
            for arm, index in enumerate(self.indexes):
                if index is not None and (own := arms[rows] == arm).any():
                    counts[rows][own] = index.balls(targets[rows][own], radii[rows][own])[0]

        spread(fill, len(targets), threads)
        return counts

    def fit(
        self, targets: Array, constants: Constants, *, bandwidth: float | None = None, threads: int | None = 1
    ) -> LocalFit:
        """The narrowest ball of each arm at each target, or the ball of a fixed `bandwidth`."""
        lipschitz, beta = float(constants.lipschitz), float(constants.beta)
        shape = (len(targets), len(self.indexes))
        radius, total, count = np.full(shape, float(bandwidth or 0)), np.zeros(shape), np.zeros(shape, np.int64)
        largest = max(index.size for index in self.indexes if index is not None)
        if constants.noise not in self._penalties:
            self._penalties = {constants.noise: penalties(largest, float(constants.noise), self.log_rows)}
        penalty = self._penalties[constants.noise]

        def fill(rows: slice) -> None:
            for arm, index in enumerate(self.indexes):
                if index is not None and bandwidth is None:
                    ball = index.narrowest(targets[rows], penalty, lipschitz, beta)
                    radius[rows, arm], count[rows, arm], total[rows, arm] = ball
                elif index is not None:
                    count[rows, arm], total[rows, arm] = index.balls(targets[rows], radius[rows, arm])

        spread(fill, len(targets), threads)
        width = lipschitz * radius**beta + penalty[count]
        bound = inf if constants.bound is None else constants.bound
        empty = count == 0 if bandwidth is not None else width >= bound
        estimate = total / np.maximum(count, 1)
        estimate[empty], width[empty], radius[empty], count[empty] = 0, bound, 0, 0
        return LocalFit(estimate, width, radius, count)


@kernel
def penalties(most: int, noise: float, log_rows: float) -> Array:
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


def spread(fill: Callable[[slice], None], targets: int, threads: int | None) -> None:
    """Call `fill` on chunks of the targets, by default on all cores. The kernels release the GIL."""
    chunks = [slice(row, row + _CHUNK) for row in range(0, targets, _CHUNK)]
    if threads == 1 or len(chunks) == 1:
        for chunk in chunks:
            fill(chunk)
    else:
        with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            list(pool.map(fill, chunks))
