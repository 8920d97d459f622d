"""How much each context column matters, from the leave-one-out error of a Gaussian kernel smoother.

The kernel is exp(−Σ precision · Δx²), so a column's weight in a distance is the root of its precision.
"""

from collections.abc import Collection
from math import ceil

import numpy as np

from sim.arrays import Array
from sim.policy.learners.ordering import ArmRows, spaced

_BLOCK = 400  # rows that predict each other; the cost is linear in the number of blocks
_MOST_ROWS = 8000
_PRIOR_SD = 2.5  # of a column's log precision around the others'
_MASS_AT_MEAN = 0.1  # kernel mass at the arm's mean, which steadies isolated rows
_LEAST_EXPONENT = -60  # keeps the kernel from underflowing, which is slow
_STEPS_PER_OCTAVE = 4  # weights are rounded to these, which hides numerical noise
# The optimiser's settings. The starting precision and the tolerance are divided among the columns.
_START, _LOG_BOUNDS = 4, (-12, 6)
_LOSS_SCALE, _TOLERANCE, _MOST_STEPS = 10, 2e-3, 20


def column_weights(arms: Collection[ArmRows], dim: int) -> Array:
    """Weights up to 1, from each arm's standardised contexts and rewards."""
    from scipy.optimize import minimize

    blocks = _blocks(arms)
    if dim == 1 or not blocks:
        return np.ones(dim)
    rows = sum(block.size for block in blocks)

    def loss_and_slope(log_precision: Array) -> tuple[float, Array]:
        precision = np.exp(log_precision)
        errors, slopes = zip(*(leave_one_out_error(block, precision) for block in blocks), strict=True)
        deviation = log_precision - log_precision.mean()
        prior_pull = deviation / _PRIOR_SD**2
        loss = np.log(sum(errors)) + prior_pull @ deviation / rows
        slope = sum(slopes) * precision / sum(errors) + 2 * prior_pull / rows
        return _LOSS_SCALE * loss, _LOSS_SCALE * slope

    log_precision = minimize(
        loss_and_slope,
        np.full(dim, np.log(_START / dim)),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_BOUNDS] * dim,
        options={"maxiter": _MOST_STEPS, "ftol": 0, "gtol": _TOLERANCE / dim},
    ).x
    octaves = (log_precision - log_precision.max()) / 2 / np.log(2)
    return np.asarray(2 ** (np.round(_STEPS_PER_OCTAVE * octaves) / _STEPS_PER_OCTAVE))


def _blocks(arms: Collection[ArmRows]) -> list[ArmRows]:
    """Blocks of one arm's rows, with rewards measured from its mean. A long log gives only some of its blocks."""
    rows = sum(arm.size for arm in arms)
    blocks = []
    for arm in arms:
        centred = ArmRows(points=arm.points, rewards=arm.rewards - arm.rewards.mean())
        count = ceil(arm.size / _BLOCK)
        blocks += [centred.take(slice(first, None, count)) for first in spaced(count, count * _MOST_ROWS / rows)]
    return [block for block in blocks if block.size > 2 and block.rewards.any()]


def leave_one_out_error(block: ArmRows, precision: Array) -> tuple[float, Array]:
    """The sum of squared errors when each reward is predicted from the others, and its slope in the precisions."""
    x, y = block.points, block.rewards
    norms = x**2 @ precision
    exponent = 2 * (x * precision) @ x.T - norms - norms[:, None]
    kernel = np.exp(np.clip(exponent, _LEAST_EXPONENT, 0))
    np.fill_diagonal(kernel, 0)
    mass = kernel.sum(axis=1) + _MASS_AT_MEAN
    fitted = kernel @ y / mass
    residual = y - fitted
    # The slope is Σ_ij pull_ij (x_i − x_j)², with the square multiplied out.
    pull = kernel * (y - fitted[:, None]) * (2 * residual / mass)[:, None]
    slope = (pull.sum(axis=0) + pull.sum(axis=1)) @ x**2 - 2 * (x * (pull @ x)).sum(axis=0)
    return float((residual**2).sum()), slope
