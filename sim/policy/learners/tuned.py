"""NW-LCB with everything chosen from the log.

1. Contexts are standardised, and weighted by their relevance (`tuning/metric.py`).
2. The bandwidths, a correction of the bias, the trust in the logger and the pessimism are those that best
   predict each logged reward from the other rows (`tuning/calibration.py`).

A logger that knows nothing gets no trust, so it is not copied. Rows are put in an order that depends on
their values alone, so nothing depends on the rows' order, the actions' names or the units.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.nearby import Nearby, Placement
from sim.policy.learners.ordering import ArmRows, on_grid, shuffled_by_arm
from sim.policy.learners.paper import BallModel
from sim.policy.learners.tuning.calibration import Calibration, calibrate
from sim.policy.learners.tuning.metric import column_weights
from sim.policy.learners.tuning.smoother import HABIT_ROWS, Readings, familiarity
from sim.policy.search.local import Constants, LocalFit, in_chunks

_FEWEST_ROWS = 5  # with fewer, nothing can tell an arm's luck or a typing error from its worth
_LEAST_SIGNAL = 0.1  # the share of the rewards' variance that is taken not to be noise
_SHRINKAGE = 2  # times the rows that a normal prior with the signal's variance is worth


@dataclass(frozen=True)
class TunedRule:
    """NW-LCB with constants chosen from the log, as a `Learner` on arrays. `NWLCB` is the same for data frames.

    Args:
        beta, standardize, pessimism: As in `NWLCB`.
        threads: The number of threads that search, or None for one a core.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = TunedRule().fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    beta: float = 1.0
    standardize: bool = True
    pessimism: float | None = None
    threads: int | None = 1

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> "TunedModel":
        """Choose the distance and the constants from this log."""
        place = Placement.standardising(contexts) if self.standardize else Placement.keeping_proportions(contexts)
        points = place(contexts)
        reward_mean = float(rewards.mean())
        reward_sd = float(rewards.std()) or 1.0
        standard_rewards = on_grid((rewards - reward_mean) / reward_sd)
        by_arm = shuffled_by_arm(points, actions, standard_rewards)

        if self.standardize:
            weights = column_weights(by_arm.values(), dim=points.shape[1])
            place = replace(place, weights=weights)
            points *= weights
            by_arm = {arm: ArmRows(rows.points * weights, rows.rewards) for arm, rows in by_arm.items()}

        nearby = Nearby(place, points, actions, standard_rewards, self.threads)
        calibration = calibrate(nearby, by_arm, float(self.beta))
        pessimism = calibration.coefficients.pessimism if self.pessimism is None else self.pessimism
        return TunedModel(
            nearby=nearby, calibration=calibration, reward_mean=reward_mean, reward_sd=reward_sd, pessimism=pessimism
        )


@dataclass(kw_only=True)
class TunedModel(BallModel):
    """What `TunedRule` learns. It works on standardised rewards, and answers in the rewards' own units."""

    calibration: Calibration
    reward_mean: float
    reward_sd: float

    @property
    def constants(self) -> Constants:
        """For distances between weighted standardised contexts."""
        return self.calibration.constants(self.reward_sd)

    @property
    def trust(self) -> float:
        """The fall in the estimate from an action always taken nearby to one never taken."""
        return float(self.calibration.coefficients.trust * np.log(HABIT_ROWS + 1) * self.reward_sd)

    def greedy(self) -> Self:
        """The same model without its pessimism, and without its trust in the logger."""
        coefficients = self.calibration.coefficients._replace(trust=0.0)
        return replace(self, calibration=replace(self.calibration, coefficients=coefficients), pessimism=0.0)

    def assess(self, targets: Array) -> LocalFit:
        """Every arm's corrected mean at each target, with the narrowest ball behind it."""
        means, trust = self.nearby.means, self.calibration.coefficients.trust
        points = self.nearby.place(targets)
        shape = (len(targets), means.arms)
        estimate = np.zeros(shape)
        width = np.full(shape, np.inf)
        radius = np.zeros(shape)
        rows = np.zeros(shape, np.int64)

        def fill(chunk: slice) -> None:
            nearest = self.nearby.neighbours.nearest(points[chunk], HABIT_ROWS) if trust else None
            for arm in means.searches:
                readings = self.calibration.smoother.read(arm, points[chunk])
                estimate[chunk, arm] = self._corrected_mean(readings)
                if nearest is not None:
                    estimate[chunk, arm] += trust * familiarity(means, arm, points[chunk], nearest)
                width[chunk, arm] = readings.width
                radius[chunk, arm] = readings.radius
                rows[chunk, arm] = readings.rows

        in_chunks(fill, len(targets), self.nearby.threads)
        too_rare = means.sizes < min(_FEWEST_ROWS, means.sizes.max())
        width[:, too_rare] = np.inf
        return LocalFit(
            estimate=self.reward_mean + self.reward_sd * estimate,
            width=self.reward_sd * self.calibration.noise * width,
            bandwidth=radius,
            count=rows,
        )

    def _corrected_mean(self, readings: Readings) -> Array:
        mean, noise = self.calibration.corrected_mean(readings), self.calibration.noise
        # A few lucky rows prove little: what is above the mean reward is shrunk towards it.
        prior_rows = _SHRINKAGE * noise**2 / max(1 - noise**2, _LEAST_SIGNAL)
        return np.asarray(mean - np.maximum(mean, 0) * prior_rows / (prior_rows + readings.rows))

    def describe(self) -> str:
        """What the tuning chose, and what that means for the decisions."""
        noise = f"Tuned on the log, whose rewards vary by about {self.constants.noise:.3g} around their predictions."
        if self.trust:
            habit = (
                "Rewards were lower where the logger seldom took an action, so the estimate of one that it never took "
                f"nearby is lowered by {self.trust:.2g}."
            )
        else:
            habit = "The logger's habits said nothing more about the rewards, so they are not copied."
        return f"{noise} {super().describe()} {habit}"
