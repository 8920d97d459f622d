"""`sim market`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sim.cli import options
from sim.errors import require


@click.command("market")
@click.argument("log", type=options.input_file)
@click.option("--day", required=True, help="The day's column.")
@click.option("--step", required=True, help="The column that orders a day's steps.")
@options.names("--states", "The state's columns.", required=True)
@click.option("--reward", required=True, help="The reward's column.")
@click.option("--lever", help="The state that a treatment would move; by default the last.")
@options.names("--exogenous", "The states that a treatment could not move. The study then has estimators that know it.")
@click.option("--output", type=options.output_file, required=True, help="The study to write, such as city.yaml.")
@options.drop_missing
@options.decimal
@options.totals
def command(log: Path, output: Path, **settings: Any) -> None:
    """Fit a market to an A/A log, and write a study that compares designs and estimators on it."""
    import yaml

    from sim.ate import fit_market
    from sim.files.read import read_table
    from sim.files.whole import write_text

    options.keep_existing([output])
    require(output.suffix == ".yaml", "output", str(output), "a name that ends in .yaml")
    measured = [*settings["states"], settings["reward"]]
    columns = [settings["day"], settings["step"], *measured]
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        market = fit_market(read_table(log, columns), **settings)
    for remark in remarks:
        click.echo(str(remark.message))
    study: dict[str, Any] = {
        "defaults": ["ate_sequential"],
        "problem": {"market": {"_target_": "sim.ate.Market", **_shortened(asdict(market))}},
    }
    exogenous = [settings["states"].index(name) for name in settings["exogenous"]]
    informed = ("edo_exogenous", "pessi_exogenous")  # without such states, the study drops them
    study["estimators"] = {name: {"exogenous": list(exogenous)} if exogenous else None for name in informed}
    header = f"# A market fitted to {log.name!r}. Its columns are {measured!r}.\n"
    write_text(header + yaml.safe_dump(study, sort_keys=False, default_flow_style=None), output)
    click.echo(f"Fitted {len(market.means)} steps a day. Try: sim run {output}")


def _shortened(value: Any) -> Any:
    """Five digits are plenty, and leave a file that one can read and edit."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_shortened, value))
    return float(f"{value:.5g}") if isinstance(value, float) else value
