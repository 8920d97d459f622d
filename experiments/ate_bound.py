"""The least risk at zero bias that any rule can have, given its worst risk. The experiment alone has a risk of 1."""

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm

from sim.arrays import Array

_STEP = 0.25  # of both grids, in standard deviations of the estimated bias
_OBSERVED = np.arange(-56, 56, _STEP)
_BIASES = np.arange(2, 50, _STEP)


def least_risk_at_zero(cap: float) -> float:
    """A lower bound for every rule whose risk is at most `cap` at every bias, by duality.

    Take a prior with mass 1 at zero and masses λ at other biases. No rule's weighted risk is below the Bayes rule's, so
    its risk at zero is at least the Bayes risk less cap · Σ λ. Any λ gives a bound, and the search only tightens it.
    """
    biases = np.concatenate([[0], _BIASES, -_BIASES])
    density = norm.pdf(_OBSERVED - biases[:, None]) * _STEP
    scale = 0.1 * np.exp(-0.18 * _BIASES)  # roughly the best masses, so that the search is well conditioned

    def negative_bound(scaled: Array) -> tuple[float, Array]:
        masses = scaled * scale
        prior = np.concatenate([[1], masses, masses])
        posterior_mean = (prior * biases) @ density / (prior @ density + 1e-300)
        risks = (density * (posterior_mean - biases[:, None]) ** 2).sum(axis=1)
        bound = prior @ risks - cap * 2 * masses.sum()
        gradient = 2 * scale * (risks[1 : len(masses) + 1] - cap)
        return -bound, -gradient

    options = {"ftol": 1e-13, "gtol": 1e-9, "maxiter": 600}
    best = minimize(negative_bound, np.ones(len(scale)), jac=True, bounds=[(0, None)] * len(scale), options=options)
    return float(-best.fun)
