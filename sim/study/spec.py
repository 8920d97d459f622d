"""Build `_target_` configs, which `sim.study.loading.checking` has checked.

Workers build them for every block, so this does without Hydra, which is slow to import and to call.
"""

import inspect
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from sim.errors import suggest

Spec = Mapping[str, Any]
TARGET = "_target_"
VALUE = "_value_"  # names an object to pass as it is, and not to call
SHIPPED = "__shipped__"  # the module that holds the functions and values given to `sim.simulate`

if sys.version_info >= (3, 14):  # annotations are lazy, and by default a signature evaluates them
    from annotationlib import Format

    _signature_as_written = partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _signature_as_written = inspect.signature


def is_spec(value: object) -> bool:
    """Whether a value is a config that names a class or a function."""
    return isinstance(value, dict) and TARGET in value


def name_of(spec: Spec) -> str:
    """What a message calls a spec's target."""
    module, _, name = str(spec[TARGET]).partition(".")
    return name.rpartition("_")[0] if module == SHIPPED else str(spec[TARGET])


def targets_in(config: Any) -> Iterator[str]:
    """All that a config names, at any depth."""
    if isinstance(config, dict):
        yield from (config[key] for key in (TARGET, VALUE) if key in config)
        config = list(config.values())
    for item in config if isinstance(config, list) else ():
        yield from targets_in(item)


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
    if VALUE in value:
        return locate(value[VALUE])
    arguments = {key: build(item) for key, item in value.items() if key != TARGET}
    if TARGET not in value:
        return arguments
    target = locate(value[TARGET])
    if isinstance(target, type):
        return target(**arguments)
    return partial(target, **arguments) if arguments else target


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A callable's parameters, with their annotations evaluated if all of them can be.

    A built-in that has no signature counts as taking `**keywords`.
    """
    return _parameters(function) if isinstance(function, Hashable) else _parameters.__wrapped__(function)


@lru_cache(maxsize=256)
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(Exception):  # an annotation is any expression, and may need a name that only a type checker imports
        return inspect.signature(function, eval_str=True).parameters
    try:
        return _signature_as_written(function).parameters
    except ValueError:
        return {"keywords": inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD)}


def keywords_of(function: Callable[..., Any]) -> list[str] | None:
    """The names of a callable's parameters, or None if it takes any keyword."""
    declared = parameters(function)
    takes_any = any(item.kind is inspect.Parameter.VAR_KEYWORD for item in declared.values())
    return None if takes_any else list(declared)
