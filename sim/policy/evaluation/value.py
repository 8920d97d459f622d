"""A policy's mean reward, by doubly robust estimation on logged rows that its learner has not seen.

With m the fitted reward, π the policy, e the logger's chance and q the density ratio of a population to the log:

    value = the population's mean of m(x, π) + the log's mean of q · 1{a = π} (r − m(x, π)) / e
"""

from dataclasses import dataclass
from functools import cached_property
from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from sim.arrays import Array
from sim.policy.assessment import Assessment

_FOLDS = 10  # the best single action for each is chosen on the others
_WAVERING = 2  # once for the covariances between rows, and once for the bias of having tuned on the same rows
_PREDICTABLE = (0.5, 0.7)  # its likeliest action's mean chance, over which a logger comes to look deterministic


@dataclass(frozen=True)
class Value:
    """Mean rewards in one population, net of costs, each with its standard error. Too short a log leaves them NaN.

    Attributes:
        policy, policy_se: Under the learned policy.
        logger, logger_se: Under the logger.
        gain, gain_se: The policy's less the logger's.
        single_action: The best action to give to everyone who may have it.
        single, single_se: The mean reward under that action.
        gain_over_single, gain_over_single_se: The policy's less that action's.
        rows: The number of logged rows behind these estimates, each of which was held out of its own fit.
        untried: The share of the population whose action was never logged in their context. They count as no gain.
    """

    policy: float = nan
    policy_se: float = nan
    logger: float = nan
    logger_se: float = nan
    gain: float = nan
    gain_se: float = nan
    single_action: Any = None
    single: float = nan
    single_se: float = nan
    gain_over_single: float = nan
    gain_over_single_se: float = nan
    rows: int = 0
    untried: float = 0.0


@dataclass(frozen=True)
class Assessed:
    """Some rows, with all that is believed of every action there."""

    assessment: Assessment  # (rows, arms), net of costs
    chances: Array  # (rows, arms): the logger's, as fitted
    pessimism: float
    least_chance: float  # an action with less is untried
    restrained: Array | None = None  # (rows, arms): estimates for valuing, if those that decide may extrapolate

    @property
    def estimate(self) -> Array:
        """What each action is taken to earn."""
        return self.assessment.estimate if self.restrained is None else self.restrained

    @cached_property
    def chosen(self) -> Array:
        """The policy's actions."""
        return self.assessment.choose(self.pessimism)

    @cached_property
    def expected(self) -> Array:
        """The estimate of what the logger earns."""
        return np.asarray(np.average(self.estimate, weights=self.chances, axis=1))

    def untried(self, actions: Array) -> Array:
        """Where the logger all but never takes the given action."""
        return np.asarray(_each(self.chances, actions) < self.least_chance)

    def direct(self, actions: Array) -> Array:
        """The estimates of the given actions. An untried one is taken to earn what the logger does."""
        return np.where(self.untried(actions), self.expected, _each(self.estimate, actions))

    def first_allowed(self, merits: Array) -> Array:
        """The action with the most merit that each row may get. The rows take turns among `merits` (folds, arms)."""
        merit = merits[np.arange(len(self.chances)) % len(merits)]
        return np.asarray(np.where(np.isfinite(self.assessment.width), merit, -np.inf).argmax(axis=1))


@dataclass(frozen=True)
class Evidence:
    """Held-out rows of the log, and what happened in them. The arrays are (rows,)."""

    assessed: Assessed
    actions: Array
    rewards: Array  # net of costs
    propensity: Array  # the chance of the logged action: recorded, or else fitted
    as_delivered: Array  # the actions of a policy that is nearer to the delivered one, and has seen a little of the row
    trust: float | None = None  # the model's, if the chances are fitted and not recorded

    @cached_property
    def errors(self) -> Array:
        """Each reward less its estimate."""
        return np.asarray(self.rewards - _each(self.assessed.assessment.estimate, self.actions))

    def weights(self, actions: Array) -> Array:
        """1{a = π} / e, for the policy that takes these actions."""
        counts = (actions == self.actions) & ~self.assessed.untried(actions)
        return np.where(counts, 1 / self.propensity, 0)

    def corrections(self, actions: Array) -> Array:
        """What each row says of the error in `Assessed.direct`."""
        as_logger = self.rewards - self.assessed.expected
        return np.where(self.assessed.untried(actions), as_logger, self.weights(actions) * self.errors)


@dataclass(frozen=True)
class Targets:
    """The targets as a population."""

    assessed: Assessed
    ratio: Array  # (held-out rows,): the density ratio, with a mean of 1
    outside: float  # the share of the targets that no logged row is near
    spread: float  # the standard deviation of a target's true mean reward around its estimate


class _Scores(NamedTuple):
    """The two parts of a value, row by row."""

    direct: Array  # (the population's rows,)
    corrections: Array  # (held-out rows,)
    untried: float

    def less(self, other: "_Scores") -> "_Scores":
        return _Scores(self.direct - other.direct, self.corrections - other.corrections, self.untried + other.untried)


def estimate_value(evidence: Evidence, targets: Targets | None = None) -> Value:
    """The value in the targets' population, or without them, in the log's. `single_action` is an arm."""
    held = evidence.assessed
    population = targets.assessed if targets else held
    ratio = targets.ratio if targets else np.ones(len(evidence.rewards))

    def scores(in_population: Array, in_log: Array) -> _Scores:
        untried = float(population.untried(in_population).mean())
        return _Scores(population.direct(in_population), evidence.corrections(in_log), untried)

    def mean(scores: _Scores) -> float:
        return float(scores.direct.mean() + np.mean(ratio * scores.corrections))

    def summary(scores: _Scores, more_variance: float = 0.0) -> tuple[float, float]:
        if targets:
            centred = scores.corrections - np.mean(ratio * scores.corrections)
            variance = _variance_of_mean(scores.direct) + _variance_of_mean(ratio * centred)
        else:
            variance = _variance_of_mean(scores.direct + scores.corrections)
        # Where the log cannot speak, the estimates may all be off by as much as rewards vary.
        unknown = min(scores.untried + (targets.outside if targets else 0), 1) * evidence.rewards.std()
        return mean(scores), sqrt(variance + more_variance + unknown**2)

    offered = np.asarray(np.isfinite(population.assessment.width).any(axis=0))
    merits, overall = _single_merits(evidence, ratio, offered)
    policy = scores(population.chosen, held.chosen)
    single = scores(population.first_allowed(merits), held.first_allowed(merits))
    logger = _Scores(population.expected, evidence.rewards - held.expected, untried=0.0)

    # Near a tie, a fold that flatters an action turns the other folds against it, so that cross-validation errs
    # low. A choice that has seen the row errs high. Half of the difference counts as a further standard error.
    seen_policy = scores(population.chosen if targets else evidence.as_delivered, evidence.as_delivered)
    seen_single = scores(population.first_allowed(overall[None]), held.first_allowed(overall[None]))
    policy_doubt = (mean(seen_policy.less(policy)) / 2) ** 2 + _WAVERING * _wavering_variance(evidence, ratio)
    policy_doubt += _weight_doubt(evidence, population, ratio) ** 2
    single_doubt = (mean(seen_single.less(single)) / 2) ** 2
    own_variance = targets.spread**2 / len(population.chosen) if targets else 0.0

    policy_mean, policy_se = summary(policy, policy_doubt + own_variance)
    logger_mean, logger_se = summary(logger)
    single_mean, single_se = summary(single, single_doubt)
    gain, gain_se = summary(policy.less(logger), policy_doubt)
    gain_over_single, gain_over_single_se = summary(policy.less(single), policy_doubt + single_doubt)
    if targets and np.array_equal(population.chosen, population.first_allowed(overall[None])):
        # The two are one rule on these targets, however they differ on the logged rows.
        single_mean, single_se = policy_mean, policy_se
        gain_over_single = gain_over_single_se = 0.0
    return Value(
        policy=policy_mean,
        policy_se=policy_se,
        logger=logger_mean,
        logger_se=logger_se,
        gain=gain,
        gain_se=gain_se,
        single_action=int(overall.argmax()),
        single=single_mean,
        single_se=single_se,
        gain_over_single=gain_over_single,
        gain_over_single_se=gain_over_single_se,
        rows=len(evidence.rewards),
        untried=policy.untried,
    )


def _single_merits(evidence: Evidence, ratio: Array, offered: Array) -> tuple[Array, Array]:
    """The merits by which `first_allowed` gives the best single action: (folds, arms) without each fold, and (arms,).

    A single action goes to everyone who may have it, and the others get their allowed action that earns most in all.
    The best is the one with which all of them together earn most. It must be among the `offered` (arms,).
    """
    held, rows = evidence.assessed, np.arange(len(ratio))
    scores = held.assessment.estimate.copy()
    scores[rows, evidence.actions] += evidence.weights(evidence.actions) * evidence.errors
    merits = _sums_without_each_fold(scores, ratio)

    otherwise = _each(scores, held.first_allowed(merits[:_FOLDS]))
    within_limits = np.where(np.isfinite(held.assessment.width), scores, otherwise[:, None])
    earned = np.where(offered, _sums_without_each_fold(within_limits, ratio), -np.inf)
    merits[np.arange(len(merits)), earned.argmax(axis=1)] = np.inf
    return merits[:_FOLDS], merits[_FOLDS]


def _sums_without_each_fold(scores: Array, ratio: Array) -> Array:
    """The weighted sum of each arm's scores, (folds + 1, arms). The last row leaves out nothing."""
    by_fold = np.array([ratio[fold::_FOLDS] @ scores[fold::_FOLDS] for fold in range(_FOLDS)])
    total = by_fold.sum(axis=0)
    return np.vstack([total - by_fold, total])


def _wavering_variance(evidence: Evidence, ratio: Array) -> float:
    """A bound on what the rows' covariances add, since each helps to choose the action on which another is scored.

    It is the variance that the scores would have if the log were drawn again and only the choices changed.
    """
    assessment = evidence.assessed.assessment
    own = assessment.take(evidence.actions)
    others_width = assessment.width.copy()
    others_width[np.arange(len(others_width)), evidence.actions] = np.inf
    others = Assessment(assessment.estimate, others_width)
    rival = others.take(others.choose(0))
    scale = np.hypot(own.width, rival.width)
    close = np.isfinite(scale) & (scale > 0) & (own.estimate != rival.estimate)  # an exact tie always goes one way
    wins = ndtr((own.estimate - rival.estimate)[close] / scale[close])
    corrections = (ratio * evidence.weights(evidence.actions) * evidence.errors)[close]
    return float(np.sum(wins * (1 - wins) * corrections**2) / len(ratio) ** 2)


def _weight_doubt(evidence: Evidence, population: Assessed, ratio: Array) -> float:
    """A standard error for what the inverse chances fail to correct, where the logger was nearly deterministic."""
    if evidence.trust is not None:
        # What looks like chance in a logger may be knowledge. Its worth is then about that of its known habits.
        usual = float(population.chances.max(axis=1).mean())
        suspicion = float(np.interp(usual, _PREDICTABLE, [0, 1]))
        return suspicion * evidence.trust * (1 - usual) / 2
    # The weights have a mean of 1. If they fall short by far more than usual, some rare choices were never seen.
    chosen = evidence.assessed.chosen
    weights = ratio * (evidence.weights(chosen) + evidence.assessed.untried(chosen))
    shortfall = 1 - weights.mean() - 2 * sqrt(_variance_of_mean(weights - ratio))
    return float(max(shortfall, 0) * evidence.rewards.std())


def _each(values: Array, actions: Array) -> Array:
    """Each row's value for its own action."""
    return np.asarray(values[np.arange(len(actions)), actions])


def _variance_of_mean(values: Array) -> float:
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else 0.0
