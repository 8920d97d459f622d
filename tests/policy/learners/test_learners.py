"""Every learner goes through the same tests. A new one needs only a line in LEARNERS."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from sim.policy import (
    Assessment,
    Blend,
    ExtraTrees,
    GaussianProcessLCB,
    LearnedPolicy,
    LinLCB,
    Logs,
    Model,
    PaperRule,
    TunedRule,
    advise,
)
from sim.policy.learners.peers import PerArm, copy_logger
from sim.policy.search.local import Constants
from tests.support import simulated


@dataclass
class Lines(Model):
    slopes: np.ndarray  # (1 + dim, arms)
    widths: np.ndarray

    def assess(self, targets):
        estimate = np.column_stack([np.ones(len(targets)), targets]) @ self.slopes
        return Assessment(estimate=estimate, width=np.tile(self.widths, (len(targets), 1)))


@dataclass(frozen=True)
class LeastSquares:
    """A learner that the package has never heard of."""

    caution: float = 1.0

    def fit(self, contexts, actions, rewards):
        design, rows = np.column_stack([np.ones(len(contexts)), contexts]), np.bincount(actions)
        slopes = [np.linalg.lstsq(design[actions == arm], rewards[actions == arm])[0] for arm in range(len(rows))]
        return Lines(np.column_stack(slopes), np.where(rows, self.caution / np.sqrt(np.maximum(rows, 1)), np.inf))


LEARNERS = [
    PaperRule(lipschitz=0.3, noise=0.1),
    TunedRule(),
    Blend(),
    LinLCB(),
    GaussianProcessLCB(),
    ExtraTrees(),
    PerArm("forest"),
    PerArm("boosting"),
    PerArm("knn"),
    LeastSquares(),
]
TARGETS = np.array([[0.2, 0.5], [0.3, 0.3], [0.7, 0.6], [0.8, 0.4]])


def crossing(rows=240):
    """Arm 0 pays −x and arm 2 pays x − 1, so they cross at ½. Arm 1 is never logged: 0 would beat both."""
    rng = np.random.default_rng(0)
    contexts, actions = rng.random((rows, 2)), rng.choice([0, 2], rows)
    return contexts, actions, np.where(actions == 0, -contexts[:, 0], contexts[:, 0] - 1) + rng.normal(0, 0.03, rows)


def as_logs(contexts, actions, rewards, arms):
    return Logs(contexts[None], actions[None], rewards[None], TARGETS[None], arms, Constants(1, 1, 1))


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_learner_finds_the_means_and_never_takes_an_unlogged_arm(learner):
    log = crossing()
    decisions = LearnedPolicy(learner)(as_logs(*log, arms=4))
    assert decisions.action.tolist() == [[0, 0, 2, 2]]
    truth = np.column_stack([-TARGETS[:, 0], TARGETS[:, 0] - 1])
    assert decisions.estimate[0][:, [0, 2]] == pytest.approx(truth, abs=0.1)
    assert ((decisions.width[0][:, [0, 2]] >= 0) & (decisions.width[0][:, [0, 2]] < 0.5)).all()
    assert (decisions.width[0][:, [1, 3]] > 1e300).all()
    np.testing.assert_equal(log, crossing())  # the log is shared, so a learner must not write to it


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_learner_gives_advice_with_the_right_value_and_support(learner):
    contexts, actions, rewards = crossing()
    log = pd.DataFrame(contexts, columns=["x", "y"]).assign(a=actions, r=rewards)
    target = pd.DataFrame([*TARGETS, [9, 9]], columns=["x", "y"])
    advice = advise(log, target, action="a", reward="r", context=["x", "y"], learner=learner)
    assert advice.table["action"][:4].tolist() == [0, 0, 2, 2]
    assert advice.table["thin_support"].tolist() == [False] * 4 + [True]
    assert advice.value.policy == pytest.approx(-1 / 4, abs=0.03)  # −E min(x, 1 − x)
    assert advice.policy.model.describe() in repr(advice)
    assert advice.to_dict()["diagnostics"]["log_rows"] == advice.diagnostics["log_rows"] == 240


def test_a_new_learner_takes_one_file_in_a_study(write):
    write(
        "middle.py",
        """
        import numpy as np
        from sim.policy import Assessment, Model

        class Told(Model):
            def __init__(self, arm):
                self.arm = arm

            def assess(self, targets):
                estimate = np.tile(np.eye(2)[self.arm], (len(targets), 1))
                return Assessment(estimate, np.full(estimate.shape, 0.1))

        class Always:
            def __init__(self, arm: int):
                self.arm = arm

            def fit(self, contexts, actions, rewards):
                return Told(self.arm)
        """,
    )
    study = write(
        "middle.yaml",
        """
        problem: {_target_: sim.policy.Contextual, n: 30, reward: {_target_: sim.policy.rewards.Flat, gap: 1}}
        estimators:
          right: {_target_: sim.policy.LearnedPolicy, learner: {_target_: middle.Always, arm: 0}}
          wrong: {_target_: sim.policy.LearnedPolicy, learner: {_target_: middle.Always, arm: 1}}
        replications: 4
        block: 2
        jobs: 1
        """,
    )
    (cell,) = simulated(str(study)).cells
    means = [cell.mean(name, metric).value for name in ("right", "wrong") for metric in ("subopt", "miss")]
    assert means == [0, 0, 1, 1]


@pytest.mark.parametrize("model", ["forest", "boosting", "knn"])
def test_a_peer_in_a_study_passes_over_an_arm_with_four_lucky_rows(model):
    contexts, actions, rewards = crossing()
    actions[:4], rewards[:4] = 1, 10
    assert PerArm(model)(as_logs(contexts, actions, rewards, arms=3)).tolist() == [[0, 0, 2, 2]]


def test_copying_the_logger_ignores_the_rewards():
    contexts, _, rewards = crossing()
    actions = np.where(contexts[:, 0] < 0.5, 2, 1)
    assert copy_logger(as_logs(contexts, actions, rewards, arms=3)).tolist() == [[2, 2, 1, 1]]
