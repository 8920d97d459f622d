import numpy as np
import pytest

from sim.policy import AdaptiveLog, WeakSignal
from sim.policy.generators.rewards import Flat


def test_the_weak_signal_s_rewards_have_the_stated_means():
    logs, (truth,) = WeakSignal(n=400_000, targets=20_000).sample(np.random.default_rng(0), 1)
    (log,) = logs.each()
    for side in (0, 1):
        rows = log.contexts[:, 0] == side
        means = np.bincount(log.actions[rows], log.rewards[rows]) / np.bincount(log.actions[rows])
        assert means == pytest.approx(truth[log.targets[:, 0] == side].mean(axis=0), abs=0.35)


def test_the_adaptive_logger_starts_at_random_and_learns():
    logs, _ = AdaptiveLog(n=2000, reward=Flat(gap=1)).sample(np.random.default_rng(0), 5)
    assert logs.actions[:, :100].mean() == pytest.approx(0.5, abs=0.07)
    assert logs.actions[:, 1000:].mean() < 0.05
