"""Exact balls in one dimension: sorted contexts, prefix sums, and branch and bound on the count.

The k rows nearest to a target are a window of the sorted rows. Between two counts, no width is below
the bias at the smaller plus the penalty at the larger, so most ranges of counts need no look.

Indices are cast to unsigned, which spares numba's test for a negative index. Where a comparison is added
or multiplied, it replaces a branch that the processor could not predict.
"""

from typing import NamedTuple

import numpy as np

from sim.arrays import Array, inlined, kernel
from sim.policy.search.balls import Balls

_WALK = 32  # a range of counts this short is cheaper to walk than to split
_MOST_PENDING = 128  # ranges; each halving leaves at most one more
_MOST_MOVES = 8  # for each row, before a full sort is cheaper than insertion

# A range of counts, with where the windows at its two ends start, and the bias at its lower end.
_RANGE = np.dtype(
    [("few", np.int64), ("many", np.int64), ("few_start", np.int64), ("many_start", np.int64), ("bias", np.float64)]
)


class Line:
    """A `Search` in one dimension."""

    def __init__(self, contexts: Array, rewards: Array) -> None:
        values = contexts[:, 0]
        self.size = len(rewards)
        # Sums start from a logged reward: that avoids cancellation and keeps whole numbers exact.
        self.offset = rewards[0]
        self.order = _rough_order(values)
        self.points, self.sums, is_sorted = _gather(values, rewards, (self.order,), self.offset)
        if not is_sorted:
            self.order = np.argsort(values)
            self.points, self.sums, _ = _gather(values, rewards, (self.order,), self.offset)

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Balls:
        """The smallest balls that minimise width = lipschitz · radius^beta + penalty[rows]."""
        order = np.argsort(targets[:, 0])  # then each target's count is a good guess at the next one's
        radii = np.empty(len(targets))
        radii[order] = _best_radii(self.points, targets[order, 0], penalty, lipschitz, beta)
        return self.within(targets, radii)

    def within(self, targets: Array, radii: Array) -> Balls:
        """The balls of the given radii."""
        start, stop = _spans(self.points, targets[:, 0], radii)
        rows = stop - start
        return Balls(radius=radii, rows=rows, total=self.sums[stop] - self.sums[start] + rows * self.offset)

    def totals(self, sums: Array, targets: Array, radii: Array) -> Array:
        """The totals (draws, targets) of other rewards in given balls, from running `sums` (draws, rows + 1)."""
        start, stop = _spans(self.points, targets[:, 0], radii)
        return np.asarray(sums[:, stop] - sums[:, start])


def _rough_order(values: Array) -> Array:
    """An argsort that ignores the values' last bits.

    They carry the index instead, since a plain sort is three times as fast as an argsort.
    """
    index_bits = (1 << len(values).bit_length()) - 1
    order = values.view(np.int64) & ~index_bits
    order |= np.arange(len(values))
    order.view(np.float64).sort()
    order &= index_bits
    return order


@kernel
def _gather(values: Array, rewards: Array, mended: tuple[Array], offset: float) -> tuple[Array, Array, bool]:
    """Sorted values, prefix sums, and whether they are ready.

    Insertion mends the order in `mended`, which the tuple keeps writable, unless that takes long.
    """
    (order,) = mended
    points, sums = np.empty(len(order)), np.empty(len(order) + 1)
    for row, source in enumerate(order):
        points[row] = values[np.uint64(source)]
        sums[row + 1] = rewards[np.uint64(source)] - offset
    moves = 0
    for row in range(1, len(order)):
        while row and points[row] < points[row - 1]:
            points[row], points[row - 1] = points[row - 1], points[row]
            sums[row + 1], sums[row] = sums[row], sums[row + 1]
            order[row], order[row - 1] = order[row - 1], order[row]
            row -= 1
            moves += 1
        if moves > _MOST_MOVES * len(order):
            return points, sums, False
    sums[0] = total = 0.0
    for row in range(1, len(sums)):
        total += sums[row]
        sums[row] = total
    return points, sums, True


class _Ball(NamedTuple):
    width: float
    rows: int
    radius: float


@inlined
def _narrower(best: _Ball, width: float, rows: int, radius: float) -> _Ball:
    """The narrower of the best ball and another. In a tie, the smaller."""
    if width <= best.width and (width < best.width or rows < best.rows):
        return _Ball(width, rows, radius)
    return best


@inlined
def _bias(radius: float, lipschitz: float, beta: float) -> float:
    if beta == 1.0:
        return lipschitz * radius
    return lipschitz * float(np.sqrt(radius) if beta == 0.5 else radius**beta)


@inlined
def _window(points: Array, x: float, count: int, low: int, high: int) -> tuple[int, float]:
    """Where the `count` rows nearest to x start, known to be in [low, high], and their radius."""
    while low < high:
        middle = (low + high) >> 1
        starts_later = x - points[np.uint64(middle)] > points[np.uint64(middle + count)] - x
        low += starts_later * (middle + 1 - low)
        high = middle + starts_later * (high - middle)
    return low, max(x - points[low], points[low + count - 1] - x)


@kernel
def _best_radii(points: Array, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Array:
    size = len(points)
    radii = np.empty(len(targets))
    ranges = np.empty(_MOST_PENDING, _RANGE)
    guess = (size + 1) // 2
    for target, x in enumerate(targets):
        nearest_row, radius = _window(points, x, 1, 0, size - 1)
        whole = ranges[0]
        whole.few, whole.few_start = 1, nearest_row
        whole.many, whole.many_start = size, 0
        whole.bias = _bias(radius, lipschitz, beta)
        pending = 1
        best = _Ball(whole.bias + penalty[1], 1, radius)
        for count in (size, guess):  # a good first bound prunes most ranges
            _, radius = _window(points, x, count, 0, size - count)
            best = _narrower(best, _bias(radius, lipschitz, beta) + penalty[count], count, radius)

        while pending:
            pending -= 1
            taken = ranges[pending]
            few, few_start = taken.few, taken.few_start
            many, many_start = taken.many, taken.many_start
            least_bias = taken.bias
            # Halve a long range: go on with its upper half, and keep the lower one if it has a chance.
            while many - few > _WALK and least_bias + penalty[many - 1] <= best.width:
                count = (few + many) >> 1
                # The three windows are nested, which bounds the middle one's start.
                earliest = max(many_start, few_start - (count - few))
                latest = min(few_start, many_start + (many - count))
                start, radius = _window(points, x, count, min(earliest, latest), latest)
                bias = _bias(radius, lipschitz, beta)
                best = _narrower(best, bias + penalty[count], count, radius)
                lower = ranges[pending]
                lower.few, lower.few_start = few, few_start
                lower.many, lower.many_start = count, start
                lower.bias = least_bias
                pending += least_bias + penalty[count - 1] <= best.width
                few, few_start, least_bias = count, start, bias

            # Walk a short one in from both ends at once: each step waits on its last, but not on the other's.
            left, right = few_start - 1, few_start + few  # the rows just outside the small window
            first, last = many_start, many_start + many - 1  # the ends of the large one
            to_first = x - points[np.uint64(first)]
            to_last = points[np.uint64(last)] - x
            while many - few > 1 and least_bias + penalty[np.uint64(many - 1)] <= best.width:
                # The small window gains the nearer row.
                to_left = x - points[np.uint64(left)] if left >= 0 else np.inf
                to_right = points[np.uint64(right)] - x if right < size else np.inf
                left -= to_left <= to_right
                right += to_left > to_right
                few += 1
                # The large one loses the farther.
                first += to_first > to_last
                last -= to_first <= to_last
                many -= 1
                to_first = x - points[np.uint64(first)]
                to_last = points[np.uint64(last)] - x
                inner, outer = min(to_left, to_right), max(to_first, to_last)
                least_bias = _bias(inner, lipschitz, beta)
                best = _narrower(best, least_bias + penalty[np.uint64(few)], few, inner)
                best = _narrower(best, _bias(outer, lipschitz, beta) + penalty[np.uint64(many)], many, outer)
        radii[target] = best.radius
        guess = best.rows
    return radii


@inlined
def _rows_before(points: Array, x: float, offset: float, inclusive: bool) -> int:
    """Bisect on the distance itself: x + offset may round past a row on the ball's edge."""
    low, high = 0, len(points)
    while low < high:
        middle = (low + high) >> 1
        gap = points[middle] - x
        is_before = gap <= offset if inclusive else gap < offset
        low, high = (middle + 1, high) if is_before else (low, middle)
    return low


@kernel
def _spans(points: Array, targets: Array, radii: Array) -> tuple[Array, Array]:
    """Where each ball's rows start and stop."""
    starts, stops = np.empty(len(targets), np.int64), np.empty(len(targets), np.int64)
    for target, x in enumerate(targets):
        starts[target] = _rows_before(points, x, -radii[target], False)
        stops[target] = _rows_before(points, x, radii[target], True)
    return starts, stops
