"""Compose a study's file with its defaults and config groups, and fill in interpolations.

Hydra and OmegaConf do the work. Only plain data leaves this module.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sim.errors import InputError, suggest
from sim.study.loading.catalog import CONF, EXPERIMENTS, configs
from sim.study.loading.isolation import composed
from sim.study.loading.limits import refuse_runaway_aliases, refuse_runaway_interpolations
from sim.study.spec import TARGET

Config = dict[str, Any]
_BASE = "sim_base"
_SELF = "_self_"  # in a list of defaults, the place of the file's own keys


@dataclass(frozen=True)
class StudyFile:
    """A study's file, composed."""

    config: Config  # the file on top of its defaults and the base config
    written: Config  # the keys that the file itself sets over what it inherits
    parents: list[str]  # the studies that it extends


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn what YAML, Hydra and OmegaConf raise into one line that starts with the culprit."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{culprit}{line}: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{culprit}: not UTF-8 text at byte {error.position}; save it as UTF-8") from error
    except (HydraException, OmegaConfBaseException, OSError, RecursionError) as error:
        first_line = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"{culprit}: {first_line}") from error


def merged(old: Any, new: Any) -> Any:
    """Dictionaries merge, unless the new one names another target, whose keys would differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if TARGET in new and new[TARGET] != old.get(TARGET):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def to_yaml(config: Mapping[str, Any]) -> str:
    """The config as the text of a file, with its keys in their order."""
    return str(yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True))


def resolved(config: Config) -> Config:
    """The config with its interpolations filled in."""
    with blaming("cannot resolve the config"):
        refuse_runaway_interpolations(config)
        return cast(Config, OmegaConf.to_container(OmegaConf.create(config), resolve=True, throw_on_missing=True))


class Composer:
    """Composes a study, and the choices of config groups. The study's own folder is searched first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folders = list(dict.fromkeys([path.parent, EXPERIMENTS, CONF]))
        self._choices: dict[tuple[str, str], Config] = {}
        self._groups: dict[str, dict[str, Path]] = {}

    def study(self) -> StudyFile:
        """Read the study's file, and put it on top of what it inherits."""
        written = self._read()
        defaults = written.pop("defaults", [])
        if not isinstance(defaults, list):
            raise InputError(f"{self.path.name}: defaults must be a list")
        inherited = [entry for entry in defaults if entry != _SELF]
        parents = [entry for entry in inherited if isinstance(entry, str)]
        if self.path.stem in parents:
            raise InputError(f"{self.path.name} extends a study of its own name; rename the file")
        if inherited and defaults[0] == _SELF:  # the defaults are to win
            config = self._compose({**written, "defaults": [_BASE, *defaults]})
            return StudyFile(config=config, written={}, parents=parents)
        config = merged(self._compose({"defaults": [_SELF, _BASE, *inherited]}), written)
        return StudyFile(config=config, written=written, parents=parents)

    def options(self, group: str) -> dict[str, Path]:
        """The choices of a config group; none if there is no such group."""
        if group not in self._groups:
            self._groups[group] = {}
            for folder in reversed(self.folders):
                self._groups[group] |= configs(folder / group)
        return self._groups[group]

    def choice(self, group: str, name: Any) -> Config:
        """What choosing `name` in a group sets, from the config's root."""
        if not isinstance(name, str) or name not in self.options(group):
            raise InputError(f"{group}={name}: no such choice; {suggest(str(name), self.options(group))}")
        if (group, name) not in self._choices:
            self._choices[group, name] = self._compose({"defaults": [{group: name}, _SELF]})
        return self._choices[group, name]

    def _read(self) -> Config:
        with blaming(self.path.name), self.path.open("rb") as file:
            refuse_runaway_aliases(self.path)
            node = OmegaConf.load(file)
        if not isinstance(node, DictConfig) or not node:
            raise InputError(f"{self.path.name}: expected keys such as problem and estimators")
        return cast(Config, OmegaConf.to_container(node))

    def _compose(self, primary: Config) -> Config:
        with blaming(self.path.name):
            return cast(Config, OmegaConf.to_container(composed(primary, self.folders)))
