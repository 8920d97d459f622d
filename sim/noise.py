"""Centred noise of a given standard deviation."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.errors import require

Tails = Literal["gaussian", "bounded", "student"]


@dataclass(frozen=True)
class Noise:
    """Centred noise. Call it with a random generator and a shape to draw an array.

    Args:
        tails: "gaussian", "bounded" (uniform), or "student" (Student's t).
        sigma: The standard deviation, whatever the tails.
        df: Student's degrees of freedom.

    Example:
        >>> draws = Noise("bounded", sigma=2)(np.random.default_rng(0), 10_000)
        >>> print(draws.std().round(1))
        2.0
    """

    tails: Tails = "gaussian"
    sigma: float = 1.0
    df: float = 3.0

    def __post_init__(self) -> None:
        require(0 <= self.sigma < inf, "sigma", self.sigma, "finite and at least 0")
        require(2 < self.df < inf, "df", self.df, "finite and above 2, so that the variance exists")

    def __call__(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
        """Independent draws, in an array of this shape."""
        if self.tails == "gaussian":
            draws = rng.standard_normal(shape)
            to_unit_sd = 1.0
        elif self.tails == "bounded":
            draws = rng.uniform(-1, 1, shape)
            to_unit_sd = sqrt(3)
        else:
            draws = rng.standard_t(self.df, shape)
            to_unit_sd = sqrt(1 - 2 / self.df)
        draws *= self.sigma * to_unit_sd
        return draws
