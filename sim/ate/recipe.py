"""How the base estimates and intervals are made."""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from sim.errors import require

RecipeName = Literal["paper", "robust"]
Variance = Literal["jackknife", "scores"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """`paper` follows Li et al.'s code; `robust` adds what small and unbalanced samples need.

    An option left at None follows the recipe.
    """

    recipe: RecipeName = "robust"
    level: float = 0.95
    density_ratio: bool | None = None  # reweight the history to the experiment's covariates
    learner: Any = None  # a scikit-learn regressor, cross-fitted in place of least squares
    pooled: bool = False  # sequential data: share slopes across steps
    variance: Variance | None = None  # sequential data

    def __post_init__(self) -> None:
        require(self.recipe in get_args(RecipeName), "recipe", self.recipe, "'paper' or 'robust'")
        require(0.5 <= self.level < 1, "level", self.level, "at least 0.5 and below 1")
        known = self.variance in (None, *get_args(Variance))
        require(known, "variance", self.variance, "'jackknife' or 'scores'")
        regressor = self.learner is None or hasattr(self.learner, "predict")
        require(regressor, "learner", self.learner, "a scikit-learn regressor")

    @property
    def robust(self) -> bool:
        return self.recipe == "robust"

    @property
    def reweights(self) -> bool:
        return self.robust if self.density_ratio is None else self.density_ratio

    @property
    def jackknifes(self) -> bool:
        return self.robust if self.variance is None else self.variance == "jackknife"

    @property
    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Recipe)}

    @property
    def key(self) -> tuple[object, ...]:
        """Recipes with equal keys share their fits."""
        learner = None if self.learner is None else (type(self.learner), repr(self.learner.get_params()))
        return self.robust, self.reweights, learner, self.pooled, self.jackknifes
