"""Each arm's mean reward, drawn towards the others' by as much as its noise calls for (James and Stein)."""

import numpy as np

from sim.arrays import Array
from sim.policy.learners.arranged import FEWEST_ROWS, Arranged

_FOLDS = 10


def arm_means(log: Arranged) -> Array:
    """(arms,), in standardised rewards."""
    return _shrunk(log.means * log.sizes, log.sizes, log.noise)


def held_out_means(log: Arranged) -> Array:
    """(held rows, arms): the means without the row, and without a tenth of the held rows.

    Leaving out one row alone would turn a near tie against whichever arm that row favours.
    """
    actions, rewards = log.actions[: log.held_rows], log.rewards[: log.held_rows]
    by_fold = []
    for fold in range(_FOLDS):
        left = slice(fold, None, _FOLDS)
        totals = log.means * log.sizes - np.bincount(actions[left], rewards[left], log.arms)
        by_fold.append(_shrunk(totals, log.sizes - np.bincount(actions[left], minlength=log.arms), log.noise))
    return np.array(by_fold)[np.arange(log.held_rows) % _FOLDS]


def _shrunk(totals: Array, sizes: Array, noise: float) -> Array:
    means, errors = totals / sizes.clip(1), noise**2 / sizes.clip(1)
    known = sizes >= FEWEST_ROWS
    arms = np.count_nonzero(known)
    if arms < 2 or not noise:
        return np.asarray(means)
    centre = means[known].mean()
    error = errors[known].mean()
    between = max(means[known].var(ddof=1) - error * max(arms - 3, 0) / arms, error / arms)
    return np.asarray(centre + (means - centre) * between / (between + errors))
