"""Tables as CSV, Markdown and LaTeX. A `Measured` shows its standard error in brackets."""

import re
import unicodedata
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sim.files.text import as_text
from sim.files.whole import write_text
from sim.files.write import write_csv
from sim.report.looks import Latex
from sim.report.rounding import rounded
from sim.study.results.jackknife import Measured

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$",
    "|": "$|$", "[": "{[}", "*": "{*}", "×": r"$\times$", "−": "$-$", "–": "--", "≤": r"$\le$", "≥": r"$\ge$",
    "²": "$^2$", "₂": "$_2$", "∞": r"$\infty$", "ß": r"\ss{}", "ø": r"\o{}", "λ": r"$\lambda$",
    "·": r"$\cdot$", "±": r"$\pm$", "√": r"$\surd$", "≈": r"$\approx$", "≠": r"$\ne$", "→": r"$\to$", "—": "---",
    "…": r"\ldots{}", "½": "$1/2$", "³": "$^3$", "₀": "$_0$", "₁": "$_1$", "‘": "`", "’": "'", "“": "``", "”": "''",
    "Λ": r"$\Lambda$",
}  # fmt: skip
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030a": "r", "\u0327": "c"}


def write_table(frame: pd.DataFrame, stem: Path) -> list[Path]:
    """Write STEM.csv, STEM.md and STEM.tex, and return their paths."""
    csv, markdown, latex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "md", "tex"))
    text = rounded(frame)
    write_csv(_with_error_columns(frame), csv)
    write_text(as_markdown(text), markdown)
    write_text(as_latex(text), latex)
    return [csv, markdown, latex]


class _Typeset(NamedTuple):
    """A table whose cells are in the language of the output."""

    headers: list[list[str]]  # for each column, its labels from the top down
    rows: list[list[str]]
    numeric: list[bool]


def _typeset(frame: pd.DataFrame, escaped: Callable[[str, bool], str]) -> _Typeset:
    """`escaped` is given a cell's text, and whether its column holds numbers."""

    def cell(value: object, text: str, is_number: bool) -> str:
        return value.source if isinstance(value, Latex) else escaped(text, is_number)

    _, texts, numeric = as_text(frame)
    values = frame.astype(object).to_numpy().tolist()
    headers = [[cell(label, " ".join(str(label).split()), False) for label in _levels(name)] for name in frame.columns]
    rows = [list(map(cell, *row, numeric)) for row in zip(values, texts, strict=True)]
    return _Typeset(headers=headers, rows=rows, numeric=numeric)


def _levels(name: object) -> tuple[object, ...]:
    return name if isinstance(name, tuple) else (name,)


def as_markdown(frame: pd.DataFrame) -> str:
    """A pipe table, with numbers on the right."""
    table = _typeset(frame, _markdown_cell)
    header = [", ".join(filter(None, labels)) for labels in table.headers]
    rule = ["--:" if numeric else ":--" for numeric in table.numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *table.rows))


def as_latex(frame: pd.DataFrame) -> str:
    """A bare tabular, which needs no package. A label that columns share spans them."""
    table = _typeset(frame, _latex_cell)
    depth = max(map(len, table.headers))
    # A column with fewer labels than the others has them at the bottom.
    headers = [[""] * (depth - len(given)) + given for given in (list(filter(None, each)) for each in table.headers)]
    top = [*(_spanning(headers, level) for level in range(depth - 1)), [labels[-1] for labels in headers]]
    head, body = ([" & ".join(row) + r" \\" for row in rows] for rows in (top, table.rows))
    alignments = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [rf"\begin{{tabular}}{{{alignments}}}", r"\hline", *head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _spanning(headers: list[list[str]], level: int) -> list[str]:
    runs = groupby(headers, key=lambda labels: labels[: level + 1])
    return [rf"\multicolumn{{{len(list(columns))}}}{{c}}{{{labels[-1]}}}" for labels, columns in runs]


def with_flat_header(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with one line of labels, for where a label cannot span columns."""
    names = [", ".join(str(label) for label in _levels(labels) if label != "") for labels in frame.columns]
    return frame.set_axis(names, axis="columns")


def _with_error_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Plain numbers, with each standard error in a column NAME_se."""
    columns = []
    for name, column in with_flat_header(frame).items():
        columns.append(column.map(lambda cell: cell.value if isinstance(cell, Measured) else cell))
        if any(isinstance(cell, Measured) for cell in column):
            errors = column.map(lambda cell: cell.se if isinstance(cell, Measured) else None)
            columns.append(errors.rename(f"{name}_se"))
    return pd.concat(columns, axis=1)


def _markdown_cell(cell: str, is_number: bool) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", cell)


def _latex_cell(cell: str, is_number: bool) -> str:
    text = "".join(map(_latex_character, cell))
    if not is_number:
        return text
    text = re.sub(r"(?<!e)-", "$-$", text)  # a minus, and not a hyphen
    return re.sub(r"e([+-]\d+)", lambda power: rf"$\times 10^{{{int(power[1])}}}$", text)


def _latex_character(char: str) -> str:
    if char in _LATEX:
        return _LATEX[char]
    if char.isascii() and char.isprintable():
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    if char in "αβγδεζηθικμνξπρστυφχψω":
        return f"$\\{unicodedata.name(char).split()[-1].lower()}$"
    if char in "ΓΔΘΞΠΣΦΨΩ":
        return f"$\\{unicodedata.name(char).split()[-1].title()}$"
    return f"(U+{ord(char):04X})"  # pdflatex has no glyph for it
