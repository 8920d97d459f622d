"""`sim policy`."""

import csv
import json
from pathlib import Path
from typing import Any

import click

from sim.cli import options
from sim.errors import require


def _pairs(texts: tuple[str, ...], example: str) -> dict[str, str]:
    """From a=1,b=2, in one flag or several."""
    pairs = {}
    for part in (part for row in csv.reader(texts, skipinitialspace=True) for part in row):
        action, equals, value = (text.strip() for text in part.rpartition("="))
        if not (action and equals and value):
            raise click.BadParameter(f"{part!r} is not of the form {example}")
        if action in pairs:
            raise click.BadParameter(f"{action!r} is named twice")
        pairs[action] = value
    return pairs


def _available(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> str | dict[str, str] | None:
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    return _pairs(texts, "gift=is_member") or None


def _costs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    return {action: click.FLOAT(cost, option, context) for action, cost in _pairs(texts, "gift=2.5").items()}


@click.command("policy")
@click.argument("log", type=options.input_file)
@click.argument("target", type=options.input_file)
@click.option("--action", required=True, help="The log's column of actions.")
@click.option("--reward", required=True, help="The log's column of rewards; more is better.")
@options.names("--context", "The columns, in both files, that a decision may depend on.", required=True)
@click.option("--output", type=options.output_file, required=True, help="A .csv, .tsv or .parquet file to write.")
@options.categorical
@click.option("--propensity", help="A column with the chance of the logged action, for the value's estimate.")
@click.option(
    "--available",
    multiple=True,
    callback=_available,
    metavar="COLUMN|ACTION=COLUMN",
    help="The target's column that lists the actions it may get, or for one action, a column of yes and no.",
)
@click.option("--cost", multiple=True, callback=_costs, metavar="ACTION=COST,...", help="In the rewards' units.")
@click.option("--learner", type=click.Choice(["blend", "nwlcb"]), help="By default, a blend of NW-LCB and others.")
@click.option("--pessimism", type=float, help="The widths to take off an estimate: 0 is greedy, 1 the paper's rule.")
@click.option("--lipschitz", type=float, help="With --noise: use the paper's rule with these constants.")
@click.option("--noise", type=float, help="The paper's C.")
@click.option("--bound", type=float, help="With --lipschitz and --noise: the width of an empty ball.")
@click.option("--beta", type=float, default=1.0, show_default=True, help="The rewards' smoothness.")
@click.option("--standardize/--no-standardize", default=True, help="Whether to rescale the context columns.")
@click.option("--threads", type=int, help="By default, all cores.")
@options.drop_missing
@options.decimal
@options.date_order
@options.totals
@options.as_json
@options.report
def command(log: Path, target: Path, output: Path, as_json: bool, report: Path | None, **settings: Any) -> None:
    """Learn from a log which action to take for each row of a target.

    Each file is CSV, TSV, Excel, Parquet, Stata, SPSS or SAS. Try it on the files of `sim example`.
    """
    from sim.analysis.policy.advice import advise
    from sim.files.read import read_table
    from sim.files.write import TABLE_SUFFIXES, write_rows

    options.protect([log, target], [output, report])
    require(output.suffix.lower() in TABLE_SUFFIXES, "output", str(output), f"one of {', '.join(TABLE_SUFFIXES)}")
    logged = read_table(log, [settings["action"], settings["reward"], *settings["context"]])
    advice = advise(logged, read_table(target, settings["context"]), **settings)
    write_rows(advice.table, output)
    if report:
        from sim.analysis.policy.page import write_decisions_page

        write_decisions_page(advice, f"Choosing {settings['action']} for the most {settings['reward']}", report)
    if as_json:
        click.echo(json.dumps(advice.to_dict(), indent=2, default=str))
        return
    from sim.cli import terminal
    from sim.files.text import as_text

    terminal.show_paragraphs(advice.paragraphs())
    terminal.show_table(as_text(advice.actions))
    terminal.say(f"Wrote {output}")
