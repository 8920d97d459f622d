"""The paper's simulation of an experiment with historical controls, and ways to make it harder."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, inf, isfinite, sqrt
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.ate.recipe import Recipe
from sim.ate.single.samples import Samples
from sim.ate.truth import Regime, Truth, typical_bias
from sim.errors import InputError, require
from sim.estimates import Estimate
from sim.noise import Noise, Tails

_BASELINE = 10  # the history's mean outcome
_HISTORY_SD = 2.0  # of its noise


@dataclass(frozen=True)
class Trial:
    """Li et al.'s simulated experiment with historical controls, and ways to make it harder.

    For a treatment a, a standard normal covariate s and noise ε, the outcome is

        in the experiment:  r = 10 + shift + effect · a + s + (2 + noise_gap) ε
        in the history:     r = 10 + s + 2 ε

    Args:
        n: The experiment's rows.
        history_ratio: The history's rows over the experiment's.
        noise_gap: How much noisier the experiment is.
        shift: The bias of tau_h.
        shift_sd: The same in standard deviations of its estimate, in place of `shift`.
        regime: "zero", "small", "moderate" or "large": that regime's typical bias, in place of either.
        effect: The true effect.
        covariates: How many there are. s is their sum over √covariates.
        assignment: Whether rows alternate between the arms, or are assigned at random.
        confounding: Random assignment treats with probability expit(confounding · s).
        propensity: What the estimators are given: nothing, the true chances, or ½.
        covariate_shift: The mean of s in the history.
        nonlinearity: Adds this times s |s|, which the linear models miss.
        tails, df: The noise's distribution: see `sim.noise.Noise`.
        cluster_size: The number of rows that are assigned together.
        cluster_share: The share of their noise's variance that they have in common.
        event_rate: Makes r 0 or 1, with mean event_rate · (1 + tanh(s) / 2) in the history.

    Example:
        >>> data, truth = Trial(n=48, history_ratio=2, shift=0.3).sample(np.random.default_rng(0), 5)
        >>> data.outcome.shape, data.history_outcome.shape
        ((5, 48), (5, 96))
        >>> truth.effect, truth.bias, truth.regime
        (1.0, 0.3, 'small')
    """

    n: int = 48
    history_ratio: float = 1
    noise_gap: float = 0
    shift: float = 0.0
    shift_sd: float | None = None
    regime: Regime | None = None
    effect: float = 1.0
    covariates: int = 1
    assignment: Literal["alternating", "random"] = "alternating"
    confounding: float = 0.0
    propensity: Literal["fitted", "known", "half"] = "fitted"
    covariate_shift: float = 0.0
    nonlinearity: float = 0.0
    tails: Tails = "gaussian"
    df: float = 3.0
    cluster_size: int = 1
    cluster_share: float = 0.3
    event_rate: float | None = None

    def __post_init__(self) -> None:
        require(self.covariates >= 1, "covariates", self.covariates, "at least 1")
        require(self.cluster_size >= 1, "cluster_size", self.cluster_size, "at least 1")
        fewest = max(2 * (self.covariates + 2), 4 * self.cluster_size)
        require(self.n >= fewest, "n", self.n, f"at least {fewest}, to fit both arms")
        enough = fewest / 2 <= self.history_ratio * self.n < inf
        require(enough, "history_ratio", self.history_ratio, f"large enough for {fewest // 2} rows of history")
        require(-2 < self.noise_gap < inf, "noise_gap", self.noise_gap, "finite and above -2")
        require(0 <= self.cluster_share < 1, "cluster_share", self.cluster_share, "at least 0 and below 1")
        for name in ("confounding", "covariate_shift"):
            require(abs(getattr(self, name)) <= 10, name, getattr(self, name), "from -10 to 10")
        rows_at_random = self.assignment == "random" and self.cluster_size == 1
        require(
            rows_at_random or not self.confounding,
            "confounding",
            self.confounding,
            "0 unless rows are assigned at random",
        )
        biases_given = [bool(self.shift), self.shift_sd is not None, self.regime is not None]
        if sum(biases_given) > 1:
            raise InputError(
                "shift, shift_sd and regime each set the bias: give one; drop a swept one with '~problem.shift'"
            )
        Noise(self.tails, df=self.df)  # it checks them
        if self.event_rate is not None:
            self._check_events(self.event_rate)
        require(isfinite(self.truth.bias), "shift", self.truth.bias, "finite")

    def _check_events(self, rate: float) -> None:
        """The history's chances run from a half to three halves of the rate, and each arm adds to them."""
        require(0 < rate < 2 / 3, "event_rate", rate, "between 0 and 2/3")
        added = np.array([0, self.effect]) + self.truth.bias
        valid = rate / 2 + added.min() >= 0 and 3 * rate / 2 + added.max() <= 1
        require(valid, "effect", self.effect, "such that, with the shift, all event rates are from 0 to 1")
        require(self.cluster_size == 1, "cluster_size", self.cluster_size, "1 for a binary outcome")

    @property
    def history_rows(self) -> int:
        """N, the history's rows."""
        return round(self.history_ratio * self.n)

    @property
    def replication_bytes(self) -> int:
        """Roughly the memory that one replication needs."""
        return 8 * (self.n + self.history_rows) * (2 * self.covariates + 12)

    @cached_property
    def truth(self) -> Truth:
        """The effect and the bias. The variances are those of the efficient scores, with every working model right."""
        variance = (_HISTORY_SD + self.noise_gap) ** 2
        history_variance = _HISTORY_SD**2
        if self.event_rate is not None:
            variance = history_variance = self.event_rate * (1 - self.event_rate)
        design_effect = 1 + (self.cluster_size - 1) * self.cluster_share
        mean_inverse_propensity = 1 + exp(self.confounding**2 / 2)
        mean_squared_ratio = exp(self.covariate_shift**2)
        of_arm = design_effect * variance * mean_inverse_propensity / self.n
        of_history = design_effect * history_variance * mean_squared_ratio / self.history_rows
        truth = Truth(
            effect=self.effect, bias=self.shift, var_e=2 * of_arm, var_h=of_arm + of_history, cov=of_arm, n=self.n
        )
        theta = self.shift_sd if self.regime is None else typical_bias(self.regime, self.n)
        return truth if theta is None else replace(truth, bias=theta * truth.bias_sd)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Samples, Truth]:
        """Draw `size` replications, and give the truth that they share."""
        covariates = rng.standard_normal((size, self.covariates, self.n))
        history = rng.standard_normal((size, self.covariates, self.history_rows))
        if self.covariate_shift:
            history += self.covariate_shift / sqrt(self.covariates)
        clusters = np.arange(self.n) // self.cluster_size
        chance: Array | float = 0.5
        if self.assignment == "alternating":
            treated = np.tile(clusters % 2 == 1, (size, 1))
        else:
            chance = 1 / (1 + np.exp(-self.confounding * self._signal(covariates)))
            treated = rng.random((size, self.n))[:, clusters] < chance
        added = self.truth.bias + self.effect * treated
        outcome = self._outcome(rng, covariates, added=added, sigma=_HISTORY_SD + self.noise_gap)
        samples = Samples(
            covariates=covariates,
            treated=treated,
            outcome=outcome,
            history_covariates=history,
            history_outcome=self._outcome(rng, history, added=0.0, sigma=_HISTORY_SD),
            propensity={"fitted": None, "known": chance, "half": 0.5}[self.propensity],
        )
        if self.cluster_size > 1:
            later = clusters[-1] + 1 + np.arange(self.history_rows) // self.cluster_size
            samples = replace(samples, clusters=clusters, history_clusters=later)
        return samples, self.truth

    def _signal(self, covariates: Array) -> Array:
        return covariates[:, 0] if self.covariates == 1 else covariates.sum(axis=1) / sqrt(self.covariates)

    def _outcome(self, rng: np.random.Generator, covariates: Array, added: Array | float, sigma: float) -> Array:
        s = self._signal(covariates)
        if self.event_rate is not None:
            return (rng.random(s.shape) < self.event_rate * (1 + np.tanh(s) / 2) + added).astype(float)
        noise = Noise(self.tails, sigma, self.df)
        outcome = noise(rng, s.shape)
        if self.cluster_size > 1:
            clusters = np.arange(s.shape[1]) // self.cluster_size
            shared = noise(rng, (len(s), clusters[-1] + 1))[:, clusters]
            outcome = sqrt(1 - self.cluster_share) * outcome + sqrt(self.cluster_share) * shared
        if self.nonlinearity:
            outcome += self.nonlinearity * s * abs(s)
        outcome += s
        outcome += _BASELINE + added
        return outcome

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The errors of an estimator's output: see `Truth.score`."""
        return truth.score(output)

    def compile(self) -> None:
        """Compile the kernels, so that workers find them in the cache."""
        data, _ = Trial().sample(np.random.default_rng(0), 1)
        data.base(Recipe())


@dataclass(frozen=True)
class PowerTrial(Trial):
    """A trial scored by whether its interval excludes zero."""

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """Whether each interval excludes zero, and its width."""
        if not isinstance(output, Estimate):
            raise TypeError("power needs an interval: return a sim.ate.Estimate")
        return truth.score(output).led_by("rejection")
