"""A result in words: the answer, what the history added, and what to look out for."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isnan, log, sqrt

import pandas as pd

from sim.analysis.effect.diagnostics import DataDiagnostics, Diagnostics, SingleStageDiagnostics
from sim.analysis.effect.methods import EDO, HEADLINE
from sim.analysis.effect.scales import Scale
from sim.errors import counted
from sim.files.text import rounding

_WITHIN_NOISE = 2  # standard errors of the estimated bias
_LEAST_P = 1e-4  # that is written out
_NOTICEABLE = 0.0005  # a change in an interval's length that does not round to 0.0%


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The parts of a `Result` that are put into words."""

    table: pd.DataFrame
    means: pd.DataFrame
    balance: pd.DataFrame
    diagnostics: Diagnostics
    scale: Scale
    reweighted: bool  # whether the history was
    formatter: Callable[[float], str]


def p_text(p_value: float) -> str:
    """A p-value to two digits, or to three where two would round it to a customary threshold."""
    if isnan(p_value):
        return ""
    if p_value < _LEAST_P:
        return f"< {_LEAST_P:.4f}"
    digits = 3 if float(f"{p_value:.2g}") in (0.01, 0.05, 0.1) else 2
    return f"{p_value:#.{digits}g}"


def _p_equals(p_value: float) -> str:
    return f"p {p_text(p_value)}" if p_value < _LEAST_P else f"p = {p_text(p_value)}"


def answer(result: Findings) -> str:
    """The headline with its interval and p-value, and the arms' means."""
    facts, number, scale = result.diagnostics, result.formatter, result.scale
    row = result.table.loc[HEADLINE.name]
    contrast = f" of {facts.treated!r} against {facts.control!r}" if isinstance(facts, DataDiagnostics) else ""
    sentences = [
        f"The {scale.noun}{contrast} is {number(row.estimate)} "
        f"({100 * facts.level:g}% interval {number(row.low)} to {number(row.high)}, {_p_equals(row.p_value)})."
    ]
    if facts.estimand == "ratio":
        sentences.append(f"That is a change of {row.estimate - 1:+.1%}.")
    if not result.means.empty:
        mean = rounding(result.means["se"][["treated", "control"]].max())
        treated, combined = result.means["mean"][["treated", "combined"]]
        sentences.append(f"The mean outcome is {mean(treated)} with the treatment and {mean(combined)} without it.")
    if isinstance(facts, SingleStageDiagnostics) and facts.randomisation_p_value is not None:
        sentences.append(
            f"An exact test, which assigned the treatment again {facts.randomisations:,} times, gives "
            f"{_p_equals(facts.randomisation_p_value)}."
        )
    return " ".join(sentences)


def learning(result: Findings) -> list[str]:
    """What a model that was learned from the history did for the experiment."""
    facts = result.diagnostics
    if not isinstance(facts, SingleStageDiagnostics) or facts.learned_variance_ratio is None:
        return []
    change = sqrt(facts.learned_variance_ratio) - 1
    if abs(change) < _NOTICEABLE:
        return ["A model learned from the history predicts no better than a linear one, so it changes little."]
    return [
        f"A model learned from the history made the experiment's standard error {abs(change):.1%} "
        f"{'smaller' if change < 0 else 'larger'} than a linear model does. If the arms were assigned at random, the "
        "history's bias cannot enter that way. All that follows uses this model, even the experiment alone."
    ]


def borrowing(result: Findings) -> str:
    """What the history changed, and why not more."""
    facts, number = result.diagnostics, result.formatter
    if isinstance(facts, DataDiagnostics) and not facts.overlap:
        return _nothing_borrowed(result)
    headline, alone = result.table.loc[HEADLINE.name], result.table.loc[EDO.name]
    change = _length(result, HEADLINE.name) / _length(result, EDO.name) - 1
    effect = f"made the interval {abs(change):.1%} {'shorter' if change < 0 else 'longer'}"
    if not abs(change) > _NOTICEABLE:
        effect = "left the interval as long as it was"
    moved = f"the log of the {result.scale.noun}" if result.scale.is_ratio else "the effect"
    gap = f"move {moved} by {number(facts.bias)} (standard error {number(facts.bias_se)})"
    reading = "which is within the noise"
    if abs(facts.bias) >= _WITHIN_NOISE * facts.bias_se:
        reading = "which points to a real bias. The answer allows for that, but check how the history was collected"
    return (
        f"The experiment alone gives {number(alone.estimate)} ({number(alone.low)} to {number(alone.high)}), and has "
        f"{headline.weight:.1%} of the weight. The history {effect}. Taking all controls from it would {gap}, "
        f"{reading}."
    )


def _length(result: Findings, name: str) -> float:
    """That of a row's interval, on the scale on which it was estimated."""
    low, high = result.table.loc[name, ["low", "high"]]
    if not result.scale.is_ratio:
        return float(high - low)
    return log(high / low) if low else inf


def _nothing_borrowed(result: Findings) -> str:
    facts = result.diagnostics
    history_mean = result.means.at["history", "mean"]
    if isinstance(facts, SingleStageDiagnostics) and isnan(history_mean):
        name = result.balance["before"].abs().idxmax()
        return (
            "The answer is the experiment's alone, because the history does not overlap it: the history reaches about "
            f"{facts.covered:.0%} of the experiment's population, and its rows count as "
            f"{facts.effective_history_rows:,.0f}. They differ most in {name}. To borrow, find a history that is more "
            "alike, or leave out a covariate that only tells the two apart, such as the year."
        )
    return (
        f"The answer is the experiment's alone, because the history's mean outcome is {history_mean:z.3f}, which gives "
        f"no {result.scale.noun}. To borrow from it, estimate the difference."
    )


def tipping(result: Findings) -> list[str]:
    """What a bound on the bias would add, where it would change the conclusion."""
    point = result.diagnostics.tipping_point
    if point == inf:
        return [
            f"The experiment alone excludes {result.scale.no_effect}, so that finding does not rest on the history."
        ]
    if isnan(point):
        return []
    unit = " on the log scale" if result.scale.is_ratio else ""
    return [
        f"Tipping point: the interval would exclude {result.scale.no_effect} if the history's bias were known to be at "
        f"most {result.formatter(point)}{unit}. Rely on that only if you had such a bound before you saw these data."
    ]


def adjustment(result: Findings) -> list[str]:
    """How the covariates were used."""
    facts = result.diagnostics
    if result.balance.empty or not isinstance(facts, SingleStageDiagnostics):
        return []
    before, after = result.balance["before"].abs(), result.balance["after"].abs()
    sentences = [
        f"The history differs from the experiment most in {before.idxmax()}, by {before.max():.2f} standard deviations."
    ]
    if result.reweighted:
        sentences.append(
            f"After reweighting, the largest gap is {after.max():.2f}, and the history's {facts.history_rows:,} rows "
            f"count as {facts.effective_history_rows:,.0f}."
        )
    if facts.shared_slopes:
        sentences.append("The arms share the covariates' slopes, because one has too few rows to fit its own.")
    return [" ".join(sentences)]


def left_out(result: Findings) -> list[str]:
    """The rows that were not used, and why; then the remarks on how the tables were read."""
    facts = result.diagnostics
    if not isinstance(facts, DataDiagnostics):
        return []
    parts = []
    if facts.other_arm_rows:
        parts.append(f"{counted(facts.other_arm_rows, 'row')} of the experiment's other arms")
    if facts.treated_history_rows:
        parts.append(f"{counted(facts.treated_history_rows, 'treated row')} of the history")
    if facts.dropped_experiment_rows:
        parts.append(f"{counted(facts.dropped_experiment_rows, 'row')} of the experiment, for missing values")
    if facts.dropped_history_rows:
        parts.append(f"{counted(facts.dropped_history_rows, 'row')} of the history, for missing values")
    if not parts:
        return facts.remarks
    advice = " Check that the treatment did not make values go missing." if facts.dropped_experiment_rows else ""
    return [f"Left out: {'; '.join(parts)}.{advice}", *facts.remarks]
