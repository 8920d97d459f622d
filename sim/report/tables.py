"""Tables as CSV, Markdown and LaTeX. A `Measured` shows its standard error in brackets."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from sim.files.text import TextTable, as_text
from sim.files.write import write_csv, write_text
from sim.study.results.jackknife import Measured

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$",
    "|": "$|$", "[": "{[}", "*": "{*}", "×": r"$\times$", "−": "$-$", "–": "--", "≤": r"$\le$", "≥": r"$\ge$",
    "²": "$^2$", "₂": "$_2$", "∞": r"$\infty$", "ß": r"\ss{}", "ø": r"\o{}", "λ": r"$\lambda$",
}  # fmt: skip
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030a": "r", "\u0327": "c"}


def write_table(frame: pd.DataFrame, stem: Path) -> list[Path]:
    """Write STEM.csv, STEM.md and STEM.tex, and return their paths."""
    csv, markdown, latex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "md", "tex"))
    text = as_text(frame)
    write_csv(_with_error_columns(frame), csv)
    write_text(as_markdown(text), markdown)
    write_text(as_latex(text), latex)
    return [csv, markdown, latex]


def as_markdown(table: TextTable) -> str:
    """A pipe table, with numbers on the right."""
    header, *body = ([_markdown_cell(cell) for cell in row] for row in (table.header, *table.rows))
    rule = ["--:" if numeric else ":--" for numeric in table.numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def as_latex(table: TextTable) -> str:
    """A bare tabular, which needs no package."""
    header, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (table.header, *table.rows))
    alignments = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [rf"\begin{{tabular}}{{{alignments}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _with_error_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Plain numbers, with each standard error in a column NAME_se."""
    columns = []
    for name, column in frame.items():
        columns.append(column.map(lambda cell: cell.value if isinstance(cell, Measured) else cell))
        if any(isinstance(cell, Measured) for cell in column):
            errors = column.map(lambda cell: cell.se if isinstance(cell, Measured) else None)
            columns.append(errors.rename(f"{name}_se"))
    return pd.concat(columns, axis=1)


def _markdown_cell(cell: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", cell)


def _latex_cell(cell: str) -> str:
    return "".join(map(_latex_character, cell))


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
    return f"(U+{ord(char):04X})"  # pdflatex has no glyph for it
