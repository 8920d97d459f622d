"""Exact NW-LCB through `NWLCB.fit` and `predict`, against a k-d tree that is told the neighbour count."""

import numpy as np
from scipy.spatial import cKDTree

from sim.policy import NWLCB
from tests.benchmarks.timing import Ratio, best


def draw(n, dim, layout, arms, queries):
    rng = np.random.default_rng(0)
    points = rng.random((n + queries, dim))
    if layout == "clustered":
        points = rng.random((20, dim))[rng.integers(20, size=len(points))] + 0.02 * rng.normal(size=points.shape)
    elif layout == "tied":
        points = np.round(points * 10) / 10
    actions = (np.arange(n) % 10_000 == 0).astype(int) if layout == "rare arm" else rng.integers(arms, size=n)
    return points[:n], actions, rng.normal(size=n), points[n:]


def against_tree(dim, faster=None, *, n=200_000, layout="uniform", arms=2, noise=0.5, queries=2000):
    contexts, actions, rewards, targets = draw(n, dim, layout, arms, queries)
    policy = NWLCB(1.0, 1.0, noise, standardize=False, threads=1)
    counts = policy.fit(contexts, actions, rewards).explain(targets).groupby("action")["count"].mean()

    def baseline():
        for arm, count in counts.items():
            taken = actions == arm
            _, nearest = cKDTree(contexts[taken]).query(targets, round(count))
            rewards[taken][nearest].reshape(queries, -1).mean(axis=1)

    is_usual = {
        layout: layout == "uniform",
        f"{arms} arms": arms == 2,
        f"noise {noise}": noise == 0.5,
        f"{queries} queries": queries == 2000,
    }
    unusual = [setting for setting, usual in is_usual.items() if not usual]
    work = ", ".join([f"NW-LCB, n = {n:,}, d = {dim}", *unusual])
    seconds = best(lambda: policy.fit(contexts, actions, rewards).predict(targets))
    return Ratio(work, seconds, "cKDTree", best(baseline), faster)


def ratios():
    yield from (against_tree(dim, faster) for dim, faster in [(1, 60), (2, 10), (3, 4), (5, 4), (10, 4)])
    yield from (against_tree(dim, noise=0.1) for dim in (1, 2))
    yield from (against_tree(dim, 1, layout=layout) for layout in ("clustered", "tied") for dim in (1, 2, 5))
    yield against_tree(2, arms=50)
    yield against_tree(2, layout="rare arm")
    yield against_tree(50, n=20_000)
    yield from (against_tree(dim, 1, n=100) for dim in (1, 2, 5))
    yield against_tree(2, 1, n=100, queries=10)
    yield from (against_tree(2, 1, n=n) for n in (20, 2000))
    yield from (against_tree(dim, n=10_000_000, queries=500) for dim in (1, 2))
    *log, targets = draw(200_000, 2, "uniform", 2, 100_000)
    one, two = (NWLCB(1.0, 1.0, 0.5, standardize=False, threads=threads).fit(*log) for threads in (1, 2))
    yield Ratio(
        "`predict`, 100,000 targets, two cores",
        best(lambda: two.predict(targets)),
        "one core",
        best(lambda: one.predict(targets)),
        1.8,
    )
