"""Apply overrides to a config of plain dictionaries, quickly enough to do it once a cell."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sim.errors import InputError, suggest
from sim.study.loading.config import Composer, Config, merged, resolved
from sim.study.spec import TARGET, is_spec

DELETE = object()


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. A config with a target counts as one value."""
    for key, value in settings.items():
        if isinstance(value, dict) and value and not is_spec(value):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def lookup(config: Any, key: str, default: Any = None) -> Any:
    for part in key.split("."):
        if not isinstance(config, dict) or part not in config:
            return default
        config = config[part]
    return config


def _with(node: Config, key: str, value: Any, *, adds: bool, above: str = "") -> Config:
    """A copy of `node` with one key set. A target may gain keys: they are checked against it later."""
    head, _, rest = key.partition(".")
    if head not in node and (value is DELETE or not (adds or is_spec(node) or (above and not rest and is_spec(value)))):
        known = [*map(str, node), *(f"problem.{name}" for name in node.get("problem") or () if name == head)]
        hint = suggest(f"problem.{head}" if f"problem.{head}" in known else head, known)
        raise InputError(f"{above}{head}: no such key; {hint}")
    if not rest and value is DELETE:
        return {name: item for name, item in node.items() if name != head}
    if not rest:
        return node | {head: merged(node.get(head), value)}
    child = node.get(head) or {}
    if not isinstance(child, dict):
        raise InputError(f"{above}{key}: {above}{head} is {child!r}, which has no keys")
    return node | {head: _with(child, rest, value, adds=adds or not child, above=f"{above}{head}.")}


class Editor:
    """Makes each cell's config from the study's."""

    def __init__(self, composer: Composer, config: Config) -> None:
        self.composer, self.config = composer, config
        self._resolved: dict[tuple[str, ...], Config] = {}
        self._scanned: dict[int, tuple[Any, str, list[str]]] = {}

    def group_of(self, key: str) -> str | None:
        """The config group that a key chooses from: `reward`, also when it is spelt `problem.reward`."""
        if not self.composer.options(name := key.rpartition(".")[2]):
            return None
        current = lookup(self.config, key)
        plain = isinstance(lookup(self.config, f"problem.{key}"), int | float | str)  # an ATE's shift is a number
        fits = isinstance(current, dict) or (name == key and not plain and (current is None or key == "backend"))
        return name if fits else None

    def edited(self, config: Config, settings: Mapping[str, Any], *, adds: bool = False) -> Config:
        """Groups are chosen first, so that values can refine the choice."""
        plain = {}
        for key, value in sorted(settings.items(), key=lambda item: item[0] != "problem"):
            group = None if isinstance(value, dict) or value is DELETE else self.group_of(key)
            if group is None:
                plain[key] = value
                continue
            choice = self.composer.choice(group, value)
            same = group == "problem" and choice[group].get(TARGET) == lookup(config, f"{group}.{TARGET}")
            config = merged(config | {group: None} if group in choice and not same else config, choice)
        for key in sorted(plain, key=lambda key: key.count(".")):
            config = _with(config, key, plain[key], adds=adds)
        return config

    def _scan(self, node: Any) -> tuple[Any, str, list[str]]:
        """A part of a config, its text, and what it interpolates or leaves as `???`. Cells share unedited parts."""
        if id(node) not in self._scanned:  # holding the node keeps its id unique
            names = re.findall(r"(?<=\$\{)[^}]*|\?\?\?", text := repr(node))
            self._scanned[id(node)] = node, text, list(dict.fromkeys(names))
        return self._scanned[id(node)]

    def resolve(self, config: Config) -> Config:
        """Fill in interpolations. OmegaConf takes milliseconds, so cells share what they can."""
        open_ended = {key: found for key, node in config.items() if (found := self._scan(node))[2]}
        if not open_ended:
            return config
        inputs = [lookup(config, name, DELETE) for *_, names in open_ended.values() for name in names]
        # A relative path or a resolver could read any key.
        signature = (
            repr(config if DELETE in inputs else inputs),
            *(key + text for key, (_, text, _) in open_ended.items()),
        )
        if signature not in self._resolved:
            whole = resolved(config)
            self._resolved[signature] = {key: whole[key] for key in open_ended}
        return config | self._resolved[signature]
