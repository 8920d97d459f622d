"""Run the manual's examples, each page in an empty folder.

`sh` and `python` blocks run in order. A block that opens with a comment naming a file is written to that
file. `console` blocks, and those after a "not run" comment, need something that a test does not have.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

BLOCK = re.compile(r"(<!-- not run.*?-->\n)?```(\w+)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOK = ROOT / "docs" / "simulate.md"  # which test_notebook.py runs


def script(page):
    lines, python = [], ""
    for skipped, language, code in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", code):
            lines.append(f"cat > {named[1]} <<'END'\n{code}END")
        elif language == "sh" and not skipped:
            lines.append(code)
        elif language == "python" and not skipped:
            python += code  # later blocks may use the names of earlier ones
    return "\n".join([*lines, f"python - <<'END'\n{python}END" * bool(python)]).strip()


@pytest.mark.manual
@pytest.mark.parametrize(
    "page", [page for page in PAGES if script(page) and page != NOTEBOOK], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script(page)], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not re.search("report: |Warning|failed in", done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]
