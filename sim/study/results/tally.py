"""One estimator's stored blocks in one cell, and the sums that are pooled from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sim.errors import InputError
from sim.estimates import Details
from sim.study.storage.rows import Floats, HigherSums, Row, Scored, Sums, Trouble, merged_troubles
from sim.study.storage.store import Store

_CHUNK = 100_000  # replications whose raw scores are in memory at once


class Missing(InputError, LookupError):
    """The run lacks a cell, an estimator or a metric that was asked for."""


class Number(NamedTuple):
    """A measured value, and its Monte-Carlo standard error."""

    value: float
    mcse: float


class Moments(NamedTuple):
    """Means over all replications. d is an error less the mean error, and v a squared standard error less its mean."""

    replications: int
    dd: float
    dddd: float
    mean_variance: float
    vv: float
    ddv: float


class RawScores(NamedTuple):
    """Where a tally's single replications are."""

    read: Callable[[list[int]], Floats]  # from blocks' numbers to (columns, blocks, replications in a block)
    numbers: frozenset[int]  # the blocks that can be read

    @classmethod
    def held(cls, numbers: Sequence[int], scores: Floats) -> Self:
        """Scores in memory, of the shape that `read` gives for these blocks."""
        return cls(_HeldScores({number: place for place, number in enumerate(numbers)}, scores), frozenset(numbers))


@dataclass(frozen=True)
class Tally:
    """Blocks in which every replication failed have a count of 0."""

    metrics: tuple[str, ...]
    block: int  # replications in each
    numbers: NDArray[Any]  # (blocks,)
    counts: NDArray[Any]  # (blocks,): replications that did not fail
    means: Floats  # (blocks, metrics)
    squares: Floats  # (blocks, metrics): sums of squared deviations
    higher: Floats | None = None  # (blocks, fields of HigherSums), for standard scores
    troubles: tuple[Trouble, ...] = ()
    seconds: float = np.nan  # that the estimator took
    raw_scores: RawScores | None = None
    shared_design: bool = False  # whether a block's replications depend on each other, so that errors go by blocks
    recorded: Mapping[str, Number] = field(default_factory=dict)  # of a loaded run: its rows of the summary

    @classmethod
    def of(cls, rows: Sequence[Row], estimator: str, block: int, store: Store) -> Self:
        """From an estimator's rows, in order."""
        metrics, *others = dict.fromkeys(row.metrics for row in rows if row.metrics) or [()]
        if others:
            raise InputError(f"{estimator} was scored on {metrics} in one block and {others[0]} in another")
        moments = _stacked([row.moments for row in rows], 2 * len(metrics))
        is_standard = any(row.higher for row in rows)
        columns = len(metrics) + (len(Details._fields) if is_standard else 0)
        needs = {row.number: row.needs for row in rows if row.has_raw}
        return cls(
            metrics=metrics,
            block=block,
            numbers=np.array([row.number for row in rows]),
            counts=np.array([row.successes for row in rows]),
            means=moments[:, : len(metrics)],
            squares=moments[:, len(metrics) :],
            higher=_stacked([row.higher for row in rows], len(HigherSums._fields)) if is_standard else None,
            troubles=merged_troubles(trouble for row in rows for trouble in row.troubles),
            seconds=sum(row.seconds for row in rows),
            raw_scores=RawScores(_StoredScores(store, rows[0].key, needs, columns, block), frozenset(needs)),
        )

    @classmethod
    def of_scores(cls, metrics: tuple[str, ...], numbers: Sequence[int], scores: Floats) -> Self:
        """From single replications, of shape (columns, blocks, replications in a block). Those that failed are NaN."""
        is_standard = len(scores) > len(metrics)
        sums = []
        for block in scores.swapaxes(0, 1):
            table, details = np.split(block, [len(metrics)])
            scored = Scored(metrics, table, Details(*details) if is_standard else None, bool(np.isnan(table[0]).any()))
            sums.append(Sums.of(scored))
        moments = _stacked([each.moments for each in sums], 2 * len(metrics))
        return cls(
            metrics=metrics,
            block=scores.shape[2],
            numbers=np.array(numbers),
            counts=np.array([each.successes for each in sums]),
            means=moments[:, : len(metrics)],
            squares=moments[:, len(metrics) :],
            higher=_stacked([each.higher for each in sums], len(HigherSums._fields)) if is_standard else None,
            raw_scores=RawScores.held(numbers, scores),
        )

    @cached_property
    def count(self) -> int:
        """The replications that did not fail."""
        return int(self.counts.sum())

    @property
    def replications(self) -> int:
        """The replications that were tried."""
        return len(self.numbers) * self.block

    def of_blocks(self, kept: NDArray[np.bool_]) -> Self:
        """The same for some of its blocks."""
        higher = None if self.higher is None else self.higher[kept]
        sums = {name: getattr(self, name)[kept] for name in ("numbers", "counts", "means", "squares")}
        return replace(self, higher=higher, recorded={}, **sums)

    @cached_property
    def _pooled(self) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            mean = (self.counts[:, None] * self.means).sum(axis=0) / self.count
            if self.shared_design:
                blocks = np.count_nonzero(self.counts)
                between = ((self.counts[:, None] * (self.means - mean)) ** 2).sum(axis=0)
                return mean, np.sqrt(between * (blocks / (blocks - 1) if blocks > 1 else np.nan)) / self.count
            squares = (self.squares + self.counts[:, None] * (self.means - mean) ** 2).sum(axis=0)
            return mean, np.sqrt(squares / (self.count * (self.count - 1.0)))

    def mean(self, metric: str) -> Number:
        """The mean of a score."""
        means, errors = self._pooled
        place = self.metrics.index(metric)
        return Number(float(means[place]), float(errors[place]))

    @cached_property
    def moments(self) -> Moments:
        """For standard scores: each block's sums, moved from its own means to those of all blocks."""
        assert self.higher is not None
        used, place = self.counts > 0, self.metrics.index("bias")
        counts, dd = self.counts[used], self.squares[used, place]
        sums = HigherSums(*self.higher[used].T)
        total = np.float64(self.count)
        with np.errstate(all="ignore"):
            mean_variance = (counts * sums.mean_variance).sum() / total
            d_gap = self.means[used, place] - self.mean("bias").value
            v_gap = sums.mean_variance - mean_variance
            all_dd = dd + counts * d_gap**2
            all_dddd = sums.dddd + 4 * d_gap * sums.ddd + 6 * d_gap**2 * dd + counts * d_gap**4
            all_vv = sums.vv + counts * v_gap**2
            all_ddv = sums.ddv + 2 * d_gap * sums.dv + v_gap * all_dd
            return Moments(
                replications=self.count,
                dd=all_dd.sum() / total,
                dddd=all_dddd.sum() / total,
                mean_variance=mean_variance,
                vv=all_vv.sum() / total,
                ddv=all_ddv.sum() / total,
            )

    @property
    def columns(self) -> tuple[str, ...]:
        """Of the raw scores: the metrics, and what standard scores were made from."""
        return self.metrics if self.higher is None else (*self.metrics, *Details._fields)

    @property
    def has_raw(self) -> bool:
        """Whether every replication's scores are kept."""
        return self.raw_scores is not None and self.raw_scores.numbers.issuperset(self.numbers.tolist())

    def single_scores(self) -> RawScores:
        """Those that are kept, which may be none."""
        return self.raw_scores or RawScores.held([], np.empty((len(self.columns), 0, self.block)))

    def raw_chunks(self) -> Iterator[tuple[NDArray[Any], Floats]]:
        """A few blocks at a time: the replications' numbers, and their `columns`. Those that failed are NaN."""
        if self.raw_scores is None or not self.has_raw:
            raise Missing("the run has not kept its single replications; repeat it with raw=True, or --raw")
        step = max(1, _CHUNK // self.block)
        for start in range(0, len(self.numbers), step):
            numbers = self.numbers[start : start + step]
            replications = np.add.outer(numbers * self.block, np.arange(self.block)).ravel()
            yield replications, self.raw_scores.read(numbers.tolist()).reshape(len(self.columns), len(replications))

    def successes(self, *columns: str) -> Iterator[Floats]:
        """A few blocks at a time: these columns of the replications that did not fail."""
        places = [self.columns.index(column) for column in columns]
        for _, chunk in self.raw_chunks():
            yield chunk[places][:, ~np.isnan(chunk[0])]


def _stacked(rows: Sequence[bytes], width: int) -> Floats:
    """A block without any scores has no numbers, and gets zeros."""
    zeros = bytes(8 * width)
    return np.frombuffer(b"".join(row or zeros for row in rows)).reshape(len(rows), width)


@dataclass(frozen=True)
class _HeldScores:
    places: dict[int, int]  # by the block's number
    scores: Floats

    def __call__(self, numbers: Sequence[int]) -> Floats:
        return self.scores[:, [self.places[number] for number in numbers]]


@dataclass(frozen=True)
class _StoredScores:
    store: Store
    key: bytes
    needs: dict[int, bytes]  # by the block's number
    columns: int
    block: int

    def __call__(self, numbers: Sequence[int]) -> Floats:
        found = {
            needs: self.store.raw(self.key, needs, min(numbers), max(numbers))
            for needs in {self.needs[number] for number in numbers}
        }
        try:
            stored = [found[self.needs[number]][number] for number in numbers]
        except KeyError as error:
            raise Missing("the store no longer has this run's replications; run the study again") from error
        failed = np.full(self.columns * self.block, np.nan).tobytes()
        scores = np.frombuffer(b"".join(each or failed for each in stored))
        return scores.reshape(len(numbers), self.columns, self.block).swapaxes(0, 1)
