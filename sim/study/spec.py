"""Check and build `_target_` configs.

Workers build them for every block, so this does without Hydra, which is slow to import and to call.
"""

import inspect
import math
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any, Literal

from sim.errors import InputError, suggest

Spec = Mapping[str, Any]
TARGET = "_target_"
_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text", types.NoneType: "null"}


def is_spec(value: object) -> bool:
    return isinstance(value, dict) and TARGET in value


def locate(target: str) -> Any:
    """The object at a dotted path: a module, then attributes or submodules."""
    first, *rest = target.split(".")
    found = import_module(first)
    for name in rest:
        if hasattr(found, "__path__") and not hasattr(found, name):
            import_module(f"{found.__name__}.{name}")
        if not hasattr(found, name):
            raise ImportError(f"{found.__name__} has no {name!r}; {suggest(name, dir(found))}")
        found = getattr(found, name)
    return found


def build(value: Any) -> Any:
    """Instantiate classes, and bind the keywords of functions, at any depth."""
    if isinstance(value, list):
        return tuple(map(build, value))
    if not isinstance(value, dict):
        return value
    arguments = {key: build(item) for key, item in value.items() if key != TARGET}
    if TARGET not in value:
        return arguments
    target = locate(value[TARGET])
    if isinstance(target, type):
        return target(**arguments)
    return partial(target, **arguments) if arguments else target


@lru_cache(maxsize=256)
def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    """A callable's parameters with their annotations evaluated, or None if it takes any keyword."""
    try:
        found = inspect.signature(function, eval_str=True).parameters
    except NameError:  # an annotation that only a type checker can resolve
        found = inspect.signature(function).parameters
    except ValueError:  # a built-in without a signature
        return None
    return None if any(item.kind is item.VAR_KEYWORD for item in found.values()) else found


def checked(spec: Any, where: str, prepare: Callable[[str], object]) -> dict[str, Any]:
    """The spec in a standard form: values take their declared types, and defaults are left out.

    `prepare` is called with each target before it is imported.
    """
    if not is_spec(spec) or not isinstance(spec[TARGET], str):
        raise InputError(f"{where} needs a {TARGET} that names a class or a function, as module.name")
    try:
        prepare(spec[TARGET])
        target = locate(spec[TARGET])
    except Exception as error:  # importing a plug-in runs it
        raise InputError(f"{where}: cannot load {spec[TARGET]}: {type(error).__name__}: {error}") from error
    if not callable(target):
        raise InputError(f"{where}: {spec[TARGET]} is neither a class nor a function")
    known, standard = parameters(target), {TARGET: spec[TARGET]}
    for key, value in spec.items():
        if key == TARGET:
            continue
        if known is not None and key not in known:
            raise InputError(f"{where}.{key}: {spec[TARGET]} has no such key; {suggest(str(key), known)}")
        value = _nested(value, f"{where}.{key}", prepare)
        if known is not None:
            value = typed(value, known[key].annotation, f"{where}.{key}")
            if type(value) is type(known[key].default) and value == known[key].default:
                continue
        standard[key] = value
    return standard


def _nested(value: Any, where: str, prepare: Callable[[str], object]) -> Any:
    if is_spec(value):
        inner = checked(value, where, prepare)
        made(inner, where)
        return inner
    if isinstance(value, dict):
        return {key: _nested(item, f"{where}.{key}", prepare) for key, item in value.items()}
    return [_nested(item, where, prepare) for item in value] if isinstance(value, list) else value


def made(spec: Spec, where: str) -> Any:
    """`build`, with any refusal turned into an error that names the place in the config."""
    try:
        return build(spec)
    except Exception as error:
        joint = "." if isinstance(error, InputError) and "=" in str(error).split(":")[0] else ": "
        raise InputError(f"{where}{joint}{error}") from error


def typed(value: Any, annotation: Any, where: str) -> Any:
    """The value as the annotated type. Only plain data is checked."""
    if type(value) is annotation and annotation is not float:
        return value
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if union else (annotation,)
    expected: list[str] = []
    number = isinstance(value, int | float) and not isinstance(value, bool) and not math.isnan(value)
    for option in options:
        origin = typing.get_origin(option)
        if origin is Literal:
            if value in typing.get_args(option):
                return value
            expected += map(repr, typing.get_args(option))
        elif origin in (tuple, list, Sequence):
            if isinstance(value, list):
                return value
            expected.append("a list")
        elif origin is Callable or (option not in _WORDS and getattr(option, "__module__", "")[:4] == "sim."):
            if is_spec(value):
                return value
            expected.append(f"a config with a {TARGET}")
        elif option not in _WORDS:
            return value
        elif option in (int, float):
            if number and math.isfinite(value) and (option is float or value == int(value)):
                return option(value)
            expected.append(_WORDS[option] if not number or math.isfinite(value) else "finite")
        elif isinstance(value, option):
            return value
        else:
            expected.append(_WORDS[option])
    raise InputError(f"{where}={value!r}: must be {' or '.join(expected)}")
