"""NW-LCB with everything chosen from the log, by predicting each logged reward from the other rows.

1. Contexts are standardised and weighted by relevance (`sim.policy.metric`).
2. The ratio of `lipschitz` to `noise`, which sets the bandwidths, minimises the prediction error.
3. One regression of the reward on what the other rows say then gives the rest:
   - the weights of a smaller and a larger concentric ball, which cancel much of the ball's bias;
   - the `trust` in the logger: how far rewards fall short where it seldom took the action;
   - the `pessimism`: how far they fall short for each unit of width.

A logger that knows nothing gets no trust, so it is not copied. Rows are put in an order that depends on
their values alone, so nothing depends on the rows' order, the actions' names or the units.
"""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from sim.arrays import Array
from sim.policy.local import Constants, LocalFit, LocalMeans, Neighbours, penalties, spread
from sim.policy.metric import column_weights, spaced

_RADII = (0.65, 1.6)  # of the two further balls, over the bandwidth
_NEIGHBOURS = 20  # rows that show the logger's local choice
_SAMPLE, _ARM_SAMPLE = 4000, 200  # rows that are predicted, in all and at least for each arm
_GRID = 2.0**-20  # standardised values are rounded to this, so that a change of units changes no tie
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
        centre = values[0] + (values - values[0]).mean(axis=0)
        centred = values - centre
        squares = centred * centred
        scale, skew = np.sqrt(squares.mean(axis=0)), (squares * centred).mean(axis=0)
        return cls(centre, np.where(skew < -1e-9 * scale**3, -1, 1) / np.where(scale > 0, scale, np.inf))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.centre) * self.factor)

    def rounded(self, values: Array) -> Array:
        return np.asarray(np.rint(self(values) / _GRID) * _GRID)


class Tuned:
    """Without `standardize`, the columns keep their relative scales."""

    def __init__(
        self, contexts: Array, actions: Array, rewards: Array, arms: int, *, beta: float = 1.0, standardize: bool = True
    ) -> None:
        self.beta, self.scaling = beta, Scaling.standardising(contexts)
        if not standardize:
            common = 1 / (contexts.std(axis=0).max() or 1)
            self.scaling = replace(self.scaling, factor=np.sign(self.scaling.factor) * common)
        self.origin, self.unit = float(rewards.mean()), float(rewards.std()) or 1.0
        x, y = self.scaling.rounded(contexts), np.rint((rewards - self.origin) / self.unit / _GRID) * _GRID
        rows = _canonical_rows(x, y, actions, arms)
        self.weights = np.ones(x.shape[1])
        if standardize:
            self.weights = column_weights([x[own] for own in rows], [y[own] for own in rows])
        x *= self.weights
        self.means, self.neighbours = LocalMeans(x, actions, y, arms), Neighbours(x)
        self.penalty = penalties(max(map(len, rows)) + 1, 1.0, self.means.log_rows)
        sample = [own[spaced(len(own), max(_SAMPLE * len(own) / len(y), _ARM_SAMPLE))] for own in rows]
        self._calibrate([(arm, x[own], y[own]) for arm, own in enumerate(sample) if len(own) > 1])

    def _balls(self, arm: int, targets: Array, ratio: float, own: Array | None = None) -> Array:
        """Rows: the ball's mean, each further ball's less that, the width over the noise, radius and count.

        With `own`, the targets are logged rows of this arm with those rewards, and each is left out.
        """
        index, left = self.means.indexes[arm], int(own is not None)
        assert index is not None
        penalty, taken = np.append([np.inf] * left, self.penalty) if left else self.penalty, 0.0 if own is None else own
        radius, rows, total = index.narrowest(targets, penalty, ratio, self.beta)
        mean, further = (total - taken) / (rows - left), []
        for factor in _RADII:  # one row at the ball's mean stands in for an empty one
            others, total = index.balls(targets, factor * radius)
            further.append((total - taken + mean) / (others - left + 1) - mean)
        return np.array([mean, *further, ratio * radius**self.beta + penalty[rows], radius, rows - left])

    def _familiarity(self, arm: int, targets: Array, near: tuple[Array, Array], left: int = 0) -> Array:
        """The log of the arm's share among the nearest rows: 0 where the logger always took it."""
        index, (radius, rows) = self.means.indexes[arm], near
        assert index is not None
        share = (index.balls(targets, radius)[0] - left) / (rows - left)
        return np.asarray(np.log((share * _NEIGHBOURS + 1) / (_NEIGHBOURS + 1)))

    def _calibrate(self, sample: list[tuple[int, Array, Array]]) -> None:
        self.ratio, self.noise, self.coefficients = 1.0, 1.0, _PRIOR_MEAN
        if not sample:
            return
        rewards = np.concatenate([y for *_, y in sample])
        familiarity = np.concatenate(
            [self._familiarity(arm, x, self.neighbours.nearest(x, _NEIGHBOURS + 1), 1) for arm, x, _ in sample]
        )

        def attempt(ratio: float) -> tuple[float, float, float, Array]:
            mean, inner, outer, width, *_ = np.hstack([self._balls(arm, x, ratio, y) for arm, x, y in sample])
            terms = np.column_stack([np.ones(len(mean)), inner, outer, familiarity])
            residual = rewards - mean - terms @ np.linalg.lstsq(terms, rewards - mean)[0]
            noise = max(float(np.sqrt((residual @ residual + 1) / max(len(mean) - 3, 1))), 1e-3)
            terms = np.column_stack([terms, -noise * width])
            coefficients = _posterior_mean(terms, rewards - mean, noise)
            return round(noise, 9), ratio, noise, coefficients

        best = attempt(0.5)
        for step in (2.0, 0.5):  # the error is close to unimodal, but noisy: look one step past a rise
            for power in count(1):
                ratio = 0.5 * step**power
                if not 2**-6 <= ratio <= 2**8 or max(ratio / best[1], best[1] / ratio) > 4:
                    break
                best = min(best, attempt(ratio), key=lambda result: result[0])
        _, self.ratio, self.noise, self.coefficients = best

    @property
    def constants(self) -> Constants:
        """In the rewards' units, for distances between weighted standardised contexts."""
        return Constants(self.beta, self.ratio * self.noise * self.unit, self.noise * self.unit)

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
        trust *= trusting

        def fill(part: slice) -> None:
            near = self.neighbours.nearest(x[part], _NEIGHBOURS) if trust else None
            for arm in (arm for arm, index in enumerate(self.means.indexes) if index is not None):
                mean, inner, outer, width[part, arm], radius[part, arm], rows[part, arm] = self._balls(
                    arm, x[part], self.ratio
                )
                estimate[part, arm] = mean + inner_weight * inner + outer_weight * outer
                if near is not None:
                    estimate[part, arm] += trust * self._familiarity(arm, x[part], near)

        spread(fill, len(x), threads)
        return LocalFit(self.origin + self.unit * estimate, self.unit * self.noise * width, radius, rows)


def _canonical_rows(x: Array, y: Array, actions: Array, arms: int) -> list[Array]:
    """Each arm's rows, shuffled by a hash of their values."""
    hashes = np.zeros(len(y), np.uint64)
    for column in (*x.T, y):
        hashes = (hashes ^ (column / _GRID).astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    order = np.argsort(hashes)
    order = order[np.argsort(actions[order].astype(np.min_scalar_type(arms)), kind="stable")]
    return np.split(order, np.bincount(actions, minlength=arms).cumsum()[:-1])


def _posterior_mean(terms: Array, response: Array, noise: float) -> Array:
    """Ridge regression towards the priors."""
    from scipy.optimize import lsq_linear

    design = np.vstack([terms / noise, np.diag(1 / _PRIOR_SD)])
    target = np.concatenate([response / noise, _PRIOR_MEAN / _PRIOR_SD])
    return np.asarray(lsq_linear(design, target, (_LEAST, np.inf), method="bvls").x)
