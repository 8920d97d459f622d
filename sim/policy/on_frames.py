"""What works on data frames, under its public names. Nothing in this library imports this module."""

from sim.analysis.policy.advice import advise
from sim.analysis.policy.learner import NWLCB

__all__ = ["NWLCB", "advise"]
