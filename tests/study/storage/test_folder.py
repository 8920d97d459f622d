"""A results folder holds one run's files, whole, and loses nothing of the user's."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import sim
from tests.support import constant

REPORT = """
import pandas as pd
from sim.report import Report

report = Report("Mine")
report.table("{name}", "A table.")(lambda run: pd.DataFrame({{"x": [1]}}))
"""


def value(folder="results/s"):
    return pd.read_csv(f"{folder}/summary.csv")["value"][0]


def names(folder="results/s"):
    return {path.name for path in Path(folder).iterdir()}


def test_an_earlier_runs_files_go_and_the_users_stay(study, write):
    write("s_report.py", REPORT.format(name="old"))
    sim.run(study(constant(1), e="mine.f"), raw=True)
    write("results/s/notes.txt", "mine")
    write("results/s/old.tex", "edited by hand")
    write("s_report.py", REPORT.format(name="new"))
    run = sim.run(study(constant(2), e="mine.f"))
    assert value() == 2
    assert not names() & {"raw.parquet", "old.csv", "old.md"}
    assert names() >= {"new.csv", "notes.txt", "old.tex"}
    assert all(path.exists() for path in run.files)


def test_an_interruption_while_drawing_leaves_the_last_run_whole(study, write):
    sim.run(study(constant(1), e="mine.f"), raw=True)
    before = {path: path.read_bytes() for path in Path().glob("[rf]*/s/*")}
    write("s_report.py", REPORT.format(name="new") + "@report.figure('f')\ndef f(run): raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        sim.run(study(constant(2), e="mine.f"))
    assert {path: path.read_bytes() for path in Path().glob("[rf]*/s/*")} == before


def test_an_interruption_while_moving_files_leaves_no_summary_and_is_mended(study, monkeypatch):
    path, move = study(constant(1), e="mine.f"), shutil.move

    def move_until_raw(source, destination):
        move(source, destination)
        if source.name == "raw.parquet":
            raise KeyboardInterrupt

    sim.run(path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_until_raw)
        sim.run(path, raw=True)
    assert "summary.csv" not in names()
    sim.run(study(constant(2), e="mine.f"))
    assert (value(), "raw.parquet" in names()) == (2, False)


def test_two_studies_of_one_name_each_keep_their_folder(study):
    for folder, number in (("a", 1), ("b", 2)):
        study(constant(number), e="mine.f")
        Path(folder).mkdir()
        for name in ("mine.py", "s.yaml"):
            shutil.move(name, folder)
    for folder in "aba":
        sim.run(f"{folder}/s.yaml")
    assert [value(folder) for folder in sorted(Path("results").iterdir())] == [1, 2]
