"""What is written beside a summary: its provenance and, on request, every replication's scores."""

import json
import platform
import subprocess
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from sim.files.write import replacing, write_text
from sim.study.results.run import Run
from sim.study.storage.store import Store

_PACKAGES = ("pessim", "numpy", "scipy", "numba", "pandas", "scikit-learn", "hydra-core", "joblib")
_GROUP_ROWS = 200_000


def _git_commit(folder: Path) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        head, changes = (
            subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=True).stdout.strip()
            for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "-uno", "--", ":/*.py", ":/*.yaml"])
        )
        return head + "-dirty" * bool(changes)
    return None


def write_provenance(run: Run, path: Path) -> None:
    study = run.study
    record = {
        "command": run.command(),
        "seed": study.config["seed"],
        "git_commit": _git_commit(study.path.parent),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "config": study.config,
    }
    write_text(json.dumps(record, indent=2, default=repr) + "\n", path)


def write_raw(run: Run, store_path: Path, path: Path) -> None:
    """One row for each cell, estimator and replication, with a column for each metric."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    swept = run.summary[list(run.study.columns.values())]
    mixed = {name for name in swept if swept[name].dtype == object}
    kinds = {name: pa.string() if name in mixed else pa.array(swept[name]).type for name in swept}
    metrics = dict.fromkeys(name for cell in run.cells for tally in cell.tallies.values() for name in tally.metrics)
    kinds |= {"estimator": pa.string(), "replication": pa.int64()}
    columns = {metric: f"metric.{metric}" if metric in kinds else metric for metric in metrics}
    schema = pa.schema(kinds | dict.fromkeys(columns.values(), pa.float64()))
    with closing(Store(store_path)) as store, replacing(path) as draft, pq.ParquetWriter(draft, schema) as writer:
        for result in run.cells:
            size = result.cell.sizes.block
            labels = dict(zip(swept, run.labels(result), strict=True))
            labels |= {name: str(labels[name]) for name in mixed if labels[name] is not None}
            for name, tally in result.tallies.items():
                saved, step = set(tally.numbers.tolist()), max(1, _GROUP_ROWS // size)
                for start in range(0, result.blocks, step):
                    numbers = range(start, min(start + step, result.blocks))
                    scores = np.full((len(tally.metrics), len(numbers), size), np.nan)
                    for number in saved.intersection(numbers):
                        stored = np.frombuffer(store.raw(result.cell.keys[name], number))
                        scores[:, number - start] = stored.reshape(-1, size)
                    rows, constant = len(numbers) * size, labels | {"estimator": name}
                    table = {
                        key: pa.repeat(pa.scalar(constant.get(key), schema.field(key).type), rows)
                        for key in schema.names
                    }
                    table["replication"] = start * size + np.arange(rows)
                    table |= {columns[metric]: own.ravel() for metric, own in zip(tally.metrics, scores, strict=True)}
                    writer.write_table(pa.table(table, schema))
