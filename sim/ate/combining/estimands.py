"""Estimands: how the arms' means make an effect. Rules and intervals see only the base estimates that result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from sim.arrays import Array, read_only
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.means import CONTROL, HISTORY, TREATED, ArmMeans
from sim.ate.combining.shape import EffectErrors

Estimand = Callable[[ArmMeans], BaseEstimates]
_ROUNDING = 1e-12  # of the means: an arm without events has a mean this near 0


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """A function of a treated and an untreated mean, with its derivative in each."""

    value: Array
    by_treated: Array | float
    by_untreated: Array | float
    treated_curvature: Array | float = 0.0  # the second derivative over the first
    untreated_curvature: Array | float = 0.0


def delta_method(means: ArmMeans, contrast: Callable[[Array, Array], Contrast]) -> BaseEstimates:
    """Contrast the treated with the controls (tau_e) and with the history (tau_h), with first-order variances."""
    contrasts = {CONTROL: contrast(means.treated, means.control), HISTORY: contrast(means.treated, means.history)}

    def covariance(first_arm: int, second_arm: int) -> Array:
        first, second = contrasts[first_arm], contrasts[second_arm]
        return np.asarray(
            first.by_treated * second.by_treated * means.covariance[:, TREATED, TREATED]
            + first.by_treated * second.by_untreated * means.covariance[:, TREATED, second_arm]
            + first.by_untreated * second.by_treated * means.covariance[:, first_arm, TREATED]
            + first.by_untreated * second.by_untreated * means.covariance[:, first_arm, second_arm]
        )

    # Rounding can take a variance of 0 below 0.
    return BaseEstimates(
        tau_e=read_only(contrasts[CONTROL].value),
        tau_h=read_only(contrasts[HISTORY].value),
        var_e=read_only(np.maximum(covariance(CONTROL, CONTROL), 0)),
        var_h=read_only(np.maximum(covariance(HISTORY, HISTORY), 0)),
        cov=read_only(covariance(CONTROL, HISTORY)),
        df=means.df,
        overlap=means.overlap,
        errors=_effect_errors(means, contrasts[CONTROL], contrasts[HISTORY]),
    )


def _effect_errors(means: ArmMeans, with_control: Contrast, with_history: Contrast) -> EffectErrors | None:
    if means.errors is None:
        return None

    def by_mean(*rows: Array | float) -> Array:
        return np.stack([np.broadcast_to(row, means.treated.shape) for row in rows])

    return EffectErrors(
        means=means.errors,
        gradient_e=by_mean(with_control.by_treated, with_control.by_untreated, 0.0),
        gradient_h=by_mean(with_history.by_treated, 0.0, with_history.by_untreated),
        curvature=by_mean(
            with_control.treated_curvature, with_control.untreated_curvature, with_history.untreated_curvature
        ),
    )


def difference(means: ArmMeans) -> BaseEstimates:
    """The average treatment effect: the treated mean less the untreated one.

    Args:
        means: The arms' estimated means.

    Returns:
        The effect against the experiment's controls and against the history, with their covariance.

    Example:
        >>> from sim.ate import Fixed, Trial, Weighted
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)
        >>> print(Weighted(Fixed(), estimand=difference)(data).estimate.mean().round(1))
        1.0
    """

    def contrast(treated: Array, untreated: Array) -> Contrast:
        return Contrast(value=treated - untreated, by_treated=1.0, by_untreated=-1.0)

    return delta_method(means, contrast)


def log_ratio(means: ArmMeans) -> BaseEstimates:
    """The log of the treated mean over the untreated one: of a risk ratio, or of 1 + the relative lift.

    Args:
        means: The arms' estimated means. If an arm's is not positive, the result is NaN.

    Returns:
        The effect against the experiment's controls and against the history, with their covariance.

    Example:
        >>> from sim.ate import Fixed, Trial, Weighted
        >>> data, truth = Trial(n=2000, effect=1).sample(np.random.default_rng(0), 100)  # means of 11 and 10
        >>> print(np.exp(Weighted(Fixed(), estimand=log_ratio)(data).estimate.mean()).round(1))
        1.1
    """

    def contrast(treated: Array, untreated: Array) -> Contrast:
        return Contrast(
            value=np.log(treated) - np.log(untreated),
            by_treated=1 / treated,
            by_untreated=-1 / untreated,
            treated_curvature=-1 / treated,
            untreated_curvature=-1 / untreated,
        )

    return delta_method(_within(means, 0, np.inf), contrast)


def log_odds_ratio(means: ArmMeans) -> BaseEstimates:
    """The log of the odds of an event if all were treated, over the odds if none were.

    Args:
        means: The arms' estimated means. If an arm's is not between 0 and 1, the result is NaN.

    Returns:
        The effect against the experiment's controls and against the history, with their covariance.

    Example:
        >>> from sim.ate import Fixed, Trial, Weighted
        >>> data, truth = Trial(n=2000, event_rate=0.2, effect=0.3).sample(np.random.default_rng(0), 100)
        >>> print(np.exp(Weighted(Fixed(), estimand=log_odds_ratio)(data).estimate.mean()).round())
        4.0
    """

    def contrast(treated: Array, untreated: Array) -> Contrast:
        of_treated = treated * (1 - treated)
        of_untreated = untreated * (1 - untreated)
        return Contrast(
            value=logit(treated) - logit(untreated),
            by_treated=1 / of_treated,
            by_untreated=-1 / of_untreated,
            treated_curvature=(2 * treated - 1) / of_treated,
            untreated_curvature=(2 * untreated - 1) / of_untreated,
        )

    return delta_method(_within(means, 0, 1), contrast)


def _within(means: ArmMeans, low: float, high: float) -> ArmMeans:
    """Keep the means where a logarithm can take them: an arm outside gives NaN, and a history outside is not used."""
    margin = _ROUNDING * (abs(means.treated) + abs(means.control))

    def inside(mean: Array) -> Array:
        return np.asarray((low + margin < mean) & (mean < high - margin))

    control = np.where(inside(means.control), means.control, np.nan)
    return replace(
        means,
        treated=np.where(inside(means.treated), means.treated, np.nan),
        control=control,
        history=np.where(inside(means.history), means.history, control),
        overlap=means.overlap & inside(means.history),
    )
