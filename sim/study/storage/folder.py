"""A run's two folders, of results and of figures. They hold one run's files, whole, and whatever the user put there."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Self

from sim.errors import InputError
from sim.files.whole import write_text
from sim.study.loading.catalog import EXPERIMENTS, find_study
from sim.study.model import Study
from sim.study.storage.digests import digest, digest_of_file
from sim.study.storage.store import Store

SUMMARY, PROVENANCE, RAW = "summary.csv", "provenance.json", "raw.parquet"
_CONTENTS = "contents.json"
# A folder of format 1 has no list of its files. These are the ones that a later run may not write again.
_FORMAT_1_FILES = (
    *(f"results/{name}" for name in (SUMMARY, RAW, "claims.csv")),
    *(f"results/{table}.{kind}" for table in ("failures", "overview") for kind in ("csv", "md", "tex")),
    *(f"figures/overview.{kind}" for kind in ("png", "pdf")),
)


class Folders(NamedTuple):
    """Where a run's files are."""

    results: Path
    figures: Path

    @classmethod
    def named(cls, out: Path, name: str) -> Self:
        """The two folders of this name."""
        return cls(out / "results" / name, out / "figures" / name)

    def path(self, name: str) -> Path:
        """Of a file with a name such as `figures/mse.png`."""
        kind, _, rest = name.partition("/")
        return (self.figures if kind == "figures" else self.results) / Path(rest).name

    def digests(self) -> dict[str, str]:
        """Of the files that are there, by such names."""
        paths = ((kind, path) for kind, folder in self._asdict().items() for path in sorted(folder.iterdir()))
        return {f"{kind}/{path.name}": digest_of_file(path) for kind, path in paths}


class _Contents(NamedTuple):
    """Whose a results folder is, and the digests of the files that were written to it and to its figures' folder."""

    study: str
    files: dict[str, list[str]]


def _identity(path: Path | None, out: Path) -> str:
    """What tells two studies of one name apart. It stays the same when a whole project is moved."""
    if path is None:
        return "sim.simulate"
    if path.parent == EXPERIMENTS:
        return path.stem
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
    return str(path.resolve())


def _contents(folders: Folders, out: Path, newcomer: str) -> _Contents:
    with suppress(OSError, ValueError, TypeError):
        return _Contents(**json.loads((folders.results / _CONTENTS).read_bytes()))
    try:
        command = json.loads((folders.results / PROVENANCE).read_bytes())["command"]
    except (OSError, ValueError, KeyError):
        return _Contents(newcomer, {})
    study = newcomer
    with suppress(InputError, IndexError):  # the command was typed in another folder
        study = _identity(find_study(shlex.split(command)[2]), out)
    files = {name: [digest_of_file(folders.path(name))] for name in _FORMAT_1_FILES if folders.path(name).is_file()}
    return _Contents(study, files)


@contextmanager
def draft_folders(out: Path) -> Iterator[Folders]:
    """Empty folders to write a run's files in, before they are published."""
    draft = Path(mkdtemp(prefix="draft-", dir=out / ".sim"))
    folders = Folders(draft / "results", draft / "figures")
    try:
        for folder in folders:
            folder.mkdir()
        yield folders
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Folders, study: Study, out: Path, store: Store) -> tuple[Folders, dict[str, str]]:
    """Put a draft's files in the place of the last run's. Return where that is, and the digests of all it wrote.

    Another study of the same name keeps its folders. The summary is the first file to go and the last to come, so a
    folder that has one is whole even after a kill.
    """
    identity = _identity(study.path, out)
    new = draft.digests()
    summary = f"results/{SUMMARY}"
    with store.transaction():  # two runs of one study take turns
        folders = Folders.named(out, study.run_name)
        if _contents(folders, out, identity).study != identity:
            folders = Folders.named(out, f"{study.run_name}-{digest(identity).hex()[:8]}")
        old = _contents(folders, out, identity).files
        either = {name: [*old.get(name, []), new[name]] for name in new}
        _write_contents(folders, _Contents(identity, old | either))
        folders.path(summary).unlink(missing_ok=True)
        for name, digests in old.items():
            is_as_written = folders.path(name).is_file() and digest_of_file(folders.path(name)) in digests
            if is_as_written:
                folders.path(name).unlink()
        for name in sorted(new, key=lambda name: name == summary):
            folders.path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft.path(name), folders.path(name))
        _write_contents(folders, _Contents(identity, {name: [new[name]] for name in new}))
        return folders, new | {f"results/{_CONTENTS}": digest_of_file(folders.results / _CONTENTS)}


def _write_contents(folders: Folders, contents: _Contents) -> None:
    write_text(json.dumps(contents._asdict(), indent=1) + "\n", folders.results / _CONTENTS)
