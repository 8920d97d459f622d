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


def example_tables() -> dict[str, pd.DataFrame]:
    """The true effect on spend is 3, and on income 5%."""
    rng = np.random.default_rng(0)
    trial, _ = Trial(200, 10, shift=0.1, effect=0.6, covariates=2, covariate_shift=0.5).sample(rng, 1)
    group = np.where(trial.treated[0], "treatment", "control")
    market, _ = MarketTrial(effect=0.05).sample(rng, 1)
    logs, _ = Contextual(4000, 2, Waves(arms=3), Polynomial(1), Mostly(explore=0.3, top=2), Noise(), 500).sample(rng, 1)
    logged, targets = (
        pd.DataFrame(each[0] * [60, 10] + [18, 0], columns=["age", "tenure"]).round(1)
        for each in (logs.contexts, logs.targets)
    )
    offers = np.array(["discount", "gift", "no offer"])[logs.actions[0]]
    return {
        "experiment": _customers(trial.covariates[0], rng).assign(group=group, spend=(5 * trial.outcome[0]).round(2)),
        "history": _customers(trial.history_covariates[0], rng).assign(spend=(5 * trial.history_outcome[0]).round(2)),
        "switchback": _hours(market.states[0], market.rewards[0], "2025-04-01").assign(
            boost=market.treated.ravel().astype(int)
        ),
        "city": _hours(market.history_states[0], market.history_rewards[0], "2025-01-01"),
        "log": logged.assign(offer=offers, profit=(20 + 5 * logs.rewards[0]).round(2)),
        "target": targets.rename_axis("customer").reset_index(),
    }
