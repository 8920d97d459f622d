"""Every claim can fail: the committed results are spoilt in the way that it should notice."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from sim.report.render import judge, load_report
from sim.study.loading.catalog import EXPERIMENTS, configs
from sim.study.loading.load import load
from sim.study.results.run import CellResult, Run, Tally
from tests.support import ROOT


def times(estimator, factor, metric=None):
    """Scale an estimator's metric, or all of them. `factor` may depend on the cell."""
    return estimator, metric, lambda value, cell: value * (factor(cell) if callable(factor) else factor)


def plus(estimator, amount, metric):
    return estimator, metric, lambda value, cell: value + amount


def rising(power):
    return lambda cell: cell["n"] ** power


AS_MEASURED = times("", 1)
# For each study, a phrase of each claim, and a change to the results or an override that refutes it.
REFUTATIONS = {
    "ate_intervals": {
        "Wald interval has nominal": AS_MEASURED,
        "Wald interval is narrower": times("pessi_wald", 1.1, "width"),
        "every rule's calibrated": times("capped", 0.97, "coverage"),
        "no wider than EDO's": times("pessi", 1.1, "width"),
        "under covariate shift": times("lasso", lambda cell: 1 - 0.05 * (cell["case"] == "clusters"), "coverage"),
        "bounded-bias": times("bounded", 0.97, "coverage"),
    },
    "ate_mse": {
        "typical small": times("spe", 1.3),
        "typical moderate": times("pessi", 1.1),
        "typical large": times("edo", 1.1),
        "Without a shift": times("pessi", 1.1),
        "never worse": AS_MEASURED,
    },
    "ate_power": {
        "Pessi needs fewer": times("pessi", 0.9, "rejection"),
        "stated bound": times("bounded", 0.85, "rejection"),
        "type-I": plus("minimax", 0.03, "rejection"),
    },
    "ate_regimes": {
        "efficiency bound": times("nonpessi", 1.3),
        "Zero bias: Pessi": times("pessi", rising(0.07)),
        "Zero bias: SPE": times("spe", 1.2),
        "Small bias: NonPessi": times("nonpessi", 1.4),
        "Small bias: Pessi": times("pessi", 2.5),
        "Small bias: SPE": times("spe", 1.2),
        "may be worse": times("nonpessi", 0.8),
        "Moderate bias: Pessi": times("pessi", 1.1),
        "oracle beats": times("oracle", 1.2),
        "Large bias: NonPessi": times("nonpessi", 1.1),
        "Large bias: Pessi": times("pessi", 1.1),
        "Large bias: EDO": times("edo", 1.2),
        "Minimax": times("minimax", 1.15),
        "Capped's worst": "estimators.capped.rule.cap=1.2",
        "Capped gains": AS_MEASURED,
    },
    "ate_robustness": {
        "Double robustness": plus("edo", 0.1, "bias"),
        "With the density ratio": plus("history_reweighted", 0.1, "bias"),
        "Without it": AS_MEASURED,
        "Control": times("edo", 0, "bias"),
        "Lasso": times("lasso", lambda cell: 1 - 0.6 * (cell["penalty"] == 0.8)),
    },
    "ate_sequential": {
        "stays robust": times("pessi", 1.2),
        "Without a shift": times("pessi", 1.2),
        "default interval": times("edo", 0.9, "coverage"),
        "Control": times("naive", 0.1),
    },
    "bandit_offline": {
        "Hoeffding": plus("lcb", 0.01, "miss"),
        "Greedy's regret": plus("greedy", 0.01, "over_greedy_bound"),
        "LCB's regret": plus("lcb", 0.01, "over_lcb_bound"),
        "only the best arm's": times("greedy", 0),
        "Pessimism wins": plus("lcb", 0.1, "regret"),
    },
    "bandit_online": {"Optimism wins": times("ucb", 5), "grows more slowly": times("ucb", lambda cell: cell["rounds"])},
    "policy_constants": {
        "Lemma 1": plus("lemma", 0.001, "miss"),
        "too little": times("wrong_beta", rising(-0.2)),
        "too much": times("wrong_beta", rising(-0.2)),
    },
    "policy_coverage": {
        "at every ζ": times("nwlcb", rising(0.2)),
        "stronger reading": AS_MEASURED,
        "almost never": times("greedy", rising(-0.5)),
    },
    "policy_dro": {
        "(3) ties": "example.constant=0.5",
        "(2) is 0": "example.low=0.01",
        "transfer exponent": "nested.side=0.9",
    },
    "policy_fixed": {
        "Fixed instances": times("nwlcb", rising(0.6)),
        "nested": times("nwlcb", lambda cell: cell["n"] ** (0.6 * (cell["shift"] == "nested"))),
        "outside": times("nwlcb", rising(-0.2)),
    },
    "policy_peers": {"at most half": times("nwlcb", 4), "1.3 times": times("nwlcb", 2), "geometric": times("knn", 0.2)},
    "policy_rates": {
        "Upper bound": times("nwlcb", rising(0.1)),
        "Bayes floor falls": "problem.lipschitz=0.001",
        "below the floor": times("greedy", 0.5),
        "flattens": times("nwlcb", lambda cell: cell["n"] ** (-0.2 * cell["alpha"])),
        "One rule": times("nwlcb", 2),
        "coin flip": ("coin", None, "nwlcb"),
        "fixed bandwidth": ("fixed", None, "nwlcb"),
    },
}


@cache
def committed(name):
    """The plain study, and each cell's rows in its committed summary."""
    study, summary = load(name), pd.read_csv(ROOT / "results" / name / "summary.csv")
    groups = summary.groupby(list(study.columns.values()), sort=False, dropna=False) if study.cells else []
    return study, [
        {key: dict(zip(own["metric"], own["value"], strict=True)) for key, own in rows.groupby("estimator", sort=False)}
        for _, rows in groups
    ]


def spoilt(name, refutation):
    study, means = committed(name)
    if isinstance(refutation, str):
        study, refutation = load(name, [refutation]), AS_MEASURED
    estimator, metric, change = refutation
    cells = []
    for cell, own in zip(study.cells, means, strict=False):
        result, tallies = CellResult(cell, 20, {}, {}), {}
        for key, values in own.items():
            if key == estimator:
                values = (
                    own[change]
                    if isinstance(change, str)
                    else {m: change(v, result) if metric in (None, m) else v for m, v in values.items()}
                )
            blocks = np.tile(list(values.values()), (20, 1))
            tallies[key] = Tally(tuple(values), np.arange(20), np.full(20, cell.sizes.block), blocks, 0 * blocks)
        cells.append(replace(result, tallies=tallies))
    return Run(study, tuple(cells))


@pytest.mark.parametrize("name", configs(EXPERIMENTS))
def test_every_claim_fails_on_results_that_refute_it(name):
    study, means = committed(name)
    report, recorded = load_report(study), pd.read_csv(ROOT / "results" / name / "claims.csv")
    assert len(means) == len(study.cells)
    assert recorded["claim"].tolist() == [claim.name for claim in report.claims]
    for claim, (phrase, refutation), measured in zip(
        report.claims, REFUTATIONS[name].items(), recorded["verdict"], strict=True
    ):
        assert phrase in claim.name
        assert (measured == "fails") == (refutation is AS_MEASURED)
        ((_, verdict, evidence),) = judge(spoilt(name, refutation), replace(report, claims=[claim]), [])
        assert verdict == "fails", (claim.name, evidence)
