"""Users' modules, imported from a snapshot of their source.

The parent reads each file once. Every process then runs that text, so the code that is hashed is the
code that ran, even if the file is edited meanwhile or is missing on a cluster's node.
"""

import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType


@dataclass(frozen=True)
class Source:
    path: Path  # for a folder without one, the __init__.py that it would have
    text: bytes


@dataclass(frozen=True)
class Plugins:
    folders: tuple[Path, ...] = ()
    sources: Mapping[str, Source] = field(default_factory=dict)

    def activate(self) -> None:
        """Make imports see this snapshot, and forget modules that came from another."""
        with _LOCK:
            old = _FINDER.plugins
            if old == self:
                return
            grown = old.folders == self.folders and old.sources.items() <= self.sources.items()
            for name in set(self.sources) - set(old.sources) if grown else {*old.sources, *self.sources}:
                sys.modules.pop(name, None)
            sys.path[:] = [entry for entry in sys.path if entry not in _FINDER.added]
            _FINDER.added = [str(folder) for folder in self.folders if str(folder) not in sys.path]
            sys.path.extend(_FINDER.added)
            _FINDER.plugins = self
            if _FINDER not in sys.meta_path:
                sys.meta_path.insert(0, _FINDER)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, str(source.path))
        self.text = source.text

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self) -> None:
        self.plugins = Plugins()
        self.added: list[str] = []

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if (source := self.plugins.sources.get(name)) is None:
            return None
        return spec_from_file_location(name, source.path, loader=_Loader(name, source))


_FINDER, _LOCK = _Finder(), threading.Lock()
