"""Verdicts on claims. One is reached only if the whole 99% Monte-Carlo interval is on one side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Literal

from sim.study.results.jackknife import GROUPS, T_99, Measured
from sim.study.results.tally import Missing

Outcome = Literal["holds", "fails", "inconclusive"]
_WORST_FIRST = ("fails", "inconclusive", "holds")


@dataclass(frozen=True)
class Verdict:
    """Whether a claim holds, and the numbers that say so."""

    verdict: Outcome
    evidence: str
    slack: float = 0.0  # how far the value is on the claim's side; it picks the evidence among many

    def noting(self, remark: str) -> "Verdict":
        """The same verdict, with a remark after its evidence."""
        return replace(self, evidence=f"{self.evidence}; {remark}")

    def negated(self) -> "Verdict":
        """The opposite verdict: for a control, which has to break a bound."""
        evidence = f"the control must break this bound. {self.evidence}"
        if self.verdict == "inconclusive":
            return replace(self, evidence=evidence)
        return Verdict("fails" if self.verdict == "holds" else "holds", evidence, -self.slack)


def between(what: str, number: Measured | float, low: float, high: float) -> Verdict:
    """Judge the claim that low ≤ number ≤ high.

    It holds if the number's whole 99% Monte-Carlo interval is within the bounds, and fails if none of it is.
    Otherwise, or with fewer than 20 blocks, it is inconclusive.

    Args:
        what: The number's name in the evidence.
        number: A `Measured`, as from `cell.mean`, or a float, which counts as exact.
        low: The lower bound.
        high: The upper bound.

    Returns:
        The verdict and its evidence.

    Example:
        >>> judged = between("coverage", 0.93, 0.94, 0.96)
        >>> judged.verdict, judged.evidence
        ('fails', 'coverage: 0.93, where the bounds are 0.94 and 0.96')
    """
    if not isinstance(number, Measured):
        number = Measured.exact(number)
    evidence = f"{what}: {number}, where {_bounds_in_words(low, high)}"
    slack = min(number.value - low, high - number.value)
    if not number.complete:
        return Verdict("inconclusive", f"{evidence}; a verdict needs {GROUPS} blocks", slack)
    least, most = number.interval(T_99)
    if most < low or least > high:
        return Verdict("fails", evidence, slack)
    holds = low <= least and most <= high
    return Verdict("holds" if holds else "inconclusive", evidence, -inf if isnan(slack) else slack)


def at_most(what: str, number: Measured | float, bound: float) -> Verdict:
    """Judge the claim that number ≤ bound, as `between` does.

    Args:
        what: The number's name in the evidence.
        number: A `Measured`, or a float, which counts as exact.
        bound: The most that the claim allows.

    Returns:
        The verdict and its evidence.

    Example:
        >>> judged = at_most("MSE ratio", 1.08, 1.15)
        >>> judged.verdict, judged.evidence
        ('holds', 'MSE ratio: 1.08, where the most allowed is 1.15')
    """
    return between(what, number, -inf, bound)


def at_least(what: str, number: Measured | float, bound: float) -> Verdict:
    """Judge the claim that number ≥ bound, as `between` does.

    Args:
        what: The number's name in the evidence.
        number: A `Measured`, or a float, which counts as exact.
        bound: The least that the claim allows.

    Returns:
        The verdict and its evidence.

    Example:
        >>> at_least("power", 0.74, 0.8).verdict
        'fails'
    """
    return between(what, number, bound, inf)


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """Join checks that must all hold.

    Args:
        verdicts: One for each cell, say. If there is none, the claim is inconclusive.

    Returns:
        The verdict of the worst check, with a count of those that hold.

    Example:
        >>> every(at_most(f"ratio at n = {n}", ratio, 1.15) for n, ratio in [(10, 1.2), (40, 1.1)]).evidence
        'ratio at n = 10: 1.2, where the most allowed is 1.15; it holds in 1 of 2 cases, and this is the worst'
    """
    ranked = _worst_first(verdicts)
    if len(ranked) == 1:
        return ranked[0]
    held = sum(each.verdict == "holds" for each in ranked)
    return ranked[0].noting(f"it holds in {held} of {len(ranked)} cases, and this is the worst")


def some(verdicts: Iterable[Verdict]) -> Verdict:
    """Join checks of which one must hold.

    Args:
        verdicts: The checks. If there is none, the claim is inconclusive.

    Returns:
        The verdict of the best check.

    Example:
        >>> some(at_most("ratio", ratio, 1.15) for ratio in [1.2, 1.1]).verdict
        'holds'
    """
    return _worst_first(verdicts)[-1]


def both(*verdicts: Verdict) -> Verdict:
    """Join a few checks that must all hold, and quote each.

    Args:
        *verdicts: Two or more checks.

    Returns:
        The verdict of the worst check, with the evidence of all.

    Example:
        >>> both(at_most("bias", 0.01, 0.05), at_least("coverage", 0.9, 0.94)).verdict
        'fails'
    """
    return replace(_worst_first(verdicts)[0], evidence="; ".join(each.evidence for each in verdicts))


def _bounds_in_words(low: float, high: float) -> str:
    if low == -inf:
        return f"the most allowed is {high:.4g}"
    if high == inf:
        return f"the least allowed is {low:.4g}"
    return f"the bounds are {low:.4g} and {high:.4g}"


def _worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    ranked = sorted(verdicts, key=lambda each: (_WORST_FIRST.index(each.verdict), each.slack))
    if not ranked:
        raise Missing("the run has no cell that bears on this claim")
    return ranked
