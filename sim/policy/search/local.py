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
from sim.policy.assessment import Assessment
from sim.policy.search.balls import Balls, Search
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
class LocalFit(Assessment):
    """An assessment from one ball for each arm and target, with its radius and its number of rows."""

    bandwidth: Array
    count: Array

    @property
    def from_data(self) -> Array:
        """Where the ball is not empty."""
        return self.count > 0


def _search(contexts: Array, rewards: Array) -> Search:
    return Line(contexts, rewards) if contexts.shape[1] == 1 else Space(contexts, rewards)


class Neighbours:
    """All rows of a log, whatever their arm."""

    def __init__(self, contexts: Array) -> None:
        self.search = _search(contexts, np.zeros(len(contexts)))

    def nearest(self, targets: Array, count: int) -> Balls:
        """The balls that hold the `count` nearest rows: more, if they tie."""
        # Such a ball is the narrowest if smaller ones are forbidden, and larger ones gain nothing.
        penalty = np.zeros(self.search.size + 1)
        penalty[: min(count, self.search.size)] = inf
        return self.search.narrowest(targets, penalty, lipschitz=1.0, beta=1.0)


class LocalMeans:
    """A log, ready for searches arm by arm. `contexts` is (rows, dim) and `actions` counts from 0 to arms − 1."""

    def __init__(self, contexts: Array, actions: Array, rewards: Array, arms: int) -> None:
        self.arms = arms
        self.log_n = log(len(rewards))
        contexts, rewards, edges = _by_arm(
            np.asarray(contexts, np.float64), np.asarray(actions, np.int64), np.asarray(rewards, np.float64), arms
        )
        self.sizes = np.diff(edges)  # each arm's rows
        self.searches = {  # of the arms that have any
            arm: _search(contexts[start:stop], rewards[start:stop])
            for arm, (start, stop) in enumerate(pairwise(edges))
            if stop > start
        }
        self._last_penalty: dict[float, Array] = {}

    def penalty(self, noise: float) -> Array:
        """The width's second term, noise · sqrt(log n / N), for every N that a ball can hold."""
        if noise not in self._last_penalty:
            self._last_penalty = {noise: _penalties(int(self.sizes.max()), float(noise), self.log_n)}
        return self._last_penalty[noise]

    def count(self, targets: Array, arms: Array, radii: Array, threads: int | None = 1) -> Array:
        """For each target, the rows of its arm within its radius."""
        counts = np.zeros(len(targets), np.int64)

        def fill(chunk: slice) -> None:
            for arm, search in self.searches.items():
                asks = arms[chunk] == arm
                if asks.any():
                    counts[chunk][asks] = search.within(targets[chunk][asks], radii[chunk][asks]).rows

        in_chunks(fill, len(targets), threads)
        return counts

    def fit(
        self, targets: Array, constants: Constants, *, bandwidth: float | None = None, threads: int | None = 1
    ) -> LocalFit:
        """The narrowest ball of each arm at each target, or the ball of a fixed `bandwidth`."""
        lipschitz, beta = float(constants.lipschitz), float(constants.beta)
        penalty = self.penalty(constants.noise)
        shape = (len(targets), self.arms)
        radius = np.full(shape, float(bandwidth or 0))
        count = np.zeros(shape, np.int64)
        total = np.zeros(shape)

        def fill(chunk: slice) -> None:
            for arm, search in self.searches.items():
                if bandwidth is None:
                    balls = search.narrowest(targets[chunk], penalty, lipschitz, beta)
                else:
                    balls = search.within(targets[chunk], radius[chunk, arm])
                radius[chunk, arm] = balls.radius
                count[chunk, arm] = balls.rows
                total[chunk, arm] = balls.total

        in_chunks(fill, len(targets), threads)
        estimate = total / np.maximum(count, 1)
        width = lipschitz * radius**beta + penalty[count]

        # The empty ball competes too: it estimates 0, to within the bound.
        bound = inf if constants.bound is None else constants.bound
        empty = width >= bound if bandwidth is None else count == 0
        width[empty] = bound
        estimate[empty] = radius[empty] = count[empty] = 0
        return LocalFit(estimate=estimate, width=width, bandwidth=radius, count=count)


@kernel
def _penalties(most: int, noise: float, log_n: float) -> Array:
    penalty = np.empty(most + 1)
    for count in range(most + 1):
        penalty[count] = noise * np.sqrt(log_n / count)
    penalty[0] = np.inf
    return penalty


@kernel
def _by_arm(contexts: Array, actions: Array, rewards: Array, arms: int) -> tuple[Array, Array, Array]:
    """The contexts and rewards after a counting sort, and edges: arm a has the rows edges[a] to edges[a + 1]."""
    edges = np.zeros(arms + 1, np.int64)
    for arm in actions:
        edges[arm + 1] += 1
    for arm in range(arms):
        edges[arm + 1] += edges[arm]
    next_place = edges.copy()
    grouped_contexts, grouped_rewards = np.empty(contexts.shape), np.empty(len(rewards))
    for row, arm in enumerate(actions):
        place = next_place[arm]
        next_place[arm] = place + 1
        grouped_rewards[place] = rewards[row]
        for axis in range(contexts.shape[1]):
            grouped_contexts[place, axis] = contexts[row, axis]
    return grouped_contexts, grouped_rewards, edges


def in_chunks(fill: Callable[[slice], None], targets: int, threads: int | None) -> None:
    """Call `fill` on chunks of the targets; without `threads`, on all cores. The kernels release the GIL."""
    chunks = [slice(row, row + _CHUNK) for row in range(0, targets, _CHUNK)]
    if threads == 1 or len(chunks) == 1:
        for chunk in chunks:
            fill(chunk)
    else:
        with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            list(pool.map(fill, chunks))
