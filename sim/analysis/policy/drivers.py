"""Which of a user's columns the decisions depend on."""

import numpy as np

from sim.analysis.policy.fitted import FittedPolicy
from sim.arrays import Array
from sim.policy.evaluation.limits import Limits
from sim.policy.learners.ordering import spaced

_ROWS, _FEWEST_ROWS = 400, 100
_MOST_COLUMNS = 8  # that are shuffled


def decision_drivers(policy: FittedPolicy, targets: Array, log: Array, limits: Limits) -> dict[str, float]:
    """The share of the decisions that change when a column is shuffled, from the largest. Zeros are left out.

    Logged contexts make up for too few targets, whose `limits` they take in turn. Of many columns, those are tried
    that a tree finds most telling.
    """
    from sklearn.tree import DecisionTreeClassifier

    sampled = spaced(len(targets), _ROWS)
    contexts = targets[sampled]
    if len(contexts) < _FEWEST_ROWS:
        contexts = np.concatenate([contexts, log[spaced(len(log), _ROWS)]])[:_ROWS]
    lenders = np.resize(sampled, len(contexts))

    def decide(copies: Array) -> Array:
        own_limits = limits.at(np.resize(lenders, len(copies)))
        return own_limits.apply(policy.model.assess(copies)).choose(policy.model.pessimism)

    chosen = decide(contexts)
    if len(set(chosen)) == 1:
        return {}
    places = policy.places
    if len(places) > _MOST_COLUMNS:
        common = np.where(np.bincount(chosen)[chosen] > 2, chosen, -1)  # the rarest actions count as one
        telling = DecisionTreeClassifier(min_samples_leaf=5, random_state=0).fit(contexts, common).feature_importances_
        names = sorted(places, key=lambda name: -telling[places[name]].sum())[:_MOST_COLUMNS]
        places = {name: places[name] for name in names}

    others = contexts[np.random.default_rng(0).permutation(len(contexts))]
    shuffled = np.tile(contexts, (len(places), 1, 1))
    for copy, columns in zip(shuffled, places.values(), strict=True):
        copy[:, columns] = others[:, columns]
    changed = (decide(np.concatenate(shuffled)).reshape(len(places), -1) != chosen).mean(axis=1)
    ranked = sorted(zip(places, changed.tolist(), strict=True), key=lambda pair: -pair[1])
    return {name: share for name, share in ranked if share}
