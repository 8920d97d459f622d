"""Outcome regressions: least squares, or any scikit-learn regressor, cross-fitted."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sim.arrays import Array
from sim.ate.single import linear
from sim.errors import require

if TYPE_CHECKING:
    from sim.ate.single.samples import Samples

Group = Literal["treated", "control", "history"]
FOLDS = 5


def named_learner(name: str) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

    learners = {
        "forest": RandomForestRegressor(min_samples_leaf=10, random_state=0, n_jobs=-1),
        "boosting": HistGradientBoostingRegressor(max_depth=3, learning_rate=0.05, random_state=0),
    }
    require(name in learners, "learner", name, "'forest', 'boosting' or a scikit-learn regressor")
    return learners[name]


def cluster_sums(values: Array, clusters: Array, count: int) -> Array:
    """Sum the last axis of `values` into `count` clusters."""
    rows = values.reshape(-1, len(clusters))
    codes = clusters + count * np.arange(len(rows))[:, None]
    sums = np.bincount(codes.ravel(), rows.ravel(), minlength=count * len(rows))
    return sums.reshape(*values.shape[:-1], count)


class LeastSquares:
    """Linear fits to groups of rows. Each group's normal equations are formed once."""

    def __init__(self, samples: "Samples") -> None:
        self.samples = samples
        everyone = np.ones(samples.history_outcome.shape, bool)
        self.groups: dict[Group, tuple[Array, Array, Array]] = {
            "treated": (samples.covariates, samples.outcome, samples.treated),
            "control": (samples.covariates, samples.outcome, ~samples.treated),
            "history": (samples.history_covariates, samples.history_outcome, everyone),
        }
        self.normals = {name: linear.normal_equations(*rows) for name, rows in self.groups.items()}

    def predict(self, *groups: Group) -> tuple[Array, Array]:
        """One regression on the groups' rows, evaluated on the experiment and, if used, the history."""
        coefficients, _ = linear.solve(np.sum([self.normals[group] for group in groups], axis=0))
        history = self.samples.history_covariates[:, :, : None if "history" in groups else 0]
        return linear.predict(self.samples.covariates, coefficients), linear.predict(history, coefficients)

    def leverage(self, group: Group) -> Array:
        """How much of a residual its own fit absorbs. In a cluster, that of the cluster's summed residual."""
        covariates, _, used = self.groups[group]
        _, factors = linear.solve(self.normals[group])
        clusters = self.samples.history_clusters if group == "history" else self.samples.clusters
        if clusters is None:
            return np.asarray(used * linear.leverage(covariates, factors))
        count = int(clusters.max()) + 1
        sizes = cluster_sums(used, clusters, count)
        centres = cluster_sums(covariates * used[:, None], clusters, count) / np.maximum(sizes, 1)[:, None]
        return np.asarray(used * (sizes * linear.leverage(centres, factors))[:, clusters])


class CrossFitted:
    """A learner's predictions for each fold, from a fit to the other folds. Clusters stay together."""

    def __init__(self, samples: "Samples", learner: Any) -> None:
        self.samples, self.learner = samples, learner

    @cached_property
    def folds(self) -> Array:
        samples = self.samples
        units = np.arange(samples.n + samples.history_outcome.shape[1])
        if samples.clusters is not None and samples.history_clusters is not None:
            units = np.concatenate([samples.clusters, samples.history_clusters])
        return np.asarray(np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS)

    def predict(self, *groups: Group) -> tuple[Array, Array]:
        from sklearn.base import clone

        samples, n = self.samples, self.samples.n
        outcomes = np.concatenate([samples.outcome, samples.history_outcome], axis=1)
        wanted = (np.arange(outcomes.shape[1]) < n) | ("history" in groups)
        fitted = np.zeros(outcomes.shape)
        for index, (columns, outcome) in enumerate(zip(samples.all_covariates, outcomes, strict=True)):
            used = np.full(len(outcome), "history" in groups)
            used[:n] = np.where(samples.treated[index], "treated" in groups, "control" in groups)
            for fold in range(FOLDS):
                train, test = used & (self.folds != fold), wanted & (self.folds == fold)
                if test.any():
                    model = clone(self.learner).fit(columns.T[train], outcome[train])
                    fitted[index, test] = model.predict(columns.T[test])
        return fitted[:, :n], fitted[:, n:]

    def leverage(self, group: Group) -> Array:
        return np.zeros(1)  # a held-out residual is not shrunk
