"""Which logged rows are near a context, and how many of them support a decision there."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.ordering import on_grid, spaced
from sim.policy.search.local import LocalMeans, Neighbours
from sim.scaling import Scaling

_LEAST_SKEW = 1e-9  # a smaller one is rounding
_ROWS_PER_ARM = 50  # in a neighbourhood, unless the log is short
_LARGEST_PART = 3  # a neighbourhood holds at most a third of the log
_PROBES = 500  # logged contexts that show how far a neighbourhood reaches
_USUAL = 0.9  # the quantile of that reach which counts as near


@dataclass(frozen=True)
class Placement:
    """Puts contexts where distances are measured: scaled and weighted, or without a scaling, as they are."""

    scaling: Scaling | None
    weights: Array  # one for each column of the points
    columns: Array | None = None  # the contexts' columns that the points keep, in their order; by default, all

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

    def selecting(self, columns: Array) -> Self:
        """The placement that keeps only these columns of its points."""
        kept = columns if self.columns is None else self.columns[columns]
        return replace(self, weights=self.weights[columns], columns=kept)

    def __call__(self, contexts: Array) -> Array:
        """The points that stand for these contexts."""
        if self.scaling is None:
            return contexts
        scaled = on_grid(self.scaling(contexts))
        if self.columns is not None:
            scaled = scaled.take(self.columns, axis=1)
        return np.asarray(scaled * self.weights)


class Nearby:
    """A log whose contexts, `points`, have been put in place by `place`. Without `threads`, all cores search it.

    If its `actions` are numbered otherwise than the given log's, `new_arms` has the place of each given arm.
    """

    def __init__(
        self,
        place: Placement,
        points: Array,
        actions: Array,
        rewards: Array,
        threads: int | None,
        new_arms: Array | None = None,
    ) -> None:
        self.place = place
        self.points = points
        self.threads = threads
        self.new_arms = np.arange(actions.max() + 1) if new_arms is None else new_arms
        self.means = LocalMeans(points, actions, rewards, arms=len(self.new_arms))

    @classmethod
    def standardised(cls, contexts: Array, actions: Array, rewards: Array, threads: int | None = None) -> Self:
        """The log, with distances in standard deviations."""
        place = Placement.standardising(contexts)
        return cls(place, place(contexts), actions, rewards, threads)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The rows of all arms together."""
        return Neighbours(self.points)

    @property
    def neighbourhood_rows(self) -> int:
        """Enough of the nearest rows to show how the logger chose among the actions."""
        rows = len(self.points)
        wanted = max(int(sqrt(rows)), _ROWS_PER_ARM * self.means.arms)
        return max(1, min(wanted, rows // _LARGEST_PART))

    @cached_property
    def reach(self) -> float:
        """What counts as near: the radius that holds a neighbourhood at nine in ten of the log's own contexts."""
        probes = self.points[spaced(len(self.points), _PROBES)]
        return float(np.quantile(self.neighbours.nearest(probes, self.neighbourhood_rows).radius, _USUAL))

    def support(self, targets: Array, chosen: Array) -> Array:
        """The chosen action's logged rows within `reach` of each target.

        The count in a target's own ball will not do, since a ball grows until it holds enough rows, however far
        they are.
        """
        radii = np.full(len(targets), self.reach)
        return self.means.count(self.place(targets), self.new_arms[chosen], radii, self.threads)

    def is_far(self, targets: Array, suspects: Array) -> Array:
        """Which targets, among the `suspects`, have no logged row within `reach`."""
        far = np.zeros(len(targets), bool)
        if suspects.any():
            far[suspects] = self.neighbours.nearest(self.place(targets[suspects]), 1).radius > self.reach
        return far

    def gap(self, targets: Array, chosen: Array) -> Array:
        """The distance to the chosen action's nearest row, over that between two random rows. It is at most 1."""
        points, arms = self.place(targets), self.new_arms[chosen]
        typical = sqrt(2 * self.points[spaced(len(self.points), _PROBES)].var(axis=0).sum()) or 1.0
        distance = np.full(len(targets), typical)
        for arm, search in self.means.searches.items():
            if (asks := arms == arm).any():
                only_distance = np.append(np.inf, np.zeros(search.size))
                distance[asks] = search.narrowest(points[asks], only_distance, lipschitz=1.0, beta=1.0).radius
        return np.asarray(np.minimum(distance / typical, 1))
