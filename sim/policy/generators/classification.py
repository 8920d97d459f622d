"""scikit-learn's bundled classification sets as bandits: naming the right class earns 1."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from sim.arrays import Array
from sim.policy.generators import loggers
from sim.policy.generators.problems import Draw, Logs, Offline
from sim.policy.search.local import Constants


@cache
def _load(name: str) -> tuple[Array, Array]:
    from sklearn import datasets

    features, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features, np.eye(classes.max() + 1)[classes]


@dataclass(frozen=True)
class Classification(Offline):
    """Each replication logs a random 70% of the rows. SubOpt is the error rate on the rest."""

    dataset: Literal["iris", "wine", "breast_cancer", "digits"] = "iris"
    logger: Draw = loggers.uniform

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        features, means = _load(self.dataset)
        orders = rng.permuted(np.tile(np.arange(len(means)), (size, 1)), axis=1)
        logged, rest = np.split(orders, [int(0.7 * len(means))], axis=1)
        actions = np.array([self.logger(means[rows], rng) for rows in logged])
        logs = Logs(
            features[logged], actions, means[logged, actions], features[rest], means.shape[1], Constants(1, 1, 0.5)
        )
        return logs, means[rest]
