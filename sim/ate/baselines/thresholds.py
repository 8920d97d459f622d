"""Weight rules that compare the estimated bias with a threshold. t = b / √D is its z-statistic."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.errors import require


@dataclass(frozen=True)
class Pretest:
    """Test, then pool: take the weight of least variance unless the history's bias is significant.

    Args:
        z: The history is pooled if the estimated bias is at most this many of its standard errors.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Pretest()(base), Pretest(z=0.5)(base)
        (array([0.5]), array([1.]))
    """

    z: float = 1.96

    def __post_init__(self) -> None:
        require(self.z >= 0, "z", self.z, "at least 0")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return np.where(abs(base.bias) <= self.z * base.bias_se, base.mse_optimal_weight(0.0), 1.0)


@dataclass(frozen=True)
class SoftThreshold:
    """Shrink the estimated bias towards 0, remove what is left of it, and pool (Armstrong, Kline and Sun).

    Args:
        threshold: The number of its standard errors by which the bias is shrunk. A larger one borrows more.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> SoftThreshold()(base)
        array([0.75])
    """

    threshold: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.threshold < np.inf, "threshold", self.threshold, "finite and above 0")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        t = abs(base.bias) / base.bias_se
        left_in = self.threshold / np.maximum(t, self.threshold)  # the share of b that is not removed
        return np.asarray(np.clip(1 - base.kappa * left_in, 0, 1))
