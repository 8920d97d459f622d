"""How the targets differ from the log, and how much that costs."""

from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from sim.arrays import Array
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.habits import Habits
from sim.policy.learners.nearby import Placement
from sim.policy.learners.ordering import spaced

_MOST_ROWS = 2500  # of the log and of the targets, that the classifier tells apart
_CENTRES, _RADII = 400, 8
_FEWEST_IN_BALL = 10  # the smallest radius holds about this many rows around a logged context
_LARGEST_SHARE = 0.3  # and the largest holds this share of them


def density_ratio(contexts: Array, targets: Array) -> Array:
    """How much commoner each logged context is among the targets, by a classifier that has not seen its row.

    The contexts are in random order. The ratios have a mean of 1.
    """
    learned, targets = contexts[:_MOST_ROWS], targets[spaced(len(targets), _MOST_ROWS)]
    is_target = np.repeat([0, 1], [len(learned), len(targets)])
    both = Arranged.of(np.concatenate([learned, targets]), is_target, rewards=np.zeros(len(is_target)))
    sides = Habits.of(both)
    chances = sides.held_out()[np.argsort(both.given_rows)][: len(learned)]
    if len(contexts) > len(learned):
        chances = np.concatenate([chances, sides(contexts[len(learned) :])])
    of_log, of_target = chances.T
    odds = of_target / of_log
    return np.asarray(odds / odds.mean())


@dataclass(frozen=True)
class Shift:
    """How hard the shift is (Pathak, Ma and Wainwright 2022).

    The sparsity at a radius is the mean of 1 / (the log's share of the ball) over some centres. Around the
    targets it grows like radius^−(α + d), and around the log's own rows like radius^−d.

    Attributes:
        effective_share: The log's rows are worth this share of as many rows drawn like the targets.
        exponent: The transfer exponent α, from the slopes of the two curves. A sample can only understate it.
        radii: The radii at which the curves are measured.
        target_sparsity, log_sparsity: The two curves.
    """

    effective_share: float
    exponent: float
    radii: list[float]
    target_sparsity: list[float]
    log_sparsity: list[float]

    @classmethod
    def measured(cls, contexts: Array, targets: Array, ratio: Array, place: Placement) -> Self:
        """From logged contexts in random order, and their `density_ratio`."""
        effective_share = float(1 / np.mean(ratio**2))
        points = place(contexts[: _MOST_ROWS + _CENTRES])
        centres, points = np.split(points, [min(_CENTRES, len(points) // 3)])
        from_log = cdist(centres, points)
        from_targets = cdist(place(targets[spaced(len(targets), _CENTRES)]), points)

        apart = from_log[from_log > 0]
        shares = [_FEWEST_IN_BALL / len(points), _LARGEST_SHARE]
        if not len(apart) or shares[0] >= shares[1]:
            return cls(effective_share, nan, [], [], [])
        smallest, largest = np.quantile(apart, shares)
        # Empty balls around the targets would flatten their curve.
        few_rows = min(_FEWEST_IN_BALL // 2, len(points) - 1)
        smallest = max(smallest, min(np.median(np.sort(from_targets)[:, few_rows]), largest / 2))
        radii = np.unique(np.geomspace(smallest, largest, _RADII).round(9))
        target, log = _sparsity(from_targets, radii), _sparsity(from_log, radii)
        exponent = nan
        if len(radii) == _RADII:
            slope, _ = np.polyfit(np.log(radii), np.log(log / target), 1)
            exponent = max(float(slope), 0.0)
        return cls(effective_share, exponent, radii.tolist(), target.tolist(), log.tolist())


def _sparsity(distances: Array, radii: Array) -> Array:
    """One more row in each ball keeps an empty one finite."""
    rows = distances.shape[1]
    return np.array([np.mean((rows + 1) / (np.sum(distances <= radius, axis=1) + 1)) for radius in radii])
