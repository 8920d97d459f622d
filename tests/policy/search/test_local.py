"""The exact bandwidth, against brute force."""

import numpy as np
import pytest

from sim.policy.search.local import Constants, LocalMeans, Neighbours


def brute_force(contexts, actions, rewards, arms, targets, constants, bandwidth=None):
    """Estimate, width, bandwidth and count of every ball, from all distances."""
    bound = np.inf if constants.bound is None else constants.bound
    balls = np.tile([0, bound, 0, 0], (len(targets), arms, 1)).astype(float)
    for row, arm in np.ndindex(len(targets), arms):
        distances = np.sqrt(((contexts[actions == arm] - targets[row]) ** 2).sum(axis=1))
        radii = np.unique(distances) if bandwidth is None else np.array([bandwidth])
        counts = np.searchsorted(np.sort(distances), radii, "right")
        if counts.any():
            widths = constants.lipschitz * radii**constants.beta + constants.noise * np.sqrt(
                np.log(len(rewards)) / counts
            )
            best = widths.argmin()
            if bandwidth is not None or widths[best] < bound:
                balls[row, arm] = (
                    rewards[actions == arm][distances <= radii[best]].mean(),
                    widths[best],
                    radii[best],
                    counts[best],
                )
    return np.moveaxis(balls, 2, 0)


def instance(rng, dim, layout):
    rows, arms = rng.choice([5, 40, 600, 3000]), rng.integers(2, 5)
    points = rng.random((rows + 12, dim))
    if layout == "tied":
        points = np.round(points * (levels := rng.choice([1, 3, 10]))) / levels
    elif layout == "clustered":
        points = rng.random((3, dim))[rng.integers(3, size=len(points))] + 1e-3 * rng.standard_cauchy(points.shape)
    elif layout == "far":
        points[rows:] += rng.choice([2, 1000])
    elif layout == "offset":
        points = 1e9 + np.round(points * 2000) * 2.0**-23  # they differ in their last bits alone
    actions = rng.choice(arms, rows, p=rng.dirichlet(np.full(arms, 0.3)))  # often leaves an arm empty
    return points[:rows], actions, rng.normal(size=rows), arms, points[rows:]


@pytest.mark.parametrize("layout", ["uniform", "tied", "clustered", "far", "offset"])
@pytest.mark.parametrize("dim", range(1, 7))
def test_narrowest_balls_match_brute_force(dim, layout):
    rng = np.random.default_rng([dim, *layout.encode()])
    for _ in range(12):
        *log, targets = instance(rng, dim, layout)
        choices = [1, 0.5, 0.3], [0, 0.1, 1, 10], [0, 0.1, 1], [None, None, 0.4]
        constants = Constants(*(options[rng.integers(len(options))] for options in choices))
        fit = LocalMeans(*log).fit(targets, constants)
        np.testing.assert_allclose(
            list(vars(fit).values()), brute_force(*log, targets, constants), atol=1e-10, rtol=1e-12
        )


def assert_exact(contexts, targets, constants):
    """The narrowest balls, and those of the first one's radius, whose edge passes through a row."""
    log = contexts, np.zeros(len(contexts), int), np.random.default_rng(0).normal(size=len(contexts)), 1
    means = LocalMeans(*log)
    narrowest = means.fit(targets, constants)
    for bandwidth in (None, narrowest.bandwidth[0, 0]):
        fit = means.fit(targets, constants, bandwidth=bandwidth)
        estimate, _, radius, count = brute_force(*log, targets, constants, bandwidth)
        np.testing.assert_array_equal(fit.count, count)
        np.testing.assert_allclose(fit.bandwidth, radius, rtol=1e-14)
        np.testing.assert_allclose(fit.estimate, estimate, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1e-42, 1e-21, 1, 1e19, 1e40, 1e140])
@pytest.mark.parametrize("gap", [0, 1e4, 1e6, 1e9])
def test_balls_are_exact_where_single_precision_is_not(gap, scale):
    rng = np.random.default_rng(0)
    points = scale * (rng.random((1520, 3)) + gap * rng.integers(2, size=(1520, 1)))  # two clouds
    assert_exact(points[20:], points[:20], Constants(1, 1 / scale, 0.5))


@pytest.mark.parametrize("rows", [50, 300, 2000])
def test_rows_at_almost_the_same_distance(rows):
    rng = np.random.default_rng(0)
    angles = 2 * np.pi * rng.random(rows)
    radii = 1 + 1e-9 * rng.random(rows)
    circle = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    assert_exact(circle, 1e-10 * rng.normal(size=(5, 2)), Constants(1, 1, 1e-9))


def test_many_rows_at_the_same_distance():
    points = np.random.default_rng(0).integers(2, size=(6005, 12)).astype(float)
    assert_exact(points[5:], points[:5], Constants(1, 1, 12))


def test_a_small_ball_gets_no_rows_from_a_heap_beyond_it():
    """Two heaps of identical rows, of which the best ball holds both, and a few rows that are much nearer."""
    rng = np.random.default_rng(0)
    for _ in range(100):
        heaps = np.repeat(rng.random((2, 2)), 300, axis=0)
        assert_exact(np.vstack([heaps, rng.random((10, 2))]), rng.random((10, 2)), Constants(1, 1, 5))


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_fixed_bandwidth_matches_brute_force(dim):
    rng = np.random.default_rng(dim)
    for layout in ("uniform", "tied", "clustered", "far"):
        *log, targets = instance(rng, dim, layout)
        fit = LocalMeans(*log).fit(targets, Constants(1, 1, 1), bandwidth=0.37)
        np.testing.assert_allclose(
            list(vars(fit).values()), brute_force(*log, targets, Constants(1, 1, 1), 0.37), atol=1e-10
        )


@pytest.mark.parametrize("dim", [1, 3])
def test_nearest_rows_match_sorted_distances(dim):
    contexts, targets = np.split(np.random.default_rng(0).random((520, dim)), [500])
    balls = Neighbours(contexts).nearest(targets, 7)
    np.testing.assert_allclose(balls.radius, np.sort(np.linalg.norm(contexts - targets[:, None], axis=2))[:, 6])
    assert (balls.rows == 7).all()


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    means, targets = (
        LocalMeans(rng.random((2000, 2)), rng.integers(2, size=2000), rng.random(2000), 2),
        rng.random((3000, 2)),
    )
    one, two = (vars(means.fit(targets, Constants(1, 1, 0.3), threads=threads)) for threads in (1, 2))
    np.testing.assert_equal(one, two)


def test_an_arm_without_rows_or_a_bound_is_never_chosen():
    fit = LocalMeans(np.zeros((3, 1)), np.ones(3, int), np.full(3, -5.0), 2).fit(np.zeros((1, 1)), Constants(1, 1, 1))
    assert fit.choose(0)[0] == fit.choose(1)[0] == 1
