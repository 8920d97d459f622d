"""The functions of data frames, under their public names. Nothing in this library imports this module."""

from sim.analysis.effect.estimation import combine, estimate
from sim.analysis.market import fit_market

__all__ = ["combine", "estimate", "fit_market"]
