"""Write a run's archive: a zip file of its description in JSON, its blocks' sums, and some single replications."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np

from sim.study.model import MOST_KEPT_UNASKED
from sim.study.results.cells import CellResult
from sim.study.results.run import Run
from sim.study.results.tally import Tally
from sim.study.storage.digests import digest_of_file
from sim.study.storage.folder import SUMMARY

ARCHIVE, FORMAT = "run.zip", 1
DESCRIPTION, SUMS, SCORES = "run.json", "sums.float64", "scores.float64"


def save(run: Run, folder: Path, looks: Mapping[str, Any], *, raw: bool) -> None:
    """Write the archive beside the summary. With `raw`, the single replications are in raw.parquet instead.

    The numbers follow the order of cells and estimators. A block's sums are its number, its count, its means, its
    squares and any higher sums. Its scores are a row for each of the tally's columns.
    """
    tallies = [tally for result in run.cells for tally in result.tallies.values()]
    is_small = sum(tally.replications for tally in tallies) <= MOST_KEPT_UNASKED
    theory = (run.study.config.get("rate") or {}).get("theory")
    cells = []
    kept: list[list[int]] = []
    for result in run.cells:
        saves_all = not raw and (is_small or result.cell.has_standard_scores)
        numbers = _blocks_with_scores(result, saves_all=saves_all)
        cells.append(_described(result, numbers, theory))
        kept += numbers.values()
    description = {
        "format": FORMAT,
        "summary": digest_of_file(folder / SUMMARY),
        "columns": run.study.columns,
        "oracles": sorted(run.oracles),
        "looks": looks,
        "cells": cells,
    }
    # A ZipInfo has a fixed date, so that the same run gives the same bytes.
    with ZipFile(folder / ARCHIVE, "w") as archive:
        archive.writestr(ZipInfo(DESCRIPTION), json.dumps(description, default=str))
        with archive.open(ZipInfo(SUMS), "w", force_zip64=True) as file:
            for tally in tallies:
                file.write(_sums(tally))
        with archive.open(ZipInfo(SCORES), "w", force_zip64=True) as file:
            for tally, blocks in zip(tallies, kept, strict=True):
                for _, chunk in tally.of_blocks(np.isin(tally.numbers, blocks)).raw_chunks():
                    file.write(chunk.reshape(len(chunk), -1, tally.block).swapaxes(0, 1).astype("<f8").tobytes())


def _blocks_with_scores(result: CellResult, *, saves_all: bool) -> dict[str, list[int]]:
    """For each estimator. A comparison needs at least the blocks in which some estimator failed now and then."""
    needed = set()
    for tally in result.tallies.values():
        is_partial = (tally.counts > 0) & (tally.counts < tally.block)
        needed.update(tally.numbers[is_partial | saves_all].tolist())
    return {
        name: sorted(needed & tally.single_scores().numbers) if tally.metrics else []
        for name, tally in result.tallies.items()
    }


def _sums(tally: Tally) -> bytes:
    higher = [] if tally.higher is None else [tally.higher]
    return np.column_stack([tally.numbers, tally.counts, tally.means, tally.squares, *higher]).astype("<f8").tobytes()


def _described(result: CellResult, with_scores: Mapping[str, list[int]], theory: object) -> dict[str, Any]:
    attributes = dict(getattr(result.problem, "__dict__", {}))
    if isinstance(theory, str):  # a rate's slope may be a property of the problem
        attributes[theory] = result[theory]
    settings = {name: value for name, value in attributes.items() if isinstance(value, int | float | str)}
    return {
        "values": result.cell.values,
        "problem": {**result.cell.problem_spec, **settings},
        "blocks": result.blocks,
        "block": result.cell.sizes.block,
        "seed": result.cell.sizes.seed,
        "tallies": [
            {
                "metrics": tally.metrics,
                "is_standard": tally.higher is not None,
                "blocks": len(tally.numbers),
                "with_scores": with_scores[name],
                "troubles": tally.troubles,
            }
            for name, tally in result.tallies.items()
        ],
    }
