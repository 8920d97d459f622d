"""A run that changes nothing draws nothing, and any change is drawn."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sim
from sim.writing import write as write_files
from tests.support import simulated

SMALL = ("bandit_online", "problem.rounds=10", "replications=40", "block=2", "jobs=1")
RECEIPT = Path(".sim/receipts/mine.json")


@pytest.fixture
def draws(mine, monkeypatch):
    """Run a study, and say whether its files were written anew. Its figure is left blank, to save time."""
    monkeypatch.setattr("sim.report.render.default_figure", lambda run: Figure((1, 1)))
    return lambda *overrides, **options: write_files(simulated(mine, *overrides), Path(), **options).is_new


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_a_repeated_run_says_the_same_and_touches_nothing(cli):
    _, first, _ = cli("run", *SMALL)
    files = [path for folder in ("results", "figures") for path in Path(folder).rglob("*.*")]
    times = [path.stat().st_mtime_ns for path in files]
    code = "import sys, sim.cli; sim.cli.main(sys.argv[1:]); print({'matplotlib', 'pandas'} & set(sys.modules))"
    again = subprocess.check_output([sys.executable, "-c", code, "run", *SMALL], encoding="utf-8")
    assert "holds" in first or "inconclusive" in first
    assert again.partition("Computed")[0].split() == first.partition("Computed")[0].split()
    assert "Nothing has changed" in again
    assert again.endswith("set()\n")
    assert Path(first.split()[-1]).is_file()
    assert [path.stat().st_mtime_ns for path in files] == times


def test_python_gets_the_same_run_from_a_receipt(write):
    first = sim.run(SMALL[0], SMALL[1:])
    with patch("sim.report.render.render") as render:
        again = sim.run(SMALL[0], SMALL[1:])
    render.assert_not_called()
    pd.testing.assert_frame_equal(again.claims, first.claims)
    assert (again.files, again.looks) == (first.files, first.looks)


CHANGES = {
    "aim": lambda: edit("mine.yaml", "problem: {", "# Does shrinking help?\nproblem: {"),
    "label": lambda: edit("mine.yaml", "  shrunk:", "  halved:"),
    "headline": lambda: edit("mine.yaml", "jobs: 1", "jobs: 1\nmetric: bias"),
    "size": lambda: edit("mine.yaml", "replications: 400", "replications: 200"),
    "order": lambda: edit("mine.yaml", "10,20", "20,10"),
    "edited table": lambda: edit("results/mine/summary.csv", "halved", "mine"),
    "lost figure": lambda: Path("figures/mine/overview.pdf").unlink(),
    "lost list": lambda: Path("results/mine/contents.json").unlink(),
    "style": lambda: Path("matplotlibrc").write_text("font.family: serif"),
    "damaged receipt": lambda: RECEIPT.write_bytes(RECEIPT.read_bytes()[:200]),
}


def test_a_change_that_computes_nothing_is_drawn(draws, mine):
    assert draws()
    for name, change in CHANGES.items():
        assert not draws(), name
        change()
        run = simulated(mine)
        assert (run.computed, write_files(run, Path()).is_new) == (0, True), name


def test_so_is_a_change_of_options_style_code_or_libraries(draws):
    assert draws()
    assert draws(fresh=True)
    assert draws(raw=True)
    assert draws()
    with matplotlib.rc_context({"font.family": "serif"}):
        assert draws()
    for source in ("_own_code", "versions"):
        assert draws()
        with patch(f"sim.receipts.{source}", return_value="newer"):
            assert draws()


def test_numbers_that_another_run_has_stored_are_drawn(draws, write):
    edit("mine.py", "return data.mean(axis=1)", "return data.mean(axis=1) + np.loadtxt('offset.txt')")
    write("offset.txt", "0")
    assert draws()
    write("offset.txt", "5")
    assert simulated("mine.yaml").computed
    assert draws()
    assert pd.read_csv("results/mine/summary.csv")["value"].max() > 25


def test_a_users_report_is_always_drawn_since_it_may_read_anything(draws, write):
    write(
        "mine_report.py",
        """
        import pandas as pd
        from sim.report import Report

        report = Report("Mine")
        report.table("notes", "Notes.")(lambda run: pd.read_csv("notes.csv"))
        """,
    )
    for note in ("first", "second"):
        write("notes.csv", f"note\n{note}\n")
        assert draws()
        assert note in Path("results/mine/report.html").read_text("utf-8")


def test_a_packaged_report_is_drawn_when_it_or_a_module_of_its_own_changes(draws, write, monkeypatch):
    monkeypatch.setattr("sim.receipts.EXPERIMENTS", Path.cwd())
    write("titles.py", "TITLE = 'First'")
    write("mine_report.py", "from sim.report import Report\nfrom titles import TITLE\nreport = Report(TITLE)")
    assert draws()
    for name, old, new in [("titles.py", "First", "Other"), ("mine_report.py", "(TITLE)", "(TITLE + '!')")]:
        assert not draws()
        edit(name, old, new)
        assert draws()
    assert "Other!" in Path("results/mine/report.html").read_text("utf-8")
