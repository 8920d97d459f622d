"""Weight rules that solve a convex problem in g (Bickel 1983; Armstrong, Kline and Sun).

`sim.ate.combining.risk` defines g and R. Here g is odd, linear between knots and constant past the last, so that
R(θ) is a quadratic in its values. Each problem takes milliseconds and is solved on first use.
"""

from collections.abc import Sequence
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
_RHO_SQUARED = np.concatenate([[0.01], np.arange(0.05, 0.96, 0.05), [0.99]])  # the ρ² at which minimax is solved
_TOLERANCE = 1e-5  # by which a solution may break a constraint
_CAP_MARGIN = 0.004  # of cap − 1, since R rises a little between the θ at which it is constrained
_LEAST_T = 1e-9  # g(t) / t has a limit at 0


@cache
def _quadratics() -> tuple[Array, Array]:
    """A and b such that R(θ) = 1 − 2 b_θ·x + x' A_θ x, where x holds g at the positive knots."""
    nodes, weights = normal_grid(0.025)
    t = np.add.outer(_THETAS, nodes)
    hats = np.eye(len(_KNOTS))[1:]  # each is 1 at one positive knot, and 0 at the others
    basis = np.stack([np.sign(t) * np.interp(abs(t), _KNOTS, hat) for hat in hats], axis=1)
    square = (basis * weights) @ basis.transpose(0, 2, 1)
    linear = basis @ (weights * nodes)
    return square, linear


def _solve(fixed: Array, scaled: Array) -> Array:
    """The g at the knots with the least s such that R(θ) ≤ fixed(θ) + s · scaled(θ) at every θ."""
    from scipy.optimize import minimize

    square, linear = _quadratics()

    # The unknowns are g at the positive knots, and then s.
    def slack(unknowns: Array) -> Array:
        g, s = unknowns[:-1], unknowns[-1]
        return np.asarray(fixed + s * scaled - 1 - (square @ g - 2 * linear) @ g)

    def slopes(unknowns: Array) -> Array:
        g = unknowns[:-1]
        return np.column_stack([2 * (linear - square @ g), scaled])

    only_s = np.eye(len(_KNOTS))[-1]
    solution = minimize(
        lambda unknowns: unknowns[-1],
        x0=only_s.copy(),
        jac=lambda unknowns: only_s,
        bounds=[*((0, knot) for knot in _KNOTS[1:]), (None, None)],
        constraints={"type": "ineq", "fun": slack, "jac": slopes},
        method="SLSQP",
        options={"maxiter": 500, "ftol": 1e-10},
    )
    if slack(solution.x).min() < -_TOLERANCE:
        raise ArithmeticError(f"the optimal weight rule did not converge: {solution.message}")
    return np.append(0.0, solution.x[:-1])


@cache
def _capped(cap: float | None) -> Array:
    """g at the knots, for `Capped`."""
    if cap is None:  # with var_h = cov = 0, MSE / var_e is R itself
        cap = float(exact_mse(Pessimistic(), _THETAS, 1, 0, 0).max())
    at_zero = _THETAS == 0
    margin = _CAP_MARGIN * (cap - 1)
    return _solve(np.where(at_zero, 0, cap - margin), at_zero.astype(float))


@cache
def _minimax(rho_squared: float) -> Array:
    """(1 − ρ² + ρ² R) ≤ (1 + ρ² s)(1 − ρ² + ρ² R_oracle), which is well scaled in s."""
    return _solve(oracle_risk(_THETAS), 1 - rho_squared + rho_squared * oracle_risk(_THETAS))


def _weight(base: BaseEstimates, mixture: Sequence[tuple[Array | float, Array]]) -> Array:
    """The weight that applies a mixture of functions g, each given as its share and its values at the knots."""
    t = np.maximum(abs(base.bias) / base.bias_se, _LEAST_T)
    g = sum(share * np.interp(t, _KNOTS, values) for share, values in mixture)
    return np.asarray(np.clip(1 - base.kappa * g / t, 0, 1))


@dataclass(frozen=True)
class Capped:
    """The rule that gains the most from an unbiased history, among those whose loss at any bias is capped.

    Args:
        cap: The largest ratio to EDO's MSE, counting only the part of that MSE which borrowing can affect. By
            default it is the largest that Pessi reaches.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Capped()(base).round(2)
        array([0.84])
    """

    cap: float | None = None

    def __post_init__(self) -> None:
        require(self.cap is None or 1.001 <= self.cap <= 100, "cap", self.cap, "from 1.001 to 100")

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        return _weight(base, [(1.0, _capped(self.cap))])


@dataclass(frozen=True)
class Minimax:
    """The rule whose largest ratio to the oracle's MSE, over all biases, is least.

    The oracle knows the bias. At a very large bias the oracle is EDO, so this rule's MSE stays above EDO's there.

    Returns:
        When called on `BaseEstimates`, the experiment's weight in each replication.

    Example:
        >>> base = BaseEstimates.single(tau_e=1, tau_h=3, var_e=4, var_h=4, cov=2)
        >>> Minimax()(base).round(2)
        array([0.66])
    """

    def __call__(self, base: BaseEstimates) -> Array:
        """The experiment's weight in each replication."""
        # Interpolate linearly between the solutions at the two nearest values of ρ².
        place = np.interp(np.nan_to_num(base.rho**2), _RHO_SQUARED, np.arange(len(_RHO_SQUARED)))
        nodes = range(int(np.floor(place.min())), int(np.ceil(place.max())) + 1)
        mixture = [(np.maximum(1 - abs(place - node), 0), _minimax(_RHO_SQUARED[node])) for node in nodes]
        return _weight(base, mixture)
