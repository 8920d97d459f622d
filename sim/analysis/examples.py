"""Simulated tables for the guides, dressed as an analyst's files."""

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.ate import MarketTrial, Trial
from sim.noise import Noise
from sim.policy import Contextual
from sim.policy.generators.loggers import Mostly
from sim.policy.generators.rewards import Waves
from sim.policy.generators.shifts import Polynomial


def _customers(covariates: Array, rng: np.random.Generator) -> pd.DataFrame:
    age, visits = covariates
    region = rng.choice(["north", "south", "west"], len(age))
    return pd.DataFrame(
        {"age": (45 + 9 * age).round().astype(int), "visits": (12 + 3 * visits).round(1), "region": region}
    )


def _hours(states: Array, rewards: Array, first_day: str) -> pd.DataFrame:
    days, steps, _ = states.shape
    dates = pd.date_range(first_day, periods=days).strftime("%Y-%m-%d")
    calendar = pd.MultiIndex.from_product([dates, [f"{hour:02}:00" for hour in range(steps)]], names=["date", "hour"])
    columns = {"demand": states[..., 0].ravel(), "drivers": states[..., 1].ravel(), "income": rewards.ravel()}
    return pd.DataFrame(columns, calendar).round(2).reset_index()


def _members(contexts: Array) -> pd.DataFrame:
    age, tenure = contexts.T
    return pd.DataFrame({"age": 18 + 60 * age, "tenure": 10 * tenure}).round(1)


def example_tables() -> dict[str, pd.DataFrame]:
    """The tables that `sim example` writes, by name. The true effect on spend is 3, and on income 5%."""
    rng = np.random.default_rng(0)
    trial, _ = Trial(n=200, history_ratio=10, shift=0.1, effect=0.6, covariates=2, covariate_shift=0.5).sample(rng, 1)
    market, _ = MarketTrial(effect=0.05).sample(rng, 1)
    logs, _ = Contextual(4000, 2, Waves(arms=3), Polynomial(1), Mostly(explore=0.3, top=2), Noise(), 500).sample(rng, 1)

    experiment = _customers(trial.covariates[0], rng)
    experiment["group"] = np.where(trial.treated[0], "treatment", "control")
    experiment["spend"] = (5 * trial.outcome[0]).round(2)
    history = _customers(trial.history_covariates[0], rng)
    history["spend"] = (5 * trial.history_outcome[0]).round(2)

    switchback = _hours(market.states[0], market.rewards[0], first_day="2025-04-01")
    switchback["boost"] = market.treated.ravel().astype(int)
    city = _hours(market.history_states[0], market.history_rewards[0], first_day="2025-01-01")

    log = _members(logs.contexts[0])
    log["offer"] = np.array(["discount", "gift", "no offer"])[logs.actions[0]]
    log["profit"] = (20 + 5 * logs.rewards[0]).round(2)
    target = _members(logs.targets[0]).rename_axis("customer").reset_index()
    return {
        "experiment": experiment,
        "history": history,
        "switchback": switchback,
        "city": city,
        "log": log,
        "target": target,
    }
