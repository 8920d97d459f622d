"""Check the manual's examples, outputs and links. pages.py has the conventions that a page follows."""

import re

import pytest

from tests.manual.pages import PAGES, check_page, read_examples
from tests.support import ROOT

WITH_EXAMPLES = [page for page in PAGES if read_examples(page.read_text("utf-8"))]


@pytest.mark.manual
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path):
    check_page(page.read_text("utf-8"), tmp_path)


def test_every_output_and_picture_comes_from_an_example():
    examples = [(page, example) for page in PAGES for example in read_examples(page.read_text("utf-8"))]
    drawn = {(page.parent / picture).resolve() for page, example in examples for picture in example.pictures}
    assert drawn == set((ROOT / "docs" / "pictures").iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)# ]+)", page.read_text("utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]
