from itertools import product

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.datasets import load_wine

from sim.noise import Noise
from sim.policy import CellFamily, Contextual, LocalPolicy, coin_flip, loggers, rewards, shifts
from sim.policy.generators.classification import Classification
from sim.study.loading.load import load
from sim.study.spec import build
from tests.policy.search.test_local import brute_force

SHIFTS = [
    shifts.NoShift(),
    shifts.Nested(),
    shifts.Polynomial(0.5),
    shifts.Polynomial(2),
    shifts.Outside(),
    shifts.Cells(3, 1),
]


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("beta", [0.3, 0.5, 1])
@pytest.mark.parametrize(("kind", "reached"), [(rewards.Cusps, 0.9), (rewards.Series, 0.25), (rewards.Bumps, 0.9)])
def test_holder_constant_bounds_all_pairs_and_is_nearly_reached(kind, reached, beta, dim):
    rng, reward = np.random.default_rng(0), kind(beta, 2.0)
    x = rng.random((60_000, dim))
    x[:1000] = 0.25  # a cusp's peak
    x[1000:5000] = np.round(x[1000:5000] * 16) / 16  # the edges of the bumps' cores
    steps = rng.standard_normal(x.shape) * (rng.random(x.shape) < 0.7) * 10 ** rng.uniform(-3, 0, (len(x), 1))
    y = np.clip(x + steps, 0, 1)
    at_x, at_y = np.split(reward(np.vstack([x, y]), rng), 2)
    apart = np.linalg.norm(x - y, axis=1)
    ratio = (abs(at_x - at_y).max(axis=1)[apart > 0] / apart[apart > 0] ** beta).max()
    assert reached * reward.holder <= ratio <= reward.holder * (1 + 1e-6)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("shift", SHIFTS, ids=repr)
def test_exact_ball_masses_match_the_draws(shift, dim):
    rng = np.random.default_rng(0)
    centres = rng.random((12, dim))
    for draw, mass in ((shift.source, shift.source_mass), (shift.target, shift.target_mass)):
        points = draw(rng, 40_000, dim)
        for radius in (0.07, 0.3):
            exact, seen = mass(centres, radius), (abs(points - centres[:, None]).max(axis=2) <= radius).mean(axis=1)
            assert (abs(seen - exact) <= 4.5 * np.sqrt(exact / len(points))).all()


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("shift", SHIFTS[:5], ids=repr)
def test_transfer_exponent_is_the_slope_of_the_least_mass_ratio(shift, dim):
    small, large = (shifts.least_ratio(shift, dim, radius) for radius in (0.01, 0.04))
    assert (np.log(large / small) / np.log(4) if small else np.inf) == pytest.approx(shift.exponent, abs=0.01)


@pytest.mark.parametrize(("dim", "alpha"), list(product([1, 2], [0, 1, 2])))
def test_cells_exponent_holds_with_one_constant_for_every_grid_and_no_smaller_one_does(dim, alpha):
    def constant(cells, exponent):
        radii = np.geomspace(0.01 / cells, 1, 40)
        return min(shifts.least_ratio(shifts.Cells(cells, alpha), dim, h) / h**exponent for h in radii)

    assert min(constant(cells, alpha) for cells in (1, 2, 4, 16, 64)) > 0.2
    assert not alpha or constant(64, alpha - 0.5) < constant(4, alpha - 0.5) / 3


@pytest.mark.parametrize(
    ("logger", "shares"),
    [
        (loggers.uniform, [1 / 3] * 3),
        (loggers.BestArm(0.8), [0.1, 0.8, 0.1]),
        (loggers.RareArm(600), [0.01, 0.98, 0.01]),
        (loggers.Mostly(0.3, top=2), [0.1, 0.45, 0.45]),
        (loggers.Mostly(0.3, arm=0), [0.8, 0.1, 0.1]),
    ],
)
def test_loggers_take_arms_at_their_stated_rates(logger, shares):
    actions = logger(np.tile([0.0, 2.0, 1.0], (30_000, 1)), np.random.default_rng(0))
    assert np.bincount(actions, minlength=3) / len(actions) == pytest.approx(shares, abs=0.011)


@pytest.mark.parametrize("tails", ["gaussian", "bounded", "student"])
def test_noise_has_the_stated_deviation(tails):
    assert Noise(tails, 2, df=8)(np.random.default_rng(0), 200_000).std() == pytest.approx(2, rel=0.015)


def test_config_groups_combine_freely():
    axes = (
        "reward=cusps,series,bumps,waves",
        "shift=none,nested,polynomial,outside,cells",
        "logger=uniform,best_arm,rare_arm",
    )
    cells = load("policy_fixed", ["~cases", "problem.n=30", "problem.targets=5", *axes, "noise=bounded,student"]).cells
    assert len({repr(cell.problem) for cell in cells}) == 4 * 5 * 3 * 2
    for cell in cells:
        logs, truth = cell.problem.sample(np.random.default_rng(0), 2)
        decisions = build(cell.estimator_specs["nwlcb"])(logs)
        for each, subopt in enumerate(cell.problem.score(decisions, truth)["subopt"]):
            log = logs.each()[each]
            estimate, width, *_ = brute_force(*log[:3], logs.arms, log.targets, logs.constants)
            earned = truth[each, np.arange(5), (estimate - width).argmax(axis=1)]
            assert subopt == pytest.approx(np.mean(truth[each].max(axis=1) - earned))


def test_classification_splits_the_table_and_rewards_the_right_class():
    features, classes = load_wine(return_X_y=True)
    class_of = dict(zip(map(tuple, features), classes, strict=True))
    problem = Classification("wine")
    logs, truth = problem.sample(np.random.default_rng(0), 2)
    always_first = problem.score(np.zeros(truth.shape[:2], int), truth)["subopt"]
    for log, error_rate in zip(logs.each(), always_first, strict=True):
        assert len(log.contexts) == 124
        assert sorted(map(tuple, [*log.contexts, *log.targets])) == sorted(class_of)
        assert (log.rewards == (log.actions == [class_of[tuple(row)] for row in log.contexts])).all()
        assert error_rate == pytest.approx(np.mean([class_of[tuple(row)] != 0 for row in log.targets]))


def test_a_coin_flip_loses_half_the_bumps_height():
    family, rng = CellFamily(n=8, cells=3), np.random.default_rng(0)
    logs, truth = family.sample(rng, 200)
    assert family.score(coin_flip(logs, rng), truth)["subopt"].mean() == pytest.approx(3 / 16 / 3 / 2, rel=0.02)


def test_share_of_bounds_that_miss_matches_the_normal_tail():
    problem = Contextual(n=20, reward=rewards.Flat(), targets=1)
    logs, truth = problem.sample(np.random.default_rng(0), 2000)
    miss = problem.score(LocalPolicy(lipschitz_scale=0, noise_scale=0.5)(logs), truth)["miss"]
    assert miss.mean() == pytest.approx(2 * norm.sf(0.5 * np.log(20) ** 0.5), abs=0.03)
