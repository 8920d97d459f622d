"""The API reference as Markdown. Most functions here yield paragraphs."""

import re

import griffe

from tests.manual.reference.examples import standing_alone
from tests.manual.reference.names import (
    CONTENTS,
    PAGE_OF,
    arguments,
    find,
    is_called,
    listed_base,
    members,
    sections,
    short_names,
)
from tests.support import ROOT

NOTICE = "<!-- Written from the docstrings by `python -m tests.manual.reference`. Edit those, not this page. -->"
INTRODUCTION = """\
Every public name of the package `sim`, grouped by task. `help(sim.simulate)` shows the same text in Python, and the
[glossary](glossary.md) defines the terms. Each example can be pasted into Python as it is.

A study's YAML file names a class or a function by `_target_`, with its arguments beside it, as in
`{_target_: sim.ate.Pessimistic, z: 2}`. In the signatures, `Array` is a numpy array. An array's shape is written as a
list of its axes, such as (replications, rows)."""
LONGEST_SIGNATURE = 100  # characters, beyond which each argument gets a line
STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def link(name):
    """Where a name is described, from the folder of the reference's pages."""
    return f"{PAGE_OF[name]}.md#{name.lower().replace('.', '')}"


def prose(text):
    """A docstring's text as Markdown, with links to the classes, full names and pages that it mentions."""

    def marked_up(match):
        name = match["code"] or ""
        if name[:1].isupper():  # a word in lower case may just as well be an argument
            name = short_names().get(name)
        if name in PAGE_OF:
            return f"[{match[0]}]({link(name)})"
        if match["page"]:
            return f"[{match[0]}](../{match['page']})"
        return f"\\{match[0]}" if match["sign"] else match[0]

    return re.sub(r"`(?P<code>[^`]+)`|docs/(?P<page>[\w/-]+\.md)|(?P<sign>[*<$~])", marked_up, text)


def one_line(text):
    return prose(" ".join(text.split()))


def call_parts(item, *, annotated):
    """The arguments of a call, as the source spells them."""
    needs_star = True
    for parameter in arguments(item):
        stars = STARS.get(parameter.kind, "")
        is_keyword_only = parameter.kind is griffe.ParameterKind.keyword_only
        if is_keyword_only and needs_star:
            yield "*"
        if is_keyword_only or stars:
            needs_star = False
        part = f"{stars}{parameter.name}: {parameter.annotation}" if annotated else f"{stars}{parameter.name}"
        if parameter.default is not None and not stars:
            part += f" = {parameter.default}" if annotated else f"={parameter.default}"
        yield part


def signature(name, item):
    parts = list(call_parts(item, annotated=True))
    if (base := listed_base(item)) and arguments(find(base)):
        parts.append("...")
    returns = f" -> {item.returns}" if item.is_function else ""
    call = f"{name}({', '.join(parts)}){returns}"
    if len(call) > LONGEST_SIGNATURE:
        call = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){returns}"])
    return f"```py\n{call}\n```"


def description(item):
    for section in sections(item):
        match section.kind.value:
            case "text":
                yield prose(section.value)
            case "parameters" | "attributes" as kind:
                yield "**Arguments**" if kind == "parameters" else "**Fields**"
                yield "\n".join(f"- `{each.name}`: {one_line(each.description)}" for each in section.value)
            case "returns":  # griffe would take the words before a colon for a name
                text = item.docstring.value.split("Returns:\n")[1].split("\n\n")[0]
                yield f"**Returns:** {one_line(text)}"
            case "raises":
                for each in section.value:
                    yield one_line(f"Raises `{each.annotation}`: {each.description}")
            case "admonition" if section.title == "Example":
                yield f"```pycon\n{standing_alone(section.value.contents)}\n```"
            case _:
                raise ValueError(f"{item.path} has a section that the reference cannot show: {section.title}")


def methods(item):
    """A class's members: a list of those that a few sentences describe, and then an entry for each of the others."""
    brief = [member for member in members(item) if len(sections(member)) == 1]
    lines = []
    for member in brief:
        call = f"({', '.join(call_parts(member, annotated=False))})" if member.is_function else ""
        lines.append(f"- `{member.name}{call}`: {one_line(member.docstring.value)}")
    if lines:
        yield "**Properties and methods**"
        yield "\n".join(lines)
    for member in members(item):
        if member not in brief:
            yield f"#### `{item.name}.{member.name}`"
            if member.is_function:
                yield signature(f"{item.name}.{member.name}", member)
            yield from description(member)


def entry(name):
    item = find(name)
    yield f"### `{name}`"
    if is_called(name):
        yield signature(name, item)
    yield from description(item)
    yield from (f"It is also named `{other}`." for other, same in CONTENTS["synonyms"].items() if same == name)
    if (base := listed_base(item)) and f"`{find(base).name}`" not in item.docstring.value:
        yield f"It extends [`{find(base).name}`]({link(base)})."
    if item.is_class:
        yield from methods(item)


def contents(about, folder=""):
    """A list of one page's names, by section."""
    return "\n".join(
        f"- {title}: " + ", ".join(f"[`{find(name).name}`]({folder}{link(name)})" for name in names)
        for title, names in about["sections"].items()
    )


def page(about):
    yield f"# {about['title']}"
    yield f"{about['about']} See also {about['guides']}. The [API reference](../reference.md) lists the other tasks."
    yield contents(about)
    for title, names in about["sections"].items():
        yield f"## {title}"
        for name in names:
            yield from entry(name)


def index():
    yield "# API reference"
    yield INTRODUCTION
    for file, about in CONTENTS["pages"].items():
        yield f"## [{about['title']}](reference/{file}.md)"
        yield about["about"]
        yield contents(about, folder="reference/")


def pages():
    """The text of each page, by its path."""
    docs = ROOT / "docs"
    parts = {docs / "reference" / f"{file}.md": page(about) for file, about in CONTENTS["pages"].items()}
    parts[docs / "reference.md"] = index()
    return {path: "\n\n".join([NOTICE, *paragraphs]) + "\n" for path, paragraphs in parts.items()}
