"""The worst case that Theorem 1 bounds, for the reports that share it."""

import numpy as np

from sim.report import Run
from sim.report.rates import WorstCase


def worst_subopt(run: Run, estimator: str, member: str = "cells") -> WorstCase:
    """An estimator's worst SubOpt at each n, over the swept key `member`."""
    return WorstCase.of(run, estimator, metric="subopt", size="n", member=member)


def over_log(n: int) -> float:
    """n / log n, in which the theorem states its rate."""
    return float(n / np.log(n))
