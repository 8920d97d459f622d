"""Read one override, such as `problem.n=10,20`, in Hydra's grammar."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, isfinite
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, QuotedString, RangeSweep

from sim.errors import InputError
from sim.study.loading.config import blaming
from sim.study.model import MOST_CELLS


@dataclass(frozen=True)
class Override:
    """A change to one key."""

    key: str
    values: tuple[Any, ...]  # several make an axis; none deletes the key
    adds: bool = False  # written with +, so the key may be new


def parse_override(text: str) -> Override:
    """The override that a word of the command line, or a line of a file's sweep, stands for."""
    with blaming(f"cannot read the override {text!r} (expected KEY=VALUE)"):
        parsed = OverridesParser.create().parse_override(text)
    if parsed.is_delete():
        return Override(parsed.key_or_group, ())
    value: object = parsed.value()
    match value:
        case RangeSweep():
            values = _range(value, text)
        case ChoiceSweep():
            values = list(parsed.sweep_iterator(_unquoted))
        case _ if parsed.is_sweep_override():
            raise InputError(f"{text}: a sweep is a list of values or range(start, stop, step)")
        case _:
            values = [value]
    if not values:
        raise InputError(f"{text} has no values")
    return Override(parsed.key_or_group, tuple(values), adds=parsed.is_add() or parsed.is_force_add())


def _range(sweep: RangeSweep, text: str) -> list[Any]:
    """A range's values, in exact arithmetic on the decimals as typed: -0.3 + 3 × 0.1 is 0."""
    numbers: tuple[Any, ...] = (sweep.start, sweep.stop, sweep.step)
    too_many = InputError(f"{text} has more values than the limit of {MOST_CELLS:,} cells")
    if sweep.step == 0 or not all(map(isfinite, numbers)):
        raise too_many
    start, stop, step = (Fraction(str(number)) for number in numbers)
    count = ceil((stop - start) / step)
    if count > MOST_CELLS:
        raise too_many
    kind = int if all(isinstance(number, int) for number in numbers) else float
    return [kind(start + index * step) for index in range(count)]


def _unquoted(value: Any) -> Any:
    match value:
        case QuotedString():
            return value.text
        case dict():
            return {key: _unquoted(item) for key, item in value.items()}
        case list():
            return [_unquoted(item) for item in value]
    return value
