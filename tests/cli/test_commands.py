import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

import sim
from sim.study.loading.catalog import EXPERIMENTS, configs
from sim.study.loading.load import load

ATE = ["ate", "experiment.csv", "history.csv", "--outcome", "spend", "--treatment", "group"]
POLICY = ["policy", "log.csv", "target.csv", "--action", "offer", "--reward", "profit", "--context", "age,tenure"]


@pytest.fixture
def examples(cli):
    assert cli("example", ".")[0] == 0
    pd.read_csv("log.csv")[:600].to_csv("log.csv", index=False)


def test_list_names_every_study(cli):
    listed = cli("list")[1]
    assert all(name in listed for name in [*configs(EXPERIMENTS), "trial", "pessi", "nwlcb"])


def test_a_new_study_runs_and_is_never_overwritten(cli, refused):
    assert cli("new", "studies/first")[0] == cli("run", "-m", "studies/first.yaml", "jobs=1", "--out", "a=é")[0] == 0
    summary = pd.read_csv("a=é/results/first/summary.csv").query("estimator == 'mean' and metric == 'mse'")
    assert summary["value"].tolist() == pytest.approx([1 / 10, 1 / 20, 1 / 40], rel=0.15)
    assert "exists" in refused("new", "studies/first")
    assert "installed module" in refused("new", "random")


def test_cfg_prints_and_runs_nothing(cli, tmp_path):
    assert yaml.safe_load(cli("run", "ate_mse", "--cfg", "problem.n=96")[1])["problem"]["n"] == 96
    assert not list(tmp_path.iterdir())


def test_ate_matches_the_python_call(examples, cli):
    status, output, _ = cli(
        *ATE, "--covariates", "age, Region", "--propensity", "0.5", "--max-bias", "1", "--json", "--report", "r.html"
    )
    frames = pd.read_csv("experiment.csv"), pd.read_csv("history.csv")
    result = sim.ate.estimate(
        *frames, outcome="spend", treatment="group", covariates=["age", "region"], propensity=0.5, max_bias=1
    )
    assert status == 0
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(output)["estimators"]).T, result.table, check_names=False)
    assert Path("r.html").read_text("utf-8").count("data:image/svg+xml") == 3


def test_policy_keeps_the_targets_rows_and_the_logs_labels(examples, cli):
    log, target = pd.read_csv("log.csv"), pd.read_csv("target.csv", dtype=str)
    log["offer"] = log["offer"].map({"gift": "007", "discount": "None", "no offer": "=<i>$x^$"})
    log.to_csv("log.csv", index=False)
    target.assign(customer="00" + target["customer"], action="old").to_csv("target.csv", index=False)
    assert cli(*POLICY, "--output", "out.csv", "--report", "r.html")[0] == 0
    written = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    expected = sim.policy.advise(log, target, action="offer", reward="profit", context=["age", "tenure"]).table[
        "action"
    ]
    assert written["action"].str.lstrip("'").tolist() == expected.tolist()
    assert set(written["action"]) == {"007", "None", "'=<i>$x^$"}
    assert (written["customer"].iloc[1], written["action_given"].iloc[1]) == ("001", "old")
    assert "<i>" not in Path("r.html").read_text("utf-8")


def test_an_output_never_overwrites_an_input(examples, refused):
    before = Path("target.csv").read_bytes()
    Path("link.csv").hardlink_to("target.csv")
    for words in (
        [*POLICY, "--output", "./target.csv"],
        [*POLICY, "--output", "link.csv"],
        [*ATE, "--report", "history.csv"],
    ):
        assert "would overwrite" in refused(*words)
    assert Path("target.csv").read_bytes() == before


def test_bad_files_get_one_line(examples, refused):
    assert "'customer'" in refused(*POLICY, "--context", "customer", "--output", "out.csv")
    assert "does not exist" in refused("ate", "nothing.csv", *ATE[2:])
    Path("log.csv").write_text(Path("log.csv").read_text().replace("gift", "Gift", 1))
    assert "'Gift' and 'gift'" in refused(*POLICY, "--output", "out.csv")
    Path("history.csv").write_text("")
    assert "history.csv is empty" in refused(*ATE)


def test_a_command_names_the_flag_and_python_the_argument(examples, refused):
    experiment, history = pd.read_csv("experiment.csv"), pd.read_csv("history.csv")
    experiment.loc[3, "spend"] = None
    experiment.to_csv("experiment.csv", index=False)
    assert refused(*ATE).endswith("drop those rows with --drop-missing\n")
    with pytest.raises(sim.InputError, match=r"drop those rows with drop_missing=True$"):
        sim.ate.estimate(experiment, history, outcome="spend", treatment="group")


def test_market_writes_a_study_of_the_fitted_city(examples, cli):
    words = "--day", "date", "--step", "hour", "--states", "demand,drivers", "--reward", "income"
    assert cli("market", "city.csv", *words, "--output", "town.yaml")[0] == 0
    assert load("town.yaml").cells[0].problem.mean_reward == pytest.approx(
        pd.read_csv("city.csv")["income"].mean(), rel=1e-4
    )


def test_quick_says_so_where_a_study_has_no_small_version(cli, mine):
    assert "runs at full size" in cli("run", mine, "--quick")[1]
    assert "runs at full size" not in cli("run", mine, "--quick", "quick=['replications=40']")[1]
