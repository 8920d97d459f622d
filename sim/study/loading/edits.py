"""Apply overrides to a config of plain dictionaries, quickly enough to do it once a cell."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sim.errors import InputError, suggest
from sim.study.loading.config import Composer, Config, merged, resolved
from sim.study.spec import TARGET, is_spec

ABSENT = object()  # the value of a key that is not there; setting a key to it deletes the key
_BLANK = re.compile(r"(?<=\$\{)[^}]*|\?\?\?")  # the key in ${key}, or OmegaConf's mark of a missing value


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. A config with a target counts as one value."""
    for key, value in settings.items():
        if isinstance(value, dict) and value and not is_spec(value):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def lookup(config: Any, key: str, default: Any = None) -> Any:
    """The value at a dotted key."""
    for part in key.split("."):
        if not isinstance(config, dict) or part not in config:
            return default
        config = config[part]
    return config


def top_key(key: str) -> str:
    """The first part of a dotted key: `problem` of `problem.n`."""
    return key.partition(".")[0]


def _with(node: Config, key: str, value: Any, *, adds: bool, above: str = "") -> Config:
    """A copy of `node` with one dotted key set. `above` is the way to `node` from the root, for messages."""
    head, _, rest = key.partition(".")
    if head not in node:
        is_new_spec = bool(above) and not rest and is_spec(value)  # such as one more estimator
        # A target may gain keys: they are checked against its signature later.
        if value is ABSENT or not (adds or is_spec(node) or is_new_spec):
            raise InputError(f"{above}{head}: no such key; {_hint(head, node)}")
    if rest:
        child = node.get(head) or {}
        if not isinstance(child, dict):
            raise InputError(f"{above}{key}: {above}{head} is {child!r}, which has no keys")
        is_open = not child or f"{above}{head}" == "rate"  # whose keys have defaults, and are checked later
        return node | {head: _with(child, rest, value, adds=adds or is_open, above=f"{above}{head}.")}
    if value is ABSENT:
        return {name: item for name, item in node.items() if name != head}
    return node | {head: merged(node.get(head), value)}


def _hint(key: str, node: Config) -> str:
    if lookup(node, f"problem.{key}", ABSENT) is not ABSENT:
        return f"did you mean 'problem.{key}'?"
    return suggest(key, map(str, node))


class _Part(NamedTuple):
    """The value of one top-level key, and what remains to be filled in there."""

    value: Any  # held, so that its id stays unique
    text: str
    blanks: list[str]


class Editor:
    """Makes each cell's config from the study's."""

    def __init__(self, composer: Composer, config: Config) -> None:
        self.composer = composer
        self.config = config
        self._resolved: dict[tuple[str, ...], Config] = {}
        self._parts: dict[int, _Part] = {}

    def group_of(self, key: str) -> str | None:
        """The config group that a key chooses from: `reward`, also when it is spelt `problem.reward`."""
        name = key.rpartition(".")[2]
        if not self.composer.options(name):
            return None
        current = lookup(self.config, key)
        if isinstance(current, dict):
            return name
        if name != key or isinstance(lookup(self.config, f"problem.{key}"), int | float | str):
            return None  # the problem has a plain key of a group's name, as a trial has `shift`
        return name if current is None or key == "backend" else None

    def edited(self, config: Config, settings: Mapping[str, Any], *, adds: bool = False) -> Config:
        """The config with these keys set: the problem first, then other groups, then values, which refine them."""
        values = {}
        for key in sorted(settings, key=lambda key: key != "problem"):
            value = settings[key]
            group = None if isinstance(value, dict) or value is ABSENT else self.group_of(key)
            if group is None:
                values[key] = value
            else:
                config = self._with_choice(config, group, value)
        for key in sorted(values, key=lambda key: key.count(".")):
            config = _with(config, key, values[key], adds=adds)
        return config

    def resolve(self, config: Config) -> Config:
        """Fill in interpolations. OmegaConf takes milliseconds, so cells share what they can."""
        unfinished = {key: part for key, value in config.items() if (part := self._part(value)).blanks}
        if not unfinished:
            return config
        inputs = [lookup(config, blank, ABSENT) for part in unfinished.values() for blank in part.blanks]
        depends_on = config if ABSENT in inputs else inputs  # a relative path or a resolver could read any key
        question = (repr(depends_on), *(key + part.text for key, part in unfinished.items()))
        if question not in self._resolved:
            whole = resolved(config)
            self._resolved[question] = {key: whole[key] for key in unfinished}
        return config | self._resolved[question]

    def _with_choice(self, config: Config, group: str, name: Any) -> Config:
        """A choice replaces its group's keys, except that a problem of the same class keeps those it had."""
        choice = self.composer.choice(group, name)
        same_problem = group == "problem" and choice[group].get(TARGET) == lookup(config, f"problem.{TARGET}")
        if group in choice and not same_problem:
            config = config | {group: None}
        return dict(merged(config, choice))

    def _part(self, value: Any) -> _Part:
        """Cells share their unedited parts, so each is searched once."""
        if id(value) not in self._parts:
            text = repr(value)
            self._parts[id(value)] = _Part(value, text, blanks=list(dict.fromkeys(_BLANK.findall(text))))
        return self._parts[id(value)]
