"""Each regression against its textbook formula, and its left-out predictions against a fit without the row."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from sim.policy.learners.regressions.classifier import Classifier
from sim.policy.learners.regressions.process import Kernel, Process, likelihood
from sim.policy.learners.regressions.ridge import ridges
from sim.policy.learners.regressions.trees import Trees


def sample(rows, dim):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, dim))
    return points, np.sin(points[:, :1]) + rng.normal(0, 0.3, (rows, 1))


def test_a_short_sample_gets_the_exact_gaussian_process():
    points, values = sample(30, 3)
    kernel = Kernel(scales=np.array([1.0, 0.7, 0.5]), noise_ratio=0.2, signal=2.0)

    def exact(rows, at):
        x, at = points[rows] * kernel.scales, at * kernel.scales
        cross = np.exp(-cdist(at, x, "sqeuclidean"))
        solved = np.linalg.solve(np.exp(-cdist(x, x, "sqeuclidean")) + 0.2 * np.eye(len(x)), cross.T).T
        return solved @ values[rows], np.sqrt(2 * (1 - (solved * cross).sum(axis=1)))

    process = Process(kernel, points, values)
    for found, expected in zip(process.predict(points + 0.3), exact(slice(None), points + 0.3), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)
    for found, expected in zip(process.left_out(1), exact(slice(1, None), points[:1]), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_likelihood_s_slopes_match_finite_differences():
    blocks, logarithms = [sample(20, 2), sample(15, 2)], np.array([-1.0, 0.2, -0.5])

    def fit(step):
        noise_ratio, *precisions = np.exp(logarithms + step)
        return likelihood(blocks, np.sqrt(precisions), noise_ratio)

    numeric = [(fit(step).loss - fit(-step).loss) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert [fit(0).noise_slope, *fit(0).column_slopes] == pytest.approx(numeric, rel=1e-5)


def test_tuning_finds_the_column_and_the_noise():
    points, values = sample(600, 4)
    kernel = Kernel.tuned([points], [values], most_rows=600)
    assert kernel.scales[0] > 3 * kernel.scales[1:].max()
    assert np.sqrt(kernel.signal * kernel.noise_ratio) == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize(("rows", "dim"), [(40, 3), (8, 12)])
def test_ridge_leaves_a_row_out_as_a_fit_without_it_does(rows, dim):
    points, values = sample(rows, dim)
    values -= values.mean()
    (ridge,) = ridges([points], [values])
    first, rest = np.split(points - points[1:].mean(axis=0), [1])
    slopes = np.linalg.solve(rest.T @ rest + ridge.penalty * np.eye(dim), rest.T @ values[1:])
    assert ridge.left_out(1).mean == pytest.approx(values[1:].mean() + first @ slopes)


def test_trees_learn_noise_by_heart_but_not_for_a_left_out_row():
    points, _ = sample(300, 2)
    noise = np.random.default_rng(1).normal(size=300)
    trees = Trees(points, noise, pairs=8, leaf=1)
    assert np.corrcoef(trees.predict(points).mean[:, 0], noise)[0, 1] > 0.7
    assert abs(np.corrcoef(trees.left_out(300).mean[:, 0], noise)[0, 1]) < 0.2


def test_the_classifier_finds_the_chances_and_invents_no_pattern():
    points, _ = sample(1500, 3)
    rng = np.random.default_rng(1)
    chances = 0.8 * softmax(2 * points, axis=1) + 0.2 / 3
    labels = (rng.random((1500, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    assert abs(Classifier(points, labels, 3).chances(points, own=True) - chances).mean() < 0.04
    assert np.ptp(Classifier(points, rng.permutation(labels), 3).chances(points), axis=0).max() == 0
