"""Where blocks are computed: on this machine, or on the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sim.errors import InputError
from sim.study.execution import supervisor
from sim.study.execution.worker import Reply, Setup, Task
from sim.study.storage.libraries import own_parts, own_version


class Pool(NamedTuple):
    """What a back end hands to the runner."""

    submit: Callable[[Sequence[Task]], Future[Reply]]
    size: int  # batches that it can work on at once
    check: Callable[[], None] = lambda: None  # called while nothing arrives; raises if nothing will


@dataclass(frozen=True)
class Local:
    """Run a study in processes on this machine. This is the default, `backend=local`.

    Each process uses one thread, so that sums do not depend on `jobs`.
    """

    @contextmanager
    def pool(self, setup: Setup, tasks: int) -> Iterator[Pool]:
        """Workers for a run of at least this many tasks."""
        supervisor.start_workers(min(setup.jobs, tasks))
        threads = ThreadPoolExecutor(setup.jobs)
        try:
            yield Pool(lambda batch: threads.submit(supervisor.compute, setup, batch), setup.jobs)
        finally:
            supervisor.end_run(setup.run)
            threads.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Dask:
    """Run a study on a Dask cluster, with `backend=dask`. docs/clusters.md shows how.

    Args:
        address: The scheduler's. Without one, a new cluster is started on this machine.
        timeout: Seconds to wait for the scheduler, and for a worker whenever it has none.
    """

    address: str | None = None
    timeout: float = 30.0

    @contextmanager
    def pool(self, setup: Setup, tasks: int) -> Iterator[Pool]:
        """Workers for a run of at least this many tasks."""
        try:
            from distributed import Client, LocalCluster
        except ImportError as error:
            raise InputError('backend=dask needs Dask: in the checkout, run pip install ".[dask]"') from error
        with ExitStack() as stack:
            # Dask's workers only supervise, so threads will do.
            options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
            cluster = self.address or stack.enter_context(LocalCluster(1, threads_per_worker=setup.jobs, **options))
            with self._explained():
                client = stack.enter_context(Client(cluster, timeout=self.timeout, set_as_default=False))
            self._wait_for_worker(client)
            stack.callback(_end_everywhere, client, setup.run)
            submit = partial(client.get_executor(pure=False).submit, _compute_if_alike, _installation(), setup)
            size = max(setup.jobs, sum(client.nthreads().values()))
            yield Pool(submit, size, check=partial(self._wait_for_worker, client))

    def _wait_for_worker(self, client: Any) -> None:
        with self._explained():
            client.wait_for_workers(1, timeout=self.timeout)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise InputError(f"backend.address={self.address}: no scheduler with a worker: {error}") from error


def _end_everywhere(client: Any, run: str) -> None:
    with suppress(Exception):  # the cluster may be gone, and then so is the work
        client.run(supervisor.end_run, run, on_error="ignore")


def _installation() -> list[str | None]:
    return [np.__version__, *map(own_version, own_parts())]


def _compute_if_alike(installation: list[str | None], setup: Setup, tasks: Sequence[Task]) -> Reply:
    if _installation() != installation:
        raise InputError("a worker has another version of pessim or numpy; install the same ones everywhere")
    return supervisor.compute(setup, tasks)
