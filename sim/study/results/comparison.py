"""Two estimators on the same data: their difference and their ratio, over the replications on which both succeeded."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim.study.results.measures import paired
from sim.study.results.tally import RawScores, Tally
from sim.study.storage.rows import Floats


class Comparison(NamedTuple):
    """The first estimator's result less, and over, the second's."""

    difference: float = np.nan
    difference_mcse: float = np.nan
    ratio: float = np.nan
    ratio_mcse: float = np.nan
    replications: int = 0


def compare(first: Tally, second: Tally, metric: str) -> Comparison:
    """The errors of a mean come from single replications, where those are kept. All others are by the jackknife."""
    first, second = _on_common_successes(first, second)
    if not first.count or (a := paired(first, metric)) is None or (b := paired(second, metric)) is None:
        return Comparison()
    difference, ratio = a - b, a / b
    comparison = Comparison(difference.value, difference.se, ratio.value, ratio.se, first.count)
    if first.count < 2 or not all(tally.has_raw and metric in tally.metrics for tally in (first, second)):
        return comparison

    difference_squares = ratio_squares = np.float64(0)
    with np.errstate(all="ignore"):  # a ratio to 0 has no error
        for (x,), (y,) in zip(first.successes(metric), second.successes(metric), strict=True):
            difference_squares += ((x - y - difference.value) ** 2).sum()
            ratio_squares += (((x - ratio.value * y) / b.value) ** 2).sum()  # the delta method
    pairs = first.count * (first.count - 1.0)
    return comparison._replace(
        difference_mcse=float(np.sqrt(difference_squares / pairs)), ratio_mcse=float(np.sqrt(ratio_squares / pairs))
    )


def _on_common_successes(first: Tally, second: Tally) -> tuple[Tally, Tally]:
    shared = np.intersect1d(first.numbers[first.counts > 0], second.numbers[second.counts > 0])
    first, second = (tally.of_blocks(np.isin(tally.numbers, shared)) for tally in (first, second))
    has_failures = (first.counts < first.block) | (second.counts < second.block)
    if not has_failures.any():
        return first, second
    return _without_failures_of(first, second, has_failures), _without_failures_of(second, first, has_failures)


def _without_failures_of(tally: Tally, other: Tally, has_failures: NDArray[np.bool_]) -> Tally:
    """Only the blocks that have a failure are summed again. Their single replications are always kept."""
    own, others = tally.single_scores(), other.single_scores()

    def read(numbers: list[int]) -> Floats:
        return np.where(np.isnan(others.read(numbers)[0]), np.nan, own.read(numbers))

    sums = {name: getattr(tally, name) for name in ("counts", "means", "squares", "higher")}
    sums = {name: values.copy() for name, values in sums.items() if values is not None}
    for place in np.flatnonzero(has_failures):
        numbers = [int(tally.numbers[place])]
        again = Tally.of_scores(tally.metrics, numbers, read(numbers))
        for name, values in sums.items():
            values[place] = getattr(again, name)[0]
    return replace(tally, raw_scores=RawScores(read, own.numbers & others.numbers), **sums)
