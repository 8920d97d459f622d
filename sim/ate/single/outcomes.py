"""Outcome regressions: least squares, or any scikit-learn regressor, cross-fitted."""

from typing import Any, Literal

import numpy as np

from sim.arrays import Array
from sim.ate.recipe import Recipe
from sim.ate.single import linear
from sim.ate.single.regressions import Regression, rank_of
from sim.ate.single.rows import Rows, joined_clusters, joined_covariates
from sim.errors import InputError, argument, require

Group = Literal["treated", "control", "history"]
FOLDS = 5


def named_learner(name: str) -> Any:
    """The scikit-learn regressor that 'forest' or 'boosting' stands for."""
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

    learners = {
        "forest": RandomForestRegressor(min_samples_leaf=10, random_state=0, n_jobs=-1),
        "boosting": HistGradientBoostingRegressor(max_depth=3, learning_rate=0.05, random_state=0),
    }
    require(name in learners, "learner", name, "'history', 'forest', 'boosting' or a scikit-learn regressor")
    return learners[name]


class LeastSquares:
    """Linear fits to groups of rows. Each group's normal equations are formed once."""

    def __init__(self, experiment: Rows, history: Rows, treated: Array) -> None:
        self._experiment = experiment
        self._history = history
        self.fits: dict[Group, Regression] = {
            "treated": Regression.of(experiment, treated),
            "control": Regression.of(experiment, ~treated),
            "history": Regression.of(history),
        }

    def predict(self, *groups: Group) -> Array:
        """One regression on the groups' rows, evaluated on the experiment."""
        return linear.predict(self._experiment.covariates, self._coefficients(groups))

    def predict_both(self, *groups: Group) -> tuple[Array, Array]:
        """The same on the experiment, and on the history."""
        coefficients = self._coefficients(groups)
        on_experiment = linear.predict(self._experiment.covariates, coefficients)
        return on_experiment, linear.predict(self._history.covariates, coefficients)

    def rank(self, *groups: Group) -> Array:
        """The number of coefficients that the groups' rows determine."""
        _, factors = self._solve(groups)
        return rank_of(factors)

    def _coefficients(self, groups: tuple[Group, ...]) -> Array:
        coefficients, _ = self._solve(groups)
        return coefficients

    def _solve(self, groups: tuple[Group, ...]) -> tuple[Array, Array]:
        return linear.solve(np.sum([self.fits[group].equations for group in groups], axis=0))


class CrossFitted:
    """A learner's predictions for each fold, from a fit to the other folds. Clusters stay together.

    The learner sees the outcomes on their own origin, and `features` in place of the covariates if it is given.
    """

    def __init__(
        self, experiment: Rows, history: Rows, treated: Array, recipe: Recipe, *, features: Any, origin: float
    ) -> None:
        self._experiment = experiment
        self._history = history
        self._treated = treated
        self._learner = recipe.learner
        self._features = features
        self._origin = origin
        self._rows = len(experiment) + len(history)
        units = joined_clusters(experiment, history)
        if units is None:
            units = np.arange(self._rows)
        self._folds = [deal_folds(units, arms, stratify=recipe.robust) for arms in treated]

    def predict(self, *groups: Group) -> Array:
        """One regression on the groups' rows, evaluated on the experiment."""
        n = len(self._experiment)
        return self._held_out(groups, wanted=np.arange(self._rows) < n)[:, :n]

    def predict_both(self, *groups: Group) -> tuple[Array, Array]:
        """The same on the experiment, and on the history."""
        n = len(self._experiment)
        fitted = self._held_out(groups, wanted=np.ones(self._rows, bool))
        return fitted[:, :n], fitted[:, n:]

    def _held_out(self, groups: tuple[Group, ...], wanted: Array) -> Array:
        """Predictions on the `wanted` rows of the experiment and the history together."""
        covariates = joined_covariates(self._experiment, self._history)
        outcomes = np.concatenate([self._experiment.outcome, self._history.outcome], axis=1) + self._origin
        fitted = np.zeros(outcomes.shape)
        for replication, outcome in enumerate(outcomes):
            table = covariates[replication].T if self._features is None else self._features
            folds = self._folds[replication]
            in_experiment = np.where(self._treated[replication], "treated" in groups, "control" in groups)
            used = np.append(in_experiment, np.full(len(self._history), "history" in groups))
            for fold in range(FOLDS):
                train = used & (folds != fold)
                test = wanted & (folds == fold)
                if test.any():
                    fitted[replication, test] = self._fit_and_predict(table[train], outcome[train], table[test])
        return fitted - self._origin

    def _fit_and_predict(self, table: Any, outcome: Array, held_out: Any) -> Array:
        from sklearn.base import clone

        try:
            return np.ravel(clone(self._learner).fit(table, outcome).predict(held_out))
        except (ValueError, KeyError) as error:
            reason = " ".join(str(error).split())
            raise InputError(f"{argument('learner')} failed on a fold of {len(outcome):,} rows: {reason}") from error


def deal_folds(units: Array, treated: Array, *, stratify: bool) -> Array:
    """A fold for each row of the experiment and then of the history, where `units` gives the rows' clusters.

    Units are dealt out like cards, one arm after the other, so that every fold has its share of each arm. Without
    `stratify` they are dealt in one random order, unless that would put a whole arm in one fold.
    """
    count = int(units.max()) + 1
    places = np.random.default_rng(0).permutation(count)
    in_experiment = units[: len(treated)]
    arms = in_experiment[treated], in_experiment[~treated]
    if stratify or any(np.ptp(places[arm] % FOLDS) == 0 for arm in arms):
        has_treated, has_controls = (np.bincount(arm, minlength=count) > 0 for arm in arms)
        # Clusters that have both arms go between those with one, and those of the history alone go last.
        pile = np.select([has_treated & has_controls, has_treated, has_controls], [1, 0, 2], default=3)
        places = np.argsort(np.lexsort((places, pile)))
    return np.asarray(places[units] % FOLDS)
