"""The check of the manual can fail, and a refresh repairs what it finds."""

import pytest

from tests.manual.pages import check_page, read_examples, shows
from tests.manual.refresh import abridged_like, refresh_page

PAGE = """
```sh
echo 3.14
```

```text
3.14
```

```python
print(round(2 / 3, 2))
```

It prints:

```text
0.67
```
"""


@pytest.mark.manual
@pytest.mark.parametrize(("right", "wrong"), [("text\n3.14", "text\n3.15"), ("0.67", "0.68")])
def test_a_wrong_digit_fails_until_the_page_is_refreshed(right, wrong, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE.replace(right, wrong))
    with pytest.raises(AssertionError, match="but the page shows"):
        check_page(page.read_text(), tmp_path)
    refresh_page(page, tmp_path)
    assert page.read_text() == PAGE


@pytest.mark.manual
@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```python\nimport warnings; warnings.warn('odd')\n```",
        "<!-- complains: but it does not -->\n```sh\ntrue\n```",
        '```sh\ntrue\n```\n![A figure](pictures/a.png "figures/a.png")',
    ],
)
def test_an_example_that_does_not_do_what_the_page_says_fails(text, tmp_path):
    with pytest.raises(AssertionError):
        check_page(text, tmp_path)


@pytest.mark.parametrize(
    "before",
    [
        "",
        "```console\necho 1\n```\n",
        "<!-- not run: it is slow -->\n```sh\necho 1\n```\n",
        "```python\n# mine.py\nprint(1)\n```\n",
        "```sh\necho 1\n```\n```text\n1\n```\n",
    ],
)
def test_output_that_nothing_checks_needs_a_mark(before):
    with pytest.raises(AssertionError, match="no example prints"):
        read_examples(f"{before}```text\n1\n```")
    read_examples(f"{before}<!-- not output: it is a diagram -->\n```text\n1\n```")


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("a 1.5\nb 2.5\nc 3.5", True),
        ("...\nb 2.5\n...", True),
        ("a 1.5\n...\nc 3.5", True),
        ("a 1.5\nb 2.5", False),
        ("...\nb 2.6\n...", False),
        ("...\nb 2\n...", False),
        ("a ...\nb 2.5\nc 3.5", False),
        ("c 3.5\n...\na 1.5", False),
    ],
)
def test_only_whole_lines_may_be_left_out(shown, agrees):
    assert shows(shown, "\na 1.5  \nb 2.5\nc 3.5\n\n") == agrees


def test_a_refresh_leaves_out_the_same_lines():
    printed = "title\nmean 1.1\nmedian 2.2\nmode 3.3\nwrote it\n"
    assert abridged_like("...\nmedian 2.0\n...\nwrote it\n", printed) == "...\nmedian 2.2\n...\nwrote it\n"
