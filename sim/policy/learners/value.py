"""A learned policy's value on the log's population, by cross-validated doubly robust estimation."""

from dataclasses import dataclass
from math import ceil, nan, sqrt

import numpy as np

from sim.arrays import Array
from sim.policy.learners.base import Learner
from sim.policy.learners.nearby import Nearby

_FOLDS = 4
_MOST_HELD = 10_000  # rows; no further fold is held out once this many have been
_FEWEST_ROWS = 40


@dataclass(frozen=True)
class Value:
    """Mean rewards on the same held-out rows, each with its standard error. Too short a log leaves them NaN."""

    policy: float = nan
    policy_se: float = nan
    logger: float = nan
    logger_se: float = nan
    gain: float = nan  # the policy's less the logger's
    gain_se: float = nan
    rows: int = 0
    untried: float = 0.0  # the share whose action was never logged nearby; they count as no gain


def held_out_value(
    learner: Learner, contexts: Array, actions: Array, rewards: Array, propensity: Array | None = None
) -> Value:
    """Refit without each fold, and score m(x, π) + 1{a = π} (r − m(x, π)) / p on it.

    Here π is the policy's action and m its estimate. Unless it is given, p is the action's share among
    the nearest rows.
    """
    if len(rewards) < _FEWEST_ROWS:
        return Value()
    arms = int(actions.max()) + 1
    folds = _folds(len(rewards))
    scores, untried = [], 0
    for held, rest in folds:
        training = contexts[rest], actions[rest], rewards[rest]
        model = learner.fit(*training)
        assessment = model.assess(contexts[held])
        chosen = assessment.choose(model.pessimism)
        predicted = assessment.take(chosen).estimate
        agrees = chosen == actions[held]

        nearby = model.nearby or Nearby.standardised(*training)
        points = nearby.place(contexts[held])
        around = nearby.neighbourhoods(points, arms)
        tried = nearby.means.count(points, chosen, around.radius)
        # Counting the row itself makes 1 / chance nearly unbiased for 1 / p, and keeps it finite.
        chance = (tried + 1) / (around.rows + 1) if propensity is None else propensity[held]

        correction = np.where(agrees, (rewards[held] - predicted) / chance, 0)
        scores.append(np.where(tried > 0, predicted + correction, rewards[held]))
        untried += int(np.sum((tried == 0) & ~agrees))

    policy = np.concatenate(scores)
    logger = np.concatenate([rewards[held] for held, _ in folds])
    gain = policy - logger
    return Value(
        policy=float(policy.mean()),
        policy_se=_standard_error(policy),
        logger=float(logger.mean()),
        logger_se=_standard_error(logger),
        gain=float(gain.mean()),
        gain_se=_standard_error(gain),
        rows=len(policy),
        untried=untried / len(policy),
    )


def _folds(rows: int) -> list[tuple[Array, Array]]:
    """Each fold's rows, and all the others. The split is the same on every call."""
    order = np.random.default_rng(0).permutation(rows)
    size = min(ceil(rows / _FOLDS), _MOST_HELD)
    helds = [order[start : start + size] for start in range(0, min(rows, _MOST_HELD), size)]
    return [(held, np.delete(np.arange(rows), held)) for held in helds]


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / sqrt(len(values)))
