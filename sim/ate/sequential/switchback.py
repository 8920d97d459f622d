"""An experiment on a market, over days, as a problem for the engine."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.ate.recipe import Recipe
from sim.ate.sequential.days import Days, fewest_days
from sim.ate.sequential.market import Dynamics, MarketModel, Ridesharing
from sim.ate.truth import Truth
from sim.errors import InputError, require
from sim.estimates import Estimate

_MANY_DAYS = 200  # of a schedule, to stand for the design in the asymptotic variances


@dataclass(frozen=True)
class MarketTrial:
    """Days of an experiment on a market, and earlier days without treatment. The true effect is exact.

    Args:
        market: `Ridesharing()`, or a `Market` such as `fit_market` returns.
        days, history_days: The days of the experiment, and of the history.
        design: Switch arms within each day, on alternate days, or at random.
        period: The steps between a switchback's switches.
        effect: The treatment's effect, as a share of the mean reward.
        carryover: The share of the effect that comes through later states.
        shift: How much lower the history's rewards are, as a share of the mean reward.
        shift_sd: The same in standard deviations of the estimated bias, in place of `shift`.
        shift_in: Whether the rewards are lowered directly, or by draining the lever's state at each step.
        history_noise: A factor on the history's shocks.
        history_persistence: A factor on how its states carry over.

    Example:
        >>> data, truth = MarketTrial(days=14, effect=0.05).sample(np.random.default_rng(0), 3)
        >>> data.states.shape  # replications, days, steps, states
        (3, 14, 24, 2)
        >>> round(truth.effect, 2)
        1.51
    """

    market: MarketModel = field(default_factory=Ridesharing)
    days: int = 30
    history_days: int = 90
    design: Literal["switchback", "alternating", "random"] = "switchback"
    period: int = 1
    effect: float = 0.02
    carryover: float = 0.5
    shift: float = 0.0
    shift_sd: float | None = None
    shift_in: Literal["rewards", "dynamics"] = "rewards"
    history_noise: float = 1.0
    history_persistence: float = 1.0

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
        """The market during the experiment, without treatment."""
        return self.market.dynamics()

    @cached_property
    def history_dynamics(self) -> Dynamics:
        """The market during the history, before its shift."""
        slopes = self.dynamics.slopes.copy()
        slopes[:, :-1] *= self.history_persistence
        return replace(self.dynamics, slopes=slopes, factors=self.dynamics.factors * self.history_noise)

    @property
    def mean_reward(self) -> float:
        """The size of the mean reward a step, of which `effect` and `shift` are shares."""
        return abs(float(self.dynamics.means[:, -1].mean()))

    @property
    def replication_bytes(self) -> int:
        """Roughly the memory that one replication needs."""
        return 20 * (self.days + self.history_days) * self.dynamics.means.size

    def schedule(self, rng: np.random.Generator, size: int, days: int) -> Array:
        """A switchback starts each day with the other arm. At random, half the days are treated at each step."""
        steps = np.arange(len(self.dynamics.means))
        phase = steps // self.period if self.design == "switchback" else np.zeros_like(steps)
        treated = np.tile(np.add.outer(np.arange(days), phase) % 2 == 1, (size, 1, 1))
        return rng.permuted(treated, axis=1) if self.design == "random" else treated

    @cached_property
    def treatment_push(self) -> Array:
        """What the treatment adds to a step's next state and reward."""
        return self.dynamics.push(self.effect * self.mean_reward, self.carryover)

    @cached_property
    def history_push(self) -> Array:
        """What the shift adds to every step of the history."""
        return self.history_dynamics.push(-self.truth.bias, carryover=1.0 if self.shift_in == "dynamics" else 0.0)

    @cached_property
    def truth(self) -> Truth:
        """The effect and the bias. The variances are the per-step estimator's, for many days and no shift."""
        (treated,) = self.schedule(np.random.default_rng(0), 1, _MANY_DAYS)
        paths = self.dynamics.drift(treated[..., None] * self.treatment_push)
        (always,) = self.dynamics.drift(np.tile(self.treatment_push, (1, treated.shape[1], 1)))
        never = np.zeros_like(always)
        of_treated = _variance(self.dynamics, paths, used=treated, target=always) / self.days
        of_control = _variance(self.dynamics, paths, used=~treated, target=never) / self.days
        of_history = _variance(self.history_dynamics, np.zeros_like(paths), used=np.ones_like(treated), target=never)
        truth = Truth(
            effect=self.effect * self.mean_reward,
            bias=self.shift * self.mean_reward,
            var_e=of_treated + of_control,
            var_h=of_treated + of_history / self.history_days,
            cov=of_treated,
            n=self.days,
        )
        return truth if self.shift_sd is None else replace(truth, bias=self.shift_sd * truth.bias_sd)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Days, Truth]:
        """Draw `size` replications, and give the truth that they share."""
        (schedule_rng,) = rng.spawn(1)  # a stream of its own, so that designs share the market's shocks
        treated = self.schedule(schedule_rng, size, self.days)
        states, rewards = self.dynamics.draw(rng, treated, self.treatment_push)
        always = np.ones((size, self.history_days, treated.shape[2]), bool)
        history_states, history_rewards = self.history_dynamics.draw(rng, always, self.history_push)
        data = Days(
            states=states,
            treated=treated,
            rewards=rewards,
            history_states=history_states,
            history_rewards=history_rewards,
        )
        return data, self.truth

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The `StandardScores` of an estimator's output and, if it has one, its `weight`."""
        return truth.score(output)

    def compile(self) -> None:
        """Compile the kernels, so that workers find them in the cache."""
        data, _ = MarketTrial().sample(np.random.default_rng(0), 1)
        data.base(Recipe())


def _variance(dynamics: Dynamics, paths: Array, used: Array, target: Array) -> float:
    """Σ_t E[mu_t²] · Var(temporal-difference error) / T², for days with the mean deviations `paths`."""
    steps, dim = len(dynamics.means), len(dynamics.slopes)
    # worth[t] is what a unit of step t's next state and reward adds to the day's total.
    worth = [np.append(np.zeros(dim), 1.0)]
    for _ in range(steps - 1):
        worth.insert(0, np.append(dynamics.slopes @ worth[0], 1.0))
    to_next_state = dynamics.slopes[:, :-1]
    state_covariance = dynamics.first_factor @ dynamics.first_factor.T
    total = 0.0
    for step, factor in enumerate(dynamics.factors):
        seen = paths[used[:, step], step, :-1]
        gap = target[step, :-1] - seen.mean(axis=0)
        squared_distance = gap @ np.linalg.lstsq(state_covariance + np.cov(seen.T, ddof=0), gap)[0]
        mean_squared_ratio = (1 + squared_distance) / used[:, step].mean()
        total += mean_squared_ratio * ((worth[step] @ factor) ** 2).sum()
        state_covariance = to_next_state.T @ state_covariance @ to_next_state + (factor @ factor.T)[:-1, :-1]
    return float(total / steps**2)
