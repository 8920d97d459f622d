"""What the reader finds must reach the user, in every command and Python call."""

import json
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import sim
from sim.analysis.examples import example_tables

EFFECT = {"outcome": "spend", "treatment": "group", "covariates": ["age", "region"]}
MARKET = {"day": "date", "step": "hour", "states": ["demand", "drivers"], "reward": "income"}
POLICY = {"action": "offer", "reward": "profit"}


@pytest.fixture(scope="module")
def tables():
    return example_tables()


def flags(settings):
    return [f"--{name}={','.join(np.atleast_1d(value))}" for name, value in settings.items()]


def logged(context, best):
    rng = np.random.default_rng(0)
    offer = rng.choice(["gift", "none"], len(context))
    return context.assign(offer=offer, profit=(5 * (offer == best) + rng.normal(size=len(offer))).round(2))


def with_totals(frame, **cells):
    return pd.concat([frame, pd.DataFrame([{**frame.sum(numeric_only=True), **cells}])], ignore_index=True)


def pessi(experiment, history, **options):
    return sim.ate.estimate(experiment, history, **EFFECT | options).table.at["pessi", "estimate"]


def test_totals_are_left_out_of_an_effect_and_named(tables, cli):
    experiment, history = tables["experiment"], tables["history"].assign(group="control")
    with_totals(experiment, region="Total").to_csv("e.csv", index=False)
    with_totals(history, region="Grand total").to_csv("h.csv", index=False)
    printed = json.loads(cli("ate", "e.csv", "h.csv", *flags(EFFECT), "--json")[1])
    assert printed["estimators"]["pessi"]["estimate"] == pytest.approx(pessi(experiment, history))
    words = " ".join(cli("ate", "e.csv", "h.csv", *flags(EFFECT))[1].split())
    assert f"e.csv: left out 1 row of totals (row {len(experiment) + 2})" in words
    assert "h.csv: left out 1 row of totals (row 2002)" in words


@pytest.mark.parametrize("command", ["ate", "policy", "market"])
def test_a_doubtful_total_is_refused_and_the_flag_settles_it(command, tables, cli, refused):
    for name in ("experiment", "target"):
        tables[name].to_csv(f"{name}.csv", index=False)
    name, words = {
        "ate": ("history", ["experiment.csv", "a.csv", *flags(EFFECT)]),
        "policy": ("log", ["a.csv", "target.csv", *flags(POLICY), "--context=age", "--output=out.csv"]),
        "market": ("city", ["a.csv", *flags(MARKET), "--output=out.yaml"]),
    }[command]
    with_totals(tables[name]).to_csv("a.csv", index=False)
    assert re.search(f"row {len(tables[name]) + 2} .* --totals 'drop'", refused(command, *words))
    status, out, _ = cli(command, *words, "--totals", "drop")
    assert (status, "left out 1 row of totals" in " ".join(out.split())) == (0, True)


def test_the_estimator_leaves_out_totals(tables):
    log = with_totals(tables["log"][:300].assign(shop="a"), shop="Total")
    with pytest.warns(UserWarning, match="1 row of totals"):
        policy = sim.policy.NWLCB().fit(log[["age", "shop"]], log["offer"], log["profit"])
    assert policy.actions_.tolist() == ["discount", "gift", "no offer"]


def test_namibia_can_be_a_covariate_or_a_cluster(tables):
    frames = [tables["experiment"], tables["history"]]
    renamed = [frame.replace({"south": "NA"}) for frame in frames]
    assert pessi(*renamed, categorical=["region"]) == pytest.approx(pessi(*frames))
    with pytest.raises(sim.InputError, match="If 'NA' is a label, name the column in categorical"):
        pessi(*renamed)
    frames = [frame.assign(land=np.resize(["NA", *"bcdefgh"], len(frame))) for frame in frames]
    renamed = [frame.replace({"NA": "a"}) for frame in frames]
    assert pessi(*frames, cluster="land", categorical=["land"]) == pytest.approx(pessi(*renamed, cluster="land"))


def test_a_level_that_the_log_lacks_is_named_and_has_no_support():
    rng = np.random.default_rng(1)
    context = pd.DataFrame({"x": rng.random(600), "segment": rng.choice(["a", "NA"], 600)})
    log = logged(context, np.where(context.x > 0.5, "gift", "none"))
    target = pd.DataFrame({"x": 0.8, "segment": ["A", "wholesale", "NA"]})
    advice = sim.policy.advise(log, target, **POLICY, context=["x", "segment"], categorical=["segment"])
    assert advice.table["thin_support"].tolist() == [False, True, False]
    assert "'wholesale', which the log lacks, in 1 row" in repr(advice)
    policy = sim.policy.NWLCB().fit(context.replace({"NA": "b"}), log["offer"], log["profit"])
    with pytest.warns(UserWarning, match="wholesale"):
        policy.predict(target[:2])


def test_dates_are_points_in_time_whatever_their_form(cli, refused):
    joined = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), "D")
    logged(pd.DataFrame({"joined": joined}), np.where(joined > "2024-07-01", "gift", "none")).to_parquet("log.parquet")
    Path("target.csv").write_text("joined\n02/11/2024\n11/02/2024\n")
    words = "policy", "log.parquet", "target.csv", *flags(POLICY), "--context=joined", "--output=out.csv"
    assert re.search("'02/11/2024' in row 2, whose day and month could be swapped.*--date-order", refused(*words))
    for order, actions in {"dmy": ["gift", "none"], "mdy": ["none", "gift"]}.items():
        assert "is read as points in time" in " ".join(cli(*words, "--date-order", order)[1].split())
        assert pd.read_csv("out.csv")["action"].tolist() == actions


@pytest.mark.parametrize(
    ("column", "in_experiment", "in_history"),
    [("spend", "${}", "€{}"), ("age", "{}%", "{}"), ("age", "{}-01-01", "{}")],
)
def test_two_tables_must_share_their_units(column, in_experiment, in_history, tables):
    def written(frame, form):
        return frame.assign(**{column: (frame[column] + 1900).map(form.format)})

    with pytest.raises(sim.InputError, match=f"column '{column}' has .* write it the same way in both"):
        pessi(written(tables["experiment"], in_experiment), written(tables["history"], in_history))


def test_the_browser_draws_the_text_of_figures(cli):
    log = logged(pd.DataFrame({"入会": pd.date_range("2024-01-01", periods=300)}), np.repeat(["gift", "none"], 150))
    log = log.replace({"gift": "贈り物 <b>$\x1b$"})
    log.to_csv("log.csv", index=False)
    cli("policy", "log.csv", "log.csv", *flags(POLICY), "--context=入会", "--output=out.csv", "--report=page.html")
    figure = re.findall(r'data:image/svg\+xml;base64,([^"]+)', Path("page.html").read_text("utf-8"))[1]
    texts = {text.strip() for text in ElementTree.fromstring(b64decode(figure)).itertext()}
    assert {"入会", "贈り物 <b>$ $"} <= texts
    assert any(text.startswith("2024-01-01 to ") for text in texts)
