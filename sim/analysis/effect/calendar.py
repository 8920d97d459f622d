"""Arrange a long table, whose rows come in any order, as days × steps."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.errors import InputError
from sim.files.columns import Labels, Table


@dataclass(frozen=True)
class Calendar:
    rows: Array  # (days, steps): the table's row for each
    days: list[str]
    steps: list[str]

    @classmethod
    def of(cls, table: Table, day: str, step: str) -> "Calendar":
        days = table.labels(day)
        day_codes, day_keys = pd.factorize(np.array(days.keys, object), sort=True)
        day_codes = day_codes[days.codes]
        names = dict(zip(days.keys, (str(level).removesuffix(" 00:00:00") for level in days.levels), strict=True))
        step_codes, steps = pd.factorize(_positions(table, step, day_codes), sort=True)
        days_shown, steps_shown = [names[key] for key in day_keys], list(map(_shown, steps))
        cells, rows, counts = np.unique(day_codes * len(steps) + step_codes, return_index=True, return_counts=True)
        if counts.max() > 1:
            at = divmod(int(cells[counts.argmax()]), len(steps))
            raise InputError(
                f"{table.source}: step {steps_shown[at[1]]} of day {days_shown[at[0]]} is repeated, "
                f"{counts.max()} times; keep one row for each day and step"
            )
        seen = np.bincount(cells % len(steps))
        if 2 * seen.min() < len(days_shown):
            own = int(cells[cells % len(steps) == seen.argmin()][0]) // len(steps)
            raise InputError(
                f"{table.source}: day {days_shown[own]} has step {steps_shown[seen.argmin()]}, which is missing from "
                "most days; every day needs the same steps, so remove it (was it a change of the clocks?)"
            )
        whole = np.bincount(cells // len(steps)) == len(steps)
        if not whole.all() and not (table.dropped and whole.any()):
            at = divmod(int(np.argmax(np.append(cells, -1) != np.arange(len(cells) + 1))), len(steps))
            raise InputError(
                f"{table.source}: step {steps_shown[at[1]]} of day {days_shown[at[0]]} is missing; "
                "every day needs every step, so add the row or remove the day"
            )
        # Dropping a row with a missing value takes the rest of its day along.
        rows = rows[whole[cells // len(steps)]]
        table.dropped += len(cells) - len(rows)
        return cls(
            rows.reshape(-1, len(steps)),
            [name for name, kept in zip(days_shown, whole, strict=True) if kept],
            steps_shown,
        )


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
    # The local clock orders a day's steps, whatever its offset from UTC.
    texts = (
        pd.Series(labels.levels, dtype=object)
        .astype(str)
        .str.replace(r"(?<=:\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)$", "", regex=True)
    )
    clock = texts.str.fullmatch(r"(?i)\d{1,2}(:\d\d){0,2}\s*([ap]m)?")
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime("2000-01-01 " + texts, format="mixed", errors="coerce") if clock.all() else None
        for dayfirst in (False, True):
            if times is None or times.isna().any():
                times = pd.to_datetime(texts, errors="coerce", dayfirst=dayfirst)
    assert times is not None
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
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
