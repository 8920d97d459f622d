"""Write docs/reference.md and docs/reference/ again: `python -m tests.manual.reference`."""

from tests.manual.reference.pages import pages

for path, text in pages().items():
    path.write_text(text, "utf-8")
