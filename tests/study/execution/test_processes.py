"""Interruptions, clusters and disks, on real processes."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.support import simulated

pytestmark = pytest.mark.stress


@pytest.fixture
def slow(mine):
    """Each block takes a moment, and leaves a line that names it and its process."""
    mine.with_suffix(".py").write_text(
        mine.with_suffix(".py").read_text()
        + """
import os, time

class Slow(NormalMean):
    def sample(self, rng, size):
        if os.path.exists(log := os.environ.get("BLOCK_LOG", "")):
            with open(log, "a") as file:
                print(rng.bit_generator.seed_seq.spawn_key[0], os.getpid(), file=file)
            time.sleep(0.03)
        return super().sample(rng, size)
"""
    )
    mine.write_text(
        mine.read_text().replace("NormalMean", "Slow").replace("10,20", "10").replace("block: 20", "block: 4")
    )
    Path("log").touch()
    return simulated(mine, out="reference").summary


def environment():
    return os.environ | {"BLOCK_LOG": str(Path("log").absolute())}


def start(*words, **options):
    command = [sys.executable, "-m", "sim", "run", "mine.yaml", "jobs=2", *words]
    return subprocess.Popen(
        command,
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def logged():
    return [tuple(map(int, line.split())) for line in Path("log").read_text().splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def saved():
    with closing(sqlite3.connect(".sim/mine.sqlite")) as store:
        return {number for (number,) in store.execute("SELECT number FROM blocks")}


def finish(process, expected):
    _, error = process.communicate(timeout=120)
    assert process.returncode == 0, error
    written = pd.read_csv("results/mine/summary.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(written, expected, check_exact=True)


def running(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                yield process


def test_any_interruption_resumes_without_repeating_saved_blocks(slow):
    stops = [(os.kill, signal.SIGKILL, 35, -9), (os.kill, signal.SIGTERM, 17, 130), (os.killpg, signal.SIGINT, 9, 130)]
    before = set()
    for send, kind, blocks, status in stops:
        process = start()
        wait_for(lambda blocks=blocks: len(logged()) >= blocks)
        children = psutil.Process(process.pid).children(recursive=True)
        send(process.pid, kind)
        _, error = process.communicate(timeout=60)
        assert process.returncode == status
        assert "Traceback" not in error
        wait_for(lambda children=children: not list(running(children)))
        assert not before & {block for block, _ in logged()}
        before = saved()
        Path("log").write_text("")
    assert 0 < len(before) < 100
    finish(start(), slow)
    assert sorted(block for block, _ in logged()) == sorted(set(range(100)) - before)


def test_a_killed_worker_changes_nothing(slow):
    process = start()
    wait_for(lambda: len(logged()) >= 20)
    os.kill(logged()[-1][1], signal.SIGKILL)
    finish(process, slow)


def test_two_runs_at_once_leave_a_correct_store(slow, monkeypatch):
    for process in [start("jobs=1"), start("jobs=1")]:
        finish(process, slow)
    monkeypatch.setenv("BLOCK_LOG", environment()["BLOCK_LOG"])
    assert simulated("mine.yaml").computed == 0


@contextmanager
def cluster_of(workers, tmp_path):
    """A scheduler's address, and its workers. They start in another folder than the study's."""
    (node := tmp_path / "node").mkdir()
    quiet = {"cwd": node, "env": environment(), "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    shared = ["--scheduler-file", "scheduler.json", "--host", "127.0.0.1"]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * workers]
    members = [subprocess.Popen([sys.executable, "-m", "dask", *words, *shared], **quiet) for words in commands]
    try:
        wait_for(lambda: (node / "scheduler.json").exists() and (node / "scheduler.json").read_text().endswith("}"))
        yield pd.read_json(node / "scheduler.json", typ="series")["address"], members[1:]
    finally:
        for member in members:
            member.kill()
            member.wait()


def test_a_dask_scheduler_gives_the_same_summary_even_if_a_worker_is_killed(slow, tmp_path):
    """The plug-in is deleted mid-run, as on nodes that never had it."""
    with cluster_of(2, tmp_path) as (address, workers):
        process = start("backend=dask", f"backend.address={address}")
        wait_for(lambda: len({pid for _, pid in logged()}) == 2)
        assert {psutil.Process(pid).ppid() for _, pid in logged()} == {worker.pid for worker in workers}
        Path("mine.py").unlink()
        workers[0].kill()
        finish(process, slow)


def test_a_local_dask_cluster_gives_the_same_summary(slow):
    finish(start("backend=dask"), slow)


def test_a_full_disk_is_named_and_loses_nothing(mine):
    simulated(mine)
    limit = Path(".sim/mine.sqlite").stat().st_size + 8192
    process = start(
        "jobs=1", "replications=40000", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert "disk is full" in process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert simulated(mine).computed == 0


@pytest.mark.parametrize("locked", [".", ".sim", ".sim/mine.sqlite"])
def test_a_read_only_folder_is_named_and_loses_nothing(locked, mine):
    simulated(mine)
    # Root ignores permissions, so it first gives up that right.
    drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    Path(locked).chmod(0o555)
    done = subprocess.run(
        [*drop, sys.executable, "-m", "sim", "run", "mine.yaml", "seed=1"], capture_output=True, text=True
    )
    Path(locked).chmod(0o755)
    assert done.returncode == 2
    assert "read-only" in done.stderr or "Permission denied" in done.stderr
    assert simulated(mine).computed == 0


def test_ctrl_c_gets_through_while_the_store_is_locked(slow):
    process = start()
    wait_for(lambda: len(logged()) >= 5)
    with closing(sqlite3.connect(".sim/mine.sqlite", timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        time.sleep(0.6)
        os.killpg(process.pid, signal.SIGINT)
        _, error = process.communicate(timeout=30)
    assert (process.returncode, "Traceback" in error) == (130, False)


def test_ctrl_c_inside_a_kernel_is_an_interruption():
    script = """
import os, signal, threading
import numpy as np
from sim.arrays import kernel

@kernel
def slow(values):
    total = 0.0
    for step in range(int(values[0])):
        total += np.sin(step)
    return values * total, values + 1

slow(np.ones(1))
threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    slow(np.full(1, 5e7))
    signal.pause()
except KeyboardInterrupt:
    print("interrupted")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "interrupted\n"


def test_one_dask_worker_does_the_work_and_its_loss_ends_the_run(slow, tmp_path):
    """The client may be a login node."""
    with cluster_of(1, tmp_path) as (address, (worker,)):
        process = start("jobs=1", "backend=dask", f"backend.address={address}", "backend.timeout=5")
        wait_for(lambda: len(logged()) >= 3)
        assert {psutil.Process(pid).ppid() for _, pid in logged()} == {worker.pid}
        worker.kill()
        _, error = process.communicate(timeout=60)
    assert process.returncode == 2
    assert "no scheduler with a worker" in error
