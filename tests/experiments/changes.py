"""The words in which each file of studies/ says how its claims could turn out otherwise.

A study's file defines:
- `CLAIMS`: a `Flip` for each claim, in the report's order;
- `SPOT_CHECK`: which cells to simulate again and compare with the committed summary. Choose cheap ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Change:
    """Overrides of the config, and a change to a cell's means, which are given by estimator and then by metric."""

    overrides: tuple[str, ...] = ()
    of_means: Callable = lambda means, cell: means


AS_MEASURED = Change()


@dataclass(frozen=True)
class Flip:
    """A phrase of a claim, and the results on which it fails and on which it holds."""

    phrase: str
    fails: Change = AS_MEASURED
    holds: Change = AS_MEASURED


@dataclass(frozen=True)
class SpotCheck:
    """The first cell with these values, and these of its estimators; by default, all."""

    where: dict
    estimators: tuple[str, ...] = ()


def of_study(name):
    return import_module(f"tests.experiments.studies.{name}")


def mapped(estimator, metric, function):
    """Apply function(value, cell) to an estimator's metric, or if that is None, to all its metrics."""

    def of_means(means, cell):
        if estimator not in means:
            return means
        old = means[estimator]
        return means | {estimator: old | {key: function(old[key], cell) for key in old if metric in (None, key)}}

    return Change(of_means=of_means)


def times(estimator, factor, metric=None):
    """`factor` may be a function of the cell."""
    return mapped(estimator, metric, lambda value, cell: value * (factor(cell) if callable(factor) else factor))


def plus(estimator, amount, metric):
    return mapped(estimator, metric, lambda value, cell: value + amount)


def as_good_as(estimator, other):
    return Change(of_means=lambda means, cell: means | {estimator: means[other]})


def overriding(*overrides):
    return Change(overrides=overrides)


def rising(power):
    return lambda cell: cell["n"] ** power
