"""The members belong to Theorem 1's class, and sharing a design changes no result's meaning."""

from dataclasses import replace

import numpy as np
import pytest

import sim
from sim.errors import InputError
from sim.policy import CellFamily, LocalPolicy, SharpPolicy

MEMBERS = ["rare", "even", "ramp", "flat"]


@pytest.mark.parametrize("member", MEMBERS)
@pytest.mark.parametrize(("dim", "beta", "arms"), [(1, 1, 2), (1, 0.4, 3), (2, 0.7, 4)])
def test_rewards_are_as_smooth_as_a_learner_is_told(member, dim, beta, arms):
    family = CellFamily(n=8, dim=dim, beta=beta, arms=arms, cells=3, member=member, targets=400)
    logs, truth = family.sample(np.random.default_rng(1), 2)
    for targets, means in zip(logs.targets, truth, strict=True):
        distances = np.linalg.norm(targets[:, None] - targets, axis=2)
        assert (abs(means[:, None] - means).max(axis=2) <= logs.constants.lipschitz * distances**beta + 1e-12).all()


@pytest.mark.parametrize(("member", "share"), [("rare", 0.1), ("even", 0.5), ("ramp", 0.5), ("flat", 3 / 20_000)])
def test_the_logger_takes_the_other_arms_as_often_as_it_says(member, share):
    logs, _ = CellFamily(n=20_000, arms=3, cells=4, zeta=0.1, rows=3, member=member).sample(np.random.default_rng(1), 1)
    assert (logs.actions > 0).mean() == pytest.approx(share, rel=0.06)


@pytest.mark.parametrize("member", MEMBERS)
def test_each_draw_of_a_shared_design_has_the_true_means_and_the_stated_noise(member):
    family = CellFamily(n=4000, cells=2, member=member, rows=2000, sigma=0.01, targets=4000, shared_design=True)
    logs, truth = family.sample(np.random.default_rng(1), 3)
    for log, means in zip(logs.each(), truth, strict=True):
        distances = abs(log.contexts - log.targets.T)
        near = distances.min(axis=1) < 1e-3  # to a target, whose means are known
        residuals = (log.rewards - means[distances.argmin(axis=1), log.actions])[near]
        assert (residuals.mean(), residuals.std()) == pytest.approx((0, 0.01), abs=0.001)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("member", ["rare", "flat"])
def test_shared_balls_give_what_a_search_of_each_replication_gives(dim, member):
    family = CellFamily(n=3000, dim=dim, cells=3, arms=3, member=member, targets=30, shared_design=True)
    shared, _ = family.sample(np.random.default_rng(1), 5)
    tied = replace(shared, contexts=np.broadcast_to(shared.contexts[0].round(1), shared.contexts.shape))
    close = replace(shared, contexts=np.broadcast_to(1 + shared.contexts[0] * 1e-10, shared.contexts.shape))
    for logs in (shared, tied, replace(close, targets=close.contexts[:, :30])):
        apart = replace(logs, contexts=logs.contexts.copy())
        for policy in (
            LocalPolicy(),
            LocalPolicy(bandwidth=0.05),
            LocalPolicy(bandwidth=1e-12),
            LocalPolicy(bound=0.1),
        ):
            np.testing.assert_allclose(policy(logs).estimate, policy(apart).estimate, atol=1e-10)
            np.testing.assert_array_equal(policy(logs).width, policy(apart).width)
        np.testing.assert_array_equal(SharpPolicy()(logs), SharpPolicy()(apart))


def test_errors_of_a_shared_design_come_from_whole_blocks():
    family = CellFamily(n=200, cells=2, targets=5, shared_design=True)
    run = sim.simulate(family, {"nwlcb": LocalPolicy()}, replications=200, block=10, jobs=1)
    summary = run.summary.set_index("metric")
    for metric, blocks in run.blocks.groupby("metric"):
        assert summary["mcse"][metric] == pytest.approx(blocks["mean"].sem())


def test_the_ceiling_bounds_subopt_wherever_no_bound_misses():
    family = CellFamily(n=500, cells=4, zeta=0.1, targets=20)
    logs, truth = family.sample(np.random.default_rng(1), 50)
    decisions = LocalPolicy(noise_scale=2)(logs)
    scores = family.score(decisions, truth)
    best_width = np.where(truth[..., 1] > 0, decisions.width[..., 1], decisions.width[..., 0])
    np.testing.assert_allclose(scores["ceiling"], 2 * best_width.mean(axis=1))
    assert not scores["miss"].any()
    assert (scores["subopt"] <= scores["ceiling"]).all()


def test_a_size_that_nothing_has_chosen_is_named():
    with pytest.raises(InputError, match="n is not set"):
        CellFamily(n=None).sample(np.random.default_rng(1), 1)
