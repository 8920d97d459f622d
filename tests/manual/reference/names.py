"""The names that contents.yaml lists, and what the source says of each.

The source is parsed and not imported, so the reference is the same on every version of Python.
"""

from functools import cache
from pathlib import Path

import griffe
import yaml

from tests.support import ROOT

CONTENTS = yaml.safe_load(Path(__file__).with_name("contents.yaml").read_text("utf-8"))
PAGE_OF = {
    name: page for page, about in CONTENTS["pages"].items() for names in about["sections"].values() for name in names
}


@cache
def package():
    return griffe.load("sim", search_paths=[ROOT], docstring_parser="google", allow_inspection=False)


def resolved(item):
    """The definition behind an imported or inherited name."""
    return item.final_target if item.is_alias else item


@cache
def find(name):
    """The class, function or constant that a public name stands for."""
    found = package()
    for part in name.split(".")[1:]:
        found = resolved(found[part])
    return found


@cache
def short_names():
    """Each name by its last part, unless another name shares that."""
    last_parts = [find(name).name for name in PAGE_OF]
    return {last: name for last, name in zip(last_parts, PAGE_OF, strict=True) if last_parts.count(last) == 1}


@cache
def sections(item):
    """The parts of a docstring: its text, "Args", "Returns" and so on."""
    return item.docstring.parse(warnings=False)


def has_section(item, kind):
    return any(section.kind.value == kind for section in sections(item))


def is_called(name):
    """Whether users call this, and so need its signature."""
    item = find(name)
    return not (item.is_attribute or name in CONTENTS["handed_out"] or has_section(item, "attributes"))


def listed_base(item):
    """The name of the nearest base class that has an entry of its own, or None."""
    names = {find(name).path: name for name in PAGE_OF}
    bases = item.mro() if item.is_class else []
    return next((names[base.path] for base in bases if base.path in names), None)


def _is_left_out(item, name):
    """Whether a class's member or argument is private, internal, or described in the entry of its base."""
    if not item.is_class:
        return False
    internal = CONTENTS["internal"]["every class"] + CONTENTS["internal"].get(item.name, [])
    base = listed_base(item)
    return name.startswith("_") or name in internal or (base is not None and name in find(base).all_members)


def arguments(item):
    """The parameters of a function, or those that make an instance of a class."""
    parameters = [parameter for parameter in item.parameters if parameter.name not in ("self", "cls")]
    return [parameter for parameter in parameters if not _is_left_out(item, parameter.name)]


def members(item):
    """A class's methods and properties, in alphabetical order."""
    shown = [resolved(member) for name, member in sorted(item.all_members.items()) if not _is_left_out(item, name)]
    return [member for member in shown if member.is_function or "property" in member.labels]
