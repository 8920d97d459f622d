"""`sim.solve`, against settings that are known exactly."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import optimize, stats

import sim
from sim.solving import search
from sim.study.results.crossing import Crossing, Point
from sim.study.results.jackknife import GROUPS, Measured


@dataclass(frozen=True)
class TwoGroups:
    """The difference of two normal samples' means, and its pooled standard error, from their exact laws."""

    n: int
    effect: float = 0.5

    def sample(self, rng, size):
        df, sd = 2 * self.n - 2, np.sqrt(2 / self.n)
        data = rng.normal(self.effect, sd, size), sd * np.sqrt(rng.chisquare(df, size) / df), np.full(size, df)
        return data, self.effect


def t_test(data):
    difference, se, df = data
    return sim.Estimate.around(difference, se, stats.t.ppf(0.975, df[0]) * se)


def exact_power(n, effect=0.5):
    law, critical = stats.nct(2 * n - 2, effect * np.sqrt(n / 2)), stats.t.ppf(0.975, 2 * n - 2)
    return law.sf(critical) + law.cdf(-critical)


def normal(rng, n):
    return rng.normal(size=n), 0.0


def test_a_t_test_needs_64_a_group():
    """The root is 63.77, so it takes about a million replications to tell 64 from 65."""
    found = sim.solve(TwoGroups, t_test, key="n", between=(5, 300), equals=0.8, replications=1_000_000, jobs=1)
    assert exact_power(63) < 0.8 < exact_power(64)
    assert found.low <= found.value == 64 <= found.high <= found.low + 1


def test_a_continuous_setting():
    found = sim.solve(TwoGroups, t_test, key="effect", between=(0.0, 1.5), settings={"n": 20}, jobs=1)
    exact = optimize.brentq(lambda effect: exact_power(20, effect) - 0.8, 0.1, 1.2)
    assert found.value == pytest.approx(exact, abs=4 * found.root.se)
    assert found.low < found.value < found.high < found.low + 0.03


def test_a_falling_metric_that_is_no_mean():
    found = sim.solve(normal, np.mean, between=(2, 200), metric="empirical_se", equals=0.15, replications=4000, jobs=1)
    assert found.root.value == pytest.approx(0.15**-2, abs=4 * found.root.se)
    assert found.high - found.low < 10


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"between": (5, 30)}, r"does not pass 0.8 within the range: it is 0\.\d+ .* at n = 5, .* at n = 30\. Widen"),
        ({"between": (150, 300)}, "does not pass 0.8"),
        ({"key": "effect", "between": (-1.0, 1.0), "settings": {"n": 50}}, "does not rise or fall steadily"),
        ({"between": (30, 5)}, "the range to search"),
        ({"between": None}, "the range to search"),
        ({"metric": "rejecton"}, "did you mean 'rejection'"),
        ({"key": "m"}, "no argument 'm'"),
        ({"between": (0, 300)}, "at n = 0, 0 of .* succeeded: .*ZeroDivisionError"),
    ],
)
def test_a_question_without_an_answer_is_refused(changes, message):
    with pytest.raises(sim.InputError, match=message):
        sim.solve(TwoGroups, t_test, **{"between": (5, 300), "jobs": 1} | changes)


def test_a_finished_run_is_solved_within_its_cells():
    sweep = {"n": [20, 50, 90, 150], "effect": [0.1, 0.5]}
    run = sim.simulate(TwoGroups, {"t": t_test}, sweep, replications=20_000, block=1000, jobs=1)
    root = sim.solve(run.where(effect=0.5), "t").root
    assert root.value == pytest.approx(63.77, abs=3 * root.se)
    with pytest.raises(sim.InputError, match=r"run\.where"):
        sim.solve(run, "t")
    with pytest.raises(sim.InputError, match="does not pass"):
        sim.solve(run.where(effect=0.1), "t")


@pytest.mark.parametrize(
    ("chance", "between", "exact"),
    [
        (lambda n: stats.norm.cdf(n**0.5 / 3 - 2), (5, 300), 9 * (2 + stats.norm.ppf(0.8)) ** 2),
        (lambda x: 0.9 - 0.2 * x**3, (0.0, 1.0), 0.5 ** (1 / 3)),
    ],
)
def test_the_interval_covers_the_root(chance, between, exact):
    rng = np.random.default_rng(0)

    def point(setting, count):
        shares = rng.binomial(count // GROUPS, chance(setting), GROUPS) / (count // GROUPS)
        mean = Measured.mean_of(np.arange(GROUPS), np.ones(GROUPS), shares)
        return Point(setting, replace(mean, known_se=np.sqrt(mean.value * (1 - mean.value) / (count - 1))), count)

    def measure(settings, count, turn):
        return [point(setting, count) for setting in settings]

    roots = [search(measure, Crossing([], 0.8, "x", "power"), *between, 20_000).root() for _ in range(150)]
    assert np.mean([low <= exact <= high for low, high in map(Measured.interval, roots)]) > 0.89  # 95%, less 3 errors


def test_failed_replications_leave_an_interval():
    def mean_of_rest(data):
        return np.nan if data[0] > 1 else data[1:].mean()

    with pytest.warns(UserWarning, match="replications failed"):
        found = sim.solve(normal, mean_of_rest, between=(3, 100), metric="mse", equals=0.08, replications=2000, jobs=1)
    assert 0 < found.root.se < 1
    assert abs(found.root.value - 13.5) < 4 * found.root.se  # the MSE is 1 / (n − 1)
