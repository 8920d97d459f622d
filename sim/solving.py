"""The setting at which a metric reaches a value, such as the n for 80% power."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, isfinite
from numbers import Integral, Real
from typing import Any, Self
from warnings import catch_warnings, warn

import numpy as np

from sim.errors import InputError, argument, require, suggest
from sim.running import simulate
from sim.study.results.crossing import Crossing, Point
from sim.study.results.jackknife import GROUPS, Measured
from sim.study.results.measures import measure_named
from sim.study.results.run import Run
from sim.study.results.tally import Missing

# Each round's share of the replications. The first looks at the whole range, and the others ever closer to the root.
_SHARES = (0.06, 0.04, 0.06, 0.12, 0.24, 0.48)
_FIRST_SETTINGS, _LATER_SETTINGS = 6, 3
_LEAST_REPLICATIONS = 2000
_LARGEST_BLOCK = 250
_GEOMETRIC_RATIO = 4  # of a range's ends, beyond which settings are spaced by equal factors


@dataclass(frozen=True)
class Solution:
    """What `sim.solve` found.

    Attributes:
        value: The setting at which the metric reaches its goal. Among whole numbers, it is the first that does.
        low, high: Its 95% Monte-Carlo interval, which is rounded in the same way.
        root: Where the fitted curve meets the goal, before any rounding, as a `Measured`.
        replications: The number of replications that were used.
    """

    value: float
    low: float
    high: float
    root: Measured
    replications: int

    @classmethod
    def of(cls, points: Sequence[Point], root: Measured, *, is_whole: bool) -> Self:
        """From the results that were used, and their root."""
        numbers = (root.value, *root.interval())
        value, low, high = (ceil(round(each, 9)) if is_whole and isfinite(each) else each for each in numbers)
        return cls(value=value, low=low, high=high, root=root, replications=sum(point.replications for point in points))


def solve(
    generate: Any,
    estimator: Callable[..., Any] | str,
    key: str = "n",
    between: tuple[float, float] | None = None,
    metric: str = "rejection",
    equals: float = 0.8,
    *,
    settings: Mapping[str, Any] | None = None,
    replications: int = 20_000,
    seed: int = 0,
    jobs: int | None = None,
    score: Callable[[Any, Any], Mapping[str, float]] | None = None,
) -> Solution:
    """Find the setting at which a metric reaches a value. The metric must rise, or fall, steadily with it.

    It simulates across the range, and then ever closer to the answer. docs/methods/monte-carlo.md has the method.

    Args:
        generate: As for `sim.simulate`. Or a finished run, whose cells are then used, and nothing is simulated.
        estimator: As for `sim.simulate`; or with a run, an estimator's name.
        key: The generator's argument to solve for.
        between: The range to search. If both ends are integers, only whole numbers are tried.
        metric: Any that `sim.simulate` gives.
        equals: The value to reach.
        settings: The generator's other arguments.
        replications: Roughly how many in all, and at least 2,000. Four times as many halve the interval.
        seed: Fixes every random number.
        jobs: Worker processes; by default, one a core. The answer does not depend on it.
        score: As for `sim.simulate`.

    Returns:
        A `Solution`: the setting as `value`, and its 95% Monte-Carlo interval as `low` and `high`.

    Raises:
        InputError: If the metric does not pass the value within the range, or passes it more than once.

    Example:
        >>> import sim
        >>> def generate(rng, n):
        ...     return rng.normal(size=n), 0.0
        >>> found = sim.solve(generate, np.mean, key="n", between=(2, 100), metric="mse", equals=0.08)
        >>> found.value  # 1 / n is 0.08 at n = 12.5
        13
    """
    require(isinstance(equals, Real) and isfinite(equals), "equals", equals, "a finite number")
    if isinstance(generate, Run):
        return _within_run(generate, str(estimator), key, between, metric, equals)
    low, high = _checked_range(between)
    is_enough = isinstance(replications, Integral) and replications >= _LEAST_REPLICATIONS
    require(is_enough, "replications", replications, f"a whole number, at least {_LEAST_REPLICATIONS:,}")
    require(isinstance(seed, Integral) and seed >= 0, "seed", seed, "a whole number, at least 0")
    require(callable(estimator), "estimator", estimator, "a function of the data")
    require(key not in (settings or {}), "settings", key, "left out, since it is the key to solve for")
    fixed = {name: {"fixed": value} for name, value in (settings or {}).items()}  # a label keeps a list in one piece
    runs = []

    def measure(values: Sequence[float], each: int, turn: int) -> list[Point]:
        with catch_warnings(action="ignore"):  # failures are told once, at the end
            run = simulate(
                generate,
                {"the estimator": estimator},  # type: ignore[dict-item]
                sweep=fixed | {key: values},
                replications=each,
                seed=seed * len(_SHARES) + turn,
                jobs=jobs,
                score=score,
                measures=[] if measure_named(metric) is None else [metric],
                block=_block_for(each),
            )
        runs.append(run)
        # Every group has a block here. One that failures have emptied adds nothing, and the others give the error.
        points = _points(run, "the estimator", key, metric)
        return [point._replace(result=replace(point.result, complete=True)) for point in points]

    crossing = search(measure, Crossing([], equals, key, metric), low, high, replications)
    if failures := [failure for run in runs for failure in run.failures]:
        failed = sum(failure.times for failure in failures)
        warn(f"{failed:,} replications failed, and were left out. The first: {failures[0].message}", stacklevel=2)
    return Solution.of(crossing.points, crossing.root(), is_whole=isinstance(low, int))


def search(
    measure: Callable[[Sequence[float], int, int], list[Point]], crossing: Crossing, low: float, high: float, total: int
) -> Crossing:
    """Add each round's results. `measure` is given the settings, the replications for each, and the round's number."""
    for turn, share in enumerate(_SHARES):
        if turn == 0:
            values = _spaced(low, high, _FIRST_SETTINGS)
        else:
            values = _at_root(crossing) if turn == len(_SHARES) - 1 else _within_bracket(crossing)
        each = share * total / len(values)
        unit = GROUPS * _block_for(each)  # so that the jackknife's groups are of one size
        points = measure(values, unit * round(each / unit), turn)
        crossing = replace(crossing, points=[*crossing.points, *points])
    return crossing


def _within_bracket(crossing: Crossing) -> list[float]:
    ends = crossing.bracket()
    inner = [value for value in _spaced(*ends, _LATER_SETTINGS + 2) if value not in ends]
    return inner if len(inner) > 1 else sorted([*inner, *ends])


def _at_root(crossing: Crossing) -> list[float]:
    low, high = crossing.bracket()
    root = crossing.estimate().value
    root = float(np.clip(root, low, high)) if isfinite(root) else (low + high) / 2
    return [round(root) if isinstance(low, int) else root]


def _block_for(replications: float) -> int:
    return min(ceil(replications / GROUPS), _LARGEST_BLOCK)


def _spaced(low: float, high: float, count: int) -> list[float]:
    is_wide = low > 0 and high > _GEOMETRIC_RATIO * low
    values = (np.geomspace if is_wide else np.linspace)(low, high, count).tolist()
    return list(dict.fromkeys(map(round, values))) if isinstance(low, int) else values


def _checked_range(between: Any) -> tuple[float, float]:
    is_pair = np.shape(between) == (2,) and all(isinstance(end, Real) and isfinite(end) for end in between)
    require(is_pair and between[0] < between[1], "between", between, "the range to search, such as (5, 300)")
    kind = int if all(isinstance(end, Integral) for end in between) else float
    return kind(between[0]), kind(between[1])


def _points(run: Run, estimator: str, key: str, metric: str) -> list[Point]:
    points = []
    for cell in run.cells:
        tally = cell.tallies[estimator]
        if tally.count < 2:
            cause = next((f": {trouble.message}" for trouble in tally.troubles if trouble.kind != "warned"), "")
            raise Missing(
                f"at {key} = {cell[key]:g}, {tally.count} of {tally.replications:,} replications succeeded{cause}"
            )
        points.append(Point(cell[key], cell.mean(estimator, metric), tally.count))
    return points


def _within_run(run: Run, estimator: str, key: str, between: Any, metric: str, equals: float) -> Solution:
    run.require_metric(metric, [estimator])
    run.require_blocks()
    columns = run.study.columns
    if key not in (*columns, *columns.values()):
        raise Missing(f"{argument('key', key)}: no such swept key; {suggest(key, columns.values())}")
    low, high = (-np.inf, np.inf) if between is None else _checked_range(between)
    cells = [cell for cell in run.cells if estimator in cell.tallies and isinstance(cell[key], Real)]
    run = replace(run, cells=tuple(cell for cell in cells if low <= cell[key] <= high))
    if len(run.along(key, least=2)) > len(run.by(key)):
        raise InputError(f"the run has several cells for one value of {key}; choose among them with run.where")
    points = _points(run, estimator, key, metric)
    is_whole = all(isinstance(point.setting, int) for point in points)
    return Solution.of(points, Crossing(points, equals, key, metric).root(), is_whole=is_whole)
