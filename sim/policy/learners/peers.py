"""What a practitioner would try instead: regress each arm's reward, or copy the logger.

Each tunes its main setting on the log itself.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.policy.generators.problems import Logs

_NEIGHBOURS = np.array([1, 2, 3, 5, 8, 12, 20, 30, 45, 70, 100, 150, 250])


def _forest(contexts: Array, rewards: Array, targets: Array) -> Array:
    """The leaf size with the least out-of-bag error."""
    from sklearn.ensemble import RandomForestRegressor

    options = {"n_estimators": 50, "max_features": 0.67, "oob_score": True, "random_state": 0}
    forests = [RandomForestRegressor(min_samples_leaf=leaf, **options).fit(contexts, rewards) for leaf in (2, 10, 30)]
    return np.asarray(max(forests, key=lambda forest: forest.oob_score_).predict(targets))


def _boosting(contexts: Array, rewards: Array, targets: Array) -> Array:
    """Shallow trees, as many as do best on a held-out fifth, refitted to all rows."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    leaf, held = int(np.clip(len(rewards) // 10, 2, 20)), np.arange(len(rewards)) % 5 == 0
    model = HistGradientBoostingRegressor(max_depth=3, max_iter=150, min_samples_leaf=leaf, early_stopping=False)
    stages = model.fit(contexts[~held], rewards[~held]).staged_predict(contexts[held])
    rounds = 1 + int(np.argmin([np.mean((stage - rewards[held]) ** 2) for stage in stages]))
    return np.asarray(model.set_params(max_iter=rounds).fit(contexts, rewards).predict(targets))


def _nearest(contexts: Array, values: Array, targets: Array) -> Array:
    """The mean of `values` over as many neighbours as give the least leave-one-out error."""
    from sklearn.neighbors import NearestNeighbors

    counts = _NEIGHBOURS[len(values) > _NEIGHBOURS]
    search = NearestNeighbors().fit(contexts)
    sums = values[search.kneighbors(n_neighbors=counts[-1], return_distance=False)].cumsum(axis=1)
    best = min(counts, key=lambda count: np.mean((sums[:, count - 1] / count - values) ** 2))
    return np.asarray(values[search.kneighbors(targets, best, return_distance=False)].mean(axis=1))


def _each(logs: Logs, scores: Callable[[Array, Array, Array, Array], Array]) -> Array:
    """The best-scoring arm at each target of each replication, on standardised contexts."""
    chosen = []
    for contexts, actions, rewards, targets in zip(
        logs.contexts, logs.actions, logs.rewards, logs.targets, strict=True
    ):
        scale = np.where(contexts.std(axis=0) > 0, contexts.std(axis=0), 1)
        chosen.append(scores(contexts / scale, actions, rewards, targets / scale).argmax(axis=1))
    return np.array(chosen)


@dataclass(frozen=True)
class PerArm:
    """Pick the arm whose regression is highest. An arm with fewer than five rows is never picked."""

    model: Literal["forest", "boosting", "knn"]

    def __call__(self, logs: Logs) -> Array:
        regress = {"forest": _forest, "boosting": _boosting, "knn": _nearest}[self.model]

        def scores(contexts: Array, actions: Array, rewards: Array, targets: Array) -> Array:
            fitted = np.full((len(targets), logs.arms), -np.inf)
            for arm in np.flatnonzero(np.bincount(actions) >= 5):
                fitted[:, arm] = regress(contexts[actions == arm], rewards[actions == arm], targets)
            return fitted

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small out-of-bag samples
            return _each(logs, scores)


def copy_logger(logs: Logs) -> Array:
    """The arm that the logger usually took nearby."""
    return _each(logs, lambda contexts, actions, _, targets: _nearest(contexts, np.eye(logs.arms)[actions], targets))
