"""Which of a treatment column's labels is the control."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.errors import InputError, suggest
from sim.files.columns import Labels, Table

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
        labels = table.labels(column)
        keys, shown = list(dict.fromkeys(labels.keys)), ", ".join(map(repr, labels.levels[:6]))
        if len(keys) == 1:
            raise InputError(f"{table.source}: column {column!r} has one arm only, {shown}; both are needed")
        if len(keys) > 2:
            raise InputError(f"{table.source}: column {column!r} has {len(keys):,} values ({shown}); it needs two")
        if control is not None:
            chosen = Labels.of(pd.Series([control])).keys
            if not chosen or chosen[0] not in keys:
                raise InputError(f"--control {control}: not a value of {column!r}; {suggest(str(control), keys)}")
        else:
            chosen = [key for key in keys if key in _CONTROL] or [key for key in keys if key not in _TREATED]
            if len(chosen) != 1:
                raise InputError(f"{table.source}: which of {shown} in {column!r} is the control? Say with --control")
        return cls(column, chosen[0], keys[keys[0] == chosen[0]])

    def treated_rows(self, table: Table) -> Array:
        """Another file may spell the arms another way, if both spellings are evident."""
        labels, treated = table.labels(self.column), []
        evident = self.control not in _TREATED | {"1"} and self.treated not in _CONTROL
        for key, level in zip(labels.keys, labels.levels, strict=True):
            one = key == "1" and (self.control in _CONTROL or self.treated in _TREATED)
            if key not in (self.control, self.treated) and not (evident and (key in _CONTROL | _TREATED or one)):
                raise InputError(
                    f"{table.source}: column {self.column!r} has the value {level!r}, which is neither of the "
                    f"experiment's arms, {self.control!r} and {self.treated!r}"
                )
            treated.append(key != self.control and (key == self.treated or key not in _CONTROL))
        return np.asarray(np.array(treated)[labels.codes])
