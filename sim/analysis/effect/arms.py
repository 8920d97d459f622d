"""Which of a treatment column's labels is the control."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.errors import InputError, argument, suggest
from sim.files.columns import Labels, Table

# Labels that evidently name one arm. "1" is treated only against an evident control: it may be the first of 1 and 2.
_CONTROL = {"0", "false", "no", "n", "off", "control", "controls", "ctrl", "placebo", "untreated", "holdout"}
_TREATED = {"true", "yes", "y", "on", "treatment", "treated", "treat"}


@dataclass(frozen=True)
class Arms:
    """The keys of the two labels that are compared."""

    column: str
    control: str
    treated: str
    others: frozenset[str] = frozenset()  # further arms, which are not compared

    @classmethod
    def of(cls, table: Table, column: str, control: Any, treated: Any = None) -> "Arms":
        """Find the two arms to compare. `control` and `treated` are their labels, or None where that is evident."""
        labels = table.labels(column)
        keys = list(dict.fromkeys(labels.keys))
        shown = ", ".join(map(repr, labels.levels[:6]))
        if len(keys) == 1:
            raise InputError(f"{table.source}: column {column!r} has one arm only, {shown}; both are needed")
        if len(keys) > 2 and treated is None:
            raise InputError(
                f"{table.source}: column {column!r} has {len(keys):,} values ({shown}); "
                f"name the arm to compare with the control in {argument('treated')}"
            )
        treated_key = None if treated is None else _key("treated", treated, column, keys)
        candidates = [key for key in keys if key != treated_key]
        if control is not None:
            candidates = [_key("control", control, column, keys)]
        elif len(candidates) > 1:
            evident = [key for key in candidates if key in _CONTROL]
            candidates = evident or [key for key in candidates if key not in _TREATED]
        if len(candidates) != 1:
            raise InputError(
                f"{table.source}: which of {shown} in {column!r} is the control? Say with {argument('control')}"
            )
        (control_key,) = candidates
        if control_key == treated_key:
            raise InputError(f"{argument('control', control)} and {argument('treated', treated)} name the same arm")
        if treated_key is None:
            (treated_key,) = set(keys) - {control_key}
        others = frozenset(keys) - {control_key, treated_key}
        return cls(column=column, control=control_key, treated=treated_key, others=others)

    def other_rows(self, table: Table) -> Array:
        """Whether each of a table's rows is in an arm that is not compared."""
        labels = table.labels(self.column)
        return np.asarray(np.array([key in self.others for key in labels.keys])[labels.codes])

    def treated_rows(self, table: Table) -> Array:
        """Whether each of a table's rows is treated, in any arm but the control."""
        labels = table.labels(self.column)
        treated = [self._is_treated(key) for key in labels.keys]
        if None in treated:
            raise InputError(
                f"{table.source}: column {self.column!r} has the value {labels.levels[treated.index(None)]!r}, which "
                f"is neither of the experiment's arms, {self.control!r} and {self.treated!r}"
            )
        return np.asarray(np.array(treated)[labels.codes])

    def _is_treated(self, key: str) -> bool | None:
        """None for neither arm. Another file may spell the arms another way, if both spellings are evident."""
        if key in (self.control, self.treated):
            return key == self.treated
        if key in self.others:
            return True
        reversed_by_user = self.control in _TREATED | {"1"} or self.treated in _CONTROL
        if reversed_by_user:
            return None
        if key in _CONTROL:
            return False
        one_is_treated = self.control in _CONTROL or self.treated in _TREATED
        if key in _TREATED or (key == "1" and one_is_treated):
            return True
        return None


def _key(name: str, label: Any, column: str, keys: list[str]) -> str:
    """The key of the label that the argument `name` gives."""
    found = Labels.of(pd.Series([label])).keys
    if not found or found[0] not in keys:
        raise InputError(f"{argument(name, label)}: not a value of {column!r}; {suggest(str(label), keys)}")
    return found[0]
