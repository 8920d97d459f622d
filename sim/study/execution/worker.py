"""The function that back ends call. It imports no more than a worker needs."""

from collections.abc import Sequence

from sim.errors import InputError
from sim.study.execution.block import Crash, Row, Task, compute
from sim.study.storage.fingerprint import installation
from sim.study.storage.plugins import Plugins

PATIENCE = 0.3  # seconds after which a worker hands back the rest of a batch


def work(
    ticket: int, tasks: Sequence[Task], plugins: Plugins, parent: bytes, raw: bool
) -> tuple[int, list[Row | Crash], int, float]:
    if installation() != parent:
        raise InputError("a worker has another version of pessim or numpy; install the same ones everywhere")
    plugins.activate()
    return ticket, *compute(tasks, raw, PATIENCE)
