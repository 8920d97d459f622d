"""Where blocks are computed. Both back ends hand joblib's `Parallel` to the runner."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, parallel_config
from threadpoolctl import threadpool_limits

from sim.errors import InputError

# The runner makes its own batches, and takes results in any order.
_OPTIONS = {"batch_size": 1, "return_as": "generator_unordered"}


def _bind_to(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it is gone: after a SIGKILL nobody else would see to that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class Local:
    """Processes on this machine. Each uses one BLAS thread, so sums do not depend on `jobs`."""

    @contextmanager
    def pool(self, jobs: int) -> Iterator[Any]:
        with (
            threadpool_limits(1),
            parallel_config("loky", inner_max_num_threads=1, initializer=_bind_to, initargs=(os.getpid(),)),
        ):
            yield Parallel(n_jobs=jobs, max_nbytes=None, **_OPTIONS)


@dataclass(frozen=True)
class Dask:
    """The workers of the scheduler at `address`, or else a new cluster on this machine."""

    address: str | None = None
    timeout: float = 30.0  # seconds to wait for the scheduler, and then for its first worker

    @contextmanager
    def pool(self, jobs: int) -> Iterator[Any]:
        try:
            from distributed import Client, LocalCluster
        except ImportError as error:
            raise InputError('backend=dask needs Dask: in the checkout, run pip install ".[dask]"') from error
        with ExitStack() as stack:
            cluster = self.address or stack.enter_context(
                LocalCluster(n_workers=jobs, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
            )
            try:
                client = stack.enter_context(Client(cluster, timeout=self.timeout))
                client.wait_for_workers(1, timeout=self.timeout)
            except (OSError, ValueError) as error:
                raise InputError(f"backend.address={self.address}: no scheduler with a worker: {error}") from error
            threads = max(jobs, sum(client.nthreads().values()))
            with parallel_config("dask"):
                yield Parallel(n_jobs=-1, pre_dispatch=2 * threads, **_OPTIONS)
