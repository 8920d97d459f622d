"""Any labelled table as a problem for a study of policy learners, after Uehara, Kato and Yasui (2020)."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.errors import InputError, require
from sim.files.columns import Table, find_column
from sim.files.design import Design, covariate_kinds
from sim.files.read import read_table
from sim.policy.generators.campaigns import stacked
from sim.policy.generators.scoring import Offline
from sim.policy.logs import Logs, Replication
from sim.policy.search.local import Constants
from sim.scaling import Scaling

_BUNDLED = ("iris", "wine", "breast_cancer", "digits")
_FEWEST_ROWS, _MOST_CLASSES = 20, 100
_LOGGED_SHARE = 0.65
_SHIFTING_COLUMNS, _SHIFT = 5, 1.5  # the log odds of being logged rise by this for each sd of those columns' sum
_TEACHING_ROWS = {"crude": 40, "good": 500}  # that a logger's classifier learns from
_FOLLOWS = {"crude": 0.7, "good": 0.95}  # how often the logger takes its classifier's guess


@dataclass(frozen=True)
class LabelledTable(Offline):
    """Any labelled table as a log under covariate shift. The right guess at a row's class earns 1, plus noise.

    A replication logs 65% of the rows. A row's chance of being among them rises with its first five columns. SubOpt
    is the error rate on the others.

    Args:
        table: A CSV, TSV, Excel or Parquet file, or one of scikit-learn's iris, wine, breast_cancer and digits.
        label: The file's column of classes. All its other columns are contexts.
        logger: "uniform" guesses. "crude" follows a logistic regression on 40 rows 70% of the time, and "good"
            one on 500 rows 95% of the time. Each also sees a row of every class.
        sigma: The noise's standard deviation.
        targets: The most rows to decide on.

    Example:
        >>> logs, truth = LabelledTable("iris").sample(np.random.default_rng(0), 1)
        >>> logs.contexts.shape, truth.shape
        ((1, 97, 4), (1, 53, 3))
    """

    table: str = "digits"
    label: str = "label"
    logger: Literal["uniform", "crude", "good"] = "uniform"
    sigma: float = 0.3
    targets: int = 1500

    def __post_init__(self) -> None:
        is_known = self.table in _BUNDLED or Path(self.table).is_file()
        require(is_known, "table", self.table, f"a file, or one of {', '.join(_BUNDLED)}")
        require(self.logger in ("uniform", *_FOLLOWS), "logger", self.logger, "uniform, crude or good")
        require(0 <= self.sigma < inf, "sigma", self.sigma, "finite and at least 0")
        require(self.targets >= 1, "targets", self.targets, "at least 1")

    @cached_property
    def _data(self) -> tuple[Array, Array]:
        """The contexts (rows, dim), and the classes, which count from 0."""
        if self.table in _BUNDLED:
            from sklearn import datasets

            features, classes = getattr(datasets, f"load_{self.table}")(return_X_y=True)
            return features, classes
        frame = read_table(Path(self.table), [self.label])
        label_place = find_column(frame, self.label, self.table)
        names = [str(name) for place, name in enumerate(frame.columns) if place != label_place]
        table = Table(frame, "table", covariate_kinds(names, [], [self.label]))
        labels = table.labels(self.label)
        if not names or len(table) < _FEWEST_ROWS or not 2 <= len(labels.levels) <= _MOST_CLASSES:
            raise InputError(
                f"{table.source} needs {_FEWEST_ROWS} rows or more, a column of contexts, and from 2 to "
                f"{_MOST_CLASSES} classes in column {self.label!r}"
            )
        return Design.of([table], names).rows(table), labels.codes

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the mean rewards (replications, targets, classes)."""
        return stacked([self._draw(rng) for _ in range(size)], Constants(beta=1, lipschitz=1, noise=self.sigma))

    def _draw(self, rng: np.random.Generator) -> tuple[Replication, Array]:
        features, classes = self._data
        standard = Scaling.standardising(features)(features)
        height = standard[:, :_SHIFTING_COLUMNS].sum(axis=1)
        keenness = _SHIFT * height / (height.std() or 1) + rng.logistic(size=len(height))
        logged, rest = np.split(np.argsort(-keenness), [int(_LOGGED_SHARE * len(height))])
        logged, rest = rng.permutation(logged), rng.permutation(rest)[: self.targets]

        arms = int(classes.max()) + 1
        actions = rng.integers(arms, size=len(logged))
        if self.logger != "uniform":
            guesses = self._guesses(standard, classes, rng)[logged]
            actions = np.where(rng.random(len(logged)) < _FOLLOWS[self.logger], guesses, actions)
        rewards = (actions == classes[logged]) + self.sigma * rng.standard_normal(len(logged))
        return Replication(features[logged], actions, rewards, targets=features[rest]), np.eye(arms)[classes[rest]]

    def _guesses(self, standard: Array, classes: Array, rng: np.random.Generator) -> Array:
        from sklearn.linear_model import LogisticRegression

        one_of_each = [rng.choice(np.flatnonzero(classes == each)) for each in np.unique(classes)]
        taught = np.union1d(one_of_each, rng.permutation(len(classes))[: _TEACHING_ROWS[self.logger]])
        return np.asarray(LogisticRegression(max_iter=500).fit(standard[taught], classes[taught]).predict(standard))
