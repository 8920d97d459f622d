"""`sim replay`."""

import faulthandler
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sim.cli import options
from sim.errors import InputError, argument, require, suggest

if TYPE_CHECKING:
    from sim.study.model import Cell
    from sim.study.results.replay import Replay


@click.command("replay")
@click.argument("study")
@options.overrides
@click.option("--replication", type=click.IntRange(0), required=True, help="Its number, counting from 0.")
@click.option("--cell", type=click.IntRange(0), help="The cell's number, if KEY=VALUE leaves several.")
@click.option("--estimator", help="Only this estimator.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Write the data to this .npz file.")
@click.option("--quick", is_flag=True, help="The replication is from a quick run.")
def command(
    study: str,
    overrides: tuple[str, ...],
    replication: int,
    cell: int | None,
    estimator: str | None,
    save: Path | None,
    quick: bool,
) -> int:
    """Run one replication again in this process, with full tracebacks."""
    import numpy as np

    from sim.study.execution.batches import leaves
    from sim.study.loading.load import load
    from sim.study.results.replay import Replay

    loaded = load(study, overrides, quick=quick)
    chosen = _chosen_cell(loaded.cells, cell)
    if estimator is not None and estimator not in chosen.keys:
        raise InputError(f"{argument('estimator', estimator)}: no such estimator; {suggest(estimator, chosen.keys)}")
    require(save is None or save.suffix == ".npz", "save", str(save), "a name that ends in .npz")
    number, place = divmod(replication, chosen.sizes.block)
    click.echo(f"Replication {replication} (block {number}) of the cell {dict(chosen.values)}")
    faulthandler.enable(sys.__stderr__ or 2)  # so that a crash in compiled code shows its line too
    block = Replay(loaded.plugins, chosen, number)
    try:
        data, truth = block.replication(place)
    except (Exception, SystemExit) as error:
        return _show_error("The generator", error)
    if save:
        np.savez(save, **dict(leaves({"data": data, "truth": truth})))
        click.echo(f"Wrote {save}")
    return max(_show_outcome(block, name, place) for name in ([estimator] if estimator else chosen.keys))


def _chosen_cell(cells: "tuple[Cell, ...]", number: int | None) -> "Cell":
    require((number or 0) < len(cells), "cell", number or 0, f"below {len(cells)}, the number of cells")
    if number is None and len(cells) > 1:
        pins = " ".join(f"{key}={value}" for key, value in cells[0].values.items())
        raise InputError(f"the study has {len(cells):,} cells; choose one with --cell, or with values: {pins}")
    return cells[number or 0]


def _show_error(who: str, error: BaseException) -> int:
    click.echo(f"{who} raised:\n{''.join(traceback.format_exception(error))}", err=True)
    return 1


def _show_outcome(block: "Replay", name: str, place: int) -> int:
    """Print an estimator's scores and output, and return the exit status that they call for."""
    import numpy as np

    outcome = block.outcome(name, only=place)
    fault = outcome.calls.faults.get(place)
    if fault is not None and fault.error is not None:
        return _show_error(name, fault.error)
    scores = zip(outcome.scored.metrics, outcome.scored.table[:, place], strict=True)
    listed = ", ".join(f"{metric} {score:.10g}" for metric, score in scores)
    with np.printoptions(threshold=12, legacy="1.25"):
        click.echo(f"{name}: {listed}\n  output: {outcome.outputs.get(place)}")
    for message in outcome.calls.warnings:
        click.echo(f"  warning: {message}")
    return 0
