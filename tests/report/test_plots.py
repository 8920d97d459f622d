"""What `run.plot` and `sim plot` draw is what the summary says."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_hex

import sim
from sim.report.default import default_figure


def generate(rng, n, sd, law):
    return sd * getattr(rng, law)(size=n), 0.0


def shrunk(factor):
    return lambda data: sim.Estimate(factor * data.mean(), se=data.std() / len(data) ** 0.5)


@pytest.fixture(scope="module")
def run():
    sweep = {"n": [20, 5, 10], "sd": [1, 2], "law": ["normal", "logistic"]}
    return sim.simulate(generate, {f"e{k}": shrunk(1 - k / 10) for k in range(10)}, sweep, replications=40, jobs=1)


def values(run, query):
    return run.summary.query(query).sort_values(["n", "sd"], kind="stable")["value"].tolist()


def legend(figure):
    (found,) = figure.legends
    return {text.get_text(): line.get_color() for text, line in zip(found.texts, found.legend_handles, strict=True)}


def test_lines_give_every_other_factor_panels_on_one_scale(run):
    figure = run.plot(x="n", metric="mse", facet="sd")
    assert [axes.get_title() for axes in figure.axes[:2]] == ["law = normal\nsd = 1", "law = normal\nsd = 2"]
    assert len(figure.axes) == 4
    assert len({axes.get_ylim() for axes in figure.axes}) == 1
    wanted = values(run, "metric == 'mse' and estimator == 'e3' and sd == 2 and law == 'normal'")
    assert figure.axes[1].lines[3].get_ydata().tolist() == wanted


def test_a_nested_plot_has_every_cell_in_the_order_of_its_loops(run):
    results, factors = run.plot(kind="nested", metric="bias").axes
    assert results.lines[3].get_ydata()[1::3].tolist() == values(run, "metric == 'bias' and estimator == 'e3'")
    assert [text.get_text() for text in factors.texts] == ["n: 5, 10, 20", "sd: 1, 2", "law: normal, logistic"]


def test_a_forest_plot_has_the_intervals_of_the_summary(run):
    (axes,) = run.where(sd=1, law="normal").plot(kind="forest", metric="bias", estimators=["e2"]).axes
    rows = run.summary.query("metric == 'bias' and estimator == 'e2' and sd == 1 and law == 'normal'")
    assert [text.get_text() for text in axes.get_yticklabels()] == ["n = 20", "n = 5", "n = 10"]
    ends = np.array(axes.collections[0].get_segments())[:, :, 0]
    assert np.allclose(ends, rows[["value"]].to_numpy() + rows[["mcse"]].to_numpy() * [-1.96, 1.96])


def test_a_zip_plot_has_the_misses_on_top(run):
    one = run.where(n=5, sd=1, law="normal")
    (axes,) = one.plot(kind="zip", estimators="e0").axes
    hits, misses = (np.array(each.get_segments()) for each in axes.collections)
    assert len(hits) / 40 == one.cells[0].mean("e0", "coverage").value < 1
    assert misses[:, 0, 1].min() > hits[:, 0, 1].max()
    assert (misses[:, 0, 0] * misses[:, 1, 0] > 0).all()


def test_an_estimator_keeps_its_colour_and_ten_are_told_apart(run):
    colours = legend(run.plot())
    assert len(set(colours.values())) == 10
    one = run.where(n=5, sd=1, law="normal")
    for kind in ("line", "nested", "forest"):
        assert legend(one.plot(kind=kind, estimators=["e7", "e2"])) == {name: colours[name] for name in ("e7", "e2")}
    assert to_hex(one.plot(kind="zip", estimators="e7").axes[0].collections[0].get_color()[0]) == colours["e7"].lower()


def test_heat_maps_share_one_scale(run):
    maps = default_figure(run.where(law="normal")).axes[:10]
    wanted = values(run, "metric == 'mse' and law == 'normal'")
    assert {axes.collections[0].get_clim() for axes in maps} == {(min(wanted), max(wanted))}


def test_a_label_is_mathematics_only_where_it_is_marked(run):
    labels = {"e0": sim.Latex(r"$\hat\mu$"), "e1": "$x_{^$", "sd": sim.Latex(r"$\sigma$")}
    figure = run.where(law="normal").plot(estimators=["e0", "e1"], labels=labels)
    assert list(legend(figure)) == [r"$\hat\mu$", r"\$x_{^\$"]
    assert figure.axes[0].get_title() == r"$\sigma$ = 1"
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "sdd"}, "did you mean 'sd'"),
        ({"metric": "covrage"}, "did you mean 'coverage'"),
        ({"kind": "zipp"}, "did you mean 'zip'"),
        ({"estimators": "e11"}, "no estimator 'e11'"),
        ({"x": "n", "facet": "n"}, "another key than x"),
        ({"metric": "bias", "log": "y"}, "cannot be logarithmic"),
        ({"kind": "zip"}, "120 panels"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused(run, arguments, message):
    with pytest.raises(sim.InputError, match=message):
        run.plot(**arguments)


def test_the_starter_runs_and_the_command_plots_it(cli, refused):
    assert cli("new", "first")[0] == cli("run", "first.yaml", "replications=40", "jobs=1")[0] == 0
    assert cli("replay", "first.yaml", "--replication", 3, "problem.n=10", "problem.mean=2", "--save", "d.npz")[0] == 0
    assert np.load("d.npz")["data"].shape == (10,)
    folder = next(Path("results").iterdir())
    Path("first.py").unlink()
    assert cli("plot", folder, "--x", "n", "--metric", "mse")[:2] == (0, f"Wrote {folder.name}-mse-line.png\n")
    assert cli("plot", folder, "n=10", "--kind", "zip", "--out", "zip.pdf")[0] == 0
    assert Path("zip.pdf").read_bytes().startswith(b"%PDF")
    assert "--x 'm': no such swept key" in refused("plot", folder, "--x", "m")
    assert "choose from 10, 20, 40" in refused("plot", folder, "n=11")


def test_a_study_of_functions_imports_neither_matplotlib_nor_hydra():
    code = "import sim, sys; sim.simulate(lambda rng: (0, 0), {'a': abs}, None, 1, jobs=1); print(*sys.modules)"
    assert not {"matplotlib", "hydra"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
