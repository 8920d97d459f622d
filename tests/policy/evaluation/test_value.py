"""The value's formulas, on held-out rows whose estimates and chances are made up."""

import numpy as np
import pytest
from scipy.stats import norm

from sim.policy import Assessment
from sim.policy.evaluation.limits import Limits
from sim.policy.evaluation.shift import Shift, density_ratio
from sim.policy.evaluation.value import Assessed, Evidence, Targets, estimate_value
from sim.policy.learners.nearby import Placement


def assessed(x):
    """The truth is 0 for arm 0, and x for arm 1. The estimates have the right sign, and are otherwise wrong."""
    estimate = np.column_stack([np.ones(len(x)), 1 + 3 * x])
    return Assessed(Assessment(estimate, np.zeros(estimate.shape)), np.tile([0.7, 0.3], (len(x), 1)), 1, least_chance=0)


def test_both_intervals_cover_at_their_level_in_spite_of_a_wrong_model():
    rng = np.random.default_rng(0)
    shifted = 0.5 * norm.cdf(0.5) + norm.pdf(0.5)  # E max(x, 0) for x ~ N(½, 1)
    truths = {
        "log": {"policy": norm.pdf(0), "logger": 0, "gain": norm.pdf(0)},
        "target": {"policy": shifted, "gain": shifted - 0.15},
    }
    covered = []
    for _ in range(300):
        x, actions = rng.normal(size=600), (rng.random(600) < 0.3) * 1
        held, ratio = assessed(x), np.exp(0.5 * x)
        evidence = Evidence(held, actions, actions * x + rng.normal(size=600), np.where(actions, 0.3, 0.7), held.chosen)
        targets = Targets(assessed(rng.normal(0.5, 1, 300)), ratio / ratio.mean(), outside=0, spread=0)
        values = {"log": vars(estimate_value(evidence)), "target": vars(estimate_value(evidence, targets))}
        single = 0.5 * values["target"]["single_action"]  # of the action that is named, which may be the wrong one
        truths["target"] |= {"single": single, "gain_over_single": shifted - single}
        covered.append(
            [
                abs(values[population][name] - truth) <= 1.96 * values[population][f"{name}_se"]
                for population in truths
                for name, truth in truths[population].items()
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 7, abs=0.045)


def test_the_density_ratio_and_the_effective_share_match_two_normals():
    rng = np.random.default_rng(0)
    contexts, targets = rng.normal(size=(3000, 2)), rng.normal([0.7, 0], 1, (1500, 2))
    ratio = density_ratio(contexts, targets)
    assert abs(ratio - np.exp(0.7 * contexts[:, 0] - 0.7**2 / 2)).mean() < 0.12
    shift = Shift.measured(contexts, targets, ratio, Placement.standardising(contexts))
    assert shift.effective_share == pytest.approx(np.exp(-(0.7**2)), abs=0.08)


def test_the_exponent_rises_where_the_log_thins_out_towards_the_targets():
    """The log's density is like x^power near 0, where all the targets are, so α is that power."""
    rng = np.random.default_rng(0)

    def exponent(power):
        contexts = rng.random((3000, 1)) ** (1 / (1 + power))
        place = Placement.standardising(contexts)
        return Shift.measured(contexts, 1e-3 * rng.random((100, 1)), np.ones(3000), place).exponent

    means = [np.mean([exponent(power) for _ in range(6)]) for power in (0, 0.5)]
    assert means == pytest.approx([0, 0.5], abs=0.2)


def test_a_logged_row_borrows_the_limits_of_targets_like_it_in_their_proportions():
    member = np.repeat([0.0, 1], 200)[:, None]
    may_have_gift = (member[:, 0] == 1) & (np.arange(400) % 4 > 0)
    limits = Limits(np.zeros(2), np.column_stack([np.ones(400, bool), may_have_gift]))
    contexts = np.repeat([0.0, 1], 1000)[:, None]
    lent = limits.lent(member, contexts, Placement.standardising(contexts)).available
    assert lent[:, 1].reshape(2, -1).mean(axis=1) == pytest.approx([0, 0.75], abs=0.05)
