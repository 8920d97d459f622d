"""Exact balls in one dimension: sorted contexts, prefix sums, and branch and bound on the count."""

import numpy as np

from sim.arrays import Array, inlined, kernel

_WALK = 32  # a range of counts this short is cheaper to walk than to split


class Line:
    """One arm's rows, sorted."""

    def __init__(self, contexts: Array, rewards: Array) -> None:
        values, self.size = contexts[:, 0], len(rewards)
        # Sums start from a logged reward: that avoids cancellation and keeps whole numbers exact.
        self.offset = rewards[0]
        self.points, self.sums, done = _gather(values, rewards, _rough_order(values), self.offset)
        if not done:
            self.points, self.sums, _ = _gather(values, rewards, np.argsort(values), self.offset)

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
        """The least h that minimises lipschitz · h^beta + penalty[N(h)], with N(h) and the reward sum."""
        order, radii = np.argsort(targets[:, 0]), np.empty(len(targets))
        radii[order] = _best_radii(self.points, targets[order, 0], penalty, lipschitz, beta)
        return radii, *self.balls(targets, radii)

    def balls(self, targets: Array, radii: Array) -> tuple[Array, Array]:
        """The number of rows within each radius, and the sum of their rewards."""
        start, stop = _spans(self.points, targets[:, 0], radii)
        return stop - start, self.sums[stop] - self.sums[start] + (stop - start) * self.offset


def _rough_order(values: Array) -> Array:
    """An argsort that ignores the values' last bits.

    They carry the index instead, since a plain sort is three times as fast as an argsort.
    """
    mask = (1 << len(values).bit_length()) - 1
    order = values.view(np.int64) & ~mask
    order |= np.arange(len(values))
    order.view(np.float64).sort()
    order &= mask
    return order


@kernel
def _gather(values: Array, rewards: Array, order: Array, offset: float) -> tuple[Array, Array, bool]:
    """Sorted values and prefix sums. Insertion mends `order`, and gives up if that takes long."""
    points, sums, moves = np.empty(len(order)), np.empty(len(order) + 1), 0
    for row, source in enumerate(order):
        points[row], sums[row + 1] = values[np.uint64(source)], rewards[np.uint64(source)] - offset
    for row in range(1, len(order)):
        while row and points[row] < points[row - 1]:
            points[row], points[row - 1] = points[row - 1], points[row]
            sums[row + 1], sums[row] = sums[row], sums[row + 1]
            row, moves = row - 1, moves + 1
        if moves > 8 * len(order):
            return points, sums, False
    sums[0] = total = 0.0
    for row in range(1, len(sums)):
        sums[row] = total = total + sums[row]
    return points, sums, True


@inlined
def _bias(radius: float, lipschitz: float, beta: float) -> float:
    if beta == 1.0:
        return lipschitz * radius
    return lipschitz * float(np.sqrt(radius) if beta == 0.5 else radius**beta)


@inlined
def _window(points: Array, x: float, count: int, low: int, high: int) -> tuple[int, float]:
    """Where the `count` rows nearest to x start, known to be in [low, high], and how far they reach."""
    while low < high:
        middle = (low + high) >> 1
        later = x - points[np.uint64(middle)] > points[np.uint64(middle + count)] - x
        low, high = low + later * (middle + 1 - low), middle + later * (high - middle)
    return low, max(x - points[low], points[low + count - 1] - x)


@kernel
def _best_radii(points: Array, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Array:
    size = len(points)
    radii = np.empty(len(targets))
    # A pending range holds its two counts and their windows' starts, and the bias at the lower count.
    ranges = np.empty((128, 4), np.int64)
    biases = np.empty(128)
    guess = (size + 1) // 2
    for target, x in enumerate(targets):
        first, nearest = _window(points, x, 1, 0, size - 1)
        best, best_count, radius = _bias(nearest, lipschitz, beta) + penalty[1], 1, nearest
        for count in (size, guess):  # a good first bound prunes most ranges
            reach = _window(points, x, count, 0, size - count)[1]
            width = _bias(reach, lipschitz, beta) + penalty[count]
            if width < best or (width == best and count < best_count):
                best, best_count, radius = width, count, reach
        ranges[0, 0], ranges[0, 1], ranges[0, 2], ranges[0, 3] = 1, size, first, 0
        biases[0] = _bias(nearest, lipschitz, beta)
        pending = 1
        while pending:
            pending -= 1
            few, many = ranges[pending, 0], ranges[pending, 1]
            few_start, many_start, least_bias = ranges[pending, 2], ranges[pending, 3], biases[pending]
            while least_bias + penalty[many - 1] <= best:
                if many - few <= _WALK:
                    # Walk in from both ends at once: each step waits on its last, but not on the other's.
                    left, right, low, high = few_start - 1, few_start + few, many_start, many_start + many - 1
                    below, above = x - points[np.uint64(low)], points[np.uint64(high)] - x
                    while many - few > 1 and least_bias + penalty[np.uint64(many - 1)] <= best:
                        before = x - points[np.uint64(left)] if left >= 0 else np.inf
                        after = points[np.uint64(right)] - x if right < size else np.inf
                        left, right, few = left - (before <= after), right + (before > after), few + 1
                        low, high, many = low + (below > above), high - (below <= above), many - 1
                        below, above = x - points[np.uint64(low)], points[np.uint64(high)] - x
                        inner, outer = min(before, after), max(below, above)
                        least_bias = _bias(inner, lipschitz, beta)
                        width = least_bias + penalty[np.uint64(few)]
                        if width <= best and (width < best or few < best_count):
                            best, best_count, radius = width, few, inner
                        width = _bias(outer, lipschitz, beta) + penalty[np.uint64(many)]
                        if width <= best and (width < best or many < best_count):
                            best, best_count, radius = width, many, outer
                    break
                count = (few + many) >> 1
                low = max(many_start, few_start - (count - few))
                high = min(few_start, many_start + (many - count))
                start, reach = _window(points, x, count, min(low, high), high)
                bias = _bias(reach, lipschitz, beta)
                width = bias + penalty[count]
                if width < best or (width == best and count < best_count):
                    best, best_count, radius = width, count, reach
                ranges[pending, 0], ranges[pending, 1] = few, count
                ranges[pending, 2], ranges[pending, 3], biases[pending] = few_start, start, least_bias
                pending += least_bias + penalty[count - 1] <= best
                few, few_start, least_bias = count, start, bias
        radii[target], guess = radius, best_count
    return radii


@kernel
def _spans(points: Array, targets: Array, radii: Array) -> tuple[Array, Array]:
    """Bisect on the distance itself: x ± radius may round past a row on the ball's edge."""
    edges = np.empty((2, len(targets)), np.int64)
    for target, x in enumerate(targets):
        for side in range(2):
            low, high = 0, len(points)
            while low < high:
                middle = (low + high) >> 1
                gap = points[middle] - x
                before = gap <= radii[target] if side else gap < -radii[target]
                low, high = (middle + 1, high) if before else (low, middle)
            edges[side, target] = low
    return edges[0], edges[1]
