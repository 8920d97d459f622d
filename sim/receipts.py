"""What a run's files were made from, so that a run which changes nothing need not draw them again.

A receipt is only a shortcut. Where it is missing, damaged or in any doubt, the files are written anew.
"""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from sim.files.whole import write_text
from sim.report.section import Section
from sim.study.loading.catalog import EXPERIMENTS
from sim.study.results.provenance import versions
from sim.study.results.run import Run
from sim.study.storage.digests import digest, digest_of_code
from sim.study.storage.folder import Folders
from sim.study.storage.libraries import PACKAGE
from sim.study.storage.needs import Need, Stamp, current_stamp, file_stamp

_FOLDER = Path(".sim", "receipts")


class Written(NamedTuple):
    """A run's report, and where its files are."""

    section: Section
    folders: Folders
    digests: Mapping[str, str]  # of the files, by names such as figures/mse.png
    is_new: bool  # False if the files were there already

    @property
    def files(self) -> tuple[Path, ...]:
        """Their paths."""
        return tuple(map(self.folders.path, self.digests))


@dataclass(frozen=True)
class _Receipt:
    inputs: str  # a digest of all that is known before drawing
    needs: list[tuple[Need, Stamp]]  # what drawing turned out to depend on besides
    folder: str  # the name of the two folders
    digests: dict[str, str]
    section: Section


def inputs_of(run: Run, *, raw: bool) -> str:
    """A digest of the run's config and numbers, and of the code, libraries and settings that would draw it."""
    study = run.study
    config = [getattr(study, item.name) for item in fields(study) if item.name != "plugins"]
    report = None if study.report is None else file_stamp(str(study.report))
    return digest(config, raw, _numbers(run), report, _own_code(), versions(), _style_changes()).hex()


def already_written(run: Run, out: Path, inputs: str) -> Written | None:
    """The files of an earlier run, if they are whole and drawing them again would give the same."""
    study = run.study
    # The report code of a user's study may read any file, and is not watched as a worker is.
    has_users_report = study.report is not None and study.report.parent != EXPERIMENTS
    if run.computed or has_users_report:
        return None
    try:
        receipt = msgspec.json.decode(_path(run, out).read_bytes(), type=_Receipt, dec_hook=lambda _, text: Path(text))
    except (OSError, msgspec.DecodeError):
        return None
    if receipt.inputs != inputs or receipt.needs != _stamped([need for need, _ in receipt.needs], run):
        return None
    folders = Folders.named(out, receipt.folder)
    if any(file_stamp(str(folders.path(name))) != stamp for name, stamp in receipt.digests.items()):
        return None
    return Written(receipt.section.with_figures_in(folders.figures), folders, receipt.digests, is_new=False)


def keep_receipt(run: Run, out: Path, inputs: str, written: Written) -> None:
    """Note what these files were made from. A report that met a fault is tried again next time."""
    if written.section.errors:
        return
    modules = [Need("module", name) for name in run.study.plugins.sources]
    receipt = _Receipt(
        inputs=inputs,
        needs=_stamped([*modules, *_style_sources()], run),
        folder=written.folders.results.name,
        digests=dict(written.digests),
        section=written.section,
    )
    write_text(json.dumps(asdict(receipt), default=str), _path(run, out))


def keep_page_current(page: Path, out: Path, shown: object, write: Callable[[], None]) -> None:
    """Call `write` for a page of packaged studies, unless the page is whole and has been made from what is `shown`."""
    inputs = shown, _own_code(), digest_of_code([EXPERIMENTS])

    def receipt() -> str:
        return digest(inputs, file_stamp(str(page))).hex()

    path = out / _FOLDER / f"{page.name}.txt"
    if not path.is_file() or path.read_bytes() != receipt().encode():
        write()
        write_text(receipt(), path)


def _path(run: Run, out: Path) -> Path:
    return out / _FOLDER / f"{run.study.run_name}.json"


def _stamped(needs: list[Need], run: Run) -> list[tuple[Need, Stamp]]:
    with run.study.plugins.active():
        return [(need, current_stamp(need, run.study.plugins, timeout=None)) for need in needs]


def _numbers(run: Run) -> str:
    """Another run may have replaced blocks in the store, so computing nothing does not show that they are the same."""
    numbers = blake2b()
    for result in run.cells:
        for tally in result.tallies.values():
            numbers.update(digest(tally.metrics, tally.troubles, tally.seconds, tally.has_raw))
            for sums in (tally.numbers, tally.counts, tally.means, tally.squares, tally.higher):
                numbers.update(b"" if sums is None else sums.tobytes())
    return numbers.hexdigest()


@cache
def _own_code() -> list[Stamp]:
    templates = sorted((PACKAGE / "report" / "templates").iterdir())
    return [digest_of_code([PACKAGE]), *(file_stamp(str(template)) for template in templates)]


def _style_changes() -> dict[str, object]:
    """The settings of matplotlib that this process has changed, as a notebook may."""
    matplotlib = sys.modules.get("matplotlib")
    if matplotlib is None:
        return {}
    now, at_first = matplotlib.rcParams, matplotlib.rcParamsOrig
    return {key: now[key] for key in now if key != "backend" and now[key] != at_first[key]}


def _style_sources() -> list[Need]:
    """Where matplotlib looks for a user's settings."""
    import matplotlib

    files = ["matplotlibrc", str(Path(matplotlib.get_configdir(), "matplotlibrc")), matplotlib.matplotlib_fname()]
    variables = ["MATPLOTLIBRC", "MPLCONFIGDIR"]
    return [*(Need("file", name) for name in files), *(Need("variable", name) for name in variables)]
