"""What a practitioner would try instead: regress each arm's reward, or copy the logger.

Each tunes its main setting on the log itself.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.base import Model
from sim.policy.logs import Logs

_Predict = Callable[[Array], Array]

_FEWEST_ROWS = 5
_FOREST = {"n_estimators": 50, "max_features": 0.67, "oob_score": True, "random_state": 0}
_FOREST_LEAVES = (2, 10, 30)
_BOOSTING = {"max_depth": 3, "max_iter": 150, "early_stopping": False}
_NEIGHBOURS = np.array([1, 2, 3, 5, 8, 12, 20, 30, 45, 70, 100, 150, 250])


def _forest(contexts: Array, rewards: Array) -> _Predict:
    """The leaf size with the least out-of-bag error."""
    from sklearn.ensemble import RandomForestRegressor

    forests = [RandomForestRegressor(min_samples_leaf=leaf, **_FOREST) for leaf in _FOREST_LEAVES]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small out-of-bag samples
        predict: _Predict = max(forests, key=lambda forest: forest.fit(contexts, rewards).oob_score_).predict
    return predict


def _boosting(contexts: Array, rewards: Array) -> _Predict:
    """Shallow trees with a tenth of the rows in a leaf (2 to 20), and as many as do best on a held-out fifth."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    leaf = int(np.clip(len(rewards) // 10, 2, 20))
    held = np.arange(len(rewards)) % 5 == 0
    model = HistGradientBoostingRegressor(min_samples_leaf=leaf, **_BOOSTING).fit(contexts[~held], rewards[~held])
    errors = [np.mean((stage - rewards[held]) ** 2) for stage in model.staged_predict(contexts[held])]
    predict: _Predict = model.set_params(max_iter=1 + int(np.argmin(errors))).fit(contexts, rewards).predict
    return predict


def _nearest(contexts: Array, values: Array) -> _Predict:
    """The mean of `values` over as many neighbours as give the least leave-one-out error."""
    from sklearn.neighbors import NearestNeighbors

    counts = _NEIGHBOURS[len(values) > _NEIGHBOURS]
    search = NearestNeighbors().fit(contexts)
    sums = values[search.kneighbors(n_neighbors=counts[-1], return_distance=False)].cumsum(axis=1)
    best = min(counts, key=lambda count: np.mean((sums[:, count - 1] / count - values) ** 2))
    return lambda targets: values[search.kneighbors(targets, best, return_distance=False)].mean(axis=1)


def _column_sds(contexts: Array) -> Array:
    """What the peers divide contexts by. A `Scaling` rounds otherwise, which could reorder tied neighbours."""
    sds = contexts.std(axis=0)
    return np.where(sds > 0, sds, 1)


@dataclass(frozen=True)
class PerArm:
    """A `Learner` that fits a scikit-learn regression to each arm, and takes the arm whose prediction is highest.

    It never takes an arm with fewer than five rows. It claims no uncertainty, so its widths are 0. It is also an
    estimator for studies.

    Args:
        model: A random "forest", gradient "boosting", or "knn" for nearest neighbours. Each is tuned on the log.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = PerArm("knn").fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose()
        array([0, 1])
    """

    model: Literal["forest", "boosting", "knn"]

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> Model:
        """Regress each arm's rewards on its contexts."""
        regress = {"forest": _forest, "boosting": _boosting, "knn": _nearest}[self.model]
        sds, sizes = _column_sds(contexts), np.bincount(actions)
        regressions = {
            arm: regress(contexts[actions == arm] / sds, rewards[actions == arm])
            for arm, size in enumerate(sizes)
            if size >= _FEWEST_ROWS
        }
        return _Regressions(regressions, arms=len(sizes), sds=sds)

    def __call__(self, logs: Logs) -> Array:
        """The actions (replications, targets)."""
        return np.array(
            [self.fit(log.contexts, log.actions, log.rewards).assess(log.targets).choose() for log in logs.each()]
        )


@dataclass
class _Regressions(Model):
    by_arm: dict[int, _Predict]
    arms: int
    sds: Array

    def assess(self, targets: Array) -> Assessment:
        estimate = np.zeros((len(targets), self.arms))
        width = np.full(estimate.shape, np.inf)
        for arm, predict in self.by_arm.items():
            estimate[:, arm] = predict(targets / self.sds)
            width[:, arm] = 0
        return Assessment(estimate=estimate, width=width)

    def describe(self) -> str:
        return "Each target gets the action whose regression is highest."


def copy_logger(logs: Logs) -> Array:
    """An estimator that ignores the rewards, and takes the arm that the logger usually took at nearby contexts.

    Args:
        logs: A block of replications.

    Returns:
        The actions (replications, targets).

    Example:
        >>> from sim.policy import Contextual, loggers
        >>> problem = Contextual(n=50, targets=3, logger=loggers.Mostly(explore=0, arm=1))
        >>> logs, truth = problem.sample(np.random.default_rng(0), 1)
        >>> copy_logger(logs)
        array([[1, 1, 1]])
    """
    chosen = []
    for log in logs.each():
        sds = _column_sds(log.contexts)
        shares = _nearest(log.contexts / sds, np.eye(logs.arms)[log.actions])
        chosen.append(shares(log.targets / sds).argmax(axis=1))
    return np.array(chosen)
