"""The `sim` command. Each command imports its libraries when it runs, so that help is instant."""

import atexit
import gc
import io
import signal
import sys
from typing import Any

import click

from sim.cli import ate, example, listing, market, new, plot, policy, replay, reproduce, run
from sim.errors import InputError

_COMMANDS = (ate, example, listing, market, new, plot, policy, replay, reproduce, run)
# New objects between two collections of garbage. At Python's default of 700, collecting is a fifth of importing.
_COLLECT_AFTER = 200_000


class _Commands(click.Group):
    """Shows the arguments that an `InputError` mentions as the flags of the command that is running."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            parameters = self.commands[str(ctx.invoked_subcommand)].params
            flags = {str(item.name): max(item.opts, key=len) for item in parameters if isinstance(item, click.Option)}
            raise click.ClickException(error.with_flags(flags)) from error


@click.group(
    cls=_Commands,
    commands=[module.command for module in _COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pessim")
def sim() -> None:
    """Simulation studies of pessimistic offline decision-making, and its methods on your own files."""


def _leave_quickly() -> None:
    """Close what a study's code has left open, and spare Python a fifth of a second of taking libraries apart."""
    gc.collect()
    gc.freeze()


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status: 0 done, 1 an estimator raised, 2 bad input, 130 interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(_COLLECT_AFTER)
    atexit.register(_leave_quickly)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack α or a label's letters
    try:
        # On Windows, click would read the override ~key as a home folder, and [1,2] as a pattern of file names.
        return int(sim.main(arguments, "sim", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        message = error.format_message()
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (click.Abort, KeyboardInterrupt):
        print("Interrupted. A study resumes from its saved blocks when you run it again.", file=sys.stderr)
        return 130
    print("sim: error: " + " ".join(message.splitlines()), file=sys.stderr)
    return 2
