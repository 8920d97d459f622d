"""The balls and widths of the sharp rule, which is ours and has no proof. docs/methods/nwlcb.md explains it."""

from math import sqrt

import numpy as np

from sim.arrays import Array
from sim.policy.search.balls import Search
from sim.policy.search.local import Constants, LocalFit, LocalMeans

_RINGS = 12  # concentric balls, which bound the mean distance to a ball's rows


def sharp_fit(means: LocalMeans, targets: Array, constants: Constants, grace: float) -> LocalFit:
    """Each arm's ball at each target, with the width bias + noise · sqrt(log₊(N_top / (grace · N)) / N).

    N counts the ball's rows, and N_top those of the fullest ball at that target. The arms other than that one share
    the grace, down to 1 each.
    """
    shape = (len(targets), means.arms)
    estimate, radius, count = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int64)
    bias = np.full(shape, np.inf)  # which rules out an arm that was never logged
    standard_errors = means.penalty(constants.noise / sqrt(means.log_n))
    for arm, search in means.searches.items():
        rings = _rings(search, targets, constants, standard_errors)
        ball = rings.take(np.argmin(rings.width + standard_errors[rings.count], axis=1))
        estimate[:, arm] = ball.estimate
        radius[:, arm] = ball.bandwidth
        count[:, arm] = ball.count
        bias[:, arm] = ball.width

    rows = np.maximum(count, 1)
    each_grace = max(grace / max(len(means.searches) - 1, 1), 1)  # every further arm may be the lucky one
    rarity = np.log(rows.max(axis=1, keepdims=True) / (each_grace * rows))
    caution = constants.noise * np.sqrt(np.maximum(rarity, 0) / rows)
    return LocalFit(estimate=estimate, width=bias + caution, bandwidth=radius, count=count)


def _rings(search: Search, targets: Array, constants: Constants, standard_errors: Array) -> LocalFit:
    """Concentric balls, as arrays (targets, rings). Their width is a bound on the bias: lipschitz · mean distance^beta.

    The largest is the ball that would be best if the rows in it were evenly spread.
    """
    beta, lipschitz = float(constants.beta), float(constants.lipschitz)
    dim = targets.shape[1]
    mean_over_largest = dim / (dim + beta)  # of distance^beta, in an evenly filled ball
    largest = search.narrowest(targets, standard_errors, lipschitz * mean_over_largest, beta)
    radii = np.outer(largest.radius, (np.arange(1, _RINGS + 1) / _RINGS) ** (1 / beta))
    balls = search.within(np.repeat(targets, _RINGS, axis=0), radii.ravel())

    count = balls.rows.reshape(radii.shape)
    rows = np.maximum(count, 1)
    in_ring = np.diff(count, axis=1, prepend=0)
    mean_distance = np.cumsum(in_ring * radii**beta, axis=1) / rows  # as if each row lay on its ring's outer edge
    estimate = balls.total.reshape(radii.shape) / rows
    return LocalFit(estimate=estimate, width=lipschitz * mean_distance, bandwidth=radii, count=count)
