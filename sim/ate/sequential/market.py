"""Markets with a daily cycle and linear Gaussian dynamics, and their fit to an A/A log."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import InputError, require


@dataclass(frozen=True)
class Dynamics:
    """With x_t = S_t − its mean: (x_(t+1), R_t − its mean) = x_t · slopes + push_t + factors_t · ε.

    The last axis of `means`, `slopes` and a push runs over the states and then the reward.
    """

    means: Array  # (steps, dim + 1)
    slopes: Array  # (dim, dim + 1)
    first_factor: Array  # (dim, dim): x_1 = first_factor · ε
    factors: Array  # (steps, dim + 1, dim + 1)
    lever: int  # the state that a treatment moves

    def drift(self, pushes: Array) -> Array:
        """The expected deviations (days, steps, dim + 1) from the means, under pushes of that shape."""
        path, state = np.zeros(pushes.shape), np.zeros((len(pushes), len(self.slopes)))
        for step in range(len(self.means)):
            moved = state @ self.slopes + pushes[:, step]
            path[:, step, :-1], path[:, step, -1], state = state, moved[:, -1], moved[:, :-1]
        return path

    def push(self, lift: float, carryover: float) -> Array:
        """The push at every step that lifts the mean reward by `lift`, a share of it through the lever."""
        push = np.zeros(len(self.slopes) + 1)
        if carryover and lift:
            push[self.lever] = 1.0
            gain = self.drift(np.tile(push, (1, len(self.means), 1)))[0, :, -1].mean()
            if not gain:
                raise InputError("the market's lever does not move later rewards, so carryover must be 0")
            push *= lift * carryover / gain
        push[-1] = lift * (1 - carryover)
        return push

    def draw(self, rng: np.random.Generator, pushed: Array, push: Array) -> tuple[Array, Array]:
        """States and rewards, with `push` at the steps where `pushed` (replications, days, steps) holds."""
        noise = rng.standard_normal((*pushed.shape, len(push)))
        return _roll(noise, pushed, push, self.means, self.slopes, self.first_factor, self.factors)


@kernel
def _roll(
    noise: Array, pushed: Array, push: Array, means: Array, slopes: Array, first_factor: Array, factors: Array
) -> tuple[Array, Array]:
    """The last step has no next state, so its spare draws make the first state."""
    size, days, steps, width = noise.shape
    dim = width - 1
    states, rewards = np.empty((size, days, steps, dim)), np.empty((size, days, steps))
    state, moved = np.empty(dim), np.empty(width)
    for index in range(size):
        for day in range(days):
            for j in range(dim):
                state[j] = 0.0
                for k in range(dim):
                    state[j] += first_factor[j, k] * noise[index, day, steps - 1, k]
            for step in range(steps):
                for k in range(width):
                    value = push[k] * pushed[index, day, step]
                    for j in range(dim):
                        value += state[j] * slopes[j, k]
                    for j in range(width):
                        value += factors[step, k, j] * noise[index, day, step, j]
                    moved[k] = value
                for j in range(dim):
                    states[index, day, step, j], state[j] = means[step, j] + state[j], moved[j]
                rewards[index, day, step] = means[step, dim] + moved[dim]
    return states, rewards


class MarketModel(Protocol):
    def dynamics(self) -> Dynamics: ...


@dataclass(frozen=True)
class Market:
    """A market as plain numbers. Columns run over the states and then the reward."""

    means: Any  # (steps, dim + 1), without treatment
    scales: Any  # (steps, dim + 1): the standard deviation of what the previous state does not explain
    slopes: Any  # (dim, dim + 1): from a state to the next state and to the reward
    correlation: Any = None  # (dim + 1, dim + 1), of the shocks to the next state and the reward
    first_correlation: Any = None  # (dim, dim), of the first state
    lever: int = -1  # the state that a treatment moves

    def __post_init__(self) -> None:
        self.dynamics()

    def dynamics(self) -> Dynamics:
        means = np.array(self.means, float)
        require(means.ndim == 2 and means.shape[1] > 1, "means", means.shape, "a row of states and reward a step")
        dim = means.shape[1] - 1
        require(-dim <= self.lever < dim, "lever", self.lever, f"a state's number, below {dim}")
        scales, slopes = self._array("scales", means.shape), self._array("slopes", (dim, dim + 1))
        shocks = np.column_stack([np.roll(scales[:, :-1], -1, axis=0), scales[:, -1]])
        factors = shocks[:, :, None] * self._root("correlation", dim + 1)
        factors[-1] = np.diag(np.append(np.zeros(dim), scales[-1, -1]))
        first = scales[0, :-1, None] * self._root("first_correlation", dim)
        return Dynamics(means, slopes, first, factors, self.lever % dim)

    def _array(self, name: str, shape: tuple[int, ...]) -> Array:
        array = np.array(getattr(self, name), float)
        require(array.shape == shape and bool(np.isfinite(array).all()), name, array.shape, f"finite, of shape {shape}")
        return array

    def _root(self, name: str, size: int) -> Array:
        if getattr(self, name) is None:
            return np.eye(size)
        values, vectors = np.linalg.eigh(self._array(name, (size, size)))
        require(values.min() > -1e-3, name, getattr(self, name), "a correlation matrix")
        return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)

    @classmethod
    def fit(cls, states: Array, rewards: Array, lever: int = -1) -> "Market":
        """Least squares on an A/A log: states (days, steps, dim) and rewards (days, steps)."""
        days, _, dim = states.shape
        both = np.concatenate([states, rewards[..., None]], axis=2)
        centred = both - both.mean(axis=0)
        unit = np.where(centred.any(axis=(0, 1)), centred.std(axis=(0, 1)), 1)
        x, r = centred[..., :-1] / unit[:-1], centred[..., -1:] / unit[-1]
        onward = np.linalg.lstsq(x[:, :-1].reshape(-1, dim), x[:, 1:].reshape(-1, dim))[0]
        paying = np.linalg.lstsq(x.reshape(-1, dim), r.reshape(-1, 1))[0]
        news = np.concatenate([x[:, :1], x[:, 1:] - x[:, :-1] @ onward], axis=1)
        residuals = np.concatenate([news, r - x @ paying], axis=2)
        scales = np.sqrt((residuals**2).sum(axis=0) / (days - 1))
        standard = residuals / np.where(scales, scales, 1)
        shocks = np.concatenate([standard[:, 1:, :-1], standard[:, :-1, -1:]], axis=2)
        slopes = np.hstack([onward, paying]) * unit / unit[:-1, None]
        correlations = _correlation(shocks.reshape(-1, dim + 1)), _correlation(standard[:, 0, :-1])
        parts = [part.tolist() for part in (both.mean(axis=0), scales * unit, slopes, *correlations)]
        return replace(cls(*parts), lever=lever)


def _correlation(rows: Array) -> Array:
    moments = rows.T @ rows + 1e-12 * np.eye(rows.shape[1])
    return np.asarray(moments / np.sqrt(np.outer(moments.diagonal(), moments.diagonal())))


@dataclass(frozen=True)
class Ridesharing:
    """Hourly demand and available drivers as the state, and income as the reward.

    Demand is *fitted*, by `Market.fit`, to New York's taxi passengers in thousands an hour, from July 2014
    to January 2015 (NYC Taxi and Limousine Commission, through the Numenta Anomaly Benchmark). The rest is
    *assumed*: drivers are counted in the riders they can serve, and income in fares.
    """

    demand: tuple[float, ...] = (
        29.28, 21.72, 16.02, 11.60, 8.53, 7.17, 14.59, 24.78, 30.68, 32.04, 32.20, 33.87,
        35.63, 35.58, 36.86, 35.28, 30.13, 36.12, 43.72, 45.78, 43.15, 42.95, 41.79, 37.13,
    )  # fmt: skip
    demand_scales: tuple[float, ...] = (
        13.27, 3.93, 2.93, 1.51, 3.12, 4.39, 5.17, 6.30, 2.40, 3.45, 4.22, 2.48,
        1.38, 1.12, 1.62, 1.87, 2.39, 2.50, 3.33, 3.01, 2.69, 2.24, 3.46, 5.05,
    )  # fmt: skip
    demand_persistence: float = 0.887
    driver_persistence: float = 0.6
    driver_response: float = 0.25  # to the last hour's excess demand
    driver_noise: float = 0.05  # as a share of the hour's mean
    driver_share: float = 0.4  # of income; demand has the rest
    income_noise: float = 0.05

    def dynamics(self) -> Dynamics:
        demand = np.array(self.demand)
        drivers = (np.roll(demand, 1) + demand) / 2
        income = (1 - self.driver_share) * demand + self.driver_share * drivers
        scales = [self.demand_scales, self.driver_noise * drivers, self.income_noise * income]
        slopes = [
            [self.demand_persistence, self.driver_response, 1 - self.driver_share],
            [0, self.driver_persistence, self.driver_share],
        ]
        return Market(np.column_stack([demand, drivers, income]), np.column_stack(scales), slopes).dynamics()
