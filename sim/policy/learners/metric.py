"""How much each context column matters, from the leave-one-out error of a Gaussian kernel smoother."""

from collections.abc import Sequence

import numpy as np

from sim.arrays import Array

_BLOCK = 400  # rows that predict each other; the cost is linear in the number of blocks
_MOST_ROWS = 8000
_PRIOR_SD = 2.5  # of a column's log squared weight around the others'
_EMPTY = 0.1  # kernel mass at the arm's mean, which steadies isolated rows


def column_weights(arms: Sequence[tuple[Array, Array]]) -> Array:
    """Weights up to 1, from each arm's standardised contexts and rewards. Rounding them hides numerical noise."""
    from scipy.optimize import minimize

    dim, rows = arms[0][0].shape[1], sum(len(y) for _, y in arms)
    blocks = []
    for x, y in arms:
        count, y = -(-len(y) // _BLOCK), y - y.sum() / max(len(y), 1)
        blocks += [(x[at::count], y[at::count]) for at in spaced(count, count * _MOST_ROWS / rows)]
    blocks = [(x, y) for x, y in blocks if len(y) > 2 and y.any()]
    if dim == 1 or not blocks:
        return np.ones(dim)
    used = sum(len(y) for _, y in blocks)

    def loss(logs: Array) -> tuple[float, Array]:
        errors, slopes = zip(*(_error(x, y, np.exp(logs)) for x, y in blocks), strict=True)
        spread = (logs - logs.mean()) / _PRIOR_SD**2
        value = np.log(sum(errors)) + spread @ (logs - logs.mean()) / used
        return 10 * value, 10 * (sum(slopes) * np.exp(logs) / sum(errors) + 2 * spread / used)

    start, options = np.full(dim, np.log(4 / dim)), {"maxiter": 20, "ftol": 0, "gtol": 2e-3 / dim}
    logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-12, 6)] * dim, options=options).x
    return np.asarray(2 ** (np.round(2 * (logs - logs.max()) / np.log(2)) / 4))


def spaced(size: int, most: float) -> Array:
    """Evenly spaced places among `size`: all of them, or `most` rounded up."""
    count = min(size, int(np.ceil(most)))
    return np.asarray((np.arange(count) + 0.5) * size // max(count, 1), np.int64)


def _error(x: Array, y: Array, weights: Array) -> tuple[float, Array]:
    """The sum of squared leave-one-out errors under exp(−Σ weights · Δx²), and its slope in the weights."""
    norms = x**2 @ weights
    kernel = np.exp(np.clip(2 * (x * weights) @ x.T - norms - norms[:, None], -60, 0))
    np.fill_diagonal(kernel, 0)
    mass = kernel.sum(axis=1) + _EMPTY
    fitted = kernel @ y / mass
    pull = kernel * (y - fitted[:, None]) * (2 * (y - fitted) / mass)[:, None]
    slope = (pull.sum(axis=0) + pull.sum(axis=1)) @ x**2 - 2 * (x * (pull @ x)).sum(axis=0)
    return float(((y - fitted) ** 2).sum()), slope
