"""A log in a standard form, so that what is learned from it cannot depend on units, row order or names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.nearby import Placement
from sim.policy.learners.ordering import on_grid, row_keys

FEWEST_ROWS = 5  # with fewer, nothing can tell an arm's luck or a typing error from its worth
_MOST_HELD, _MOST_HELD_PAIRS = 20_000, 2_000_000  # a pair is a row and an arm
_ORDERING_ROWS = 5000  # that decide the order of the columns


@dataclass(frozen=True)
class Arranged:
    """A standardised log whose rows are shuffled, so that its first rows are a random sample.

    The columns, the rows and the arms are each put in an order that depends on their values alone.
    """

    points: Array  # (rows, dim)
    actions: Array  # (rows,), in the new order of the arms
    rewards: Array  # (rows,), standardised
    given_rows: Array  # (rows,): where each was in the log as it was given
    new_arms: Array  # (arms,): the new place of each given arm
    place: Placement  # from contexts to points
    reward_mean: float
    reward_sd: float

    @classmethod
    def of(cls, contexts: Array, actions: Array, rewards: Array) -> Self:
        """Arrange a log."""
        standardising = Placement.standardising(contexts)
        points = standardising(contexts)
        reward_mean, reward_sd = float(rewards.mean()), float(rewards.std()) or 1.0
        rewards = on_grid((rewards - reward_mean) / reward_sd)

        distinct = _distinct_columns(points)
        points = points.take(distinct, axis=1)

        keys = row_keys(points, rewards)
        # A checksum of each arm's rows tells apart arms of the same size.
        checksums = np.bincount(actions, weights=keys >> np.uint64(44))
        new_arms = np.argsort(np.lexsort([checksums, -np.bincount(actions)]))
        by_value = np.argsort(keys + new_arms[actions].astype(np.uint64))
        rows = by_value[np.random.default_rng(0).permutation(len(keys))]

        columns = np.lexsort(on_grid(points[rows[:_ORDERING_ROWS]], 2**-7)[::-1])
        return cls(
            points=points.take(rows, axis=0).take(columns, axis=1),
            actions=new_arms[actions[rows]],
            rewards=rewards[rows],
            given_rows=rows,
            new_arms=new_arms,
            place=standardising.selecting(distinct[columns]),
            reward_mean=reward_mean,
            reward_sd=reward_sd,
        )

    @property
    def arms(self) -> int:
        """The number of arms, logged or not."""
        return len(self.new_arms)

    @cached_property
    def sizes(self) -> Array:
        """Each arm's number of rows. The largest comes first."""
        return np.bincount(self.actions, minlength=self.arms)

    @property
    def shares(self) -> Array:
        """Each arm's share of the rows."""
        return np.asarray(self.sizes / len(self.actions))

    @cached_property
    def means(self) -> Array:
        """Each arm's mean reward."""
        return np.asarray(np.bincount(self.actions, self.rewards, self.arms) / self.sizes.clip(1))

    @cached_property
    def arm_rows(self) -> list[Array]:
        """The rows of each arm that has enough of them for a regression. Those arms come first."""
        by_arm = np.argsort(self.actions.astype(np.min_scalar_type(self.arms)), kind="stable")
        return [rows for rows in np.split(by_arm, self.sizes.cumsum()[:-1]) if len(rows) >= FEWEST_ROWS]

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a reward around its arm's mean."""
        return float(np.std(self.rewards - self.means[self.actions]))

    @property
    def held_rows(self) -> int:
        """How many of the first rows to predict from the others."""
        return min(len(self.rewards), _MOST_HELD, _MOST_HELD_PAIRS // self.arms)

    def as_given(self, assessment: Assessment) -> Assessment:
        """An assessment of this log's arms and rewards, in the given arms' order and the given rewards' units."""
        return Assessment(
            estimate=self.reward_mean + self.reward_sd * assessment.estimate[:, self.new_arms],
            width=self.reward_sd * assessment.width[:, self.new_arms],
        )

    @property
    def too_rare(self) -> Array:
        """The arms that must not be chosen. In a very short log, the commonest may be."""
        return np.asarray(self.sizes < min(FEWEST_ROWS, self.sizes.max()))

    def samples(self, most_rows: int) -> tuple[list[Array], list[Array]]:
        """For each of `arm_rows`, the first points, and their rewards (rows, 1) less the arm's mean.

        Long arms are cut to a common length, so that there are about `most_rows` in all.
        """
        ascending = np.array([len(rows) for rows in reversed(self.arm_rows)])
        shorter = ascending.cumsum() - ascending
        even_shares = (most_rows - shorter) / np.arange(len(ascending), 0, -1)
        length = max(int(even_shares.max(initial=0)), FEWEST_ROWS)
        firsts = [rows[:length] for rows in self.arm_rows]
        centred = [(self.rewards[rows] - self.means[arm])[:, None] for arm, rows in enumerate(firsts)]
        return [self.points[rows] for rows in firsts], centred


def _distinct_columns(points: Array) -> Array:
    """One of each set of equal columns, such as the two indicators of a column with two levels."""
    checksums = np.random.default_rng(0).random(len(points)) @ points
    _, firsts = np.unique(checksums.round(6), return_index=True)
    return np.sort(firsts)
