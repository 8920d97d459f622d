"""A market to simulate, fitted to an analyst's log."""

from collections.abc import Sequence
from warnings import warn

import numpy as np
import pandas as pd

from sim.analysis.effect.calendar import Calendar
from sim.ate.sequential.days import fewest_days
from sim.ate.sequential.market import Market
from sim.errors import InputError, argument, counted, require
from sim.files.columns import Kind, Table, TotalsChoice, distinct_roles
from sim.files.design import listed


def fit_market(
    log: pd.DataFrame,
    *,
    day: str,
    step: str,
    states: Sequence[str],
    reward: str,
    lever: str | None = None,
    exogenous: Sequence[str] | None = None,
    drop_missing: bool = False,
    decimal: str | None = None,
    totals: TotalsChoice | None = None,
) -> Market:
    """Fit a daily cycle and linear dynamics to an A/A log, which is one without any treatment.

    Args:
        log: A row for each step of each day, in any order.
        day, step: The columns that name a row's day, and order a day's steps.
        states: The columns that describe the market at the start of a step.
        reward: The column of what a step earned.
        lever: The state that a treatment moves; by default the last.
        exogenous: The states that neither a treatment nor the other states can move.
        drop_missing: Drop days with missing or infinite values, rather than refuse them.
        decimal: The decimal mark of numbers held as text, where it is ambiguous.
        totals: Whether to "drop" or "keep" a row that may be one of totals.

    Returns:
        A `Market`, which `MarketTrial` can run experiments on.

    Example:
        >>> from sim.analysis.examples import example_tables
        >>> log = example_tables()["city"]
        >>> market = fit_market(log, day="date", step="hour", states=["demand", "drivers"], reward="income")
        >>> np.shape(market.means)  # 24 hours of two states and the reward
        (24, 3)
    """
    states = listed(states)
    distinct_roles(day=day, step=step, states=states, reward=reward)
    require(bool(states), "states", states, "one column or more")
    require(lever in (None, *states), "lever", lever, "one of the states")
    lever, exogenous = lever or states[-1], listed(exogenous)
    require(set(exogenous) <= set(states), "exogenous", exogenous, "among the states")
    if lever in exogenous:
        raise InputError(
            f"{lever!r} is the state that a treatment moves, so it is not exogenous; give another {argument('lever')}"
        )
    measured = [*states, reward]
    kinds: dict[str, Kind] = {day: "label", step: "label", **dict.fromkeys(measured, "number")}
    table = Table(log, "log", kinds, drop_missing=drop_missing, decimal=decimal, totals=totals)

    rows = Calendar.of(table, day, step).rows
    days, steps = rows.shape
    needed = fewest_days(len(states), pooled=False)
    if days < needed or steps < 2:
        shape = f"{counted(days, 'day')} of {counted(steps, 'step')}"
        raise InputError(f"{table.source} has {shape}; the fit needs at least {needed} days, and 2 steps a day")
    values = {name: table.numbers(name)[rows] for name in measured}
    for name, by_day in values.items():
        if not np.ptp(by_day, axis=0).any():
            raise InputError(f"{table.source}: column {name!r} is the same on every day; leave it out")
    for remark in table.remarks:
        warn(remark, stacklevel=2)
    if table.dropped:
        warn(f"Left out {counted(table.dropped, 'row')}, of days with missing values", stacklevel=2)
    state_values = np.stack([values[name] for name in states], axis=2)
    outside = [states.index(name) for name in exogenous]
    return Market.fit(state_values, values[reward], lever=states.index(lever), exogenous=outside)
