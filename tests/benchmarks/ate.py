"""The ATE estimators, in simulations and on data frames. One core."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from doubleml import DoubleMLData, DoubleMLIRM
from sklearn.linear_model import LinearRegression, LogisticRegression
from threadpoolctl import threadpool_limits

import sim
from sim.ate import Pessimistic, Trial, Weighted
from sim.study.execution.runner import simulate
from sim.study.loading.load import load
from tests.benchmarks.timing import Ratio, best
from tests.support import sine_trial


def normals(count):
    """The time to draw this many, from a batch that stays in cache."""
    rng = np.random.default_rng(0)
    return best(lambda: rng.standard_normal(100_000), 20) * count / 100_000


def frames(n, history_rows, covariates):
    data, _ = Trial(n, history_rows / n, covariates=covariates, assignment="random", covariate_shift=0.5).sample(
        np.random.default_rng(0), 1
    )
    names = [f"s{column}" for column in range(covariates)]
    experiment = pd.DataFrame(data.covariates[0].T, columns=names).assign(
        a=data.treated[0].astype(int), r=data.outcome[0]
    )
    return (
        experiment,
        pd.DataFrame(data.history_covariates[0].T, columns=names).assign(r=data.history_outcome[0]),
        names,
    )


def against_doubleml(rows, covariates, faster=None):
    """DoubleML has no history, so it gets those rows as further controls."""
    experiment, history, names = frames(rows // 2, rows // 2, covariates)
    both = pd.concat([experiment, history.assign(a=0)], ignore_index=True)
    seconds = best(lambda: sim.ate.estimate(experiment, history, outcome="r", treatment="a", covariates=names))
    baseline = best(
        lambda: DoubleMLIRM(DoubleMLData(both, "r", "a", names), LinearRegression(), LogisticRegression()).fit()
    )
    return Ratio(f"`sim.ate.estimate`, {rows:,} rows, {covariates} covariates", seconds, "DoubleML", baseline, faster)


def sequential(**options):
    trial, rng = sine_trial(**options), np.random.default_rng(0)
    return best(lambda: Weighted(Pessimistic())(trial.sample(rng, 200)[0])) / 200


def with_all_rules(study):
    """`ate_mse`'s one cell with every weight rule of `ate_field` too. The priors have credible intervals."""
    (cell,) = study.cells
    field = load("ate_field").cells[0]
    added = {
        name: spec | {"recipe": "paper"}  # so that they share the fits
        for name, spec in field.estimator_specs.items()
        if "rule" in spec and "learner" not in spec and name not in cell.estimator_specs
    }
    return load("ate_mse", [*study.overrides, *(f"+estimators.{name}={flow(spec)}" for name, spec in added.items())])


def flow(spec):
    return yaml.safe_dump(spec, default_flow_style=True, width=1000).strip()


def ratios():
    study = load(
        "ate_mse", ["problem.history_ratio=3", "problem.noise_gap=0", "problem.shift=0.5", "replications=1e5", "jobs=1"]
    )
    each = best(partial(simulate, study, Path(), fresh=True)) / 1e5
    yield Ratio("One `ate_mse` replication, engine included", each, "384 normals", normals(384), within=4)
    with_rules = best(partial(simulate, with_all_rules(study), Path(), fresh=True)) / 1e5
    yield Ratio("The same with nine more weight rules and their intervals", with_rules, "the above", each, within=2)
    with threadpool_limits(1):
        usual = sequential()
        yield Ratio(
            "One sequential replication, 30 + 90 days of 24 steps", usual, "5,760 normals", normals(5760), within=15
        )
        yield Ratio("The same with 4× the days", sequential(days=120, history_days=360), "4× the above", 4 * usual)
        yield Ratio("The same with 4× the steps", sequential(steps=96), "4× the above", 4 * usual)
        yield against_doubleml(100_000, 20, 5)
        yield from (against_doubleml(*shape) for shape in [(100, 2), (100_000, 50), (10_000_000, 2)])
