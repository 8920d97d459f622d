"""What several test files and the benchmarks share."""

from pathlib import Path

import numpy as np

from sim.ate import Market, MarketTrial
from sim.study.execution.runner import simulate
from sim.study.loading.load import load
from sim.writing import write

ROOT = Path(__file__).parent.parent


def simulated(study, *overrides, out=Path(), **options):
    """A run without its figures."""
    return simulate(load(study, overrides), Path(out), **options)


def present(run, out):
    """Write a run's files, and return its section of the report."""
    return write(run, out).section


def sine_trial(steps=24, **options):
    """S' = 0.5 c + 0.5 S + 0.3 A + N(0, 0.5²) and R = 10 + 2 c + S + 0.3 A + N(0, 1), for a daily sine c."""
    cycle, state = np.sin(2 * np.pi * np.arange(steps) / steps), np.zeros(steps)
    for step in range(steps - 1):
        state[step + 1] = 0.5 * cycle[step] + 0.5 * state[step]
    reward, effect = 10 + 2 * cycle + state, 0.3 + np.mean(0.6 * (1 - 0.5 ** np.arange(steps)))
    scales = np.column_stack([np.append(1, np.full(steps - 1, 0.5)), np.ones(steps)])
    market = Market(np.column_stack([state, reward]), scales, [[0.5, 1]])
    return MarketTrial(market, effect=effect / reward.mean(), carryover=1 - 0.3 / effect, **options)


def constant(expression, arguments=""):
    """The source of an estimator f that returns this, whatever the data."""
    return f"\ndef f(data{arguments}):\n    return data[:, 0] * 0 + {expression}\n"


def headline(run, column="value"):
    """For a run of one cell: this column of each estimator's headline row."""
    return run.summary.query("metric == @run.metric").set_index("estimator")[column].to_dict()
