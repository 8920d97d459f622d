"""Check a `_target_` config against the signature of its target, before any work starts."""

import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
import yaml

from sim.errors import InputError, suggest
from sim.study.loading.catalog import CONF
from sim.study.model import Settings, Sizes
from sim.study.spec import TARGET, Spec, build, is_spec, keywords_of, locate, parameters

_Record = TypeVar("_Record", Sizes, Settings)


@dataclass(frozen=True)
class _Kind:
    """One kind of value that a parameter takes."""

    words: str  # completes "must be ..."
    model: Any  # the type that msgspec converts the value to
    choices: tuple[Any, ...] | None = None


@dataclass(frozen=True)
class _Key:
    """What a target declares about one of its keywords."""

    kinds: tuple[_Kind, ...]
    default: Any


_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_SCALARS = {
    int: _Kind("a whole number", int),
    float: _Kind("a number", _Finite),
    bool: _Kind("true or false", bool),
    str: _Kind("text", str),
    types.NoneType: _Kind("null", None),
}
_LIST = _Kind("a list", list)
_SPEC = _Kind(f"a config with a {TARGET}", typing.TypedDict("_Spec", {"_target_": str}))  # type: ignore[operator]
_ANYTHING = _Kind("anything", Any)


def checked(spec: Any, where: str) -> dict[str, Any]:
    """The spec in a standard form: its target's present name, values of the declared types, and no defaults."""
    if not is_spec(spec) or not isinstance(spec[TARGET], str):
        raise InputError(f"{where} needs a {TARGET} that names a class or a function, as module.name")
    name = _renamed().get(spec[TARGET], spec[TARGET])
    keys = _keys(_imported(name, where))
    standard = {TARGET: name}
    for key, given in spec.items():
        if key == TARGET:
            continue
        if keys is not None and key not in keys:
            raise InputError(f"{where}.{key}: {name} has no such key; {suggest(str(key), keys)}")
        value = _with_specs_checked(given, f"{where}.{key}")
        if keys is not None:
            value = _converted(value, keys[key].kinds, f"{where}.{key}")
            if type(value) is type(keys[key].default) and value == keys[key].default:
                continue
        standard[key] = value
    return standard


def made(spec: Spec, where: str) -> Any:
    """`build`, with any refusal turned into an error that names the place in the config."""
    try:
        return build(spec)
    except (Exception, SystemExit) as error:
        opens_with_key = isinstance(error, InputError) and "=" in str(error).partition(":")[0]
        raise InputError(f"{where}.{error}" if opens_with_key else f"{where}: {error}") from error


def read_settings(kind: type[_Record], config: Mapping[str, Any]) -> _Record:
    """A record of the config's keys of the same names, checked against their types."""
    return kind(**{item.name: typed(config.get(item.name), item.type, item.name) for item in fields(kind)})


def typed(value: Any, annotation: Any, where: str) -> Any:
    """The value as the annotated type. Only plain data is checked."""
    if type(value) is annotation and annotation is not float:  # a float may yet be NaN
        return value
    return _converted(value, _kinds(annotation), where)


def with_present_targets(config: Any) -> Any:
    """A config in which every target that has moved since it was saved has its present name."""
    match config:
        case {"_target_": str(target)} if target in _renamed():
            return {key: with_present_targets(item) for key, item in config.items()} | {TARGET: _renamed()[target]}
        case dict():
            return {key: with_present_targets(item) for key, item in config.items()}
        case list():
            return [with_present_targets(item) for item in config]
    return config


@cache
def _renamed() -> Mapping[str, str]:
    return dict(yaml.safe_load((CONF / "renamed_targets.yaml").read_bytes()))


def _imported(name: str, where: str) -> Any:
    if name.startswith("__main__."):
        raise InputError(f"{where}: a config cannot name {name}; move it to a module, or pass it to sim.simulate")
    try:
        target = locate(name)
    except (Exception, SystemExit) as error:  # importing a plug-in runs it
        raise InputError(f"{where}: cannot load {name}: {type(error).__name__}: {error}") from error
    if not callable(target):
        raise InputError(f"{where}: {name} is neither a class nor a function")
    return target


def _with_specs_checked(value: Any, where: str) -> Any:
    if is_spec(value):
        spec = checked(value, where)
        made(spec, where)  # so that a refusal names this place, and not the outer one
        return spec
    if isinstance(value, dict):
        return {key: _with_specs_checked(item, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_specs_checked(item, where) for item in value]
    return value


@lru_cache(maxsize=256)
def _keys(target: Callable[..., Any]) -> dict[str, _Key] | None:
    """A target's keywords, or None if it takes any."""
    if keywords_of(target) is None:
        return None
    return {item.name: _Key(_kinds(item.annotation), item.default) for item in parameters(target).values()}


def _kinds(annotation: Any) -> tuple[_Kind, ...]:
    """The kinds of value that an annotation allows, in the order in which they are tried."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        return tuple(kind for option in typing.get_args(annotation) for kind in _kinds(option))
    if origin is Literal:
        choices = typing.get_args(annotation)
        return (_Kind(" or ".join(map(repr, choices)), Any, choices),)
    if origin in (tuple, list, Sequence):
        return (_LIST,)
    if origin is Callable or getattr(annotation, "__module__", "").startswith("sim."):
        return (_SPEC,)
    for scalar, kind in _SCALARS.items():
        if annotation in (scalar, scalar.__name__):  # annotations stay text if one of them cannot be evaluated
            return (kind,)
    return (_ANYTHING,)


def _converted(value: Any, kinds: Sequence[_Kind], where: str) -> Any:
    """The value as the first kind that it fits."""
    plain = value.item() if isinstance(value, np.generic) else value
    is_whole = isinstance(plain, float) and plain.is_integer()  # such as 1e3
    for kind in kinds:
        if kind.choices is not None and plain not in kind.choices:
            continue
        try:
            converted = msgspec.convert(int(plain) if is_whole and kind.model is int else plain, kind.model)
        except msgspec.ValidationError:
            continue
        return value if kind is _SPEC else converted
    is_infinite = isinstance(plain, float) and np.isinf(plain)
    expected = ("finite" if is_infinite and kind.model in (int, _Finite) else kind.words for kind in kinds)
    raise InputError(f"{where}={value!r}: must be {' or '.join(dict.fromkeys(expected))}")
