"""The package's layers, checked against what its modules really import."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LIBRARIES = {"sim.ate", "sim.bandit", "sim.policy"}
FRAMEWORK = {"hydra", "omegaconf", "joblib", "matplotlib", "seaborn", "sim.study", "sim.report", "sim.cli"}
FORBIDDEN = {
    **{name: FRAMEWORK | LIBRARIES - {name} for name in LIBRARIES},
    "sim.files": FRAMEWORK | LIBRARIES,
    "sim.study": LIBRARIES | {"matplotlib", "sim.report", "sim.cli"},
    "sim.report": {"hydra", "joblib", "sim.study.runner", "sim.running", "sim.cli"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", sorted(FORBIDDEN))
def test_layer_imports_nothing_from_above(package):
    paths = list((ROOT / package.replace(".", "/")).glob("*.py"))
    banned = tuple(f"{name}." for name in FORBIDDEN[package])
    assert paths
    assert not [(path.name, name) for path in paths for name in imports(path) if f"{name}.".startswith(banned)]


def test_hydra_stops_at_the_config_module():
    paths = (ROOT / "sim").rglob("*.py")
    assert {path.name for path in paths if any(n.startswith(("hydra", "omegaconf")) for n in imports(path))} <= {
        "config.py",
        "isolation.py",
        "overrides.py",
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
