"""Offline policy learning under covariate shift: NW-LCB, its generators and its theory (Fan et al.)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim.policy.estimators import LocalPolicy, TunedPolicy, coin_flip
from sim.policy.problem import CellFamily, Contextual, Logs

if TYPE_CHECKING:
    from sim.policy.advice import advise
    from sim.policy.learner import NWLCB

__all__ = ["NWLCB", "CellFamily", "Contextual", "LocalPolicy", "Logs", "TunedPolicy", "advise", "coin_flip"]

_HOMES = {"NWLCB": "learner", "advise": "advice"}


def __getattr__(name: str) -> Any:
    """These two need pandas, which workers can do without."""
    if name in _HOMES:
        return getattr(import_module(f"sim.policy.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sim.policy' has no attribute {name!r}")
