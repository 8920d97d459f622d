"""The user's own modules, imported from a snapshot of their source.

Each file is read once for a run, and every process runs that text. So the code that is hashed is the code that ran,
even if the file is edited meanwhile, is missing on a cluster's node, or was imported earlier in a notebook.
"""

import ast
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from sim.study.spec import SHIPPED
from sim.study.storage.libraries import holds_packages, in_library, is_standard, is_users, users_modules
from sim.study.storage.shipment import Shipment
from sim.study.streams import AnyGenerator, CachedFunction, Streams, globals_seeded


class Source(NamedTuple):
    """One of the user's modules."""

    file: str | None  # None for a package without an __init__.py
    text: bytes
    folders: tuple[str, ...] | None  # where a package's modules are; None if it is no package


def _ignore(*arguments: Any) -> None:
    pass


class Plugins:
    """The modules of one run. While it is `active`, imports of the user's code go through it."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self.folders = list(map(str, folders))  # searched after Python's own library, and before installed packages
        self.sources: dict[str, Source] = {}
        self.spares: dict[str, Source] = {}  # for a machine that does not find them on its own disk
        self.shipment = Shipment()
        self.streams = Streams()
        self.on_loaded: Callable[[ModuleType, CodeType], None] = _ignore
        self.on_missing: Callable[[str], None] = _ignore
        self._modules: dict[str, ModuleType] = {}
        invalidate_caches()  # Python may not have noticed a file that was written a moment ago

    def __getstate__(self) -> dict[str, Any]:
        """Another process imports the modules for itself."""
        return vars(self) | {"_modules": {}, "streams": Streams()}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Set aside the user's modules that this process has imported, and put them back afterwards."""
        if next((finder for finder in sys.meta_path if isinstance(finder, Plugins)), None) is self:
            yield
            return
        outer_path, outer_modules = sys.path[:], _take_users_modules()
        sys.path[:] = _search_path(self.folders)
        sys.modules.update(self._modules | {SHIPPED: self.shipment.module(self.streams)})
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self.folders = _users_folders(sys.path)  # a module may have added to them
            self._modules = _take_users_modules()
            sys.modules.update(outer_modules)
            sys.path[:] = outer_path

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Python's hook for imports."""
        if path and all(map(in_library, path)):  # a library has hundreds of modules, and none is the user's
            return None
        if name not in self.sources:
            spec = _find(name, path)
            source = self.spares.get(name) if spec is None else _read(spec)
            if source is None:
                if spec is None:
                    self.on_missing(name)
                return spec
            self.sources[name] = source
        source = self.sources[name]
        if source.file is None:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = list(source.folders or ())
            return spec
        return spec_from_file_location(name, source.file, loader=_Loader(name, source, self._loaded))

    def _loaded(self, module: ModuleType, code: CodeType) -> None:
        for name, value in vars(module).items():
            if isinstance(value, AnyGenerator):
                self.streams.adopt(f"{module.__name__}.{name}", value)
            elif isinstance(value, CachedFunction) and value.__module__ == module.__name__:
                self.streams.adopt_cache(value)
        self.on_loaded(module, code)

    def source(self, name: str) -> Source | None:
        """The user's module that importing this name would give, found without running any of it."""
        if name in self.sources:
            return self.sources[name]
        package_name = name.rpartition(".")[0]
        package = self.source(package_name) if package_name else None
        if package_name and (package is None or package.folders is None):
            return None
        with suppress(KeyError):  # Python cannot look into a nested package without an __init__.py before its parent
            spec = _find(name, package.folders if package else None)
            return None if spec is None else _read(spec)
        return None

    def pack_spares(self) -> None:
        """Add the modules that the user's functions would import when they are called."""
        waiting = list(self.sources.items())
        while waiting:
            for name in _mentioned_modules(*waiting.pop()):
                if name not in self.spares and (source := self.source(name)) is not None:
                    self.spares[name] = source
                    waiting.append((name, source))


class _Loader(SourceFileLoader):
    """Python's own cache of compiled code would miss an edit that keeps a file's size, within the same second."""

    def __init__(self, name: str, source: Source, on_loaded: Callable[[ModuleType, CodeType], None]) -> None:
        super().__init__(name, str(source.file))
        self.text, self.on_loaded = source.text, on_loaded

    def exec_module(self, module: ModuleType) -> None:
        code = compile(self.text, self.path, "exec", dont_inherit=True)
        with globals_seeded(self.name):  # what a module draws when it is imported is the same in every process
            exec(code, vars(module))
        self.on_loaded(module, code)


def _find(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    finders = (finder for finder in sys.meta_path if not isinstance(finder, Plugins))
    specs = (finder.find_spec(name, path) for finder in finders)
    return next((spec for spec in specs if spec is not None), None)


def _read(spec: ModuleSpec) -> Source | None:
    if not is_users(spec):
        return None
    locations = spec.submodule_search_locations
    folders = None if locations is None else tuple(locations)
    if not spec.has_location:
        return Source(None, b"", folders)
    file = Path(str(spec.origin))
    return Source(str(file), file.read_bytes(), folders) if file.suffix == ".py" and file.is_file() else None


def _take_users_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in (*users_modules(), SHIPPED) if name in sys.modules}


def _users_folders(entries: Iterable[str]) -> list[str]:
    folders = dict.fromkeys(map(os.path.abspath, entries))
    return [folder for folder in folders if not is_standard(folder) and not holds_packages(folder)]


def _search_path(folders: Sequence[str]) -> list[str]:
    """A user's `statistics.py` must not replace Python's."""
    entries = list(map(os.path.abspath, sys.path))
    return list(dict.fromkeys([*filter(is_standard, entries), *folders, *_users_folders(entries), *entries]))


def _mentioned_modules(name: str, source: Source) -> Iterator[str]:
    """Every name in a module's import statements, and the packages around each."""
    package = name.rpartition(".")[0] if source.folders is None else name
    mentioned: list[str] = []
    with suppress(SyntaxError, ImportError):  # the run will report it, if it gets that far
        for node in ast.walk(ast.parse(source.text)):
            match node:
                case ast.Import(names=aliases):
                    mentioned += [alias.name for alias in aliases]
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    origin = resolve_name("." * level + (module or ""), package)
                    mentioned += [f"{origin}.{alias.name}" for alias in aliases]
                case ast.Call(func=function, args=[ast.Constant(value=str(text)), *_]):
                    if ast.unparse(function).endswith(("import_module", "__import__")):
                        mentioned.append(text)
    for dotted in mentioned:
        while dotted:
            yield dotted
            dotted = dotted.rpartition(".")[0]
