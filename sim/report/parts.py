"""What a `NAME_report.py` declares: a `Report`, and its figures, tables and claims."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from sim.report.claims import Verdict
from sim.report.looks import Look
from sim.study.results.run import Run

_T = TypeVar("_T")
_Decorator = Callable[[Callable[[Run], _T]], Callable[[Run], _T]]


@dataclass(frozen=True)
class Part:
    name: str  # a file's stem, or a claim's statement
    caption: str
    make: Callable[[Run], Any]


@dataclass(frozen=True)
class Report:
    """`axes` are the swept keys that the report's code handles.

    It is run once for each value of any other swept key. Code that raises `Missing` is left out, or for
    a claim, inconclusive.
    """

    title: str
    question: str = ""
    axes: tuple[str, ...] = ()
    looks: Mapping[str, Look] = field(default_factory=dict)  # by the estimators' names
    figures: list[Part] = field(default_factory=list)
    tables: list[Part] = field(default_factory=list)
    claims: list[Part] = field(default_factory=list)

    def figure(self, name: str, caption: str = "") -> _Decorator[Figure]:
        return _adding(self.figures, name, caption)

    def table(self, name: str, caption: str = "") -> _Decorator[pd.DataFrame]:
        """A cell may hold a `Measured`. A table without a caption stays off the page."""
        return _adding(self.tables, name, caption)

    def claim(self, statement: str) -> _Decorator[Verdict]:
        return _adding(self.claims, statement, "")


def _adding(parts: list[Part], name: str, caption: str) -> _Decorator[Any]:
    def add(make: Callable[[Run], _T]) -> Callable[[Run], _T]:
        parts.append(Part(name, caption, make))
        return make

    return add
