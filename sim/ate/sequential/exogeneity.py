"""A test of whether the treatment moves a state, which checks a claim that the state is exogenous."""

import numpy as np
from scipy.special import stdtr

from sim.arrays import Array

_LAGS = (1, 2)  # steps from an action to the state: at once, or by way of another state
_ROUNDING = 1e-8  # of a state's standard deviation: a smaller effect is none, however exact the fit


def movement_p_values(states: Array, treated: Array) -> Array:
    """For each state, the p-value of the hypothesis that the treatment does not move it.

    Each later state is regressed on a step's action and states, with an intercept for each step and errors that are
    clustered by day. The least p-value over the lags is multiplied by their number.

    Args:
        states: One experiment's, as (days, steps, dim).
        treated: Its actions, as (days, steps).
    """
    days, steps, dim = states.shape
    states = states - states.mean(axis=0)
    actions = treated - treated.mean(axis=0)
    df = days - 2
    lags = [lag for lag in _LAGS if lag < steps]
    least = np.ones(dim)
    for lag in lags:
        earlier = states[:, :-lag].reshape(-1, dim)
        columns = np.column_stack([actions[:, :-lag].ravel(), states[:, lag:].reshape(-1, dim)])
        unexplained = columns - earlier @ np.linalg.lstsq(earlier, columns)[0]
        action, later = unexplained[:, :1], unexplained[:, 1:]
        weights = action / np.sum(action**2)
        effects = (weights * later).sum(axis=0)
        by_day = (weights * (later - action * effects)).reshape(days, -1, dim).sum(axis=1)
        se = np.sqrt((by_day**2).sum(axis=0) * days / df)
        is_real = abs(effects) > _ROUNDING * states.std(axis=(0, 1))
        with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no error
            p_values = np.where(is_real, 2 * stdtr(df, -abs(effects) / se), 1.0)
        least = np.minimum(least, len(lags) * p_values)
    return least
