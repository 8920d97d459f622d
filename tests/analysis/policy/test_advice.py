import numpy as np
import pandas as pd
import pytest

from sim import InputError
from sim.policy import LinLCB, PaperRule, advise
from sim.policy.generators.loggers import Mostly, uniform
from sim.policy.search.local import Constants
from tests.analysis.policy.test_nwlcb import draw
from tests.policy.search.test_local import brute_force

COLUMNS = {"action": "a", "reward": "r", "context": ["x"]}


@pytest.mark.parametrize("bound", [None, 3.0])
def test_estimate_lower_bound_and_support_match_brute_force(bound):
    rng = np.random.default_rng(0)
    x, actions, targets = rng.random((300, 1)), rng.integers(2, size=300), np.linspace(0, 4, 25)[:, None]
    rewards = 5 + np.where(actions, x[:, 0], 0.5) + rng.normal(0, 0.1, 300)
    log = pd.DataFrame({"x": x[:, 0], "a": actions, "r": rewards})
    constants = {"lipschitz": 2.0, "noise": 0.2, "bound": bound}
    table = advise(log, pd.DataFrame({"x": targets[:, 0]}), **COLUMNS, **constants, standardize=False).table

    estimate, width, *_ = brute_force(x, actions, rewards, 2, targets, Constants(1, **constants))
    chosen = (estimate - width).argmax(axis=1)
    assert table["action"].tolist() == chosen.tolist()
    assert table["estimate"].tolist() == pytest.approx(estimate[np.arange(25), chosen])
    assert table["lower_bound"].tolist() == pytest.approx((estimate - width).max(axis=1))
    reach = np.quantile(np.sort(abs(x - x.T))[:, 99], 0.9)  # a neighbourhood is 50 rows for each action
    near = (abs(targets - x.T) <= reach) & (actions == chosen[:, None])
    assert table["support"].tolist() == near.sum(axis=1).tolist()


def test_a_propensity_weights_each_residual_by_its_inverse():
    """A bound below every width empties all balls: the policy takes arm 0 and predicts 0, so the value is IPW's."""
    rng = np.random.default_rng(0)
    first = rng.uniform(0.2, 0.8, 400)
    actions = (rng.random(400) > first).astype(int)
    log = pd.DataFrame({"x": rng.random(400), "a": actions, "r": 1 + first, "p": np.where(actions, 1 - first, first)})
    value = advise(log, log[["x"]], **COLUMNS, propensity="p", lipschitz=1, noise=1, bound=1e-6).value
    weighted = (log["a"] == 0) * log["r"] / log["p"]
    assert (value.policy, value.policy_se) == pytest.approx((weighted.mean(), weighted.sem()))
    assert (value.gain, value.gain_se) == pytest.approx(((weighted - log["r"]).mean(), (weighted - log["r"]).sem()))


@pytest.mark.parametrize(
    ("actions", "settings", "message"),
    [
        (["Gift", "gift"], {}, "'Gift' and 'gift' differ only in case"),
        (["a", "b"], {"noise": 1}, "needs both lipschitz and noise"),
        (["a", "b"], {"learner": PaperRule(), "beta": 0.5}, "with a learner, leave out beta"),
    ],
)
def test_bad_input_is_named(actions, settings, message):
    log = pd.DataFrame({"x": [0.1, 0.2], "a": actions, "r": [0, 1]})
    with pytest.raises(InputError, match=message):
        advise(log, log[["x"]], **COLUMNS, **settings)


@pytest.mark.parametrize("logger", [uniform, Mostly(0.4, top=2)])
def test_held_out_value_matches_the_true_value_and_far_targets_are_thin(logger):
    contexts, actions, rewards, targets, truth = draw(logger=logger, n=3000)
    log = pd.DataFrame(contexts, columns=["x", "y"]).assign(a=actions, r=rewards)
    advice = advise(
        log, pd.DataFrame([*targets, [9, 9]], columns=["x", "y"]), action="a", reward="r", context=["x", "y"]
    )
    earned = truth[np.arange(300), advice.table["action"][:300]]
    assert advice.value.policy == pytest.approx(
        earned.mean(), abs=3 * np.hypot(advice.value.policy_se, earned.std() / 300**0.5)
    )
    assert advice.value.logger == pytest.approx(rewards.mean())
    assert advice.table["thin_support"].tolist() == [False] * 300 + [True]


def test_a_rule_based_logger_shows_no_gain_where_the_action_has_no_effect():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 900)
    log = pd.DataFrame({"x": x, "a": x < 0, "r": x + rng.normal(0, 0.3, 900)})
    advice = advise(log, log[["x"]], action="a", reward="r", context=["x"])
    assert advice.value.gain < 0.03
    assert advice.table["thin_support"][(advice.table["action"] != log["a"]) & (abs(x) > 0.3)].all()


@pytest.mark.parametrize("learner", [None, LinLCB()])
def test_a_trend_is_not_carried_to_targets_far_beyond_the_log(learner):
    rng = np.random.default_rng(0)
    x, actions = rng.random(3000), rng.choice(["rising", "flat"], 3000)
    bought = rng.random(3000) < np.where(actions == "rising", 0.2 + 0.6 * x, 0.5)
    log = pd.DataFrame({"x": x, "a": actions, "r": bought.astype(float)})
    advice = advise(log, pd.DataFrame({"x": rng.uniform(3, 4, 300)}), **COLUMNS, learner=learner)

    value = advice.target_value
    assert set(advice.table["action"]) == {"rising"}
    assert value.policy == pytest.approx(0.8, abs=0.1)  # at the log's edge; the trend would give 2.3
    assert advice.table["estimate"].tolist() == pytest.approx([0.8] * 300, abs=0.1)
    assert value.policy_se >= bought.std()
    assert (value.single, value.gain_over_single, value.gain_over_single_se) == (value.policy, 0, 0)
    assert advice.diagnostics.drivers == {}
    assert advice.paragraphs()[0].startswith("The log cannot speak for 100% of the targets")


def test_a_few_targets_that_all_get_the_best_single_action_gain_nothing_over_it():
    rng = np.random.default_rng(0)
    x, actions = rng.random(600), rng.choice(["rising", "flat"], 600)
    log = pd.DataFrame({"x": x, "a": actions, "r": np.where(actions == "rising", x, 0.5) + rng.normal(0, 0.1, 600)})
    advice = advise(log, pd.DataFrame({"x": rng.uniform(0.8, 1, 40)}), **COLUMNS)
    assert advice.paragraphs()[1] == "For these targets, the policy is the same as the best single action, 'rising'."
    assert advice.value.gain_over_single == pytest.approx(0.125, abs=0.04)
