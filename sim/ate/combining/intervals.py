"""Intervals that stay valid when the history is biased."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from math import exp, inf, nan, sqrt, tanh

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates, Estimate
from sim.ate.combining.risk import at_statistic, normal_grid
from sim.ate.combining.rules import Rule
from sim.errors import InputError

_THETAS = np.concatenate([np.arange(0, 6, 0.25), [6, 7, 8, 10, 14, 20, 50, 1e3, 1e7]])
_RHO_STEP, _SCALE_STEP = 0.1, 0.3  # the table's spacing in artanh ρ and in log sqrt(D / var_e)


def normal_quantile(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def small_sample_factor(df: float | Array, level: float) -> Array:
    """t / z."""
    return np.asarray(stdtrit(np.minimum(df, 1e12), (1 + level) / 2) / normal_quantile(level))


def interval_se(base: BaseEstimates, weight: Array) -> Array:
    """The standard error that a calibrated interval multiplies.

    Against a nearly exact history the plain one is almost 0 while the bias is not, and only a huge
    multiplier would cover. The floor binds only where borrowing can remove over 84% of the variance.
    """
    return np.asarray(np.maximum(base.se(weight), 0.4 * np.sqrt(base.var_e)))


def calibrate(rule: Rule, level: float, var_e: float, var_h: float, cov: float) -> float:
    """The multiplier of se whose least coverage over the true bias is `level`.

    Given T, the error over √var_e is normal, with mean ρ (g(T) − T + θ) and variance 1 − ρ².
    """
    nodes, weights = normal_grid(0.1)
    t = np.add.outer(_THETAS, nodes)
    base, mirrored = at_statistic(t, var_e, var_h, cov), at_statistic(-t, var_e, var_h, cov)
    weight = np.clip(rule(base), 0, 1)
    if not np.allclose(weight, np.clip(rule(mirrored), 0, 1)):  # the rule minds the sign of the bias
        t = np.concatenate([t, np.add.outer(-_THETAS, nodes)])
        base = at_statistic(t, var_e, var_h, cov)
        weight = np.clip(rule(base), 0, 1)
    rho = float(base.rho[0])
    spread = sqrt(max(1 - rho**2, 2e-3))  # no sharper than the quadrature resolves
    mean = (base.estimate(weight).reshape(t.shape) / sqrt(var_e) - rho * nodes) / spread
    se = interval_se(base, weight).reshape(t.shape) / sqrt(var_e) / spread
    if ((1 - weight.reshape(t.shape))[abs(t) > _THETAS[-1] / 2] > 0.05).any():
        raise InputError(f"{rule!r} borrows however large the bias is, so no interval holds at every bias")

    def shortfall(multiplier: float) -> float:
        return level - float(((ndtr(multiplier * se - mean) - ndtr(-multiplier * se - mean)) @ weights).min())

    return _root_above(shortfall, normal_quantile(level))


def _root_above(decreasing: Callable[[float], float], low: float) -> float:
    from scipy.optimize import brentq

    if decreasing(low) <= 1e-7:
        return low
    high = 1.1 * low
    while decreasing(high) > 0 and high < 1e6:
        low, high = high, 2 * high
    return float(brentq(decreasing, low, high, xtol=1e-4)) if high < 1e6 else inf


@lru_cache(maxsize=100_000)
def _tabulated(rule: Rule, level: float, row: int, column: int) -> float:
    rho, scale = tanh(row * _RHO_STEP), exp(column * _SCALE_STEP)
    cov = 1 - rho * scale
    return calibrate(rule, level, 1.0, scale**2 - 1 + 2 * cov, cov)


def _ignores_units(rule: Rule, base: BaseEstimates) -> bool:
    """Whether the rule can be tabulated: it is hashable, and blind to the outcome's unit."""
    if type(rule).__hash__ is None:
        return False
    t = np.linspace(-6, 6, 49)
    unit = float(np.nan_to_num(base.var_e[0], nan=1.0)) or 1.0
    weights = [rule(at_statistic(t, size, 0.7 * size, 0.5 * size)) for size in (1.0, 1e-4, 1e4, unit)]
    return bool(np.allclose(weights[1:], weights[0]))


def calibrated_multiplier(rule: Rule, level: float, base: BaseEstimates) -> Array:
    """`calibrate` for each replication, interpolated from a table that fills as it is used."""
    usable = (base.var_e > 0) & np.isfinite(base.rho)
    multipliers = np.full(len(usable), normal_quantile(level))
    if not _ignores_units(rule, base):
        moments = zip(base.var_e[usable], base.var_h[usable], base.cov[usable], strict=True)
        multipliers[usable] = [calibrate(rule, level, *own) for own in moments]
        return multipliers
    scale = np.log(base.bias_var[usable] / base.var_e[usable]) / 2
    rho = np.arctanh(np.clip(base.rho[usable], -0.999, 0.999))
    place = np.stack([rho / _RHO_STEP, np.clip(scale, -7, 7) / _SCALE_STEP])
    corner = np.floor(place).astype(int)
    _, first, square = np.unique(corner[0] * 1000 + corner[1], return_index=True, return_inverse=True)
    multipliers[usable] = 0
    for offset in np.array([[[0], [0]], [[0], [1]], [[1], [0]], [[1], [1]]]):
        values = np.array([_tabulated(rule, level, *node) for node in (corner[:, first] + offset).T.tolist()])
        multipliers[usable] += values[square] * (1 - abs(place - corner - offset)).prod(axis=0)
    return multipliers


def folded_quantile(mean: Array, level: float) -> Array:
    """The level's quantile of |N(mean, 1)|. Newton's method climbs to it from below."""
    excess = np.maximum(normal_quantile(level) - mean, ndtri(level))
    for _ in range(5):
        far = excess + 2 * mean
        density = (np.exp(-(excess**2) / 2) + np.exp(-(far**2) / 2)) / sqrt(2 * np.pi)
        excess = excess - (ndtr(excess) - ndtr(-far) - level) / density
    return np.asarray(mean + excess)


def bounded_bias(base: BaseEstimates, max_bias: float | Array, level: float) -> Estimate:
    """The shortest interval with a fixed weight that covers whenever |bias| ≤ max_bias."""

    def half_length(weight: Array) -> Array:
        se = np.maximum(base.se(weight), 1e-9 * np.sqrt(base.var_e) + 1e-150)
        return np.asarray(se * folded_quantile((1 - weight) * max_bias / se, level))

    # The length is convex in the weight, so a grid can close in on its minimum.
    weight, reach = np.full(np.broadcast(base.tau_e, max_bias).shape, 0.5), 0.5
    for _ in range(8):
        grid = np.clip(weight + reach * np.linspace(1, -1, 7)[:, None], 0, 1)
        weight, reach = np.take_along_axis(grid, half_length(grid).argmin(axis=0)[None], 0)[0], reach / 3
    weight = np.where(base.overlap, weight, 1.0)
    half = half_length(weight) * small_sample_factor(base.df, level)
    return Estimate.around(base.estimate(weight), base.se(weight), half, weight)


def tipping_point(base: BaseEstimates, level: float) -> float:
    """The largest max_bias at which one replication's bounded-bias interval excludes zero.

    It is infinite if the experiment alone excludes zero, and NaN if no bound does.
    """

    def excludes(interval: Estimate) -> Array:
        return np.asarray((interval.low > 0) | (interval.high < 0))

    if excludes(bounded_bias(replace(base, overlap=False), 0.0, level))[0]:
        return inf
    bounds = np.append(0, np.geomspace(1e-3, 1e3, 120)) * base.bias_se[0]
    for _ in range(3):
        if not (found := np.flatnonzero(excludes(bounded_bias(base, bounds, level)))).size:
            return nan
        bounds = np.linspace(bounds[found[-1]], bounds[min(found[-1] + 1, len(bounds) - 1)], 50)
    return float(bounds[0])
