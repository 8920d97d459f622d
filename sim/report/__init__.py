"""Figures, tables, claims and pages, from finished runs."""

from sim.report.claims import Verdict, at_least, at_most, between, both, every, some
from sim.report.looks import Latex, Look, label
from sim.report.parts import OURS, Report, Source
from sim.report.style import Plot, plain
from sim.report.wording import said
from sim.study.results.cells import CellResult
from sim.study.results.jackknife import Measured, jackknife, log_slope
from sim.study.results.run import Run
from sim.study.results.tally import Missing

__all__ = [
    "OURS",
    "CellResult",
    "Latex",
    "Look",
    "Measured",
    "Missing",
    "Plot",
    "Report",
    "Run",
    "Source",
    "Verdict",
    "at_least",
    "at_most",
    "between",
    "both",
    "every",
    "jackknife",
    "label",
    "log_slope",
    "plain",
    "said",
    "some",
]
