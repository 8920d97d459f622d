"""The paper's simulation of an experiment with historical controls, and ways to make it harder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, expm1, inf, isfinite, sqrt
from typing import Literal

import numpy as np
from scipy.special import logit, ndtr, ndtri

from sim.arrays import Array
from sim.ate.recipe import Recipe
from sim.ate.single.samples import Samples
from sim.ate.truth import Regime, Truth, typical_bias
from sim.errors import InputError, require
from sim.estimates import Estimate
from sim.noise import Noise, Tails

_Draw = Callable[[np.random.Generator, tuple[int, ...]], Array]
_BASELINE = 10  # the history's mean outcome
_HISTORY_SD = 2.0  # of its noise
_LEVEL_SD = 2.0  # roughly, of what the levels of a categorical covariate add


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
        shift: How much lower the history's outcomes are than the controls', which is the history's bias.
        shift_sd: The same in standard deviations of its estimate, in place of `shift`.
        regime: "zero", "small", "moderate" or "large": that regime's typical bias, in place of either.
        effect: The true effect.
        covariates: The number of covariates. s is their sum, divided by the square root of that number.
        assignment: Rows take turns ("alternating"), each is assigned at "random", or a fixed number are drawn
            ("complete").
        confounding: Random assignment adds confounding · s to the log odds of treatment.
        propensity: What the estimators are given: nothing, the true chances, or ½.
        covariate_shift: The mean of s in the history.
        nonlinearity: Adds this times s |s|, which the linear models miss.
        tails, df: The noise's distribution: see `sim.noise.Noise`.
        cluster_size: The number of rows that are assigned together.
        cluster_share: The share of their noise's variance that they have in common.
        event_rate: Makes r 0 or 1, with mean event_rate · (1 + tanh(s) / 2) in the history. The
            effect and the shift add to that chance, and s matters less if it would take one outside 0 to 1.
        treated_share: The share of rows, or of clusters, that is treated.
        skew: Makes ε log-normal, with this standard deviation of its log. With `event_rate`, each event has such an
            amount, of mean 1, so that r is mostly 0, like revenue.
        cluster_spread: Makes the experiment's clusters uneven: the standard deviation of the log of their sizes.
        levels: Adds a categorical covariate with this many levels, of which the kth has a share in proportion to 1 / k.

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
    assignment: Literal["alternating", "random", "complete"] = "alternating"
    confounding: float = 0.0
    propensity: Literal["fitted", "known", "half"] = "fitted"
    covariate_shift: float = 0.0
    nonlinearity: float = 0.0
    tails: Tails = "gaussian"
    df: float = 3.0
    cluster_size: int = 1
    cluster_share: float = 0.3
    event_rate: float | None = None
    treated_share: float = 0.5
    skew: float = 0.0
    cluster_spread: float = 0.0
    levels: int = 1

    def __post_init__(self) -> None:
        require(self.covariates >= 1, "covariates", self.covariates, "at least 1")
        require(self.cluster_size >= 1, "cluster_size", self.cluster_size, "at least 1")
        require(self.levels >= 1, "levels", self.levels, "at least 1")
        fewest = max(2 * (self._columns + 2), 4 * self.cluster_size)
        require(self.n >= fewest, "n", self.n, f"at least {fewest}, to fit both arms")
        enough = fewest / 2 <= self.history_ratio * self.n < inf
        require(enough, "history_ratio", self.history_ratio, f"large enough for {fewest // 2} rows of history")
        require(-2 < self.noise_gap < inf, "noise_gap", self.noise_gap, "finite and above -2")
        require(0 <= self.cluster_share < 1, "cluster_share", self.cluster_share, "at least 0 and below 1")
        for name in ("confounding", "covariate_shift"):
            require(abs(getattr(self, name)) <= 10, name, getattr(self, name), "from -10 to 10")
        for name in ("skew", "cluster_spread"):
            require(0 <= getattr(self, name) <= 3, name, getattr(self, name), "from 0 to 3")
        require(not self.skew or self.tails == "gaussian", "skew", self.skew, "0 unless the tails are gaussian")
        is_clustered = self.cluster_size > 1
        require(is_clustered or not self.cluster_spread, "cluster_spread", self.cluster_spread, "0 without clusters")
        in_smaller_arm = min(self.treated_share, 1 - self.treated_share) * (self._clusters[-1] + 1)
        require(in_smaller_arm >= 2, "treated_share", self.treated_share, "such that each arm has 2 rows or clusters")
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
            require(0 < self.event_rate < 1, "event_rate", self.event_rate, "between 0 and 1")
            valid = self._swing(self.event_rate) >= 0
            require(valid, "effect", self.effect, "such that, with the shift, both arms' event rates are from 0 to 1")
        require(isfinite(self.truth.bias), "shift", self.truth.bias, "finite")

    def _swing(self, rate: float) -> float:
        """The most that s adds to an event's chance, or takes from it: half the rate, if every group has room."""
        rates = rate + np.array([0, self.truth.bias, self.truth.bias + self.effect])
        return float(min(rate / 2, rates.min(), 1 - rates.max()))

    @property
    def _columns(self) -> int:
        return self.covariates + self.levels - 1

    @cached_property
    def _clusters(self) -> Array:
        """The cluster of each of the experiment's rows. Uneven sizes follow a log-normal's quantiles."""
        even = np.arange(self.n) // self.cluster_size
        if not self.cluster_spread:
            return even
        count = even[-1] + 1
        shares = np.exp(self.cluster_spread * ndtri((np.arange(count) + 0.5) / count))
        ends = np.round(np.cumsum(shares) / shares.sum() * (self.n - count)).astype(int)
        return np.repeat(np.arange(count), 1 + np.diff(ends, prepend=0))

    @property
    def history_rows(self) -> int:
        """N, the history's rows."""
        return round(self.history_ratio * self.n)

    @property
    def replication_bytes(self) -> int:
        """Roughly the memory that one replication needs."""
        return 8 * (self.n + self.history_rows) * (3 * self._columns + 24)

    @cached_property
    def truth(self) -> Truth:
        """The effect and the bias. The variances are those of the efficient scores, with every working model right."""
        variance = (_HISTORY_SD + self.noise_gap) ** 2
        history_variance = _HISTORY_SD**2
        if self.event_rate is not None:
            variance = history_variance = self.event_rate * (exp(self.skew**2) - self.event_rate)
        design_effect = history_design_effect = 1 + (self.cluster_size - 1) * self.cluster_share
        if self.cluster_spread:
            sizes = np.bincount(self._clusters)
            design_effect = 1 + (float(sizes @ sizes) / self.n - 1) * self.cluster_share
        odds = self.treated_share / (1 - self.treated_share)
        spread_of_odds = exp(self.confounding**2 / 2)
        of_treated = design_effect * variance * (1 + spread_of_odds / odds) / self.n
        of_controls = design_effect * variance * (1 + spread_of_odds * odds) / self.n
        mean_squared_ratio = exp(self.covariate_shift**2)
        of_history = history_design_effect * history_variance * mean_squared_ratio / self.history_rows
        truth = Truth(
            effect=self.effect,
            bias=self.shift,
            var_e=of_treated + of_controls,
            var_h=of_treated + of_history,
            cov=of_treated,
            n=self.n,
        )
        theta = self.shift_sd if self.regime is None else typical_bias(self.regime, self.n)
        return truth if theta is None else replace(truth, bias=theta * truth.bias_sd)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Samples, Truth]:
        """Draw `size` replications, and give the truth that they share."""
        covariates = rng.standard_normal((size, self.covariates, self.n))
        history = rng.standard_normal((size, self.covariates, self.history_rows))
        if self.covariate_shift:
            history += self.covariate_shift / sqrt(self.covariates)
        treated, chance = self._assign(rng, covariates)
        covariates, signal = self._with_levels(rng, covariates)
        history, history_signal = self._with_levels(rng, history)
        history_clusters = np.arange(self.history_rows) // self.cluster_size
        added = self.truth.bias + self.effect * treated
        samples = Samples(
            covariates=covariates,
            treated=treated,
            outcome=self._outcome(rng, signal, self._clusters, added=added, sigma=_HISTORY_SD + self.noise_gap),
            history_covariates=history,
            history_outcome=self._outcome(rng, history_signal, history_clusters, added=0.0, sigma=_HISTORY_SD),
            propensity={"fitted": None, "known": chance, "half": 0.5}[self.propensity],
        )
        if self.cluster_size > 1:
            later = self._clusters[-1] + 1 + history_clusters
            samples = replace(samples, clusters=self._clusters, history_clusters=later)
        return samples, self.truth

    def _assign(self, rng: np.random.Generator, covariates: Array) -> tuple[Array, Array | float]:
        """Whether each row is treated, and its chance of that."""
        size, clusters = len(covariates), self._clusters
        if self.assignment == "random":
            chance = 1 / (1 + np.exp(-self.confounding * self._signal(covariates) - logit(self.treated_share)))
            return rng.random((size, self.n))[:, clusters] < chance, chance
        treated_so_far = np.floor(np.round(np.arange(clusters[-1] + 2) * self.treated_share, 9))
        arms = np.tile(np.diff(treated_so_far) > 0, (size, 1))
        if self.assignment == "complete":
            arms = rng.permuted(arms, axis=1)
        return arms.take(clusters, axis=1), self.treated_share

    def _signal(self, covariates: Array) -> Array:
        return covariates[:, 0] if self.covariates == 1 else covariates.sum(axis=1) / sqrt(self.covariates)

    def _with_levels(self, rng: np.random.Generator, covariates: Array) -> tuple[Array, Array]:
        """The covariates with an indicator for each level but the first, and s with what the levels add."""
        signal = self._signal(covariates)
        if self.levels == 1:
            return covariates, signal
        ranks = np.arange(1, self.levels + 1)
        level = rng.choice(ranks, signal.shape, p=(1 / ranks) / (1 / ranks).sum())
        indicators = level[:, None] == ranks[1:, None]
        added = _LEVEL_SD * sqrt(2) * np.sin(2 * ranks)  # in no order, so that no level stands in for the next
        return np.concatenate([covariates, indicators], axis=1), signal + added[level - 1]

    def _outcome(
        self, rng: np.random.Generator, s: Array, clusters: Array, added: Array | float, sigma: float
    ) -> Array:
        if self.event_rate is not None:
            return self._events(rng, self.event_rate + self._swing(self.event_rate) * np.tanh(s) + added, clusters)
        outcome = self._clustered(rng, self._noise(sigma), s.shape, clusters)
        if self.nonlinearity:
            outcome += self.nonlinearity * s * abs(s)
        outcome += s
        outcome += _BASELINE + added
        return outcome

    def _events(self, rng: np.random.Generator, chance: Array, clusters: Array) -> Array:
        """In clusters, an event comes when a normal variable that they partly share is low enough."""
        if self.cluster_size == 1:
            uniform = rng.random(chance.shape)
        else:
            uniform = ndtr(self._clustered(rng, Noise(), chance.shape, clusters))
        outcome = (uniform < chance).astype(float)
        if self.skew:
            events = outcome > 0
            outcome[events] = self._amounts(rng, (int(events.sum()),))
        return outcome

    def _amounts(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Log-normal, with mean 1."""
        return np.asarray(np.exp(self.skew * rng.standard_normal(shape) - self.skew**2 / 2))

    def _noise(self, sigma: float) -> _Draw:
        if not self.skew:
            return Noise(self.tails, sigma, self.df)
        return lambda rng, shape: (self._amounts(rng, shape) - 1) * (sigma / sqrt(expm1(self.skew**2)))

    def _clustered(self, rng: np.random.Generator, draw: _Draw, shape: tuple[int, ...], clusters: Array) -> Array:
        """Noise of which the rows of a cluster have a part in common."""
        noise = draw(rng, shape)
        if self.cluster_size == 1:
            return noise
        shared = draw(rng, (shape[0], clusters[-1] + 1))[:, clusters]
        return np.asarray(sqrt(1 - self.cluster_share) * noise + sqrt(self.cluster_share) * shared)

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The `StandardScores` of an estimator's output and, if it has one, its `weight`."""
        return truth.score(output)

    def compile(self) -> None:
        """Compile the kernels, so that workers find them in the cache."""
        data, _ = Trial().sample(np.random.default_rng(0), 1)
        data.base(Recipe())


@dataclass(frozen=True)
class PowerTrial(Trial):
    """A `Trial` whose headline metric is `rejection`, the share of intervals that exclude zero.

    It takes the same arguments.

    Example:
        >>> from sim.ate import Fixed, Weighted
        >>> trial = PowerTrial(n=130, effect=1)
        >>> data, truth = trial.sample(np.random.default_rng(0), 1000)
        >>> print(trial.score(Weighted(Fixed())(data), truth)["rejection"].mean().round(1))
        0.8
    """

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """Whether each interval excludes zero, and its width."""
        if not isinstance(output, Estimate):
            raise TypeError("power needs an interval: return a sim.ate.Estimate")
        return truth.score(output).led_by("rejection")
