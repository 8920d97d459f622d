"""How the arms' means, the learners' opinions and the logger's chances make one assessment."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.blend.stack import Terms, Weights

_RARE = 0.02  # is added to a chance before its logarithm is taken: all smaller ones are alike
_FOLDS = 5
_CERTAIN = 0.99  # with more credence, a row cannot sway the weights enough to flatter itself


def usualness(chances: Array) -> Array:
    """The two terms for the logger's habits, along a new last axis."""
    return np.stack([np.log(chances + _RARE), chances], axis=-1)


@dataclass(frozen=True)
class Opinions:
    """All that is said of some points, in the terms of an `Arranged` log."""

    means: Array  # (points, arms), or (arms,) if they are the same at all
    learners: dict[int, Assessment]  # by the learner's place; one that has no weight may be missing
    chances: Array  # (points, arms): the logger's

    def at(self, rows: slice) -> "Opinions":
        """Of some of the points."""
        learners = {
            place: Assessment(estimate=opinion.estimate[rows], width=opinion.width[rows])
            for place, opinion in self.learners.items()
        }
        return Opinions(self.means[rows], learners, self.chances[rows])


@dataclass(frozen=True)
class Recipe:
    """The weights, and where each arm was logged.

    An arm's mean reward already reflects the contexts in which it was taken. So the terms that describe a context
    count only by how far they are from their mean over the arm's own rows, as in an analysis of covariance.
    """

    log: Arranged
    weights: Weights
    usual_habits: Array  # (arms, 2)
    usual_common: Array  # (arms, learners)

    @classmethod
    def fitted(cls, log: Arranged, held: Opinions) -> tuple[Self, Assessment]:
        """From what was said of the log's first rows without them. Also the blend's own such assessment of them."""
        rows = np.arange(len(held.chances))
        logged, rewards = log.actions[rows], log.rewards[rows]
        habits = usualness(held.chances[rows, logged])
        common = np.column_stack([opinion.estimate @ log.shares for opinion in held.learners.values()])
        usual_habits = _arm_means(habits, logged, otherwise=usualness(held.chances.mean(axis=0)))
        usual_common = _arm_means(common, logged, otherwise=np.tile(common.mean(axis=0), (log.arms, 1)))
        terms = Terms(
            mean=held.means[rows, logged],
            own=np.column_stack([opinion.estimate[rows, logged] for opinion in held.learners.values()]),
            common=common - usual_common[logged],
            habits=habits - usual_habits[logged],
        )
        recipe = cls(log, Weights.fitted(terms, rewards), usual_habits, usual_common)
        if recipe.weights.credence > _CERTAIN:
            return recipe, recipe.combine(held)

        estimate, width = np.empty((2, *held.chances.shape))
        for first in range(_FOLDS):
            fold = slice(first, None, _FOLDS)
            rest = np.delete(rows, fold)
            part = replace(recipe, weights=Weights.fitted(terms.at(rest), rewards[rest])).combine(held.at(fold))
            estimate[fold], width[fold] = part.estimate, part.width
        return recipe, Assessment(estimate=estimate, width=width)

    def combine(self, opinions: Opinions) -> Assessment:
        """The blend's assessment, in the rewards' own units and the arms' given order."""
        log, weights = self.log, self.weights
        score = weights.mean * opinions.means + (usualness(opinions.chances) - self.usual_habits) @ weights.habits
        score -= self.usual_common @ weights.common
        # This is the error of an arm's mean, and grows where the logger seldom took the arm.
        error = weights.noise / np.sqrt(len(log.rewards) * opinions.chances)
        for place, opinion in opinions.learners.items():
            score += weights.own[place] * opinion.estimate
            score += weights.common[place] * (opinion.estimate @ log.shares)[:, None]
            error += weights.own[place] * opinion.width
        estimate = weights.reward(score)
        width = estimate - weights.reward(score - error)
        width[:, log.too_rare] = np.inf
        return log.as_given(Assessment(estimate=estimate, width=width))


def _arm_means(terms: Array, actions: Array, otherwise: Array) -> Array:
    """The means (arms, terms) over each arm's rows. An arm with none gets its row of `otherwise`."""
    means = otherwise.copy()
    for arm in np.unique(actions):
        means[arm] = terms[actions == arm].mean(axis=0)
    return means
