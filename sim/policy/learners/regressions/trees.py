"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), each grown on half of the rows."""

from math import ceil
from typing import Any

import numpy as np

from sim.arrays import Array
from sim.policy.learners.regressions.base import Prediction

_MOST_WORK, _FEW_PAIRS = 32_000, 6  # rows times pairs: a long sample gets fewer trees
_ALL_TRIED, _MOST_TRIED = 4, 12  # columns at a split: all of a few, and otherwise a third, up to a limit


class Trees:
    """A `Regression` whose sd is half of the spread among its trees.

    Args:
        points: (rows, dim), with two rows or more.
        values: (rows,): numbers, or with `classes`, labels that count from 0.
        pairs: Of trees, at most. A pair splits the rows between its two, so half of the trees never see a row.
        leaf: The fewest rows in a leaf.
        classes: The number of labels. The means are then each label's share.
    """

    def __init__(self, points: Array, values: Array, *, pairs: int, leaf: int, classes: int | None = None) -> None:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        self.points = points.astype(np.float32)
        self.outputs = classes or 1
        dim = points.shape[1]
        tried = min(dim, max(_ALL_TRIED, ceil(dim / 3)), _MOST_TRIED)
        grower = ExtraTreeClassifier if classes else ExtraTreeRegressor
        rng = np.random.RandomState(0)
        self.trees: list[Any] = []
        self.leaf_values: list[Array] = []  # of each tree, (nodes, outputs)
        self.unseen: list[Array] = []  # the rows that each tree was not grown on
        for _ in range(min(pairs, max(_MOST_WORK // len(points), _FEW_PAIRS))):
            first_half = rng.permutation(len(points)) % 2 == 0
            for seen in (first_half, ~first_half):
                rows, weights = np.flatnonzero(seen), None
                if classes and 2 * classes > len(rows):
                    # scikit-learn warns of so many labels, unless rows that count for nothing are added.
                    rows, weights = np.tile(rows, 2), np.repeat([1.0, 0.0], len(rows))
                tree = grower(min_samples_leaf=leaf, max_features=tried, random_state=rng)
                with config_context(skip_parameter_validation=True):  # it would take longer than a small tree
                    tree.fit(self.points[rows], values[rows], weights, check_input=False)
                leaf_values = np.zeros((tree.tree_.node_count, self.outputs), np.float32)
                leaf_values[:, tree.classes_ if classes else [0]] = tree.tree_.value[:, 0]
                self.trees.append(tree.tree_)
                self.leaf_values.append(leaf_values)
                self.unseen.append(np.flatnonzero(~seen))

    def predict(self, points: Array) -> Prediction:
        """At new points."""
        return self._averaged(points, [slice(None)] * len(self.trees), votes=len(self.trees))

    def left_out(self, rows: int) -> Prediction:
        """At its first rows, each by the trees that did not see it."""
        unseen = [places[places < rows] for places in self.unseen]
        return self._averaged(self.points[:rows], unseen, votes=len(self.trees) // 2)

    def _averaged(self, points: Array, asked: list[Any], votes: int) -> Prediction:
        """The mean over the trees, each of which is `asked` about some of the points."""
        points = np.ascontiguousarray(points, np.float32)
        total, squares = np.zeros((len(points), self.outputs)), np.zeros(len(points))
        for tree, leaf_values, places in zip(self.trees, self.leaf_values, asked, strict=True):
            vote = leaf_values.take(tree.apply(points[places]), axis=0)
            total[places] += vote
            squares[places] += vote[:, 0] ** 2
        mean = total / votes
        return Prediction(mean=mean, sd=np.sqrt((squares / votes - mean[:, 0] ** 2).clip(0)) / 2)
