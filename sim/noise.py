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
    """Gaussian, uniform (`bounded`), or Student t with `df` degrees of freedom."""

    tails: Tails = "gaussian"
    sigma: float = 1.0
    df: float = 3.0

    def __post_init__(self) -> None:
        require(0 <= self.sigma < inf, "sigma", self.sigma, "finite and at least 0")
        require(2 < self.df < inf, "df", self.df, "finite and above 2, so that the variance exists")

    def __call__(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
        if self.tails == "gaussian":
            draws, scale = rng.standard_normal(shape), 1.0
        elif self.tails == "bounded":
            draws, scale = rng.uniform(-1, 1, shape), sqrt(3)
        else:
            draws, scale = rng.standard_t(self.df, shape), sqrt(1 - 2 / self.df)
        draws *= self.sigma * scale
        return draws
