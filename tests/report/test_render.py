import shutil
import subprocess
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sim
from sim.report import Look, Measured, Plot, at_most, every, some
from sim.report.default import default_figure
from sim.report.looks import BLUE, ORANGE, using_looks, with_colours
from sim.report.tables import write_table
from tests.support import ROOT, present, simulated

HOSTILE = "<b>$x_{^</b> & 5% #é λ 中 ~\\"


def test_verdicts_need_the_whole_interval_on_one_side():
    number = Measured.mean_of(np.arange(20), np.ones(20), np.tile([0.9, 1.1], 10))  # 1 ± 0.023
    fails, unclear, holds = (at_most("x", number, bound) for bound in (0.9, 1.03, 1.1))
    assert [each.verdict for each in (fails, unclear, holds)] == ["fails", "inconclusive", "holds"]
    assert [every([holds, other]).verdict for other in (fails, unclear)] == ["fails", "inconclusive"]
    assert some([fails, holds]) == holds


@pytest.mark.parametrize(
    ("overrides", "panels", "kind"),
    [
        (["problem.n=5"], 1, "lines"),
        ([], 1, "lines"),
        (["problem.mean=0,1,2"], 3, "collections"),
        (["problem.mean=0,1,2", "seed=0,1"], 4, "lines"),
    ],
)
def test_any_sweep_gets_a_plot(overrides, panels, kind, mine):
    figure = default_figure(simulated(mine, *overrides))
    assert len(figure.axes) == panels
    assert getattr(figure.axes[0], kind)


@pytest.mark.parametrize(
    "words",
    [
        "ate_mse problem.shift=0.1 problem.noise_gap=0 problem.history_ratio=1",
        "ate_mse problem.shift=0,2 problem.noise_gap=0 problem.history_ratio=1 "
        "problem.tails=gaussian,student ~estimators.edo",
        "policy_rates problem.n=100 problem.dim=1 problem.alpha=1 problem.beta=1 problem.sigma=0.1 problem.targets=5",
        "policy_fixed reward=bumps shift=cells problem.n=30 logger=uniform,rare_arm",
        "bandit_offline problem.best_pulls=7 problem.c=2 problem.rival_pulls=3",
    ],
)
def test_overrides_never_break_the_figures_and_leave_claims_inconclusive(words, write):
    section = present(simulated(*words.split(), "replications=4", "block=2", "jobs=1"), Path())
    assert not section.errors
    assert section.figures
    assert {claim.verdict for claim in section.claims} == {"inconclusive"}


def test_a_fault_in_figure_code_loses_only_that_figure(mine, write):
    write(
        "mine_report.py",
        "from sim.report import Report\nreport = Report('Mine')\nreport.figure('own')(lambda run: 1 / 0)",
    )
    with pytest.warns(UserWarning, match="ZeroDivisionError.*mine_report.py"):
        assert Path("figures/mine/overview.pdf") in sim.run(mine).files


def test_names_stay_text_in_figures_tables_and_the_page(mine):
    mine.write_text(mine.read_text().replace("shrunk:", f"'{HOSTILE}':"), "utf-8")
    section = present(simulated(mine), Path())
    assert not section.errors
    assert escape(HOSTILE) in Path("results/mine/report.html").read_text("utf-8")
    assert r"\<b\>\$x" in Path("results/mine/overview.md").read_text("utf-8")


def test_a_users_estimator_keeps_its_name_and_gets_a_colour_of_its_own(write):
    """It is drawn first, when no colour has been used yet, and its name starts like that of a packaged estimator."""
    write("own.py", "def first_arm(data):\n    return 0 * data.pulls[:, 0]")
    write("own.yaml", "defaults: [bandit_offline]\nestimators: {fixed_effects: {_target_: own.first_arm}}")
    write(
        "own_report.py",
        """
        import pandas as pd
        from bandit_looks import LOOKS
        from sim.report import Look, Plot, Report, label

        report = Report("Own", axes=("c", "best_pulls", "rival_pulls"), looks=LOOKS | {"fixed": Look("Fixed")})

        @report.table("looks", "As drawn.")
        def looks(run):
            plot = Plot()
            return pd.DataFrame({"label": label(name)} | plot.look(name) for name in reversed(run.estimators))
        """,
    )
    looks = present(simulated("own.yaml", "replications=2", "block=2", "jobs=1"), Path()).tables[0].text
    labels, colours, *_ = zip(*looks.rows, strict=True)
    assert labels == ("fixed_effects", "LCB", "UCB", "Greedy")
    assert len(set(colours)) == 4


def test_no_two_of_many_estimators_look_alike():
    names = [*map(str, range(40)), "given"]
    looks = with_colours({"given": Look("Given", BLUE), "absent": Look("Absent", ORANGE)}, names)
    assert [name for name in names if looks[name].colour == BLUE] == ["given"]
    assert len({(looks[name].colour, looks[name].dashes) for name in names}) == len(names)
    with using_looks(looks):
        assert Plot().look("0")["color"] == ORANGE
    plot = Plot()
    assert len({tuple(plot.look(name).values()) for name in names}) == len(names)


def test_the_table_of_failures_gives_their_message(mine, write):
    write("broken.py", "def estimate(data):\n    raise ValueError('no convergence')")
    present(simulated(mine, "+estimators.broken._target_=broken.estimate"), Path())
    (failures,) = Path("results").glob("*/failures.csv")
    assert pd.read_csv(failures)["message"].str.contains("no convergence").tolist() == [True, True]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile(tmp_path):
    own = write_table(pd.DataFrame({HOSTILE: ["[a]", "*b", HOSTILE], "x": [1.5, None, -2e-9]}), tmp_path / "own")[2]
    tables = "\n\n".join(path.read_text("utf-8") for path in [own, *ROOT.glob("results/*/*.tex")])
    assert "(U+" not in "".join(path.read_text("utf-8") for path in ROOT.glob("results/*/*.tex"))
    (tmp_path / "all.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{tables}\\end{{document}}", "utf-8"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout[-800:]
