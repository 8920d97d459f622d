"""Verdicts on claims. One is reached only if the whole 99% Monte-Carlo interval is on one side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Literal

from sim.study.results.jackknife import GROUPS, T_99, Measured
from sim.study.results.run import Missing

_RANK = {"fails": 0, "inconclusive": 1, "holds": 2}


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["holds", "fails", "inconclusive"]
    evidence: str
    slack: float = 0.0  # how far the value is on the claim's side; it picks the evidence among many

    def noting(self, remark: str) -> "Verdict":
        return replace(self, evidence=f"{self.evidence}; {remark}")

    def negated(self) -> "Verdict":
        """For a control, which has to break a bound."""
        evidence = f"this must be out of bounds: {self.evidence}"
        if self.verdict == "inconclusive":
            return replace(self, evidence=evidence)
        return Verdict("fails" if self.verdict == "holds" else "holds", evidence, -self.slack)


def between(what: str, number: Measured | float, low: float, high: float) -> Verdict:
    """Whether low ≤ number ≤ high. A float is exact."""
    number = number if isinstance(number, Measured) else Measured.exact(number)
    limits = f"at most {high:.4g}" if low == -inf else f"at least {low:.4g}" if high == inf else ""
    evidence = f"{what}: {number}, against {limits or f'{low:.4g} to {high:.4g}'}"
    least, most = number.interval(T_99)
    slack = min(number.value - low, high - number.value)
    if not number.complete:
        return Verdict("inconclusive", f"{evidence}; a verdict needs {GROUPS} blocks", slack)
    if most < low or least > high:
        return Verdict("fails", evidence, slack)
    holds = low <= least and most <= high
    return Verdict("holds" if holds else "inconclusive", evidence, -inf if isnan(slack) else slack)


def at_most(what: str, number: Measured | float, bound: float) -> Verdict:
    return between(what, number, -inf, bound)


def at_least(what: str, number: Measured | float, bound: float) -> Verdict:
    return between(what, number, bound, inf)


def _ranked(verdicts: Iterable[Verdict]) -> list[Verdict]:
    if not (ranked := sorted(verdicts, key=lambda each: (_RANK[each.verdict], each.slack))):
        raise Missing("the run has no cell that bears on this claim")
    return ranked


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """All must hold. The evidence is that of the weakest."""
    ranked = _ranked(verdicts)
    held = sum(each.verdict == "holds" for each in ranked)
    return ranked[0].noting(f"the weakest of {len(ranked)} checks, with {held} in bounds") if ranked[1:] else ranked[0]


def some(verdicts: Iterable[Verdict]) -> Verdict:
    """One must hold. The evidence is that of the strongest."""
    return _ranked(verdicts)[-1]


def both(*verdicts: Verdict) -> Verdict:
    """All must hold, and the evidence quotes each."""
    return replace(_ranked(verdicts)[0], evidence="; ".join(each.evidence for each in verdicts))
