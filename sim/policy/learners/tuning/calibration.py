"""Choosing the tuned rule's constants, by predicting logged rewards from the other rows.

The ratio of `lipschitz` to `noise`, which sets the bandwidths, minimises the prediction error. One
regression of the reward on what the other rows say then gives the `Coefficients`. Rewards are standardised.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sim.arrays import Array
from sim.policy.learners.nearby import Nearby
from sim.policy.learners.ordering import ArmRows, spaced
from sim.policy.learners.tuning.smoother import HABIT_ROWS, Readings, Smoother, familiarity, joined
from sim.policy.search.local import Constants

_SAMPLE, _ARM_SAMPLE = 4000, 200  # rows that are predicted, in all and at least for each arm
_FIRST_RATIO, _LEAST_RATIO, _MOST_RATIO = 0.5, 2**-6, 2**8
_PATIENCE = 4  # the error is nearly unimodal, but noisy: look this many times past the best ratio
_SLOPES = 3  # that the regression fits, beside its intercept
_LEAST_NOISE = 1e-3
_INFORMATIVE = 0.5  # a noise below this leaves most of the rewards explained
_DIGITS = 9  # of the noise, so that rounding cannot decide between two ratios


class Coefficients(NamedTuple):
    """reward ≈ intercept + mean + inner · inner + outer · outer + trust · familiarity − pessimism · width."""

    intercept: float
    inner: float  # the weights of the smaller and the larger ball, which cancel much of the bias
    outer: float
    trust: float  # how far rewards fall short where the logger seldom took the action
    pessimism: float  # how far they fall short for each unit of width


_PRIOR_MEAN = Coefficients(intercept=0, inner=0, outer=0, trust=0, pessimism=0.75)
_PRIOR_SD = Coefficients(intercept=10, inner=1, outer=1, trust=0.3, pessimism=0.25)
# Some pessimism must stay: the best of several noisy estimates is too high even if none is biased.
_LEAST = Coefficients(intercept=-np.inf, inner=-np.inf, outer=-np.inf, trust=0, pessimism=0.4)


@dataclass(frozen=True)
class Calibration:
    """A smoother, the standard deviation of its prediction errors, and how to combine its readings."""

    smoother: Smoother
    noise: float
    coefficients: Coefficients
    error: float = 1.0  # `noise`, and what the pessimism adds to it: the ratio minimises this

    def constants(self, reward_sd: float) -> Constants:
        """The width's constants in the rewards' own units."""
        noise = self.noise * reward_sd
        return Constants(self.smoother.beta, lipschitz=self.smoother.ratio * noise, noise=noise)

    def corrected_mean(self, readings: Readings) -> Array:
        """The narrowest ball's mean, less the bias that the smaller and the larger ball show."""
        inner, outer = self.coefficients.inner, self.coefficients.outer
        return np.asarray(readings.mean + inner * readings.inner + outer * readings.outer)


def calibrate(nearby: Nearby, by_arm: Mapping[int, ArmRows], beta: float, *, with_habits: bool = True) -> Calibration:
    """The calibration that predicts best, `with_habits` of the logger or without.

    If no arm has two rows, nothing can be predicted, and it is the prior's.
    """
    untuned = Smoother(nearby.means.searches, nearby.means.penalty(1.0), ratio=1.0, beta=beta)
    sample = _sample(by_arm)
    if not sample:
        return Calibration(untuned, noise=1.0, coefficients=_PRIOR_MEAN)
    rewards = np.concatenate([rows.rewards for rows in sample.values()])
    familiar = np.zeros(len(rewards))
    if with_habits:
        familiar = np.concatenate([_left_out_familiarity(nearby, arm, rows.points) for arm, rows in sample.items()])

    def attempt(ratio: float) -> Calibration:
        smoother = replace(untuned, ratio=ratio).coarsened(by_arm, dim=nearby.points.shape[1])
        readings = joined([smoother.read(arm, rows.points, left_out=rows.rewards) for arm, rows in sample.items()])
        errors = rewards - readings.mean
        terms = np.column_stack([np.ones(len(errors)), readings.inner, readings.outer, familiar])
        noise = _residual_sd(terms, errors)
        terms = np.column_stack([terms, -noise * readings.width])
        coefficients = _posterior_mean(terms, errors, noise)
        # Once the balls hold a row each, a larger ratio leaves `noise` as it is, while the width swamps the estimate.
        # That does harm only where the estimates know much.
        error = noise
        if with_habits and noise < _INFORMATIVE:
            error += (1 - noise / _INFORMATIVE) * max(float(np.std(errors - terms @ coefficients)) - noise, 0)
        return Calibration(smoother, round(noise, _DIGITS), coefficients, error=round(error, _DIGITS))

    best = attempt(_FIRST_RATIO)
    for factor in (2.0, 0.5):
        ratio = _FIRST_RATIO * factor
        while _LEAST_RATIO <= ratio <= _MOST_RATIO and 1 / _PATIENCE <= ratio / best.smoother.ratio <= _PATIENCE:
            tried = attempt(ratio)
            if tried.error < best.error:
                best = tried
            ratio *= factor
    return best


def _sample(by_arm: Mapping[int, ArmRows]) -> dict[int, ArmRows]:
    """The rows to predict, from the arms that have another row to predict them with."""
    rows = sum(logged.size for logged in by_arm.values())
    return {
        arm: logged.take(spaced(logged.size, max(_SAMPLE * logged.size / rows, _ARM_SAMPLE)))
        for arm, logged in by_arm.items()
        if logged.size > 1
    }


def _left_out_familiarity(nearby: Nearby, arm: int, points: Array) -> Array:
    nearest = nearby.neighbours.nearest(points, HABIT_ROWS + 1)
    return familiarity(nearby.means, arm, points, nearest, leave_out=True)


def _residual_sd(terms: Array, response: Array) -> float:
    """After least squares. One more residual, as large as the rewards' own spread, keeps a short log modest."""
    slopes, *_ = np.linalg.lstsq(terms, response)
    residual = response - terms @ slopes
    variance = (residual @ residual + 1) / max(len(response) - _SLOPES, 1)
    return max(float(np.sqrt(variance)), _LEAST_NOISE)


def _posterior_mean(terms: Array, response: Array, noise: float) -> Coefficients:
    """Ridge regression towards the normal priors, within the bounds."""
    from scipy.optimize import lsq_linear

    prior_mean, prior_sd = np.array(_PRIOR_MEAN), np.array(_PRIOR_SD)
    design = np.vstack([terms / noise, np.diag(1 / prior_sd)])
    observed = np.concatenate([response / noise, prior_mean / prior_sd])
    solution = lsq_linear(design, observed, bounds=(_LEAST, np.inf), method="bvls")
    return Coefficients._make(solution.x.tolist())
