"""One replication of the hard family at n = 2^19, against the random numbers that it would need by itself."""

import numpy as np

from sim.policy import CellFamily, LocalPolicy, SharpPolicy, coin_flip
from tests.benchmarks.timing import Ratio, best

ROWS, BLOCK = 2**19, 8  # as in policy_rates


def replication(dim, shared, within=None):
    family = CellFamily(n=ROWS, dim=dim, alpha=1, cells=8, zeta=1 / 16, targets=100, shared_design=shared)
    family.compile()
    rng, size = np.random.default_rng(0), BLOCK if shared else 1

    def block():
        logs, truth = family.sample(rng, size)
        for policy in (LocalPolicy(), LocalPolicy(pessimism=0), SharpPolicy(), LocalPolicy(bandwidth=0.1)):
            family.score(policy(logs), truth)
        family.score(coin_flip(logs, rng), truth)

    design = f"a design shared by {BLOCK}" if shared else "a design of its own"
    work = f"One `policy_rates` replication, n = {ROWS:,}, d = {dim}, five rules, {design}"
    numbers = best(lambda: (rng.random((ROWS, dim + 2)), rng.standard_normal(ROWS)))
    return Ratio(work, best(block) / size, f"{dim + 2} uniforms and a normal a row", numbers, within=within)


def ratios():
    yield from (replication(dim, shared=True, within=within) for dim, within in [(1, 3), (2, 4)])
    yield from (replication(dim, shared=False) for dim in (1, 2))
