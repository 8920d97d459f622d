import json
from pathlib import Path

import pandas as pd
import pytest

POLICY = "policy log.csv target.csv --action offer --reward profit --context age --output out.csv".split()  # noqa: SIM905


@pytest.fixture
def files(write):
    """At age 20 a gift pays 3 and nothing pays 1; at 60 a gift pays 0 and nothing pays 2. There is no noise."""
    rows = "20,gift,3,0.5\n20,nothing,1,0.5\n60,gift,0,0.5\n60,nothing,2,0.5\n"
    write("log.csv", "age,offer,profit,chance\n" + 30 * rows + ",gift,9,0.5\n")
    write("target.csv", "age,action\n20,old\n20,old\n20,old\n60,old\n")


def test_json_and_the_output_match_a_log_without_noise(files, cli):
    given = "--lipschitz", 1, "--noise", 0, "--propensity", "chance"
    status, printed, _ = cli(*POLICY, *given, "--drop-missing", "--json")
    assert status == 0
    result = json.loads(printed)
    constants = {"beta": 1, "lipschitz": 1, "noise": 0, "bound": None, "pessimism": 1, "trust": 0}
    assert result["constants"] == constants | {"weights": {"age": 1}}
    value = {key: result["value"][key] for key in ("policy", "logger", "gain", "rows", "untried")}
    assert value == pytest.approx({"policy": 2.5, "logger": 1.5, "gain": 1, "rows": 120, "untried": 0})
    assert result["diagnostics"] == {
        "log_rows": 120,
        "target_rows": 4,
        "thin_share": 0,
        "outside_share": 0,
        "drivers": {"age": pytest.approx(0.5, abs=0.15)},
        "dropped_log_rows": 1,
        "dropped_target_rows": 0,
        "renamed": {"action": "action_given"},
        "remarks": [],
    }
    assert result["actions"][0] == {"action": "gift", "logged rows": 60, "share of log": 0.5, "share of targets": 0.75}
    written = pd.read_csv("out.csv")[["action", "estimate", "lower_bound", "support"]]
    assert written.to_numpy().tolist() == 3 * [["gift", 3, 3, 30]] + [["nothing", 2, 2, 30]]


def test_a_refusal_names_the_flags(files, refused):
    assert "both --lipschitz and --noise" in refused(*POLICY, "--noise", 1)
    assert "--output 'out.txt'" in refused(*POLICY[:-1], "out.txt")
    assert "not of the form gift=2.5" in refused(*POLICY, "--cost", "gift")
    assert "--cost names 'gif'" in refused(*POLICY, "--drop-missing", "--cost", "gif=1")


def test_costs_and_availability_reach_the_output_and_the_page(files, write, cli):
    write("target.csv", "age,may\n20,1\n20,0\n60,1\n")
    limits = "--cost", "gift=1.5,nothing=0.25", "--available", "gift=may"
    status, printed, _ = cli(*POLICY, "--drop-missing", *limits, "--report", "page.html")
    assert status == 0
    written = pd.read_csv("out.csv")
    assert written["action"].tolist() == ["gift", "nothing", "nothing"]
    assert written["estimate"].tolist() == pytest.approx([1.5, 0.75, 1.75], abs=0.1)
    assert "after costs" in " ".join(printed.split())
    assert "Who gets which action" in Path("page.html").read_text("utf-8")
