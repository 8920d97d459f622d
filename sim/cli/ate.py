"""`sim ate`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sim.cli import options
from sim.errors import InputError


@click.command("ate")
@click.argument("experiment", type=options.input_file)
@click.argument("history", type=options.input_file)
@click.option("--outcome", required=True, help="The outcome's column.")
@click.option("--treatment", required=True, help="The treatment's column. The history may lack it.")
@options.names("--covariates", "Columns measured before treatment; for sequential data, the states.")
@options.categorical
@click.option("--control", help="The control's label, where it is not evident.")
@click.option("--treated", help="The label of the arm to compare with the control, where there are several.")
@click.option(
    "--estimand",
    type=click.Choice(["difference", "ratio", "odds_ratio"]),
    default="difference",
    show_default=True,
    help="How to compare the arms' means. A ratio is a risk ratio, or 1 + the relative lift.",
)
@click.option("--randomisations", type=int, metavar="N", help="Add an exact test, from N new assignments.")
@click.option("--propensity", help="The chance of treatment: a number or a column. By default it is fitted.")
@click.option(
    "--cluster", help="A column whose rows are dependent when they share a value. The experiment may lack it."
)
@click.option("--day", help="Sequential data: the day's column.")
@click.option("--step", help="Sequential data: the column that orders a day's steps.")
@options.names("--exogenous", "Sequential data: the states that the treatment cannot move, such as demand.")
@click.option("--pooled", is_flag=True, help="Sequential data: share slopes across steps.")
@click.option("--allow-gaps", is_flag=True, help="Sequential data: accept uneven steps, as around a lunch break.")
@click.option("--variance", type=click.Choice(["jackknife", "scores"]), help="Sequential data; jackknife by default.")
@click.option("--max-bias", type=float, help="Add the shortest interval that holds if the bias is at most this.")
@click.option("--level", type=float, default=0.95, show_default=True, help="The intervals' level.")
@click.option("--recipe", type=click.Choice(["robust", "paper"]), default="robust", show_default=True)
@click.option(
    "--density-ratio/--no-density-ratio", default=None, help="Reweight the history; by default as the recipe does."
)
@click.option(
    "--learner",
    type=click.Choice(["history", "forest", "boosting"]),
    help="In place of linear outcome models: learn one from the history (if randomised), or cross-fit this.",
)
@options.drop_missing
@options.decimal
@options.date_order
@options.totals
@click.option("--all", "everything", is_flag=True, help="Show every weight rule, and the covariates' balance.")
@options.as_json
@options.report
def command(
    experiment: Path, history: Path, everything: bool, as_json: bool, report: Path | None, **settings: Any
) -> None:
    """Estimate a treatment effect from an experiment and historical controls.

    Each file is CSV, TSV, Excel, Parquet, Stata, SPSS or SAS. Try it on the files of `sim example`.
    """
    from sim.ate import estimate
    from sim.files.read import read_table

    options.protect([experiment, history], [report])
    if experiment.samefile(history):
        raise InputError(f"{history} is given as both files, which would count its controls twice")
    if settings["propensity"] is not None:
        with suppress(ValueError):  # what is not a number is a column's name
            settings["propensity"] = float(settings["propensity"].replace(",", "."))
    calendar = [settings[role] for role in ("day", "step") if settings[role]]
    in_both = [settings["outcome"], *settings["covariates"], *calendar]
    in_experiment = [*in_both, settings["treatment"]]
    in_history = [*in_both, settings["cluster"]] if settings["cluster"] else in_both
    result = estimate(read_table(experiment, in_experiment), read_table(history, in_history), **settings)
    if report:
        from sim.analysis.effect.page import write_effect_page

        write_effect_page(result, f"The effect of {settings['treatment']} on {settings['outcome']}", report)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
        return
    from sim.cli import terminal
    from sim.files.text import as_text

    terminal.show_paragraphs(result.paragraphs(everything=everything))
    terminal.show_table(as_text(result.display(everything=everything)))
    if not everything:
        terminal.say("edo is the experiment alone, and pessi is the answer above. --all shows the other rules.")
    elif not result.balance.empty:
        terminal.show_table(as_text(result.balance_display()))
