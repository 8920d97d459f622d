"""Arrange a long table, whose rows come in any order, as days × steps."""

import warnings
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.errors import InputError, argument
from sim.files.columns import Labels, Table

_UTC_OFFSET = r"(?<=:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)$"  # the end of 09:30:00.5+01:00
_TIME_OF_DAY = r"(?i)\d{1,2}(:\d\d){0,2}\s*([ap]m)?"  # 9, 09:30 or 9:30:00 pm
_GAP = 1.5  # times the shortest spacing of two steps


@dataclass(frozen=True)
class Calendar:
    """Where each step of each day is in a table, and the days' and steps' names for messages."""

    rows: Array  # (days, steps): the table's row for each
    days: list[str]
    steps: list[str]
    spacings: Array  # (steps − 1,): from each step to the next, in any one unit

    @classmethod
    def of(cls, table: Table, day: str, step: str) -> "Calendar":
        """Arrange a table. Each day must have each step once, unless a missing value removed it."""
        day_codes, day_names = _days(table.labels(day))
        step_codes, positions = pd.factorize(_positions(table, step, day_codes), sort=True)
        step_names = [_shown(position) for position in positions]
        days, steps = len(day_names), len(step_names)

        # Only the slots that are filled are listed: with the wrong columns, days × steps could be enormous.
        slots, rows, repeats = np.unique(day_codes * steps + step_codes, return_index=True, return_counts=True)
        day_of_slot, step_of_slot = np.divmod(slots, steps)

        def named(slot: int) -> str:
            day_code, step_code = divmod(slot, steps)
            return f"step {step_names[step_code]} of day {day_names[day_code]}"

        if repeats.max() > 1:
            raise InputError(
                f"{table.source}: {named(slots[repeats.argmax()])} is repeated, {repeats.max()} times; "
                "keep one row for each day and step"
            )
        days_with_step = np.bincount(step_of_slot)
        if days_with_step.min() < days / 2:
            rare_step = days_with_step.argmin()
            its_day = day_of_slot[step_of_slot == rare_step][0]
            raise InputError(
                f"{table.source}: day {day_names[its_day]} has step {step_names[rare_step]}, which is missing from "
                "most days; every day needs the same steps, so remove it (was it a change of the clocks?)"
            )
        whole = np.bincount(day_of_slot) == steps
        may_drop_days = table.dropped and whole.any()
        if not whole.all() and not may_drop_days:
            first_empty = np.setdiff1d(np.arange(len(slots) + 1), slots)[0]
            raise InputError(
                f"{table.source}: {named(first_empty)} is missing; "
                "every day needs every step, so add the row or remove the day"
            )
        # Dropping a row with a missing value takes the rest of its day along.
        rows = rows[whole[day_of_slot]]
        table.dropped += len(slots) - len(rows)
        return cls(
            rows=rows.reshape(-1, steps),
            days=list(compress(day_names, whole)),
            steps=step_names,
            spacings=np.diff(np.asarray(positions)).astype(float),
        )

    def refuse_gaps(self, source: str, step: str) -> None:
        """Steps that every day lacks leave no empty slot, only a longer wait between two steps."""
        gaps = np.flatnonzero(self.spacings >= _GAP * self.spacings.min(initial=np.inf))
        if gaps.size:
            raise InputError(
                f"{source}: column {step!r} jumps from {self.steps[gaps[0]]} to {self.steps[gaps[0] + 1]}, though "
                "other steps are closer. The effect that carries over through missing steps would be lost, so put "
                f"them back. If nothing happens there, as in a lunch break, give {argument('allow_gaps', True)}"
            )


def _days(labels: Labels) -> tuple[Array, list[str]]:
    """Each row's day as a code from 0, and each code's name."""
    codes, keys = pd.factorize(np.array(labels.keys, object), sort=True)
    levels = dict(zip(labels.keys, labels.levels, strict=True))
    return codes[labels.codes], [str(levels[key]).removesuffix(" 00:00:00") for key in keys]


def _positions(table: Table, step: str, days: Array) -> Any:
    """Each row's step as a number, or as the time since its day's midnight."""
    labels = table.labels(step)
    numbers = pd.to_numeric(pd.Series(labels.keys, dtype=object).str.replace(",", "."), errors="coerce")
    if not numbers.isna().any():
        return numbers.to_numpy(float)[labels.codes]
    if all(hasattr(level, "total_seconds") for level in labels.levels):
        return pd.to_timedelta(labels.levels)[labels.codes]
    times = pd.Series(_times(labels, table.source, step)[labels.codes])
    return times - times.groupby(days).transform("min").dt.normalize()


def _times(labels: Labels, source: str, step: str) -> Any:
    """Each label as a date and time. The local clock orders a day's steps, whatever its offset from UTC."""
    texts = pd.Series(labels.levels, dtype=object).astype(str).str.replace(_UTC_OFFSET, "", regex=True)
    readings = [partial(pd.to_datetime, texts, dayfirst=dayfirst) for dayfirst in (False, True)]
    if texts.str.fullmatch(_TIME_OF_DAY).all():
        readings.insert(0, partial(pd.to_datetime, "2000-01-01 " + texts, format="mixed"))
    with warnings.catch_warnings(action="ignore"):
        for read in readings:
            times = read(errors="coerce")
            if not times.isna().any():
                break
    if times.isna().any():
        raise InputError(
            f"{source}: column {step!r} has the value {texts[times.isna()].iloc[0]!r}, which has no place "
            "in an order; give steps as numbers or times"
        )
    return times.to_numpy()


def _shown(step: Any) -> str:
    if isinstance(step, float):
        return f"{step:.12g}"
    minutes, seconds = divmod(round(step.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}" if seconds else f"{hours:02}:{minutes:02}"
