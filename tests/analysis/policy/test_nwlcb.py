import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from sim import InputError
from sim.policy import NWLCB, Contextual
from sim.policy.generators.loggers import Mostly, uniform
from sim.policy.generators.rewards import Waves
from sim.policy.search.local import Constants
from tests.policy.search.test_local import brute_force


def draw(dim=2, logger=uniform, n=900, seed=0):
    logs, truth = Contextual(n, dim, Waves(3), logger=logger, targets=300).sample(np.random.default_rng(seed), 1)
    return logs.contexts[0], logs.actions[0], logs.rewards[0], logs.targets[0], truth[0]


def test_given_constants_match_brute_force():
    contexts, actions, rewards, targets, _ = draw(n=200)
    labels = np.array(["b", "c", "a"])
    policy = NWLCB(0.5, 2.0, 0.5, 1.4, standardize=False).fit(contexts, labels[actions], rewards)
    balls = brute_force(contexts, actions, rewards, 3, targets, Constants(0.5, 2.0, 0.5, 1.4))[..., [2, 0, 1]]
    explained = policy.explain(targets)
    assert explained.columns.tolist() == ["row", "action", "estimate", "width", "bandwidth", "count"]
    np.testing.assert_allclose(explained.iloc[:, 2:].T, balls.reshape(4, -1), atol=1e-12)
    assert (policy.predict(targets) == np.sort(labels)[(balls[0] - balls[1]).argmax(axis=1)]).all()


@pytest.mark.parametrize(("dim", "tied", "n"), [(1, False, 900), (3, False, 900), (2, True, 900), (2, False, 60_000)])
def test_tuned_decisions_ignore_units_row_order_and_names(dim, tied, n):
    contexts, actions, rewards, targets, _ = draw(dim, Mostly(0.3), n)
    if tied:
        contexts, targets = np.round(contexts * 7), np.round(targets * 7)
    before = NWLCB().fit(contexts, actions, rewards).predict(targets)
    order, names = np.random.default_rng(1).permutation(n), np.array(["z", "x", "y"])
    scale, shift = np.array([1e6, -0.003, 7])[:dim], np.array([-40, 5, 0.1])[:dim]
    moved = NWLCB().fit((contexts * scale + shift)[order], names[actions][order], (1e-4 * rewards - 3)[order])
    assert (moved.predict(targets * scale + shift) == names[before]).all()


def test_tuning_finds_the_noise_and_the_columns_that_matter():
    contexts, actions, rewards, *_ = draw(dim=5, n=3000)
    constants = NWLCB().fit(contexts, actions, rewards).constants_
    weights = list(constants["weights"].values())
    assert constants["noise"] == pytest.approx(1, rel=0.1)
    assert max(weights[2:]) < min(weights[:2]) / 2


def test_a_knowing_logger_is_trusted_and_an_ignorant_one_is_not():
    def trust(logger):
        return np.mean(
            [NWLCB().fit(*draw(logger=logger, n=2000, seed=seed)[:3]).constants_["trust"] for seed in range(3)]
        )

    assert trust(Mostly(0.1)) > 3 * trust(Mostly(0.4, arm=0))


def test_one_lucky_row_does_not_win():
    rng = np.random.default_rng(0)
    actions, rewards = np.append(np.zeros(500, int), 1), np.append(rng.normal(size=500), 30)
    assert not NWLCB().fit(rng.random(501), actions, rewards).predict(rng.random(50)).any()


def test_scikit_learn_conventions():
    contexts, actions, rewards, targets, _ = draw(n=200)
    policy = NWLCB(beta=0.5).set_params(pessimism=2).fit(contexts, actions, rewards)
    check_is_fitted(policy)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(policy))
    assert clone(policy).get_params() == policy.get_params()
    assert (pickle.loads(pickle.dumps(policy)).predict(targets) == policy.predict(targets)).all()


def test_frames_match_by_name_and_text_is_a_category():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(["p", "q"], 400), "x": rng.random(400)}, index=np.zeros(400))
    actions = rng.integers(2, size=400)
    policy = NWLCB().fit(frame, actions, 1.0 * (actions == (frame["kind"] == "q")))
    assert policy.predict(pd.DataFrame({"X": [0.5, 0.5], "kind": ["Q", "p"], "other": 0})).tolist() == [1, 0]


@pytest.mark.parametrize("rewards", [[1.0], [2.0] * 30, [0, 1, 1]])
def test_degenerate_logs_give_a_logged_action(rewards):
    actions = np.arange(len(rewards)) % 2 + 5
    assert set(NWLCB().fit(np.ones((len(rewards), 2)), actions, rewards).predict([[0, 3]])) <= set(actions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NWLCB(beta=2).fit([1, 2], [0, 1], [0, 1]), "beta=2"),
        (lambda: NWLCB(noise=1).fit([1, 2], [0, 1], [0, 1]), "both lipschitz and noise"),
        (lambda: NWLCB().fit([1, np.nan], [0, 1], [0, 1]), "1 missing"),
        (lambda: NWLCB().fit([1, 2], [0], [0, 1]), "actions"),
        (lambda: NWLCB().predict([1]), "not fitted"),
        (lambda: NWLCB().fit([1, 2], [0, 1], [0, 1]).predict([[1, 2]]), "1 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
