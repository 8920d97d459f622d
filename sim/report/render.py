"""Run a study's report code, and write its figures, tables and claims."""

import re
import runpy
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sim.errors import InputError
from sim.files.write import replacing, write_csv
from sim.report.claims import Verdict
from sim.report.default import default_figure, default_table
from sim.report.looks import RED, label, using_looks
from sim.report.parts import Part, Report
from sim.report.style import encoded, house_style, plain
from sim.report.tables import write_table
from sim.study.model import Study
from sim.study.results.run import Missing, Run

_MOST_SLICES = 12
_DEFAULT_FIGURE = Part("overview", "The headline metric, with 95% Monte-Carlo bands.", default_figure)
_DEFAULT_TABLE = Part("overview", "The headline metric.", default_table)


@dataclass
class Section:
    """What was made for one run."""

    name: str
    title: str
    question: str
    command: str
    figures: list[tuple[Path, str]] = field(default_factory=list)  # each PNG and its caption
    tables: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    claims: list[tuple[str, str, str]] = field(default_factory=list)  # claim, verdict, evidence
    files: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # in the report's own code

    @property
    def verdicts(self) -> pd.DataFrame:
        return pd.DataFrame(self.claims, columns=["claim", "verdict", "evidence"])


def load_report(study: Study) -> Report | None:
    if study.report is None:
        return None
    study.plugins.activate()
    try:
        report = runpy.run_path(str(study.report)).get("report")
    except Exception as error:
        raise InputError(f"{study.report.name}: {_describe(error)}") from error
    if not isinstance(report, Report):
        raise InputError(f"{study.report.name} must define report = sim.report.Report(...)")
    return report


def _describe(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


def _slices(run: Run, report: Report) -> dict[str, Run]:
    """The run, split by the swept keys that the report does not handle."""
    # A report that goes by the label `case` handles whatever its cases set.
    keys = run.study.config.get("sweep", ()) if "case" in report.axes else run.study.columns
    others = [key for key in keys if key.rpartition(".")[2] not in report.axes and len(run.by(key)) > 1]
    if not others:
        return {"": run}
    names = [run.study.columns[key] for key in others]
    return {
        ", ".join(
            f"{name}={value}" for name, value in zip(names, values if others[1:] else [values], strict=True)
        ): part
        for values, part in run.by(*others).items()
    }


def judge(run: Run, report: Report, errors: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each claim with its verdict and evidence, for each slice of the run."""
    slices = _slices(run, report)
    for claim in report.claims:
        if len(slices) > _MOST_SLICES:
            yield claim.name, "inconclusive", f"the sweep repeats the study more than {_MOST_SLICES} times"
            continue
        for where, part in slices.items():
            try:
                if not isinstance(verdict := claim.make(part), Verdict):
                    raise TypeError("a claim must return a Verdict, such as at_most(what, number, bound)")
            except Missing as missing:
                verdict = Verdict("inconclusive", str(missing))
            except Exception as error:
                errors.append(f"claim {claim.name!r}: {_describe(error)}")
                verdict = Verdict("inconclusive", f"its code raised {_describe(error)}")
            if failed := sum(failure.count for failure in part.failures):
                verdict = verdict.noting(f"{failed:,} failed replications are left out")
            yield claim.name + (f" [{where}]" if where else ""), verdict.verdict, verdict.evidence


def _failures(run: Run) -> pd.DataFrame:
    rows = [(*run.labels(each.result), each.estimator, each.count, each.result.replications) for each in run.failures]
    if not rows:
        raise Missing("nothing failed")
    return pd.DataFrame(rows, columns=[*run.study.columns.values(), "estimator", "failures", "replications"])


def _mark_failures(figure: Figure, run: Run) -> None:
    counts: dict[str, int] = {}
    for failure in run.failures:
        counts[failure.estimator] = counts.get(failure.estimator, 0) + failure.count
    if counts:
        note = "Failed replications, left out: " + ", ".join(f"{label(name)} {n:,}" for name, n in counts.items())
        figure.get_layout_engine().set(rect=(0, 0.05, 1, 0.95))  # type: ignore[union-attr, call-arg]
        figure.text(0.01, 0.01, plain(note), color=RED, fontsize=8)


class _Writer:
    def __init__(self, section: Section, results: Path, figures: Path) -> None:
        self.section, self.results, self.figures = section, results, figures

    def attempt(self, write: Callable[[Part, Run, str, str], None], part: Part, run: Run, where: str = "") -> None:
        """Code that cannot handle this run loses its own output, and nothing else."""
        stem = part.name + (f"-{re.sub(r'[^A-Za-z0-9=.]+', '_', where)[:80]}" if where else "")
        try:
            write(part, run, stem, part.caption and part.caption + (f" [{where}]" if where else ""))
        except Missing:
            pass
        except OSError:
            raise
        except Exception as error:
            self.section.errors.append(f"{stem}: {_describe(error)}")

    def figure(self, part: Part, run: Run, stem: str, caption: str) -> None:
        with house_style(), warnings.catch_warnings(action="ignore", category=UserWarning):
            figure = part.make(run)
            if figure.get_layout_engine() is None:
                figure.set_layout_engine("constrained")
            _mark_failures(figure, run)
            for kind in ("png", "pdf"):
                with replacing(self.figures / f"{stem}.{kind}") as draft:
                    draft.write_bytes(encoded(figure, kind))
                self.section.files.append(self.figures / f"{stem}.{kind}")
        self.section.figures.append((self.figures / f"{stem}.png", caption))

    def table(self, part: Part, run: Run, stem: str, caption: str) -> None:
        table = part.make(run)
        self.section.files += write_table(table, self.results / stem)
        if caption:
            self.section.tables.append((table, caption))


def render(run: Run, results: Path, figures: Path) -> Section:
    """The report's own parts, and the default ones wherever those may not show the whole run."""
    report = load_report(run.study) or Report(run.study.name)
    with using_looks(report.looks):
        return _render(run, report, results, figures)


def _render(run: Run, report: Report, results: Path, figures: Path) -> Section:
    section = Section(run.study.run_name, report.title, report.question, run.command())
    writer, slices = _Writer(section, results, figures), _slices(run, report)
    for where, part in slices.items() if len(slices) <= _MOST_SLICES else ():
        for figure in report.figures:
            writer.attempt(writer.figure, figure, part, where)
        for table in report.tables:
            writer.attempt(writer.table, table, part, where)
    own_report = run.study.report is not None and run.study.report.stem == f"{run.study.name}_report"
    altered = run.study.run_name != run.study.name or not own_report
    if run.cells and (altered or not section.figures):
        writer.attempt(writer.figure, _DEFAULT_FIGURE, run)
    if run.cells and (altered or not section.tables):
        writer.attempt(writer.table, _DEFAULT_TABLE, run)
    for suffix in ("csv", "md", "tex"):  # those of an earlier run no longer hold
        (results / f"failures.{suffix}").unlink(missing_ok=True)
    writer.attempt(writer.table, Part("failures", "Replications that failed.", _failures), run)
    section.claims = list(judge(run, report, section.errors))
    if section.claims:
        write_csv(section.verdicts, results / "claims.csv")
        section.files.append(results / "claims.csv")
    return section
