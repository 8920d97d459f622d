"""Markets with a daily cycle and linear Gaussian dynamics, and their fit to an A/A log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import InputError, argument, require

_ROUNDED_EIGENVALUE = -1e-3  # a correlation matrix written with few digits may be this far from valid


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
        path = np.zeros(pushes.shape)
        state = np.zeros((len(pushes), len(self.slopes)))
        for step in range(len(self.means)):
            moved = state @ self.slopes + pushes[:, step]
            path[:, step, :-1] = state
            path[:, step, -1] = moved[:, -1]
            state = moved[:, :-1]
        return path

    def push(self, lift: float, carryover: float) -> Array:
        """The push at every step that lifts the mean reward by `lift`, a share of it through the lever."""
        push = np.zeros(len(self.slopes) + 1)
        if carryover and lift:
            push[self.lever] = 1.0
            gain = self.drift(np.tile(push, (1, len(self.means), 1)))[0, :, -1].mean()
            if not gain:
                raise InputError(
                    f"the market's lever does not move later rewards, so {argument('carryover')} must be 0"
                )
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
    size, days, steps, columns = noise.shape
    dim = columns - 1
    states = np.empty((size, days, steps, dim))
    rewards = np.empty((size, days, steps))
    state = np.empty(dim)  # less its mean
    moved = np.empty(columns)  # the next state and the reward, less their means
    for replication in range(size):
        for day in range(days):
            for j in range(dim):
                state[j] = 0.0
                for k in range(dim):
                    state[j] += first_factor[j, k] * noise[replication, day, steps - 1, k]
            for step in range(steps):
                for k in range(columns):
                    value = push[k] if pushed[replication, day, step] else 0.0
                    for j in range(dim):
                        value += state[j] * slopes[j, k]
                    for j in range(columns):
                        value += factors[step, k, j] * noise[replication, day, step, j]
                    moved[k] = value
                for j in range(dim):
                    states[replication, day, step, j] = means[step, j] + state[j]
                    state[j] = moved[j]
                rewards[replication, day, step] = means[step, dim] + moved[dim]
    return states, rewards


class MarketModel(Protocol):
    """What a `MarketTrial` needs of a market."""

    def dynamics(self) -> Dynamics:
        """The market without treatment."""


@dataclass(frozen=True)
class Market:
    """A market as plain numbers, as `fit_market` returns it. Columns run over the dim states and then the reward.

    Args:
        means: (steps, dim + 1), without treatment.
        scales: (steps, dim + 1): the standard deviation of what the previous state does not explain.
        slopes: (dim, dim + 1): from a state to the next state and to the reward.
        correlation: (dim + 1, dim + 1), of the shocks to the next state and the reward. None is independent.
        first_correlation: (dim, dim), of the first state. None is independent.
        lever: The number of the state that a treatment moves.

    Example:
        >>> market = Market(means=[[5, 10], [6, 12]], scales=[[1, 1], [1, 1]], slopes=[[0.5, 2]])
        >>> market.dynamics().push(lift=1, carryover=1)  # a unit of state pays 2, at one step of the two
        array([1., 0.])
    """

    means: Any
    scales: Any
    slopes: Any
    correlation: Any = None
    first_correlation: Any = None
    lever: int = -1

    def __post_init__(self) -> None:
        self.dynamics()

    def dynamics(self) -> Dynamics:
        """The numbers as arrays, once they are checked."""
        means = np.array(self.means, float)
        require(means.ndim == 2 and means.shape[1] > 1, "means", means.shape, "a row of states and reward a step")
        dim = means.shape[1] - 1
        require(-dim <= self.lever < dim, "lever", self.lever, f"a state's number, below {dim}")
        scales = self._array("scales", means.shape)
        slopes = self._array("slopes", (dim, dim + 1))
        # A step's shocks are those to the next step's state and to its own reward. The last has only the second.
        shocks = np.column_stack([np.roll(scales[:, :-1], -1, axis=0), scales[:, -1]])
        factors = shocks[:, :, None] * self._root("correlation", dim + 1)
        factors[-1] = np.diag(np.append(np.zeros(dim), scales[-1, -1]))
        first = scales[0, :-1, None] * self._root("first_correlation", dim)
        return Dynamics(means=means, slopes=slopes, first_factor=first, factors=factors, lever=self.lever % dim)

    def _array(self, name: str, shape: tuple[int, ...]) -> Array:
        array = np.array(getattr(self, name), float)
        require(array.shape == shape and bool(np.isfinite(array).all()), name, array.shape, f"finite, of shape {shape}")
        return array

    def _root(self, name: str, size: int) -> Array:
        """The symmetric square root of a correlation matrix."""
        if getattr(self, name) is None:
            return np.eye(size)
        values, vectors = np.linalg.eigh(self._array(name, (size, size)))
        require(values.min() > _ROUNDED_EIGENVALUE, name, getattr(self, name), "a correlation matrix")
        return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)

    @classmethod
    def fit(cls, states: Array, rewards: Array, lever: int = -1, exogenous: Sequence[int] = ()) -> "Market":
        """Least squares on an A/A log: states (days, steps, dim) and rewards (days, steps).

        The `exogenous` states are regressed on each other alone, so that nothing else moves them.
        """
        days, _, dim = states.shape
        both = np.concatenate([states, rewards[..., None]], axis=2)
        centred = both - both.mean(axis=0)
        unit = np.where(centred.any(axis=(0, 1)), centred.std(axis=(0, 1)), 1)
        x = centred[..., :-1] / unit[:-1]
        r = centred[..., -1:] / unit[-1]
        to_next_state = np.linalg.lstsq(x[:, :-1].reshape(-1, dim), x[:, 1:].reshape(-1, dim))[0]
        if outside := list(exogenous):
            earlier, later = (part[..., outside].reshape(-1, len(outside)) for part in (x[:, :-1], x[:, 1:]))
            to_next_state[:, outside] = 0
            to_next_state[np.ix_(outside, outside)] = np.linalg.lstsq(earlier, later)[0]
        to_reward = np.linalg.lstsq(x.reshape(-1, dim), r.reshape(-1, 1))[0]

        state_residuals = np.concatenate([x[:, :1], x[:, 1:] - x[:, :-1] @ to_next_state], axis=1)
        residuals = np.concatenate([state_residuals, r - x @ to_reward], axis=2)
        scales = np.sqrt((residuals**2).sum(axis=0) / (days - 1))
        standard = residuals / np.where(scales, scales, 1)
        shocks = np.concatenate([standard[:, 1:, :-1], standard[:, :-1, -1:]], axis=2)
        return cls(
            means=both.mean(axis=0).tolist(),
            scales=(scales * unit).tolist(),
            slopes=(np.hstack([to_next_state, to_reward]) * unit / unit[:-1, None]).tolist(),
            correlation=_correlation(shocks.reshape(-1, dim + 1)).tolist(),
            first_correlation=_correlation(standard[:, 0, :-1]).tolist(),
            lever=lever,
        )


def _correlation(rows: Array) -> Array:
    """Of centred columns. The small ridge makes a column of zeros independent of the rest."""
    moments = rows.T @ rows + 1e-12 * np.eye(rows.shape[1])
    return np.asarray(moments / np.sqrt(np.outer(moments.diagonal(), moments.diagonal())))


@dataclass(frozen=True)
class Ridesharing:
    """Hourly demand and available drivers as the state, and income as the reward.

    Demand is fitted, by `Market.fit`, to New York's taxi passengers in thousands an hour, from July 2014
    to January 2015 (NYC Taxi and Limousine Commission, through the Numenta Anomaly Benchmark). The rest is
    assumed: drivers are counted in the riders they can serve, and income in fares.

    Args:
        demand, demand_scales: Each hour's mean demand, and the standard deviation of its shock.
        demand_persistence, driver_persistence: The share of an hour's excess that lasts to the next.
        driver_response: The drivers drawn by a unit of the last hour's excess demand.
        driver_noise, income_noise: Standard deviations, as shares of the hour's mean.
        driver_share: The weight of drivers in income; demand has the rest.

    Example:
        >>> Ridesharing(driver_response=0.5).dynamics().slopes[0].tolist()  # from demand
        [0.887, 0.5, 0.6]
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
    driver_response: float = 0.25
    driver_noise: float = 0.05
    driver_share: float = 0.4
    income_noise: float = 0.05

    def dynamics(self) -> Dynamics:
        """The market without treatment. Drivers follow the mean demand of this hour and the last."""
        demand = np.array(self.demand)
        drivers = (np.roll(demand, 1) + demand) / 2
        income = (1 - self.driver_share) * demand + self.driver_share * drivers
        scales = [self.demand_scales, self.driver_noise * drivers, self.income_noise * income]
        slopes = [
            [self.demand_persistence, self.driver_response, 1 - self.driver_share],
            [0, self.driver_persistence, self.driver_share],
        ]
        means = np.column_stack([demand, drivers, income])
        return Market(means=means, scales=np.column_stack(scales), slopes=slopes).dynamics()
