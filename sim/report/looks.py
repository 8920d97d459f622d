"""How estimators are named and drawn. A study's report hands over its own looks; nothing here knows a name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# A colour-blind-safe palette, after Okabe and Ito.
BLUE, ORANGE, GREEN, PINK, SKY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"
RED, GREY, BLACK, OLIVE, BROWN = "#D55E00", "#7F7F7F", "#000000", "#A89F1B", "#661100"


@dataclass(frozen=True)
class Look:
    """An estimator's name in figures and tables, and its line. Without a colour, it gets one that is not in use."""

    label: str
    colour: str | None = None
    marker: str | None = None
    dashes: str = "-"  # as matplotlib's linestyle


_IN_USE: ContextVar[Mapping[str, Look]] = ContextVar("looks")


@contextmanager
def using_looks(looks: Mapping[str, Look]) -> Iterator[None]:
    """Make `label` and `Plot` use these looks."""
    token = _IN_USE.set(looks)
    try:
        yield
    finally:
        _IN_USE.reset(token)


def looks_in_use() -> Mapping[str, Look]:
    """The looks of the study that is being drawn."""
    return _IN_USE.get({})


def label(name: str) -> str:
    """What the study that is being drawn calls an estimator: by default, its name."""
    look = looks_in_use().get(name)
    return name if look is None else look.label
