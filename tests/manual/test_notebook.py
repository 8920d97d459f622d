"""Run the guide to studies in Python in a Jupyter kernel, a cell for each of its examples."""

import shlex
from base64 import b64decode

import nbformat
import pytest
from nbclient import NotebookClient

import sim
from tests.manual.test_examples import BLOCK, NOTEBOOK

EXAMPLES = [(language, code) for _, language, code in BLOCK.findall(NOTEBOOK.read_text("utf-8"))]
CELLS = [code for language, code in EXAMPLES if language == "python"]


def test_the_first_study_takes_at_most_25_lines():
    assert len(CELLS[0].splitlines()) <= 25


@pytest.mark.manual
def test_the_guide_runs_in_a_kernel(cli, tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # so that no profile or kernel of the user's is used
        monkeypatch.setenv(variable, str(tmp_path / "jupyter"))
    sources = [*CELLS, "run", "import sys; 'matplotlib.pyplot' in sys.modules"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=120, kernel_name="python3").execute()

    study, *_, shown, has_pyplot = (cell.outputs for cell in notebook.cells)
    printed = "".join(output.get("text", "") for output in study)
    assert "Weibull failed in" in printed
    assert "empirical_se" in printed
    assert b64decode(study[-1].data["image/png"]).startswith(b"\x89PNG")
    assert "<table" in shown[0].data["text/html"]
    assert has_pyplot[0].data["text/plain"] == "False"

    wrong = sim.load("results/survival").where(shape=1.5).cells[0]
    assert wrong.mean("exponential", "bias").interval()[0] > 0
    assert wrong.mean("exponential", "model_se_error").interval()[0] > 0
    for line in "".join(code for language, code in EXAMPLES if language == "sh").splitlines():
        assert cli(*shlex.split(line)[1:])[0] == 0
