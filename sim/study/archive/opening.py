"""From a results folder to a `Run`. Nothing in the folder is imported, built or unpickled."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from sim.errors import InputError, suggest
from sim.estimates import Details
from sim.study.archive.saving import ARCHIVE, DESCRIPTION, FORMAT, SCORES, SUMS
from sim.study.archive.summary import read_summary, with_raw_file
from sim.study.model import Settings, Sizes, Study
from sim.study.results.cells import CellResult
from sim.study.results.records import TIMES
from sim.study.results.run import Origin, Run
from sim.study.results.tally import RawScores, Tally
from sim.study.storage.digests import digest_of_file
from sim.study.storage.folder import PROVENANCE, RAW, SUMMARY
from sim.study.storage.plugins import Plugins
from sim.study.storage.rows import Floats, HigherSums, Trouble


class Opened(NamedTuple):
    """A loaded run, and its estimators' looks as they were saved."""

    run: Run
    files: tuple[Path, ...]
    claims: pd.DataFrame
    looks: Mapping[str, Any]


class _Archive(NamedTuple):
    description: dict[str, Any]
    sums: BytesIO
    scores: BytesIO


def open_folder(folder: Path) -> Opened:
    """Begin with the summary, and add what the folder's other files know."""
    _require_summary(folder)
    provenance = _read_provenance(folder / PROVENANCE)
    config = provenance.get("config", {})
    columns, cells = read_summary(folder / SUMMARY, config)

    archive = _read_archive(folder)
    description: dict[str, Any] = {}
    if isinstance(archive, _Archive):
        description, columns = archive.description, archive.description["columns"]
        cells = [_restored(*pair, archive) for pair in zip(cells, description["cells"], strict=True)]
    has_scores = False
    if (folder / RAW).is_file():
        with_scores = with_raw_file(cells, folder / RAW, block=None if description else config.get("block", 1))
        cells, has_scores = with_scores or cells, with_scores is not None

    command = provenance.get("command", "")
    origin = Origin(
        folder=folder,
        command=command,
        oracles=frozenset(description.get("oracles", ())),
        has_blocks=bool(description) or has_scores,
        lacks=_lacks(folder, archive, command, has_scores=has_scores) if isinstance(archive, str) and cells else "",
    )
    claims = pd.read_csv(folder / "claims.csv") if (folder / "claims.csv").is_file() else pd.DataFrame()
    run = Run(_study(folder, config, columns, cells), tuple(_with_times(cells, folder / TIMES)), origin=origin)
    return Opened(run, files=tuple(sorted(folder.iterdir())), claims=claims, looks=description.get("looks", {}))


def _require_summary(folder: Path) -> None:
    if (folder / SUMMARY).is_file():
        return
    if inside := [
        str(path.parent) for pattern in ("*", "results/*") for path in sorted(folder.glob(f"{pattern}/{SUMMARY}"))
    ]:
        raise InputError(f"{folder} holds the folders of runs, and is not one itself; {suggest('', inside)}")
    if beside := [str(path.parent) for path in sorted(folder.parent.glob(f"*/{SUMMARY}"))]:
        raise InputError(f"{folder} has no {SUMMARY}; {suggest(str(folder), beside)}")
    raise InputError(f"{folder} has no {SUMMARY}; name the folder of a finished run, such as results/NAME")


def _read_provenance(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads(path.read_bytes())
        return {"command": str(record["command"]), "config": dict(record["config"])}
    return {}


def _read_archive(folder: Path) -> _Archive | str:
    """Or else, why it cannot be used."""
    try:
        with ZipFile(folder / ARCHIVE) as file:
            archive = _Archive(json.loads(file.read(DESCRIPTION)), BytesIO(file.read(SUMS)), BytesIO(file.read(SCORES)))
    except FileNotFoundError:
        return f"has no {ARCHIVE}"
    except (BadZipFile, KeyError, ValueError):
        return f"has a damaged {ARCHIVE}"
    if archive.description["format"] > FORMAT:
        return f"has a {ARCHIVE} from a later pessim"
    if archive.description["summary"] != digest_of_file(folder / SUMMARY):  # git brought another summary, say
        return f"has a {ARCHIVE} that does not belong to its {SUMMARY}"
    return archive


def _lacks(folder: Path, reason: str, command: str, *, has_scores: bool) -> str:
    lacking = "labels, colours, marks of oracles and messages of failures"
    if not has_scores:
        lacking = f"paired comparisons, errors of rates, zip plots, {lacking}"
    remedy = f"run it again: {command}" if command else "run it again"
    return f"{folder} {reason}. Its summary can be plotted and tabulated, but it lacks {lacking}. For those, {remedy}"


def _next(numbers: BytesIO, *shape: int) -> Floats:
    return np.frombuffer(numbers.read(8 * prod(shape)), "<f8").reshape(shape)


def _restored(result: CellResult, saved: Mapping[str, Any], archive: _Archive) -> CellResult:
    """A cell of the summary, with its blocks. It reads on from where the cell before it stopped."""
    tallies = {}
    for (name, tally), about in zip(result.tallies.items(), saved["tallies"], strict=True):
        metrics, is_standard = tuple(about["metrics"]), about["is_standard"]
        widths = [1, 1, len(metrics), len(metrics), len(HigherSums._fields) if is_standard else 0]
        sums = _next(archive.sums, about["blocks"], sum(widths))
        numbers, counts, means, squares, higher = np.split(sums, np.cumsum(widths[:-1]), axis=1)
        columns = len(metrics) + (len(Details._fields) if is_standard else 0)
        scores = _next(archive.scores, len(about["with_scores"]), columns, saved["block"])
        tallies[name] = Tally(
            metrics=metrics,
            block=saved["block"],
            numbers=numbers.ravel().astype(int),
            counts=counts.ravel().astype(int),
            means=means,
            squares=squares,
            higher=higher if is_standard else None,
            troubles=tuple(Trouble(*trouble) for trouble in about["troubles"]),
            raw_scores=RawScores.held(about["with_scores"], scores.swapaxes(0, 1)),
            recorded=tally.recorded,
        )
    sizes = Sizes(replications=saved["blocks"] * saved["block"], block=saved["block"], seed=saved["seed"])
    cell = replace(result.cell, values=saved["values"], problem_spec=saved["problem"], sizes=sizes)
    return CellResult(cell, saved["blocks"], tallies)


def _with_times(cells: Sequence[CellResult], path: Path) -> Sequence[CellResult]:
    """The file has a row for each cell and estimator."""
    seconds = pd.read_csv(path)["seconds"].tolist() if path.is_file() else []
    if len(seconds) != sum(len(result.tallies) for result in cells):
        return cells
    each = iter(seconds)

    def timed(tallies: Mapping[str, Tally]) -> dict[str, Tally]:
        return {name: replace(tally, seconds=next(each) * tally.replications) for name, tally in tallies.items()}

    return [replace(result, tallies=timed(result.tallies)) for result in cells]


def _study(folder: Path, config: Mapping[str, Any], columns: Mapping[str, str], cells: Sequence[CellResult]) -> Study:
    firsts = (metric for result in cells for tally in result.tallies.values() for metric in tally.recorded)
    metric = config.get("metric") or next(firsts, None)
    name = folder.resolve().name
    return Study(
        name=name,
        run_name=name,
        reference="",
        overrides=(),
        quick=False,
        path=None,
        report=None,
        config=config,
        settings=Settings(jobs=None, precision=None, max_replications=1, metric=metric, timeout=None, measures=()),
        backend={},
        cells=tuple(result.cell for result in cells),
        columns=columns,
        plugins=Plugins(),
    )
