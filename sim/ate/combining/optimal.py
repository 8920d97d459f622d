"""Weight rules that solve a convex problem in g (Bickel 1983; Armstrong, Kline and Sun).

`sim.ate.combining.risk` defines g and R. Here g is odd, linear between knots and constant past the last, so that
R(θ) is a quadratic in its values. Each problem takes milliseconds and is solved on first use.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sim.arrays import Array
from sim.ate.combining.base import BaseEstimates
from sim.ate.combining.risk import exact_mse, normal_grid, oracle_risk
from sim.ate.combining.rules import Pessimistic
from sim.errors import require

_KNOTS = np.concatenate([np.arange(0, 4, 0.25), np.arange(4, 7, 0.5), [7, 8]])
_THETAS = np.concatenate([np.arange(0, 7, 0.1), np.arange(7, 12, 0.5), [1e3]])
_SHARES = np.concatenate([[0.01], np.arange(0.05, 0.96, 0.05), [0.99]])  # the ρ² at which minimax is solved


@cache
def _quadratics() -> tuple[Array, Array]:
    """A and b such that R(θ) = 1 − 2 b_θ·x + x' A_θ x, where x holds g at the positive knots."""
    nodes, weights = normal_grid(0.025)
    t = np.add.outer(_THETAS, nodes)
    basis = np.stack([np.sign(t) * np.interp(abs(t), _KNOTS, unit) for unit in np.eye(len(_KNOTS))[1:]], 1)
    return (basis * weights) @ basis.transpose(0, 2, 1), basis @ (weights * nodes)


def _solve(fixed: Array, scaled: Array) -> Array:
    """The g at the knots with the least s such that R(θ) ≤ fixed(θ) + s · scaled(θ) at every θ."""
    from scipy.optimize import minimize

    square, linear = _quadratics()

    def slack(x: Array) -> Array:
        return np.asarray(fixed + x[-1] * scaled - 1 - (square @ x[:-1] - 2 * linear) @ x[:-1])

    def slopes(x: Array) -> Array:
        return np.column_stack([2 * (linear - square @ x[:-1]), scaled])

    last = np.eye(len(_KNOTS))[-1]
    solution = minimize(
        lambda x: x[-1],
        np.append(np.zeros(len(_KNOTS) - 1), 1.0),
        jac=lambda x: last,
        bounds=[*((0, knot) for knot in _KNOTS[1:]), (None, None)],
        constraints={"type": "ineq", "fun": slack, "jac": slopes},
        method="SLSQP",
        options={"maxiter": 500, "ftol": 1e-10},
    )
    if slack(solution.x).min() < -1e-5:
        raise ArithmeticError(f"the optimal weight rule did not converge: {solution.message}")
    return np.append(0.0, solution.x[:-1])


@cache
def _capped(cap: float | None) -> Array:
    if cap is None:  # with var_h = cov = 0, MSE / var_e is R itself
        cap = float(exact_mse(Pessimistic(), _THETAS, 1, 0, 0).max())
    at_zero = _THETAS == 0
    margin = 0.004 * (cap - 1)  # R rises a little between the θ at which it is constrained
    return _solve(np.where(at_zero, 0, cap - margin), at_zero.astype(float))


@cache
def _minimax(share: float) -> Array:
    """(1 − ρ² + ρ² R) ≤ (1 + ρ² s)(1 − ρ² + ρ² R_oracle), which is well scaled in s."""
    return _solve(oracle_risk(_THETAS), 1 - share + share * oracle_risk(_THETAS))


def _weight(base: BaseEstimates, *shares: tuple[Array | float, Array]) -> Array:
    """The weight that applies a mixture of functions g."""
    t = np.maximum(abs(base.bias) / base.bias_se, 1e-9)
    g = sum(share * np.interp(t, _KNOTS, values) for share, values in shares)
    return np.asarray(np.clip(1 - base.kappa * g / t, 0, 1))


@dataclass(frozen=True)
class Capped:
    """The least risk at zero bias among rules with R ≤ cap everywhere. The default cap is Pessi's peak."""

    cap: float | None = None

    def __post_init__(self) -> None:
        require(self.cap is None or 1.001 <= self.cap <= 100, "cap", self.cap, "from 1.001 to 100")

    def __call__(self, base: BaseEstimates) -> Array:
        return _weight(base, (1.0, _capped(self.cap)))


@dataclass(frozen=True)
class Minimax:
    """The least worst-case ratio to the oracle's MSE. It pays that ratio over EDO at very large bias."""

    def __call__(self, base: BaseEstimates) -> Array:
        place = np.interp(np.nan_to_num(base.rho**2), _SHARES, np.arange(len(_SHARES)))
        nodes = range(int(np.floor(place.min())), int(np.ceil(place.max())) + 1)
        return _weight(base, *((np.maximum(1 - abs(place - at), 0), _minimax(_SHARES[at])) for at in nodes))
