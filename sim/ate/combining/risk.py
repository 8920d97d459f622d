"""Large-sample risk of a weight rule, by quadrature.

With T = b / √D ~ N(θ, 1), a rule's estimate is tau_e + κ √D · g(T), and
MSE / var_e = 1 − ρ² + ρ² R(θ) for R(θ) = E (T − g(T) − θ)².
"""

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.rules import Rule

_REACH = 5.6  # standard deviations; a normal has 2e-8 of its mass beyond


def normal_grid(step: float) -> tuple[Array, Array]:
    """Nodes and weights for a standard normal. An even grid copes with the kinks that rules have."""
    last = round(_REACH / step)
    nodes = np.arange(-last, last + 1) * step
    density = np.exp(-(nodes**2) / 2)
    return nodes, density / density.sum()


def at_statistic(t: Array, var_e: float, var_h: float, cov: float) -> BaseEstimates:
    """Base estimates with these variances, whose estimated bias is t standard errors. `t` is flattened."""
    ones = np.ones(t.size)
    bias = t.ravel() * np.sqrt(max(var_e + var_h - 2 * cov, 0))
    return BaseEstimates(tau_e=np.zeros(t.size), tau_h=bias, var_e=var_e * ones, var_h=var_h * ones, cov=cov * ones)


def exact_mse(rule: Rule, theta: Array, var_e: float, var_h: float, cov: float) -> Array:
    """The MSE when the true bias is θ √D. Clipping of the weight is included."""
    nodes, weights = normal_grid(0.02)
    t = np.add.outer(theta, nodes)
    base = at_statistic(t, var_e, var_h, cov)
    explained = float(base.kappa[0] * base.bias_se[0])  # the sd of the part of tau_e that moves with T
    error = base.estimate(rule(base)).reshape(t.shape) - explained * nodes
    return np.asarray(var_e - explained**2 + error**2 @ weights)


def oracle_risk(theta: Array) -> Array:
    """R(θ) of the best fixed weight."""
    return np.asarray(theta**2 / (1 + theta**2))
