"""Which logged rows are near a context, and how many of them support a decision there."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.ordering import on_grid, spaced
from sim.policy.search.balls import Balls
from sim.policy.search.local import LocalMeans, Neighbours
from sim.scaling import Scaling

_LEAST_SKEW = 1e-9  # a smaller one is rounding
_ROWS_PER_ARM = 50  # in a neighbourhood, unless the log is short
_LARGEST_PART = 3  # a neighbourhood holds at most a third of the log
_PROBES = 2000  # logged contexts that show how far a neighbourhood reaches
_USUAL = 0.9  # the quantile of that reach which counts as near


@dataclass(frozen=True)
class Placement:
    """Puts contexts where distances are measured: scaled and weighted, or without a scaling, as they are."""

    scaling: Scaling | None
    weights: Array  # (dim,)

    @classmethod
    def standardising(cls, contexts: Array) -> Self:
        """To mean 0, variance 1 and positive skew, so that neither a column's units nor its sign matter."""
        scaling = Scaling.standardising(contexts)
        scaled = scaling(contexts)
        skew = np.einsum("ij,ij,ij->j", scaled, scaled, scaled) / len(scaled)
        factor = np.where(skew < -_LEAST_SKEW, -scaling.factor, scaling.factor)
        return cls(replace(scaling, factor=factor), weights=np.ones(contexts.shape[1]))

    @classmethod
    def keeping_proportions(cls, contexts: Array) -> Self:
        """As `standardising`, but every column is divided by the largest standard deviation."""
        scaling = cls.standardising(contexts).scaling
        assert scaling is not None
        largest_sd = contexts.std(axis=0).max() or 1
        factor = np.sign(scaling.factor) / largest_sd
        return cls(replace(scaling, factor=factor), weights=np.ones(contexts.shape[1]))

    def __call__(self, contexts: Array) -> Array:
        """The points that stand for these contexts."""
        if self.scaling is None:
            return contexts
        return np.asarray(on_grid(self.scaling(contexts)) * self.weights)


class Nearby:
    """A log whose contexts, `points`, have been put in place by `place`. Without `threads`, all cores search it."""

    def __init__(self, place: Placement, points: Array, actions: Array, rewards: Array, threads: int | None) -> None:
        self.place = place
        self.points = points
        self.threads = threads
        self.means = LocalMeans(points, actions, rewards, arms=int(actions.max()) + 1)

    @classmethod
    def standardised(cls, contexts: Array, actions: Array, rewards: Array, threads: int | None = None) -> Self:
        """The log, with distances in standard deviations."""
        place = Placement.standardising(contexts)
        return cls(place, place(contexts), actions, rewards, threads)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The rows of all arms together."""
        return Neighbours(self.points)

    def neighbourhoods(self, points: Array, arms: int) -> Balls:
        """Around each point, enough of the nearest rows to show how the logger chose among `arms` actions."""
        rows = len(self.points)
        wanted = max(int(sqrt(rows)), _ROWS_PER_ARM * arms)
        return self.neighbours.nearest(points, max(1, min(wanted, rows // _LARGEST_PART)))

    def support(self, targets: Array, chosen: Array) -> Array:
        """The chosen action's logged rows near each target.

        The count in a target's own ball will not do, since a ball grows until it holds enough rows, however far
        they are. Near is within the radius that holds a neighbourhood at nine in ten of the log's own contexts.
        """
        probes = self.points[spaced(len(self.points), _PROBES)]
        reach = np.quantile(self.neighbourhoods(probes, self.means.arms).radius, _USUAL)
        return self.means.count(self.place(targets), chosen, np.full(len(targets), reach), self.threads)
