"""Base estimates, against the authors' code, the formulas written out, and real data."""

from dataclasses import astuple
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import sim
from sim.ate import Efficient, Fixed, Pessimistic, Recipe, Samples, Trial, Weighted
from sim.ate.single import linear
from tests.support import simulated

REFERENCE = Path(__file__).parent / "reference"
EXPECTED = pd.read_csv(REFERENCE / "ate_cases" / "expected.csv")


@pytest.mark.parametrize("row", list(EXPECTED.itertuples()), ids=lambda row: f"{row.case}-{row.propensity}")
def test_paper_recipe_matches_the_authors_r_code(row):
    frames = (pd.read_csv(REFERENCE / "ate_cases" / f"{row.case}_{part}.csv") for part in ("experiment", "history"))
    propensity = 0.5 if row.propensity == "known" else None
    result = sim.ate.estimate(
        *frames, outcome="r", treatment="a", covariates=["s"], propensity=propensity, recipe="paper"
    )
    assert [*result.base, *result.table["estimate"][["pessi", "nonpessi", "lasso"]]] == pytest.approx(row[3:], abs=1e-9)


def test_mse_matches_an_independent_implementation(tmp_path):
    summary = simulated("ate_mse", "problem.shift=0,0.7,1.5", "replications=10000", "jobs=1", out=tmp_path).summary
    keys = ["history_ratio", "noise_gap", "shift", "estimator"]
    both = summary.query("metric == 'mse'").merge(pd.read_csv(REFERENCE / "ate_mse.csv"), on=keys)
    assert len(both) == 6 * 3 * 7
    assert (abs(both["value"] - both["mse"]) < 4 * np.hypot(both["mcse_x"], both["mcse_y"])).all()


def written_out(data, robust):
    """One replication by the formulas, with scikit-learn's fits."""
    s, a, r = data.covariates[0].T, data.treated[0], data.outcome[0]
    sh, rh = data.history_covariates[0].T, data.history_outcome[0]
    n = len(r)
    both = np.vstack([s, sh])
    ddof = s.shape[1] + 1

    def fit(x, y):
        design = np.column_stack([np.ones(len(y)), x])
        return LinearRegression().fit(x, y).predict(both), np.diag(design @ np.linalg.pinv(design))

    def logit(x, y):
        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x, y).predict_proba(both)[:, 1]

    (m1, h1), (m0, h0), (mh, hh) = fit(s[a], r[a]), fit(s[~a], r[~a]), fit(sh, rh)
    g = np.arange(len(both)) < n
    p = logit(s, a)
    h = np.empty(n)
    h[a], h[~a] = h1, h0
    pi = logit(both, g) if robust else np.full(len(both), g.mean())
    mu = (pi / (1 - pi))[n:] / (pi / (1 - pi))[n:].mean()

    psi1, psi0 = m1[:n] + a * (r - m1[:n]) / p[:n], m0[:n] + ~a * (r - m0[:n]) / (1 - p[:n])
    u, v, q = psi1 - psi0, psi1 - mh[:n], mu * (rh - mh[n:])
    base = [u.mean(), v.mean() - q.mean(), u.var() / n, v.var() / n + q.var() / len(q), np.cov(u, v, ddof=0)[0, 1] / n]

    def noise(x, used, weights, residuals, leverage):
        """Each outcome's weight in: the mean fit on the experiment, plus the weighted residuals. Times its noise."""
        design = np.column_stack([np.ones(len(x)), x]) * used[:, None]
        hat = np.linalg.pinv(design)
        return (
            (np.append(1, s.mean(axis=0)) @ hat + weights - weights @ design @ hat) * residuals / (1 - leverage) ** 0.5
        )

    if robust:
        of_treated = (m1[:n] - m1[:n].mean()) / n + noise(s, a, a / p[:n] / n, r - m1[:n], h)
        uu = of_treated - (m0[:n] - m0[:n].mean()) / n - noise(s, ~a, ~a / (1 - p[:n]) / n, r - m0[:n], h)
        vv = of_treated - (mh[:n] - mh[:n].mean()) / n
        qq = noise(sh, np.ones(len(rh)), mu / len(rh), rh - mh[n:], hh)
        base[2:] = uu @ uu, vv @ vv + qq @ qq, uu @ vv
    k = np.var((r - m0[:n])[~a], ddof=ddof) / np.var(rh - mh[n:], ddof=ddof)
    mc, _ = fit(np.vstack([s[~a], sh]), np.append(r[~a], rh))
    weight = pi * np.append(~a, np.full(len(rh), k)) / (pi * (1 - p) + (1 - pi) * k)
    terms = np.append(psi1 - mc[:n], np.zeros(len(rh))) - weight * (np.append(r, rh) - mc)
    shares = (terms - g * terms.sum() / n) / n
    if robust:
        correction = weight * (np.append(r, rh) - mc)
        of_controls = (mc[:n].sum() + correction.sum()) / n
        shares = (g * (mc - of_controls) + correction / (1 - np.append(h, hh)) ** 0.5) / n
        shares[:n] -= of_treated
    return base, terms.sum() / n, np.linalg.norm(shares)


@pytest.mark.parametrize("covariates", [1, 4])
@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_scores_match_the_formulas_written_out(recipe, covariates):
    trial = Trial(
        300, 2, covariates=covariates, assignment="random", confounding=1, covariate_shift=0.7, nonlinearity=1
    )
    data, _ = trial.sample(np.random.default_rng(0), 1)
    base, spe, spe_se = written_out(data, recipe == "robust")
    assert np.ravel(astuple(data.base(Recipe(recipe=recipe)))[:5]) == pytest.approx(base, abs=1e-8)
    efficient = Efficient(recipe=recipe)(data)
    assert efficient.estimate[0] == pytest.approx(spe, abs=1e-8)
    assert efficient.se[0] == pytest.approx(spe_se, rel=1e-7)


def test_a_batch_equals_its_replications_one_at_a_time():
    data, _ = Trial(covariates=2, history_ratio=2).sample(np.random.default_rng(0), 4)
    whole = astuple(Weighted(Pessimistic())(data))
    for index in range(4):
        arrays = {name: value for name, value in vars(data).items() if isinstance(value, np.ndarray)}
        one = Samples(**{name: array[[index]] for name, array in arrays.items()})
        np.testing.assert_allclose(
            np.ravel(astuple(Weighted(Pessimistic())(one))), np.array(whole)[:, index], rtol=1e-12
        )


def test_a_rule_cannot_spoil_the_estimates_that_others_share():
    base = Trial().sample(np.random.default_rng(0), 2)[0].base(Recipe())
    for shared in (base.tau_e, base.cov, base.bias, base.bias_se):
        with pytest.raises(ValueError, match="read-only"):
            shared *= 2


def test_logistic_probabilities_converge_under_separation():
    x = np.array([[[0, 0, 0, 0, 1, 1, 1.0]]])
    assert linear.logistic(x, np.array([[0, 1, 0, 0, 1, 1, 1]], bool))[1][0] == pytest.approx(
        [0.25] * 4 + [1] * 3, abs=1e-9
    )


@pytest.mark.parametrize(
    "options",
    [{"noise_gap": 1}, {"assignment": "random", "confounding": 0.7, "covariate_shift": 0.6}, {"cluster_size": 4}],
    ids=str,
)
def test_generator_has_its_stated_bias_and_variances(options):
    trial = Trial(600, 2, regime="moderate", **options)
    data, truth = trial.sample(np.random.default_rng(0), 2500)
    base = data.base(Recipe())
    assert truth.regime == "moderate"
    assert base.bias.mean() == pytest.approx(truth.bias, abs=4 * truth.bias_sd / 50)
    stated = [truth.var_e, truth.cov, truth.cov, truth.var_h]
    assert np.cov(base.tau_e, base.tau_h).ravel() == pytest.approx(stated, rel=0.13)
    assert [base.var_e.mean(), base.var_h.mean()] == pytest.approx([truth.var_e, truth.var_h], rel=0.05)


def test_cross_fitting_beats_a_wrong_linear_model_and_still_covers():
    trial = Trial(300, nonlinearity=6, propensity="known")
    data, truth = trial.sample(np.random.default_rng(0), 25)
    plain, learned = (Weighted(Fixed(), learner=learner)(data) for learner in (None, KNeighborsRegressor(5)))
    assert learned.se.mean() < 0.9 * plain.se.mean()
    assert truth.score(learned)["coverage"].mean() >= 0.84


@pytest.mark.parametrize(
    ("earnings", "expected"), [(["re74", "re75"], (1619.05, 1120.16, 362.4)), ([], (1619.51, -2662.66, 501.6))]
)
def test_nsw_and_cps_match_reference_values(earnings, expected):
    """Data of LaLonde (1986) and Dehejia and Wahba (1999), from the causaldata package."""
    nsw, cps = (pd.read_stata(files("causaldata") / name / f"{name}.dta") for name in ("nsw_mixtape", "cps_mixtape"))
    covariates = ["age", "educ", "black", "hisp", "marr", "nodegree", *earnings]
    result = sim.ate.estimate(nsw, cps, outcome="re78", treatment="treat", covariates=covariates)
    assert result.base[:2] == pytest.approx(expected[:2], abs=0.006)
    assert result.diagnostics["effective_history_rows"] == pytest.approx(expected[2], abs=0.05)
    if earnings:
        assert result.table["se"][["edo", "history"]].tolist() == pytest.approx(
            [689, 666], rel=0.01
        )  # with the inverse-probability weights alone
    else:
        assert result.table.at["pessi", "weight"] >= 0.95


def test_binary_outcomes_have_their_stated_rates():
    data, truth = Trial(n=400, event_rate=0.2, effect=0.1, shift=0.05).sample(np.random.default_rng(0), 500)
    assert set(np.unique(data.outcome)) == set(np.unique(data.history_outcome)) == {0, 1}
    rates = [data.history_outcome.mean(), data.outcome[~data.treated].mean(), data.outcome[data.treated].mean()]
    assert rates == pytest.approx([0.2, 0.25, 0.35], abs=0.005)
    slope, intercept = np.polyfit(np.tanh(data.history_covariates).ravel(), data.history_outcome.ravel(), 1)
    assert (intercept, slope) == pytest.approx((0.2, 0.1), abs=0.005)
    assert data.base(Recipe()).bias.mean() == pytest.approx(truth.bias, abs=4 * truth.bias_sd / 500**0.5)
