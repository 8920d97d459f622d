"""The field's weight rules, against published values and plain numerical integration."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from sim.ate import (
    BaseEstimates,
    Commensurate,
    Customary,
    Fixed,
    PowerPrior,
    Pretest,
    RobustMap,
    SelfAdapting,
    SoftThreshold,
    Trial,
    Weighted,
)
from sim.ate.combining.risk import at_statistic, exact_mse, normal_grid
from sim.errors import InputError

# The treated mean is exact, so the MSE is ¾ R + ¼ · ¾, and v_h / D is ¼.
VARIANCES = {"var_e": 0.75, "var_h": 0.25, "cov": 0.0}
RULES = [
    Pretest(),
    SoftThreshold(),
    PowerPrior(),
    PowerPrior(0.5),
    Commensurate(),
    RobustMap(n=48),
    SelfAdapting(n=48, difference=2),
]


@pytest.mark.parametrize(
    ("rule", "at_zero", "worst"),
    [(Pretest(), 0.275, 2.48), (SoftThreshold(), 0.419, 1.25), (PowerPrior(), 0.106, 2.72)],
)
def test_risks_match_an_independent_quadrature(rule, at_zero, worst):
    risk = (exact_mse(rule, np.arange(0, 12, 0.05), **VARIANCES) - 0.75 * 0.25) / 0.75**2
    assert [risk[0], risk.max()] == pytest.approx([at_zero, worst], abs=0.02)


def test_the_example_of_armstrong_kline_and_sun():
    var_e, var_h = 257.3961**2, 220.6057**2
    cov = (var_e + var_h - 159.607064**2) / 2
    base = BaseEstimates.single(tau_e=2217.2312, tau_h=2408.8413, var_e=var_e, var_h=var_h, cov=cov)
    assert base.estimate(Pretest()(base)) == pytest.approx(2379.17382, abs=1e-3)
    assert base.estimate(SoftThreshold(0.515870)(base)) == pytest.approx(2286.81931, abs=1e-3)


@pytest.mark.parametrize(("effect", "percent"), [(0, 1.1), (40, 32.2), (50, 50.0), (60, 67.6), (70, 82.2)])
def test_the_chances_of_success_in_gsponer_et_al(effect, percent):
    """In closed form the last chance is 82.1%, so their table is good to about 0.1."""
    nodes, masses = normal_grid(0.02)
    treated = effect + 88 / 20**0.5 * nodes[:, None]
    controls = 88 / 10**0.5 * (nodes + 0.003)  # off the grid, so that no node lies on the boundary
    tau_e, tau_h = (each.ravel() for each in np.broadcast_arrays(treated - controls, treated))
    of_twenty = np.full(len(tau_e), 88**2 / 20)
    base = BaseEstimates(tau_e=tau_e, tau_h=tau_h, var_e=3 * of_twenty, var_h=2 * of_twenty, cov=of_twenty)
    posterior = Customary(PowerPrior(1), level=0.9).combine(base)
    success = (posterior.low > 0) & (posterior.estimate > 50)
    assert 100 * success @ np.outer(masses, masses).ravel() == pytest.approx(percent, abs=0.15)


def prior_of_control_mean(rule, mean, control, v_c, v_h):
    """Its density, from each method's own definition, where the history's mean is 0."""
    if isinstance(rule, RobustMap | SelfAdapting):
        if isinstance(rule, RobustMap):
            share = 0.8
        else:
            alike, *apart = norm.pdf(control, [0, rule.difference, -rule.difference], v_c**0.5)
            share = alike / (alike + max(apart))
        vague = norm.pdf(mean, control if rule.recentred else 0, (24 * v_c) ** 0.5)
        return share * norm.pdf(mean, 0, v_h**0.5) + (1 - share) * vague
    if rule == PowerPrior(0.5):
        return norm.pdf(mean, 0, (2 * v_h) ** 0.5)
    if isinstance(rule, PowerPrior):
        powers = np.geomspace(1e-8, 1, 500)
        return np.trapezoid(norm.pdf(mean[:, None], 0, (v_h / powers) ** 0.5), powers)
    precisions = np.geomspace(1e-8, 30 * rule.precision, 500)
    density = norm.pdf(mean[:, None], 0, (v_h + (v_c + v_h) / precisions) ** 0.5)
    return np.trapezoid(density * np.exp(-precisions / rule.precision), precisions)


@pytest.mark.parametrize("rule", [*RULES[2:], Commensurate(10), RobustMap(n=48, recentred=True)], ids=repr)
@pytest.mark.parametrize(("control", "v_h"), [(0.3, 0.5), (-2.8, 0.3), (3.5, 0.01), (12, 3)])
def test_a_posterior_matches_integration_over_the_control_mean(rule, control, v_h):
    treated, v_t, v_c = 1.0, 0.2, 1.0
    mean = np.linspace(-9, 18, 901)
    masses = prior_of_control_mean(rule, mean, control, v_c, v_h) * norm.pdf(control, mean, v_c**0.5)
    masses /= masses.sum()
    base = BaseEstimates.single(tau_e=treated - control, tau_h=treated, var_e=v_t + v_c, var_h=v_t + v_h, cov=v_t)
    found = Customary(rule).combine(base)
    assert found.estimate == pytest.approx(treated - mean @ masses, abs=0.005)
    below = [norm.cdf(end, treated - mean, v_t**0.5) @ masses for end in (found.low, found.high)]
    assert below == pytest.approx([0.025, 0.975], abs=5e-4)


@pytest.mark.parametrize("theta", [0, 2])
def test_simulated_risk_matches_exact_risk(theta):
    data, truth = Trial(n=200, history_ratio=1.5, shift_sd=theta).sample(np.random.default_rng(0), 6000)
    alone = truth.score(Weighted(Fixed())(data))["mse"]
    for rule in [*RULES[:-1], SelfAdapting(n=200, difference=0.5)]:
        added = truth.score(Customary(rule)(data))["mse"] - alone
        (exact,) = exact_mse(rule, np.array([theta]), truth.var_e, truth.var_h, truth.cov)
        assert abs(added.mean() - (exact - truth.var_e)) < 4 * added.std() / 6000**0.5, rule


@pytest.mark.parametrize(
    "rule", [Pretest(), SoftThreshold(), PowerPrior(), Commensurate(), RobustMap(n=48, recentred=True)]
)
def test_a_calibrated_interval_covers_where_the_customary_one_does_not(rule):
    control, history = np.random.default_rng(0).normal(size=(2, 20_000)) * [[0.75**0.5], [0.5]]
    base = replace(at_statistic(control, **VARIANCES), tau_e=-control, tau_h=2.5 - history)
    customary, calibrated = (1 - kind(rule).combine(base).excludes_zero.mean() for kind in (Customary, Weighted))
    assert customary < 0.93
    assert calibrated > 0.945


@pytest.mark.parametrize("rule", [PowerPrior(0.5), RobustMap(n=48), RobustMap(n=2000)])
def test_a_rule_that_never_stops_borrowing_has_no_calibrated_interval(rule):
    with pytest.raises(InputError, match="however large the bias"):
        Weighted(rule).combine(at_statistic(np.ones(1), **VARIANCES))


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_awkward_variances_and_no_overlap(rule):
    # v_c below 0, v_h below 0, an exact history, and identical estimates.
    for var_h, cov, tau_h in [(3, 1.2, 1), (0.5, 0.6, 1), (0, 0, 1e6), (1, 1, 0)]:
        base = BaseEstimates.single(tau_e=0, tau_h=tau_h, var_e=1, var_h=var_h, cov=cov)
        found = Customary(rule).combine(base)
        assert found.low <= found.estimate <= found.high
        alone = Customary(rule).combine(replace(base, overlap=False))
        assert [alone.low, alone.high] == pytest.approx([-1.96, 1.96], abs=1e-3)
