"""Cases of the policy studies, where their settings are not a plain product."""

from collections.abc import Sequence
from typing import Any

Cases = list[dict[str, Any]]
_FAMILY = {"problem": "cell_family", "problem.shared_design": True}


def coverage_cases(doublings: int = 6) -> Cases:
    """The hard family at three zetas and equal values of zeta · n, then the rare arm at several gaps."""
    family = [
        _FAMILY | {"problem.zeta": zeta, "problem.n": round(2 ** (7 + step) / zeta)}
        for zeta in (1 / 2, 1 / 8, 1 / 32)
        for step in range(0, doublings + 1, 2)
    ]
    return family + [
        {"problem": "rare_arm", "problem.n": 2 ** (4 + step), "problem.reward.gap": gap}
        for step in range(0, doublings + 3, 2)
        for gap in (0.15, 0.3, 0.6, 1.2, 2.4)
    ]


def constants_cases(doublings: int = 6) -> Cases:
    """The hard family at two betas, each told the other as `wrong_beta`, then short logs for Lemma 1."""
    rough = {"problem.beta": 0.5, "problem.sigma": 0.3, "estimators.wrong_beta.beta": 1}
    family = [
        _FAMILY | {"problem.n": 2 ** (10 + step), **smoothness}
        for smoothness in ({"problem.beta": 1}, rough)
        for step in range(0, doublings + 1, 2)
    ]
    return family + [{"problem": "contextual", "problem.n": 2 ** (3 + step)} for step in range(0, doublings + 1, 2)]


def peer_cases(dims: Sequence[int], datasets: Sequence[str], replications: int) -> Cases:
    """Five loggers at each dimension, with five times the replications at d = 2, then the data sets."""
    mostly = {"_target_": "sim.policy.loggers.Mostly"}
    shifted = {"_target_": "sim.policy.shifts.Polynomial", "alpha": 3}
    loggers: dict[str, dict[str, Any]] = {
        "uniform": {"logger": mostly | {"explore": 1}},
        "near-optimal": {"logger": mostly},
        "near-optimal, shifted": {"logger": mostly, "shift": shifted},
        "two best": {"logger": mostly | {"top": 2}},
        "one favourite": {"logger": mostly | {"explore": 0.4, "arm": 0}},
    }
    synthetic = [
        {"case": name, "problem": {"dim": dim, "reward.relevant": max(2, dim // 2), **parts}}
        | {"replications": replications * (5 if dim == 2 else 1)}
        for dim in dims
        for name, parts in loggers.items()
    ]
    return synthetic + [
        {
            "case": name,
            "problem": "classification",
            "problem.dataset": dataset,
            "problem.logger": loggers[name]["logger"],
        }
        for dataset in datasets
        for name in ("uniform", "near-optimal", "one favourite")
    ]
