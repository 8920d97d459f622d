"""The files that every run writes: its summary and provenance, and what else there is to record."""

from pathlib import Path

from sim.files.write import write_csv
from sim.study.results.measures import TIME
from sim.study.results.provenance import write_provenance
from sim.study.results.run import Run
from sim.study.storage.folder import PROVENANCE, RAW, SUMMARY

TIMES = "times.csv"


def write_records(run: Run, folder: Path, *, raw: bool) -> None:
    """With `raw`, also every replication's scores."""
    write_csv(run.summary, folder / SUMMARY)
    write_provenance(run, folder / PROVENANCE)
    if run.warned:
        write_csv(run.warnings, folder / "warnings.csv")
    if TIME in run.study.settings.measures:
        write_csv(run.times, folder / TIMES)
    if raw and run.cells:
        _write_raw(run, folder / RAW)


def _write_raw(run: Run, path: Path) -> None:
    """A row for each cell, estimator and replication, with a column for each score."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    swept = run.summary[list(run.study.columns.values())]
    mixed = {name for name in swept if swept[name].dtype == object}  # such as numbers in some cells and text in others
    types = {name: pa.string() if name in mixed else pa.array(swept[name]).type for name in swept}
    types |= {"estimator": pa.string(), "replication": pa.int64()}
    scores = dict.fromkeys(name for result in run.cells for tally in result.tallies.values() for name in tally.columns)
    column_of = {score: f"metric.{score}" if score in types else score for score in scores}
    schema = pa.schema(types | dict.fromkeys(column_of.values(), pa.float64()))
    with pq.ParquetWriter(path, schema) as writer:
        for result in run.cells:
            labels = dict(zip(swept, run.labels(result), strict=True))
            labels |= {name: str(labels[name]) for name in mixed if labels[name] is not None}
            for name, tally in result.tallies.items():
                constants = labels | {"estimator": name}
                for replications, chunk in tally.raw_chunks():
                    table = {
                        field.name: pa.repeat(pa.scalar(constants.get(field.name), field.type), len(replications))
                        for field in schema
                    }
                    table["replication"] = replications
                    table |= {column_of[score]: values for score, values in zip(tally.columns, chunk, strict=True)}
                    writer.write_table(pa.table(table, schema))
