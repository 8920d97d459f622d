"""What a simulation knows and an analyst does not: the effect, the bias and its regime."""

from dataclasses import dataclass
from math import log, sqrt
from typing import Literal

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.estimates import Estimate, StandardScores

Regime = Literal["zero", "small", "moderate", "large"]


def regime_edges(n: int) -> tuple[float, float]:
    """Where the small and the moderate regime end, in standard deviations of the estimated bias."""
    return 1.0, sqrt(log(n))


def typical_bias(regime: Regime, n: int) -> float:
    """A bias well inside the regime, in standard deviations."""
    small, moderate = regime_edges(n)
    return {"zero": 0.0, "small": small / 2, "moderate": (small + moderate) / 2, "large": 2 * moderate}[regime]


@dataclass(frozen=True)
class Truth:
    """The ATE, the bias of tau_h, and the base estimates' asymptotic variances."""

    effect: float
    bias: float
    var_e: float
    var_h: float
    cov: float
    n: int  # independent units in the experiment

    @property
    def limit(self) -> BaseEstimates:
        """The base estimates without their noise."""
        tau_h = self.effect + self.bias
        return BaseEstimates.single(tau_e=self.effect, tau_h=tau_h, var_e=self.var_e, var_h=self.var_h, cov=self.cov)

    @property
    def bias_sd(self) -> float:
        """The standard deviation of the estimated bias."""
        return sqrt(self.var_e + self.var_h - 2 * self.cov)

    @property
    def theta(self) -> float:
        """The size of the bias, in those standard deviations."""
        return abs(self.bias) / self.bias_sd

    @property
    def regime(self) -> Regime:
        """Zero bias counts as small, as in the paper's figure."""
        small, moderate = regime_edges(self.n)
        if self.theta <= small:
            return "small"
        return "moderate" if self.theta <= moderate else "large"

    @property
    def efficiency_bound(self) -> float:
        """The least variance at zero bias, which SPE attains."""
        return self.var_e - (self.var_e - self.cov) ** 2 / self.bias_sd**2

    def score(self, output: Estimate | Array) -> StandardScores:
        """The standard scores and, for an estimate that has one, its `weight`."""
        scores = StandardScores(output, self.effect)
        if isinstance(output, Estimate) and output.weight is not None:
            scores["weight"] = output.weight
        return scores
