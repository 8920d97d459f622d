"""`sim ate` and `sim policy` on files, start-up excluded. Both sides may use both cores."""

from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from sim.cli import main
from sim.policy import Contextual
from sim.policy.generators.rewards import Waves
from tests.benchmarks.ate import frames
from tests.benchmarks.timing import Ratio, best, watched


def called(*words):
    with redirect_stdout(StringIO()):
        assert main(list(words)) == 0


def ate_files(rows):
    experiment, history, names = frames(rows, 10 * rows, 20)
    for name, table in {"e.csv": experiment, "h.csv": history}.items():
        table.round(5).to_csv(name, index=False)
    words = "ate", "e.csv", "h.csv", "--outcome", "r", "--treatment", "a", "--covariates", ",".join(names)
    return words, f"{rows:,} + {10 * rows:,} rows", "`read_csv`", lambda: [pd.read_csv(name) for name in words[1:3]]


def policy_files(rows):
    logs, _ = Contextual(10 * rows, 2, Waves(), targets=rows).sample(np.random.default_rng(0), 1)
    contexts, actions, rewards, targets = logs.contexts[0], logs.actions[0], logs.rewards[0], logs.targets[0]
    pd.DataFrame(contexts, columns=["x", "y"]).assign(a=actions, r=rewards).round(6).to_csv("l.csv", index=False)
    pd.DataFrame(targets, columns=["x", "y"]).round(6).to_csv("t.csv", index=False)

    def boosting():
        for arm in range(4):
            HistGradientBoostingRegressor().fit(contexts[actions == arm], rewards[actions == arm]).predict(targets)

    words = "policy", "l.csv", "t.csv", "--action", "a", "--reward", "r", "--context", "x,y", "--output", "o.csv"
    return words, f"{10 * rows:,} rows, {rows:,} targets", "per-arm boosting", boosting


def ratios():
    for make, within in ((ate_files, 4), (policy_files, 5)):
        peaks = []
        for rows in (100, 10_000, 100_000):
            words, size, against, baseline = make(rows)
            own = best(lambda words=words: called(*words), 3, 15)
            yield Ratio(
                f"`sim {words[0]}`, {size}", own, against, best(baseline), within=within if rows == 100_000 else None
            )
            peaks.append(watched(*words)[1])
        yield Ratio(
            "The last, with `--report`",
            best(lambda words=words: called(*words, "--report", "r.html"), 2),
            "without",
            own,
        )
        yield Ratio("Its peak memory", peaks[2], "at a tenth of the rows", peaks[1], within=10, unit="MB")
