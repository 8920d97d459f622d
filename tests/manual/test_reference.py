"""The API reference is whole and up to date, and the manual's links lead to headings that exist."""

import doctest
import re
from collections import Counter
from functools import cache
from importlib import import_module
from inspect import ismodule

import pytest
from markdown_it import MarkdownIt

from tests.manual.reference.names import CONTENTS, PAGE_OF, arguments, find, is_called, members, sections
from tests.manual.reference.pages import pages
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = sorted((ROOT / "docs" / "reference").glob("*.md"))
LISTED = PAGE_OF.keys() | CONTENTS["synonyms"].keys()

pytestmark = pytest.mark.manual


def test_the_committed_pages_are_what_the_docstrings_give():
    written = pages()
    stale = [path.name for path in {*written, *REFERENCE} if written.get(path) != path.read_text("utf-8")]
    assert not stale, "run `python -m tests.manual.reference`, and commit docs/reference*"


@pytest.mark.parametrize("package", ["sim", "sim.ate", "sim.bandit", "sim.policy", "sim.report"])
def test_every_exported_name_is_listed(package):
    module = import_module(package)
    exported = {f"{package}.{name}" for name in module.__all__ if not ismodule(getattr(module, name))}
    assert exported
    assert not exported - LISTED, "add them to tests/manual/reference/contents.yaml"


def test_every_target_of_a_config_or_a_page_is_listed():
    files = [*PAGES, *(ROOT / "conf").rglob("*.yaml"), *(ROOT / "experiments").glob("*.*")]
    pattern = re.compile(r"""_target_["']?[:=] ?["']?(sim(?:\.\w+)+)""")
    targets = {target for file in files for target in pattern.findall(file.read_text("utf-8"))}
    assert "sim.policy.rewards.Cusps" in targets
    assert not targets - LISTED, "add them to tests/manual/reference/contents.yaml"


def described_arguments(item):
    entries = [each for section in sections(item) if section.kind.value == "parameters" for each in section.value]
    return {name.strip("* ") for each in entries for name in each.name.split(",")}


def test_the_described_arguments_are_those_of_the_signature():
    called = [find(name) for name in PAGE_OF if is_called(name)]
    classes = [find(name) for name in PAGE_OF if find(name).is_class]
    methods = [member for item in classes for member in members(item) if described_arguments(member)]
    differences = {
        item.path: described_arguments(item) ^ {each.name for each in arguments(item)} for item in called + methods
    }
    assert not {path: names for path, names in differences.items() if names}


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_each_example_runs_on_its_own(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for code in re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        runner.run(doctest.DocTestParser().get_doctest(code, {"__name__": "__main__"}, page.name, None, None))
    assert runner.tries
    assert not runner.failures


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


@cache
def anchors(page):
    """The anchors that GitHub gives to a page's headings, where a repeated one is numbered."""
    found, seen = set(), Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found


def broken_links(page):
    parts = [part for token in tokens(page) for part in token.children or []]
    links = [part.attrs["href"] for part in parts if part.type == "link_open"]
    places = [link.split("#") for link in links if "#" in link and not link.startswith("http")]
    return [
        f"{file}#{anchor}" for file, anchor in places if anchor not in anchors(page.parent / file if file else page)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_headings(page):
    assert not broken_links(page)


def test_a_link_to_a_missing_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# One, `two`\n# One, two\n```\n# Code\n```\n[a](#one-two) [b](page.md#one-two-1) [c](#code)")
    assert broken_links(page) == ["#code"]
