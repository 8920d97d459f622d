"""The one error that bad input raises, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A config, file or argument cannot be used. The message is one line that says why."""


def require(holds: bool, name: str, value: object, expected: str) -> None:
    """Refuse `value` unless `holds`."""
    if not holds:
        raise InputError(f"{name}={value!r}: must be {expected}")


def suggest(word: str, choices: Iterable[str]) -> str:
    """Point to the choice nearest to a mistyped word, or list the choices."""
    known = list(choices)
    if nearest := get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(known[:30]) or 'nothing'}{', …' if len(known) > 30 else ''}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
