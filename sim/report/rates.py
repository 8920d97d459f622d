"""Worst cases over a family of problems, and their slopes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim.study.results.jackknife import Measured, held_out_max, log_slope
from sim.study.results.run import CellResult, Missing, Run


@dataclass(frozen=True)
class WorstCase:
    """An estimator's worst-case SubOpt at each n."""

    sizes: list[int]
    values: list[Measured]
    cells: list[CellResult]  # where each is attained
    at_edge: bool  # whether some maximiser is the family's last member, so that a worse one may lie beyond

    @classmethod
    def of(cls, run: Run, estimator: str, member: str = "cells") -> "WorstCase":
        """`member` is the key that runs over the family."""
        sizes, values, cells, at_edge = [], [], [], False
        for n, own in sorted(run.by("n").items()):
            family = own.along(member)
            means = [cell.mean(estimator, "subopt") for cell in family]
            worst = int(np.argmax([mean.value for mean in means]))
            at_edge |= worst == len(family) - 1 and means[worst].value > 0
            sizes.append(n)
            values.append(held_out_max(means))
            cells.append(family[worst])
        return cls(sizes, values, cells, at_edge)

    def trusted(self) -> "WorstCase":
        if self.at_edge:
            raise Missing("a worst case lies at the end of the family's grid")
        return self

    @property
    def slope(self) -> Measured:
        """Against n / log n, as the bound has it."""
        return slope_against([n / np.log(n) for n in self.sizes], self.values)


def slope_against(x: Sequence[float], y: Sequence[Measured]) -> Measured:
    if len(set(x)) < 2:
        raise Missing("a slope needs two sizes or more")
    return log_slope(x, y)
