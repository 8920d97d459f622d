"""What a learner says about every action at every target, and the pessimistic choice that follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sim.arrays import Array


@dataclass(frozen=True)
class Assessment:
    """Each action's estimated mean reward at each target, and how far off that may be.

    A subclass may add arrays of the same shape.

    Args:
        estimate: The estimates, of shape (..., targets, arms).
        width: Their uncertainty, in the same shape. An infinite width rules an action out.

    Example:
        >>> assessment = Assessment(estimate=np.array([[1.0, 1.2]]), width=np.array([[0.1, 0.5]]))
        >>> assessment.choose(pessimism=1), assessment.choose(pessimism=0)
        (array([0]), array([1]))
    """

    estimate: Array
    width: Array

    @property
    def from_data(self) -> Array:
        """Where the estimate rests on logged rewards, and is not a stand-in for them."""
        return np.asarray(np.isfinite(self.width))

    def choose(self, pessimism: float = 1.0) -> Array:
        """The arm with the largest estimate − pessimism · width: 1 is the paper's rule, and 0 is greedy."""
        allowed = np.isfinite(self.width)
        lower_bound = self.estimate - pessimism * np.where(allowed, self.width, 0)
        return np.asarray(np.where(allowed, lower_bound, -np.inf).argmax(axis=-1))

    def take(self, chosen: Array) -> Self:
        """Only the chosen arm at each target, so that the arrays lose their last axis."""
        targets = np.arange(len(chosen))
        return replace(self, **{name: values[targets, chosen] for name, values in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self], join: Callable[[list[Array]], Array]) -> Self:
        """Several assessments as one. `join` combines their arrays, as `np.stack` does."""
        names = vars(parts[0])
        return replace(parts[0], **{name: join([getattr(part, name) for part in parts]) for name in names})
