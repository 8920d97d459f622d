"""An exact test: assign the experiment's treatment again, and see how often the estimate is as large.

If the treatment changes nobody's outcome, every assignment that the design allows would have given the same outcomes.
So the test is exact for any statistic, whatever the history's bias (Zhu, Yang and Wang 2025).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sim.arrays import Array
from sim.ate.single.samples import Samples
from sim.errors import InputError, argument

_CELLS = 2_000_000  # of covariates and outcomes, in one batch of assignments
_TIE = 1e-9  # of the statistic: a smaller difference is rounding error


def randomisation_p_value(
    data: Samples, statistic: Callable[[Samples], Array], draws: int, rng: np.random.Generator
) -> float:
    """The share of assignments, the real one included, whose statistic is at least as far from 0 as the real one's.

    `data` is a batch of one. A statistic that an assignment leaves undefined counts as far.
    """
    shuffle = _shuffler(data)
    observed = abs(statistic(data)[0])
    cells = (data.n + data.history_outcome.shape[1]) * (data.covariates.shape[1] + 1)
    batch = max(_CELLS // cells, 1)
    as_far = 1
    for done in range(0, draws, batch):
        shuffled = _with_assignments(data, shuffle(rng, min(batch, draws - done)))
        as_far += int(np.count_nonzero(~(abs(statistic(shuffled)) < observed * (1 - _TIE))))
    return as_far / (draws + 1)


def _shuffler(data: Samples) -> Callable[[np.random.Generator, int], Array]:
    """A function that draws assignments like the real one.

    Clusters that each have one arm move whole; otherwise rows move within their clusters. Either way, units swap
    arms only with others of the same stated propensity.
    """
    treated = data.treated[0]
    unit_of = np.arange(data.n)
    strata = np.zeros((data.n, 2))
    if data.propensity is not None:
        strata[:, 0] = np.ravel(data.propensity)
    if data.clusters is not None:
        if np.intersect1d(data.clusters[treated], data.clusters[~treated]).size:
            strata[:, 1] = data.clusters
        else:
            unit_of = data.clusters
    _, first_rows, unit_of = np.unique(unit_of, return_index=True, return_inverse=True)
    _, stratum = np.unique(strata[first_rows], axis=0, return_inverse=True)
    arms, stratum = treated[first_rows], stratum.ravel()
    if not np.intersect1d(stratum[arms], stratum[~arms]).size:
        raise InputError(
            f"{argument('randomisations')} swaps the arms of rows that share a {argument('propensity')}, but no "
            "treated row shares one with a control; leave out one of the two"
        )
    by_stratum = np.argsort(stratum, kind="stable")

    def shuffle(rng: np.random.Generator, size: int) -> Array:
        shuffled = np.empty((size, len(arms)), bool)
        shuffled[:, by_stratum] = arms[np.argsort(stratum + rng.random(shuffled.shape), axis=1)]
        return shuffled.take(unit_of, axis=1)

    return shuffle


def _with_assignments(data: Samples, treated: Array) -> Samples:
    """The same rows, once for each assignment."""
    names = "covariates", "outcome", "history_covariates", "history_outcome"
    repeated = {name: np.repeat(getattr(data, name), len(treated), axis=0) for name in names}
    return replace(data, treated=treated, **repeated)  # type: ignore[arg-type]
