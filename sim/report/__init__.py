"""Figures, tables, claims and pages, from finished runs."""

from sim.report.claims import Verdict, at_least, at_most, between, both, every, some
from sim.report.looks import Latex, Look, label
from sim.report.parts import Report
from sim.report.style import Plot, plain
from sim.study.results.cells import CellResult
from sim.study.results.jackknife import Measured, jackknife, log_slope
from sim.study.results.run import Run
from sim.study.results.tally import Missing

__all__ = [
    "CellResult",
    "Latex",
    "Look",
    "Measured",
    "Missing",
    "Plot",
    "Report",
    "Run",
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
    "some",
]
