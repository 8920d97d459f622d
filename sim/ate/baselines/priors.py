"""Bayesian ways to borrow, as weight rules: each one's posterior mean is a weighted mean of the base estimates.

v_c = var_e − cov and v_h = var_h − cov are the variances of the control mean and the history's mean, and add up to D.
`sim.ate.baselines.posterior` defines the pooling s.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from sim.arrays import Array
from sim.ate.baselines.posterior import Posterior
from sim.ate.combining.base import BaseEstimates
from sim.errors import require

_LEAST_SHARE = 1e-6  # of D, for v_c and for v_h: with covariates, either can be estimated below 0
_NEGLIGIBLE = 11  # a factor of exp(−this) is taken for 0

# Gauss–Legendre's rule for an integral from 0 to 1, after the substitution x³. It crowds the nodes near 0.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(16)
_NODES = ((_ROOTS[:, None] + 1) / 2) ** 3
_LOG_WEIGHTS = np.log(_ROOT_WEIGHTS * (_ROOTS + 1) ** 2)[:, None]


def _history_share(base: BaseEstimates) -> Array:
    """v_h / D."""
    return np.asarray(np.clip(1 - base.kappa, _LEAST_SHARE, 1 - _LEAST_SHARE))


def _most_pooling(base: BaseEstimates, negligible: float) -> Array:
    """The s beyond which the likelihood's exp(−s t² / 2) is below exp(−negligible), and at most 1."""
    return np.asarray(1 / np.maximum(base.bias**2 / (2 * negligible * base.bias_var), 1))


class Prior(ABC):
    """A weight rule that is a posterior mean, and so has a credible interval."""

    @abstractmethod
    def posterior(self, base: BaseEstimates) -> Posterior:
        """The effect's posterior in each replication."""

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return self.posterior(base).weight

    def interval(self, base: BaseEstimates, level: float) -> tuple[Array, Array]:
        """The ends of the credible interval with equal tails."""
        return self.posterior(base).interval(level)


@dataclass(frozen=True)
class PowerPrior(Prior):
    """The power prior: raise the history's likelihood to a power a, which divides the variance of its mean by a.

    Args:
        power: a, from above 0 to 1. By default a has a uniform prior: this is the normalised power prior.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> PowerPrior(power=0.5)(base).round(2), PowerPrior()(base).round(2)
        (array([0.67]), array([0.67]))
    """

    power: float | None = None

    def __post_init__(self) -> None:
        require(self.power is None or 0 < self.power <= 1, "power", self.power, "above 0 and at most 1")

    def posterior(self, base: BaseEstimates) -> Posterior:
        """B = v_h (1 / a − 1), at the given a or at the nodes of a quadrature."""
        share = _history_share(base)
        if self.power is None:
            most = _most_pooling(base, _NEGLIGIBLE)
            largest_power = share * most / (1 - most + share * most)
            power, log_prior = largest_power * _NODES, _LOG_WEIGHTS
        else:
            power, log_prior = np.full((1, 1), self.power), np.zeros((1, 1))
        return Posterior.of(base, log_prior=log_prior, pooling=power / (power + share * (1 - power)))


@dataclass(frozen=True)
class Commensurate(Prior):
    """The commensurate prior: the control mean is normal around the history's, with an unknown precision τ.

    τ has a gamma prior of shape 1. Its mean is stated relative to D, the variance of the estimated bias, so that the
    rule does not depend on the outcome's unit.

    Args:
        precision: The prior mean of τ D. At 1, the bias is expected to be about as large as its standard error.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Commensurate()(base).round(2)
        array([0.77])
    """

    precision: float = 1.0

    def __post_init__(self) -> None:
        require(0.01 <= self.precision <= 10, "precision", self.precision, "from 0.01 to 10")

    def posterior(self, base: BaseEstimates) -> Posterior:
        """B = 1 / τ, at the nodes of a quadrature that ends where the prior or the likelihood does."""
        most = _most_pooling(base, _NEGLIGIBLE)
        largest = 1 / np.maximum(1 / most - 1, 1 / (_NEGLIGIBLE * self.precision))
        precision = largest * _NODES
        log_prior = _LOG_WEIGHTS - precision / self.precision
        return Posterior.of(base, log_prior=log_prior, pooling=precision / (1 + precision))


@dataclass(frozen=True, kw_only=True)
class _Mixture(Prior):
    """A prior for the control mean in two parts: the history's, and a vague one that is worth one row."""

    n: float
    control_share: float = 0.5
    recentred: bool = False

    def __post_init__(self) -> None:
        require(0 < self.control_share <= 1, "control_share", self.control_share, "above 0 and at most 1")
        require(1 <= self.n * self.control_share < np.inf, "n", self.n, "finite, and enough for one control")

    def _posterior(self, base: BaseEstimates, log_odds: Array) -> Posterior:
        """`log_odds` are those of the history's part, before the update. One row's variance is v_c · the controls."""
        controls = self.n * self.control_share
        vague = 1 / np.maximum((1 - _history_share(base)) * (1 + controls), 1)
        return Posterior.of(
            base,
            log_prior=np.stack([log_expit(log_odds), log_expit(-log_odds)]),
            pooling=np.stack([np.ones(len(vague)), vague]),
            pulls=np.array([[1.0], [0.0]]) if self.recentred else 1.0,
        )


@dataclass(frozen=True, kw_only=True)
class RobustMap(_Mixture):
    """The robust meta-analytic-predictive (MAP) prior for one history: its own part, and a vague one worth one row.

    Args:
        n, control_share: The experiment's rows, and the share of them that are controls. They say what a row is worth.
        vague: The vague part's prior chance.
        recentred: Centre the vague part on the experiment's controls, not on the history. Only then does the rule
            stop borrowing from a very biased history, which a calibrated interval needs.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> RobustMap(n=48)(base).round(2)
        array([0.55])
    """

    vague: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.vague < 1, "vague", self.vague, "between 0 and 1")

    def posterior(self, base: BaseEstimates) -> Posterior:
        """The two parts, each with its chance multiplied by its marginal likelihood."""
        return self._posterior(base, np.full(1, np.log((1 - self.vague) / self.vague)))


@dataclass(frozen=True, kw_only=True)
class SelfAdapting(_Mixture):
    """The self-adapting mixture (SAM) prior: as `RobustMap`, but the data set the history's prior chance.

    Its odds are the controls' likelihood at the history's mean, over that at a mean `difference` away.

    Args:
        difference: δ, the least difference between control means that matters, in the outcome's unit.
        n, control_share, recentred: As in `RobustMap`.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> SelfAdapting(difference=3, n=48)(base).round(2)
        array([0.72])
    """

    difference: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.difference < np.inf, "difference", self.difference, "finite and above 0")

    def posterior(self, base: BaseEstimates) -> Posterior:
        """The log odds are δ (δ − 2 |b|) / (2 v_c)."""
        of_controls = (1 - _history_share(base)) * base.bias_var
        return self._posterior(base, self.difference * (self.difference - 2 * abs(base.bias)) / (2 * of_controls))
