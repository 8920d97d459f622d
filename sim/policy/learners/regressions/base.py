"""What the regressions have in common. Each takes centred values, and its rows in random order."""

from typing import NamedTuple, Protocol

import numpy as np

from sim.arrays import Array


class Prediction(NamedTuple):
    """A regression's means, and their standard deviation."""

    mean: Array  # (points, outputs)
    sd: Array  # (points,)


class Regression(Protocol):
    """A fitted regression. It may have used only the first of the rows that it was given."""

    def predict(self, points: Array) -> Prediction:
        """At new points (points, dim)."""

    def left_out(self, rows: int) -> Prediction:
        """At the first `rows` of its own rows, or at as many as it used, each predicted without itself."""


def out_of_sample(regression: Regression, points: Array, own: Array) -> Prediction:
    """Predict at the points, of which those in the places `own` are the regression's first rows."""
    left_out = regression.left_out(len(own))
    used = own[: len(left_out.sd)]
    mean = np.empty((len(points), left_out.mean.shape[1]))
    sd = np.empty(len(points))
    mean[used], sd[used] = left_out
    new = np.ones(len(points), bool)
    new[used] = False
    if new.any():
        mean[new], sd[new] = regression.predict(points[new])
    return Prediction(mean=mean, sd=sd)
