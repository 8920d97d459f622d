"""Refuse a config whose aliases or interpolations multiply, before anything tries to write them out.

Ten lines, each of which mentions the one before nine times, stand for billions of values. Counting them is quick,
since each part is counted once.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from sim.errors import InputError

MOST_REPEATS = 100_000  # values that aliases, or interpolations, may add to those that are written out
_REFERENCE = re.compile(r"\$\{\s*(?:[\w.]+:\s*['\"]?)?(?P<dots>\.*)(?P<key>[\w.\[\]-]+)")
_Place = tuple[str, ...]  # the keys that lead to a value from the config's root


def refuse_runaway_aliases(path: Path) -> None:
    """Refuse a YAML file whose aliases (`*name`) repeat too many values."""
    if b"*" not in path.read_bytes():
        return
    with path.open("rb") as file:
        root = yaml.compose(file, yaml.SafeLoader)
    sizes: dict[int, float] = {}

    def size(node: Any) -> float:
        if id(node) not in sizes:
            sizes[id(node)] = float("inf")  # stays so only for a node that contains itself
            match node:
                case yaml.MappingNode(value=pairs):
                    children = [child for pair in pairs for child in pair]
                case yaml.SequenceNode(value=items):
                    children = items
                case _:
                    children = []
            sizes[id(node)] = 1 + sum(map(size, children))
        return sizes[id(node)]

    if size(root) - len(sizes) > MOST_REPEATS:
        raise InputError(f"{path.name}: its aliases repeat more than {MOST_REPEATS:,} values; nest fewer of them")


def refuse_runaway_interpolations(config: dict[str, Any]) -> None:
    """Refuse a config whose interpolations (`${key}`) repeat too many values."""
    sizes: dict[_Place, int] = {}

    def size(place: _Place, value: Any) -> int:
        if place not in sizes:
            sizes[place] = 1  # OmegaConf itself refuses a circle
            parts = [((*place, key), child) for key, child in _children(value).items()]
            if isinstance(value, str):
                parts = [_referred(config, place, found) for found in _REFERENCE.finditer(value)]
            sizes[place] = 1 + sum(size(*part) for part in parts)
        return sizes[place]

    if size((), config) - len(sizes) > MOST_REPEATS:
        raise InputError(f"the config's interpolations repeat more than {MOST_REPEATS:,} values; nest fewer of them")


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {str(key): child for key, child in value.items()}
    if isinstance(value, list):
        return {str(index): child for index, child in enumerate(value)}
    return {}


def _referred(config: dict[str, Any], origin: _Place, reference: re.Match[str]) -> tuple[_Place, Any]:
    """The place and value that an interpolation at `origin` names, as far as its keys can be followed."""
    levels_up = len(reference["dots"])
    start = origin[:-levels_up] if levels_up else ()
    place: _Place = ()
    value: Any = config
    for key in (*start, *re.findall(r"[\w-]+", reference["key"])):
        children = _children(value)
        if key not in children:
            break
        place, value = (*place, key), children[key]
    return place, value
