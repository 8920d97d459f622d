"""How the base estimates and intervals are made."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from sim.ate.combining.estimands import Estimand, difference
from sim.errors import require

RecipeName = Literal["paper", "robust"]
Variance = Literal["jackknife", "scores"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options that all ATE estimators share. One left at None follows `recipe`.

    Args:
        recipe: "paper" follows Li et al.'s code; "robust" adds what small and unbalanced samples need.
        level: The intervals' level.
        density_ratio: Whether to reweight the history to the experiment's covariates.
        learner: A scikit-learn regressor, cross-fitted in place of least squares. Or "history": adjust the experiment
            for the prediction of a model that is learned from the history. That needs a randomised experiment.
        pooled: For sequential data, whether to share slopes across steps.
        variance: For sequential data, "jackknife" over days, or the "scores" of double reinforcement learning.
        exogenous: For sequential data, the numbers of the states that the treatment cannot move.
        estimand: The function that makes an effect of the arms' means.

    Example:
        >>> Recipe().reweights, Recipe(recipe="paper").reweights
        (True, False)
    """

    recipe: RecipeName = "robust"
    level: float = 0.95
    density_ratio: bool | None = None
    learner: Any = None
    pooled: bool = False
    variance: Variance | None = None
    exogenous: Sequence[int] = ()
    estimand: Estimand = difference

    def __post_init__(self) -> None:
        require(self.recipe in get_args(RecipeName), "recipe", self.recipe, "'paper' or 'robust'")
        require(0.5 <= self.level < 1, "level", self.level, "at least 0.5 and below 1")
        known = self.variance in (None, *get_args(Variance))
        require(known, "variance", self.variance, "'jackknife' or 'scores'")
        regressor = self.learner is None or self.learns_from_history or hasattr(self.learner, "predict")
        require(regressor, "learner", self.learner, "'history' or a scikit-learn regressor")
        require(
            self.robust or not self.learns_from_history, "recipe", self.recipe, "'robust' to learn from the history"
        )
        numbers = isinstance(self.exogenous, Sequence) and all(isinstance(each, int) for each in self.exogenous)
        require(numbers, "exogenous", self.exogenous, "a list of the states' numbers, such as [0]")
        object.__setattr__(self, "exogenous", tuple(self.exogenous))
        require(callable(self.estimand), "estimand", self.estimand, "a function of the arms' means")

    @property
    def robust(self) -> bool:
        """Whether this is the robust recipe rather than the paper's."""
        return self.recipe == "robust"

    @property
    def learns_from_history(self) -> bool:
        """Whether the outcome model is learned from the history."""
        return isinstance(self.learner, str) and self.learner == "history"

    @property
    def reweights(self) -> bool:
        """Whether the history is reweighted to the experiment's covariates."""
        return self.robust if self.density_ratio is None else self.density_ratio

    @property
    def jackknifes(self) -> bool:
        """Whether the variances of sequential data come from leaving out each day."""
        return self.robust if self.variance is None else self.variance == "jackknife"

    @property
    def options(self) -> dict[str, Any]:
        """These options as keywords, to make another estimator with."""
        return {field.name: getattr(self, field.name) for field in fields(Recipe)}

    @property
    def key(self) -> tuple[object, ...]:
        """Recipes with equal keys share their fits."""
        learner = self.learner
        if not isinstance(learner, str | None):
            learner = type(learner), repr(learner.get_params())
        return self.robust, self.reweights, learner, self.pooled, self.jackknifes, self.exogenous, self.estimand
