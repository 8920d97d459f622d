"""Refuse a block that cannot fit in memory."""

import tracemalloc
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import psutil

from sim.errors import InputError
from sim.study.model import Cell

_WORTH_PROBING = 10_000  # replications in a block, beside which drawing a few more costs nothing


def too_large(need: str, jobs: int) -> InputError:
    limit = psutil.virtual_memory().total / jobs / 2**30
    return InputError(
        f"a block needs {need}, beyond the limit of {limit:.1f} GiB of memory for each of {jobs} jobs; "
        "lower block, jobs or the problem's size"
    )


def _replication_bytes(cell: Cell) -> float:
    """What the problem declares, or else what one more replication adds to the peak of a small draw."""
    if hasattr(cell.problem, "replication_bytes") or cell.sizes.block < _WORTH_PROBING:
        return float(getattr(cell.problem, "replication_bytes", 0))
    peaks = []
    for size in (1, 1, 17):  # the first draw may import modules and fill caches
        tracemalloc.start()
        try:
            with suppress(Exception):  # the run itself reports a problem that raises
                cell.problem.sample(np.random.default_rng(0), size)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    return max((peaks[2] - peaks[1]) / 16, 8)


def check_memory(cells: Iterable[Cell], jobs: int) -> None:
    need = max((_replication_bytes(cell) * cell.sizes.block for cell in cells), default=0)
    if need * jobs > psutil.virtual_memory().total:
        raise too_large(f"about {need / 2**30:,.1f} GiB", jobs)
