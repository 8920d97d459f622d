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
    """The keys of the two labels."""

    column: str
    control: str
    treated: str

    @classmethod
    def of(cls, table: Table, column: str, control: Any) -> "Arms":
        """Find a column's two arms. `control` is the control's label, or None if that is evident."""
        labels = table.labels(column)
        keys = list(dict.fromkeys(labels.keys))
        shown = ", ".join(map(repr, labels.levels[:6]))
        if len(keys) == 1:
            raise InputError(f"{table.source}: column {column!r} has one arm only, {shown}; both are needed")
        if len(keys) > 2:
            raise InputError(f"{table.source}: column {column!r} has {len(keys):,} values ({shown}); it needs two")
        if control is not None:
            chosen = Labels.of(pd.Series([control])).keys
            if not chosen or chosen[0] not in keys:
                raise InputError(
                    f"{argument('control', control)}: not a value of {column!r}; {suggest(str(control), keys)}"
                )
        else:
            chosen = [key for key in keys if key in _CONTROL] or [key for key in keys if key not in _TREATED]
            if len(chosen) != 1:
                raise InputError(
                    f"{table.source}: which of {shown} in {column!r} is the control? Say with {argument('control')}"
                )
        (treated,) = set(keys) - {chosen[0]}
        return cls(column=column, control=chosen[0], treated=treated)

    def treated_rows(self, table: Table) -> Array:
        """Whether each of a table's rows is treated."""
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
        reversed_by_user = self.control in _TREATED | {"1"} or self.treated in _CONTROL
        if reversed_by_user:
            return None
        if key in _CONTROL:
            return False
        one_is_treated = self.control in _CONTROL or self.treated in _TREATED
        if key in _TREATED or (key == "1" and one_is_treated):
            return True
        return None
