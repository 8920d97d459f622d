"""The three mean outcomes that data give, before any effect is formed from them."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from sim.arrays import Array, read_only
from sim.ate.combining.shape import MeanErrors

TREATED, CONTROL, HISTORY = range(3)  # the order of the rows and columns of `ArmMeans.covariance`


@dataclass(frozen=True, kw_only=True)
class Mean:
    """An estimated mean, and each independent unit's share in its error. A unit is a row, a cluster or a day."""

    value: Array  # (replications,)
    shares: Array  # (replications, units), of the units that all the means of a data set draw on
    history_shares: Array | None = None  # (replications, further units), of those in the history alone

    def covariance(self, other: Self) -> Array:
        """The covariance with another mean of the same data."""
        total = np.vecdot(self.shares, other.shares)
        if self.history_shares is not None and other.history_shares is not None:
            total += np.vecdot(self.history_shares, other.history_shares)
        return np.asarray(total)


@dataclass(frozen=True, kw_only=True)
class ArmMeans:
    """Three estimated mean outcomes in the experiment's population, from which an estimand forms the effect.

    Attributes:
        treated: The mean under treatment, with one entry a replication.
        control: The mean without it, from the experiment's controls.
        history: The mean without it, from the history, and so perhaps biased.
        covariance: Of the three, in that order: (replications, 3, 3).
        df: The covariance's degrees of freedom. With `errors`, it is the most that any effect may have.
        overlap: False where the history has nothing to say about the experiment.
        errors: Each mean's own degrees of freedom and skew, which small and skewed samples need.
    """

    treated: Array
    control: Array
    history: Array
    covariance: Array
    df: float | Array
    overlap: bool | Array = True
    errors: MeanErrors | None = None

    @classmethod
    def of(
        cls,
        *,
        treated: Mean,
        control: Mean,
        history: Mean,
        df: float | Array,
        overlap: bool | Array = True,
        errors: MeanErrors | None = None,
    ) -> Self:
        """Gather three means, and work out their covariance."""
        means = {TREATED: treated, CONTROL: control, HISTORY: history}
        covariance = np.empty((len(treated.value), 3, 3))
        for row, column in combinations_with_replacement(means, 2):
            covariance[:, row, column] = covariance[:, column, row] = means[row].covariance(means[column])
        return cls(
            treated=read_only(treated.value),
            control=read_only(control.value),
            history=read_only(history.value),
            covariance=read_only(covariance),
            df=df,
            overlap=overlap,
            errors=errors,
        )
