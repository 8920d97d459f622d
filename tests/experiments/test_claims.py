"""Every claim can both hold and fail, and the committed results are what the present code makes."""

from dataclasses import replace
from functools import cache
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from sim.report.looks import using_looks
from sim.report.rates import rate_report
from sim.report.render import judge, load_report
from sim.study.execution.runner import simulate
from sim.study.loading.catalog import EXPERIMENTS, configs
from sim.study.loading.load import load
from sim.study.results.cells import CellResult
from sim.study.results.run import Run
from sim.study.results.tally import Tally
from tests.experiments.changes import AS_MEASURED, of_study, plus, rising, times
from tests.support import ROOT

BLOCKS = 20  # that a verdict needs
STUDIES = list(configs(EXPERIMENTS))
SIMULATED = [name for name in STUDIES if of_study(name).SPOT_CHECK]
STALE = "the committed results are stale: run sim reproduce --all"

loaded = cache(load)


def fake_result(cell, means):
    """A cell's result with these means, by estimator and metric, and no Monte-Carlo error."""
    tallies = {}
    for estimator, metrics in means.items():
        blocks = np.tile(list(metrics.values()), (BLOCKS, 1))
        counts = np.full(BLOCKS, cell.sizes.block)
        tallies[estimator] = Tally(
            tuple(metrics), cell.sizes.block, np.arange(BLOCKS), counts, blocks, np.zeros_like(blocks)
        )
    return CellResult(cell, BLOCKS, tallies)


def committed(name, file="summary"):
    return pd.read_csv(ROOT / "results" / name / f"{file}.csv")


@cache
def committed_cells(name):
    """Each cell's rows of the committed summary."""
    columns = list(loaded(name).columns.values())
    return [rows for _, rows in committed(name).groupby(columns, sort=False, dropna=False)] if columns else []


@cache
def committed_means(name):
    cells = []
    for rows in committed_cells(name):
        cells.append({})
        for estimator, metric, value in zip(rows["estimator"], rows["metric"], rows["value"], strict=True):
            cells[-1].setdefault(estimator, {})[metric] = value
    return cells


@cache
def changed_run(name, change):
    study = loaded(name, change.overrides)
    pairs = zip(study.cells, committed_means(name), strict=not change.overrides)
    results = [fake_result(cell, change.of_means(means, fake_result(cell, {}))) for cell, means in pairs]
    return Run(study, tuple(results))


@pytest.mark.parametrize("name", STUDIES)
def test_every_claim_is_seen_to_hold_and_to_fail(name):
    run = changed_run(name, AS_MEASURED)
    report = load_report(run)
    with using_looks(report.looks):
        statements = [
            claim.name for claim in (*report.claims, *rate_report(run, claimed=report.own_rate_claims).claims)
        ]
    recorded = committed(name, "claims")
    assert recorded["claim"].tolist() == statements, STALE
    recorded = recorded[: len(report.claims)]  # the key rate's claims have tests of their own
    for claim, flip, measured in zip(report.claims, of_study(name).CLAIMS, recorded["verdict"], strict=True):
        assert flip.phrase in claim.name
        assert (measured == "fails") == (flip.fails is AS_MEASURED), claim.name
        for expected, change in (("holds", flip.holds), ("fails", flip.fails)):
            (judged,) = judge(changed_run(name, change), replace(report, claims=[claim]), [])
            assert judged.verdict == expected, judged


@pytest.mark.parametrize("name", STUDIES)
def test_a_report_gives_its_design_and_the_source_of_every_claim_and_figure(name):
    report = load_report(Run(loaded(name), cells=()))
    assert report.question
    assert report.design
    assert [part.name for part in (*report.claims, *report.figures) if part.source is None] == []


def findings(name, change):
    run = changed_run(name, change)
    return " ".join(finding.make(run) for finding in load_report(run).findings)


@pytest.mark.parametrize(
    ("name", "phrase", "change"),
    [
        ("ate_mse", "below that of the experiment alone", times("pessi", 1.1)),
        ("ate_mse", "can make Pessi worse", times("pessi", 0.9)),
        ("ate_intervals", "covers as little as", plus("pessi_wald", 0.03, "coverage")),
        ("ate_intervals", "Our calibrated interval", plus("pessi", -0.03, "coverage")),
        ("policy_rates", "in 6 of 6 settings", times("nwlcb", rising(0.1))),
        ("policy_rates", "No rule that we tried", times("sharp", 0.5)),
        ("policy_coverage", "has a price", times("nwlcb", lambda cell: (cell["zeta"] or 1) ** 0.42)),
    ],
)
def test_a_finding_is_dropped_when_the_results_do_not_bear_it_out(name, phrase, change):
    assert phrase in findings(name, AS_MEASURED)
    assert phrase not in findings(name, change)


@pytest.mark.parametrize("name", SIMULATED)
def test_the_committed_summary_has_the_cells_and_estimators_of_the_study(name):
    study = loaded(name)
    rows = [
        (*map(cell.values.get, study.columns), estimator, cell.sizes.blocks * cell.sizes.block)
        for cell in study.cells
        for estimator in cell.estimator_specs
    ]
    columns = [*study.columns.values(), "estimator", "replications"]
    expected = pd.read_csv(StringIO(pd.DataFrame(rows, columns=columns).to_csv(index=False)))
    found = committed(name)[columns].drop_duplicates(ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, obj=STALE)


@pytest.mark.parametrize("name", SIMULATED)
def test_a_cell_that_is_simulated_again_gives_its_committed_rows(name, tmp_path):
    study, spot = loaded(name, ("jobs=1",)), of_study(name).SPOT_CHECK
    place, cell = next(
        (place, cell)
        for place, cell in enumerate(study.cells)
        if all(fake_result(cell, {})[key] == value for key, value in spot.where.items())
    )
    names = spot.estimators or tuple(cell.estimator_specs)
    cell = replace(
        cell,
        estimator_specs={name: cell.estimator_specs[name] for name in names},
        keys={name: cell.keys[name] for name in names},
    )
    now = simulate(replace(study, cells=(cell,)), tmp_path).summary.set_index(["estimator", "metric"])
    then = committed_cells(name)[place].query("estimator in @names").set_index(["estimator", "metric"])
    assert list(now.index) == list(then.index), STALE
    assert (then["mcse"] > 0).any(), "choose a cell whose results depend on the random numbers"
    # Another CPU may round a near tie the other way. Other random numbers would move a mean by about 1.4 errors.
    tolerance = 0.05 * then["mcse"].fillna(0) + 1e-6 * then["value"].abs() + 1e-12
    assert not ((now["value"] - then["value"]).abs() > tolerance).any(), STALE
    assert now["failures"].tolist() == then["failures"].tolist(), STALE
