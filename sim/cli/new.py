"""`sim new`."""

import keyword
import shlex
from importlib.machinery import PathFinder
from pathlib import Path
from sys import modules, stdlib_module_names

import click

from sim.cli import options
from sim.errors import InputError


@click.command("new")
@click.argument("name", type=click.Path(path_type=Path))
def command(name: Path) -> None:
    """Write NAME.yaml and NAME.py: a working study to edit."""
    module = name.name.removesuffix(".yaml")
    if not (module.isascii() and module.isidentifier()) or keyword.iskeyword(module):
        raise InputError(f"{module!r} must also name a Python module: use letters, digits and underscores")
    paths = [name.with_name(module + suffix) for suffix in (".yaml", ".py")]
    options.keep_existing(paths)
    if module in stdlib_module_names or module in modules or getattr(PathFinder.find_spec(module), "origin", None):
        raise InputError(f"{module!r} is the name of an installed module; choose another")
    name.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        starter = Path(__file__).with_name("starter") / f"NAME{path.suffix}.txt"
        path.write_text(starter.read_text("utf-8").replace("NAME", module), "utf-8")
    click.echo(f"Wrote {paths[0]} and {paths[1]}. Try: sim run {shlex.quote(str(paths[0]))}")
