"""What an analysis cannot rule out. Each caution says what to do about it."""

import pandas as pd

from sim.analysis.effect.checks.assignment import EVIDENT_IMBALANCE, Assignment
from sim.analysis.effect.frames import Pair
from sim.ate.combining.base import BaseEstimates

_CONTRADICTION = 3  # standard errors by which the estimated bias must pass max_bias to contradict it
_LARGEST_GAP = 0.25  # standard deviations by which a reweighted covariate may stay out of balance


def about_bound(base: BaseEstimates, max_bias: float | None) -> list[str]:
    """The history is evidently more biased than the user allows."""
    if max_bias is None or abs(base.bias[0]) - _CONTRADICTION * base.bias_se[0] <= max_bias:
        return []
    return [f"The data contradict max_bias = {max_bias:g}, so do not use the bounded row. Report the row pessi."]


def about_states(pair: Pair) -> list[str]:
    """Sequential data without states."""
    if pair.roles.day is None or pair.roles.covariates:
        return []
    return [
        "No states were given, so any effect that carries over to later steps is missed. Give the columns that "
        "describe the start of each step as covariates."
    ]


def about_clusters(pair: Pair) -> list[str]:
    """Only the history has the clusters' column, which may be a slip."""
    column = pair.roles.cluster
    if column is None or column in pair.experiment.columns:
        return []
    return [
        f"Only the history has the column {column!r}, so the experiment's rows count as independent. If they too come "
        "in groups, add the column there."
    ]


def about_assignment(pair: Pair, units: Assignment) -> list[str]:
    """The arms differ in a covariate by more than chance, though they overlap."""
    if units.imbalance.max(initial=0) <= EVIDENT_IMBALANCE:
        return []
    return [
        f"The arms differ in {pair.design.names[units.imbalance.argmax()]} by far more than chance. If the treatment "
        "can affect it, leave it out of the covariates. Otherwise check that they include all that decided who was "
        "treated."
    ]


def about_balance(balance: pd.DataFrame) -> list[str]:
    """Reweighting leaves the history unlike the experiment."""
    gaps = balance["after"].abs()
    if gaps.max() <= _LARGEST_GAP:
        return []
    return [
        f"Reweighting cannot balance {gaps.idxmax()}: the history has few rows like the experiment's there, or none. "
        "Report the row pessi, and do not rely on the rows history, spe or bounded."
    ]
