"""An experiment on a market, over days, as a problem for the engine."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import Estimate
from sim.ate.recipe import Recipe
from sim.ate.sequential.days import Days, fewest_days
from sim.ate.sequential.market import Dynamics, MarketModel, Ridesharing
from sim.ate.truth import Truth
from sim.errors import InputError, require


@dataclass(frozen=True)
class MarketTrial:
    """`effect` and `shift` are shares of the mean reward. The true ATE is exact, since the market is linear."""

    market: MarketModel = field(default_factory=Ridesharing)
    days: int = 30
    history_days: int = 90
    design: Literal["switchback", "alternating", "random"] = "switchback"
    period: int = 1  # steps between switches
    effect: float = 0.02
    carryover: float = 0.5  # the share of the effect that comes through later states
    shift: float = 0.0  # how much lower the history's rewards are; or give it in
    shift_sd: float | None = None  # standard deviations of the estimated bias
    shift_in: Literal["rewards", "dynamics"] = "rewards"  # dynamics: the lever's state drains at each step
    history_noise: float = 1.0  # scales the history's shocks
    history_persistence: float = 1.0  # scales how its states carry over

    def __post_init__(self) -> None:
        fewest = fewest_days(len(self.dynamics.slopes), pooled=False)
        require(self.days >= 2 * fewest, "days", self.days, f"at least {2 * fewest}")
        require(self.history_days >= fewest, "history_days", self.history_days, f"at least {fewest}")
        require(self.period >= 1, "period", self.period, "at least 1")
        require(self.history_noise > 0, "history_noise", self.history_noise, "above 0")
        if self.shift and self.shift_sd is not None:
            raise InputError(
                "shift and shift_sd each set the bias: give one; drop a swept one with '~problem.shift_sd'"
            )
        self.dynamics.push(self.effect, self.carryover)

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.market.dynamics()

    @cached_property
    def history_dynamics(self) -> Dynamics:
        own, slopes = self.dynamics, self.dynamics.slopes.copy()
        slopes[:, :-1] *= self.history_persistence
        return replace(own, slopes=slopes, factors=own.factors * self.history_noise)

    @property
    def mean_reward(self) -> float:
        return abs(float(self.dynamics.means[:, -1].mean()))

    @property
    def replication_bytes(self) -> int:
        return 20 * (self.days + self.history_days) * self.dynamics.means.size

    def schedule(self, rng: np.random.Generator, size: int, days: int) -> Array:
        """A switchback starts each day with the other arm. At random, half the days are treated at each step."""
        steps = np.arange(len(self.dynamics.means))
        phase = steps // self.period if self.design == "switchback" else 0 * steps
        treated = np.tile(np.add.outer(np.arange(days), phase) % 2 == 1, (size, 1, 1))
        return rng.permuted(treated, axis=1) if self.design == "random" else treated

    def _pushes(self, bias: float) -> tuple[Array, Array]:
        treatment = self.dynamics.push(self.effect * self.mean_reward, self.carryover)
        return treatment, self.history_dynamics.push(-bias, float(self.shift_in == "dynamics"))

    @cached_property
    def truth(self) -> Truth:
        """The variances are the per-step estimator's, for many days and an unshifted history."""
        push, treated = self._pushes(0)[0], self.schedule(np.random.default_rng(0), 1, 200)[0]
        paths = self.dynamics.drift(treated[..., None] * push)
        always = self.dynamics.drift(np.ones((1, treated.shape[1], 1)) * push)[0]
        one = _variance(self.dynamics, paths, treated, always) / self.days
        zero = _variance(self.dynamics, paths, ~treated, 0 * always) / self.days
        history = _variance(self.history_dynamics, 0 * paths, treated | True, 0 * always) / self.history_days
        effect, bias = self.effect * self.mean_reward, self.shift * self.mean_reward
        truth = Truth(effect, bias, one + zero, one + history, one, self.days)
        return truth if self.shift_sd is None else replace(truth, bias=self.shift_sd * truth.bias_sd)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Days, Truth]:
        push, drain = self._pushes(self.truth.bias)
        treated = self.schedule(rng.spawn(1)[0], size, self.days)  # designs share the market's shocks
        states, rewards = self.dynamics.draw(rng, treated, push)
        always = np.ones((size, self.history_days, treated.shape[2]), bool)
        return Days(states, treated, rewards, *self.history_dynamics.draw(rng, always, drain)), self.truth

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        return truth.score(output)

    def compile(self) -> None:
        """Compile the kernels, so that workers find them in the cache."""
        MarketTrial().sample(np.random.default_rng(0), 1)[0].base(Recipe())


def _variance(dynamics: Dynamics, paths: Array, used: Array, target: Array) -> float:
    """Σ_t E[mu_t²] · Var(temporal-difference error) / T², for days with the mean deviations `paths`."""
    steps, dim = len(dynamics.means), len(dynamics.slopes)
    worth = [np.append(np.zeros(dim), 1.0)]
    for _ in range(steps - 1):
        worth.append(np.append(dynamics.slopes @ worth[-1], 1.0))
    total, spread, onward = 0.0, dynamics.first_factor @ dynamics.first_factor.T, dynamics.slopes[:, :-1]
    for step, factor in enumerate(dynamics.factors):
        seen = paths[used[:, step], step, :-1]
        gap = target[step, :-1] - seen.mean(axis=0)
        distance = gap @ np.linalg.lstsq(spread + np.cov(seen.T, ddof=0), gap)[0]
        total += (1 + distance) / used[:, step].mean() * ((worth[steps - 1 - step] @ factor) ** 2).sum()
        spread = onward.T @ spread @ onward + (factor @ factor.T)[:-1, :-1]
    return float(total / steps**2)
