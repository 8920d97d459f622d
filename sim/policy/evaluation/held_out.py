"""A learner's opinion of logged rows that it has not seen."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.base import HeldOut, Learner
from sim.policy.learners.habits import Habits

_FOLDS = 5
_LONG_LOG = 5  # times the held rows: so long a log can spare them all at once


@dataclass(frozen=True)
class Log:
    """A log in numbers."""

    contexts: Array  # (rows, dim)
    actions: Array  # (rows,), counting from 0
    rewards: Array  # (rows,)
    propensity: Array | None = None  # (rows,): the chance of the logged action, if it was recorded


def by_refitting(learner: Learner, log: Log) -> HeldOut:
    """Fit the learner again without each fold of the held rows."""
    arranged = Arranged.of(log.contexts, log.actions, log.rewards)
    rows = arranged.given_rows[: arranged.held_rows]
    folds = 1 if len(log.rewards) >= _LONG_LOG * len(rows) else _FOLDS
    estimate = np.zeros((len(rows), arranged.arms))
    width = np.full(estimate.shape, np.inf)
    for fold in range(folds):
        held = rows[fold::folds]
        rest = np.delete(np.arange(len(log.rewards)), held)
        assessment = learner.fit(log.contexts[rest], log.actions[rest], log.rewards[rest]).assess(log.contexts[held])
        known_arms = assessment.estimate.shape[1]
        estimate[fold::folds, :known_arms] = assessment.estimate
        width[fold::folds, :known_arms] = assessment.width
    habits = Habits.of(arranged)
    return HeldOut(rows, Assessment(estimate, width), chances=habits.held_out(), logger=habits)
