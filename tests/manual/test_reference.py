"""The manual's links lead to headings that exist."""

import re
from collections import Counter
from functools import cache

import pytest
from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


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
