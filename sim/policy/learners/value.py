"""A learned policy's value on the log's population, by held-out doubly robust estimation."""

from dataclasses import dataclass
from math import nan, sqrt
from typing import TYPE_CHECKING

import numpy as np

from sim.arrays import Array

if TYPE_CHECKING:
    from sim.analysis.policy.learner import NWLCB

_FOLDS, _MOST_HELD = 4, 10_000
_FEWEST_ROWS = 40


@dataclass(frozen=True)
class Value:
    """Mean rewards on the same held-out rows, each with its standard error."""

    policy: float = nan
    policy_se: float = nan
    logger: float = nan
    logger_se: float = nan
    gain: float = nan
    gain_se: float = nan
    rows: int = 0
    untried: float = 0.0  # the share whose action was never logged nearby; they count as no gain


def nearby_rows(rows: int, arms: int) -> int:
    """How many of a log's nearest rows show what the logger did around a context."""
    return max(1, min(max(int(sqrt(rows)), 50 * arms), rows // 3))


def held_out_value(
    learner: "NWLCB", contexts: Array, actions: Array, rewards: Array, propensity: Array | None
) -> Value:
    """Refit without each fold, and score m(x, π) + 1{a = π} (r − m(x, π)) / p on it.

    Unless it is given, p is the action's share among the nearest rows. A long log has one fold held out.
    """
    if len(rewards) < _FEWEST_ROWS:
        return Value()
    order, size = np.random.default_rng(0).permutation(len(rewards)), min(-(-len(rewards) // _FOLDS), _MOST_HELD)
    scores, seen, untried = [], [], 0
    for start in range(0, min(len(order), _MOST_HELD), size):
        held, rest = order[start : start + size], np.delete(np.arange(len(order)), order[start : start + size])
        model = learner.learn(contexts[rest], actions[rest], rewards[rest])
        fit = model.fit(contexts[held], learner.threads)
        chosen = fit.choose(model.pessimism if learner.pessimism is None else learner.pessimism)
        predicted, agrees = fit.estimate[np.arange(len(held)), chosen], chosen == actions[held]
        at = model.place(contexts[held])
        radius, rows = model.neighbours.nearest(at, nearby_rows(len(rest), len(learner.actions_)))
        taken = model.means.count(at, chosen, radius)
        # Counting the row itself makes 1 / chance nearly unbiased for 1 / p, and keeps it finite.
        chance = (taken + 1) / (rows + 1) if propensity is None else propensity[held]
        scores.append(np.where(taken, predicted + agrees * (rewards[held] - predicted) / chance, rewards[held]))
        untried += int(((taken == 0) & ~agrees).sum())
        seen.append(rewards[held])
    policy, logger = np.concatenate(scores), np.concatenate(seen)
    return Value(
        *_mean_and_se(policy), *_mean_and_se(logger), *_mean_and_se(policy - logger), len(policy), untried / len(policy)
    )


def _mean_and_se(values: Array) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1) / sqrt(len(values)))
