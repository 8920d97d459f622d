"""Configs and surroundings that are easy to get wrong: decimals, another Hydra, runaway files, lazy annotations."""

import sys

import click
import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import JobRuntime

import sim
from sim.cli import main
from sim.study.loading.catalog import CONF
from sim.study.loading.checking import checked
from sim.study.loading.load import load
from sim.study.spec import locate


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ("range(-0.3,0.4,0.1)", [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]),
        ("range(0,0.9,0.3)", [0, 0.3, 0.6]),
        ("range(0.2,-0.2,-0.1)", [0.2, 0.1, 0, -0.1]),
        ("range(1,6,2)", [1, 3, 5]),
    ],
)
def test_a_range_gives_the_exact_decimals(sweep, expected, mine):
    assert [cell.problem.mean for cell in load(mine, ["problem.n=5", f"problem.mean={sweep}"]).cells] == expected
    mine.write_text(mine.read_text().replace("problem.n: 10,20", f"problem.mean: {sweep}"))
    assert [cell.values["problem.mean"] for cell in load(mine).cells] == expected


def test_a_run_leaves_another_hydra_program_as_it_was(mine, write):
    folder = write("host/app.yaml", "answer: 42").parent
    with hydra.initialize_config_dir(str(folder), job_name="host", version_base="1.2"):
        theirs, stored = GlobalHydra.instance().hydra, set(ConfigStore.instance().repo)
        assert len(sim.run(mine, ["replications=20"]).summary) > 0
        with pytest.raises(sim.InputError):
            load(write("broken.yaml", "defaults: [nothing]"))
        assert GlobalHydra.instance().hydra is theirs
        assert set(ConfigStore.instance().repo) == stored
        assert JobRuntime().get("name") == "host"
        assert str(hydra.version.getbase()) == "1.2"
        assert hydra.compose("app").answer == 42


def nested(line, levels):
    """Each key mentions the one before nine times."""
    return "a0: &a0 [1]\n" + "".join(line(f"a{level + 1}", f"a{level}") + "\n" for level in range(levels))


NESTS = {
    "aliases": lambda new, old: f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]",
    "lists": lambda new, old: f"{new}: {['${' + old + '}'] * 9}",
    "relative": lambda new, old: f"{new}: {['${..' + old + '}'] * 9}",
    "text": lambda new, old: f"{new}: {('${' + old + '}') * 9}",
    "resolver": lambda new, old: f"{new}: {('${oc.select:' + old + '}') * 9}",
}


@pytest.mark.parametrize("included", [False, True])
@pytest.mark.parametrize("kind", NESTS)
def test_a_file_that_expands_without_limit_is_refused(kind, included, mine, write, refused):
    text = nested(NESTS[kind], 12) + "case: ${a12}\n"
    write("part.yaml", text)
    mine.write_text(mine.read_text() + ("defaults: [part]" if included else text))
    assert "repeat more than 100,000 values" in refused("run", mine)


def test_a_few_nested_interpolations_load_and_a_circle_of_aliases_does_not(mine, refused):
    plain = mine.read_text()
    mine.write_text(plain + nested(NESTS["lists"], 2) + "case: ${a2}")
    assert load(mine).config["case"] == [[[1]] * 9] * 9
    mine.write_text(plain + "case: &loop [*loop]")
    assert "aliases" in refused("run", mine)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_plugin_may_be_annotated_with_a_name_that_only_a_type_checker_imports(lazy, mine, write):
    if lazy and sys.version_info < (3, 14):
        pytest.skip("annotations are lazy from Python 3.14")
    header = "" if lazy else "from __future__ import annotations\n"
    body = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from numpy import ndarray\n"
    write("hinted.py", header + body + "def first(data: ndarray, k: int = 0) -> ndarray:\n    return data[:, k]\n")
    added = "+estimators.first={_target_: hinted.first, k: %s}"
    assert repr(load(mine, [added % "2.0"]).cells[0].estimator_specs["first"]["k"]) == "2"
    with pytest.raises(sim.InputError, match="must be a whole number"):
        load(mine, [added % "0.5"])


def test_windows_does_not_expand_an_override(monkeypatch):
    seen = {}
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(click.Group, "main", lambda *_, **options: seen.update(options))
    main(["list"])
    assert seen["windows_expand_args"] is False


def test_every_renamed_target_leads_to_one_that_exists(monkeypatch):
    monkeypatch.syspath_prepend(CONF.parent / "experiments")
    for old, new in yaml.safe_load((CONF / "renamed_targets.yaml").read_text()).items():
        assert checked({"_target_": old}, "saved") == {"_target_": new}
        assert callable(locate(new))


def test_a_saved_config_with_an_old_target_gives_the_same_cells():
    saved = load("ate_robustness", ["expand._target_=sim.ate.grids.penalty_cases"], quick=True)
    present = load("ate_robustness", quick=True)
    assert [cell.keys for cell in saved.cells] == [cell.keys for cell in present.cells]
    assert saved.config == present.config
