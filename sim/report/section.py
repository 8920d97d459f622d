"""What was made for one run, as plain records of text and paths."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sim.files.text import TextTable
from sim.report.claims import Outcome

if TYPE_CHECKING:
    import pandas as pd

PAGE = "report.html"


class CaptionedFigure(NamedTuple):
    """A figure for the page."""

    png: Path
    caption: str
    source: str = ""


class CaptionedTable(NamedTuple):
    """A table for the page."""

    text: TextTable
    caption: str


class JudgedClaim(NamedTuple):
    """A row of claims.csv. The last two fields are those of its `Source`, if it has one."""

    claim: str
    verdict: Outcome
    evidence: str
    source: str = ""
    kind: str = ""


@dataclass
class Section:
    """What was made for one run."""

    name: str
    title: str
    question: str
    command: str  # that repeats the run
    design: str = ""  # in the report's words
    departure: str = ""  # how the run differs from that design
    size: str = ""  # a sentence on the settings, replications and seed
    setup: dict[str, str] = field(default_factory=dict)  # the design as it was run, by heading
    findings: list[str] = field(default_factory=list)
    figures: list[CaptionedFigure] = field(default_factory=list)
    tables: list[CaptionedTable] = field(default_factory=list)
    claims: list[JudgedClaim] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # in the report's own code
    looks: dict[str, Any] = field(default_factory=dict)  # of the estimators, as they are saved

    def with_figures_in(self, folder: Path) -> Self:
        """The same, once its figures are in another folder."""
        return replace(self, figures=[figure._replace(png=folder / figure.png.name) for figure in self.figures])

    @property
    def verdicts(self) -> "pd.DataFrame":
        """The claims, as in claims.csv. It has columns for sources only if some claim has one."""
        import pandas as pd

        frame = pd.DataFrame(self.claims, columns=JudgedClaim._fields)
        return frame if frame["source"].any() else frame.drop(columns=["source", "kind"])
