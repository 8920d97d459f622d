"""Refuse an experiment whose arms cannot be compared, or were not assigned as the user says.

Every refusal needs evidence that a randomised experiment would give far less than once in a thousand times.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import bdtr, bdtrc, gammaln

from sim.analysis.effect.frames import Pair
from sim.arrays import Array
from sim.ate.single.rows import cluster_sums
from sim.ate.single.samples import Samples
from sim.errors import InputError, argument

EVIDENT_IMBALANCE = 6  # standard errors between the arms' means of a covariate
_UNLIKELY_SIZES = 1e-5  # the chance of so few, or so many, treated units
_CERTAIN = 0.01  # a fitted chance of an arm below this times the arm's share is as good as none
_MOST_CERTAIN = 0.25  # the share of rows that may have one

# An arm is out of the other's reach if this share of it lies beyond the other's range, which has at most this chance.
# Mere confounding leaves a few rows there. If the other arm has a single value, a small share is enough.
_OUT_OF_REACH = ((0.5, 1e-6), (0.2, 1e-30))
_OUT_OF_REACH_OF_ONE_VALUE = ((0.5, 1e-6), (0.05, 1e-9))


@dataclass(frozen=True, kw_only=True, eq=False)
class Assignment:
    """The units that were assigned: clusters if each has one arm, and otherwise rows."""

    noun: str
    treated: Array  # (units,)
    covariates: Array  # (columns, units)
    chances: Array | None  # (units,), if the user stated them

    @classmethod
    def of(cls, data: Samples) -> Self:
        """From a batch of one."""
        treated, covariates, clusters = data.treated[0], data.covariates[0], data.clusters
        chances = None if data.propensity is None else np.broadcast_to(data.propensity, data.treated.shape)[0]
        if clusters is None or np.intersect1d(clusters[treated], clusters[~treated]).size:
            return cls(noun="rows", treated=treated, covariates=covariates, chances=chances)
        _, first_rows, codes, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
        return cls(
            noun="rows" if len(sizes) == len(treated) else "clusters",
            treated=treated[first_rows],
            covariates=(cluster_sums(covariates, codes, len(sizes)) / sizes).round(12),
            chances=None if chances is None else chances[first_rows],
        )

    @cached_property
    def imbalance(self) -> Array:
        """For each covariate, by how many standard errors the arms differ more than their chances explain."""
        chances = np.full(len(self.treated), self.treated.mean()) if self.chances is None else self.chances
        surprise = self.treated - chances
        # Heavy tails would fool a variance from the chances alone, so each unit counts for at least its own surprise.
        variances = np.maximum(chances * (1 - chances), surprise**2)
        imbalance = np.zeros(len(self.covariates))
        for place, column in enumerate(self.covariates):
            centred = column - column.mean()
            if variance := centred**2 @ variances:
                imbalance[place] = abs(centred @ surprise) / np.sqrt(variance)
        return imbalance


def refuse_wrong_propensity(pair: Pair, units: Assignment) -> None:
    """The arms' sizes, or their covariates, contradict the stated chances of treatment."""
    if units.chances is None:
        return
    stated = argument("propensity", pair.roles.propensity)
    count, treated, chance = len(units.treated), int(units.treated.sum()), float(units.chances.mean())
    if min(bdtr(treated, count, chance), bdtrc(treated - 1, count, chance)) < _UNLIKELY_SIZES:
        raise InputError(
            f"{pair.experiment.source}: {treated:,} of {count:,} {units.noun} are treated, but {stated} implies about "
            f"{chance * count:,.0f}. Check for lost rows; then give the chance of the treated arm among the two "
            "that are compared, or leave it out to have it fitted"
        )
    if units.imbalance.max(initial=0) > EVIDENT_IMBALANCE:
        name = pair.design.names[units.imbalance.argmax()]
        raise InputError(
            f"{pair.experiment.source}: the arms differ in {name!r} by {units.imbalance.max():.0f} standard errors, "
            f"which {stated} cannot explain. If the treatment affects it, leave it out of the covariates; if it "
            f"affected who was treated, leave out {argument('propensity')}; if groups were assigned together, "
            f"give {argument('cluster')}"
        )


def refuse_unrandomised(pair: Pair, units: Assignment) -> None:
    """A model learned from the history may stand in for the covariates, which only randomisation makes safe."""
    if units.imbalance.max(initial=0) > EVIDENT_IMBALANCE:
        name = pair.design.names[units.imbalance.argmax()]
        raise InputError(
            f"{pair.experiment.source}: the arms differ in {name!r} by {units.imbalance.max():.0f} standard errors, "
            f"but {argument('learner', 'history')} needs a randomised experiment. If the chances of treatment varied "
            f"by design, give their column as {argument('propensity')}; otherwise leave out {argument('learner')}"
        )


def refuse_separate_arms(pair: Pair, units: Assignment) -> None:
    """Much of one arm has values of a covariate that the other arm never has."""
    treated, controls = np.flatnonzero(units.treated), np.flatnonzero(~units.treated)
    for name, column in zip(pair.design.names, units.covariates, strict=True):
        arms = {"treated": column[treated], "control": column[controls]}
        for arm, other in (("treated", "control"), ("control", "treated")):
            values, least, most = arms[arm], arms[other].min(), arms[other].max()
            beyond = int(max(np.count_nonzero(values < least), np.count_nonzero(values > most)))
            chance = len(units.covariates) * _all_in_arm(beyond, len(values), len(column))
            limits = _OUT_OF_REACH_OF_ONE_VALUE if least == most else _OUT_OF_REACH
            if any(beyond >= share * len(values) and chance < unlikely for share, unlikely in limits):
                raise InputError(
                    f"{pair.experiment.source}: the arms do not overlap in {name!r}: {beyond:,} of the "
                    f"{len(values):,} {arm} {units.noun} have values that the {other} arm never has. {_remedy()}"
                )


def refuse_certain_arms(pair: Pair, units: Assignment, fitted_propensity: Array) -> None:
    """The covariates together tell the arm of many rows, though none does alone."""
    share = pair.treated.mean()
    certain = np.mean((fitted_propensity < _CERTAIN * share) | (1 - fitted_propensity < _CERTAIN * (1 - share)))
    if certain > _MOST_CERTAIN and units.imbalance.max() > EVIDENT_IMBALANCE / 2:
        name = pair.design.names[units.imbalance.argmax()]
        raise InputError(
            f"{pair.experiment.source}: the arms do not overlap: the covariates, above all {name!r}, tell the arm of "
            f"{certain:.0%} of the rows almost for certain. {_remedy()}"
        )


def _remedy() -> str:
    return (
        "If the treatment affects it, leave it out of the covariates; if it decided who was treated, keep only the "
        f"rows that could have had either arm; if groups were assigned together, give {argument('cluster')}"
    )


def _all_in_arm(count: int, arm: int, units: int) -> float:
    """The chance that `count` given units all fall in an arm of this size."""
    return float(np.exp(gammaln(arm + 1) - gammaln(arm - count + 1) - gammaln(units + 1) + gammaln(units - count + 1)))
