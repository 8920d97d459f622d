"""How an estimate's error departs from a normal one of known variance, and what that does to its interval.

Two things matter in small or skewed samples. The variance is itself estimated, which degrees of freedom allow for.
And it moves with the mean: an arm that misses its rare large values has both a low mean and a low variance.
"""

from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from sim.arrays import Array

_LARGEST_DF = 1e12  # stands for infinity, where t is z
_ABOVE_ZERO = 1e-300
# The shares of the variance's slope that the two sides of an interval follow. All of it would overcorrect: Edgeworth's
# expansion asks for three quarters at 95%. The side that skew shortens faces the estimate's heavy tail, and takes less.
# Both were chosen by simulation, as about the narrowest that keep each tail near 2.5% or below.
_LONG_SIDE = 0.8
_SHORT_SIDE = 0.5
_SHORTEST_SIDE = 0.6  # as a share of Student's: the variance cannot fall in a straight line for long
_USUAL_TAIL = 0.025


@dataclass(frozen=True, kw_only=True)
class Shape:
    """If the truth lay d above the estimate, the estimate's variance would be se² + slope · d − bend · d²."""

    df: float | Array = inf
    slope: float | Array = 0.0
    bend: float | Array = 0.0
    shortest_side: float = _SHORTEST_SIDE

    @property
    def _damped_slope(self) -> Array:
        """Student's quantile would lengthen the skew's part of an interval twice over. This takes out one of them."""
        student = stdtrit(np.minimum(self.df, _LARGEST_DF), _USUAL_TAIL)
        return np.asarray(self.slope * ndtri(_USUAL_TAIL) / student)

    def reach(self, se: Array, z: float | Array) -> tuple[Array, Array]:
        """How far below and above the estimate an interval ends, if in large samples it is ± z · se.

        Each end solves d² = q² · variance(d), where Student's q leaves the same tail as z.
        """
        q = -stdtrit(np.minimum(self.df, _LARGEST_DF), ndtr(-z))

        def root(slope: float | Array, bend: float | Array) -> Array:
            damped = q**2 / (1 + q**2 * bend)
            centre = damped * slope / 2
            return np.asarray(centre + np.sqrt(centre**2 + damped * se**2))

        growth = abs(self._damped_slope)
        long = np.maximum(root(_LONG_SIDE * growth, self.bend), q * se)
        short = np.maximum(root(-_SHORT_SIDE * growth, 0.0), self.shortest_side * q * se)
        rises = np.greater(self.slope, 0)
        return np.where(rises, short, long), np.where(rises, long, short)

    def normal_score(self, se: Array, distance: Array) -> Array:
        """The z at which the interval ends `distance` above the estimate: the inverse of `reach`."""
        growth = self._damped_slope * distance
        on_long_side = np.maximum(_LONG_SIDE * growth - self.bend * distance**2, 0)
        variance = se**2 + np.where(growth > 0, on_long_side, _SHORT_SIDE * growth)
        q = abs(distance) / np.sqrt(np.maximum(variance, (self.shortest_side * se) ** 2 + _ABOVE_ZERO))
        return np.asarray(-ndtri(stdtr(np.minimum(self.df, _LARGEST_DF), -q)))


@dataclass(frozen=True, kw_only=True)
class MeanErrors:
    """What the outcomes' noise does to the means of the treated, the controls and the history.

    Each array has the shape (3, replications), in that order.
    """

    variance: Array  # the part of a mean's variance that is due to the noise, as estimated
    unit_variance: Array  # the same if the noise had variance 1: for a plain mean, 1 / rows
    df: Array  # the degrees of freedom of `variance`
    skew: Array  # how fast the noise's variance grows with the mean: its third moment over its second
    two_valued: Array  # (replications,): whether the outcome is binary, so that its variance is p (1 − p)


@dataclass(frozen=True, kw_only=True)
class EffectErrors:
    """The means' errors, and how they enter the two base estimates. Each array is (3, replications)."""

    means: MeanErrors
    gradient_e: Array  # of tau_e in the three means
    gradient_h: Array  # of tau_h
    curvature: Array  # the estimand's second derivative in each mean, over its first

    def shape(self, weight: Array, most_df: float | Array) -> Shape:
        """The shape of weight · tau_e + (1 − weight) · tau_h."""
        means = self.means
        gradient = weight * self.gradient_e + (1 - weight) * self.gradient_h
        expected_shares = _shares(gradient**2 * means.unit_variance)
        observed_shares = _shares(gradient**2 * means.variance)

        # Satterthwaite's formula. A small arm whose variance is low by chance would seem not to matter, so take the
        # lesser of what the observed variances give (Welch) and what equal noise would (Bell and McCaffrey).
        inverse_df = np.maximum(*((shares**2 / means.df).sum(axis=0) for shares in (expected_shares, observed_shares)))

        # A move of d in the effect moves each mean by d · its share / its gradient.
        growth = means.unit_variance * means.skew + 2 * self.curvature * means.variance
        return Shape(
            df=np.minimum(1 / np.maximum(inverse_df, 1 / _LARGEST_DF), most_df),
            slope=(expected_shares * gradient * growth).sum(axis=0),
            bend=np.where(means.two_valued, (expected_shares**2 * means.unit_variance).sum(axis=0), 0),
            # A logarithm's variance rises again on both sides, as either arm's mean nears 0, so neither is cut short.
            shortest_side=1.0 if self.curvature.any() else _SHORTEST_SIDE,
        )


def _shares(parts: Array) -> Array:
    return np.asarray(parts / (parts.sum(axis=0) + _ABOVE_ZERO))
