"""Check a study's key `rate`, before any work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from sim.errors import InputError, suggest
from sim.study.cells import column_names
from sim.study.loading.checking import typed
from sim.study.model import Cell
from sim.study.results.rates import RateCheck


def checked_rate(rate: Any, cells: Sequence[Cell]) -> dict[str, Any] | None:
    """The arguments of a `RateCheck` that fits these cells, or None if no rate is asked for."""
    if rate is None:
        return None
    types = {item.name: item.type for item in fields(RateCheck)}
    for key in rate if isinstance(rate, Mapping) else ():
        if key not in types:
            raise InputError(f"rate.{key}: no such key; {suggest(str(key), types)}")
    if not isinstance(rate, Mapping) or "over" not in rate:
        raise InputError("rate must name the size as over, as in {over: problem.n, metric: mse, theory: -0.8}")
    arguments = {key: typed(value, types[key], f"rate.{key}") for key, value in rate.items()}
    try:
        RateCheck(**arguments).refuse_unknown_keys(cells, column_names(cells))
    except InputError as error:
        raise InputError(f"rate.{error}") from error
    return arguments
