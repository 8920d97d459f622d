"""Read a page of the manual, run its examples, and compare what they print with what the page shows.

A page's blocks run in order, in an empty folder:

- `sh` blocks each get a new shell, and `python` blocks share a Jupyter kernel. `console` blocks are not run.
- A block that opens with a comment naming a file, such as `# mine.py`, is written to that file.
- A `text` block is what the block before it prints. A line of `...` stands for any lines that are left out.
- A picture in `pictures/` is the figure that the block before it ends with, or the file that its title names, as in
  `![The cost](pictures/cost.png "figures/mine/cost.png")`. The title `effect.html, figure 2` names a
  figure in a web page.

A comment on the line above a block makes an exception, and gives the reason: `<!-- not run: ... -->`,
`<!-- not output: ... -->`, or `<!-- complains: ... -->` for an example that shows a warning or a failure.
"""

import os
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import nbformat
from bs4 import BeautifulSoup
from nbclient import NotebookClient

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OMITTED = "..."

_BLOCK = r"(?:<!-- (?P<mark>not run|not output|complains): .*\n)?^```(?P<language>\w*)\n(?P<body>(?s:.*?))^```"
_PICTURE = r'!\[[^]]*\]\((?P<picture>[\w./]*pictures/[\w.-]+)(?: "(?P<source>.+?)")?\)'
_COMPLAINT = re.compile("report: |Warning|failed in")


@dataclass
class Example:
    language: str
    code: str
    complains: bool = False
    shown: str | None = None  # the output that the page shows
    span: tuple[int, int] | None = None  # where in the page it does
    pictures: dict[str, str | None] = field(default_factory=dict)  # each one's source file, if it has one

    @property
    def file(self):
        named = re.match(r"# (\w+\.(?:py|yaml))\n", self.code)
        return named[1] if named else None


class Outcome(NamedTuple):
    printed: str = ""  # for a shell, with its errors, as in a terminal
    complained: bool = False
    displayed: dict | None = None  # the value that a Python block ends with, by media type
    errors: str = ""

    @property
    def figure(self):
        return b64decode(self.displayed["image/png"])


def read_examples(text):
    """The examples of a page. Output or a picture that belongs to none of them is an error."""
    examples, latest = [], None
    for part in re.finditer(f"{_BLOCK}|{_PICTURE}", text, re.MULTILINE):
        if part["picture"]:
            assert latest, f"no example draws {part['picture']}"
            latest.pictures[part["picture"]] = part["source"]
        elif part["mark"] == "not output":
            continue
        elif part["language"] in ("text", ""):
            assert latest and not latest.file and latest.shown is None, f"no example prints this:\n{part['body']}"
            assert part["body"].strip() != OMITTED, "an output must show something"
            latest.shown, latest.span = part["body"], part.span("body")
        else:
            latest = Example(part["language"], part["body"], complains=part["mark"] == "complains")
            if latest.file or (latest.language in ("sh", "python") and part["mark"] != "not run"):
                examples.append(latest)
            else:
                latest = None
    return examples


def run_examples(examples, folder):
    """Yield each example with its outcome, while the folder is as that example left it."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "100",
        "IPYTHONDIR": str(folder / ".ipython"),  # so that no profile of the user's is used
    }
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(example.code) for example in examples])
    client = NotebookClient(notebook, timeout=300, kernel_name="python3")
    with client.setup_kernel(cwd=folder, env=environment):
        for place, example in enumerate(examples):
            if example.file:
                (folder / example.file).write_text(example.code, "utf-8")
                yield example, Outcome()
            elif example.language == "sh":
                yield example, _shell_outcome(example, folder, environment)
            else:
                yield example, _cell_outcome(client.execute_cell(notebook.cells[place], place).outputs)


def _shell_outcome(example, folder, environment):
    command = ["bash", "-ec", f"exec 2>&1\n{example.code}"]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, encoding="utf-8")
    return Outcome(done.stdout, complained=bool(done.returncode or _COMPLAINT.search(done.stdout)))


def _cell_outcome(outputs):
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    errors = "".join(output.text for output in outputs if output.get("name") == "stderr")
    displayed = next((output.data for output in outputs if output.output_type == "execute_result"), None)
    return Outcome(printed, complained=bool(_COMPLAINT.search(errors)), displayed=displayed, errors=errors)


def lines(text):
    """Without the spaces that end a line, or the blank lines at either end, which a reader cannot see."""
    return [line.rstrip() for line in re.sub(r"\A\s*\n", "", text).rstrip().splitlines()]


def shows(shown, printed):
    """Whether the output on a page is what was printed, digit for digit."""
    pattern = "".join(r"(?:.*\n)*" if line == OMITTED else re.escape(line) + "\n" for line in lines(shown))
    return bool(re.fullmatch(pattern, "".join(line + "\n" for line in lines(printed))))


def drawn(source, outcome, folder):
    """The contents of a picture's file, given its title."""
    if source is None:
        return outcome.figure
    name, _, number = source.partition(", figure ")
    assert (folder / name).exists(), f"the example does not write {name}"
    if not number:
        return (folder / name).read_bytes()
    images = BeautifulSoup((folder / name).read_bytes(), "html.parser").find_all("img")
    with urlopen(images[int(number) - 1]["src"]) as embedded:
        return embedded.read()


def require_success(example, outcome, folder):
    """An example must complain only if the page says so, and draw the pictures that follow it."""
    assert outcome.complained == example.complains, f"{example.code}\n{outcome.printed}{outcome.errors}"
    for source in example.pictures.values():
        assert drawn(source, outcome, folder)


def check_page(text, folder):
    """Raise an AssertionError unless a page's examples work, and print what it shows."""
    for example, outcome in run_examples(read_examples(text), folder):
        require_success(example, outcome, folder)
        assert example.shown is None or shows(example.shown, outcome.printed), (
            f"{example.code}\nprints\n\n{outcome.printed}\nbut the page shows\n\n{example.shown}\n"
            "If the change is right, `python -m tests.manual` rewrites the page."
        )
