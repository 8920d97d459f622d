"""Tell libraries from the user's own code, and say which version of a library is installed."""

import os
import re
import sys
import sysconfig
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from sim.study.storage.digests import digest_of_code, digest_of_file

PACKAGE = Path(__file__).parents[2]
FILE_NAME = re.compile(r"[^\n\0]{1,1000}\.[A-Za-z]\w{0,9}")  # such as data/sites.csv
_STANDARD = Path(sysconfig.get_path("stdlib"))
# The parts of the engine that take part in computing a block.
_ENGINE = ("execution", "spec.py", "streams.py", "storage/rows.py")
_NOT_USERS: dict[str, ModuleType] = {}  # a run looks through thousands of modules many times, and few are new


@lru_cache(maxsize=4096)
def holds_packages(folder: str) -> bool:
    """Whether pip or the like installs into this folder."""
    path = Path(folder)
    return path.name in ("site-packages", "dist-packages") or any(path.glob("*.dist-info"))


@lru_cache(maxsize=4096)
def is_standard(folder: str) -> bool:
    """Whether this folder is part of Python's own library."""
    path = Path(folder)
    return path.is_relative_to(_STANDARD) and not {"site-packages", "dist-packages"} & set(path.parts)


@lru_cache(maxsize=65536)
def in_library(filename: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to this one."""
    if filename.startswith("<"):  # code without a file: Python's frozen modules, or a user's prompt
        return filename.startswith("<frozen")
    path = Path(filename).absolute()
    if path.is_relative_to(PACKAGE):
        return not path.is_relative_to(PACKAGE / "experiments")  # those are loaded as a user's study is
    if path.is_relative_to(_STANDARD) or {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.is_relative_to(entry) and _installed_in(entry, path) for entry in map(os.path.abspath, sys.path))


def _installed_in(folder: str, path: Path) -> bool:
    if not holds_packages(folder) or path == Path(folder):
        return False
    return bool(_distributions(Path(folder), path.relative_to(folder).parts[0]))


def is_users(spec: ModuleSpec | None) -> bool:
    """Whether a module is the user's own, and no library's."""
    if spec is None:
        return False
    if spec.has_location:
        return not in_library(str(spec.origin))
    with suppress(KeyError):  # the package around it is no longer imported
        folders = list(spec.submodule_search_locations or ())
        return bool(folders) and not any(map(in_library, folders))
    return False


def users_modules() -> list[str]:
    """The names of the user's modules that are imported. A package with compiled parts counts as a library."""
    names, libraries = [], {"__main__", "__mp_main__"}
    unknown = [(name, module) for name, module in sys.modules.copy().items() if _NOT_USERS.get(name) is not module]
    for name, module in unknown:
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        if spec is None:
            continue
        if is_users(spec):
            names.append(name)
            if isinstance(spec.loader, ExtensionFileLoader):
                libraries.add(name.partition(".")[0])
        elif spec.has_location:
            _NOT_USERS[name] = module
    return [name for name in names if name.partition(".")[0] not in libraries]


def is_library_class(kind: type) -> bool:
    """Whether a library defines this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return in_library(file) if file else kind.__module__ in sys.stdlib_module_names


def own_parts() -> list[str]:
    """This package's libraries and modules, such as `ate` and `noise`."""
    code = (path for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())
    return sorted(path.stem for path in code if not path.name.startswith("_"))


def own_version(part: str) -> str | None:
    """A digest of one part of this package, its sub-packages included."""
    paths = [PACKAGE / "study" / name for name in _ENGINE] if part == "study" else [PACKAGE / part]
    existing = [path for path in (*paths, PACKAGE / f"{part}.py") if path.exists()]
    return digest_of_code(existing) if existing else None


def package_version(name: str) -> str | None:
    """The version of what `import name` would load, or None if it would find nothing."""
    spec = PathFinder.find_spec(name)
    if spec is None:
        return None
    places = [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]
    records = [record for place in places for record in _distributions(place.parent, place.name)]
    if not records:
        return digest_of_code(places) if spec.submodule_search_locations else digest_of_file(places[0])
    return ", ".join(map(_version, records))


def _version(record: Path) -> str:
    """A package that was installed from a folder or from git can change and keep its version, so its files count."""
    with record.with_name("METADATA").open("rb") as metadata:
        stated = re.search(rb"^Version: *(\S+)", metadata.read(4096), re.MULTILINE)
    version = stated[1].decode() if stated else record.parent.name
    if record.with_name("direct_url.json").exists():
        return f"{version} {digest_of_file(record)}"
    return version


def _distributions(folder: Path, entry: str) -> list[Path]:
    """The RECORD of each distribution that installed this file or folder."""
    return _contents(folder, folder.stat().st_mtime_ns).get(entry, [])


@lru_cache(maxsize=64)
def _contents(folder: Path, modified: int) -> dict[str, list[Path]]:
    """`importlib.metadata.packages_distributions` would take thirty times as long, in every worker."""
    contents: dict[str, list[Path]] = {}
    for record in sorted(folder.glob("*.dist-info/RECORD")):
        for entry in set(re.findall(rb"\n([^/,\n]+)", b"\n" + record.read_bytes())):
            contents.setdefault(entry.decode(), []).append(record)
    return contents
