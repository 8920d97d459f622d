"""Cases of the ATE studies, where their settings are not a plain product."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, get_args

from sim.arrays import Array
from sim.ate import Estimate, Trial
from sim.ate.truth import Regime, Truth

Cases = list[dict[str, Any]]


def regime_cases(
    sizes: Sequence[int], curve_size: int, biases: Sequence[float] = (0, 0.5, 1, 1.5, 2, 2.4, 3, 4, 5, 6, 8)
) -> Cases:
    """Each regime at each size, and a finer grid of biases at one size."""
    regimes = [{"problem.n": n, "problem.regime": regime} for regime in get_args(Regime) for n in sizes]
    return regimes + [{"problem.n": curve_size, "problem.shift_sd": bias} for bias in biases]


def by_cost(problem: Trial, replications: int, block: int, rows: int = 480, power: float = 0.6) -> Cases:
    """For `expand`: scale each block by (rows / n)^power, so that large experiments do not take all the time."""
    size = ceil(block * (rows / problem.n) ** power)
    return [{"replications": ceil(replications / block) * size, "block": size}]


def penalty_cases(
    case: str,
    penalties: Sequence[float] = (0.05, 0.2, 0.8, 3.2, 12.8),
    biases: Sequence[float] = (0, 0.5, 1, 1.5, 2, 3, 4, 6),
) -> Cases:
    """For `expand`: turn the case `penalty` into a grid of Lasso's penalties and biases."""
    grid = [{"estimators.lasso.rule.penalty": each, "problem.shift_sd": bias} for each in penalties for bias in biases]
    return grid if case == "penalty" else [{}]


@dataclass(frozen=True)
class TailTrial(Trial):
    """A trial that also scores the side on which an interval misses."""

    def score(self, output: Estimate | Array, truth: Truth) -> dict[str, Array]:
        """The usual scores, and whether the whole interval is `too_low` or `too_high`."""
        scores = truth.score(output)
        if isinstance(output, Estimate):
            scores["too_low"] = output.high < truth.effect
            scores["too_high"] = output.low > truth.effect
        return scores


def effect_cases(problem: Trial) -> Cases:
    """For `expand`: no effect, and the design's own. `bounded` is told the true bias, which is its hardest case."""
    bound = {"estimators.bounded.max_bias": round(abs(problem.truth.bias), 4)}
    return [{"problem.effect": effect, **bound} for effect in (0, problem.effect)]


def field_cases(
    biases: Sequence[float] = (0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 6, 8),
    shapes: Sequence[str] = ("linear", "sign", "cosine", "piecewise", "quadratic", "absolute"),
) -> Cases:
    """The paper's design, with an effect only where it measures power; then uneven biases; then a curved outcome."""
    paper = {"_target_": "sim.ate.Trial", "n": 48, "effect": 0, "history_ratio": 3}
    uneven = paper | {"_target_": "sim.ate.UnevenTrial", "shift": 2}  # one sd of the noise
    curved = [
        {"_target_": "sim.ate.CurvedTrial", "n": n, "effect": 0, "shift": shift, "covariate_shift": covariate_shift}
        for n in (50, 200)
        for shift, covariate_shift in ((0, 0), (5, 0.5))
    ]
    problems: dict[str, Cases] = {
        "constant bias": [paper | {"shift_sd": bias} for bias in biases],
        "power": [paper | {"shift_sd": 0, "effect": 1}],
        "uneven bias": [
            *(uneven | {"shape": shape} for shape in shapes),
            uneven | {"shape": "constant", "biased_share": 0.25},
            uneven | {"shape": "linear", "n": 400, "history_ratio": 1},
        ],
        "curved outcome": curved,
    }
    return [
        {"case": case} | {f"problem.{key}": value for key, value in problem.items()}
        for case, group in problems.items()
        for problem in group
    ]
