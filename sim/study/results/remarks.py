"""What a user must hear about a finished run."""

from collections.abc import Iterator

from sim.errors import counted
from sim.study.results.measures import unmet
from sim.study.results.run import Run, Warned

_MOST = 5  # remarks of each kind


def remarks(run: Run) -> list[str]:
    """Failures and how to replay them, the plug-ins' warnings, and a precision or a measure that was missed."""
    tallies = [tally for result in run.cells for tally in result.tallies.values()]
    return [*_failures(run), *_warnings(run), *_precision(run), *unmet(run.study.settings.measures, tallies)]


def _failures(run: Run) -> Iterator[str]:
    failures = sorted(run.failures, key=lambda failure: not failure.raised)
    for failure in failures[:_MOST]:
        tried = failure.result.tallies[failure.estimator].replications
        settings = ", ".join(f"{key}={value}" for key, value in failure.result.cell.values.items())
        where = f" at {settings}" if settings else ""
        fate = ", and was given up" if tried < failure.result.replications else ""
        what = f"{failure.estimator} failed in {failure.times:,} of {tried:,} replications{where}{fate}"
        yield f"{what}: {failure.message}\n  {run.command(failure)}"
    if len(failures) > _MOST:
        yield f"… and {len(failures) - _MOST:,} more kinds of failure, in failures.csv or run.failures"


def _warnings(run: Run) -> Iterator[str]:
    by_message: dict[str, list[Warned]] = {}
    for warned in run.warned:
        by_message.setdefault(warned.message, []).append(warned)
    for message, same in list(by_message.items())[:_MOST]:
        sources, times = ", ".join(each.source for each in same), sum(each.times for each in same)
        yield f"{sources} warned {counted(times, 'time')}: {message}"
    if len(by_message) > _MOST:
        yield f"… and {len(by_message) - _MOST:,} more warnings, in warnings.csv or run.warnings"


def _precision(run: Run) -> Iterator[str]:
    precision, metric = run.study.settings.precision, run.study.settings.metric
    if precision and (missed := sum(cell.relative_error(metric) > precision for cell in run.cells)):
        yield f"{counted(missed, 'cell')} missed precision={precision}: raise max_replications, unless the metric is 0"
