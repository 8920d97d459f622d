"""What it takes to repeat a run: its command and config, the commit of its code, and the libraries' versions."""

import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from sim.files.whole import write_text
from sim.study.results.run import Run

_COMPUTING = ("pessim", "numpy", "scipy", "numba", "pandas", "scikit-learn", "hydra-core", "joblib")
_DRAWING = ("matplotlib", "seaborn")


def _git(folder: Path, *words: str) -> str:
    return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=True).stdout.strip()


def _git_commit(folder: Path) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        commit = _git(folder, "rev-parse", "HEAD")
        changes = _git(folder, "status", "--porcelain", "-uno", "--", ":/*.py", ":/*.yaml")
        return f"{commit}-dirty" if changes else commit
    return None


@cache
def versions() -> dict[str, str]:
    """Of Python, and of the libraries that compute and draw."""
    return {"python": platform.python_version()} | {name: version(name) for name in (*_COMPUTING, *_DRAWING)}


def write_provenance(run: Run, path: Path) -> None:
    """Write provenance.json."""
    study = run.study
    record = {
        "command": run.command(),
        "seed": study.config["seed"],
        "git_commit": _git_commit(Path.cwd() if study.path is None else study.path.parent),
        "versions": versions(),
        "config": study.config,
    }
    write_text(json.dumps(record, indent=2, default=repr) + "\n", path)
