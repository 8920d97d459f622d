"""What a block's numbers depend on beside its config, and whether all of that is still as it was.

A worker notes each *need* with a *stamp*: a file with its digest, say, or a package with its version. A stored block is
used only if every one of its needs has the same stamp today.
"""

import json
import os
import platform
from collections.abc import Callable, Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias

from sim.errors import InputError
from sim.study.storage.digests import content_digest, digest, digest_of_file
from sim.study.storage.libraries import own_version, package_version
from sim.study.storage.plugins import Plugins, Source

Kind = Literal[
    "python",
    "package",  # an installed one, by the name that imports it
    "own",  # a part of this package
    "module",  # one of the user's
    "place",  # where such a module is or, with no name, the working folder
    "file",  # that Python opened
    "mention",  # a file that the code named, and that a compiled library may have read
    "listing",  # of a folder
    "variable",  # of the environment
    "timeout",
    "luck",  # something that cannot be checked, so that the block is never used again
]
Stamp: TypeAlias = str | None  # None: there is no such thing

# One thread each, so that no sum depends on the machine's cores; no processes of joblib's, whose reading could
# not be seen; and one order for sets of text.
WORKER_VARIABLES = {"PYTHONHASHSEED": "0", "JOBLIB_MULTIPROCESSING": "0"} | dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)


class Need(NamedTuple):
    """One thing that a block depends on."""

    kind: Kind
    name: str = ""


LUCK: Mapping[Need, Stamp] = {Need("luck"): "bad"}


class Link(NamedTuple):
    """Some needs, on top of those of an earlier link. A worker's needs only grow, so its blocks share most links."""

    earlier: bytes  # that link's id, or nothing
    text: str  # JSON: a [kind, name, stamp] for each need

    @classmethod
    def after(cls, earlier: bytes, stamps: Mapping[Need, Stamp]) -> Self:
        """The link that adds these needs to an earlier one."""
        return cls(earlier, json.dumps([[*need, stamps[need]] for need in sorted(stamps)]))

    @property
    def id(self) -> bytes:
        """A digest of this link and of all before it."""
        return digest(*self)

    @property
    def stamps(self) -> dict[Need, Stamp]:
        """The needs that this link adds."""
        return {Need(kind, name): stamp for kind, name, stamp in json.loads(self.text)}


def file_stamp(name: str) -> Stamp:
    """A file's digest. A folder or a pattern that is read as one data set goes by the sizes and times of its files."""
    path = Path(name)
    with suppress(OSError, ValueError):
        if path.is_file():
            return digest_of_file(path)
        members = path.rglob("*") if path.is_dir() else map(Path, glob(name, recursive=True))  # noqa: PTH207
        files = [(str(file.absolute()), file.stat()) for file in sorted(members) if file.is_file()]
        if files:
            return digest([(file, status.st_size, status.st_mtime_ns) for file, status in files]).hex()
    return None


def listing_stamp(name: str) -> Stamp:
    """A digest of the names in a folder, apart from those that a run adds."""
    with suppress(OSError, ValueError):
        names = {path.name for path in Path(name).iterdir()}
        return digest(sorted(names - {".sim", "__pycache__", "results", "figures"})).hex()
    return None


def source_stamp(source: Source | None) -> Stamp:
    """A digest of a module's text."""
    return None if source is None else content_digest(source.text)


def variable_stamp(value: str | None) -> Stamp:
    """A digest, since a variable may hold a password."""
    return None if value is None else digest(value).hex()


def current_stamp(need: Need, plugins: Plugins, timeout: float | None) -> Stamp:
    """What a worker would note for this need now. The plug-ins must be active."""
    match need.kind:
        case "python":
            return platform.python_version()
        case "package":
            return package_version(need.name) or source_stamp(plugins.source(need.name))
        case "own":
            return own_version(need.name)
        case "module":
            return source_stamp(plugins.source(need.name))
        case "place":
            source = plugins.source(need.name) if need.name else None
            return str(Path.cwd()) if source is None else source.file
        case "file" | "mention":
            return file_stamp(need.name)
        case "listing":
            return listing_stamp(need.name)
        case "variable":
            return variable_stamp((os.environ | WORKER_VARIABLES).get(need.name))
        case "timeout":
            return str(timeout)
        case "luck":
            return None


class Ledger:
    """Decides which blocks a run may use, and sees to it that they all had the same inputs."""

    def __init__(self, stored: Callable[[bytes], Link | None], plugins: Plugins, timeout: float | None) -> None:
        self._stored, self._plugins, self._timeout = stored, plugins, timeout
        self._holds = {b"": True}
        self._current: dict[Need, Stamp] = {}
        self._used: dict[Need, Stamp] = {}

    def holds(self, link_id: bytes) -> bool:
        """Whether the needs of this link, and of all before it, are as they were."""
        unchecked: list[tuple[bytes, Link]] = []
        while link_id not in self._holds:
            if (link := self._stored(link_id)) is None:
                self._holds[link_id] = False
            else:
                unchecked.append((link_id, link))
                link_id = link.earlier
        holds = self._holds[link_id]
        for link_id, link in reversed(unchecked):
            holds = holds and all(self._stamp(need) == stamp for need, stamp in link.stamps.items())
            self._holds[link_id] = holds
            if holds:
                self._used |= link.stamps
        return holds

    def accept(self, link: Link) -> None:
        """Take in a link that a worker of this run has made."""
        self._holds[link.id] = True
        for need, stamp in link.stamps.items():
            if need.kind in ("module", "file", "own") and self._used.setdefault(need, stamp) != stamp:
                raise InputError(
                    f"{need.name} changed while the study ran, or differs between machines. "
                    "No results were written; run the study again"
                )

    def _stamp(self, need: Need) -> Stamp:
        if need not in self._current:
            self._current[need] = current_stamp(need, self._plugins, self._timeout)
        return self._current[need]
