"""How estimators are named and drawn. A study's report hands over its own looks; nothing here knows a name."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

# A colour-blind-safe palette, after Okabe and Ito.
BLUE, ORANGE, GREEN, PINK, SKY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"
RED, GREY, BLACK, OLIVE, BROWN = "#D55E00", "#7F7F7F", "#000000", "#A89F1B", "#661100"
# The colours and markers for names without a look, in order. The last six are from Paul Tol's muted palette.
_MARKERS = {
    BLUE: "o", ORANGE: "^", GREEN: "D", PINK: "v", SKY: "P", RED: "X", GREY: "s", OLIVE: "p", BROWN: "x",
    "#332288": "<", "#44AA99": ">", "#AA4499": "h", "#117733": "*", "#DDCC77": "d", "#882255": "+",
}  # fmt: skip
_DASHES = ("-", ":", "-.", "--")


@dataclass(frozen=True)
class Latex:
    r"""A label that is LaTeX, and so goes into tables and figures as it is. All other text is escaped.

    Args:
        source: Text with its mathematics between dollar signs. A figure understands what matplotlib's mathtext does.

    Example:
        >>> import sim
        >>> print(sim.Latex(r"Bias of $\hat\beta$"))
        Bias of $\hat\beta$
    """

    source: str

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class Look:
    """How an estimator appears in a study's figures and tables.

    Args:
        label: The name to show.
        colour: Any of matplotlib's. Without one, it gets a colour that is not in use.
        marker: One of matplotlib's, such as "o".
        dashes: The style of its line, such as "--".

    Example:
        >>> from sim.report import Report
        >>> report = Report("Trimming", looks={"trimmed": Look("Trimmed mean", dashes="--")})
    """

    label: str | Latex
    colour: str | None = None
    marker: str | None = None
    dashes: str = "-"  # as matplotlib's linestyle


def with_colours(looks: Mapping[str, Look], names: Iterable[str]) -> dict[str, Look]:
    """The looks, with a colour for each of `names` that has none: while any is left, one that the others lack."""
    named = {name: looks.get(name, Look(name)) for name in names}
    taken = [look.colour for look in named.values() if look.colour is not None]
    free = [colour for colour in _MARKERS if colour not in taken]
    turns = count(0 if free else len(taken))
    free = free or list(_MARKERS)
    for name, look in named.items():
        if look.colour is None:
            lap, place = divmod(next(turns), len(free))  # once the colours run out, the dashes change
            dashes = look.dashes if lap == 0 else _DASHES[lap % len(_DASHES)]
            named[name] = Look(look.label, free[place], look.marker or _MARKERS[free[place]], dashes)
    return {**looks, **named}


def as_saved(looks: Mapping[str, Look]) -> dict[str, Any]:
    """The looks, ready for JSON."""
    return {name: asdict(look) for name, look in looks.items()}


def from_saved(saved: Mapping[str, Any]) -> dict[str, Look]:
    """The looks that `as_saved` was given."""
    looks = {name: Look(**fields) for name, fields in saved.items()}
    marked = {name: Latex(**fields["label"]) for name, fields in saved.items() if isinstance(fields["label"], dict)}
    return looks | {name: replace(looks[name], label=text) for name, text in marked.items()}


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
    """What to call an estimator, in a figure, table or claim of the report that is being written.

    Args:
        name: The estimator's name in the study.

    Returns:
        The label of its `Look`, or its name if it has none.

    Example:
        >>> label("trimmed")
        'trimmed'
    """
    look = looks_in_use().get(name)
    return name if look is None else str(look.label)
