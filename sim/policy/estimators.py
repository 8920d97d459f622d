"""Policy learners as estimators for the engine."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.errors import require
from sim.policy.generators.problems import Decisions, Logs
from sim.policy.search.local import Constants


@dataclass(frozen=True)
class LocalPolicy:
    """Pick the largest estimate − pessimism · width: NW-LCB at 1, greedy at 0.

    It uses the problem's constants, times the two scales, unless `beta` is given. `bandwidth` fixes the
    radius in place of the minimiser.
    """

    pessimism: float = 1.0
    beta: float | None = None
    lipschitz_scale: float = 1.0
    noise_scale: float = 1.0
    bound: float | None = None
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        require(self.bandwidth is None or self.bandwidth > 0, "bandwidth", self.bandwidth, "above 0")
        require(self.lipschitz_scale >= 0, "lipschitz_scale", self.lipschitz_scale, "at least 0")
        require(self.noise_scale >= 0, "noise_scale", self.noise_scale, "at least 0")
        self._constants(Constants(1, 1, 1))

    def _constants(self, told: Constants) -> Constants:
        beta = told.beta if self.beta is None else self.beta
        return Constants(beta, told.lipschitz * self.lipschitz_scale, told.noise * self.noise_scale, self.bound)

    def __call__(self, logs: Logs) -> Decisions:
        fit = logs.fit(self._constants(logs.constants), self.bandwidth)
        # An arm with no rows has an infinite width, which is not a failure.
        return Decisions(fit.choose(self.pessimism), fit.estimate, np.nan_to_num(fit.width))


@dataclass(frozen=True)
class TunedPolicy:
    """What `NWLCB()` does: it is told nothing. `greedy` drops its pessimism and its trust in the logger."""

    greedy: bool = False

    def __call__(self, logs: Logs) -> Decisions:
        parts = []
        for model, targets in zip(logs.tuned, logs.targets, strict=True):
            fit = model.fit(targets, trusting=not self.greedy)
            parts.append((fit.choose(model.pessimism * (not self.greedy)), fit.estimate, np.nan_to_num(fit.width)))
        return Decisions(*map(np.stack, zip(*parts, strict=True)))


def coin_flip(logs: Logs, rng: np.random.Generator) -> Array:
    """A control that learns nothing."""
    return rng.integers(logs.arms, size=logs.targets.shape[:2])
