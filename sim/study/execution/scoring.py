"""From estimators' outputs and a problem's scores to a checked table, with NaN for the replications that failed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim.estimates import Details, Estimate, StandardScores
from sim.study.execution.batches import leaves
from sim.study.execution.calls import OutputError
from sim.study.storage.rows import Scored


def standard_table(outputs: Sequence[Any], truths: Sequence[Any], name: str) -> Scored:
    """The standard scores of single replications' outputs."""
    try:
        output = _numbers(outputs) if not isinstance(outputs[0], Estimate) else _estimates(outputs)
    except (TypeError, ValueError, AttributeError) as error:
        raise _wrong_kind(f"{name} returned", outputs, "a number or a sim.Estimate") from error
    try:
        truth = _numbers(truths)
    except (TypeError, ValueError) as error:
        raise _wrong_kind("the generator's truth is", truths, "a number") from error
    return tabled(StandardScores(output, truth), len(outputs), name)


def _numbers(values: Sequence[Any]) -> Any:
    return np.fromiter(map(float, values), np.float64, len(values))


def _estimates(estimates: Sequence[Estimate]) -> Estimate:
    fields = {name: [getattr(each, name) for each in estimates] for name in ("estimate", "se", "low", "high")}
    given = {name: values for name, values in fields.items() if any(value is not None for value in values)}
    return Estimate(**{name: _numbers(values) for name, values in given.items()})


def _wrong_kind(subject: str, values: Sequence[Any], expected: str) -> Exception:
    """An `OutputError` ends the search for the replications at fault, so it waits until there is one left."""
    if len(values) > 1:
        return TypeError(f"{subject} {expected} only at times, or Estimates that do not all have the same fields")
    (value,) = values
    value = value.estimate if isinstance(value, Estimate) else value
    shape = f" of shape {value.shape}" if hasattr(value, "shape") else ""
    return OutputError(f"{subject} {type(value).__name__}{shape}; without a score function it must be {expected}")


def finite_outputs(output: Any, size: int, name: str) -> Any:
    """For each replication, whether all of its output is finite; or just True, if that is so for all."""
    is_finite: Any = True
    for place, leaf in list(leaves(output)) or [("", None)]:
        array = np.asarray(leaf)
        if array.shape[:1] != (size,):
            found = "None" if leaf is None else f"shape {array.shape}"
            raise OutputError(
                f"{name} returned {found}{place and ' in ' + place}, but its first axis must "
                f"hold the block's {size} replications; or mark it with @sim.per_replication"
            )
        if array.dtype.kind in "fc" and not _is_all_finite(array):
            is_finite &= np.isfinite(array).reshape(size, -1).all(axis=1)
    return is_finite


def tabled(scores: Any, size: int, name: str, is_finite: Any = True) -> Scored:
    """The table of a dictionary of scores. `is_finite` says which outputs were."""
    if not isinstance(scores, Mapping) or not scores:
        raise OutputError("score must return a dictionary of metrics")
    for metric, values in scores.items():
        if np.shape(values) != (size,):
            raise OutputError(
                f"{name} returned an output whose {metric!r} has shape {np.shape(values)}; expected ({size},)"
            )
    details: Details | None = getattr(scores, "details", None)
    return masked(Scored(tuple(map(str, scores)), np.array(list(scores.values()), np.float64), details), is_finite)


def masked(scored: Scored, is_finite: Any = True) -> Scored:
    """A replication fails as a whole if its output, one of its scores or its standard error is not finite."""
    se = None if scored.details is None else scored.details.se
    if is_finite is True and _is_all_finite(scored.table) and (se is None or _is_all_finite(se)):
        return scored
    is_finite = np.isfinite(scored.table).all(axis=0) & is_finite & (se is None or np.isfinite(se))
    scored.table[:, ~is_finite] = np.nan
    return scored._replace(has_failures=True)


def _is_all_finite(values: Any) -> bool:
    """Several times as quick as `isfinite(...).all()`, on the small arrays that nearly every block has."""
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)
