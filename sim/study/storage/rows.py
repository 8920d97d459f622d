"""One estimator's results on one block, as they are stored."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sim.estimates import Details

Floats = NDArray[np.float64]
TroubleKind = Literal["raised", "crashed", "timed out", "not finite", "warned"]
_MOST_MESSAGES = 20  # of each kind, that are kept apart
IN_GENERATOR = "in the generator: "  # opens the message of a trouble that is not the estimator's
FATAL = ("crashed", "timed out")  # these cost a worker


class Trouble(NamedTuple):
    """The replications that failed with one message, or the times that one warning was given."""

    kind: TroubleKind
    message: str
    times: int
    first: int  # the first such replication


class Scored(NamedTuple):
    """The scores of some replications."""

    metrics: tuple[str, ...]
    table: Floats  # (metrics, replications); NaN where a replication failed
    details: Details | None = None  # behind standard scores
    has_failures: bool = False

    @property
    def raw(self) -> Floats:
        """The table and, below it, a row for each of the details."""
        if self.details is None:
            return self.table
        raw = np.empty((len(self.metrics) + len(self.details), self.table.shape[1]))
        raw[: len(self.metrics)] = self.table
        for row, detail in enumerate(self.details, start=len(self.metrics)):
            raw[row] = np.nan if detail is None else detail
        return raw


class HigherSums(NamedTuple):
    """Sums over a block's replications, for the measures that are not means.

    d is a replication's error less the block's mean error, and v is its squared standard error less `mean_variance`.
    Those with v are NaN for an estimator that gives no standard error.
    """

    ddd: float
    dddd: float
    mean_variance: float
    vv: float
    dv: float
    ddv: float

    @classmethod
    def of(cls, d: Floats, se: Floats | None) -> Self:
        """From the errors less their mean, and the standard errors."""
        dd = d * d
        if se is None:
            return cls(ddd=dd @ d, dddd=dd @ dd, mean_variance=np.nan, vv=np.nan, dv=np.nan, ddv=np.nan)  # type: ignore[arg-type]
        mean_variance = float(se @ se) / max(len(se), 1)
        v = se * se - mean_variance
        return cls(ddd=dd @ d, dddd=dd @ dd, mean_variance=mean_variance, vv=v @ v, dv=d @ v, ddv=dd @ v)  # type: ignore[arg-type]


class Row(NamedTuple):
    """Its numbers are float64, as bytes."""

    key: bytes  # a digest of the problem's config, the estimator's, the seed and the block's size
    needs: bytes  # the id of the `Link` to all else that it depends on
    number: int
    metrics: tuple[str, ...]
    successes: int
    moments: bytes  # each metric's mean, then each metric's sum of squared deviations
    higher: bytes  # the `HigherSums` of standard scores, or nothing
    troubles: tuple[Trouble, ...]
    seconds: float  # that the estimator took
    has_raw: bool
    raw: bytes | None = None  # `Scored.raw`; the store reads it only on request


class Sums(NamedTuple):
    """What a `Row` keeps of its replications' scores."""

    successes: int
    moments: bytes
    higher: bytes

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Over the replications that did not fail."""
        table, se = scored.table, None if scored.details is None else scored.details.se
        if not scored.metrics:
            return cls(successes=0, moments=b"", higher=b"")
        if scored.has_failures:
            failed = np.isnan(table[0])
            table = table[:, ~failed]
            se = None if se is None else se[~failed]
        successes = table.shape[1]
        means = table.sum(axis=1) / max(successes, 1)
        deviations = table - means[:, None]
        squares = (deviations * deviations).sum(axis=1)
        higher = b""
        if scored.details is not None:
            higher = np.array(HigherSums.of(deviations[scored.metrics.index("bias")], se)).tobytes()
        return cls(successes=successes, moments=means.tobytes() + squares.tobytes(), higher=higher)


def merged_troubles(each: Iterable[Trouble]) -> tuple[Trouble, ...]:
    """One entry for each message. Where messages hold numbers, and so all differ, the later ones are put together."""
    merged: dict[tuple[str, str], Trouble] = {}
    messages: Counter[str] = Counter()
    for trouble in each:
        if (trouble.kind, trouble.message) not in merged and messages[trouble.kind] >= _MOST_MESSAGES:
            trouble = trouble._replace(message="with other messages")
        if earlier := merged.get((trouble.kind, trouble.message)):
            trouble = earlier._replace(times=earlier.times + trouble.times)
        else:
            messages[trouble.kind] += 1
        merged[trouble.kind, trouble.message] = trouble
    return tuple(merged.values())
