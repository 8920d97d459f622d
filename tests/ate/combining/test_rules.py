"""Weight rules, their exact risk and their intervals."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import foldnorm, norm

import sim
from experiments.ate_bound import least_risk_at_zero
from sim import InputError
from sim.ate import BaseEstimates, Capped, Fixed, Lasso, Minimax, NonPessimistic, Pessimistic, Trial, Weighted, combine
from sim.ate.combining.intervals import bounded_bias, calibrate, calibrated_multiplier, folded_quantile
from sim.ate.combining.risk import exact_mse, oracle_risk

THETA = np.concatenate([np.arange(0, 14, 0.02), [20, 50, 300]])
RULES = [Lasso(), NonPessimistic(), Pessimistic(), Capped(), Minimax()]


def moments(share):
    """var_e, var_h and cov at which borrowing can remove this share of the variance."""
    return 1.0, 1 - share + 1e-9, 1 - share


def normal_base(var_e, var_h, cov, bias, size=100_000):
    draws = np.random.default_rng(0).multivariate_normal([0, bias], [[var_e, cov], [cov, var_h]], size).T
    return BaseEstimates(*draws, *np.outer([var_e, var_h, cov], np.ones(size)))


@pytest.mark.parametrize("seed", range(8))
def test_weights_minimise_their_objectives(seed):
    root = np.random.default_rng(seed).normal(size=(2, 3))
    (var_e, cov), (_, var_h) = root @ root.T
    base, w = normal_base(var_e, var_h, cov, 0.5, 1), np.linspace(0, 1, 20_001)
    variance, bias = w**2 * var_e + (1 - w) ** 2 * var_h + 2 * w * (1 - w) * cov, abs(base.bias[0])
    objectives = {
        NonPessimistic(): variance + ((1 - w) * bias) ** 2,
        Pessimistic(): variance + ((1 - w) * (bias + 1.64 * base.bias_se[0])) ** 2,
        Lasso(): variance + 0.8 * bias**2 * (1 - w),
    }
    for rule, objective in objectives.items():
        assert rule(base)[0] == pytest.approx(w[objective.argmin()], abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "at_zero", "peak"),
    [(NonPessimistic(), 0.467, 1.252), (Pessimistic(), 0.818, 1.035), (Capped(1.252), 0.370, 1.252)],
)
def test_exact_risk_matches_reference_values(rule, at_zero, peak):
    risk = exact_mse(rule, THETA, 1, 0, 0)
    assert (risk[0], risk.max()) == pytest.approx((at_zero, peak), abs=1.5e-3)


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_exact_risk_and_calibration_match_simulation(rule):
    var_e, var_h, cov = 2.0, 1.7, 0.9
    sd, coverages = (var_e + var_h - 2 * cov) ** 0.5, []
    for theta in (0, 1.5, 2, 2.5, 4):
        interval = Weighted(rule).combine(normal_base(var_e, var_h, cov, theta * sd))
        assert np.mean(interval.estimate**2) == pytest.approx(
            exact_mse(rule, np.array([theta]), var_e, var_h, cov)[0], rel=0.02
        )
        coverages.append(np.mean((interval.low < 0) & (interval.high > 0)))
    assert min(coverages) == pytest.approx(0.95, abs=0.003)


@pytest.mark.parametrize(
    ("share", "pessi", "minimax", "multiplier"),
    [(0.25, 1.273, 1.110, 2.000), (0.4, 1.545, 1.201, 2.031), (0.5, 1.818, 1.279, 2.055), (0.8, 4.273, 1.718, 2.161)],
)
def test_worst_cases_and_multipliers_match_reference_values(share, pessi, minimax, multiplier):
    oracle = 1 - share + share * oracle_risk(THETA)
    worst = [(exact_mse(rule, THETA, *moments(share)) / oracle).max() for rule in (Pessimistic(), Minimax())]
    assert worst == pytest.approx([pessi, minimax], rel=1e-3)
    assert calibrate(Pessimistic(), 0.95, *moments(share)) == pytest.approx(multiplier, abs=2e-3)


def test_capped_meets_the_dual_bound_that_no_rule_can_beat():
    cap = exact_mse(Pessimistic(), THETA, 1, 0, 0).max()
    bound = least_risk_at_zero(cap)
    risk = exact_mse(Capped(), THETA, 1, 0, 0)
    assert risk.max() <= cap
    assert bound <= risk[0] <= bound + 0.002


@pytest.mark.parametrize("var_h", [0, 1e-3, 0.05])
def test_intervals_cover_against_a_nearly_exact_history(var_h):
    for bias in (0.5, 1, 1.5, 2, 3):
        base = normal_base(1, var_h, 0, bias, 20_000)
        for interval in (Weighted(rule).combine(base) for rule in RULES):
            assert np.mean((interval.low < 0) & (interval.high > 0)) > 0.94
    assert combine(1, 2, 1, var_h, 0).diagnostics["tipping_point"] < 2


def test_tabulated_multiplier_matches_the_direct_one():
    base = Trial(history_ratio=2).sample(np.random.default_rng(0), 20)[0].base(Weighted(Fixed()))
    for rule in (Pessimistic(), Minimax()):
        direct = [calibrate(rule, 0.9, *numbers) for numbers in zip(base.var_e, base.var_h, base.cov, strict=True)]
        assert calibrated_multiplier(rule, 0.9, base) == pytest.approx(direct, rel=0.01)


@pytest.mark.parametrize(
    "rule",
    [
        lambda base: 1 - 0.5 * (abs(base.bias) < 3),
        lambda base: 1 - 0.5 * ((base.bias < 0) & (base.bias > -2 * base.bias_se)),
    ],
)
def test_a_users_rule_is_calibrated_even_if_it_minds_units_or_signs(rule):
    row = combine(0, 0, 4, 3, 2, rules={"own": rule}).table.loc["own"]
    coverages = []
    for bias in np.arange(-7, 7, 0.5):
        base = normal_base(4, 3, 2, bias, 40_000)
        coverages.append(
            np.mean(abs(base.estimate(rule(base))) < (row.high - row.estimate) / row.se * base.se(rule(base)))
        )
    assert min(coverages) == pytest.approx(0.95, abs=0.006)


def test_a_rule_that_always_borrows_has_no_valid_interval():
    with pytest.raises(InputError, match="however large"):
        combine(0, 0, 4, 3, 2, rules={"half": lambda base: 0.5 + 0 * base.bias})


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_folded_quantile_matches_scipy(level):
    means = np.array([0, 0.01, 0.3, 1, 4, 30])
    assert folded_quantile(means, level) == pytest.approx(foldnorm.ppf(level, means), abs=1e-7)


@pytest.mark.parametrize("bound", [0, 0.4, 3, 1e9])
def test_bounded_interval_is_the_shortest_that_covers(bound):
    base = normal_base(1, 0.7, 0.5, 0, 1)

    def half(w):
        se = base.se(np.array([w]))[0]
        return se * foldnorm.ppf(0.95, (1 - w) * min(bound, 1e3) / se)

    interval = bounded_bias(base, bound, 0.95)
    assert interval.high - interval.estimate == pytest.approx(
        min(minimize_scalar(half, bounds=(0, 1)).fun, half(1)), rel=1e-4
    )


def test_tipping_point_is_where_the_interval_reaches_zero():
    numbers = 1.8, 1.9, 1, 0.6, 0.5
    point = combine(*numbers).diagnostics["tipping_point"]
    assert combine(*numbers, max_bias=point).table.at["bounded", "low"] == pytest.approx(0, abs=1e-3)
    assert combine(3, 0, *numbers[2:]).diagnostics["tipping_point"] == np.inf
    assert np.isnan(combine(0.1, 0.1, *numbers[2:]).diagnostics["tipping_point"])


def test_identical_base_estimates_give_the_experiments_interval():
    table = combine(1, 1, 4, 4, 4).table
    assert table["high"].tolist() == pytest.approx([1 + 2 * norm.ppf(0.975)] * len(table), abs=0.01)


@pytest.mark.parametrize(
    ("numbers", "name"), [((0, 0, 0, 1, 0), "var_e"), ((0, 0, 1, 1, 2), "cov"), ((np.nan, 0, 1, 1, 0), "tau_e")]
)
def test_impossible_numbers_are_named(numbers, name):
    with pytest.raises(InputError, match=name):
        combine(*numbers)


@pytest.mark.parametrize(
    ("rules", "remedy"),
    [
        ([sim.ate.Pretest()], "a dictionary"),
        ({"own": "pretest"}, "functions or instances"),
        ({"own": sim.ate.Pretest}, "functions or instances"),
        ({"own": sim.ate.Customary(sim.ate.Pretest())}, "bare rules"),
        ({"own": sim.ate.Weighted(sim.ate.Pretest())}, "bare rules"),
    ],
)
def test_what_is_not_a_weight_rule_is_refused(rules, remedy):
    with pytest.raises(InputError, match=remedy):
        combine(0, 0, 4, 3, 2, rules=rules)
