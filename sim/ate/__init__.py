"""The average treatment effect from an experiment and historical controls (Li et al. 2024)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim.ate.base import BaseEstimates, Estimate
from sim.ate.days import Days, difference_in_means
from sim.ate.estimators import BoundedBias, Efficient, Oracle, Weighted
from sim.ate.market import Market, Ridesharing
from sim.ate.optimal import Capped, Minimax
from sim.ate.problem import PowerTrial, Trial
from sim.ate.recipe import Recipe
from sim.ate.rules import Fixed, Lasso, NonPessimistic, Pessimistic
from sim.ate.samples import Samples
from sim.ate.switchback import MarketTrial

if TYPE_CHECKING:
    from sim.ate.analysis import combine, estimate, fit_market

__all__ = [
    "BaseEstimates",
    "BoundedBias",
    "Capped",
    "Days",
    "Efficient",
    "Estimate",
    "Fixed",
    "Lasso",
    "Market",
    "MarketTrial",
    "Minimax",
    "NonPessimistic",
    "Oracle",
    "Pessimistic",
    "PowerTrial",
    "Recipe",
    "Ridesharing",
    "Samples",
    "Trial",
    "Weighted",
    "combine",
    "difference_in_means",
    "estimate",
    "fit_market",
]


def __getattr__(name: str) -> Any:
    """The functions of data frames need pandas, which workers can do without."""
    if name in __all__:
        return getattr(import_module("sim.ate.analysis"), name)
    raise AttributeError(f"module 'sim.ate' has no attribute {name!r}")
