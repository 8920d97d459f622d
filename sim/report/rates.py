"""The figure, table and claims of a study's key `rate`, and worst cases for reports of their own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.report.claims import Verdict, every, some
from sim.report.looks import label
from sim.report.parts import Report, Source
from sim.report.style import Plot, plain
from sim.report.wording import said, sentence
from sim.study.results.jackknife import Measured, held_out_max, log_slope
from sim.study.results.rates import Rate, RateCheck, fit_rates, rate_table
from sim.study.results.run import Run
from sim.study.results.tally import Missing

__all__ = ["Rate", "RateCheck", "WorstCase", "fit_rates", "rate_report", "rate_table", "rate_verdict", "slope_against"]
_MOST_PANELS = 24
_OPPOSITE: Any = {"holds": "fails", "fails": "holds", "inconclusive": "inconclusive"}


def rates_of(run: Run) -> list[Rate]:
    """The rates that the study's key `rate` asks for."""
    if not run.study.config.get("rate"):
        raise Missing("the study has no key rate")
    return fit_rates(run.cells, run.study.columns, RateCheck(**run.study.config["rate"]), run.metric)


def rate_report(
    run: Run, written: Collection[str] = (), source: Source | None = None, claimed: Collection[str] = ()
) -> Report:
    """What the key `rate` adds: a figure and table unless `written`, and a claim for each estimator not `claimed`."""
    report = Report("", axes=tuple(key.rpartition(".")[2] for key in run.study.columns), source=source)
    if not run.study.config.get("rate"):
        return report
    check = RateCheck(**run.study.config["rate"])
    metric = check.metric or run.metric
    quantity = f"worst-case {metric}" if check.members else metric
    rates = cache(partial(rates_of, run))
    if "rates" not in written:
        caption = "With 95% Monte-Carlo bands. A dotted line has the theory's slope, at an arbitrary height."
        report.figure("rates", caption)(lambda _: rate_figure(rates(), quantity))
        report.table("rates", "Slopes on logarithmic axes, with 95% intervals.")(lambda _: rate_table(rates()))

    def claim(name: str, _: Run) -> Verdict:
        return _judged([rate for rate in rates() if rate.estimator == name], is_control=name in check.controls)

    unclaimed = [name for name in run.estimators if name not in claimed]
    for name in unclaimed if check.theory is not None else ():
        keeps_up = f"its {quantity} falls at the theory's rate or faster, to within {check.tolerance:g}"
        statement = "a control, which the check of the rate must reject" if name in check.controls else keeps_up
        report.claim(f"{label(name)}: {statement}")(partial(claim, name))
    return report


def _judged(rates: Sequence[Rate], *, is_control: bool) -> Verdict:
    """A rule has to keep up in every setting, so one in which it does not is enough to reject a control."""
    verdicts = [rate_verdict(rate) for rate in rates]
    if not is_control:
        return every(verdicts)
    clearest = some(Verdict(_OPPOSITE[each.verdict], each.evidence, -each.slack) for each in verdicts)
    rejections = sum(each.verdict == "fails" for each in verdicts)
    return clearest.noting(f"it is rejected in {rejections} of {len(rates)} settings") if rates[1:] else clearest


def rate_verdict(rate: Rate, setting: str | None = None) -> Verdict:
    """A rate's verdict, with its evidence in words. `setting` is a name for the rate's setting."""
    setting = setting or _in_words(rate.setting)
    where = f"At {setting}, " if setting else ""
    if rate.obstacle is not None or rate.theory is None:
        return Verdict("inconclusive", sentence(f"{where}{rate.obstacle}"))
    allowed = said(rate.theory + rate.check.tolerance, digits=3)
    relation = {
        "holds": f"so it is no flatter than the {allowed} allowed",
        "fails": f"so it is flatter than the {allowed} allowed",
        "inconclusive": f"and the run cannot tell whether it is flatter than the {allowed} allowed. "
        "More replications, or a wider range of sizes, would help",
    }[rate.verdict]
    slopes = f"the slope in {rate.against} is {said(rate.slope)} against the theory's {said(rate.theory, digits=3)}"
    return Verdict(rate.verdict, sentence(f"{where}{slopes}, {relation}"), slack=rate.theory - rate.slope.value)


def rate_figure(rates: Sequence[Rate], quantity: str) -> Figure:
    """Each estimator's curve on logarithmic axes, with a panel for each setting."""
    panels: dict[str, list[Rate]] = {}
    for rate in rates:
        if any(each.value > 0 for each in rate.values):
            panels.setdefault(_in_words(rate.setting), []).append(rate)
    if not panels:
        raise Missing("no mean is above 0")
    plot = Plot(min(len(panels), _MOST_PANELS), height=3.6 if len(panels) == 1 else 2.6)
    for axes, (title, shown) in zip(plot.axes, panels.items(), strict=False):
        for rate in shown:
            plot.curve(axes, rate.estimator, rate.sizes, rate.values)
        _draw_theory(plot, axes, shown)
        # A band that reaches 0 would stretch the axis without end.
        heights = [height for line in axes.lines for height in np.asarray(line.get_ydata()) if height > 0]
        axes.set(title=plain(title), ylim=(min(heights) / 1.5, max(heights) * 1.5))
        plot.log(axes)
    left_out = f" (the first {_MOST_PANELS} of {len(panels):,} panels)" if len(panels) > _MOST_PANELS else ""
    return plot.finish(rates[0].over + left_out, quantity)


def _draw_theory(plot: Plot, axes: Axes, rates: Sequence[Rate]) -> None:
    """A line that starts a little below the lowest curve."""
    starts = [rate.values[0].value for rate in rates if rate.values[0].value > 0]
    rate = rates[0]
    if rate.theory is not None and starts:
        guide = (np.array(rate.abscissas) / rate.abscissas[0]) ** rate.theory
        plot.line(axes, "The theory's slope", rate.sizes, 0.7 * min(starts) * guide, color="0.3", linestyle=":")


def _in_words(setting: Mapping[str, Any]) -> str:
    shown = {name: f"{value:.4g}" if isinstance(value, float) else value for name, value in setting.items()}
    return ", ".join(f"{name} = {value}" for name, value in shown.items() if value is not None)


@dataclass(frozen=True)
class WorstCase:
    """The largest mean of an estimator's metric over a family of problems, at each size."""

    sizes: list[int]
    values: list[Measured]
    at_edge: bool  # whether some maximiser is the family's last member, so that a worse one may lie beyond

    @classmethod
    def of(cls, run: Run, estimator: str, *, metric: str, size: str, member: str) -> Self:
        """`size` and `member` are swept keys: the one that grows, and the one that runs over the family."""
        sizes, values, at_edge = [], [], False
        for value, family in sorted(run.by(size).items()):
            means = [cell.mean(estimator, metric) for cell in family.along(member)]
            worst = int(np.argmax([mean.value for mean in means]))
            if worst == len(means) - 1 and means[worst].value > 0:
                at_edge = True
            sizes.append(value)
            values.append(held_out_max(means))
        return cls(sizes=sizes, values=values, at_edge=at_edge)

    def trusted(self) -> Self:
        """This worst case, unless the family stops too early to show it."""
        if self.at_edge:
            raise Missing("a worst case lies at the end of the family's grid")
        return self


def slope_against(x: Sequence[float], y: Sequence[Measured]) -> Measured:
    """The slope of log y in log x, with its Monte-Carlo error."""
    if len(set(x)) < 2:
        raise Missing("a slope needs two sizes or more")
    return log_slope(x, y)
