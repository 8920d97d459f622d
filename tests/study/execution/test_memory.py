import psutil
import pytest

from sim.study.execution.memory import memory_limit

MIB = 2**20


@pytest.mark.parametrize(
    ("files", "variables", "expected"),
    [
        ({"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/step/memory.max": "max"}, {}, None),
        ({"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/memory.max": "5000"}, {}, 5000),
        ({"proc/self/cgroup": "4:memory:/docker/a", "sys/fs/cgroup/memory/memory.limit_in_bytes": "6000"}, {}, 6000),
        ({}, {"SLURM_MEM_PER_NODE": "100"}, 100 * MIB),
        ({}, {"SLURM_MEM_PER_CPU": "10", "SLURM_CPUS_ON_NODE": "4"}, 40 * MIB),
        ({}, {"SLURM_MEM_PER_NODE": "0"}, None),
    ],
)
def test_the_limit_is_the_least_of_the_machines_the_containers_and_the_jobs(
    files, variables, expected, write, tmp_path
):
    for name, content in files.items():
        write(name, content)
    assert memory_limit(tmp_path, variables) == (expected or psutil.virtual_memory().total)


def test_a_block_beyond_a_slurm_jobs_memory_is_refused(study, refused, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "512")
    assert "limit of 0.5 GiB" in refused("run", study(e="mine.mean"), "block=20000000")
