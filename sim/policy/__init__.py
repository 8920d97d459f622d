"""Offline policy learning under covariate shift: NW-LCB, its generators and its theory (Fan et al.)."""

from sim.policy.estimators import LocalPolicy, coin_flip
from sim.policy.problem import CellFamily, Contextual, Logs

__all__ = ["CellFamily", "Contextual", "LocalPolicy", "Logs", "coin_flip"]
