"""Estimands: how the arms' means make an effect. Rules and intervals see only the base estimates that result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim.arrays import Array, read_only
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.means import CONTROL, HISTORY, TREATED, ArmMeans

Estimand = Callable[[ArmMeans], BaseEstimates]


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A function of a treated and an untreated mean, with its derivative in each."""

    value: Array
    by_treated: Array | float
    by_untreated: Array | float


def delta_method(means: ArmMeans, contrast: Callable[[Array, Array], Contrast]) -> BaseEstimates:
    """Contrast the treated with the controls (tau_e) and with the history (tau_h), with first-order variances."""
    contrasts = {CONTROL: contrast(means.treated, means.control), HISTORY: contrast(means.treated, means.history)}

    def covariance(first_arm: int, second_arm: int) -> Array:
        first, second = contrasts[first_arm], contrasts[second_arm]
        return np.asarray(
            first.by_treated * second.by_treated * means.covariance[:, TREATED, TREATED]
            + first.by_treated * second.by_untreated * means.covariance[:, TREATED, second_arm]
            + first.by_untreated * second.by_treated * means.covariance[:, first_arm, TREATED]
            + first.by_untreated * second.by_untreated * means.covariance[:, first_arm, second_arm]
        )

    # Rounding can take a variance of 0 below 0.
    return BaseEstimates(
        tau_e=read_only(contrasts[CONTROL].value),
        tau_h=read_only(contrasts[HISTORY].value),
        var_e=read_only(np.maximum(covariance(CONTROL, CONTROL), 0)),
        var_h=read_only(np.maximum(covariance(HISTORY, HISTORY), 0)),
        cov=read_only(covariance(CONTROL, HISTORY)),
        df=means.df,
        overlap=means.overlap,
    )


def difference(means: ArmMeans) -> BaseEstimates:
    """The average treatment effect: the treated mean less the untreated one."""

    def contrast(treated: Array, untreated: Array) -> Contrast:
        return Contrast(value=treated - untreated, by_treated=1.0, by_untreated=-1.0)

    return delta_method(means, contrast)
