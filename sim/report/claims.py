"""Verdicts on claims. One is reached only if the whole 99% Monte-Carlo interval is on one side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Literal, NamedTuple

from sim.report.wording import digits_that_differ, said, sentence, tally
from sim.study.results.jackknife import GROUPS, T_99, Measured
from sim.study.results.tally import Missing

Outcome = Literal["holds", "fails", "inconclusive"]
_WORST_FIRST = ("fails", "inconclusive", "holds")
_UNANIMOUS = {"holds": "they all hold", "fails": "they all fail", "inconclusive": "they are all inconclusive"}


@dataclass(frozen=True)
class Verdict:
    """Whether a claim holds, and the numbers that say so. `sim.report.at_most` and its like return one.

    Attributes:
        verdict: "holds", "fails" or "inconclusive".
        evidence: A sentence with the numbers.
        slack: How far the value is on the claim's side of its limit. Among many checks, it picks the one to quote.
    """

    verdict: Outcome
    evidence: str
    slack: float = 0.0

    def noting(self, remark: str) -> "Verdict":
        """The same verdict, with one more sentence of evidence."""
        return replace(self, evidence=f"{sentence(self.evidence)} {sentence(remark)}")

    def negated(self) -> "Verdict":
        """The opposite verdict: for a control, which has to break a bound."""
        evidence = self.noting("this is a control, which has to miss").evidence
        if self.verdict == "inconclusive":
            return replace(self, evidence=evidence)
        return Verdict("fails" if self.verdict == "holds" else "holds", evidence, -self.slack)


def between(what: str, number: Measured | float, low: float, high: float, *, percent: bool = False) -> Verdict:
    """Judge the claim that low ≤ number ≤ high.

    It holds if the number's whole 99% Monte-Carlo interval is within the bounds, and fails if none of it is.
    Otherwise, or with fewer than 20 blocks, it is inconclusive.

    Args:
        what: The number's name, which is the subject of the evidence's sentence.
        number: A `Measured`, as from `cell.mean`, or a float, which counts as exact.
        low: The lower bound.
        high: The upper bound.
        percent: Show shares as percentages in the evidence.

    Returns:
        The verdict and its evidence.

    Example:
        >>> judged = between("the coverage", 0.93, 0.94, 0.96, percent=True)
        >>> judged.verdict, judged.evidence
        ('fails', 'The coverage is 93%, outside the range from 94% to 96%.')
    """
    if not isinstance(number, Measured):
        number = Measured.exact(number)
    outcome = _outcome(number, low, high)
    digits = digits_that_differ(number.value, [low, high])
    bounds = _bounds_in_words(low, high, *(said(bound, percent=percent, digits=digits) for bound in (low, high)))
    if not number.complete:
        relation = f"but it takes {GROUPS} blocks to judge that against {bounds.name}"
    elif isnan(number.value) or isnan(number.se):
        relation = f"which cannot be judged against {bounds.name}"
    elif outcome == "inconclusive":
        relation = f"which is not precise enough to judge against {bounds.name}"
    else:
        relation = f"{bounds.met if outcome == 'holds' else bounds.missed} {bounds.name}"
    evidence = sentence(f"{what} is {said(number, percent=percent, digits=digits)}, {relation}")
    slack = min(number.value - low, high - number.value)
    return Verdict(outcome, evidence, -inf if isnan(slack) else slack)


def _outcome(number: Measured, low: float, high: float) -> Outcome:
    if not number.complete:
        return "inconclusive"
    least, most = number.interval(T_99)
    if most < low or least > high:
        return "fails"
    return "holds" if low <= least and most <= high else "inconclusive"


def at_most(what: str, number: Measured | float, bound: float, *, percent: bool = False) -> Verdict:
    """Judge the claim that number ≤ bound, as `between` does.

    Args:
        what: The number's name, which is the subject of the evidence's sentence.
        number: A `Measured`, or a float, which counts as exact.
        bound: The most that the claim allows.
        percent: Show shares as percentages in the evidence.

    Returns:
        The verdict and its evidence.

    Example:
        >>> judged = at_most("the MSE ratio", 1.08, 1.15)
        >>> judged.verdict, judged.evidence
        ('holds', 'The MSE ratio is 1.08, within the limit of 1.15.')
    """
    return between(what, number, -inf, bound, percent=percent)


def at_least(what: str, number: Measured | float, bound: float, *, percent: bool = False) -> Verdict:
    """Judge the claim that number ≥ bound, as `between` does.

    Args:
        what: The number's name, which is the subject of the evidence's sentence.
        number: A `Measured`, or a float, which counts as exact.
        bound: The least that the claim allows.
        percent: Show shares as percentages in the evidence.

    Returns:
        The verdict and its evidence.

    Example:
        >>> at_least("power", 0.74, 0.8).verdict
        'fails'
    """
    return between(what, number, bound, inf, percent=percent)


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """Join checks that must all hold.

    Args:
        verdicts: One for each cell, say. If there is none, the claim is inconclusive.

    Returns:
        The verdict of the worst check, with a count of those that hold.

    Example:
        >>> every(at_most(f"the ratio at n = {n}", ratio, 1.15) for n, ratio in [(10, 1.2), (40, 1.1)]).evidence
        'The ratio at n = 10 is 1.2, above the limit of 1.15. That is the worst of 2 cases: 1 holds and 1 fails.'
    """
    ranked = _worst_first(verdicts)
    if len(ranked) == 1:
        return ranked[0]
    outcomes = [each.verdict for each in ranked]
    which = "closest" if outcomes[0] == "holds" else "worst"
    counts = f", and {_UNANIMOUS[outcomes[0]]}" if len(set(outcomes)) == 1 else f": {tally(outcomes)}"
    return ranked[0].noting(f"that is the {which} of {len(ranked):,} cases{counts}")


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
    *others, best = _worst_first(verdicts)
    if best.verdict == "holds" or not others:
        return best
    return best.noting("no other case comes closer")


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
    return replace(_worst_first(verdicts)[0], evidence=" ".join(sentence(each.evidence) for each in verdicts))


class _Bounds(NamedTuple):
    """The words for a claim's bounds."""

    name: str
    met: str
    missed: str


def _bounds_in_words(low: float, high: float, low_text: str, high_text: str) -> _Bounds:
    if low == -inf:
        name = f"the limit of {high_text}"
        return _Bounds(name, met="within", missed="above")
    if high == inf:
        name = f"the minimum of {low_text}"
        return _Bounds(name, met="which meets", missed="below")
    name = f"the range from {low_text} to {high_text}"
    return _Bounds(name, met="inside", missed="outside")


def _worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    ranked = sorted(verdicts, key=lambda each: (_WORST_FIRST.index(each.verdict), each.slack))
    if not ranked:
        raise Missing("the run has no cell that bears on this claim")
    return ranked
