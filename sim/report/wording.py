"""Numbers and sentences, as evidence and findings say them."""

import re
from collections.abc import Sequence
from math import floor, inf, log10

from sim.study.results.jackknife import Measured

# Any other first word may be a name or a symbol, whose case means something.
_OPENER = re.compile(r"(a|an|at|by|each|every|for|in|it|its|no|on|over|that|the|this|under|when|with|without)\s")
_NOISE = 1e-10  # an error that is this small a share of its value comes from floating point alone
_USUAL_DIGITS = 4
_MOST_DIGITS = 12


def sentence(text: str) -> str:
    """The text with a full stop, and with a capital unless it may begin with a name."""
    if _OPENER.match(text):
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def said(number: Measured | float, *, percent: bool = False, digits: int = _USUAL_DIGITS) -> str:
    """A number for a sentence, rounded at the first digit of its standard error.

    Args:
        number: A `Measured`, or a float, which counts as exact.
        percent: Show a share as a percentage.
        digits: The significant digits of a number that has no error. By default, 4.

    Returns:
        The value and, in brackets, its error.

    Example:
        >>> said(Measured.unpaired(0.9251, se=0.0019), percent=True), said(1 / 3)
        ('92.5% (± 0.2)', '0.3333')
    """
    scale, unit = (100, "%") if percent else (1, "")
    value = scale * float(number)
    error = scale * number.se if isinstance(number, Measured) else 0
    if not _NOISE * abs(value) < error < inf:
        if 10**digits <= abs(value) < 10**_MOST_DIGITS:
            digits = floor(log10(abs(value))) + 1  # rather than an exponent
        return _with_minus(f"{value:z,.{digits}g}{unit}")
    decimals = min(max(-floor(log10(error)), 0), _MOST_DIGITS)
    return _with_minus(f"{value:z,.{decimals}f}{unit} (± {error:,.{decimals}f})")


def digits_that_differ(value: float, bounds: Sequence[float]) -> int:
    """Enough significant digits that a value does not look like a bound which it only comes close to."""
    for digits in range(_USUAL_DIGITS, _MOST_DIGITS):
        if all(value == bound or f"{value:.{digits}g}" != f"{bound:.{digits}g}" for bound in bounds):
            return digits
    return _USUAL_DIGITS


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def tally(outcomes: Sequence[str]) -> str:
    """Verdicts counted, as in "3 hold and 1 is inconclusive"."""
    verbs = {"holds": ("holds", "hold"), "fails": ("fails", "fail")}
    verbs["inconclusive"] = ("is inconclusive", "are inconclusive")
    counts = []
    for outcome, (singular, plural) in verbs.items():
        if count := outcomes.count(outcome):
            counts.append(f"{count:,} {singular if count == 1 else plural}")
    return listed(counts)


def _with_minus(text: str) -> str:
    return re.sub("^-", "−", text)
