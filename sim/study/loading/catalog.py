"""Where the packaged studies and building blocks are."""

from itertools import takewhile
from pathlib import Path

from sim.errors import InputError, suggest

_PACKAGE = Path(__file__).parents[2]
# A wheel holds both folders inside the package; a checkout, beside it.
_HOME = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
CONF = _HOME / "conf"
EXPERIMENTS = _HOME / "experiments"


def configs(folder: Path) -> dict[str, Path]:
    """The YAML files of a folder, by name."""
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def description(path: Path) -> str:
    """The comment that opens a config."""
    comments = takewhile(lambda line: line.startswith("# "), path.read_text("utf-8").splitlines())
    return " ".join(line[2:] for line in comments if not line.startswith("# @package"))


def find_study(reference: str) -> Path:
    """A packaged study by its name, or the user's own by its path."""
    packaged = configs(EXPERIMENTS)
    if reference in packaged:
        return packaged[reference]
    for path in (Path(reference).expanduser(), Path(f"{reference}.yaml").expanduser()):
        if path.is_file():
            return path.absolute()
    raise InputError(f"{reference!r} is neither a packaged study nor a file; {suggest(reference, packaged)}")
