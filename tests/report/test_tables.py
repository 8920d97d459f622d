"""Tables for a journal."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sim
from sim.report import Measured
from sim.report.journal import Table
from tests.support import present, simulated


@pytest.fixture(scope="module")
def run():
    estimators = {"mean": lambda data: sim.Estimate(data.mean(), se=len(data) ** -0.5), "<b>": np.median}
    sweep = {"n": [4, 400], "sd": [0.5, 1.0]}
    return sim.simulate(lambda rng, n, sd: (rng.normal(0, sd, n), 0.0), estimators, sweep, replications=60, jobs=1)


def column(cells, **options):
    lines = Table({"x": cells}).to_markdown(**options).splitlines()[2:]
    return [line.strip("| ") for line in lines]


def test_every_number_is_the_summary_s_with_its_error(run):
    table = run.table().set_index(["n", "sd", "estimator"])
    for row in run.summary.itertuples():
        number = table.loc[(row.n, row.sd, row.estimator), row.metric]
        assert (number.value, number.se) == (row.value, row.mcse)
    assert table.to_markdown() == run.table().to_markdown()


def test_rows_columns_and_labels_are_the_user_s(run, tmp_path):
    labels = {"mse": "MSE, 100%", "sd": sim.Latex(r"$\sigma$"), "mean": sim.Latex(r"$\bar x$")}
    table = run.table(["mse", "bias"], rows=["estimator", "n"], estimators=["<b>", "mean"], labels=labels)
    assert table["estimator"].tolist() == ["<b>", "<b>", labels["mean"], labels["mean"]]
    assert table.iloc[3, 3].value == run.where(n=400, sd=1).cells[0].mean("mean", "mse").value
    text = table.to_latex(tmp_path / "table.tex")
    assert text == (tmp_path / "table.tex").read_text()
    spanning, header = text.splitlines()[2:4]
    assert spanning == r"\multicolumn{2}{c}{} & \multicolumn{2}{c}{MSE, 100\%} & \multicolumn{2}{c}{bias} \\"
    assert header.startswith(r"estimator & n & $\sigma$ = 0.5 & $\sigma$ = 1 & ")
    assert re.search(r"\n\$\\bar x\$ & 400 & ", text)


def test_a_column_has_one_precision():
    numbers = [Measured.unpaired(*pair) for pair in [(12.3456, 0.5), (0.5, 0.021), (-0.0001, 0.004), (np.nan, np.nan)]]
    assert column(numbers) == ["12.346 (0.500)", "0.500 (0.021)", "0.000 (0.004)", ""]
    assert column(numbers, decimals=1, errors=False) == ["12.3", "0.5", "0.0", ""]
    assert column([1 / 3, 20 / 3, 100 / 3]) == ["0.33", "6.67", "33.33"]
    assert column([0.5, 0.03125, 131072.0]) == ["0.5", "0.03125", "131072"]  # settings stay as they are
    assert column([Measured.unpaired(2e-12, 1e-13)]) == ["2.00e-12 (1.00e-13)"]
    pairs = Table({"value": [0.9, 0.925], "mcse": [0.01512, 0.01324]}).to_markdown()
    assert pairs.endswith("| 0.900 | 0.015 |\n| 0.925 | 0.013 |\n")


def test_latex_has_the_signs_that_studies_use():
    text = Table({"ζ·n ± Δ": [Measured.unpaired(-2e-12, 1e-13)]}).to_latex()
    assert r"$\zeta$$\cdot$n $\pm$ $\Delta$ \\" in text
    assert r"$-$2.00$\times 10^{-12}$ (1.00$\times 10^{-13}$) \\" in text


def test_a_run_shows_itself_and_its_names_stay_text(run):
    page = run._repr_html_()
    assert "4 cells of 60 replications" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert isinstance(run.table(), pd.DataFrame)
    assert repr(run.table()) in repr(run)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": "nn"}, "did you mean 'n'"),
        ({"rows": "n", "columns": "n"}, "both have n"),
        ({"metrics": "ms"}, "'mse'"),
    ],
)
def test_a_table_that_cannot_be_made_is_refused(run, arguments, message):
    with pytest.raises(sim.InputError, match=message):
        run.table(**arguments)


def test_a_report_can_use_the_run_s_own_table_and_plot(mine, write):
    write(
        "mine_report.py",
        """
        from sim.report import Report
        report = Report("Mine", axes=("n",))
        report.table("both", "Both.")(lambda run: run.table(columns="estimator"))
        report.figure("forest")(lambda run: run.plot(kind="forest"))
        """,
    )
    section = present(simulated(mine), Path())
    assert not section.errors
    assert [figure.png.name for figure in section.figures] == ["forest.png"]
    assert section.tables[0].text.header[:3] == ["n", "mse, mean", "mse, shrunk"]
    assert list(pd.read_csv("results/mine/both.csv"))[:3] == ["n", "mse, mean", "mse, mean_se"]
