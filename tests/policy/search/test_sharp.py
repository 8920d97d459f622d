"""The sharp rule's balls against brute force."""

import numpy as np
import pytest

from sim.policy.search.local import Constants, LocalMeans
from sim.policy.search.sharp import sharp_fit


@pytest.mark.parametrize(("dim", "beta", "arms"), [(1, 1, 2), (1, 0.5, 3), (2, 1, 3), (3, 0.7, 2)])
def test_a_ball_is_near_the_best_and_its_width_is_the_formula(dim, beta, arms):
    rng = np.random.default_rng(dim)
    contexts, rewards, targets = rng.random((3000, dim)), rng.normal(size=3000), rng.random((10, dim))
    actions = np.where(rng.random(3000) < 0.01, rng.integers(1, arms, 3000), 0)
    fit = sharp_fit(LocalMeans(contexts, actions, rewards, arms), targets, Constants(beta, 2, 0.5), grace=4)
    caution = 0.5 * np.sqrt(np.log(fit.count.max(axis=1)[:, None] * (arms - 1) / (4 * fit.count)).clip(0) / fit.count)
    assert caution.any()
    for target, arm in np.ndindex(fit.count.shape):
        distances = np.linalg.norm(contexts[actions == arm] - targets[target], axis=1)
        radius, count = fit.bandwidth[target, arm], fit.count[target, arm]
        inside = distances <= radius * (1 + 1e-12)
        assert (count, fit.estimate[target, arm]) == pytest.approx(
            (inside.sum(), rewards[actions == arm][inside].mean())
        )

        counts = np.arange(1, len(distances) + 1)
        biases = 2 * np.cumsum(np.sort(distances) ** beta) / counts
        errors = biases + 0.5 / np.sqrt(counts)
        assert errors[count - 1] <= 1.15 * errors.min()
        assert biases[count - 1] - 1e-12 <= (fit.width - caution)[target, arm] <= 1.25 * biases[count - 1]


def test_an_arm_that_was_never_logged_is_never_taken():
    means = LocalMeans(np.zeros((4, 1)), np.ones(4, int), np.full(4, -5.0), 3)
    assert sharp_fit(means, np.zeros((1, 1)), Constants(1, 1, 1), grace=6).choose().tolist() == [1]
