"""From the arguments of `run.plot` to a figure."""

from matplotlib.figure import Figure

from sim.errors import InputError, argument, require, suggest
from sim.report.looks import using_looks
from sim.report.plots.forest import forest
from sim.report.plots.lines import lines
from sim.report.plots.nested import nested
from sim.report.plots.panels import Request, note_failures
from sim.report.plots.zipper import zipper
from sim.report.selection import Labels, Names, Selection, listed
from sim.report.style import house_style
from sim.study.results.run import Run

_KINDS = {"line": lines, "nested": nested, "zip": zipper, "forest": forest}


def plot(
    run: Run,
    *,
    x: str | None,
    metric: str | None,
    facet: Names,
    kind: str,
    estimators: Names,
    labels: Labels | None,
    log: str | None,
) -> Figure:
    """See `sim.finished.Run.plot`."""
    if kind not in _KINDS:
        raise InputError(f"{argument('kind', kind)}: no such plot; {suggest(str(kind), _KINDS)}")
    require(log in (None, "", "x", "y", "xy"), "log", log, "'x', 'y', 'xy' or ''")
    require(metric is None or isinstance(metric, str), "metric", metric, "the name of one metric")
    metric = "coverage" if kind == "zip" else metric or run.metric
    selection = Selection.of(run, [metric], estimators, labels)
    facets = [selection.column("facet", name) for name in listed(facet)]
    along = None if x is None else selection.column("x", x, also=["estimator"] if kind in ("line", "forest") else [])
    require(along not in facets, "facet", facet, "another key than x")
    with house_style(), using_looks(selection.looks):
        figure = _KINDS[kind](Request(selection, metric, x=along, facets=facets, log=log))
        note_failures(figure, run, selection.estimators)
    return figure
