"""Simulated experiments on which a single weight, or a linear model, is not the best that one can do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, inf, isfinite
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.ate.combining.risk import normal_grid
from sim.ate.single.samples import Samples
from sim.ate.single.trial import Trial
from sim.ate.truth import Truth
from sim.errors import require
from sim.estimates import Estimate

BiasShape = Literal["constant", "piecewise", "sign", "linear", "cosine", "quadratic", "absolute"]
_SHAPES: dict[BiasShape, Callable[[Array], Array]] = {
    "constant": np.ones_like,
    "piecewise": lambda s: np.heaviside(s, 0.5),
    "sign": np.sign,
    "linear": np.positive,
    "cosine": lambda s: np.cos(2 * s),
    "quadratic": np.square,
    "absolute": np.abs,
}

# Karlsson et al.'s mean outcome: the coefficients of x and of x².
_LINEAR = np.array([0.5, 1, -0.5, 1, -0.5, 0, 0, 0, 0, 0])
_QUADRATIC = np.array([-0.25, -1, -0.5, -1, -0.5, 0.5, 0.5, 0.5, 0.5, 0.5])
_FEWEST_ROWS = 2 * (len(_LINEAR) + 2)


@dataclass(frozen=True)
class UnevenTrial:
    """Li et al.'s `Trial`, with a bias that varies from row to row: a row of the history is lower by shift · f(s).

    Args:
        n, history_ratio, effect: As in `Trial`.
        shift: The size of the bias.
        shape: f(s). It is 1 if "constant", 0 below s = 0 and 1 above if "piecewise", and otherwise the "sign" of s,
            s ("linear"), cos 2s ("cosine"), s² ("quadratic") or |s| ("absolute").
        biased_share: The chance that a row of the history is biased at all. Nothing in the data marks those rows.

    Example:
        >>> round(UnevenTrial(shift=2, shape="piecewise", biased_share=0.3).truth.bias, 3)
        0.3
    """

    n: int = 48
    history_ratio: float = 1
    effect: float = 1.0
    shift: float = 0.0
    shape: BiasShape = "linear"
    biased_share: float = 1.0

    def __post_init__(self) -> None:
        require(self.shape in _SHAPES, "shape", self.shape, f"one of {', '.join(_SHAPES)}")
        require(0 <= self.biased_share <= 1, "biased_share", self.biased_share, "from 0 to 1")
        require(isfinite(self.truth.bias), "shift", self.shift, "finite")

    @cached_property
    def _unbiased(self) -> Trial:
        return Trial(n=self.n, history_ratio=self.history_ratio, effect=self.effect)

    @property
    def replication_bytes(self) -> int:
        """Roughly the memory that one replication needs."""
        return 2 * self._unbiased.replication_bytes

    @cached_property
    def truth(self) -> Truth:
        """The effect and the mean bias. The variances are those of the efficient scores, with every model right."""
        nodes, masses = normal_grid(0.002)
        lowered = self.shift * _SHAPES[self.shape](nodes)
        mean, mean_square = float(lowered @ masses), float(lowered**2 @ masses)
        share, unbiased = self.biased_share, self._unbiased
        through_covariate = share**2 * (mean_square - mean**2) / self.n
        through_chance = share * (1 - share) * mean_square / unbiased.history_rows
        var_h = unbiased.truth.var_h + through_covariate + through_chance
        return replace(unbiased.truth, bias=share * mean, var_h=var_h)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Samples, Truth]:
        """Draw `size` replications, and give the truth that they share."""
        data, _ = self._unbiased.sample(rng, size)
        is_biased = rng.random(data.history_outcome.shape) < self.biased_share
        lowered = np.where(is_biased, self.shift * _SHAPES[self.shape](data.history_covariates[:, 0]), 0)
        return replace(data, history_outcome=data.history_outcome - lowered), self.truth

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The `StandardScores` of an estimator's output and, if it has one, its `weight`."""
        return truth.score(output)


@dataclass(frozen=True)
class CurvedTrial:
    """Karlsson et al.'s (2024) design, in which ten covariates explain most of the outcome, but not linearly.

    The covariates are standard normal, the noise has variance 1, and half of the rows are treated. The mean outcome is

        x1/2 + x2 − x3/2 + x4 − x5/2 − x1²/4 − x2² − x3²/2 − x4² − x5²/2 + (x6² + … + x10²) / 2

    Args:
        n, history_rows: The rows of the experiment, and of the history.
        effect: The true effect.
        shift: How much lower the history's outcomes are, which is the history's bias.
        covariate_shift: The mean of each covariate in the history.

    Example:
        >>> data, truth = CurvedTrial(n=50, shift=5).sample(np.random.default_rng(0), 3)
        >>> data.covariates.shape, truth.bias
        ((3, 10, 50), 5)
    """

    n: int = 50
    history_rows: int = 200
    effect: float = 1.0
    shift: float = 0.0
    covariate_shift: float = 0.0

    def __post_init__(self) -> None:
        require(self.n >= _FEWEST_ROWS, "n", self.n, f"at least {_FEWEST_ROWS}, to fit both arms")
        require(self.history_rows >= _FEWEST_ROWS, "history_rows", self.history_rows, f"at least {_FEWEST_ROWS}")
        require(abs(self.shift) < inf, "shift", self.shift, "finite")
        require(abs(self.covariate_shift) <= 3, "covariate_shift", self.covariate_shift, "from -3 to 3")

    @property
    def replication_bytes(self) -> int:
        """Roughly the memory that one replication needs, with a model learned from the history."""
        return 200 * len(_LINEAR) * (self.n + self.history_rows)

    @cached_property
    def truth(self) -> Truth:
        """The effect and the bias. The variances are those of the efficient scores, with every model right."""
        of_arm = 2 / self.n
        of_history = exp(len(_LINEAR) * self.covariate_shift**2) / self.history_rows
        return Truth(
            effect=self.effect, bias=self.shift, var_e=2 * of_arm, var_h=of_arm + of_history, cov=of_arm, n=self.n
        )

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Samples, Truth]:
        """Draw `size` replications, and give the truth that they share."""

        def untreated(covariates: Array) -> Array:
            mean = _LINEAR @ covariates + _QUADRATIC @ covariates**2
            return np.asarray(mean + rng.standard_normal(mean.shape))

        covariates = rng.standard_normal((size, len(_LINEAR), self.n))
        history = rng.standard_normal((size, len(_LINEAR), self.history_rows)) + self.covariate_shift
        treated = np.tile(np.arange(self.n) % 2 == 1, (size, 1))  # the rows are exchangeable, so this is at random
        samples = Samples(
            covariates=covariates,
            treated=treated,
            outcome=untreated(covariates) + self.effect * treated,
            history_covariates=history,
            history_outcome=untreated(history) - self.shift,
            propensity=0.5,
        )
        return samples, self.truth

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The `StandardScores` of an estimator's output and, if it has one, its `weight`."""
        return truth.score(output)
