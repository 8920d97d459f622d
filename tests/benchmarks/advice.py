"""`advise` on logs of awkward shapes, against per-arm boosting on the same frames. Both sides may use both cores."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from sim.policy import advise
from sim.policy.generators.rewards import Waves
from tests.benchmarks.timing import Ratio, best

ROWS, TARGETS = 50_000, 5000


def frames(columns, arms, levels=None):
    """Four of the columns matter. With `levels`, all are categories."""
    rng = np.random.default_rng(0)
    contexts = rng.random((ROWS + TARGETS, columns))
    frame = pd.DataFrame(contexts).add_prefix("x")
    if levels:
        contexts = np.floor(contexts * levels) / levels
        frame = frame.apply(lambda column: pd.cut(column, levels, labels=[f"level {each}" for each in range(levels)]))
    actions = rng.integers(arms, size=ROWS)
    rewards = Waves(4, relevant=4)(contexts, rng)[np.arange(ROWS), actions % 4] + rng.normal(size=ROWS)
    return frame[:ROWS].assign(a=actions, r=rewards), frame[ROWS:]


def advising(log, target):
    return best(lambda: advise(log, target, action="a", reward="r", context=list(target)), repeats=2, patience=10)


def against_boosting(work, log, target):
    def boosting():
        for _, rows in log.groupby("a"):
            HistGradientBoostingRegressor().fit(rows[list(target)], rows["r"]).predict(target)

    return Ratio(
        f"`advise`, 50,000 rows, {work}", advising(log, target), "per-arm boosting", best(boosting, 3), within=5
    )


def ratios():
    yield against_boosting("8 columns of 5 levels", *frames(8, arms=4, levels=5))
    yield against_boosting("50 numeric columns", *frames(50, arms=4))
    seconds = advising(*frames(400, arms=1000))
    yield Ratio("`advise`, 50,000 rows, 400 columns, 1,000 actions", seconds, None, 60, within=1)
