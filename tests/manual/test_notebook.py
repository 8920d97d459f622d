"""What the guide to studies in Python promises of its survival study, in a notebook."""

import pytest

import sim
from tests.manual.pages import Example, read_examples, run_examples
from tests.support import ROOT

GUIDE = (ROOT / "docs" / "simulate.md").read_text("utf-8")
SURVIVAL = next(example for example in read_examples(GUIDE) if 'name="survival"' in example.code)


def test_the_survival_study_takes_at_most_25_lines():
    assert len(SURVIVAL.code.splitlines()) <= 25


@pytest.mark.manual
def test_the_survival_study_shows_itself_in_a_notebook(tmp_path):
    cells = [SURVIVAL, Example("python", "run"), Example("python", "import sys; 'matplotlib.pyplot' in sys.modules")]
    study, run, has_pyplot = (outcome for _, outcome in run_examples(cells, tmp_path))
    assert "Weibull failed in" in study.errors
    assert study.figure.startswith(b"\x89PNG")
    assert "<table" in run.displayed["text/html"]
    assert has_pyplot.displayed["text/plain"] == "False"

    wrong = sim.load(tmp_path / "results" / "survival").where(shape=1.5).cells[0]
    assert wrong.mean("exponential", "bias").interval()[0] > 0
    assert wrong.mean("exponential", "model_se_error").interval()[0] > 0
