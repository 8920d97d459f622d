"""An estimate and a lower bound for the action that was chosen, corrected by the held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.evaluation.value import Evidence

_WIDTHS, _STANDARD_ERRORS = 2.5, 2.0
_ROUGHNESS = 10.0  # how many times faster a true mean may change than the estimates do on average
_QUANTILE = 0.975


@dataclass(frozen=True)
class Errors:
    """How the chosen actions' estimates compared with the held-out rewards."""

    optimism: float  # their mean excess: the winner's curse
    optimism_se: float
    sd: float  # of a reward around its estimate
    shortfall: float  # a reward seldom falls further below its estimate, so neither does a mean reward
    signal: float  # the standard deviation of an action's estimate over the contexts

    @classmethod
    def of(cls, evidence: Evidence, ratio: Array) -> Self:
        """`ratio` weights the rows like the targets."""
        assessment = evidence.assessed.assessment
        weights = evidence.weights(evidence.assessed.chosen)
        if not weights.any():  # the policy never agrees with the logger, whose own actions must stand in
            weights = np.ones(len(weights))
        weights = weights * ratio
        excess = -evidence.errors
        optimism = np.average(excess, weights=weights)
        return cls(
            optimism=float(optimism),
            optimism_se=float(np.linalg.norm(weights * (excess - optimism)) / weights.sum()),
            sd=float(np.sqrt(np.average((excess - optimism) ** 2, weights=weights))),
            shortfall=float(np.quantile(excess - optimism, _QUANTILE, weights=weights, method="inverted_cdf")),
            signal=float(
                np.sqrt(np.average(assessment.estimate.var(axis=0), weights=evidence.assessed.chances.mean(0)))
            ),
        )

    def margin(self, width: Array, gap: Array) -> Array:
        """How far a true mean may lie below its corrected estimate.

        Args:
            width: The learner's, of about one standard error.
            gap: The distance to the action's nearest logged row, over that between two random rows. What the
                reward does in between cannot be told from noise.
        """
        unseen = np.minimum(_ROUGHNESS * self.signal * gap, max(self.shortfall, 0))
        return np.asarray(_WIDTHS * width + _STANDARD_ERRORS * self.optimism_se + unseen)
