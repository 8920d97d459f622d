"""Data and outputs as nests of arrays whose first axis counts replications."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from sim.study.spec import parameters

_F = TypeVar("_F")
_MARK = "_sim_per_replication"


def per_replication(estimator: _F) -> _F:
    """Mark a function or class as an estimator that takes one replication at a time."""
    setattr(estimator, _MARK, True)
    return estimator


def _function(estimator: Callable[..., Any]) -> Any:
    inner = getattr(estimator, "func", estimator)
    return inner if inspect.isroutine(inner) else type(inner).__call__


def is_per_replication(estimator: Callable[..., Any]) -> bool:
    return hasattr(estimator, _MARK) or hasattr(_function(estimator), _MARK)


@lru_cache(maxsize=256)
def _keywords(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(parameters(function))


def wants(estimator: Callable[..., Any], keyword: str) -> bool:
    """Whether a callable declares a keyword that its config has not already set."""
    return keyword in _keywords(_function(estimator)) and keyword not in getattr(estimator, "keywords", ())


def _parts(nest: Any) -> Mapping[Any, Any] | None:
    """A container's members. A dataclass field whose metadata says `shared` has no replication axis."""
    if isinstance(nest, np.ndarray):
        return None
    if dataclasses.is_dataclass(nest):
        own = (item.name for item in dataclasses.fields(nest) if item.init and not item.metadata.get("shared"))
        return {name: getattr(nest, name) for name in own}
    return dict(enumerate(nest)) if isinstance(nest, tuple) else nest if isinstance(nest, Mapping) else None


def _like(nest: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(nest, tuple):
        return nest._make(parts.values()) if hasattr(nest, "_make") else tuple(parts.values())
    return parts if isinstance(nest, Mapping) else dataclasses.replace(nest, **parts)


def leaves(nest: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Everything in the nest that is not a container, with its dotted name."""
    if (parts := _parts(nest)) is not None:
        for key, part in parts.items():
            yield from leaves(part, f"{name}.{key}".lstrip("."))
    elif nest is not None:
        yield name, nest


def freeze(nest: Any) -> None:
    for _, leaf in leaves(nest):
        if isinstance(leaf, np.ndarray):
            leaf.flags.writeable = False


def pick(nest: Any, index: int, size: int) -> Any:
    """One replication of a batch of `size`. What has no such axis is common to all."""
    if isinstance(nest, np.ndarray | list):
        return nest[index] if np.shape(nest)[:1] == (size,) else nest
    parts = _parts(nest)
    if parts is None or not any(isinstance(leaf, np.ndarray | list) for _, leaf in leaves(nest)):
        return nest
    return _like(nest, {key: pick(part, index, size) for key, part in parts.items()})


def stack(outputs: Sequence[Any]) -> Any:
    """A batch, from the outputs of its replications."""
    if (parts := _parts(outputs[0])) is None:
        return None if all(output is None for output in outputs) else np.array(outputs)
    members = [_parts(output) or {} for output in outputs]
    return _like(outputs[0], {key: stack([member[key] for member in members]) for key in parts})
