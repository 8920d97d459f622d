"""Performance measures for replications that were made by another program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sim.errors import InputError, argument, require, suggest
from sim.estimates import Estimate, StandardScores
from sim.study.results.measures import STANDARD_MEASURES, measured, metrics_of, needs_raw, unmet
from sim.study.results.tally import Tally
from sim.study.storage.rows import Floats, Scored

_COLUMNS = ("metric", "value", "mcse", "replications", "failures")


def performance(
    frame: pd.DataFrame,
    estimate: str = "estimate",
    se: str | None = None,
    truth: float | str | None = None,
    by: str | Sequence[str] = (),
    *,
    low: str | None = None,
    high: str | None = None,
    measures: Sequence[str] = (),
) -> pd.DataFrame:
    """The standard performance measures of replications made elsewhere, computed as for a study run here.

    A row with a missing or infinite number counts as a failure, and is left out. A group that has no standard error at
    all, or no interval, gets only the measures that do without.

    Args:
        frame: A row for each replication of each method in each setting.
        estimate: The column of point estimates.
        se: The column of their standard errors. Without `low` and `high`, intervals are the normal ones at 95%.
        truth: The true value, or the column that has it.
        by: The columns that tell methods and settings apart.
        low: The column of the intervals' lower ends.
        high: That of their upper ends.
        measures: Further performance measures, such as `median_width` or `q90_mse`.

    Returns:
        The columns `by`, then `metric`, `value`, `mcse`, `replications` and `failures`.

    Example:
        >>> import sim
        >>> frame = pd.DataFrame({"method": "ols", "b": [0.4, 0.5, 0.9, None], "se": 0.2})
        >>> sim.performance(frame, estimate="b", se="se", truth=0.5, by="method").round(3).head(3)
          method    metric  value   mcse  replications  failures
        0    ols       mse  0.057  0.052             4         1
        1    ols      bias  0.100  0.153             4         1
        2    ols  coverage  0.667  0.333             4         1
    """
    require(isinstance(frame, pd.DataFrame), "frame", type(frame).__name__, "a pandas data frame")
    require(len(frame) > 0, "frame", "empty", "a data frame with a row for each replication")
    require(truth is not None, "truth", truth, "the true value, or the name of its column")
    require((low is None) == (high is None), "high", high, "given together with low")
    keys = [by] if isinstance(by, str) else list(by or ())
    for key in keys:
        _column(frame, "by", key)
        require(key not in _COLUMNS, "by", key, "renamed, since the result has a column of that name")
    requested = [measures] if isinstance(measures, str) else list(measures)
    for name in requested:
        needs_raw(name)  # which refuses a name that is no measure's

    named = {"estimate": estimate, "se": se, "low": low, "high": high}
    numbers = {role: _numbers(frame, role, name) for role, name in named.items() if name is not None}
    truths = _numbers(frame, "truth", truth) if isinstance(truth, str) else np.full(len(frame), truth, float)
    require(bool(np.isfinite(truths).all()), "truth", truth, "a finite number in every row")
    require(se is None or not (numbers["se"] < 0).any(), "se", se, "a column without negative numbers")
    require(low is None or not (numbers["low"] > numbers["high"]).any(), "low", low, "at most high in every row")

    places = pd.Series(np.arange(len(frame)))
    groups = (
        places.groupby([frame[key].to_numpy() for key in keys], sort=False, dropna=False) if keys else [((), places)]
    )
    rows, tallies = [], []
    for labels, chosen in groups:
        tally = _tally({role: values[chosen] for role, values in numbers.items()}, truths[chosen])
        tallies.append(tally)
        for metric in metrics_of(tally, [*STANDARD_MEASURES, *requested]):
            number = measured(tally, metric) if tally.count else None
            rows.append((*labels, metric, *(number or (np.nan, np.nan)), len(chosen), len(chosen) - tally.count))
    if problems := list(unmet(requested, tallies)):
        raise InputError(problems[0])
    return pd.DataFrame(rows, columns=[*keys, *_COLUMNS])


def _column(frame: pd.DataFrame, role: str, name: Any) -> pd.Series:
    if name not in frame.columns:
        raise InputError(f"{argument(role, name)}: no such column; {suggest(str(name), map(str, frame.columns))}")
    require(frame[name].ndim == 1, role, name, "the name of one column, but several have it")
    return frame[name]


def _numbers(frame: pd.DataFrame, role: str, name: str) -> Floats:
    column = _column(frame, role, name)
    try:
        return np.asarray(pd.to_numeric(column).astype(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument(role, name)}: must be a column of numbers ({error})") from error


def _tally(numbers: dict[str, Floats], truths: Floats) -> Tally:
    """One group's replications, as a single block."""
    absent = {role for role, values in numbers.items() if role != "estimate" and np.isnan(values).all()}
    if absent & {"low", "high"}:
        absent |= {"low", "high"}
    given = {role: values for role, values in numbers.items() if role not in absent}
    with np.errstate(all="ignore"):
        scores = StandardScores(Estimate(**given), truths)
    raw = Scored(tuple(scores), np.array(list(scores.values()), float), scores.details).raw
    raw[:, ~np.isfinite(list(given.values())).all(axis=0)] = np.nan
    return Tally.of_scores(tuple(scores), [0], raw[:, None, :])
