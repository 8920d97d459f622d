"""Rewrite a page's outputs and pictures from its examples."""

from difflib import SequenceMatcher
from itertools import groupby

from tests.manual.pages import OMITTED, drawn, lines, read_examples, require_success, run_examples, shows


def refresh_page(page, folder):
    text = page.read_text("utf-8")
    changes = []
    for example, outcome in run_examples(read_examples(text), folder):
        require_success(example, outcome, folder)
        if example.shown is not None and not shows(example.shown, outcome.printed):
            changes.append((example.span, abridged_like(example.shown, outcome.printed)))
        for picture, source in example.pictures.items():
            (page.parent / picture).write_bytes(drawn(source, outcome, folder))
    for (start, end), output in reversed(changes):  # from the end, so that the earlier places stay valid
        text = text[:start] + output + text[end:]
    page.write_text(text, "utf-8")


def abridged_like(shown, printed):
    """What was printed. Where the page left lines out, each passage that it kept gives way to the most similar one."""
    old, new = lines(shown), lines(printed)
    if OMITTED not in old:
        return "\n".join(new) + "\n"
    kept, position = [], 0
    for is_gap, passage in groupby(old, lambda line: line == OMITTED):
        if is_gap:
            continue
        passage = list(passage)
        start = position + _most_similar(passage, new[position:])
        if start > position:
            kept.append(OMITTED)
        position = start + len(passage)
        kept += new[start:position]
    if position < len(new):
        kept.append(OMITTED)
    return "\n".join(kept) + "\n"


def _most_similar(passage, candidates):
    """The line at which the candidates are most like the passage."""

    def similarity(start):
        window = candidates[start : start + len(passage)]
        return SequenceMatcher(None, " ".join(passage).split(), " ".join(window).split(), autojunk=False).ratio()

    return max(range(len(candidates)), key=similarity, default=0)
