"""A page of many studies: what was found, and then a chapter for each group of them."""

import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sim.report.section import CaptionedFigure, Section


@dataclass(frozen=True)
class Chapter:
    """Studies that belong together. Those with a `summary` also get a part of the page's opening."""

    title: str
    studies: Sequence[str]  # by name, in order
    about: str = ""  # what a stranger needs, to follow the findings
    citation: str = ""
    summary: Sequence[str] = ()  # the studies whose findings open the page
    figure: tuple[str, str] | None = None  # the study and the name of the main figure
    terms: Mapping[str, str] = field(default_factory=dict)

    def main_figure(self, sections: Mapping[str, Section]) -> CaptionedFigure | None:
        """The main figure, if it was drawn."""
        if self.figure is None or self.figure[0] not in sections:
            return None
        study, name = self.figure
        return next((figure for figure in sections[study].figures if figure.png.stem == name), None)


@dataclass(frozen=True)
class FrontPage:
    """The order and the words of the page. A study that no chapter names goes into the last one."""

    title: str
    lead: str
    chapters: Sequence[Chapter]

    def studies_of(self, chapter: Chapter, known: Sequence[str]) -> list[str]:
        """Those of the `known` studies that are in a chapter, in its order."""
        names = [name for name in chapter.studies if name in known]
        if chapter is self.chapters[-1]:
            names += [name for name in known if all(name not in each.studies for each in self.chapters)]
        return names

    def in_order(self, known: Sequence[str]) -> list[str]:
        """The studies as the page has them."""
        return [name for chapter in self.chapters for name in self.studies_of(chapter, known)]


def load_front_page(path: Path) -> FrontPage:
    """The `front_page` that a file defines."""
    page: FrontPage = runpy.run_path(str(path))["front_page"]
    return page


def write_front_page(
    page: FrontPage, path: Path, sections: Mapping[str, Section], *, not_run: Mapping[str, Section], quick: bool
) -> None:
    """Both mappings are by study. One that was not run is listed with its title, its question and its command."""
    from sim.report.page import write_page  # which imports matplotlib

    everything = {**sections, **not_run}
    write_page("front", path, title=page.title, page=page, sections=everything, not_run=not_run, quick=quick)
