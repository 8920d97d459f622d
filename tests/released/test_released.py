"""What release 0.1.0 wrote still opens. `files/` was written by commit 1804a0c, and must never be regenerated."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import yaml

import sim
from sim.study.loading.checking import checked
from sim.study.loading.load import load
from sim.study.spec import targets_in
from sim.study.storage.store import Store

FILES = Path(__file__).with_name("files")


@pytest.fixture
def project(write):
    """The starter study, as the release left it after `sim run mine.yaml --raw`."""
    shutil.copy(FILES / "mine.yaml", "mine.yaml")
    shutil.copy(FILES / "mine.py.txt", "mine.py")
    shutil.copytree(FILES / "results", "results/mine")
    Path(".sim").mkdir()
    shutil.copy(FILES / "store.sqlite", ".sim/mine.sqlite")


def stored(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as store:
        blocks = store.execute("SELECT key, number, metrics, count, moments, first_failure, checksum FROM blocks")
        return set(blocks), set(store.execute("SELECT * FROM raw"))


def test_a_store_opens_and_loses_no_row(project):
    sim.run("mine.yaml", ["jobs=1"], fresh=True)
    for before, after in zip(stored(FILES / "store.sqlite"), stored(".sim/mine.sqlite"), strict=True):
        assert len(before) == 3 * 3 * 20
        assert before < after
    store, key = Store(Path(".sim/mine.sqlite")), min(stored(FILES / "store.sqlite")[0])[0]
    assert sum(row.successes for row in store.rows(key[:16], 20, holds=lambda needs: needs == key[16:])) == 200


def test_a_study_gives_the_same_summary_in_the_same_folder(project):
    sim.run("mine.yaml", ["jobs=1"])
    pd.testing.assert_frame_equal(*(pd.read_csv(f"{each}/summary.csv") for each in ("results/mine", FILES / "results")))
    assert [path.name for path in Path("results").iterdir()] == ["mine"]
    assert not Path("results/mine/raw.parquet").exists()


def test_a_market_file_opens():
    written = yaml.safe_load((FILES / "town.yaml").read_text("utf-8"))["problem"]["market"]
    problem = load(FILES / "town.yaml", quick=True).cells[0].problem
    assert problem.dynamics.means.tolist() == written["means"]


@pytest.mark.parametrize("path", sorted((FILES / "cfg").iterdir()), ids=lambda path: path.stem)
def test_every_target_that_cfg_printed_is_found(path):
    targets = set(targets_in(yaml.safe_load(path.read_text("utf-8"))))
    with load("policy_dro").plugins.active():
        assert [checked({"_target_": target}, "saved") for target in targets]
