"""The one error that bad input raises, and the phrases that its messages share."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

_MOST_CHOICES = 30  # that a message lists
# `argument` fences a name and its value with control characters, which repr() never lets through in a user's text.
_MENTION = re.compile("\x02(?P<name>[^\x02\x03\x1f]*)(\x1f(?P<value>[^\x02\x03]*))?\x03")
_NO_VALUE = object()


def argument(name: str, value: object = _NO_VALUE) -> str:
    """Mention an argument in an `InputError`: Python shows `drop_missing=True`, and a command `--drop-missing`."""
    if value is _NO_VALUE:
        return f"\x02{name}\x03"
    return f"\x02{name}\x1f{value!r}\x03"


class InputError(ValueError):
    """A config, file or argument cannot be used. The message is one line that says why."""

    def __init__(self, message: str) -> None:
        self._template = message
        super().__init__(self.with_flags({}))

    def with_flags(self, flags: Mapping[str, str]) -> str:
        """The message for a command line, where `flags` maps the names of arguments to their flags."""

        def shown(mention: re.Match[str]) -> str:
            name, value = mention["name"], mention["value"]
            if name not in flags:
                return name if value is None else f"{name}={value}"
            if value in (None, "True"):
                return flags[name]
            return f"{flags[name]} {value}"

        return _MENTION.sub(shown, self._template)


def require(holds: bool, name: str, value: object, expected: str) -> None:
    """Refuse the argument `name` unless `holds`."""
    if not holds:
        raise InputError(f"{argument(name, value)}: must be {expected}")


def suggest(word: str, choices: Iterable[str]) -> str:
    """Point to the choice nearest to a mistyped word, or list the choices."""
    known = list(choices)
    if nearest := get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    if len(known) > _MOST_CHOICES:
        known = [*known[:_MOST_CHOICES], "…"]
    return f"choose from {', '.join(known) or 'nothing'}"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
