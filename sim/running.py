"""`sim.run` and `sim.simulate`: a study from end to end, in one call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn

from sim.finished import Run
from sim.study.cells import USUAL_BLOCK
from sim.study.execution import runner
from sim.study.loading.checking import read_settings
from sim.study.loading.functions import Functions, Sweep, study_of
from sim.study.loading.rate import checked_rate
from sim.study.model import Settings, Sizes, Study
from sim.study.results.remarks import remarks
from sim.writing import output_folder, write


def _finish(study: Study, out: Path | None, *, fresh: bool, raw: bool) -> Run:
    finished = Run.of(runner.simulate(study, out, fresh=fresh, raw=raw))
    messages = remarks(finished)
    if out is not None:
        written = write(finished, out, fresh=fresh, raw=raw)
        messages += [f"report: {error}" for error in written.section.errors]
        finished = replace(finished, files=written.files, claims=written.section.verdicts, looks=written.section.looks)
    for message in messages:
        warn(message, stacklevel=3)
    return finished


def run(
    study: str | Path,
    overrides: Sequence[str] = (),
    out: str | Path = ".",
    *,
    quick: bool = False,
    fresh: bool = False,
    raw: bool = False,
) -> Run:
    """Run a packaged study or a YAML file, as the command `sim run` does.

    Failed replications, and warnings from the study's own code, are reported as Python warnings.

    Args:
        study: The name of a packaged study, or the path of a YAML file.
        overrides: Changes to its config, such as `problem.n=48,96`.
        out: The folder that gets `results/`, `figures/` and the store.
        quick: Run a small version, under `quick/`.
        fresh: Compute every block again, and draw every figure.
        raw: Also write every replication's scores to `raw.parquet`.

    Returns:
        The finished run, with its `summary`, `claims` and `files`.

    Example:
        >>> import sim
        >>> run = sim.run("bandit_online", ["problem.rounds=30", "replications=100", "jobs=1"])
        >>> run.summary["estimator"].tolist()
        ['greedy', 'ucb', 'lcb']
    """
    from sim.study.loading.load import load  # which imports Hydra

    return _finish(load(study, overrides, quick=quick), output_folder(out, quick), fresh=fresh, raw=raw)


def simulate(
    generate: Any,
    estimators: Mapping[str, Callable[..., Any]],
    sweep: Sweep | None = None,
    replications: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    score: Callable[[Any, Any], Mapping[str, float]] | None = None,
    name: str | None = None,
    out: str | Path = ".",
    *,
    measures: Sequence[str] = (),
    metric: str | None = None,
    rate: Mapping[str, Any] | None = None,
    precision: float | None = None,
    max_replications: int = 1_000_000,
    timeout: float | None = None,
    block: int = USUAL_BLOCK,
    backend: str = "local",
    fresh: bool = False,
    raw: bool = False,
) -> Run:
    """Run a simulation study of plain functions, on all cores. They may be lambdas, closures or a notebook's.

    Every estimator sees the same data, in a copy of its own. An exception costs only its replication.

    Args:
        generate: `generate(rng, **settings)` returns one replication's `data, truth`. The data may be any object.
            For speed, it may instead be a problem that draws whole batches.
        estimators: Functions of the data, by name. Each returns a number or an `Estimate`. One that declares `rng`
            gets a random generator, and one that declares `truth` gets the truth.
        sweep: Values of the generator's arguments, of which every combination is a cell; or a list of cases. Values
            that have no short name can be labelled, as in `{"errors": {"normal": first, "skewed": second}}`.
        replications: The number of data sets to draw in each cell.
        seed: Fixes every random number, those of `np.random` and `random` included.
        jobs: Worker processes; by default, one a core. No result depends on it.
        score: `score(output, truth)` returns a dictionary of numbers, whose means then take the place of the standard
            performance measures.
        name: Stores the run and writes its files as `sim run` would, so that it resumes. Without one, nothing is kept.
        out: The folder for a run that has a name.
        measures: Further performance measures, such as `median_width`, `q90_mse` or `time`.
        metric: The headline metric; by default, the first.
        rate: Arguments of `Run.rate`. A run with a name then also writes rates.csv, a figure and the verdicts.
        precision: Add replications until the headline metric's `mcse / value` is this small.
        max_replications: Where `precision` gives up.
        timeout: Seconds after which one call of the generator or of an estimator counts as failed.
        block: Replications that are stored together. By default it grows with their number.
        backend: "local", "dask", or the address of a Dask scheduler.
        fresh: Compute every block again, and draw every figure.
        raw: For a run with a name, also write every replication's scores to `raw.parquet`.

    Returns:
        The finished run. Its `summary` has a row for each cell, estimator and metric.

    Example:
        >>> import numpy as np, sim
        >>> def generate(rng, n):
        ...     return rng.normal(size=n), 0.0
        >>> run = sim.simulate(generate, {"mean": np.mean, "median": np.median}, sweep={"n": [10, 40]})
        >>> run.summary.query("metric == 'mse'")[["n", "estimator", "value"]].round(2)
             n estimator  value
        0   10      mean   0.10
        4   10    median   0.13
        8   40      mean   0.03
        12  40    median   0.04
    """
    sizes = read_settings(Sizes, {"replications": replications, "block": block, "seed": seed})
    given = {"jobs": jobs, "precision": precision, "max_replications": max_replications, "metric": metric}
    listed = [measures] if isinstance(measures, str) else list(measures)
    settings = read_settings(Settings, given | {"timeout": timeout, "measures": listed})
    study = study_of(Functions(generate, estimators, score), sweep, sizes, settings, backend=backend, name=name)
    study = replace(study, config={**study.config, "rate": checked_rate(rate, study.cells)})
    return _finish(study, None if name is None else Path(out).expanduser(), fresh=fresh, raw=raw)
