"""The average treatment effect from an experiment and historical controls (Li et al. 2024)."""

from sim.ate.base import BaseEstimates, Estimate
from sim.ate.estimators import BoundedBias, Efficient, Oracle, Weighted
from sim.ate.optimal import Capped, Minimax
from sim.ate.problem import PowerTrial, Trial
from sim.ate.recipe import Recipe
from sim.ate.rules import Fixed, Lasso, NonPessimistic, Pessimistic
from sim.ate.samples import Samples

__all__ = [
    "BaseEstimates", "BoundedBias", "Capped", "Efficient", "Estimate", "Fixed", "Lasso", "Minimax",
    "NonPessimistic", "Oracle", "Pessimistic", "PowerTrial", "Recipe", "Samples", "Trial", "Weighted",
]
