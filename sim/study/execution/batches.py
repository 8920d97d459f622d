"""Data and outputs as nests of arrays whose first axis counts replications."""

import copy
import dataclasses
import inspect
import numbers
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import cloudpickle
import numpy as np

from sim.study.spec import parameters
from sim.study.storage.libraries import is_library_class

_F = TypeVar("_F")
_MARK = "_sim_per_replication"
_DEEPEST = 6  # levels of a nest that are looked into; objects may refer to each other in a circle
_CONSTANTS = (numbers.Number, str, bytes, type(None), np.generic)

Place: TypeAlias = tuple[Any, ...]  # the keys that lead to a member of a nest
Layout: TypeAlias = frozenset[Place]  # the members whose first axis counts replications


def per_replication(estimator: _F) -> _F:
    """Mark an estimator of a batched problem as one that takes a single replication at a time.

    Args:
        estimator: A function, or a class with `__call__`.

    Returns:
        The same function or class.

    Example:
        >>> import numpy as np, sim
        >>> @sim.per_replication
        ... def midrange(data):
        ...     return (data.min() + data.max()) / 2
        >>> float(midrange(np.array([1, 2, 9])))
        5.0
    """
    setattr(estimator, _MARK, True)
    return estimator


def _function(estimator: Callable[..., Any]) -> Any:
    inner = getattr(estimator, "func", estimator)
    return inner if inspect.isroutine(inner) or hasattr(inner, "__wrapped__") else type(inner).__call__


def is_per_replication(estimator: Callable[..., Any]) -> bool:
    """Whether `per_replication` has marked it."""
    return hasattr(estimator, _MARK) or hasattr(_function(estimator), _MARK)


def wants(estimator: Callable[..., Any], keyword: str) -> bool:
    """Whether a callable declares a keyword that its config has not already set."""
    return keyword in parameters(_function(estimator)) and keyword not in getattr(estimator, "keywords", ())


def _members(nest: Any) -> Mapping[Any, Any] | None:
    """Of a dataclass, a tuple or a dictionary. A field whose metadata says `shared` has no replication axis."""
    if isinstance(nest, np.ndarray):
        return None
    if dataclasses.is_dataclass(nest) and not isinstance(nest, type):
        names = (item.name for item in dataclasses.fields(nest) if item.init and not item.metadata.get("shared"))
        return {name: getattr(nest, name) for name in names}
    if isinstance(nest, tuple):
        return dict(enumerate(nest))
    return nest if isinstance(nest, Mapping) else None


def _data_members(nest: Any) -> Mapping[Any, Any]:
    """Data may also sit in a list, or in the attributes of an object of the user's."""
    if (members := _members(nest)) is not None:
        return members
    if isinstance(nest, list):
        return dict(enumerate(nest))
    is_plain_object = hasattr(nest, "__dict__") and not callable(nest) and not is_library_class(type(nest))
    return vars(nest) if is_plain_object or isinstance(nest, SimpleNamespace) else {}


def _with_members(nest: Any, members: dict[Any, Any]) -> Any:
    if isinstance(nest, tuple):
        return nest._make(members.values()) if hasattr(nest, "_make") else tuple(members.values())
    if isinstance(nest, list):
        return list(members.values())
    if isinstance(nest, Mapping):
        return members
    if dataclasses.is_dataclass(nest) and not isinstance(nest, type):
        return dataclasses.replace(nest, **members)
    twin = copy.copy(nest)
    vars(twin).update(members)
    return twin


def leaves(nest: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Everything in the nest that is not a container, with its dotted name."""
    if (members := _members(nest)) is not None:
        for key, member in members.items():
            yield from leaves(member, f"{name}.{key}".lstrip("."))
    elif nest is not None:
        yield name, nest


def stack(outputs: Sequence[Any]) -> Any:
    """A batch, from the outputs of its replications."""
    if (first := _members(outputs[0])) is None:
        return None if all(output is None for output in outputs) else np.array(outputs)
    each = [_members(output) or {} for output in outputs]
    return _with_members(outputs[0], {key: stack([members[key] for members in each]) for key in first})


def _length(member: Any) -> int | None:
    if isinstance(member, list):
        return len(member)
    shape = getattr(member, "shape", None)
    return shape[0] if isinstance(shape, tuple) and shape else None


def places_of_length(nest: Any, length: int, place: Place = ()) -> Iterator[Place]:
    """Where the nest has an array, a list or a data frame of this length."""
    if _length(nest) == length:
        yield place
    if len(place) < _DEEPEST:
        for key, member in _data_members(nest).items():
            if not isinstance(member, _CONSTANTS):
                yield from places_of_length(member, length, (*place, key))


def selector(nest: Any, size: int, layout: Layout, place: Place = ()) -> Callable[[int | list[int]], Any]:
    """A function that takes one replication, or a list of them, from a batch of `size`.

    A length alone cannot tell a replication axis from, say, a design of as many points. So only the members that the
    `layout` names are cut, and the others are common to all replications.
    """
    if place in layout and _length(nest) == size:
        if isinstance(nest, list):
            return lambda chosen: [nest[index] for index in chosen] if isinstance(chosen, list) else nest[chosen]
        return getattr(nest, "iloc", nest).__getitem__  # type: ignore[no-any-return]
    if not any(len(named) > len(place) and named[: len(place)] == place for named in layout):
        return lambda chosen: nest
    selectors = {key: selector(member, size, layout, (*place, key)) for key, member in _data_members(nest).items()}
    if not selectors:
        return lambda chosen: nest
    return lambda chosen: _with_members(nest, {key: select(chosen) for key, select in selectors.items()})


def freeze(nest: Any) -> None:
    """Make a batch's arrays read-only, so that estimators can share them."""
    for _, leaf in leaves(nest):
        if isinstance(leaf, np.ndarray):
            leaf.flags.writeable = False


def private(value: Any) -> Any:
    """The same data, such that nothing done to it can reach the original. What cannot be changed is not copied.

    Frozen dataclasses thus keep their caches, through which the packaged estimators share their fits.
    """
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K") if value.flags.writeable else value.view()
    if kind is float or is_constant(value):
        return value
    if kind is tuple or kind is list:
        return kind(map(private, value))
    if kind is dict:
        return {key: private(member) for key, member in value.items()}
    return copy.deepcopy(value, dict(_special_copies(value)))


def _special_copies(nest: Any, depth: int = 0) -> Iterator[tuple[int, Any]]:
    """The members that `deepcopy` would copy needlessly or not deeply enough, by their ids, each with its copy."""
    if type(nest) is np.ndarray and is_constant(nest):
        yield id(nest), nest.view()
    elif hasattr(type(nest), "iloc"):  # pandas shares the lists and arrays in a frame's cells
        if object in nest._mgr.get_dtypes().tolist():  # `dtypes` would take four times as long as the copy
            yield id(nest), pickle.loads(cloudpickle.dumps(nest))
    elif depth < _DEEPEST and not isinstance(nest, _CONSTANTS):
        for member in _data_members(nest).values():
            yield from _special_copies(member, depth + 1)


def is_constant(value: Any) -> bool:
    """Whether nothing in a value can be changed."""
    if type(value) is np.ndarray:
        return not (value.flags.writeable or value.dtype.hasobject)
    if isinstance(value, _CONSTANTS):
        return True
    is_frozen = isinstance(value, tuple) or getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False)
    return is_frozen and all(map(is_constant, (_members(value) or {}).values()))


def rough_bytes(nest: Any, depth: int = 0) -> int:
    """Eight for each number in some data."""
    if isinstance(shape := getattr(nest, "shape", None), tuple):
        return int(8 * prod(shape))
    members = _data_members(nest) if depth < _DEEPEST and not isinstance(nest, _CONSTANTS) else {}
    return 8 + sum(rough_bytes(member, depth + 1) for member in members.values())
