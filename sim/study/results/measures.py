"""Performance measures that are not means, each with its Monte-Carlo error (Morris, White and Crowther 2019).

A measure is a function of a `Tally`: of its pooled sums or, failing that, of its single replications. To add one, write
that function and list it in `_MEASURES`. It then appears in summaries, tables and plots, with no block computed again.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sim.errors import InputError, suggest
from sim.study.results.jackknife import GROUPS, Measured
from sim.study.results.tally import Number, Tally

TIME = "time"  # is asked for like a measure, but stays out of the summary, since it differs from run to run
_QUANTILE = re.compile(r"(?:median|q(?P<percent>\d{1,2}(?:\.\d+)?))_(?P<score>.+)")
_Z = 1.96


def empirical_se(tally: Tally) -> Number:
    """The standard deviation of the errors. Its own error uses their fourth moment, and so holds under heavy tails."""
    variance, variance_error = _variance(tally)
    sd = np.sqrt(variance)
    return Number(sd, variance_error / (2 * sd) if sd else 0.0)


def _variance(tally: Tally) -> Number:
    moments, count = tally.moments, np.float64(tally.count)
    variance = moments.dd * count / (count - 1)
    sampling_variance = (moments.dddd - variance**2 * (count - 3) / (count - 1)) / count
    return Number(variance, np.sqrt(np.maximum(sampling_variance, 0)))


def model_se(tally: Tally) -> Number:
    """The root of the mean squared standard error that the estimator reports."""
    moments = tally.moments
    root = np.sqrt(moments.mean_variance)
    variance_error = np.sqrt(moments.vv / (tally.count - 1))
    return Number(root, variance_error / (2 * root) if root else 0.0)


def model_se_error(tally: Tally) -> Number:
    """The share by which `model_se` exceeds `empirical_se`. Its error is by the delta method, with their covariance."""
    model, empirical = model_se(tally), empirical_se(tally)
    ratio = model.value / empirical.value
    relative_covariance = tally.moments.ddv / tally.count / (2 * model.value * empirical.value) ** 2
    relative_variance = (model.mcse / model.value) ** 2 + (empirical.mcse / empirical.value) ** 2
    return Number(ratio - 1, ratio * np.sqrt(np.maximum(relative_variance - 2 * relative_covariance, 0)))


def bias_eliminated_coverage(tally: Tally) -> Number:
    """The share of intervals that hold the truth plus the bias: the coverage that an unbiased estimator would have.

    Its error is the binomial one, plus what comes from estimating the bias. That part matters for skewed estimates.
    """
    count, bias, variance = np.float64(tally.count), tally.mean("bias").value, tally.moments.dd
    step = np.sqrt(variance) * count**-0.2  # the usual order of a bandwidth
    centres = bias + np.array([[-step], [0], [step]])
    shares, covariance = np.zeros(3), 0.0
    for low, high, truth, error in tally.successes("low", "high", "truth", "bias"):
        covers = (low <= truth + centres) & (truth + centres <= high)
        shares += covers.sum(axis=1)
        covariance += (error - bias)[covers[1]].sum() / count
    below, share, above = shares / count
    slope = (above - below) / (2 * step) if step else 0.0
    spread = share * (1 - share) + 2 * slope * covariance + slope**2 * variance
    return Number(share, np.sqrt(np.maximum(spread, 0) / (count - 1)))


def quantile(tally: Tally, score: str, level: float) -> Number:
    """A quantile of a score. Its error comes from the two order statistics that bound it with 95% confidence."""
    values = np.concatenate([chunk[0] for chunk in tally.successes(score)])
    if len(values) < 2:
        return Number(values[0] if len(values) else np.nan, np.nan)
    rank_error = np.sqrt(level * (1 - level) / len(values))
    below, above = max(level - _Z * rank_error, 0), min(level + _Z * rank_error, 1)
    low, value, high = np.quantile(values, [below, level, above], overwrite_input=True)
    return Number(value, rank_error * (high - low) / (above - below))


def _is_standard(tally: Tally) -> bool:
    return tally.higher is not None


def _has_se(tally: Tally) -> bool:
    return _is_standard(tally) and not np.isnan(tally.moments.mean_variance)


def _has_interval(tally: Tally) -> bool:
    return _is_standard(tally) and "coverage" in tally.metrics


class Measure(NamedTuple):
    """How a measure is computed, and for which estimators."""

    compute: Callable[[Tally], Number]
    applies: Callable[[Tally], bool]
    needs_raw: bool = False  # such a measure is given only on request, or in a study without a score of its own


_MEASURES = {
    "empirical_se": Measure(empirical_se, _is_standard),
    "median_bias": Measure(
        partial(quantile, score="bias", level=0.5), lambda tally: "bias" in tally.metrics, needs_raw=True
    ),
    "model_se": Measure(model_se, _has_se),
    "model_se_error": Measure(model_se_error, _has_se),
    "bias_eliminated_coverage": Measure(bias_eliminated_coverage, _has_interval, needs_raw=True),
}
STANDARD_MEASURES = tuple(_MEASURES)


def measure_named(name: str) -> Measure | None:
    """One of the standard measures, or a quantile of a score, such as `median_width` or `q90_mse`."""
    if name in _MEASURES:
        return _MEASURES[name]
    if (match := _QUANTILE.fullmatch(name)) is None:
        return None
    score, level = match["score"], float(match["percent"] or 50) / 100
    return Measure(partial(quantile, score=score, level=level), lambda tally: score in tally.metrics, needs_raw=True)


def needs_raw(name: str) -> bool:
    """Whether a measure that a study asks for takes single replications. A name that is no measure's is refused."""
    if name == TIME:
        return False
    if (measure := measure_named(name)) is None:
        hint = suggest(name, [*_MEASURES, TIME, "median_SCORE", "q90_SCORE"])
        raise InputError(f"measures: {name!r} is not a measure; {hint}")
    return measure.needs_raw


def unmet(requested: Iterable[str], tallies: Sequence[Tally]) -> Iterator[str]:
    """A message for each requested measure that no estimator has, unless none of them ever succeeded."""
    scores = dict.fromkeys(score for tally in tallies for score in tally.metrics)
    for name in requested if scores else ():
        measure = measure_named(name)
        if measure is None or name in scores or any(map(measure.applies, tallies)):
            continue
        if name not in _MEASURES and (match := _QUANTILE.fullmatch(name)):
            yield f"measures: {name} is a quantile of no score; {suggest(match['score'], scores)}"
        else:
            yield f"measures: no estimator has {name}; it needs the standard scores, and may need a sim.Estimate"


def metrics_of(tally: Tally, requested: Iterable[str]) -> list[str]:
    """The means of an estimator's scores, the measures that come from its sums, and those requested that apply."""
    if tally.recorded:
        return list(tally.recorded)
    from_sums = [name for name, measure in _MEASURES.items() if not measure.needs_raw]
    measures = {name: measure_named(name) for name in (*from_sums, *requested) if name not in tally.metrics}
    return [*tally.metrics, *(name for name, measure in measures.items() if measure and measure.applies(tally))]


def measured(tally: Tally, metric: str) -> Number | None:
    """The mean of a score, or a measure. None if the estimator has no such thing."""
    if metric in tally.recorded:
        return tally.recorded[metric]
    if metric in tally.metrics:
        return tally.mean(metric)
    measure = measure_named(metric)
    if measure is None or not measure.applies(tally):
        return None
    with np.errstate(all="ignore"):  # too few replications give NaN
        value, mcse = measure.compute(tally)
    return Number(float(value), float(mcse))


def paired(tally: Tally, metric: str) -> Measured | None:
    """As `measured`, with the same error, and ready for arithmetic with other numbers of the run."""
    if (whole := measured(tally, metric)) is None:
        return None
    if metric in tally.metrics:
        mean = Measured.mean_of(tally.numbers, tally.counts, tally.means[:, tally.metrics.index(metric)])
        return Measured(np.append(whole.value, mean.draws[1:]), mean.complete, known_se=whole.mcse)
    groups, measure = tally.numbers % GROUPS, measure_named(metric)
    can_compute = measure is not None and measure.applies(tally) and (tally.has_raw or not measure.needs_raw)
    if not can_compute or len(set(groups[tally.counts > 0])) < GROUPS:
        return Measured.unpaired(whole.value, whole.mcse)
    without = (measured(tally.of_blocks(groups != group), metric) or whole for group in range(GROUPS))
    return Measured(np.array([whole.value, *(number.value for number in without)]), known_se=whole.mcse)
