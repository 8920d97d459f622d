"""Outcome regressions: least squares, or any scikit-learn regressor, cross-fitted."""

from typing import Any, Literal

import numpy as np

from sim.arrays import Array
from sim.ate.single import linear
from sim.ate.single.rows import Rows, cluster_sums, joined_clusters, joined_covariates
from sim.errors import require

Group = Literal["treated", "control", "history"]
FOLDS = 5


def named_learner(name: str) -> Any:
    """The scikit-learn regressor that 'forest' or 'boosting' stands for."""
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

    learners = {
        "forest": RandomForestRegressor(min_samples_leaf=10, random_state=0, n_jobs=-1),
        "boosting": HistGradientBoostingRegressor(max_depth=3, learning_rate=0.05, random_state=0),
    }
    require(name in learners, "learner", name, "'forest', 'boosting' or a scikit-learn regressor")
    return learners[name]


class LeastSquares:
    """Linear fits to groups of rows. Each group's normal equations are formed once."""

    def __init__(self, experiment: Rows, history: Rows, treated: Array) -> None:
        self._experiment = experiment
        self._history = history
        self._members: dict[Group, tuple[Rows, Array]] = {
            "treated": (experiment, treated),
            "control": (experiment, ~treated),
            "history": (history, np.ones(history.outcome.shape, bool)),
        }
        self._equations = {
            group: linear.normal_equations(rows.covariates, rows.outcome, used)
            for group, (rows, used) in self._members.items()
        }

    def predict(self, *groups: Group) -> Array:
        """One regression on the groups' rows, evaluated on the experiment."""
        return linear.predict(self._experiment.covariates, self._coefficients(groups))

    def predict_both(self, *groups: Group) -> tuple[Array, Array]:
        """The same on the experiment, and on the history."""
        coefficients = self._coefficients(groups)
        on_experiment = linear.predict(self._experiment.covariates, coefficients)
        return on_experiment, linear.predict(self._history.covariates, coefficients)

    def leverage(self, group: Group) -> Array:
        """How much of a residual its own fit absorbs. In a cluster, that of the cluster's summed residual."""
        rows, used = self._members[group]
        _, factors = linear.solve(self._equations[group])
        if rows.clusters is None:
            return np.asarray(used * linear.leverage(rows.covariates, factors))
        count = int(rows.clusters.max()) + 1
        sizes = cluster_sums(used, rows.clusters, count)
        totals = cluster_sums(rows.covariates * used[:, None], rows.clusters, count)
        centres = totals / np.maximum(sizes, 1)[:, None]
        of_clusters = sizes * linear.leverage(centres, factors)
        return np.asarray(used * of_clusters[:, rows.clusters])

    def _coefficients(self, groups: tuple[Group, ...]) -> Array:
        coefficients, _ = linear.solve(np.sum([self._equations[group] for group in groups], axis=0))
        return coefficients


class CrossFitted:
    """A learner's predictions for each fold, from a fit to the other folds. Clusters stay together."""

    def __init__(self, experiment: Rows, history: Rows, treated: Array, learner: Any) -> None:
        self._experiment = experiment
        self._history = history
        self._treated = treated
        self._learner = learner
        units = joined_clusters(experiment, history)
        if units is None:
            units = np.arange(len(experiment) + len(history))
        self._folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS

    def predict(self, *groups: Group) -> Array:
        """One regression on the groups' rows, evaluated on the experiment."""
        n = len(self._experiment)
        return self._held_out(groups, wanted=np.arange(len(self._folds)) < n)[:, :n]

    def predict_both(self, *groups: Group) -> tuple[Array, Array]:
        """The same on the experiment, and on the history."""
        n = len(self._experiment)
        fitted = self._held_out(groups, wanted=np.ones(len(self._folds), bool))
        return fitted[:, :n], fitted[:, n:]

    def leverage(self, group: Group) -> Array:
        """Zero, since a held-out residual is not shrunk."""
        return np.zeros(1)

    def _held_out(self, groups: tuple[Group, ...], wanted: Array) -> Array:
        """Predictions on the `wanted` rows of the experiment and the history together."""
        from sklearn.base import clone

        covariates = joined_covariates(self._experiment, self._history)
        outcomes = np.concatenate([self._experiment.outcome, self._history.outcome], axis=1)
        fitted = np.zeros(outcomes.shape)
        for replication, outcome in enumerate(outcomes):
            table = covariates[replication].T
            in_experiment = np.where(self._treated[replication], "treated" in groups, "control" in groups)
            used = np.append(in_experiment, np.full(len(self._history), "history" in groups))
            for fold in range(FOLDS):
                train = used & (self._folds != fold)
                test = wanted & (self._folds == fold)
                if test.any():
                    model = clone(self._learner).fit(table[train], outcome[train])
                    fitted[replication, test] = model.predict(table[test])
        return fitted
