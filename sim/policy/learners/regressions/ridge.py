"""Ridge regression, with the penalty under which the values are most likely."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.arrays import Array
from sim.policy.learners.regressions.base import Prediction

_PENALTIES = 2.0 ** np.arange(-4, 22)  # for standardised columns
_LEAST_RESIDUAL = 1e-9  # keeps a perfect fit's logarithm finite


@dataclass(frozen=True)
class _Rotated:
    """A sample along its principal axes, where a ridge regression is one division for each axis."""

    centre: Array  # (dim,)
    axes: Array  # (dim, axes)
    squares: Array  # (axes,): the points' sum of squares along each
    products: Array  # (axes, outputs): their sum of products with the values
    total: float  # the values' sum of squares

    @classmethod
    def of(cls, points: Array, values: Array) -> Self:
        centre = points.mean(axis=0)
        centred = points - centre
        if len(points) < points.shape[1]:
            _, roots, transposed = np.linalg.svd(centred, full_matrices=False)
            squares, axes = roots**2, transposed.T
        else:
            squares, axes = np.linalg.eigh(centred.T @ centred)
        return cls(centre, axes, squares.clip(0), products=axes.T @ (centred.T @ values), total=np.sum(values**2))

    def residual(self, penalty: float) -> float:
        return float(self.total - np.sum(self.products**2 / (self.squares + penalty)[:, None]))


@dataclass(frozen=True)
class Ridge:
    """One sample's `Regression`. Its sd is noise · sqrt(x' (penalty · I + X'X)⁻¹ x)."""

    points: Array
    values: Array
    rotated: _Rotated
    penalty: float
    noise: float

    def predict(self, points: Array) -> Prediction:
        """At new points."""
        mean, leverage = self._mean_and_leverage(points)
        return Prediction(mean=mean, sd=self.noise * np.sqrt(leverage))

    def left_out(self, rows: int) -> Prediction:
        """At its first rows, each predicted without itself."""
        values = self.values[:rows]
        mean, leverage = self._mean_and_leverage(self.points[:rows])
        # The row also counts in the centres. With more columns than rows, the others would betray it through them.
        others_share = 1 - leverage - 1 / len(self.values)
        errors = (values - mean) / others_share[:, None]
        return Prediction(mean=values - errors, sd=self.noise * np.sqrt(leverage / others_share))

    def _mean_and_leverage(self, points: Array) -> tuple[Array, Array]:
        rotated = self.rotated
        centred = points - rotated.centre
        along = centred @ rotated.axes
        shrinkage = 1 / (rotated.squares + self.penalty)
        mean = along @ (rotated.products * shrinkage[:, None])
        along *= along
        unseen = np.einsum("ij,ij->i", centred, centred) - along.sum(axis=1)  # off the axes of a short sample
        return mean, along @ shrinkage + unseen.clip(0) / self.penalty


def ridges(points: Sequence[Array], values: Sequence[Array]) -> list[Ridge]:
    """A regression for each sample of points (rows, dim) and values (rows, outputs). They share a penalty."""
    samples = [_Rotated.of(*sample) for sample in zip(points, values, strict=True)]
    rows = sum(len(sample) - 1 for sample in values)  # centring takes one from each
    outputs = values[0].shape[1]

    def variance(penalty: float) -> float:
        return max(sum(sample.residual(penalty) for sample in samples) / rows / outputs, _LEAST_RESIDUAL)

    squares = np.concatenate([sample.squares for sample in samples])
    penalty = min(_PENALTIES, key=lambda penalty: rows * np.log(variance(penalty)) + np.log1p(squares / penalty).sum())
    noise = np.sqrt(variance(penalty))
    return [Ridge(*sample, penalty=penalty, noise=noise) for sample in zip(points, values, samples, strict=True)]
