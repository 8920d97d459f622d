"""Digests of the code behind a config, so that a stored block is never stale."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b, file_digest
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import numpy as np

from sim.study.spec import TARGET
from sim.study.storage.plugins import Plugins, Source

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = ("ate", "bandit", "policy")
_SHARED = ("arrays.py", "noise.py", "study/execution/batches.py", "study/execution/block.py", "study/spec.py")


def digest(*parts: object) -> bytes:
    return blake2b(repr(parts).encode(), digest_size=16).digest()


@cache
def own_digest(library: str = "") -> bytes:
    """One of this package's libraries, or the engine's part in computing a block."""
    paths = sorted((_PACKAGE / library).rglob("*.py")) if library else [_PACKAGE / name for name in _SHARED]
    return digest(np.__version__, *(path.read_text("utf-8") for path in paths))


def installation() -> bytes:
    """What a worker must have in common with the parent."""
    return digest(*map(own_digest, ("", *_LIBRARIES)))


def _installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


class Code:
    """Follows targets to the modules that they import, and snapshots those in the study's folders."""

    def __init__(self, *folders: Path) -> None:
        self.plugins = Plugins(tuple(dict.fromkeys(folders)))
        Plugins().activate()
        self._sources: dict[str, Source | None] = {}
        self._targets: dict[str, bytes] = {}
        self._files: dict[str, bytes | None] = {}

    def of_config(self, value: Any) -> list[bytes]:
        """Digests of every target in a config, and of every file that one of its values names."""
        if isinstance(value, dict):
            own = [self.of_target(value[TARGET])] if TARGET in value else []
            return own + self.of_config([value[key] for key in sorted(value, key=str) if key != TARGET])
        if isinstance(value, list):
            return [part for item in value for part in self.of_config(item)]
        if isinstance(value, str) and value not in self._files:
            self._files[value] = None
            with suppress(OSError, ValueError):
                if Path(value).is_file():
                    with Path(value).open("rb") as file:
                        self._files[value] = file_digest(file, "sha256").digest()
        return [found] if isinstance(value, str) and (found := self._files[value]) else []

    def of_target(self, target: str) -> bytes:
        """A digest of the target's module and the local modules that it imports, however indirectly."""
        if target not in self._targets:
            if target.startswith("__main__."):
                raise ImportError("workers cannot see a script's or notebook's own names; move it to a module")
            texts: dict[str, bytes] = {}
            self._follow(target, texts, is_target=True)
            self._targets[target] = digest(sorted(texts.items()))
            local = {name: found for name, found in self._sources.items() if found and self._local(name, found)}
            self.plugins = Plugins(self.plugins.folders, local)
            self.plugins.activate()
        return self._targets[target]

    def _local(self, name: str, source: Source) -> bool:
        depth = name.count(".") + (source.path.name == "__init__.py")
        return source.path.parents[depth] in self.plugins.folders

    def _follow(self, dotted: str, texts: dict[str, bytes], *, is_target: bool = False) -> None:
        parts = dotted.split(".")
        if parts[0] == "sim":
            texts |= {f"sim.{name}": own_digest(name) for name in _LIBRARIES if parts[1:2] in ([], [name])}
            return
        for name in (".".join(parts[: end + 1]) for end in range(len(parts))):
            source = self._read(name)
            if source is None or (_installed(source.path) and not is_target):
                return
            if name not in texts:
                texts[name] = source.text
                for imported in () if _installed(source.path) else _imports(name, source):
                    self._follow(imported, texts)

    def _read(self, name: str) -> Source | None:
        if name not in self._sources:
            self._sources[name] = self._find(name)
        return self._sources[name]

    def _find(self, name: str) -> Source | None:
        parent, _, last = name.rpartition(".")
        elsewhere = None
        if parent:
            package = self._sources[parent]
            roots = [package.path.parent] if package and package.path.name == "__init__.py" else []
        elif name in sys.stdlib_module_names:
            return None
        else:
            with suppress(ValueError):
                spec = find_spec(name)
                elsewhere = Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None
            # A file in the working folder must not replace a library that is already running.
            roots = [] if elsewhere and _installed(elsewhere) and name in sys.modules else [*self.plugins.folders]
        files = [path for root in roots for path in (root / last / "__init__.py", root / f"{last}.py")]
        for path in (*files, elsewhere):
            if path and path.is_file():
                return Source(path, path.read_bytes())
        return next((Source(root / last / "__init__.py", b"") for root in roots if (root / last).is_dir()), None)


def _imports(name: str, source: Source) -> Iterator[str]:
    package = name if source.path.name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(source.text, source.path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (str(arg.value) for arg in node.args[:1] if isinstance(arg, ast.Constant))
