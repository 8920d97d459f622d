"""Weight rules. Each maps the base estimates to w in w · tau_e + (1 − w) · tau_h."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.errors import require

Rule = Callable[[BaseEstimates], Array]


@dataclass(frozen=True)
class Fixed:
    """A weight that ignores the data.

    Args:
        weight: 1 is the experiment alone (EDO), and 0 takes all controls from the history.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Fixed(0.25)(base).round(2)
        array([0.25])
    """

    weight: float = 1.0

    def __post_init__(self) -> None:
        require(0 <= self.weight <= 1, "weight", self.weight, "from 0 to 1")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return np.full(np.shape(base.tau_e), float(self.weight))


@dataclass(frozen=True)
class NonPessimistic:
    """NonPessi: the weight of least MSE, if the estimated bias is the true one (Li et al. 2024).

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> NonPessimistic()(base).round(2)
        array([0.75])
    """

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return base.mse_optimal_weight(base.bias)


@dataclass(frozen=True)
class Pessimistic:
    """Pessi: the weight of least MSE, if the bias is as large as its upper confidence bound (Li et al. 2024).

    That bound is the absolute estimated bias plus `z` of its standard errors.

    Args:
        z: The standard errors to add to the estimated bias. A larger one borrows less.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Pessimistic()(base).round(2)
        array([0.94])
    """

    z: float = 1.64

    def __post_init__(self) -> None:
        require(self.z >= 0, "z", self.z, "at least 0")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return base.mse_optimal_weight(abs(base.bias) + self.z * base.bias_se)


@dataclass(frozen=True)
class Lasso:
    """The weight that minimises the variance plus a penalty on the history's share (Cheng and Cai 2021).

    With the estimated bias b and the experiment's weight w, the penalty is λ · b² · |1 − w|.

    Args:
        penalty: λ. A larger one borrows less.
        covariance: Whether that variance includes the covariance. Li et al.'s code, and so the paper recipe, omit it.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Lasso()(base).round(2)
        array([0.9])
    """

    penalty: float = 0.8
    covariance: bool = True

    def __post_init__(self) -> None:
        require(self.penalty >= 0, "penalty", self.penalty, "at least 0")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        cov = base.cov if self.covariance else 0.0
        curvature = base.bias_var + 2 * (base.cov - cov)
        borrowed = (base.var_e - cov - self.penalty * base.bias**2 / 2) / curvature
        return np.asarray(1 - np.clip(borrowed, 0, 1))
