"""Worst cases over a family of problems, and their slopes on logarithmic axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.study.results.jackknife import Measured, held_out_max, log_slope
from sim.study.results.run import Run
from sim.study.results.tally import Missing


@dataclass(frozen=True)
class WorstCase:
    """The largest mean of an estimator's metric over a family of problems, at each size."""

    sizes: list[int]
    values: list[Measured]
    at_edge: bool  # whether some maximiser is the family's last member, so that a worse one may lie beyond

    @classmethod
    def of(cls, run: Run, estimator: str, *, metric: str, size: str, member: str) -> Self:
        """`size` and `member` are swept keys: the one that grows, and the one that runs over the family."""
        sizes, values, at_edge = [], [], False
        for value, family in sorted(run.by(size).items()):
            means = [cell.mean(estimator, metric) for cell in family.along(member)]
            worst = int(np.argmax([mean.value for mean in means]))
            if worst == len(means) - 1 and means[worst].value > 0:
                at_edge = True
            sizes.append(value)
            values.append(held_out_max(means))
        return cls(sizes=sizes, values=values, at_edge=at_edge)

    def trusted(self) -> Self:
        """This worst case, unless the family stops too early to show it."""
        if self.at_edge:
            raise Missing("a worst case lies at the end of the family's grid")
        return self

    def slope(self, against: Callable[[int], float] = float) -> Measured:
        """The slope of the log of the worst case in the log of `against(size)`."""
        return slope_against([against(size) for size in self.sizes], self.values)


def slope_against(x: Sequence[float], y: Sequence[Measured]) -> Measured:
    """The slope of log y in log x, with its Monte-Carlo error."""
    if len(set(x)) < 2:
        raise Missing("a slope needs two sizes or more")
    return log_slope(x, y)
