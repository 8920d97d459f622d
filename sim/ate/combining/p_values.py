"""P-values of no effect. Each is 1 less the level at which its interval just reaches zero, for a batch of one."""

import numpy as np
from scipy.special import ndtr, ndtri

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.intervals import interval_se, worst_miss
from sim.ate.combining.rules import Rule
from sim.ate.combining.shape import Shape
from sim.estimates import Estimate

_SCORES = (1e-6, 8.0)  # the normal scores between which a bounded-bias p-value is sought: from 1 down to 1e-15
_CALIBRATED_SCORES = (0.05, 4.5)  # beyond these, calibration is taken to widen an interval as it does at them
_MOST_MISSED = 0.99  # keeps the normal score of a chance of missing above 0
_ROUNDS = 3  # that widening changes so slowly with the level that a few rounds settle both


def plain_p_value(row: Estimate, shape: Shape) -> float:
    """For an interval that takes the weight as fixed and the estimate as unbiased."""
    return float(2 * ndtr(-shape.normal_score(row.se, -row.estimate))[0])


def calibrated_p_value(row: Estimate, base: BaseEstimates, rule: Rule, level: float) -> float:
    """For a calibrated interval: the chance of so large a statistic, at the bias that makes it likeliest."""
    shape, se = base.adaptive_shape(row.weight), interval_se(base, row.weight)
    miss = worst_miss(rule, float(base.var_e[0]), float(base.var_h[0]), float(base.cov[0]))
    widening = 1.0
    z = float(shape.normal_score(se, -row.estimate)[0])
    for _ in range(_ROUNDS):
        multiplier = widening * float(np.clip(z, *_CALIBRATED_SCORES))
        widening = max(multiplier / -float(ndtri(min(miss(multiplier), _MOST_MISSED) / 2)), 1.0)
        z = float(shape.normal_score(se, -row.estimate / widening)[0])
    p_value = float(2 * ndtr(-z))
    # The interval's multiplier is interpolated, so at the very edge the two could disagree in the third digit.
    if row.excludes_zero[0]:
        return min(p_value, float(np.nextafter(round(1 - level, 15), 0)))
    return max(p_value, 1 - level)


def bounded_p_value(row: Estimate, shape: Shape, max_bias: float) -> float:
    """For a bounded-bias interval, at the weight that it chose."""
    from scipy.optimize import brentq

    distance = abs(row.estimate)
    bias = (1 - row.weight) * max_bias

    def excess_chance(z: float) -> float:
        below, above = shape.reach(row.se, z)
        se: Array = np.maximum(below if row.estimate[0] > 0 else above, np.finfo(float).tiny) / z
        return float((ndtr((bias - distance) / se) + ndtr((-bias - distance) / se) - 2 * ndtr(-z))[0])

    least, most = _SCORES
    if excess_chance(least) >= 0:
        return 1.0
    z = most if excess_chance(most) <= 0 else brentq(excess_chance, least, most)
    return float(2 * ndtr(-z))
