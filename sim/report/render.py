"""Run a study's report code, and write its figures, tables, claims and page."""

import re
import runpy
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from sim.errors import InputError
from sim.files.text import as_text
from sim.files.whole import replacing
from sim.files.write import write_csv
from sim.report.claims import Verdict
from sim.report.default import default_figure, default_table
from sim.report.design import departure_of, setup_of, size_of
from sim.report.looks import as_saved, using_looks, with_colours
from sim.report.page import write_page
from sim.report.parts import OURS, Part, Report, Source
from sim.report.plots.panels import note_failures
from sim.report.rates import rate_report
from sim.report.rounding import rounded
from sim.report.section import PAGE, CaptionedFigure, CaptionedTable, JudgedClaim, Section
from sim.report.style import encoded, house_style
from sim.report.tables import with_flat_header, write_table
from sim.report.wording import sentence
from sim.study.results.run import Failure, Run
from sim.study.results.tally import Missing

_MOST_SLICES = 12


def render(run: Run, results: Path, figures: Path) -> Section:
    """Write the report's own parts, and the default ones wherever those may not show the whole run."""
    report = _report_of(run)
    section = _opened(run, report, run.command())
    section.design, section.departure, section.size = report.design, departure_of(run), size_of(run)
    writer = _Writer(section, results, figures)
    looks = with_colours(report.looks, run.estimators)
    section.looks = as_saved({name: looks[name] for name in run.estimators})
    with using_looks(looks):
        section.setup = setup_of(run)
        _write_own_parts(run, report, writer)
        written = {path.stem for path in (*results.glob("*"), *figures.glob("*"))}
        # The check of a rate is the study's own, even where the rate is a theorem's.
        rates = rate_report(run, written, source=OURS if report.source else None, claimed=report.own_rate_claims)
        _write_own_parts(run, rates, writer)
        _write_default_parts(run, writer)
        section.claims = [*judge(run, report, section.errors), *judge(run, rates, section.errors)]
    if section.claims:
        write_csv(section.verdicts, results / "claims.csv")
    write_page("study", results / PAGE, title=section.title, section=section)
    return section


def outline(run: Run, command: str) -> Section:
    """The title and the question of a study, whose run may be empty, and the command that runs it."""
    return _opened(run, _report_of(run), command)


def _report_of(run: Run) -> Report:
    return load_report(run) or Report(run.study.name)


def _opened(run: Run, report: Report, command: str) -> Section:
    question = report.question or run.study.description
    return Section(name=run.study.run_name, title=report.title, question=question, command=command)


def load_report(run: Run) -> Report | None:
    """The `report` that the study's `NAME_report.py` defines, if it has such a file."""
    path = run.study.report
    if path is None:
        return None
    try:
        with run.study.plugins.active():
            report = runpy.run_path(str(path)).get("report")
    except Exception as error:
        raise InputError(f"{path.name}: {_described(error)}") from error
    if not isinstance(report, Report):
        raise InputError(f"{path.name} must define report = sim.report.Report(...)")
    return report


def judge(run: Run, report: Report, errors: list[str]) -> Iterator[JudgedClaim]:
    """Each claim's verdict on each slice of the run. Faults in the claims' code are added to `errors`."""
    slices = _slices(run, report)
    for claim in report.claims:
        if len(slices) > _MOST_SLICES:
            reason = f"the sweep repeats the study more than {_MOST_SLICES} times"
            yield _judged(claim.name, Verdict("inconclusive", reason), claim.source)
            continue
        for where, sliced in slices.items():
            verdict = _verdict(claim, sliced, errors)
            if failed := sum(failure.times for failure in sliced.failures):
                whose = ", ".join(dict.fromkeys(failure.estimator for failure in sliced.failures))
                verdict = verdict.noting(f"{failed:,} failed replications are left out, of {whose}")
            yield _judged(_placed(claim.name, where), verdict, claim.source)


def _judged(statement: str, verdict: Verdict, source: Source | None) -> JudgedClaim:
    judged = JudgedClaim(statement, verdict.verdict, sentence(verdict.evidence))
    return judged if source is None else judged._replace(source=source.name, kind=source.kind)


def _verdict(claim: Part, run: Run, errors: list[str]) -> Verdict:
    try:
        verdict = claim.make(run)
        if not isinstance(verdict, Verdict):
            raise TypeError("a claim must return a Verdict, such as at_most(what, number, bound)")
    except Missing as missing:
        return Verdict("inconclusive", str(missing))
    except Exception as error:
        errors.append(f"claim {claim.name!r}: {_described(error)}")
        return Verdict("inconclusive", f"its code raised {_described(error)}")
    return verdict


def _slices(run: Run, report: Report) -> dict[str, Run]:
    """The run, split by the swept keys that the report does not handle. Each slice is named as in "a=1, b=2"."""
    # A report that goes by the label `case` handles whatever its cases set.
    swept = run.study.config.get("sweep", ()) if "case" in report.axes else run.study.columns
    unhandled = [key for key in swept if key.rpartition(".")[2] not in report.axes and len(run.by(key)) > 1]
    if not unhandled:
        return {"": run}
    slices = {}
    for found, sliced in run.by(*unhandled).items():
        values = found if len(unhandled) > 1 else [found]
        settings = (f"{run.study.columns[key]}={value}" for key, value in zip(unhandled, values, strict=True))
        slices[", ".join(settings)] = sliced
    return slices


@dataclass(frozen=True)
class _Writer:
    """Writes parts to their folders, and lists them in the section."""

    section: Section
    results: Path
    figures: Path

    def attempt(self, write: Callable[[Part, Run], None], part: Part, run: Run, where: str = "") -> None:
        """Write a part for one slice. Code that cannot handle it loses its own output, and nothing else."""
        if where:
            suffix = re.sub(r"[^A-Za-z0-9=.]+", "_", where)[:80]
            caption = _placed(part.caption, where) if part.caption else ""
            part = replace(part, name=f"{part.name}-{suffix}", caption=caption)
        try:
            write(part, run)
        except Missing:
            pass
        except OSError:  # a full disk is no fault of the report's
            raise
        except Exception as error:
            self.section.errors.append(f"{part.name}: {_described(error)}")

    def figure(self, part: Part, run: Run) -> None:
        with house_style():
            figure = part.make(run)
            if figure.get_layout_engine() is None:
                figure.set_layout_engine("constrained")
            note_failures(figure, run)
            for kind in ("png", "pdf"):
                path = self.figures / f"{part.name}.{kind}"
                with replacing(path) as draft:
                    draft.write_bytes(encoded(figure, kind))
        source = "" if part.source is None else part.source.name
        self.section.figures.append(CaptionedFigure(self.figures / f"{part.name}.png", part.caption, source))

    def finding(self, part: Part, run: Run) -> None:
        if text := part.make(run):
            self.section.findings.append(str(text))

    def table(self, part: Part, run: Run) -> None:
        frame = part.make(run)
        write_table(frame, self.results / part.name)
        if part.caption:
            self.section.tables.append(CaptionedTable(as_text(rounded(with_flat_header(frame))), part.caption))


def _write_own_parts(run: Run, report: Report, writer: _Writer) -> None:
    slices = _slices(run, report)
    if len(slices) > _MOST_SLICES:
        return
    for where, sliced in slices.items():
        for figure in report.figures:
            writer.attempt(writer.figure, figure, sliced, where)
        for table in report.tables:
            writer.attempt(writer.table, table, sliced, where)
    if len(slices) == 1:  # a finding speaks for the whole run
        for finding in report.findings:
            writer.attempt(writer.finding, finding, run)


def _write_default_parts(run: Run, writer: _Writer) -> None:
    study = run.study
    has_own_report = study.report is not None and study.report.stem == f"{study.name}_report"
    report_fits = has_own_report and study.run_name == study.name  # neither inherited, nor changed by overrides
    caption = f"Each estimator's {run.metric} in each setting."
    if run.cells and not (report_fits and writer.section.figures):
        writer.attempt(writer.figure, Part("overview", caption, default_figure), run)
    if run.cells and not (report_fits and writer.section.tables):
        writer.attempt(writer.table, Part("overview", caption, default_table), run)
    writer.attempt(writer.table, Part("failures", "Replications that failed.", _failures), run)


def _failures(run: Run) -> pd.DataFrame:
    rows = [
        (*run.labels(failure.result), failure.estimator, failure.times, _tried(failure), failure.message)
        for failure in run.failures
    ]
    if not rows:
        raise Missing("nothing failed")
    return pd.DataFrame(rows, columns=[*run.study.columns.values(), "estimator", "failures", "replications", "message"])


def _tried(failure: Failure) -> int:
    return failure.result.tallies[failure.estimator].replications


def _placed(text: str, where: str) -> str:
    return f"{text} [{where}]" if where else text


def _described(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
