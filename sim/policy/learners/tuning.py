"""NW-LCB with everything chosen from the log, by predicting each logged reward from the other rows.

1. Contexts are standardised and weighted by relevance (`sim.policy.learners.metric`).
2. The ratio of `lipschitz` to `noise`, which sets the bandwidths, minimises the prediction error.
3. One regression of the reward on what the other rows say then gives the rest:
   - the weights of a smaller and a larger concentric ball, which cancel much of the ball's bias;
   - the `trust` in the logger: how far rewards fall short where it seldom took the action;
   - the `pessimism`: how far they fall short for each unit of width.

A logger that knows nothing gets no trust, so it is not copied. Rows are put in an order that depends on
their values alone, so nothing depends on the rows' order, the actions' names or the units.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from sim.arrays import Array
from sim.policy.learners.metric import column_weights, spaced
from sim.policy.search.line import Line
from sim.policy.search.local import Constants, LocalFit, LocalMeans, Neighbours, penalties, spread
from sim.policy.search.space import Space

_RADII = (0.65, 1.6)  # of the two further balls, over the bandwidth
_FEWEST_ROWS = 5  # with fewer, nothing can tell an arm's luck or a typing error from its worth
_NEIGHBOURS = 20  # rows that show the logger's local choice
_SAMPLE, _ARM_SAMPLE = 4000, 200  # rows that are predicted, in all and at least for each arm
_LONG_LOG, _STEPS = 20_000, 5  # from this many rows, merge on a grid with this many steps in a radius, or more
_GRID = 2.0**-26  # standardised values are rounded to this, so that a change of units changes no tie
# Normal priors of the intercept, the two balls' weights, the trust and the pessimism.
_PRIOR_MEAN, _PRIOR_SD = np.array([0, 0, 0, 0, 0.75]), np.array([10, 1, 1, 0.3, 0.25])
# Some pessimism must stay: the best of several noisy estimates is too high even if none is biased.
_LEAST = [-np.inf, -np.inf, -np.inf, 0, 0.4]


@dataclass(frozen=True)
class Scaling:
    """x ↦ (x − centre) · factor, column by column."""

    centre: Array
    factor: Array

    @classmethod
    def standardising(cls, values: Array) -> "Scaling":
        """To mean 0, variance 1 and positive skew. A constant column goes to 0."""
        columns = np.ascontiguousarray((values - values[0]).T)
        centred = columns - (offset := columns.mean(axis=1))[:, None]
        squares = centred * centred
        scale, skew = np.sqrt(squares.mean(axis=1)), np.vecdot(squares, centred) / len(values)
        return cls(values[0] + offset, np.where(skew < -1e-9 * scale**3, -1, 1) / np.where(scale > 0, scale, np.inf))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.centre) * self.factor)

    def rounded(self, values: Array) -> Array:
        return np.asarray(np.rint(self(values) / _GRID) * _GRID)


@dataclass(frozen=True)
class _Smoother:
    """Concentric balls for one ratio of lipschitz to noise. With a `step`, contexts lie on a grid."""

    indexes: Sequence[Line | Space | None]
    penalty: Array
    ratio: float
    beta: float
    step: float = 0.0

    def balls(self, arm: int, targets: Array, own: Array | None = None) -> Array:
        """Rows: the ball's mean, each further ball's less that, the width over the noise, radius and count.

        With `own`, the targets are logged rows of this arm with those rewards, and each is left out.
        """
        index, left = self.indexes[arm], int(own is not None)
        assert index is not None
        penalty, taken = (self.penalty, 0.0) if own is None else (np.append(np.inf, self.penalty), own)
        targets = np.rint(targets / self.step) * self.step if self.step else targets
        radius, rows, total = index.narrowest(targets, penalty, self.ratio, self.beta)
        mean, further = (total - taken) / (rows - left), []
        for factor in _RADII:  # one row at the ball's mean stands in for an empty one
            others, total = index.balls(targets, factor * radius)
            further.append((total - taken + mean) / (others - left + 1) - mean)
        return np.array([mean, *further, self.ratio * radius**self.beta + penalty[rows], radius, rows - left])

    def coarsened(self, arms: Sequence[tuple[Array, Array]]) -> "_Smoother":
        """Where balls hold very many rows, merge those that are far closer together than a ball's radius."""
        dim = arms[0][0].shape[1]
        if dim == 1 or sum(len(y) for _, y in arms) < _LONG_LOG:
            return self
        radii, rows = np.hstack([self.balls(arm, x[spaced(len(x), 50)]) for arm, (x, _) in enumerate(arms) if len(x)])[
            -2:
        ]
        step = float(2 ** np.floor(np.log2(max(np.quantile(radii, 0.1) / _STEPS, _GRID))))
        if np.median(rows) < 8 * _STEPS**dim:
            return self
        return replace(self, indexes=[_merged(x, y, step) if len(y) else None for x, y in arms], step=step)


def _merged(x: Array, y: Array, step: float) -> Space:
    nodes = np.rint(x / step)
    hashes = _hashes(nodes.T.astype(np.int64))
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.append(True, np.diff(hashes[order]) != 0))
    return Space(nodes[order[starts]] * step, np.add.reduceat(y[order], starts), np.diff(starts, append=len(y)))


class Tuned:
    """Without `standardize`, the columns keep their relative scales."""

    def __init__(
        self, contexts: Array, actions: Array, rewards: Array, arms: int, *, beta: float = 1.0, standardize: bool = True
    ) -> None:
        self.scaling = Scaling.standardising(contexts)
        if not standardize:
            common = 1 / (contexts.std(axis=0).max() or 1)
            self.scaling = replace(self.scaling, factor=np.sign(self.scaling.factor) * common)
        self.origin, self.unit = float(rewards.mean()), float(rewards.std()) or 1.0
        x, y = self.scaling.rounded(contexts), np.rint((rewards - self.origin) / self.unit / _GRID) * _GRID
        by_arm = [(x.take(own, axis=0), y[own]) for own in _canonical_rows(x, y, actions, arms)]
        self.weights = column_weights(by_arm) if standardize else np.ones(x.shape[1])
        for weighted in (x, *(own for own, _ in by_arm)):
            weighted *= self.weights
        self.means, self.neighbours = LocalMeans(x, actions, y, arms), Neighbours(x)
        penalty = penalties(max(len(own) for _, own in by_arm) + 1, 1.0, self.means.log_rows)
        self.smoother = _Smoother(self.means.indexes, penalty, 1.0, beta)
        self.noise, self.coefficients = 1.0, _PRIOR_MEAN
        if any(len(own) > 1 for _, own in by_arm):
            self._calibrate(by_arm)

    def _familiarity(self, arm: int, targets: Array, near: tuple[Array, Array], left: int = 0) -> Array:
        """The log of the arm's share among the nearest rows: 0 where the logger always took it."""
        radius, rows = near
        share = (self.means.count(targets, np.full(len(targets), arm), radius) - left) / (rows - left)
        return np.asarray(np.log((share * _NEIGHBOURS + 1) / (_NEIGHBOURS + 1)))

    def _calibrate(self, by_arm: list[tuple[Array, Array]]) -> None:
        rows = sum(len(y) for _, y in by_arm)
        places = [spaced(len(y), max(_SAMPLE * len(y) / rows, _ARM_SAMPLE)) for _, y in by_arm]
        sample = [
            (arm, x[at], y[at]) for arm, ((x, y), at) in enumerate(zip(by_arm, places, strict=True)) if len(y) > 1
        ]
        rewards = np.concatenate([y for *_, y in sample])
        familiarity = np.concatenate(
            [self._familiarity(arm, x, self.neighbours.nearest(x, _NEIGHBOURS + 1), 1) for arm, x, _ in sample]
        )

        def attempt(ratio: float) -> tuple[float, _Smoother, Array]:
            smoother = replace(self.smoother, ratio=ratio).coarsened(by_arm)
            mean, inner, outer, width, *_ = np.hstack([smoother.balls(arm, x, y) for arm, x, y in sample])
            terms = np.column_stack([np.ones(len(mean)), inner, outer, familiarity])
            residual = rewards - mean - terms @ np.linalg.lstsq(terms, rewards - mean)[0]
            noise = max(float(np.sqrt((residual @ residual + 1) / max(len(mean) - 3, 1))), 1e-3)
            terms = np.column_stack([terms, -noise * width])
            return round(noise, 9), smoother, _posterior_mean(terms, rewards - mean, noise)

        best = attempt(0.5)
        for step in (2.0, 0.5):  # the error is close to unimodal, but noisy: look one step past a rise
            for power in count(1):
                ratio = 0.5 * step**power
                if not 2**-6 <= ratio <= 2**8 or max(ratio / best[1].ratio, best[1].ratio / ratio) > 4:
                    break
                best = min(best, attempt(ratio), key=lambda result: result[0])
        self.noise, self.smoother, self.coefficients = best

    @property
    def constants(self) -> Constants:
        """In the rewards' units, for distances between weighted standardised contexts."""
        return Constants(self.smoother.beta, self.smoother.ratio * self.noise * self.unit, self.noise * self.unit)

    @property
    def trust(self) -> float:
        """The fall in the estimate, in the rewards' units, from an action always taken nearby to one never."""
        return float(self.coefficients[3] * np.log(_NEIGHBOURS + 1) * self.unit)

    @property
    def pessimism(self) -> float:
        return float(self.coefficients[4])

    def place(self, targets: Array) -> Array:
        return np.asarray(self.scaling.rounded(targets) * self.weights)

    def fit(self, targets: Array, threads: int | None = 1, *, trusting: bool = True) -> LocalFit:
        x, shape = self.place(targets), (len(targets), len(self.means.indexes))
        estimate, width, radius, rows = (
            np.zeros(shape),
            np.full(shape, np.inf),
            np.zeros(shape),
            np.zeros(shape, np.int64),
        )
        _, inner_weight, outer_weight, trust, _ = self.coefficients
        trust, doubt = trust * trusting, 2 * self.noise**2 / max(1 - self.noise**2, 0.1)

        def fill(part: slice) -> None:
            near = self.neighbours.nearest(x[part], _NEIGHBOURS) if trust else None
            for arm in (arm for arm, index in enumerate(self.means.indexes) if index is not None):
                mean, inner, outer, width[part, arm], radius[part, arm], rows[part, arm] = self.smoother.balls(
                    arm, x[part]
                )
                estimate[part, arm] = mean + inner_weight * inner + outer_weight * outer
                # A few lucky rows prove little: what is above the mean reward is shrunk towards it.
                estimate[part, arm] -= np.maximum(estimate[part, arm], 0) * doubt / (doubt + rows[part, arm])
                if near is not None:
                    estimate[part, arm] += trust * self._familiarity(arm, x[part], near)

        spread(fill, len(x), threads)
        sizes = np.array([index.size if index else 0 for index in self.means.indexes])
        width[:, sizes < min(_FEWEST_ROWS, sizes.max())] = np.inf
        return LocalFit(self.origin + self.unit * estimate, self.unit * self.noise * width, radius, rows)


def _hashes(columns: Iterable[Array]) -> Array:
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = (hashes ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _canonical_rows(x: Array, y: Array, actions: Array, arms: int) -> list[Array]:
    """Each arm's rows, shuffled by a hash of their values.

    It leads with the values' first bits, so that rounding in the last ones cannot move a row.
    """
    coarse, fine = (_hashes(np.rint(column / step).astype(np.int64) for column in (*x.T, y)) for step in (2**-7, _GRID))
    order = np.argsort(coarse << np.uint64(24) | fine >> np.uint64(40))
    order = order[np.argsort(actions[order].astype(np.min_scalar_type(arms)), kind="stable")]
    return np.split(order, np.bincount(actions, minlength=arms).cumsum()[:-1])


def _posterior_mean(terms: Array, response: Array, noise: float) -> Array:
    """Ridge regression towards the priors."""
    from scipy.optimize import lsq_linear

    design = np.vstack([terms / noise, np.diag(1 / _PRIOR_SD)])
    target = np.concatenate([response / noise, _PRIOR_MEAN / _PRIOR_SD])
    return np.asarray(lsq_linear(design, target, (_LEAST, np.inf), method="bvls").x)
