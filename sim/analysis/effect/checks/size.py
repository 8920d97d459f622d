"""Refuse, before it is built, a matrix of covariates that is too large."""

import psutil

from sim.errors import InputError
from sim.files.design import Design

_MOST_INDICATORS = 250_000_000  # rows times levels: 2 GB, nearly all of it zeros
_BYTES_A_CELL = 3 * 8  # the fits hold up to three copies of the matrix


def refuse_large_design(design: Design, rows: int) -> None:
    """`rows` counts both samples."""
    levels = {name: len(found) for name, found in design.levels.items() if found is not None}
    needed = _BYTES_A_CELL * rows * len(design.names)
    if rows * sum(levels.values()) > _MOST_INDICATORS:
        name = max(levels, key=levels.__getitem__)
        raise InputError(
            f"column {name!r} has {levels[name]:,} levels, and with {rows:,} rows the fits would need about "
            f"{needed / 1e9:,.0f} GB of memory. Merge levels until all covariates have at most "
            f"{_MOST_INDICATORS // rows:,}, or replace the column by a number, such as each level's mean outcome "
            "before the experiment"
        )
    if needed > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"{rows:,} rows of {len(design.names):,} columns would need about {needed / 1e9:,.0f} GB of memory, and "
            f"this machine has {memory / 1e9:,.0f} GB; use fewer covariates, or a sample of the history"
        )
