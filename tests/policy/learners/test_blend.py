import numpy as np
import pytest
from sklearn.datasets import load_digits

from sim.policy import BestSingleAction, Blend, ExtraTrees, GaussianProcessLCB, LinLCB, TunedRule, WeakSignal
from sim.policy.learners.blend.stack import Curve, Terms, Weights
from tests.policy.learners.test_learners import as_logs, crossing


def decide(learner, contexts, actions, rewards, targets):
    model = learner.fit(contexts, actions, rewards)
    return model.assess(targets).choose(model.pessimism)


@pytest.mark.parametrize("learner", [Blend(), TunedRule()], ids=["blend", "nwlcb"])
def test_digits_are_read_from_a_log_of_guesses(learner):
    """With 0/1 rewards in many columns, every ball holds one row long before the width's constant stops growing."""
    pixels, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    log, target = np.split(rng.permutation(len(digits)), [1200])
    guesses = np.where(rng.random(1200) < 0.4, digits[log], rng.integers(10, size=1200))
    model = learner.fit(pixels[log], guesses, 1.0 * (guesses == digits[log]))
    assessment = model.assess(pixels[target])
    assert np.mean(assessment.choose(model.pessimism) == digits[target]) > 0.9
    assert model.pessimism * np.median(assessment.width) < 2  # the rewards' whole range is 1


def test_noise_is_not_personalised():
    logs, _ = WeakSignal(n=6000, targets=200, lift=0).sample(np.random.default_rng(0), 3)
    shares = [np.bincount(decide(Blend(), *log)).max() / 200 for log in logs.each()]
    assert np.mean(shares) > 0.9


def test_more_columns_than_rows_do_not_betray_a_left_out_reward():
    rng = np.random.default_rng(0)
    logs = [(rng.normal(size=(60, 150)), rng.integers(2, size=60), rng.normal(size=60)) for _ in range(4)]
    assert np.mean([Blend().fit(*log).recipe.weights.credence for log in logs]) < 0.5


def test_a_logger_that_never_explored_is_followed():
    contexts = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    chosen = decide(Blend(), contexts, (contexts[:, 0] > 0) * 1, np.ones(200), np.array([[-0.5, 0], [0.5, 0]]))
    assert chosen.tolist() == [0, 1]


def test_an_arm_gets_no_credit_for_the_contexts_in_which_it_was_logged():
    """Arm 1 is better everywhere, but has the lower mean, since it was mostly taken where rewards are low."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1500)
    actions = (rng.random(1500) < 0.5 - 0.4 * x) * 1
    rewards = 2 * x + 0.3 * actions + rng.normal(0, 0.5, 1500)
    assert rewards[actions == 1].mean() < rewards[actions == 0].mean()
    assert decide(Blend(), x[:, None], actions, rewards, np.linspace(-0.9, 0.9, 50)[:, None]).all()


@pytest.mark.parametrize("curve", [None, Curve(low=-1, span=2, middle=0.3)])
def test_the_weights_find_the_learner_that_knows_and_any_curve(curve):
    rng = np.random.default_rng(0)
    own, nothing = rng.normal(size=(4000, 2)), np.zeros((4000, 2))
    means = curve(0.8 * own[:, 0]) if curve else 0.8 * own[:, 0]
    terms = Terms(mean=nothing[:, 0], own=own, common=nothing, habits=nothing)
    weights = Weights.fitted(terms, means + rng.normal(0, 0.2, 4000))
    assert weights.own == pytest.approx([0.8, 0], abs=0.03)
    assert weights.curve == (curve and pytest.approx(curve, abs=0.05))


def test_the_best_single_action_is_the_best_mean_unless_that_rests_on_few_rows():
    actions, rewards = np.repeat([0, 1], [400, 6]), np.append(np.tile([1.0, -1], 200), np.tile([1.2, -0.8], 3))
    log = np.zeros((406, 1)), actions, rewards, np.zeros((1, 1))
    assert [decide(BestSingleAction(pessimism), *log)[0] for pessimism in (0, 1)] == [1, 0]


@pytest.mark.parametrize("rival", [LinLCB(), GaussianProcessLCB(), ExtraTrees()], ids=repr)
def test_a_rival_in_a_study_passes_over_an_arm_with_four_lucky_rows(rival):
    contexts, actions, rewards = crossing()
    actions[:4], rewards[:4] = 1, 3
    assert rival(as_logs(contexts, actions, rewards, arms=4)).tolist() == [[0, 0, 2, 2]]
