"""The blend's weights: one regression of held-out rewards on what each learner predicted for them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares, lsq_linear
from scipy.special import expit

from sim.arrays import Array
from sim.policy.learners.ordering import on_grid

_PRIOR_SD = 0.5  # of a learner's weight
# Until the log shows otherwise, an action that the logger avoided is taken to be somewhat worse.
_TRUST_PRIOR_MEAN, _TRUST_PRIOR_SD = 0.1, 0.3
_DOUBT = 4.0  # the squared t statistic below which no difference between contexts is believed
_PENALTY = 0.01
_CLEAR = 0.75  # the credence from which a curve is tried
_CURVE_EVIDENCE = 10.0  # the fall in the squared errors, over their variance, that a curve must bring
_LEAST_WEIGHT = 0.02  # a learner with less is not worth its time
_LEAST_NOISE = 0.05
_ROUNDING = 2.0**-12


@dataclass(frozen=True)
class Terms:
    """What is known of each held-out row without its reward."""

    mean: Array  # (rows,): the logged action's mean reward
    own: Array  # (rows, learners): each learner's prediction for that action
    common: Array  # (rows, learners): its mean over the actions, or what the context does whichever is taken
    habits: Array  # (rows, terms): how usual the action was at that context

    def at(self, rows: Array) -> "Terms":
        """Those of some of the rows."""
        return Terms(**{name: values[rows] for name, values in vars(self).items()})


class Curve(NamedTuple):
    """A logistic curve from `low` to `low + span`. Its slope is 1 at its middle, where the score is `middle`."""

    low: float
    span: float
    middle: float

    def __call__(self, scores: Array) -> Array:
        """The expected rewards."""
        return np.asarray(self.low + self.span * expit(4 * (scores - self.middle) / self.span))


@dataclass(frozen=True)
class Weights:
    """One for each of the `Terms`. Their weighted sum is a score.

    None is negative: a prediction that leaves out a row leans away from that row's reward, and so would betray it.
    """

    mean: float
    own: Array
    common: Array
    habits: Array
    curve: Curve | None  # from the score to the reward, if rewards level off at both ends; otherwise they are equal
    noise: float  # the standard deviation of the remaining error
    credence: float  # from 0 to 1: how clear it was that the learners tell the actions apart

    @classmethod
    def fitted(cls, terms: Terms, rewards: Array) -> Self:
        """Least squares. The learners' weights are then lowered, to 0 unless the evidence for them is clear."""
        problem = _Problem(terms)
        own, others = problem.own, np.concatenate([problem.common, problem.habits])
        deviations = rewards - terms.mean

        weights = problem.solve(np.concatenate([own, others]), deviations, _spread(deviations))
        errors = deviations - problem.design @ weights
        credence = _credence(terms.own @ weights[own], problem.design[:, others], errors)
        weights[own] *= credence
        weights[own[weights[own] < _LEAST_WEIGHT]] = 0
        weights[others] = problem.solve(others, deviations - terms.own @ weights[own], _spread(errors))
        noise = _spread(deviations - problem.design @ weights)

        mean_weight, curve = 1.0, None
        if credence > _CLEAR:
            curved = problem.solve_curved(weights, rewards, noise)
            if len(rewards) * (1 - (curved.noise / noise) ** 2) > _CURVE_EVIDENCE:
                mean_weight, weights, curve, noise = curved
        of_learners = np.concatenate([own, problem.common])
        weights[of_learners[weights[of_learners] < _LEAST_WEIGHT]] = 0
        weights = on_grid(weights, _ROUNDING)
        return cls(
            mean=mean_weight,
            own=weights[own],
            common=weights[problem.common],
            habits=weights[problem.habits],
            curve=curve,
            noise=noise,
            credence=credence,
        )

    def reward(self, scores: Array) -> Array:
        """The expected reward at each score."""
        return scores if self.curve is None else self.curve(scores)


class _Curved(NamedTuple):
    mean_weight: float
    weights: Array
    curve: Curve
    noise: float


class _Problem:
    """The terms side by side, with a normal prior for the weight of each."""

    def __init__(self, terms: Terms) -> None:
        self.mean = terms.mean
        self.design = np.hstack([terms.own, terms.common, terms.habits])
        learners, columns = terms.own.shape[1], self.design.shape[1]
        self.own, self.common, self.habits = np.split(np.arange(columns), [learners, 2 * learners])
        self.prior_mean, self.prior_sd = np.zeros(columns), np.full(columns, _PRIOR_SD)
        self.prior_mean[self.habits] = _TRUST_PRIOR_MEAN
        self.prior_sd[self.habits] = _TRUST_PRIOR_SD

    def solve(self, free: Array, response: Array, noise: float) -> Array:
        """The most probable weights of the `free` terms."""
        design = np.vstack([self.design[:, free] / noise, np.diag(1 / self.prior_sd[free])])
        observed = np.concatenate([response / noise, (self.prior_mean / self.prior_sd)[free]])
        solution = lsq_linear(design, observed, bounds=(0, np.inf), method="bvls")
        return np.asarray(solution.x.clip(0))  # it may round below 0

    def solve_curved(self, start: Array, rewards: Array, noise: float) -> _Curved:
        """The same for all terms and the arms' means together, when the reward is a `Curve` of the score."""
        design = np.column_stack([self.mean, self.design])
        prior_mean, prior_sd = np.append(1, self.prior_mean), np.append(_PRIOR_SD, self.prior_sd)
        count = len(prior_mean)

        def errors(parameters: Array) -> Array:
            weights, curve = parameters[:count], Curve(*parameters[count:])
            return np.concatenate([(curve(design @ weights) - rewards) / noise, (weights - prior_mean) / prior_sd])

        def slopes(parameters: Array) -> Array:
            weights, curve = parameters[:count], Curve(*parameters[count:])
            position = (design @ weights - curve.middle) / curve.span
            height = expit(4 * position)
            rise = 4 * height * (1 - height)
            of_rewards = np.column_stack([design * rise[:, None], np.ones(len(rise)), height - rise * position, -rise])
            return np.vstack([of_rewards / noise, np.eye(count, len(parameters)) / prior_sd[:, None]])

        low, high = np.quantile(rewards, [0.02, 0.98])
        first = Curve(low=low, span=max(high - low, 1), middle=(low + high) / 2)
        least = [*np.zeros(count), *Curve(low=-np.inf, span=_LEAST_NOISE, middle=-np.inf)]
        found = least_squares(errors, [1, *start, *first], slopes, (least, np.inf), ftol=1e-5, max_nfev=25)
        mean_weight, *weights = on_grid(found.x[:count], _ROUNDING)
        curve = Curve(*on_grid(found.x[count:], _ROUNDING))
        return _Curved(mean_weight, np.array(weights), curve, noise=_spread(noise * found.fun[: len(rewards)]))


def _spread(errors: Array) -> float:
    """One more error, as large as the rewards' own spread, keeps a short log modest."""
    return max(float(np.sqrt((errors @ errors + 1) / (len(errors) + 1))), _LEAST_NOISE)


def _credence(blend: Array, others: Array, errors: Array) -> float:
    """1 − doubt / t², or 0, where t is the blend's robust t statistic beside the other terms."""
    if not blend.any():
        return 0.0
    # The penalty keeps tiny differences between the other terms from explaining the blend away.
    penalty = _PENALTY * (blend @ blend) * np.eye(others.shape[1])
    news = blend - others @ np.linalg.solve(others.T @ others + penalty, others.T @ blend)
    variance = np.sum((news * errors) ** 2) / (news @ news) ** 2
    return float(max(1 - _DOUBT * variance, 0))
