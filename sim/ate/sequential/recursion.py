"""The value of one arm over a day, from linear models of each step's reward and next state.

Double RL with one linear basis throughout equals this plug-in: the mean state is carried forward
through the fitted models, and the predicted rewards are averaged. Every fit has an intercept for each
step. Its slopes belong to a *system* of normal equations: that of its step or, if pooled, system 0 for
all transitions and system 1, which also has the last step, for all rewards. The equations are moments of
z = (S_t, S_(t+1), R_t), so leaving out a day is a small update.

An *exogenous* state is not carried forward: its mean at every step is given. So the value starts from a *path* of mean
states, (steps, dim), of which it uses the first step and the exogenous columns. Without those, one step is enough.
"""

from typing import NamedTuple

import numpy as np

from sim.arrays import Array, compiled, inlined, kernel

_COLLINEAR = 1e-10  # the unexplained share of a state's scatter below which it is left out
_ROUNDING = 1e-26  # of a state's squared mean: the scatter that a constant state can show
_TRANSITIONS, _REWARDS = range(2)  # the two pooled systems


class _Days(NamedTuple):
    """One replication's days, and the steps of them that are in the arm."""

    states: Array  # (days, steps, dim)
    rewards: Array  # (days, steps)
    used: Array  # (days, steps)
    exogenous: Array  # (dim,), boolean


class _Moments(NamedTuple):
    """What the fits need of those days. z has 2 · dim + 1 entries."""

    counts: Array  # (steps,): days in the arm
    means: Array  # (steps, z)
    scatter: Array  # (systems, dim, z): of S_t with z
    floors: Array  # (systems, dim): pivots below these count as 0


@inlined
def _system(step: int, is_reward: bool, pooled: bool) -> int:
    """The system that holds the slopes of a step's reward, or of its next state."""
    if not pooled:
        return step
    return _REWARDS if is_reward else _TRANSITIONS


@inlined
def _row(states: Array, rewards: Array, day: int, step: int, means: Array, z: Array) -> None:
    """Fill z, less the step's mean."""
    _, steps, dim = states.shape
    following = min(step + 1, steps - 1)  # the last step has no next state, and its entries go unused
    for j in range(dim):
        z[j] = states[day, step, j] - means[step, j]
        z[dim + j] = states[day, following, j] - means[step, dim + j]
    z[2 * dim] = rewards[day, step] - means[step, 2 * dim]


@inlined
def _add(systems: Array, step: int, steps: int, pooled: bool, z: Array, weight: float) -> None:
    """Add weight · S_t z' to each system that the step belongs to."""
    first = _system(step, step + 1 == steps, pooled)
    last = _system(step, True, pooled)
    for system in range(first, last + 1):
        for j in range(systems.shape[1]):
            factor = weight * z[j]
            for k in range(len(z)):
                systems[np.uint64(system), j, k] += factor * z[k]


@inlined
def _eliminate(systems: Array, floors: Array) -> None:
    """Gauss–Jordan in place: the columns past the square end as solutions, 0 for a collinear state."""
    count, dim, columns = systems.shape
    for j in range(dim):
        for system in range(count):
            inverse = 1 / systems[system, j, j] if systems[system, j, j] > floors[system, j] else 0.0
            for k in range(np.uint64(j + 1), np.uint64(columns)):
                value = systems[system, j, k] * inverse
                for i in range(dim):
                    systems[system, i, k] -= systems[system, i, j] * value
                systems[system, j, k] = value


@inlined
def _copy(source: Array, target: Array) -> None:
    """Several times as fast as slice assignment, on small arrays."""
    flat_source, flat_target = source.reshape(-1), target.reshape(-1)
    for place in range(len(flat_source)):
        flat_target[place] = flat_source[place]


@compiled
def _moments(arm: _Days, pooled: bool) -> _Moments:
    """Two passes: one for the means, and one for the scatter around them."""
    states, rewards, used, _ = arm
    days, steps, dim = states.shape
    entries = 2 * dim + 1
    count = 2 if pooled else steps
    counts = np.zeros(steps)
    means = np.zeros((steps, entries))
    origin = np.zeros((steps, entries))
    scatter = np.zeros((count, dim, entries))
    floors = np.empty((count, dim))
    z = np.empty(entries)
    for day in range(days):
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, origin, z)
                counts[step] += 1
                for k in range(entries):
                    means[step, k] += z[k]
    for step in range(steps):
        for k in range(entries):
            means[step, k] /= counts[step]
    for day in range(days):
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                _add(scatter, step, steps, pooled, z, 1.0)
    for system in range(count):
        for j in range(dim):
            rounding = _ROUNDING * days * means[min(system, steps - 1), j] ** 2
            floors[system, j] = _COLLINEAR * scatter[system, j, j] + rounding
    return _Moments(counts, means, scatter, floors)


@inlined
def _forward(means: Array, slopes: Array, pooled: bool, path: Array, exogenous: Array, gaps: Array) -> float:
    """The mean reward a step. It fills gaps[t] with the mean state less the step's observed mean."""
    steps, dim = gaps.shape
    for j in range(dim):
        gaps[0, j] = path[0, j] - means[0, j]
    total = 0.0
    for step in range(steps):
        total += means[step, 2 * dim]
        for j in range(dim):
            total += gaps[step, j] * slopes[_system(step, True, pooled), j, 2 * dim]
        if step + 1 == steps:
            break
        for k in range(dim):
            if exogenous[k]:
                gaps[step + 1, k] = path[step + 1, k] - means[step + 1, k]
                continue
            gap = means[step, dim + k] - means[step + 1, k]
            for j in range(dim):
                gap += gaps[step, j] * slopes[_system(step, False, pooled), j, dim + k]
            gaps[step + 1, k] = gap
    return float(total / steps)


@compiled
def _left_out(arm: _Days, pooled: bool, moments: _Moments, paths: Array, values: Array) -> None:
    """Fill `values` with the value without each day, from paths[day]."""
    states, rewards, used, exogenous = arm
    counts, means, scatter, floors = moments
    days, steps, dim = states.shape
    means_without = np.empty(means.shape)
    systems = np.empty(scatter.shape)
    z = np.empty(2 * dim + 1)
    gaps = np.empty((steps, dim))
    for day in range(days):
        _copy(means, means_without)
        _copy(scatter, systems)
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                share = 1 / (counts[step] - 1)
                _add(systems, step, steps, pooled, z, -counts[step] * share)
                for k in range(len(z)):
                    means_without[step, k] -= z[k] * share
        _eliminate(systems, floors)
        values[day] = _forward(means_without, systems, pooled, paths[day], exogenous, gaps)


@compiled
def _backward(slopes: Array, steps: int, pooled: bool, exogenous: Array) -> tuple[Array, Array]:
    """What a unit adds to the day's total: of each step's fitted (S_(t+1), R_t), and of each entry of the path."""
    dim = slopes.shape[1]
    worth = np.zeros((steps, dim + 1))
    path_worth = np.zeros((steps, dim))
    for step in range(steps - 1, -1, -1):
        worth[step, dim] = 1.0
        for j in range(dim):
            of_state = 0.0
            for k in range(dim + 1):
                of_state += slopes[_system(step, k == dim, pooled), j, dim + k] * worth[step, k]
            if step == 0 or exogenous[j]:
                path_worth[step, j] = of_state
            else:
                worth[step - 1, j] = of_state
    return worth, path_worth


@compiled
def _corrections(arm: _Days, pooled: bool, moments: _Moments, slopes: Array, gaps: Array, shares: Array) -> None:
    """Fill `shares` with each day's Σ_t mu_t · (temporal-difference error), over the number of days and of steps."""
    states, rewards, used, exogenous = arm
    counts, means, scatter, floors = moments
    days, steps, dim = states.shape
    worth, _ = _backward(slopes, steps, pooled, exogenous)
    z = np.empty(2 * dim + 1)
    # A residual moves the value through its intercept, and through the slopes. `pulls` solves for the second.
    pulls = scatter.copy()
    pulls[:, :, dim:] = 0.0
    for step in range(steps):
        for j in range(dim):
            for k in range(dim + 1):
                pulls[_system(step, k == dim, pooled), j, dim + k] += gaps[step, j] * worth[step, k]
    _eliminate(pulls, floors)
    for day in range(days):
        shares[day] = 0.0
        for step in range(steps):
            if used[day, step]:
                _row(states, rewards, day, step, means, z)
                first_response = dim if step + 1 == steps else 0  # the last step has only its reward
                for k in range(first_response, dim + 1):
                    system = _system(step, k == dim, pooled)
                    residual = z[dim + k]
                    weight = worth[step, k] / counts[step]
                    for j in range(dim):
                        residual -= z[j] * slopes[system, j, dim + k]
                        weight += z[j] * pulls[system, j, dim + k]
                    shares[day] += residual * weight / steps


@kernel
def arm_value(
    states: Array,
    rewards: Array,
    used: Array,
    exogenous: Array,
    path: Array,
    paths: Array,
    pooled: bool,
    jackknife: bool,
) -> tuple[Array, Array, Array]:
    """For each replication: the value from `path`, and its slope in each entry of that.

    Then for each day: with `jackknife`, the value without it from paths[day]; otherwise its correction.
    """
    size, days, steps, dim = states.shape
    values = np.empty(size)
    by_path = np.empty(path.shape)
    by_day = np.empty((size, days))
    gaps = np.empty((steps, dim))
    for replication in range(size):
        arm = _Days(states[replication], rewards[replication], used[replication], exogenous)
        moments = _moments(arm, pooled)
        slopes = moments.scatter.copy()
        _eliminate(slopes, moments.floors)
        _, path_worth = _backward(slopes, steps, pooled, exogenous)
        for step in range(path.shape[1]):
            for j in range(dim):
                by_path[replication, step, j] = path_worth[step, j] / steps
        values[replication] = _forward(moments.means, slopes, pooled, path[replication], exogenous, gaps)
        if jackknife:
            _left_out(arm, pooled, moments, paths[replication], by_day[replication])
        else:
            _corrections(arm, pooled, moments, slopes, gaps, by_day[replication])
    return values, by_path, by_day
