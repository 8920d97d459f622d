"""Intervals that stay valid when the history is biased."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import exp, inf, nan, sqrt, tanh

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.risk import at_statistic, normal_grid
from sim.ate.combining.rules import Rule
from sim.errors import InputError
from sim.estimates import Estimate

# The true biases, in standard deviations of their estimate, at which coverage is checked.
_THETAS = np.concatenate([np.arange(0, 6, 0.25), [6, 7, 8, 10, 14, 20, 50, 1e3, 1e7]])
_MOST_BORROWED_AT_INFINITY = 1e-4  # a rule that gives the history more at the last θ cannot be calibrated
_LEAST_SE = 0.4  # of the experiment's own; see `interval_se`
_LEAST_UNEXPLAINED = 2e-3  # of 1 − ρ²: the quadrature resolves nothing sharper
_NEGLIGIBLE_SHORTFALL = 1e-7  # in coverage
_LARGEST_MULTIPLIER = 1e6
_LARGEST_DF = 1e12  # stands for infinity, where t is z

# The table of multipliers has rows in artanh ρ and columns in log sqrt(D / var_e).
_RHO_STEP = 0.1
_LARGEST_RHO = 0.999
_SCALE_STEP = 0.3
_LARGEST_SCALE = 7

_NEWTON_STEPS = 5  # enough for seven digits at any level
_WEIGHT_REFINEMENTS = 8  # each narrows the search for a weight to a third
_BOUND_REFINEMENTS = 3  # each narrows the search for a tipping point to a fiftieth


def normal_quantile(level: float) -> float:
    """z, such that a standard normal is within ±z with probability `level`."""
    return float(ndtri((1 + level) / 2))


def small_sample_factor(df: float | Array, level: float) -> Array:
    """Student's quantile over the normal one, by which few degrees of freedom lengthen an interval."""
    return np.asarray(stdtrit(np.minimum(df, _LARGEST_DF), (1 + level) / 2) / normal_quantile(level))


def interval_se(base: BaseEstimates, weight: Array) -> Array:
    """The standard error that a calibrated interval multiplies.

    Against a nearly exact history the plain one is almost 0 while the bias is not, and only a huge
    multiplier would cover. The floor binds only where borrowing can remove over 84% of the variance.
    """
    return np.asarray(np.maximum(base.se(weight), _LEAST_SE * np.sqrt(base.var_e)))


def calibrate(rule: Rule, level: float, var_e: float, var_h: float, cov: float) -> float:
    """The multiplier of se whose least coverage over the true bias is `level`."""
    miss = worst_miss(rule, var_e, var_h, cov)
    return _root_above(lambda multiplier: miss(multiplier) - (1 - level), normal_quantile(level))


def worst_miss(rule: Rule, var_e: float, var_h: float, cov: float) -> Callable[[float], float]:
    """The function from a multiplier of se to its interval's greatest chance of missing, over the true bias.

    Given T, the error over √var_e is normal, with mean ρ (g(T) − T + θ) and variance 1 − ρ².
    """
    nodes, masses = normal_grid(0.1)

    def weights_at(t: Array) -> tuple[BaseEstimates, Array]:
        base = at_statistic(t, var_e, var_h, cov)
        return base, np.clip(rule(base), 0, 1)

    t = np.add.outer(_THETAS, nodes)
    base, weight = weights_at(t)
    _, mirrored_weight = weights_at(-t)
    if not np.allclose(weight, mirrored_weight):  # the rule minds the sign of the bias
        t = np.concatenate([t, np.add.outer(-_THETAS, nodes)])
        base, weight = weights_at(t)
    borrowed_at_infinity = 1 - weight[abs(t.ravel()) > _THETAS[-1] / 2]
    if (borrowed_at_infinity > _MOST_BORROWED_AT_INFINITY).any():
        raise InputError(f"{rule!r} borrows however large the bias is, so no interval holds at every bias")

    # The error's mean and the interval's se given T, both in units of the error's sd given T.
    rho = float(base.rho[0])
    spread = sqrt(max(1 - rho**2, _LEAST_UNEXPLAINED))
    mean = (base.estimate(weight).reshape(t.shape) / sqrt(var_e) - rho * nodes) / spread
    se = interval_se(base, weight).reshape(t.shape) / sqrt(var_e) / spread

    def miss(multiplier: float) -> float:
        return float(((ndtr(mean - multiplier * se) + ndtr(-multiplier * se - mean)) @ masses).max())

    return miss


def _root_above(decreasing: Callable[[float], float], low: float) -> float:
    """The least number from `low` up at which a decreasing function reaches 0; infinite if there is none."""
    from scipy.optimize import brentq

    if decreasing(low) <= _NEGLIGIBLE_SHORTFALL:
        return low
    high = 1.1 * low
    while decreasing(high) > 0 and high < _LARGEST_MULTIPLIER:
        low, high = high, 2 * high
    return float(brentq(decreasing, low, high, xtol=1e-4)) if high < _LARGEST_MULTIPLIER else inf


@lru_cache(maxsize=100_000)
def _tabulated(rule: Rule, level: float, row: int, column: int) -> float:
    rho = tanh(row * _RHO_STEP)
    bias_se = exp(column * _SCALE_STEP)
    cov = 1 - rho * bias_se
    return calibrate(rule, level, var_e=1.0, var_h=bias_se**2 - 1 + 2 * cov, cov=cov)


def _ignores_units(rule: Rule, base: BaseEstimates) -> bool:
    """Whether the rule can be tabulated: it is hashable, and blind to the outcome's unit."""
    if type(rule).__hash__ is None:
        return False
    t = np.linspace(-6, 6, 49)

    def weights(var_e: float) -> Array:
        return rule(at_statistic(t, var_e, var_h=0.7 * var_e, cov=0.5 * var_e))

    of_the_data = float(np.nan_to_num(base.var_e[0], nan=1.0)) or 1.0
    return bool(np.allclose([weights(var_e) for var_e in (1e-4, 1e4, of_the_data)], weights(1.0)))


def calibrated_multiplier(rule: Rule, level: float, base: BaseEstimates) -> Array:
    """`calibrate` for each replication, interpolated from a table that fills as it is used."""
    usable = (base.var_e > 0) & np.isfinite(base.rho)
    multipliers = np.full(len(usable), normal_quantile(level))
    if _ignores_units(rule, base):
        rho = np.clip(base.rho[usable], -_LARGEST_RHO, _LARGEST_RHO)
        scale = np.clip(np.log(base.bias_var[usable] / base.var_e[usable]) / 2, -_LARGEST_SCALE, _LARGEST_SCALE)
        multipliers[usable] = _interpolated(rule, level, rows=np.arctanh(rho) / _RHO_STEP, columns=scale / _SCALE_STEP)
    else:
        moments = zip(base.var_e[usable], base.var_h[usable], base.cov[usable], strict=True)
        multipliers[usable] = [calibrate(rule, level, var_e, var_h, cov) for var_e, var_h, cov in moments]
    return multipliers


def _interpolated(rule: Rule, level: float, rows: Array, columns: Array) -> Array:
    """The table at fractional rows and columns, bilinearly. Only the corners of squares in use are computed."""
    # Complex numbers pair a row with a column, and np.unique is much faster on them than on an axis.
    squares, square_of = np.unique(np.floor(rows) + 1j * np.floor(columns), return_inverse=True)
    total = np.zeros(len(rows))
    for row_offset, column_offset in product((0, 1), repeat=2):
        corner_rows = squares.real.astype(int) + row_offset
        corner_columns = squares.imag.astype(int) + column_offset
        corners = zip(corner_rows.tolist(), corner_columns.tolist(), strict=True)
        values = np.array([_tabulated(rule, level, row, column) for row, column in corners])
        nearness = (1 - abs(rows - corner_rows[square_of])) * (1 - abs(columns - corner_columns[square_of]))
        total += values[square_of] * nearness
    return total


def folded_quantile(mean: Array, level: float) -> Array:
    """The level's quantile of |N(mean, 1)|. Newton's method climbs to it from below."""
    excess = np.maximum(normal_quantile(level) - mean, ndtri(level))
    for _ in range(_NEWTON_STEPS):
        far = excess + 2 * mean
        density = (np.exp(-(excess**2) / 2) + np.exp(-(far**2) / 2)) / sqrt(2 * np.pi)
        excess = excess - (ndtr(excess) - ndtr(-far) - level) / density
    return np.asarray(mean + excess)


def bounded_bias(base: BaseEstimates, max_bias: float | Array, level: float) -> Estimate:
    """The shortest interval with a fixed weight that covers whenever |bias| ≤ max_bias."""
    least_se = 1e-9 * np.sqrt(base.var_e) + 1e-150  # an exact history has none, and the bias is divided by it

    def half_length(weight: Array, se: Array) -> Array:
        se = np.maximum(se, least_se)
        return np.asarray(se * folded_quantile((1 - weight) * max_bias / se, level))

    # The length is convex in the weight, so a grid can close in on its minimum.
    weight = np.full(np.broadcast(base.tau_e, max_bias).shape, 0.5)
    reach = 0.5
    for _ in range(_WEIGHT_REFINEMENTS):
        grid = np.clip(weight + reach * np.linspace(1, -1, 7)[:, None], 0, 1)
        shortest = half_length(grid, base.se(grid)).argmin(axis=0)
        weight = grid[shortest, np.arange(len(weight))]
        reach /= 3
    weight = np.where(base.overlap, weight, 1.0)

    # Each side of the small-sample interval stands for a standard error, to which the bias is added as before.
    z = normal_quantile(level)
    estimate, se = base.estimate(weight), base.se(weight)
    below, above = (half_length(weight, reach / z) for reach in base.shape(weight).reach(se, z))
    return Estimate(estimate=estimate, se=se, low=estimate - below, high=estimate + above, weight=weight)


def tipping_point(base: BaseEstimates, level: float) -> float:
    """The largest max_bias at which one replication's bounded-bias interval excludes zero.

    It is infinite if the experiment alone excludes zero, and NaN if no bound does.
    """
    experiment_alone = bounded_bias(replace(base, overlap=False), 0.0, level)
    if experiment_alone.excludes_zero[0]:
        return inf
    bounds = np.append(0, np.geomspace(1e-3, 1e3, 120)) * base.bias_se[0]
    for _ in range(_BOUND_REFINEMENTS):
        excluding = np.flatnonzero(bounded_bias(base, bounds, level).excludes_zero)
        if not excluding.size:
            return nan
        last = excluding[-1]
        following = min(last + 1, len(bounds) - 1)
        bounds = np.linspace(bounds[last], bounds[following], 50)
    return float(bounds[0])
