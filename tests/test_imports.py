"""The package's layers, checked against what its modules really import."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.import_graph import ImportGraph, within
from tests.support import ROOT

LIBRARIES = {"sim.ate", "sim.bandit", "sim.policy"}
# Through these, a library offers the analysis of data frames as lazy names. None of its own modules may use them.
DOORS = {"sim.ate.on_frames", "sim.policy.on_frames"}
APPLICATIONS = {"sim.analysis", "sim.cli", "sim.finished", "sim.receipts", "sim.running", "sim.solving", "sim.writing"}
ENGINE = {"sim.study", "hydra", "omegaconf", "joblib"}
DRAWING = {"sim.report", "matplotlib", "seaborn"}
FRAMES = {"sim.files", "pandas", *DOORS}
BANNED = {
    **{name: (LIBRARIES - {name}) | FRAMES | ENGINE | DRAWING | APPLICATIONS for name in LIBRARIES},
    "sim.files": LIBRARIES | ENGINE | DRAWING | APPLICATIONS,
    "sim.study": LIBRARIES | DRAWING | APPLICATIONS,
    "sim.report": LIBRARIES | APPLICATIONS,
}


@pytest.fixture(scope="module")
def graph():
    return ImportGraph(ROOT / "sim")


@pytest.mark.parametrize("package", sorted(BANNED))
def test_a_layer_reaches_nothing_that_it_must_not_know(package, graph):
    assert graph.violations(package, BANNED[package], exempt=DOORS) == []


def test_no_modules_import_each_other_in_a_circle(graph):
    assert graph.cycle() == []


def test_the_report_asks_the_engine_only_for_results(graph):
    imported = {name for module, names in graph.edges.items() if within(module, "sim.report") for name in names}
    assert {name for name in imported if within(name, *ENGINE) and not within(name, "sim.study.results")} == {
        "sim.study"
    }


def test_only_loading_uses_hydra(graph):
    users = [module for module, names in graph.edges.items() if names & {"hydra", "omegaconf"}]
    assert users
    assert [module for module in users if not within(module, "sim.study.loading")] == []


def test_every_outside_import_is_declared(graph):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = " ".join([*project["dependencies"], *project["optional-dependencies"]["dask"]])
    declared = set(re.findall(r"[a-z][\w-]*", requirements))  # with the extra of dask[distributed]
    studies = ImportGraph(ROOT / "experiments")
    ours = {"sim", *(module.rpartition(".")[2] for module in studies.modules)}
    imported = {name.partition(".")[0] for names in (graph.edges | studies.edges).values() for name in names}
    outside = imported - ours - sys.stdlib_module_names - {"annotationlib"}  # which is standard from Python 3.14
    providers = packages_distributions()
    undeclared = [
        name
        for name in outside
        if not declared & {provider.lower().replace("_", "-") for provider in providers.get(name, ())}
    ]
    assert "numpy" in outside
    assert undeclared == []


@pytest.fixture
def planted(write):
    """The graph of a package that keeps the rules, but for one more line in lib/deep/formula.py."""

    def graph_with(line):
        for package in ("app", "app/lib", "app/lib/deep"):
            folder = write(f"{package}/__init__.py", "").parent
        write("app/lib/__init__.pyi", "from .deep.formula import mean as mean\nfrom .door import read as read")
        write("app/lib/door.py", "from app.frames import read")
        write("app/lib/rule.py", "from app.lib import mean")
        write("app/frames.py", "def read():\n    import pandas")
        write("app/eager/__init__.py", "import pandas")
        write("app/eager/harmless.py", "")
        write("app/lib/deep/formula.py", line)
        return ImportGraph(folder.parents[1])

    return graph_with


@pytest.mark.parametrize(
    ("line", "reached"),
    [
        ("import numpy", None),
        ("import pandas.api", "pandas"),
        ("from ...frames import read", "app.frames → pandas"),
        ("import app.eager.harmless", "app.eager → pandas"),
        ("from app.lib import read", "app.lib.door"),
        ("import app\napp.lib.read()", "app.lib.door"),
    ],
)
def test_a_planted_violation_is_caught(line, reached, planted):
    found = planted(line).violations("app.lib", {"pandas", "app.lib.door"}, exempt={"app.lib.door"})
    assert found == ([f"app.lib.deep.formula → {reached}"] if reached else [])


def test_a_planted_circle_is_caught(planted):
    assert planted("").cycle() == []
    assert set(planted("if TYPE_CHECKING:\n    from .. import rule").cycle()) == {
        "app.lib.rule",
        "app.lib.deep.formula",
    }


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("sim.study.execution.worker, sim.ate, sim.policy", {"hydra", "matplotlib", "pandas", "sklearn"}),
        ("sim.cli", {"numpy", "hydra", "rich"}),
    ],
)
def test_workers_and_help_start_light(modules, absent):
    code = f"import sys, {modules}; print(*sys.modules)"
    assert not absent & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
