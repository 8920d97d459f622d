import numpy as np
import pytest
from scipy.stats import binom

from sim.bandit import Confidence, Counts, OfflineBandit, OnlineBandit, radius


def test_radii_match_the_slides():
    assert radius(1605, np.array([100, 5]), 1) == pytest.approx([0.272, 1.215], abs=5e-4)


def test_only_ucb_picks_an_arm_without_data():
    counts = Counts(np.array([[0.0, 0.0]]), np.array([[0, 3]]), 3, 1.0)
    assert [Confidence(sign)(counts)[0] for sign in (-1, 0, 1)] == [1, 1, 0]


def test_greedy_regret_matches_the_binomial_sum():
    problem = OfflineBandit(means=(0.0, 0.8, 0.6), rounds=200, best_pulls=20, rival_pulls=3)
    best, rival = np.ogrid[:21, :4]
    exact = 0.2 * (binom.pmf(best, 20, 0.8) * binom.pmf(rival, 3, 0.6) * (rival / 3 > best / 20)).sum()
    data, truth = problem.sample(np.random.default_rng(0), 50_000)
    regret = problem.score(Confidence(0)(data), truth)["regret"]
    assert regret.mean() == pytest.approx(exact, abs=4 * regret.std() / len(regret) ** 0.5)


@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_online_loop_matches_playing_one_replication_at_a_time(sign):
    table, _ = OnlineBandit(rounds=60).sample(np.random.default_rng(1), 5)
    for rewards, pulls in zip(table.rewards, Confidence(sign)(table), strict=True):
        seen = [[rewards[arm, arm]] for arm in range(4)]
        for now in range(4, 60):
            arm = np.argmax([np.mean(own) + sign * np.sqrt(np.log(now) / len(own)) for own in seen])
            seen[arm].append(rewards[now, arm])
        assert list(map(len, seen)) == pulls.tolist()
