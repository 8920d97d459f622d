"""Note what a worker really imports and reads. The hooks cannot be removed, so only workers install them.

Data may sit in a cache and serve a later block unseen. So every file and variable that a worker has read counts for all
the blocks that it computes from then on. The user's modules count only for the problem or the estimator that imports
them, however indirectly, so that editing one estimator's module leaves the others' blocks alone.
"""

import builtins
import importlib
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from sim.study.storage.libraries import FILE_NAME, in_library, is_users, own_parts, own_version, package_version
from sim.study.storage.needs import (
    LUCK,
    Kind,
    Link,
    Need,
    Stamp,
    current_stamp,
    file_stamp,
    listing_stamp,
    source_stamp,
    variable_stamp,
)
from sim.study.storage.plugins import Plugins

_NO_DATA = re.compile(r"^/(proc|sys|dev)/|__pycache__|\.nb[ic]\b")  # the system, and numba's cache
_HOUSEKEEPERS = ("sim.study.", "importlib.metadata", "importlib_metadata", "zipimport")
_AUDITED = frozenset(
    [
        "open",
        "os.fork",
        "os.rename",
        "os.listdir",
        "os.scandir",
        "os.system",
        "subprocess.Popen",
        "sqlite3.connect",
        "ctypes.dlopen",
    ]
)
_IMPORTING = ("_fill_cache", "_call_with_frames_removed")  # importlib lists a folder, or runs a module
_READERS = (
    "pyarrow",
    "polars",
    "h5py",
    "tables",
    "netCDF4",
    "pyreadstat",
)  # a path of theirs may be a folder or a pattern
_STARTERS = tuple(f"multiprocessing.popen_{way}" for way in ("spawn_posix", "spawn_win32", "forkserver"))
_MOST_MEMBERS = 10_000  # a longer list is data, and no list of files
_ANYONE = ""  # stands for an importer that is none of the user's modules


def _top(name: str) -> str:
    return name.partition(".")[0]


class _Thread(threading.local):
    is_busy = False  # with taking notes, so that what it reads is not the study's doing


class Watch:
    """The needs of the blocks that this process computes."""

    def __init__(self) -> None:
        self._own = {part: own_version(part) for part in own_parts()}
        self._libraries: dict[Need, Stamp] = {}
        self._modules_seen: set[str] = set()
        self._folder = Path.cwd()
        self._thread = _Thread()
        self.has_read_data = False
        self.begin(Plugins())
        self._install()

    def libraries_changed(self) -> bool:
        """Whether a library has changed on disk since this process imported it."""
        nothing = Plugins()
        own_changed = any(own_version(part) != stamp for part, stamp in self._own.items())
        return own_changed or any(
            current_stamp(need, nothing, None) != stamp for need, stamp in self._libraries.items()
        )

    def begin(self, plugins: Plugins) -> None:
        """Start on a run."""
        self._plugins = plugins
        self._imports: dict[str, set[str]] = defaultdict(set)  # between the user's top-level modules
        self._missing: set[str] = set()
        self._written: set[str] = set()
        self._changed: set[Need] = set()
        self._signatures: dict[Need, object] = {}
        self._noted: dict[Need, Stamp] = {}
        self._fresh = {Need("python"): current_stamp(Need("python"), plugins, None), **self._libraries}
        self._head = b""
        self._ids: dict[object, bytes] = {}
        self._state: object = None
        self.links: list[Link] = []  # that the parent has yet to hear of
        plugins.on_missing = self._missing.add

    def _install(self) -> None:
        sys.addaudithook(self._audit)
        sys.dont_write_bytecode = True
        # Audit events tell only of a module's first import, and nothing of variables or of compiled readers of files.
        builtins.__import__ = self._noting_imports(builtins.__import__)
        importlib.import_module = self._noting_imports(importlib.import_module)
        os.fspath = self._noting_paths(os.fspath)
        environment = type(os.environ)
        environment.__getitem__ = self._noting_variables(environment.__getitem__)  # type: ignore[method-assign]

    def _noting_imports(self, load: Callable[..., Any]) -> Any:
        def noting(name: str, *arguments: Any, **options: Any) -> Any:
            module = None
            try:
                module = load(name, *arguments, **options)
                return module
            finally:
                imported = _top(getattr(module, "__name__", name))
                if imported in self._plugins.sources:
                    self._note_import(sys._getframe(1), imported)

        return noting

    def _note_import(self, caller: FrameType, imported: str) -> None:
        name = str(caller.f_globals.get("__name__"))
        is_module = name in self._plugins.sources and caller.f_globals is getattr(
            sys.modules.get(name), "__dict__", None
        )
        if _top(name) != "sim":  # the engine imports targets, whose blocks name them anyway
            self._imports[_top(name) if is_module else _ANYONE].add(imported)

    def _noting_paths(self, fspath: Callable[[Any], Any]) -> Any:
        """Arrow, Polars and HDF5 open files in compiled code, but their paths pass through here first."""

        def noting(path: Any) -> Any:
            text = fspath(path)
            if not self._thread.is_busy and isinstance(text, str):
                caller = sys._getframe().f_back
                if _is_in_reader(caller):
                    self._unobserved(self._note_event, "reader", (text,), caller)
                elif FILE_NAME.fullmatch(text):
                    self._unobserved(self._note_event, "os.fspath", (text,), caller)
            return text

        return noting

    def _noting_variables(self, look_up: Callable[[Any, Any], Any]) -> Any:
        def noting(environment: Any, name: Any) -> Any:
            if not self._thread.is_busy and environment is os.environ:
                self._unobserved(self._note_variable, name, sys._getframe(1))
            return look_up(environment, name)

        return noting

    def _note_variable(self, name: str, frame: FrameType | None) -> None:
        while frame is not None and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
            frame = frame.f_back
        if frame is not None and not in_library(frame.f_code.co_filename):
            self._add(Need("variable", name), variable_stamp(os.environ.get(name)))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED and not self._thread.is_busy:
            self._unobserved(self._note_event, event, arguments, sys._getframe().f_back)

    def _unobserved(self, note: Callable[..., Any], *arguments: Any) -> Any:
        """Taking a stamp opens files too."""
        was_busy, self._thread.is_busy = self._thread.is_busy, True
        try:
            return note(*arguments)
        finally:
            self._thread.is_busy = was_busy

    def _note_event(self, event: str, arguments: tuple[Any, ...], caller: FrameType | None) -> None:
        if _is_housekeeping(caller):
            return
        match event, arguments:
            case "open", (str() | bytes() | os.PathLike() as path, _, flags):
                self._note_opened(os.fsdecode(path), flags)
            case "os.rename", (_, destination, *_):
                self._written.add(self._name(os.fsdecode(destination)))
            case "reader", (path,):
                self._note_file("mention", path, existing_only=True)
            case "os.fspath" | "ctypes.dlopen", (str() | os.PathLike() as path,) if not Path(path).is_dir():
                self._note_file("mention", os.fsdecode(path), existing_only=True)
            case "sqlite3.connect", (str() | os.PathLike() as address,):
                database = os.fsdecode(address)
                database = unquote(urlsplit(database).path) if database.startswith("file:") else database
                self._note_mentions([database, f"{database}-wal"], absent_too=True)  # the log has the newest rows
            case "os.fork", _:
                self._fresh |= LUCK  # what another process reads cannot be seen from here
            case "subprocess.Popen", (_, words, *_):
                self._note_mentions(str(words).split() if isinstance(words, str) else words)
            case "os.system", (command,):
                self._note_mentions(os.fsdecode(command).split())
            case "os.listdir" | "os.scandir", (str() | os.PathLike() | None as path,):
                name = self._name(os.fsdecode(path or "."))
                if _is_data(name):
                    self._add(Need("listing", name), listing_stamp(name))

    def _note_opened(self, path: str, flags: int) -> None:
        if path.endswith(".pyc"):  # a module that was loaded by its path
            with suppress(ValueError):
                path = source_from_cache(path)
        keeps_content = not flags & (os.O_TRUNC | os.O_EXCL)
        if keeps_content and not flags & os.O_WRONLY and not Path(path).is_dir():
            self._note_file("file", path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(self._name(path))

    def _name(self, path: str) -> str:
        """A path as the parent, in the run's working folder, would find it."""
        absolute = Path(os.path.normpath(Path(path).absolute()))
        return str(absolute.relative_to(self._folder) if absolute.is_relative_to(self._folder) else absolute)

    def _note_file(self, kind: Kind, path: str, *, existing_only: bool = False) -> None:
        need = Need(kind, self._name(path))
        file = self._folder / need.name
        if not _is_data(need.name) or any(source.file == str(file) for source in self._plugins.sources.values()):
            return  # modules have needs of their own
        signature = None
        with suppress(OSError, ValueError):
            status = file.stat()
            signature = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if need in self._signatures and signature == self._signatures[need]:
            return
        stamp = file_stamp(str(file))
        if stamp is not None or need in self._signatures or not existing_only:
            self._signatures[need] = signature
            self._add(need, stamp)

    def _add(self, need: Need, stamp: Stamp) -> None:
        earlier = self._fresh.get(need, self._noted.get(need, stamp))
        if earlier != stamp:
            self._changed.add(need)
        if earlier != stamp or need not in self._noted:
            self._fresh[need] = stamp
        self.has_read_data |= need.kind != "variable" and stamp is not None

    def note_module(self, module: ModuleType, code: CodeType) -> None:
        """Note the files that one of the user's modules names, in its variables or its functions."""
        variables = [value for name, value in vars(module).items() if not name.startswith("__")]
        functions = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        self._unobserved(self._note_mentions, [*variables, *functions])

    def note_library_file(self, file: str) -> None:
        """Note the text of one module of an installed package."""
        if (need := Need("mention", file)) not in self._libraries:
            self._fresh[need] = self._libraries[need] = file_stamp(file)

    def note_config(self, config: object) -> None:
        """Note the files that a config names."""
        self._unobserved(self._note_mentions, [config])

    def _note_mentions(self, values: Iterable[object], *, absent_too: bool = False) -> None:
        """Most texts name no file, so one that is absent counts only if it looks like a file's name."""
        for text in _texts_in(values):
            is_absent = not os.path.exists(text)  # noqa: PTH110 (a Path raises if the text is long)
            if (absent_too or FILE_NAME.fullmatch(text)) if is_absent else Path(text).is_file():
                self._note_file("mention", text)

    def link(self, targets: frozenset[str], more: Mapping[Need, Stamp]) -> bytes:
        """The id of all that a block of these targets has depended on, with some `more` needs of its own."""
        state = len(sys.modules), len(self._missing), sum(map(len, self._imports.values()))
        if self._fresh or state != self._state:
            self._unobserved(self._extend)
            self._state = state
        if (known := (targets, *more.items())) not in self._ids:
            self._unobserved(self._finish, known, targets, more)
        return self._ids[known]

    def _extend(self) -> None:
        """Add a link with what has been noted since the last."""
        self._note_libraries()
        if any(name in sys.modules for name in _STARTERS) and Need("luck") not in self._noted:
            self._fresh |= LUCK
        stamps = dict(self._lasting(self._fresh))
        if stamps:
            self.links.append(Link.after(self._head, stamps))
            self._head = self.links[-1].id
        self._noted |= self._fresh
        self._fresh = {}
        self._ids.clear()

    def _lasting(self, stamps: Mapping[Need, Stamp]) -> Iterator[tuple[Need, Stamp]]:
        """A file that the study writes is an input only if the study also reads it, and leaves it behind."""
        for need, stamp in stamps.items():
            if need.name not in self._written or need.kind not in ("file", "mention"):
                yield need, stamp
            elif need.kind == "file" and (self._folder / need.name).exists():
                yield Need("mention", need.name), stamp
            else:
                continue
            if need in self._changed:  # no one stamp describes it
                yield from LUCK.items()

    def _note_libraries(self) -> None:
        for name in sys.modules.keys() - self._modules_seen:
            self._modules_seen.add(name)
            spec = getattr(sys.modules[name], "__spec__", None)
            if spec is None or _top(name) in ("sim", "__main__", *sys.stdlib_module_names):
                continue
            if not is_users(spec) and "." not in name:
                need = Need("package", name)
                self._fresh[need] = self._libraries[need] = package_version(name)
            elif is_users(spec) and spec.has_location and name not in self._plugins.sources:  # it is compiled
                self._note_file("file", spec.origin)
        for name in self._missing - sys.modules.keys():  # supplying it may turn a failure into a number
            if "." not in name and Need("package", name) not in self._noted:
                self._fresh[Need("package", name)] = self._libraries[Need("package", name)] = package_version(name)
            elif _top(name) in self._plugins.sources and Need("module", name) not in self._noted:
                self._fresh[Need("module", name)] = None

    def _finish(self, known: object, targets: frozenset[str], more: Mapping[Need, Stamp]) -> None:
        stamps = {**self._own_needs(targets), **self._users_needs(targets), **more}
        self.links.append(Link.after(self._head, stamps))
        self._ids[known] = self.links[-1].id

    def _own_needs(self, targets: frozenset[str]) -> dict[Need, Stamp]:
        """The numerical libraries never import each other, so a packaged block needs only those that it names."""
        parts = {name.split(".")[1] for name in list(sys.modules) if name.startswith("sim.")}
        if all(_top(target) == "sim" for target in targets):
            named = {target.split(".")[1] for target in targets}
            parts -= {"ate", "bandit", "policy"} - named
        return {Need("own", part): self._own[part] for part in parts & self._own.keys()}

    def _users_needs(self, targets: frozenset[str]) -> dict[Need, Stamp]:
        reached, waiting = set(), [_ANYONE, *map(_top, targets)]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self._imports.get(name, ())
        stamps: dict[Need, Stamp] = {}
        places: dict[Need, Stamp] = {Need("place"): str(self._folder)}
        for name, source in self._plugins.sources.items():
            if _top(name) not in reached or source.file is None:
                continue
            path = Path(source.file)
            root = path.parents[name.count(".") + (source.folders is not None)]
            if str(root) in self._plugins.folders:
                stamps[Need("module", name)] = source_stamp(source)
                places[Need("place", name)] = source.file
            else:  # the parent would not find it by its name
                stamps[Need("file", self._name(source.file))] = source_stamp(source)
        # Code finds its files from where it is, so the blocks of a copied project must not go by the original's files.
        reads_files = self.has_read_data or any(need.kind == "file" for need in stamps)
        return stamps | places if reads_files else stamps


def _is_data(name: str) -> bool:
    return not _NO_DATA.search(name) and not in_library(name)


def _is_in_reader(frame: FrameType | None) -> bool:
    """Whether a library that reads in compiled code is handling a path, perhaps through `os.path` or `pathlib`."""
    while frame is not None and _top(str(frame.f_globals.get("__name__"))) in sys.stdlib_module_names:
        frame = frame.f_back
    return frame is not None and _top(str(frame.f_globals.get("__name__"))) in _READERS


def _is_housekeeping(frame: FrameType | None) -> bool:
    """Whether this call is the engine's own, or part of finding and importing libraries."""
    is_direct = True  # so far, only Python's own library lies between the frame and the call
    while frame is not None and in_library(frame.f_code.co_filename):
        module = str(frame.f_globals.get("__name__"))
        if (is_direct and module.startswith(_HOUSEKEEPERS)) or frame.f_code.co_name in _IMPORTING:
            return True
        is_direct &= _top(module) in sys.stdlib_module_names
        frame = frame.f_back
    return False


def _texts_in(values: Iterable[object]) -> Iterator[str]:
    """The texts and paths among some values, their members and their code's constants."""
    waiting, seen = list(values), set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | Path):
            yield str(value)
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, CodeType):
                waiting += value.co_consts
            elif isinstance(value, dict | list | tuple) and len(value) > _MOST_MEMBERS:
                continue
            elif isinstance(value, dict):
                waiting += [member for key, member in value.items() if key != "_target_"]
            elif isinstance(value, list | tuple):
                waiting += value
