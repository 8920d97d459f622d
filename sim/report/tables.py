"""Tables as CSV, Markdown and LaTeX. A `Measured` shows its standard error in brackets."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from sim.files.text import as_text
from sim.files.write import write_csv, write_text
from sim.study.results.jackknife import Measured

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$",
    "|": "$|$", "[": "{[}", "*": "{*}", "×": r"$\times$", "−": "$-$", "–": "--", "≤": r"$\le$", "≥": r"$\ge$",
    "²": "$^2$", "₂": "$_2$", "∞": r"$\infty$", "ß": r"\ss{}", "ø": r"\o{}", "λ": r"$\lambda$",
}  # fmt: skip
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030a": "r", "\u0327": "c"}


def _markdown(cell: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", cell)


def _latex(cell: str) -> str:
    return "".join(map(_latex_character, cell))


def _latex_character(char: str) -> str:
    if char in _LATEX or " " <= char <= "~":
        return _LATEX.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    if char in "αβγδεζηθικμνξπρστυφχψω":
        return f"$\\{unicodedata.name(char).split()[-1].lower()}$"
    return f"(U+{ord(char):04X})"  # pdflatex has no glyph for it


def write_table(frame: pd.DataFrame, stem: Path) -> list[Path]:
    """The LaTeX is a bare tabular that needs no package. In the CSV, a standard error is a column."""
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "md", "tex")]
    columns = []
    for name, column in frame.items():
        columns.append(column.map(lambda cell: cell.value if isinstance(cell, Measured) else cell))
        if any(isinstance(cell, Measured) for cell in column):
            columns.append(column.map(lambda cell: getattr(cell, "se", None)).rename(f"{name}_se"))
    write_csv(pd.concat(columns, axis=1), paths[0])
    header, rows, numeric = as_text(frame)
    lines = [list(map(_markdown, row)) for row in (header, *rows)]
    lines.insert(1, ["--:" if right else ":--" for right in numeric])
    write_text("".join(f"| {' | '.join(line)} |\n" for line in lines), paths[1])
    top, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (header, *rows))
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    write_text("\n".join([begin, r"\hline", top, r"\hline", *body, r"\hline", r"\end{tabular}", ""]), paths[2])
    return paths
