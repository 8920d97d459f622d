"""How the history's covariates differ from the experiment's, before and after weighting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sim.analysis.effect.frames import Pair
from sim.arrays import Array
from sim.ate.single.overlap import Overlap

_CONSTANT = 1e-12  # a standardised covariate with less variance within the samples has none


@dataclass(frozen=True, kw_only=True)
class LogRatios:
    """The log of the density ratio of the experiment's covariates to the history's, on each sample's rows."""

    experiment: Array
    history: Array

    @classmethod
    def of(cls, overlap: Overlap) -> Self:
        """By Bayes' rule, from each row's chance of being the experiment's."""
        _, history_rows = overlap.history_shape

        def log_ratio(pi: Array | float) -> Array:
            return np.ravel(np.log(pi / (1 - pi) * history_rows / overlap.experiment_rows))

        return cls(experiment=log_ratio(overlap.pi), history=log_ratio(overlap.history_pi))


def balance_table(pair: Pair, overlap: Overlap) -> pd.DataFrame:
    """Each covariate's mean in the experiment less that in the history, over the root of their mean variance."""
    mean, variance = _mean_and_variance(pair.covariates)
    history_mean, history_variance = _mean_and_variance(pair.history_covariates)
    weights = overlap.ratio[0]
    weighted_mean = pair.history_covariates @ weights / len(weights)
    variances = variance + history_variance
    sd = np.sqrt(np.where(variances > _CONSTANT, variances / 2, 1))
    gaps = {"before": (mean - history_mean) / sd, "after": (mean - weighted_mean) / sd}
    return pd.DataFrame(gaps, index=pair.design.names)


def _mean_and_variance(covariates: Array) -> tuple[Array, Array]:
    """From sums of squares, which are accurate on standardised columns and need no copy of them."""
    mean = covariates.mean(axis=1)
    return mean, np.vecdot(covariates, covariates) / covariates.shape[1] - mean**2
