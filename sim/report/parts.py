"""What a `NAME_report.py` declares: a `Report`, and its figures, tables and claims."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from sim.errors import require
from sim.report.claims import Verdict
from sim.report.looks import Look
from sim.study.results.run import Run

_T = TypeVar("_T")
_Decorator = Callable[[Callable[[Run], _T]], Callable[[Run], _T]]


@dataclass(frozen=True)
class Source:
    """Where a claim or a figure comes from. A page lists each kind of claim apart.

    Args:
        name: Such as "Theorem 1".
        kind: "published" if the source states it, "reading" if it goes further than the source does, and "own" if it
            is the study's. `OURS` is a source of the last kind.

    Example:
        >>> Source("Theorem 1").kind, OURS.kind
        ('published', 'own')
    """

    name: str
    kind: Literal["published", "reading", "own"] = "published"

    def __post_init__(self) -> None:
        require(self.kind in ("published", "reading", "own"), "kind", self.kind, "published, reading or own")


OURS = Source("this project", "own")
"""The `Source` of a claim or a figure that is the study's own, and comes from no publication."""


@dataclass(frozen=True)
class Part:
    """A figure, table, claim or finding, and the function that makes it from a run."""

    name: str  # a file's stem, or a claim's statement
    caption: str
    make: Callable[[Run], Any]
    source: Source | None = None


@dataclass(frozen=True)
class Report:
    """A study's own figures, tables and claims. `NAME_report.py` defines one, named `report`.

    Each part is a function of the finished `Run`. One that raises `Missing`, as `run.where` does when no cell
    matches, is left out, or if it is a claim, inconclusive.

    Args:
        title: The heading of the study's section on the page.
        question: What the study asks, in a sentence.
        axes: The swept keys that the parts handle. They are run once for each value of any other swept key.
        looks: The estimators' labels and colours, by name.
        design: How the data are made and what is compared, in a few sentences. The page adds the run's settings.
        source: Of every claim and figure that names no other.
        own_rate_claims: Estimators whose rate this report judges itself, so that the key `rate` adds no claim for them.

    Example:
        >>> from sim.report import at_most, every
        >>> report = Report("Trimming", "What does it cost on normal data?", axes=("n",))
        >>> @report.claim("The trimmed mean's MSE is at most 0.2")
        ... def small(run):
        ...     return every(at_most("MSE", cell.mean("trimmed", "mse"), 0.2) for cell in run.cells)
        >>> [claim.name for claim in report.claims]
        ["The trimmed mean's MSE is at most 0.2"]
    """

    title: str
    question: str = ""
    axes: tuple[str, ...] = ()
    looks: Mapping[str, Look] = field(default_factory=dict)
    design: str = ""
    source: Source | str | None = None
    own_rate_claims: tuple[str, ...] = ()
    figures: list[Part] = field(default_factory=list)
    tables: list[Part] = field(default_factory=list)
    claims: list[Part] = field(default_factory=list)
    findings: list[Part] = field(default_factory=list)

    def figure(self, name: str, caption: str = "", source: Source | str | None = None) -> _Decorator[Figure]:
        """Add a figure, which is written as PNG and PDF.

        Args:
            name: The stem of its files.
            caption: What the page says under it.
            source: Where it comes from: a `Source`, or the name of a published one.

        Returns:
            A decorator for a function from a `Run` to a matplotlib `Figure`.

        Example:
            >>> @Report("Trimming").figure("mse", "The MSE against n.")
            ... def mse(run):
            ...     return run.summary.query("metric == 'mse'").plot.scatter("n", "value").figure
        """
        return _adding(self.figures, name, caption, source or self.source)

    def table(self, name: str, caption: str = "") -> _Decorator[pd.DataFrame]:
        """Add a table, which is written as CSV, Markdown and LaTeX.

        Args:
            name: The stem of its files.
            caption: What the page says under it. Without one, the table stays off the page.

        Returns:
            A decorator for a function from a `Run` to a data frame, whose cells may be `Measured`.

        Example:
            >>> @Report("Trimming").table("mse", "The trimmed mean's MSE.")
            ... def mse(run):
            ...     return pd.DataFrame({"n": cell["n"], "mse": cell.mean("trimmed", "mse")} for cell in run.cells)
        """
        return _adding(self.tables, name, caption)

    def claim(self, statement: str, source: Source | str | None = None) -> _Decorator[Verdict]:
        """Add a claim, whose verdict and evidence go to claims.csv. `Report` has an example.

        Args:
            statement: The claim, as a sentence.
            source: Where it comes from: a `Source`, or the name of a published one.

        Returns:
            A decorator for a function from a `Run` to a `Verdict`, such as `at_most` returns.
        """
        return _adding(self.claims, statement, "", source or self.source)

    def finding(self, make: Callable[[Run], str]) -> Callable[[Run], str]:
        """Add a sentence or two, computed from the run, to the top of the study's page.

        Args:
            make: A function from a `Run` to the text. To say nothing, it returns "" or raises `Missing`.

        Returns:
            The function, so that this is a decorator.

        Example:
            >>> from sim.report import said
            >>> @Report("Trimming").finding
            ... def cost(run):
            ...     return f"The trimmed mean's MSE is {said(run.cells[0].mean('trimmed', 'mse'))}."
        """
        return _adding(self.findings, make.__name__, "")(make)


def _adding(parts: list[Part], name: str, caption: str, source: Source | str | None = None) -> _Decorator[Any]:
    def add(make: Callable[[Run], _T]) -> Callable[[Run], _T]:
        parts.append(Part(name, caption, make, Source(source) if isinstance(source, str) else source))
        return make

    return add
