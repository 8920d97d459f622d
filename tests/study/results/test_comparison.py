"""Paired comparisons, against the same sums over single replications."""

from dataclasses import replace

import numpy as np
import pytest

import sim
from sim.study.results.comparison import compare
from sim.study.results.tally import RawScores, Tally

pytestmark = pytest.mark.filterwarnings("ignore:.*failed in")


def mean(data):
    return data.mean() if data[0] < 1 else np.nan


def median(data):
    return np.median(data) if data[1] > -1.5 else np.nan


def test_a_comparison_uses_the_replications_on_which_both_succeeded():
    estimators = {"mean": mean, "median": median, "never": lambda data: np.nan}
    run = sim.simulate(lambda rng: (rng.normal(size=5), 0.0), estimators, replications=400, jobs=1)
    samples = [data for block in range(run.cells[0].blocks) for data in run.replay(0, block).data]
    both = np.array([(median(data), mean(data)) for data in samples])
    x, y = both[np.isfinite(both).all(axis=1)].T
    ratio = np.mean(x**2) / np.mean(y**2)
    relative = x**2 / np.mean(x**2) - y**2 / np.mean(y**2)
    expected = {
        "difference": np.mean(x**2 - y**2),
        "difference_mcse": np.std(x**2 - y**2, ddof=1) / len(x) ** 0.5,
        "ratio": ratio,
        "ratio_mcse": ratio * relative.std(ddof=1) / len(x) ** 0.5,
        "replications": len(x),
    }
    assert run.compare("median", "mean", "mse").iloc[0].to_dict() == pytest.approx(expected)
    assert run.compare("median", "mean", "empirical_se")["ratio"][0] == pytest.approx(x.std() / y.std())
    assert run.compare("median", "mean", "median_bias")["difference"][0] == pytest.approx(np.median(x) - np.median(y))
    assert run.compare("mean", "never")["replications"].tolist() == [0]
    with pytest.raises(sim.InputError, match="did you mean 'median'"):
        run.compare("mean", "medain")
    with pytest.raises(sim.InputError, match="no coverage of mean"):
        run.compare("mean", "median", "coverage")


def test_without_single_replications_the_errors_are_still_the_spread_over_seeds():
    """Only the block in which something failed has its scores."""

    def sums_of(scores):
        tally = Tally.of_scores(("loss",), range(20), scores[None])
        return replace(tally, raw_scores=RawScores.held([0], scores[None, :1]))

    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        shared = rng.exponential(size=(20, 10))
        first = shared + rng.exponential(0.2, shared.shape)
        first[0, :3] = np.nan
        found.append(compare(sums_of(first), sums_of(shared), "loss"))
    difference, difference_mcse, ratio, ratio_mcse, replications = np.transpose(found)
    assert set(replications) == {197}
    assert difference_mcse.mean() == pytest.approx(difference.std(), rel=0.15)
    assert ratio_mcse.mean() == pytest.approx(ratio.std(), rel=0.15)
