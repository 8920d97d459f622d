"""What works on data frames, under its public names. Nothing in this library imports this module."""

from sim.analysis.policy.advice import advise
from sim.analysis.policy.nwlcb import NWLCB
from sim.analysis.policy.result import Advice

__all__ = ["NWLCB", "Advice", "advise"]
