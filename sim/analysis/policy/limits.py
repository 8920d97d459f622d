"""A user's costs and available actions, as arrays."""

import re
from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from sim.arrays import Array
from sim.errors import InputError, argument, counted, require, suggest
from sim.files.columns import Labels, Table
from sim.policy.evaluation.limits import Limits

Available = str | Mapping[Any, str]
_ANSWERS = dict.fromkeys(["1", "true", "yes", "y"], True) | dict.fromkeys(["0", "false", "no", "n"], False)


def available_columns(available: Available | None) -> list[str]:
    """The target's columns that say which actions it may get."""
    if available is None:
        return []
    columns = list(available.values()) if isinstance(available, Mapping) else [available]
    expected = "a column that lists actions, or for each restricted action, a column of yes and no"
    require(all(isinstance(column, str) for column in columns), "available", type(available).__name__, expected)
    return columns


def read_limits(actions: Array, target: Table, available: Available | None, cost: Mapping[Any, float] | None) -> Limits:
    """`actions` has the label of each arm."""
    arms = _Arms(actions)
    costs = np.zeros(len(actions))
    require(cost is None or isinstance(cost, Mapping), "cost", cost, "a mapping from actions to numbers")
    for action, amount in (cost or {}).items():
        require(isinstance(amount, Real) and isfinite(amount), "cost", amount, f"a finite number for {action!r}")
        costs[arms.find(action, argument("cost"))] = amount
    if available is None:
        return Limits(costs)

    if isinstance(available, str):
        allowed = _listed(arms, target, available)
    else:
        allowed = np.ones((len(target), len(actions)), bool)
        for action, column in available.items():
            allowed[:, arms.find(action, argument("available"))] = _yes_or_no(target, column)
    if (stuck := np.flatnonzero(~allowed.any(axis=1))).size:
        raise InputError(
            f"{target.source}: no action is available in {counted(stuck.size, 'row')}, the first of which is row "
            f"{target.index[stuck[0]]}. Allow one there, or leave those rows out"
        )
    return Limits(costs, allowed)


class _Arms:
    """Finds an action under any spelling that a file may give it."""

    def __init__(self, actions: Array) -> None:
        self.names = [str(action) for action in actions]
        self.by_key = {self._key(action): arm for arm, action in enumerate(actions)}

    def __contains__(self, action: object) -> bool:
        return self._key(action) in self.by_key

    def find(self, action: object, where: str) -> int:
        if action not in self:
            raise InputError(f"{where} names {action!r}, which the log never took; {suggest(str(action), self.names)}")
        return self.by_key[self._key(action)]

    @staticmethod
    def _key(action: object) -> str:
        (key,) = Labels(np.zeros(1, np.int64), [str(action).strip()]).keys
        return key


def _listed(arms: _Arms, target: Table, column: str) -> Array:
    """From cells such as "gift; discount"."""
    labels = target.labels(column)
    by_level = np.zeros((len(labels.levels), len(arms.names)), bool)
    for place, cell in enumerate(map(str, labels.levels)):
        separator = "[;|]" if re.search("[;|]", cell) else ","
        names = [cell] if cell in arms.names else [name.strip() for name in re.split(separator, cell)]
        for name in filter(None, names):
            by_level[place, arms.find(name, f"{target.source}: column {column!r}")] = True
    return np.asarray(by_level[labels.codes])


def _yes_or_no(target: Table, column: str) -> Array:
    labels = target.labels(column)
    for key, level in zip(labels.keys, labels.levels, strict=True):
        if key not in _ANSWERS:
            raise InputError(f"{target.source}: column {column!r} must hold yes and no, or 1 and 0, but has {level!r}")
    return np.asarray(np.array([_ANSWERS[key] for key in labels.keys])[labels.codes])
