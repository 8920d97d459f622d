"""Functions and values from a script or a notebook, packed for workers that cannot import them.

Each is pickled with all of the user's code and data that it refers to, as those are in memory, and is named by a digest
of the same. So a changed function, closure or global has another name, and is never answered from the store.
"""

import io
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from itertools import count
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from sim.errors import InputError
from sim.study.spec import SHIPPED
from sim.study.storage.libraries import FILE_NAME, users_modules
from sim.study.streams import GLOBAL_GENERATORS, AnyGenerator, CachedFunction, Streams

_LARGE = 1 << 20  # bytes from which an array is shared by all blocks, read-only, and not unpacked for each
_MODULE_BOOKKEEPING = ("__builtins__", "__cached__", "__loader__", "__spec__")


class _Packed(NamedTuple):
    text: bytes
    large_arrays: list[bytes]


class Shipment:
    """The packed objects of one run."""

    def __init__(self) -> None:
        self.files: list[str] = []  # that the objects name
        self._pickles: dict[str, _Packed] = {}
        self._caches: dict[object, Any] = {}
        self._objects: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Another process unpacks the objects for itself."""
        return vars(self) | {"_objects": {}, "_caches": {}}

    def add(self, value: object, description: str) -> str:
        """Pack a value, and return the target by which a config can name it."""
        packed, large_arrays = io.BytesIO(), []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _LARGE:
                large_arrays.append(bytes(buffer.raw()))
            return buffer.raw().nbytes < _LARGE

        _put_main_last()
        try:
            with _users_code_by_value():
                _Packer(packed, is_small).dump(value)
                name = f"{getattr(value, '__name__', type(value).__name__)}_{_digest(value, self.files)}"
        except Exception as error:  # pickling runs the objects' own code
            raise InputError(
                f"{description} cannot be sent to the workers: {error}. It, or a global that it uses, may hold an "
                "open file, a connection or a lock; open that inside the function"
            ) from error
        name = name.replace(".", "_")
        self._pickles[name], self._objects[name] = _Packed(packed.getvalue(), large_arrays), value
        return f"{SHIPPED}.{name}"

    def renew(self) -> None:
        """Have the objects unpacked again, so that no block sees what an earlier one did to them."""
        self._objects.clear()

    def module(self, streams: Streams) -> ModuleType:
        """A module that has each object as an attribute."""

        def unpacked(name: str) -> Any:
            if name not in self._pickles:
                raise AttributeError(name)
            if name not in self._objects:
                self._objects[name] = _Unpacker(self._pickles[name], name, streams, self._caches).load()
            return self._objects[name]

        module = ModuleType(SHIPPED)
        vars(module)["__getattr__"] = unpacked
        return module


def _put_main_last() -> None:
    """Have pickle find a ufunc, such as scipy's `expit`, in its library rather than in the script that imported it.

    A ufunc may name no module, so pickle takes the first that holds it. That search skips `__main__`, but not the
    second name that multiprocessing gives it, under which a worker would find nothing.
    """
    if "__mp_main__" in sys.modules:
        sys.modules["__mp_main__"] = sys.modules.pop("__mp_main__")


@contextmanager
def _users_code_by_value() -> Iterator[None]:
    """A worker that imported the user's module would get the file, which may not be what the notebook has."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in users_modules() if name == sys.modules[name].__name__]
    modules = [module for module in modules if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """It leaves out the state of random generators, which the engine seeds block by block."""

    def __init__(self, file: Any, is_inline: Callable[[pickle.PickleBuffer], bool] | None = None) -> None:
        super().__init__(file, protocol=pickle.HIGHEST_PROTOCOL, buffer_callback=is_inline)
        self._caches = count()
        self._generators: dict[int, int] = {}
        self._by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, AnyGenerator) or isinstance(value, random.SystemRandom):
            return None
        for name, generator in GLOBAL_GENERATORS.items():
            if value is generator:
                return name
        bits = type(value.bit_generator) if isinstance(value, np.random.Generator) else None
        return self._generators.setdefault(id(value), len(self._generators)), type(value), bits

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CachedFunction) and value.__module__ in self._by_value:
            return _cached, (next(self._caches), value.__wrapped__, value.cache_parameters())
        if type(value) is ModuleType and value.__name__ in self._by_value:
            # As state, the variables are pickled after the module, so that modules may refer to each other.
            variables = {name: member for name, member in vars(value).items() if name not in _MODULE_BOOKKEEPING}
            return _empty_module, (value.__name__,), variables
        return super().reducer_override(value)


def _cached(number: int, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _empty_module(name: str) -> ModuleType:
    return ModuleType(name)


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: _Packed, name: str, streams: Streams, caches: dict[object, Any]) -> None:
        super().__init__(io.BytesIO(packed.text), buffers=packed.large_arrays)
        self._name, self._streams, self._caches = name, streams, caches
        self._generators: dict[int, AnyGenerator] = {}

    def find_class(self, module: str, name: str) -> Any:
        return (
            self._lasting_cache if (module, name) == (__name__, _cached.__name__) else super().find_class(module, name)
        )

    def _lasting_cache(self, number: int, function: Callable[..., Any], options: dict[str, Any]) -> Any:
        """A cache serves all blocks, as its author meant it to."""
        cache = self._caches.setdefault((self._name, number), _cached(number, function, options))
        self._streams.adopt_cache(cache)
        return cache

    def persistent_load(self, label: Any) -> AnyGenerator:
        if isinstance(label, str):
            return GLOBAL_GENERATORS[label]
        number, kind, bits = label
        if number not in self._generators:
            self._generators[number] = kind() if bits is None else kind(bits())
            self._streams.adopt(f"{self._name}.{number}", self._generators[number])
        return self._generators[number]


def _digest(value: object, files: list[str]) -> str:
    """The names of files that the value holds are added to `files`."""
    hasher = sha256()
    _Describer(SimpleNamespace(write=hasher.update), files).dump(value)
    return hasher.hexdigest()[:32]


class _Describer(_Packer):
    """Its pickle is only hashed. It leaves out what differs between two sessions that run the same code."""

    def __init__(self, file: Any, files: list[str]) -> None:
        super().__init__(file)
        self._files = files

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str or isinstance(value, PurePath):
            if FILE_NAME.fullmatch(str(value)):
                self._files.append(str(value))
            # A pickle would also show which equal texts are one object.
            return value.encode("utf-8", "surrogatepass") if type(value) is str else None
        if type(value) in (set, frozenset):  # its order changes with the session
            return type(value), sorted(_digest(member, self._files) for member in value)
        return super().persistent_id(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # but not its file or its lines
            signature = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            return tuple, ((value.co_code, value.co_exceptiontable, value.co_consts, names, signature),)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or len(reduced) < 3 or not isinstance(value, FunctionType | type):
            return reduced
        volatile = ("_cloudpickle_submodules", "__slotnames__", "__firstlineno__", "_abc_impl")
        state = [{name: part[name] for name in part if name not in volatile} for part in reduced[2]]
        identity = (value.__name__, value.__bases__) if isinstance(value, type) else (value.__code__,)
        return tuple, (identity,), state
