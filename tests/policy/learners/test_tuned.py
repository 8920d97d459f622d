from dataclasses import replace

import numpy as np
import pytest

from sim.policy import NWLCB, Contextual, TunedPolicy, TunedRule
from sim.policy.generators.loggers import Mostly
from sim.policy.generators.rewards import Waves
from sim.policy.learners.ordering import ArmRows
from sim.policy.learners.tuning.metric import leave_one_out_error


def test_the_estimator_decides_as_nwlcb_does_and_greedy_drops_only_the_caution():
    logs, _ = Contextual(600, 2, Waves(3), logger=Mostly(0.1), targets=100).sample(np.random.default_rng(0), 2)
    cautious, greedy = TunedPolicy()(logs), TunedPolicy(greedy=True)(logs)
    for each, log in enumerate(logs.each()):
        policy = NWLCB().fit(log.contexts, log.actions, log.rewards)
        assert (cautious.action[each] == policy.predict(log.targets)).all()
        # Distrust runs from nothing, for an action always taken nearby, to `trust`, for one never taken.
        distrust = greedy.estimate[each] - cautious.estimate[each]
        assert policy.constants_.trust > 0
        assert (distrust.min(), distrust.max()) == pytest.approx((0, policy.constants_.trust))
    assert (greedy.action == greedy.estimate.argmax(axis=2)).all()
    assert (greedy.action != cautious.action).any()


def test_merging_rows_of_a_long_log_costs_no_accuracy():
    logs, (truth,) = Contextual(100_000, 2, Waves(3), targets=300).sample(np.random.default_rng(0), 1)
    (log,) = logs.each()
    merged = TunedRule().fit(log.contexts, log.actions, log.rewards)
    assert merged.calibration.smoother.step
    smoother = replace(merged.calibration.smoother, searches=merged.nearby.means.searches, step=0)
    exact = replace(merged, calibration=replace(merged.calibration, smoother=smoother))
    merged_error, exact_error = (np.std(model.assess(log.targets).estimate - truth) for model in (merged, exact))
    assert merged_error < 1.1 * exact_error


def test_metric_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    block, precision = ArmRows(rng.normal(size=(30, 3)), rng.normal(size=30)), rng.random(3)

    def error(step):
        return leave_one_out_error(block, precision + step)[0]

    numeric = [(error(step) - error(-step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert leave_one_out_error(block, precision)[1] == pytest.approx(numeric, rel=1e-5)
