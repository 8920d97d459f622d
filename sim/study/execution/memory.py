"""Refuse a block that cannot fit in the memory that this machine, container or SLURM job allows."""

import os
import tracemalloc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sim.errors import InputError
from sim.study.model import Cell
from sim.study.streams import globals_seeded

_WORTH_PROBING = 10_000  # replications in a block, beside which drawing a few more costs nothing
_MORE = 16  # replications that the larger probe has over the smaller
_GIB, _MIB = 2**30, 2**20


def memory_limit(system: Path = Path("/"), variables: Mapping[str, str] = os.environ) -> int:
    """In bytes: the least of the machine's memory and the limits on this process."""
    import psutil  # most workers never need it

    return min([int(psutil.virtual_memory().total), *_container_limits(system), *_slurm_limits(variables)])


def _container_limits(system: Path) -> Iterator[int]:
    """Of this process's control groups, in either version of them, and of every group above."""
    memberships = system / "proc/self/cgroup"
    for membership in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = membership.split(":", 2)
        top, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        path = Path(group.lstrip("/"))
        for folder in (path, *path.parents):
            with suppress(OSError, ValueError):  # a group without a limit has no such file, or says "max"
                yield int((system / "sys/fs/cgroup" / top / folder / name).read_text())


def _slurm_limits(variables: Mapping[str, str]) -> Iterator[int]:
    """SLURM counts in MiB, and 0 means all there is."""
    per_node = int(variables.get("SLURM_MEM_PER_NODE", 0))
    by_cores = int(variables.get("SLURM_MEM_PER_CPU", 0)) * int(variables.get("SLURM_CPUS_ON_NODE", 1))
    return (limit * _MIB for limit in (per_node, by_cores) if limit)


def too_large(need: str, jobs: int) -> InputError:
    """The refusal of a block that needs this much."""
    return InputError(
        f"a block needs {need}, beyond the limit of {memory_limit() / jobs / _GIB:.1f} GiB of memory for each of "
        f"{jobs} jobs; lower block, jobs or the problem's size"
    )


def _check(block_bytes: float, jobs: int) -> None:
    if block_bytes and block_bytes * jobs > memory_limit():
        raise too_large(f"about {block_bytes / _GIB:,.1f} GiB", jobs)


def check_declared(cells: Iterable[Cell], jobs: int) -> None:
    """Go by the problems' `replication_bytes`, before any work starts."""
    _check(max(getattr(cell.problem, "replication_bytes", 8) * cell.sizes.block for cell in cells), jobs)


def check_block(cell: Cell, problem: Any, jobs: int) -> None:
    """For a large block of a problem that declares nothing, go by what further replications add to a small draw."""
    if cell.sizes.block < _WORTH_PROBING or hasattr(problem, "replication_bytes"):
        return
    _peak_bytes(problem, 1)  # the first draw may import modules and fill caches
    each = (_peak_bytes(problem, 1 + _MORE) - _peak_bytes(problem, 1)) / _MORE
    _check(each * cell.sizes.block, jobs)


def _peak_bytes(problem: Any, size: int) -> int:
    tracemalloc.start()
    try:
        with suppress(Exception), globals_seeded():  # the run itself reports a problem that raises
            problem.sample(np.random.default_rng(0), size)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
