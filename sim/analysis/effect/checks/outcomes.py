"""Refuse outcomes from which the effect cannot be estimated."""

import numpy as np

from sim.analysis.effect.frames import Pair
from sim.analysis.effect.scales import SCALES, EstimandName
from sim.ate.combining.estimands import difference
from sim.ate.combining.means import CONTROL, TREATED, ArmMeans
from sim.errors import InputError, argument

_ROUNDING = 1e-12  # a relative difference this small is rounding error
_TELLING_VALUES = 15  # two samples that agree in so many distinct outcomes do not agree by chance


def refuse_same_rows(pair: Pair) -> None:
    """The history is the experiment again, or its controls are."""
    history = pair.history_outcome
    for own in (pair.outcome[~pair.treated], pair.outcome):
        if len(own) != len(history) or not np.array_equal(np.sort(own), np.sort(history)):
            continue
        same_arms = pair.treated_in_history == pair.treated.sum() and np.array_equal(own, history)
        if same_arms or len(np.unique(own)) >= _TELLING_VALUES:
            raise InputError(
                f"{pair.history.source} holds the same rows as {pair.experiment.source}, which would count the "
                "controls twice; the history must be other, earlier rows"
            )


def refuse_exact_fit(pair: Pair, means: ArmMeans) -> None:
    """The difference of the arms has no variance beyond rounding error, in the fits or in the subtraction."""
    covariance = means.covariance[0]
    of_fits = _ROUNDING**2 * pair.outcome.var()
    of_subtraction = _ROUNDING * (covariance[TREATED, TREATED] + covariance[CONTROL, CONTROL])
    if not difference(means).var_e[0] > of_fits + of_subtraction:
        raise InputError(
            f"the treatment and the covariates determine {pair.roles.outcome!r} exactly; leave out what repeats it"
        )


def refuse_undefined_ratio(pair: Pair, means: ArmMeans, estimand: EstimandName) -> None:
    """A ratio needs both arms' means above 0, and an odds ratio needs them below 1 too."""
    if not SCALES[estimand].is_ratio:
        return
    name, asked = pair.roles.outcome, argument("estimand", estimand)
    most = 1 if estimand == "odds_ratio" else np.inf
    if estimand == "odds_ratio":
        for table in (pair.experiment, pair.history):
            values = table.numbers(name)
            if (outside := values[(values < 0) | (values > 1)]).size:
                raise InputError(
                    f"{table.source}: {asked} needs an outcome from 0 to 1, but {name!r} has the value {outside[0]:g}; "
                    f"code events as 1 and the rest as 0, or use {argument('estimand', 'ratio')}"
                )
    outcome = pair.experiment.numbers(name)
    for arm, rows, adjusted in (("treated", pair.treated, means.treated), ("control", ~pair.treated, means.control)):
        for mean, how in ((outcome[rows].mean(), ""), (adjusted[0], " after adjusting for the covariates")):
            if not 0 < mean < most:
                raise InputError(
                    f"{pair.experiment.source}: the {arm} arm's mean of {name!r} is {mean:.3g}{how}, so {asked} has no "
                    f"finite logarithm to estimate; use {argument('estimand', 'difference')}, whose interval holds here"
                )
