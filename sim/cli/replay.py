"""`sim replay`."""

import traceback
from pathlib import Path

import click

from sim.cli import options
from sim.errors import InputError, require, suggest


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

    from sim.study.execution.batches import leaves, pick
    from sim.study.execution.block import Block
    from sim.study.loading.load import load

    cells = load(study, overrides, quick=quick).cells
    require((cell or 0) < len(cells), "--cell", cell or 0, f"below {len(cells)}, the number of cells")
    if cell is None and len(cells) > 1:
        pins = " ".join(f"{key}={value}" for key, value in cells[0].values.items())
        raise InputError(f"the study has {len(cells):,} cells; choose one with --cell, or with values: {pins}")
    chosen = cells[cell or 0]
    if estimator is not None and estimator not in chosen.keys:
        raise InputError(f"--estimator {estimator}: no such estimator; {suggest(estimator, chosen.keys)}")
    require(save is None or save.suffix == ".npz", "--save", str(save), "a name that ends in .npz")
    number, offset = divmod(replication, chosen.sizes.block)
    click.echo(f"Replication {replication} (block {number}) of the cell {dict(chosen.values)}")
    block, status = Block(chosen, number), 0
    if save:
        own = pick({"data": block.data, "truth": block.truth}, offset, block.size)
        np.savez(save, **dict(leaves(own)))
        click.echo(f"Wrote {save}")
    for name in [estimator] if estimator else chosen.keys:
        try:
            output = block.output(name, only=offset)
            metrics, scores = block.scores(name, output)
        except Exception:
            click.echo(f"{name} raised:\n{traceback.format_exc()}", err=True)
            status = 1
            continue
        listed = ", ".join(f"{metric} {score:.10g}" for metric, score in zip(metrics, scores[:, offset], strict=True))
        with np.printoptions(threshold=12, legacy="1.25"):
            click.echo(f"{name}: {listed}\n  output: {pick(output, offset, block.size)}")
    return status
