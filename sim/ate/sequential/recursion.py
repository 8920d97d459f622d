"""The value of one arm over a day, from linear models of each step's reward and next state.

Double RL with one linear basis throughout equals this plug-in: the mean state is carried forward
through the fitted models, and the predicted rewards are averaged. Every fit has an intercept for each
step. Its slopes belong to a *system* of normal equations: that of its step or, if pooled, system 0 for
all transitions and system 1, which also has the last step, for all rewards. The equations are moments of
z = (S_t, S_(t+1), R_t), so leaving out a day is a small update.
"""

import numpy as np

from sim.arrays import Array, compiled, inlined, kernel

_COLLINEAR = 1e-10


@inlined
def _row(states: Array, rewards: Array, day: int, step: int, means: Array, z: Array) -> None:
    """Fill z, less the step's mean."""
    dim, following = states.shape[2], min(step + 1, states.shape[1] - 1)
    for j in range(dim):
        z[j] = states[day, step, j] - means[step, j]
        z[dim + j] = states[day, following, j] - means[step, dim + j]
    z[2 * dim] = rewards[day, step] - means[step, 2 * dim]


@inlined
def _add(systems: Array, step: int, steps: int, pooled: bool, z: Array, weight: float) -> None:
    for system in range(int(step + 1 == steps) if pooled else step, 2 if pooled else step + 1):
        for j in range(systems.shape[1]):
            factor = weight * z[j]
            for k in range(len(z)):
                systems[np.uint64(system), j, k] += factor * z[k]


@inlined
def _eliminate(systems: Array, floors: Array) -> None:
    """Gauss–Jordan in place: the columns past the square end as solutions, 0 for a collinear state."""
    count, dim, width = systems.shape
    for j in range(dim):
        for system in range(count):
            inverse = 1 / systems[system, j, j] if systems[system, j, j] > floors[system, j] else 0.0
            for k in range(np.uint64(j + 1), np.uint64(width)):
                systems[system, j, k] = value = systems[system, j, k] * inverse
                for i in range(dim):
                    systems[system, i, k] -= systems[system, i, j] * value * (i != j)


@inlined
def _copy(source: Array, target: Array) -> None:
    """Several times as fast as slice assignment, on small arrays."""
    flat_source, flat_target = source.reshape(-1), target.reshape(-1)
    for place in range(len(flat_source)):
        flat_target[place] = flat_source[place]


@compiled
def _moments(states: Array, rewards: Array, used: Array, pooled: bool) -> tuple[Array, Array, Array, Array]:
    """Each step's count and mean of z; each system's scatter of S_t with z, and its negligible pivots."""
    days, steps, dim = states.shape
    width, count = 2 * dim + 1, 2 if pooled else steps
    counts, means, origin = np.zeros(steps), np.zeros((steps, width)), np.zeros((steps, width))
    scatter, floors, z = np.zeros((count, dim, width)), np.empty((count, dim)), np.empty(width)
    for day in range(days):
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, origin, z)
                counts[step] += 1
                for k in range(width):
                    means[step, k] += z[k]
    for step in range(steps):
        for k in range(width):
            means[step, k] /= counts[step]
    for day in range(days):
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                _add(scatter, step, steps, pooled, z, 1.0)
    for system in range(count):
        for j in range(dim):
            rounding = 1e-26 * days * means[min(system, steps - 1), j] ** 2
            floors[system, j] = _COLLINEAR * scatter[system, j, j] + rounding
    return counts, means, scatter, floors


@inlined
def _forward(means: Array, slopes: Array, pooled: bool, gaps: Array) -> float:
    """The mean reward a step. gaps[t] is the mean state less the step's own mean; gaps[0] is given."""
    steps, dim, total = len(means), slopes.shape[1], 0.0
    for step in range(steps):
        total += means[step, 2 * dim]
        for j in range(dim):
            total += gaps[step, j] * slopes[1 if pooled else step, j, 2 * dim]
        for k in range(dim if step + 1 < steps else 0):
            gap = means[step, dim + k] - means[step + 1, k]
            for j in range(dim):
                gap += gaps[step, j] * slopes[0 if pooled else step, j, dim + k]
            gaps[step + 1, k] = gap
    return total / steps


@compiled
def _left_out(
    states: Array, rewards: Array, used: Array, pooled: bool, fit: tuple[Array, ...], starts: Array, values: Array
) -> None:
    """The value without each day, from the first state starts[day]."""
    counts, means, scatter, floors = fit
    days, steps, dim = states.shape
    own_means, systems = np.empty(means.shape), np.empty(scatter.shape)
    z, gaps = np.empty(2 * dim + 1), np.empty((steps, dim))
    for day in range(days):
        _copy(means, own_means)
        _copy(scatter, systems)
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                share = 1 / (counts[step] - 1)
                _add(systems, step, steps, pooled, z, -counts[step] * share)
                for k in range(len(z)):
                    own_means[step, k] -= z[k] * share
        _eliminate(systems, floors)
        for j in range(dim):
            gaps[0, j] = starts[day, j] - own_means[0, j]
        values[day] = _forward(own_means, systems, pooled, gaps)


@compiled
def _backward(slopes: Array, steps: int, pooled: bool) -> Array:
    """What a unit of each step's (S_(t+1), R_t) adds to the day's total; row `steps` has S_1's."""
    dim = slopes.shape[1]
    worth = np.zeros((steps + 1, dim + 1))
    for step in range(steps - 1, -1, -1):
        worth[step, dim] = 1.0
        for j in range(dim):
            for k in range(dim + 1):
                worth[step - 1, j] += slopes[int(k == dim) if pooled else step, j, dim + k] * worth[step, k]
    return worth


@compiled
def _corrections(
    states: Array,
    rewards: Array,
    used: Array,
    pooled: bool,
    fit: tuple[Array, ...],
    slopes: Array,
    gaps: Array,
    shares: Array,
) -> None:
    """Each day's Σ_t mu_t · (temporal-difference error), over the number of days and of steps."""
    counts, means, scatter, floors = fit
    days, steps, dim = states.shape
    worth, pulls, z = _backward(slopes, steps, pooled), scatter.copy(), np.empty(2 * dim + 1)
    pulls[:, :, dim:] = 0.0
    for step in range(steps):
        for j in range(dim):
            for k in range(dim + 1):
                pulls[int(k == dim) if pooled else step, j, dim + k] += gaps[step, j] * worth[step, k]
    _eliminate(pulls, floors)
    for day in range(days):
        shares[day] = 0.0
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                for k in range(0 if step + 1 < steps else dim, dim + 1):
                    system = int(k == dim) if pooled else step
                    residual, weight = z[dim + k], worth[step, k] / counts[step]
                    for j in range(dim):
                        residual -= z[j] * slopes[system, j, dim + k]
                        weight += z[j] * pulls[system, j, dim + k]
                    shares[day] += residual * weight / steps


@kernel
def arm_value(
    states: Array, rewards: Array, used: Array, start: Array, starts: Array, pooled: bool, jackknife: bool
) -> tuple[Array, Array, Array]:
    """For each replication: the value from the mean first state `start`, and its slope in that state.

    Then for each day: with `jackknife`, the value without it from starts[day]; otherwise its correction.
    """
    size, days, steps, dim = states.shape
    values, by_start, by_day = np.empty(size), np.empty((size, dim)), np.empty((size, days))
    gaps = np.empty((steps, dim))
    for index in range(size):
        own = states[index], rewards[index], used[index], pooled
        fit = _moments(*own)
        _, means, scatter, floors = fit
        slopes = scatter.copy()
        _eliminate(slopes, floors)
        worth = _backward(slopes, steps, pooled)
        for j in range(dim):
            gaps[0, j], by_start[index, j] = start[index, j] - means[0, j], worth[steps, j] / steps
        values[index] = _forward(means, slopes, pooled, gaps)
        if jackknife:
            _left_out(*own, fit, starts[index], by_day[index])
        else:
            _corrections(*own, fit, slopes, gaps, by_day[index])
    return values, by_start, by_day
