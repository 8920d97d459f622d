"""Simulation and reproduction studies of pessimistic offline decision-making."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim.errors import InputError

if TYPE_CHECKING:
    from sim import ate, bandit, policy
    from sim.running import run
    from sim.study.batches import per_replication

__all__ = ["InputError", "ate", "bandit", "per_replication", "policy", "run"]

_HOMES = {"run": "sim.running", "per_replication": "sim.study.batches"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that workers and `sim --help` load only what they need."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"sim.{name}")
    raise AttributeError(f"module 'sim' has no attribute {name!r}")
