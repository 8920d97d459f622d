"""Hydra's part: composing a study's file, config groups, the override grammar and interpolation.

Only plain data leaves this module.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sim.errors import InputError, suggest
from sim.study.loading.catalog import CONF, EXPERIMENTS, configs
from sim.study.model import MOST_CELLS
from sim.study.spec import TARGET

Config = dict[str, Any]


@dataclass(frozen=True)
class Override:
    key: str
    values: tuple[Any, ...]  # several make an axis; none deletes the key
    adds: bool = False


@contextmanager
def _blamed(culprit: object) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{culprit}{line}: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{culprit}: not UTF-8 text at byte {error.position}; save it as UTF-8") from error
    except (HydraException, OmegaConfBaseException, OSError, RecursionError) as error:
        raise InputError(f"{culprit}: {str(error.__cause__ or error).strip().splitlines()[0]}") from error


def _unquoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_unquoted, value))
    return value.text if isinstance(value, QuotedString) else value


def parse_override(text: str) -> Override:
    with _blamed(f"cannot read the override {text!r} (expected KEY=VALUE)"):
        parsed = OverridesParser.create().parse_override(text)
    if parsed.is_delete():
        return Override(parsed.key_or_group, ())
    value: Any = parsed.value()
    ranged = parsed.is_range_sweep()
    if ranged and not (value.step and (value.stop - value.start) / value.step <= MOST_CELLS):
        raise InputError(f"{text} has more values than the limit of {MOST_CELLS:,} cells")
    if parsed.is_sweep_override() and not (parsed.is_choice_sweep() or ranged):
        raise InputError(f"{text}: a sweep is a list of values or range(start, stop, step)")
    values = list(parsed.sweep_iterator(_unquoted)) if parsed.is_sweep_override() else [value]
    if ranged:  # 0.30000000000000004 must be the cell that 0.3 names
        values = [float(f"{item:.12g}") if isinstance(item, float) else item for item in values]
    if not values:
        raise InputError(f"{text} has no values")
    return Override(parsed.key_or_group, tuple(values), parsed.is_add() or parsed.is_force_add())


def merged(old: Any, new: Any) -> Any:
    """Dictionaries merge, unless the new one names another target, whose keys would differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)) or new.get(TARGET, old.get(TARGET)) != old.get(TARGET):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def to_yaml(config: Mapping[str, Any]) -> str:
    return str(yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True))


def resolved(config: Config) -> Config:
    with _blamed("cannot resolve the config"):
        return cast(Config, OmegaConf.to_container(OmegaConf.create(config), resolve=True, throw_on_missing=True))


class Composer:
    """Composes a study, and the choices of config groups. The study's own folder is searched first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folders = list(dict.fromkeys([path.parent, EXPERIMENTS, CONF]))
        self._choices: dict[tuple[str, str], Config] = {}
        self._groups: dict[str, dict[str, Path]] = {}

    def study(self) -> tuple[Config, Config, list[str]]:
        """The study on top of the base config, what its own file says, and the names of the studies that it extends."""
        with _blamed(self.path.name), self.path.open("rb") as file:
            node = OmegaConf.load(file)
        if not isinstance(node, DictConfig) or not node:
            raise InputError(f"{self.path.name}: expected keys such as problem and estimators")
        own = cast(Config, OmegaConf.to_container(node))
        if not isinstance(defaults := own.pop("defaults", []), list):
            raise InputError(f"{self.path.name}: defaults must be a list")
        parents = [entry for entry in defaults if isinstance(entry, str) and entry != "_self_"]
        if self.path.stem in parents:
            raise InputError(f"{self.path.name} extends a study of its own name; rename the file")
        others = [entry for entry in defaults if entry != "_self_"]
        if others and defaults[0] == "_self_":  # the defaults are to win
            return self._compose({**own, "defaults": ["sim_base", *defaults]}), {}, parents
        return merged(self._compose({"defaults": ["_self_", "sim_base", *others]}), own), own, parents

    def options(self, group: str) -> dict[str, Path]:
        """The choices of a config group; none if there is no such group."""
        if group not in self._groups:
            found = [configs(folder / group) for folder in reversed(self.folders)]
            self._groups[group] = {name: path for each in found for name, path in each.items()}
        return self._groups[group]

    def choice(self, group: str, name: Any) -> Config:
        """What choosing `name` in a group sets, from the config's root."""
        if not isinstance(name, str) or name not in self.options(group):
            raise InputError(f"{group}={name}: no such choice; {suggest(str(name), self.options(group))}")
        if (group, name) not in self._choices:
            self._choices[group, name] = self._compose({"defaults": [{group: name}, "_self_"]})
        return self._choices[group, name]

    def _compose(self, primary: Config) -> Config:
        search = {"searchpath": [f"file://{folder}" for folder in self.folders[1:]]}
        with _blamed(self.path.name):
            ConfigStore.instance().store("sim_primary", {**primary, "hydra": search})
            with initialize_config_dir(str(self.folders[0]), version_base="1.3"):
                return cast(Config, OmegaConf.to_container(compose("sim_primary")))
