"""The robust recipe on small arms, skew, clusters and levels: against closed forms, and by its coverage."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from sim import InputError
from sim.ate import BoundedBias, Efficient, Fixed, Pessimistic, Recipe, Samples, Trial, Weighted
from sim.ate.combining.shape import Shape
from sim.ate.single.outcomes import FOLDS, deal_folds
from sim.ate.single.randomisation import randomisation_p_value
from sim.ate.single.residuals import cluster_df


def draw(size=1, **options):
    return Trial(assignment="complete", **options).sample(np.random.default_rng(1), size)


def without_covariates(treated, outcome, **options):
    history = np.tile(np.arange(20.0) % 2, (len(outcome), 1))
    return Samples(outcome[:, None][:, :0], treated, outcome, history[:, None][:, :0], history, **options)


@pytest.mark.parametrize(
    "design",
    [
        {"n": 100, "treated_share": 0.06},
        {"n": 60, "covariates": 12},
        {"n": 60, "treated_share": 0.2, "levels": 6},
        {"n": 150, "treated_share": 0.1, "skew": 1},
        {"n": 300, "treated_share": 0.1, "event_rate": 0.05, "effect": 0},
        {"n": 200, "cluster_size": 10, "cluster_spread": 1.5},
    ],
    ids=str,
)
def test_intervals_cover_where_the_papers_do_not(design):
    data, truth = draw(1500, **design)

    def coverage(estimator):
        return truth.score(estimator(data))["coverage"].mean()

    assert coverage(Weighted(Pessimistic(), recipe="paper")) < 0.92
    for estimator in (Weighted(Pessimistic()), Weighted(Fixed(0)), Efficient(), BoundedBias(0.01)):
        assert coverage(estimator) > 0.935


def test_small_arms_get_the_analysis_of_covariance_with_hc2():
    data, _ = draw(n=60, treated_share=0.2, covariates=3)
    design = np.column_stack([data.treated[0], np.ones(60), data.covariates[0].T])
    fit = sm.OLS(data.outcome[0], design).fit(cov_type="HC2")
    row = Weighted(Fixed())(data)
    assert (row.estimate[0], row.se[0]) == pytest.approx((fit.params[0], fit.bse[0]))


def test_a_batch_may_mix_shared_and_own_slopes():
    data, _ = draw(12, n=100, levels=5)
    thin = data.covariates.copy()
    thin[::2, -1] *= ~data.treated[::2]  # the treated lack the last level
    data = replace(data, covariates=thin)
    assert 0 < data.scores(Recipe()).has_own_slopes.sum() <= 6
    whole = Weighted(Pessimistic())(data)
    for index in range(4):
        one = Samples(**{name: array[[index]] for name, array in vars(data).items() if isinstance(array, np.ndarray)})
        assert Weighted(Pessimistic())(one).high[0] == pytest.approx(whole.high[index])


def test_cluster_df_is_that_of_the_full_covariance_matrix():
    sizes = np.array([1, 2, 5, 9, 40])
    shares = sizes / sizes.sum()
    variances = 0.3 * sizes**2 + 0.7 * sizes
    to_residuals = (np.eye(5) - shares[:, None]) / np.sqrt(1 - shares)[:, None]
    eigenvalues = np.linalg.eigvalsh(to_residuals * variances @ to_residuals.T)
    assert cluster_df(variances[None], shares[None]) == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())
    assert cluster_df(np.ones((1, 8)), np.full((1, 8), 1 / 8)) == pytest.approx(7)


@pytest.mark.parametrize("shape", [Shape(df=4), Shape(df=9, slope=0.6), Shape(slope=-0.4, bend=0.05)], ids=repr)
def test_the_normal_score_inverts_the_reach(shape):
    se = np.array([0.1, 1, 10])
    below, above = shape.reach(se, 1.7)
    assert [*shape.normal_score(se, -below), *shape.normal_score(se, above)] == pytest.approx([1.7] * 6)


def test_an_arm_without_events_reaches_about_as_far_as_the_rule_of_three():
    treated = np.arange(5030)[None] < 30
    row = Weighted(Fixed())(without_covariates(treated, (np.arange(5030)[None] >= 5000).astype(float)))
    assert row.high[0] - row.estimate[0] == pytest.approx(3 / 30, rel=0.1)


def test_every_fold_leaves_rows_of_each_arm_to_learn_from():
    for seed in range(60):
        treated = np.random.default_rng(seed).permutation(30) < 2
        for stratify in (False, True):
            assert len(set(deal_folds(np.arange(50), treated, stratify=stratify)[:30][treated])) == 2
    clusters = np.arange(120) // 4
    folds = deal_folds(clusters, clusters[:80] < 5, stratify=True)
    assert (folds.reshape(-1, 4) == folds[::4, None]).all()
    assert sorted(folds[:20:4]) == list(range(FOLDS))


def difference_in_means(data):
    return data.base(Recipe()).tau_e


def test_the_randomisation_test_is_the_permutation_test():
    outcome = np.random.default_rng(0).exponential(size=(1, 12)) + 0.8 * (np.arange(12) < 4)
    data = without_covariates(np.arange(12)[None] < 4, outcome)
    exact = stats.permutation_test(
        (outcome[0, :4], outcome[0, 4:]), lambda a, b: abs(a.mean() - b.mean()), alternative="greater"
    )
    found = randomisation_p_value(data, difference_in_means, 20_000, np.random.default_rng(0))
    assert found == pytest.approx(exact.pvalue, abs=0.01)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"clusters": np.arange(8) // 2}, 2 / 6),  # two of four clusters
        ({"clusters": np.arange(8) % 4}, 2 / 16),  # one row of each of four pairs
        ({"propensity": np.array([[0.4, 0.6] * 4])}, 2 / 36),  # two of four rows, twice
    ],
)
def test_new_assignments_follow_the_design(options, expected):
    """The real assignment and its mirror image are the most extreme, so the p-value counts the assignments."""
    treated = np.arange(8)[None] < 4
    data = without_covariates(treated, treated + np.linspace(0, 0.01, 8), **options)

    def statistic(assigned):
        return np.vecdot(assigned.treated - 0.5, assigned.outcome)

    assert randomisation_p_value(data, statistic, 20_000, np.random.default_rng(0)) == pytest.approx(expected, abs=0.01)


def test_the_generator_has_its_stated_arms_skew_and_levels():
    data, _ = draw(400, n=200, treated_share=0.15, skew=0.5, effect=0)
    noise = (data.outcome - data.covariates[:, 0] - 10).ravel()
    assert (data.treated.sum(axis=1) == 30).all()
    assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.03)
    assert stats.skew(noise) == pytest.approx(stats.lognorm(0.5).stats("s"), rel=0.1)

    data, _ = draw(200, n=200, levels=3)
    assert data.covariates[:, 1:].mean(axis=(0, 2)) == pytest.approx([3 / 11, 2 / 11], abs=0.01)
    data, _ = draw(n=400, cluster_size=20, cluster_spread=1)
    assert np.log(np.bincount(data.clusters)).std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "options",
    [
        {"event_rate": 0.089, "effect": -0.045},
        {"event_rate": 0.9, "effect": 0.1},
        {"event_rate": 0.1, "effect": 0.1, "skew": 0.8},
        {"event_rate": 0.2, "effect": 0.1, "cluster_size": 4},
    ],
    ids=str,
)
def test_any_valid_event_rate_and_effect_are_met(options):
    data, _ = draw(500, n=400, **options)
    means = [data.outcome[~data.treated].mean(), data.outcome[data.treated].mean()]
    assert means == pytest.approx(np.cumsum([options["event_rate"], options["effect"]]), abs=0.006)
    with pytest.raises(InputError, match="from 0 to 1"):
        Trial(**options | {"effect": -options["event_rate"] - 0.01})
