"""What a policy learner is. Studies, `advise`, the support and the value ask no more of one than this."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.nearby import Nearby


@dataclass(frozen=True)
class HeldOut:
    """What a learner makes of some logged rows without having seen them, and what the logger would do there."""

    rows: Array  # (rows,): places in the log, a random sample of it
    assessment: Assessment  # (rows, arms)
    chances: Array  # (rows, arms): the logger's, as fitted without the row
    logger: Callable[[Array], Array]  # the same chances at any other contexts
    # Nearer to the delivered model, but a little flattered: the row counts in choices that concern all rows alike.
    as_delivered: Assessment | None = None


class Model(ABC):
    """What a learner has learned. A subclass has to write only `assess`, as in the example of `Learner`.

    Attributes:
        pessimism: The policy takes the largest estimate − pessimism · width. By default it is 1.
        width_is_bound: Set it if estimate − width is a lower bound as it stands. Otherwise `advise` corrects it.
        nearby: The log under the model's own distance. Without it, distances are in standard deviations.
        held_out: Predictions of logged rows that left those rows out. Without them, `advise` refits the learner.
    """

    pessimism: float = 1.0
    width_is_bound: bool = False
    nearby: Nearby | None = None
    held_out: HeldOut | None = None

    @abstractmethod
    def assess(self, targets: Array) -> Assessment:
        """An estimate and a width at each of the targets (targets, dim), for each arm up to the last one logged."""

    @property
    def trust(self) -> float:
        """How much lower the estimate is for an action never logged nearby than for one always logged."""
        return 0.0

    def describe(self) -> str:
        """How the model decides, in a sentence or two for a user."""
        return f"Each target gets the action with the largest estimate, less {self.pessimism:.2g} times its width."


class Learner(Protocol):
    """Settings that turn a log into a `Model`. A fit leaves the learner unchanged, since it is fitted many times.

    Use one in a study through `LearnedPolicy`, and on data frames through `advise(..., learner=...)`.

    Example:
        >>> import numpy as np
        >>> from sim.policy import Assessment, Model
        >>> class ArmMeans(Model):
        ...     def __init__(self, means, errors):
        ...         self.means, self.errors = means, errors
        ...     def assess(self, targets):
        ...         everywhere = np.ones((len(targets), 1))
        ...         return Assessment(estimate=everywhere * self.means, width=everywhere * self.errors)
        >>> class IgnoreContexts:
        ...     def fit(self, contexts, actions, rewards):
        ...         rows = np.bincount(actions)
        ...         return ArmMeans(np.bincount(actions, rewards) / rows, 1 / np.sqrt(rows))
        >>> model = IgnoreContexts().fit(np.zeros((5, 1)), np.array([0, 0, 0, 0, 1]), np.array([1, 1, 1, 1, 1.2]))
        >>> model.assess(np.zeros((2, 1))).choose(model.pessimism)
        array([0, 0])
    """

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> Model:
        """Learn from contexts (rows, dim), actions (rows,) that count from 0, and rewards (rows,)."""
