"""`estimate` on frames as people have them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import sim
from sim.analysis.examples import example_tables
from sim.ate.single.outcomes import deal_folds

TABLES = example_tables()
EXPERIMENT, HISTORY = TABLES["experiment"], TABLES["history"][:400]
COLUMNS = {"outcome": "spend", "treatment": "group", "covariates": ["age", "visits", "region"]}


def estimate(experiment=EXPERIMENT, history=HISTORY, **options):
    return sim.ate.estimate(experiment, history, **COLUMNS | options)


@pytest.fixture(scope="module")
def clean():
    return estimate().table


def relabelled(control, treatment):
    return lambda t: t.assign(group=t["group"].map({"control": control, "treatment": treatment})) if "group" in t else t


HARMLESS = {
    "order and index": lambda t: t.sample(frac=1, random_state=0).iloc[:, ::-1].set_axis(["x"] * len(t)),
    "names": lambda t: t.rename(columns=lambda name: f" {name.title()} "),
    "int8": lambda t: t.astype({"age": "int8", "region": "category"}),
    "nullable": lambda t: t.convert_dtypes(),
    "scales": lambda t: t.assign(age=t["age"] * 1e6 + 1e12, visits=t["visits"] * 1e-6),
    "negative": lambda t: t.assign(spend=t["spend"] - 1e6),
    "text": lambda t: t.astype(str),
    "levels": lambda t: t.assign(region=t["region"].where(t.index % 2 == 0, t["region"].str.upper() + " ")),
    "booleans": relabelled(False, True),
    "floats": relabelled(0.0, 1.0),
    "yes and no": relabelled("No", "YES"),
    "placebo": relabelled("Placebo", "Aspirin"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_leave_the_result_alone(change, clean):
    pd.testing.assert_frame_equal(estimate(*map(HARMLESS[change], (EXPERIMENT, HISTORY))).table, clean, rtol=1e-6)


def test_constant_and_collinear_columns_change_nothing(clean):
    tables = (t.assign(one=0.1, months=12 * t["age"], north=t["region"] == "north") for t in (EXPERIMENT, HISTORY))
    result = estimate(*tables, covariates=["one", "months", "north", *COLUMNS["covariates"]])
    pd.testing.assert_frame_equal(result.table, clean, rtol=1e-6)


def test_without_covariates_edo_is_welchs_difference_in_means():
    arms = [EXPERIMENT.query("group == @name")["spend"] for name in ("treatment", "control")]
    row, difference = estimate(covariates=None).table.loc["edo"], arms[0].mean() - arms[1].mean()
    assert (row.estimate, row.estimate / row.se) == pytest.approx(
        (difference, stats.ttest_ind(*arms, equal_var=False).statistic)
    )
    welch = stats.ttest_ind(*arms, equal_var=False).confidence_interval()
    assert (row.low, row.high) == pytest.approx(welch)


def test_treated_and_incomplete_rows_are_left_out_and_counted(clean):
    history = pd.concat(
        [HISTORY.assign(group=0), HISTORY[:7].assign(group=1, spend=np.nan), HISTORY[:2].assign(group=0, age=np.inf)]
    )
    result = estimate(pd.concat([EXPERIMENT, EXPERIMENT[:3].assign(region=None)]), history, drop_missing=True)
    pd.testing.assert_frame_equal(result.table, clean)
    counts = [result.diagnostics[f"{key}_rows"] for key in ("treated_history", "dropped_experiment", "dropped_history")]
    assert counts == [7, 3, 2]


def test_control_label_sets_the_sign(clean):
    experiment = relabelled("B", "A")(EXPERIMENT)
    assert estimate(experiment, control="b").base.tau_e == pytest.approx(clean.at["edo", "estimate"])
    assert estimate(experiment, control="A").base.tau_e == pytest.approx(-clean.at["edo", "estimate"])


def test_a_propensity_column_equals_the_number():
    pd.testing.assert_frame_equal(
        estimate(EXPERIMENT.assign(p=0.4), propensity="p").table, estimate(propensity=0.4).table
    )


def test_copying_rows_within_clusters_adds_no_information(clean):
    experiment, history = EXPERIMENT.assign(unit=EXPERIMENT.index), HISTORY.assign(unit=HISTORY.index + 1000)
    result = estimate(pd.concat([experiment] * 3), pd.concat([history] * 3), cluster="unit")
    # SPE's ratio of residual variances counts rows in its degrees of freedom.
    pd.testing.assert_frame_equal(
        *(table.drop("spe")[["estimate", "se"]] for table in (result.table, clean)), rtol=1e-6
    )


def test_a_level_in_the_history_alone_gets_no_weight():
    elsewhere = HISTORY[:100].assign(region="east", spend=1e4)
    result = estimate(history=pd.concat([HISTORY, elsewhere]), covariates=["region"])
    assert result.base.tau_h == pytest.approx(estimate(covariates=["region"]).base.tau_h, abs=1e-6)


def test_a_level_in_the_experiment_alone_leaves_it_partly_covered():
    result = estimate(EXPERIMENT.assign(region=EXPERIMENT["region"].mask(EXPERIMENT.index < 20, "east")))
    assert result.diagnostics["covered"] == pytest.approx(0.9, abs=0.05)
    assert result.table.drop(columns="weight").notna().all(axis=None)


def test_nothing_is_borrowed_without_overlap():
    result = estimate(history=HISTORY.assign(age=HISTORY["age"] + 200), max_bias=0.1)
    rows = result.table.drop(["history", "spe"])
    assert (rows["weight"] == 1).all()
    assert rows["high"].tolist() == pytest.approx([rows.at["edo", "high"]] * len(rows))
    assert "does not overlap" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["estimators"]["history"]["estimate"] is None


@pytest.mark.parametrize(
    ("experiment", "history", "caution"),
    [
        (EXPERIMENT, HISTORY.assign(spend=100 * HISTORY["spend"]), "contradict max_bias"),
        (EXPERIMENT.assign(region=EXPERIMENT["region"].mask(EXPERIMENT.index < 40, "east")), HISTORY, "region = east"),
    ],
)
def test_shaky_rows_get_a_caution(experiment, history, caution):
    assert caution in repr(estimate(experiment, history, max_bias=5))
    assert "Caution" not in repr(estimate(history=HISTORY.assign(group=None), max_bias=5))


def test_combine_repeats_estimate_from_five_numbers(clean):
    table = sim.ate.combine(*estimate().base).table
    pd.testing.assert_frame_equal(table[["estimate", "se", "weight"]], clean.drop("spe")[["estimate", "se", "weight"]])


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (EXPERIMENT.assign(group="control"), {}, "one arm only"),
        (EXPERIMENT.assign(group=EXPERIMENT["region"]), {}, "has 3 values"),
        (relabelled(1, 2)(EXPERIMENT), {}, "Say with control$"),
        (EXPERIMENT[:8], {"recipe": "paper"}, "4 rows, too few for . coefficients"),
        (EXPERIMENT[:6], {}, "6 rows, too few for . coefficients"),
        (EXPERIMENT[:3], {"covariates": None}, "1 row; a variance needs 2"),
        (EXPERIMENT.assign(age=EXPERIMENT.index + 1000), {}, "'age'.*like an ID"),
        (EXPERIMENT.assign(region="u" + EXPERIMENT.index.astype(str)), {}, "'region'.*like an ID"),
        (
            EXPERIMENT.assign(age=EXPERIMENT["age"].mask(EXPERIMENT.index.isin([4, 9]))),
            {},
            "'age' has 2 missing.*row 4",
        ),
        (EXPERIMENT.assign(age=EXPERIMENT["age"].astype(str).mask(EXPERIMENT.index == 5, "4o")), {}, "'4o' in row 5"),
        (EXPERIMENT.assign(spend=1), {}, "is 1 in every row"),
        (EXPERIMENT.assign(spend=EXPERIMENT["age"]), {}, "determine 'spend' exactly"),
        (EXPERIMENT.assign(age=EXPERIMENT["group"] == "control"), {}, "'age' determines the treatment"),
        (EXPERIMENT, {"outcome": "spent"}, "did you mean 'spend'"),
        (EXPERIMENT, {"covariates": ["spend"]}, "both as outcome and as covariates"),
        (EXPERIMENT, {"propensity": 1.5}, "propensity=1.5"),
        (EXPERIMENT, {"propensity": "visits", "covariates": None}, "row 0"),
        (EXPERIMENT, {"cluster": "region", "covariates": None}, "3 clusters"),
        (EXPERIMENT, {"day": "age", "covariates": None}, "day and step"),
        (EXPERIMENT, {"recipe": "best"}, "recipe='best'"),
        (EXPERIMENT, {"max_bias": -1}, "max_bias=-1"),
    ],
)
def test_bad_input_is_named(experiment, options, message):
    with pytest.raises(sim.InputError, match=message):
        estimate(experiment, **options)


def test_balance_is_the_standardised_gap_before_and_after_logistic_weighting():
    names = ["age", "visits"]
    experiment, history = EXPERIMENT[names], HISTORY[names]
    in_experiment = np.arange(len(experiment) + len(history)) < len(experiment)
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    odds = np.exp(model.fit(pd.concat([experiment, history]), in_experiment).decision_function(history))
    sd = np.sqrt((experiment.var(ddof=0) + history.var(ddof=0)) / 2)

    result = estimate(covariates=names)
    np.testing.assert_allclose(result.balance["before"], (experiment.mean() - history.mean()) / sd)
    weighted = np.average(history, axis=0, weights=odds)
    np.testing.assert_allclose(result.balance["after"], (experiment.mean() - weighted) / sd, atol=1e-8)
    assert result.diagnostics.effective_history_rows == pytest.approx(odds.sum() ** 2 / (odds**2).sum())


def test_a_learner_gives_the_cross_fitted_doubly_robust_estimate():
    treated = (EXPERIMENT["group"] == "treatment").to_numpy()
    age, spend = EXPERIMENT[["age"]].to_numpy(), EXPERIMENT["spend"].to_numpy()
    folds = deal_folds(np.arange(len(EXPERIMENT) + len(HISTORY)), treated, stratify=True)[: len(EXPERIMENT)]

    def arm_mean(arm):
        fitted = np.empty(len(spend))
        for fold in range(5):
            train = arm & (folds != fold)
            fitted[folds == fold] = LinearRegression().fit(age[train], spend[train]).predict(age[folds == fold])
        return np.mean(fitted + arm * (spend - fitted) / 0.5)

    result = estimate(covariates=["age"], propensity=0.5, learner=LinearRegression())
    assert result.base.tau_e == pytest.approx(arm_mean(treated) - arm_mean(~treated), rel=1e-9)
