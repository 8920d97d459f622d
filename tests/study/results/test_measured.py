"""One number has one standard error, whatever is done to it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import sim


@pytest.fixture(scope="module")
def run():
    def mean(data):
        return sim.Estimate(data.mean(), se=data.std(ddof=1) / 3)

    return sim.simulate(lambda rng: (rng.normal(0.5, 1, 9), 0.5), {"mean": mean, "median": np.median}, jobs=1)


def test_a_cell_gives_every_number_the_error_that_it_has_in_the_summary(run):
    for row in run.summary.itertuples():
        number = run.cells[0].mean(row.estimator, row.metric)
        assert (number.value, number.se) == (row.value, row.mcse)


@pytest.mark.parametrize(
    ("function", "derivative"),
    [
        (lambda x: -x, lambda x: 1),
        (lambda x: 100 * (1 - x), lambda x: 100),
        (lambda x: np.float64(3) * x, lambda x: 3),
        (lambda x: x**2, lambda x: 2 * x),
        (lambda x: x * x, lambda x: 2 * x),
        (lambda x: 2**x, lambda x: np.log(2) * 2**x),
        (lambda x: 1 / x, lambda x: x**-2),
        (lambda x: np.abs(-x), lambda x: 1),
        (np.sqrt, lambda x: 0.5 / x**0.5),
        (np.log, lambda x: 1 / x),
        (ndtri, lambda x: np.sqrt(2 * np.pi) * np.exp(ndtri(x) ** 2 / 2)),
    ],
)
def test_a_function_of_one_number_has_the_error_of_the_delta_method(run, function, derivative):
    power = run.cells[0].mean("mean", "rejection")
    assert function(power).value == pytest.approx(function(power.value))
    assert function(power).se == pytest.approx(derivative(power.value) * power.se, rel=1e-5)


def test_numbers_stay_paired_in_arrays_and_columns(run):
    mean, median = (run.cells[0].mean(name, "bias") for name in ("mean", "median"))
    assert np.subtract(median, mean).se == (median - mean).se < 0.8 * median.se
    for doubled in (np.array([1, 2]) * mean, mean * np.array([1, 2]), pd.Series([1, 2]) * mean):
        assert doubled[1].se == pytest.approx(2 * mean.se)
    assert np.mean([mean, median]).value == pytest.approx((mean.value + median.value) / 2)
    assert np.isfinite(mean)
    assert max(mean, mean + 1) > mean


def test_a_format_applies_to_the_value_and_the_error(run):
    power = run.cells[0].mean("mean", "rejection")
    assert f"{power:.1%}" == f"{power.value:.1%} ({power.se:.1%})"
    assert f"{power:+20.4f}" == f"{power.value:+.4f} ({power.se:.4f})".rjust(20)
    assert f"{power:<20}" == f"{power.value:.3f} ({power.se:.3f})".ljust(20)
    assert float(power) == power.value
