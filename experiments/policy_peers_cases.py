"""The problems and loggers on which the learners are compared."""

from collections.abc import Sequence
from typing import Any

_MOSTLY = {"_target_": "sim.policy.loggers.Mostly"}
_LOGGERS: dict[str, dict[str, Any]] = {
    "uniform logger": {"logger": _MOSTLY | {"explore": 1}},
    "near-optimal logger, shift": {
        "logger": _MOSTLY,
        "shift": {"_target_": "sim.policy.shifts.Polynomial", "alpha": 3},
    },
    "near-optimal logger": {"logger": _MOSTLY},
    "logger takes the two best": {"logger": _MOSTLY | {"top": 2}},
    "logger has a favourite": {"logger": _MOSTLY | {"explore": 0.4, "arm": 0}},
}
_FEW_COLUMNS = 2  # with more, only the first two loggers are run, which keeps the study short


def rival_cases(dims: Sequence[int], tables: Sequence[str], label: str = "label") -> list[dict[str, Any]]:
    """Smooth rewards at each dimension, an adaptive logger, a weak signal, and three loggers on each table."""
    smooth = [
        {"case": f"d = {dim}, {name}", "problem": {"dim": dim, "reward.relevant": max(2, dim // 2), **parts}}
        for dim in dims
        for name, parts in list(_LOGGERS.items())[: None if dim <= _FEW_COLUMNS else 2]
    ]
    campaigns = [
        {"case": "d = 2, adaptive logger", "problem": "adaptive_log"},
        {"case": "weak signal", "problem": "weak_signal"},
    ]
    labelled = [
        {
            "case": f"{table}, {logger} logger",
            "problem": "labelled",
            "problem.table": table,
            "problem.label": label,
            "problem.logger": logger,
        }
        for table in tables
        for logger in ("uniform", "crude", "good")
    ]
    return [*smooth, *campaigns, *labelled]
