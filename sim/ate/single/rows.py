"""The rows of one sample: an experiment, or its history."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Rows:
    """One sample, in each replication of a batch."""

    covariates: Array  # (replications, columns, rows)
    outcome: Array  # (replications, rows)
    clusters: Array | None  # (rows,): codes from 0, which the experiment and the history share

    def __len__(self) -> int:
        return int(self.outcome.shape[1])


def joined_covariates(experiment: Rows, history: Rows) -> Array:
    """The experiment's rows, then the history's."""
    return np.concatenate([experiment.covariates, history.covariates], axis=2)


def joined_clusters(experiment: Rows, history: Rows) -> Array | None:
    """The clusters of the experiment's rows, then of the history's; None if rows are independent."""
    if experiment.clusters is None or history.clusters is None:
        return None
    return np.concatenate([experiment.clusters, history.clusters])


def cluster_sums(values: Array, clusters: Array, count: int) -> Array:
    """Sum the last axis of `values` into `count` clusters."""
    rows = values.reshape(-1, len(clusters))
    codes = clusters + count * np.arange(len(rows))[:, None]
    sums = np.bincount(codes.ravel(), rows.ravel(), minlength=count * len(rows))
    return sums.reshape(*values.shape[:-1], count)


def row_means(scores: Array) -> Array:
    """The mean of each replication's rows. On short rows a product is several times as fast as a reduction."""
    return np.asarray(np.vecdot(scores, np.ones(scores.shape[1])) / scores.shape[1])
