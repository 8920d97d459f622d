"""What `advise` says under its default learner."""

import numpy as np
import pandas as pd
import pytest

from sim import InputError
from sim.policy import NWLCB, advise

COLUMNS = {"action": "offer", "reward": "profit", "context": ["x", "member"]}


def means(frame):
    return pd.DataFrame({"gift": 2 * frame["x"], "discount": 1.0, "nothing": 0.5})


@pytest.fixture(scope="module")
def tables():
    """A gift is best above x = ½, where most of the targets are, and otherwise a discount."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"x": rng.random(900), "member": rng.choice(["yes", "no"], 900)})
    arms = rng.integers(3, size=900)
    log["offer"] = means(log).columns[arms]
    log["profit"] = means(log).to_numpy()[np.arange(900), arms] + rng.normal(0, 0.2, 900)
    return log, pd.DataFrame({"x": rng.random(400) ** 0.5, "member": rng.choice(["yes", "no"], 400)})


def earned(table, cost=None):
    net = means(table) - pd.Series(cost or {}, dtype=float).reindex(means(table).columns, fill_value=0)
    return net.to_numpy()[np.arange(len(table)), net.columns.get_indexer(table["action"])]


def test_the_values_columns_and_words_match_the_truth(tables):
    advice = advise(*tables, **COLUMNS)
    truth, value, target = earned(advice.table), advice.value, advice.target_value
    assert truth.mean() > means(tables[1]).max(axis=1).mean() - 0.005
    assert (value.policy, value.logger) == pytest.approx((5 / 4, 5 / 6), abs=0.04)
    assert (target.policy, target.single, target.logger) == pytest.approx((17 / 12, 4 / 3, 17 / 18), abs=0.05)
    assert target.single_action == "gift"
    assert advice.table["estimate"].mean() == pytest.approx(truth.mean(), abs=0.03)
    assert (advice.table["lower_bound"] <= truth).mean() > 0.95
    assert (truth - advice.table["lower_bound"]).mean() < 0.25
    assert advice.shift.effective_share == pytest.approx(3 / 4, abs=0.1)
    for phrase in ("Personalising pays", "depend most on 'x'", "The targets differ from the log"):
        assert phrase in repr(advice)


def test_one_action_for_all_is_said_to_be_that(tables):
    log, target = tables
    advice = advise(log[log["offer"] != "gift"], target, **COLUMNS)
    assert "Personalising gains nothing that this log can show: every target gets 'discount'" in repr(advice)
    assert advice.target_value.gain_over_single == 0


def test_costs_and_availability_change_the_actions_and_the_value(tables):
    log, target = tables
    cost = {"Gift": 0.4, "discount": 0.1}
    advice = advise(log, target, **COLUMNS, cost=cost, available={"gift": "member"})
    gets_gift = advice.table["action"] == "gift"
    assert not gets_gift[target["member"] == "no"].any()
    assert (gets_gift == ((target["member"] == "yes") & (target["x"] > 0.65))).mean() > 0.96
    truth = earned(advice.table, {"gift": 0.4, "discount": 0.1}).mean()
    assert (advice.target_value.policy, advice.table["estimate"].mean()) == pytest.approx((truth, truth), abs=0.04)

    lists = np.where(target["member"] == "yes", "gift; discount; nothing", "Discount, nothing")
    listed = advise(log, target.assign(may=lists), **COLUMNS, cost=cost, available="may")
    assert listed.table["action"].equals(advice.table["action"])


def test_an_action_never_logged_near_a_target_is_thin_and_a_far_target_is_called_that():
    """Gifts were tried only below x = 0, among columns that hide that line from a ball."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (1400, 5)), columns=list("xabcd"))
    log, target = frame[:1200].copy(), frame[1200:].copy()
    log["offer"] = np.where((log["x"] < 0) & (rng.random(1200) < 0.5), "gift", "nothing")
    log["profit"] = (log["offer"] == "gift") + rng.normal(0, 0.5, 1200)
    target.loc[target.index[:10], "d"] = 30
    advice = advise(
        log, target.assign(may="gift"), action="offer", reward="profit", context=list("xabcd"), available="may"
    )
    far, near = advice.table[:10], advice.table[10:]
    assert near["thin_support"][near["x"] > 0.1].mean() > 0.95
    assert near["thin_support"][near["x"] < -0.1].mean() < 0.05
    assert far["thin_support"].all() and (far["lower_bound"] == log["profit"].min()).all()
    assert advice.target_value.untried == pytest.approx(0.5, abs=0.1)
    assert "The log cannot speak for 5% of the targets" in repr(advice)


def test_nothing_depends_on_units_order_or_names(tables):
    def disguised(frame):
        return frame.assign(x=3 - 1000 * frame["x"], member=frame["member"].map({"yes": "a", "no": "z"}))

    log, target = (frame.assign(x=frame["x"].round(1)) for frame in tables)
    log["profit"] = (log["profit"] + np.random.default_rng(0).normal(size=900)).round()
    names = {"gift": "a", "discount": "z", "nothing": "m"}
    other = (
        disguised(log)
        .assign(offer=log["offer"].map(names), profit=50 * log["profit"] - 7)
        .sample(frac=1, random_state=0)
    )
    before = advise(log, target, **COLUMNS)
    after = advise(other, disguised(target), **COLUMNS | {"context": ["member", "x"]})
    assert after.table["action"].tolist() == before.table["action"].map(names).tolist()
    assert after.table["estimate"].tolist() == pytest.approx((50 * before.table["estimate"] - 7).tolist())
    assert after.value.policy == pytest.approx(50 * before.value.policy - 7)


@pytest.mark.parametrize(("rows", "profit"), [(2, [0, 1]), (12, [3]), (45, [3]), (45, [0, 0, 1])])
def test_a_degenerate_log_gives_logged_actions_and_finite_columns(rows, profit):
    log = pd.DataFrame(
        {"x": 1.0, "member": "no", "offer": np.resize(["a", "b"], rows), "profit": np.resize(profit, rows)}
    )
    advice = advise(log, log[:1], **COLUMNS)
    assert advice.table["action"].isin(["a", "b"]).all()
    assert np.isfinite(advice.table[["estimate", "lower_bound"]]).all(axis=None)
    assert "nan" not in repr(advice)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cost": {"gifts": 1}}, "cost names 'gifts', which the log never took; did you mean 'gift'"),
        ({"cost": {"gift": float("nan")}}, "a finite number for 'gift'"),
        ({"cost": [1, 2, 3]}, "a mapping from actions to numbers"),
        ({"available": "x"}, "column 'x' names '0.*', which the log never took"),
        ({"available": {"gift": "x"}}, "must hold yes and no"),
        ({"available": dict.fromkeys(["gift", "discount", "nothing"], "member")}, "no action is available in"),
        ({"learner": "forest"}, "'blend', 'nwlcb' or a Learner"),
        ({"learner": "blend", "standardize": False}, "use learner='nwlcb'"),
    ],
)
def test_bad_input_is_named(tables, settings, message):
    with pytest.raises(InputError, match=message):
        advise(*tables, **COLUMNS, **settings)


def test_the_best_single_action_is_best_once_those_who_cannot_have_it_count(tables):
    """A gift is best for all, but those who may have it are the very ones who gain more from a discount."""
    log, target = tables
    advice = advise(log, target.assign(low=target["x"] < 0.5), **COLUMNS, available={"gift": "low"})
    assert advice.target_value.single_action == "discount"
    assert advice.target_value.single == pytest.approx(1, abs=0.04)
    assert advice.target_value.gain_over_single == pytest.approx(0, abs=0.03)


def test_no_column_drives_decisions_that_are_forced(tables):
    log, target = tables
    advice = advise(log, target.assign(only="nothing"), **COLUMNS, available="only")
    assert advice.diagnostics.drivers == {}


def test_columns_with_different_decimal_marks_are_refused_for_that(tables):
    log, target = tables
    written = log.astype({"x": str}).assign(profit=log["profit"].map(lambda value: f"{value:.2f}".replace(".", ",")))
    with pytest.raises(InputError, match="use one mark in every column"):
        advise(written, target, **COLUMNS)


def test_a_refusal_of_missing_values_names_only_an_option_that_exists(tables):
    log, target = tables
    gappy = log.assign(x=log["x"].mask(log.index == 3))
    with pytest.raises(InputError, match="drop those rows with drop_missing=True"):
        advise(gappy, target, **COLUMNS)
    with pytest.raises(InputError, match=r"drop those rows$"):
        NWLCB().fit(gappy[["x"]], gappy["offer"], gappy["profit"])
