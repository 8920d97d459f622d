"""Exact balls in two dimensions or more: branch and bound on a k-d tree's leaves, then on their rows.

While the squared radius runs over a bin [a, b], the width is at least bias(a) + penalty[N(b)]. Bins
whose bound exceeds a width already attained cannot hold the minimiser. A first histogram, of whole
leaves, says which leaves to open. A second, of their rows, says which few rows to sort.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sim.arrays import Array, compiled, inlined, kernel
from sim.policy.tree import CHILD, COUNT, LARGEST_LEAF, START, STOP, Tree, build

_BINS = 1024  # the most bins in a histogram
_CHORD = 16  # bins between two exact evaluations of the bias
_SLACK = 1 + 1e-12  # keeps rounding from pruning the minimiser


class Space:
    """One arm's rows, in a k-d tree."""

    def __init__(self, contexts: Array, rewards: Array) -> None:
        self.size = len(rewards)
        # Boxes prune less as the dimension grows, while scanning a leaf stays cheap.
        self.tree = build(contexts, rewards, 128 if contexts.shape[1] < 5 else LARGEST_LEAF)

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
        """The least h that minimises lipschitz · h^beta + penalty[N(h)], with N(h) and the reward sum."""
        return _narrowest(self.tree, targets, penalty, lipschitz, beta)

    def balls(self, targets: Array, radii: Array) -> tuple[Array, Array]:
        """The number of rows within each radius, and the sum of their rewards."""
        return _balls(self.tree, targets, radii)


@inlined
def _bias(square: float, lipschitz: float, beta: float) -> float:
    radius = float(np.sqrt(square))
    return lipschitz * (radius if beta == 1.0 else float(radius**beta))


@inlined
def _box_range(boxes: Array, node: int, x: Array) -> tuple[float, float]:
    """The least and the greatest squared distance from x to a node's box."""
    near = far = 0.0
    for axis in range(len(x)):
        below, above = boxes[np.uint64(node), 0, axis] - x[axis], x[axis] - boxes[np.uint64(node), 1, axis]
        outside, across = max(below, above, 0.0), min(below, above)
        near, far = near + outside * outside, far + across * across
    return near, far


@inlined
def _leaf_squares(points: Array, start: int, size: int, x: Array, squares: Array) -> None:
    """Squared distances from x to a leaf's rows. Unsigned indices let the loops be vectorised."""
    dim, stride = len(x), np.uint64(size)
    first, one, two = np.uint64(start * dim), x[0], x[1]
    for row in range(size):
        at = first + np.uint64(row)
        squares[row] = (points[at] - one) ** 2 + (points[at + stride] - two) ** 2
    for axis in range(2, dim - 1, 2):
        first, one, two = first + stride + stride, x[axis], x[axis + 1]
        for row in range(size):
            at = first + np.uint64(row)
            squares[row] = squares[row] + (points[at] - one) ** 2 + (points[at + stride] - two) ** 2
    first, one = first + stride + stride, x[dim - 1]
    for row in range(size if dim % 2 else 0):
        squares[row] += (points[first + np.uint64(row)] - one) ** 2


@inlined
def _descend(nodes: Array, boxes: Array, x: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[int, float]:
    """The first row of a leaf near x, and a width that some ball attains."""
    node, attained = 0, np.inf
    while True:
        far = _box_range(boxes, node, x)[1]
        attained = min(attained, _bias(far, lipschitz, beta) + penalty[nodes[node, COUNT]])
        child = nodes[node, CHILD]
        if not child:
            return nodes[node, START], attained
        node = child + (_box_range(boxes, child + 1, x)[0] < _box_range(boxes, child, x)[0])


@inlined
def _bin(square: float, low: float, scale: float, bins: int) -> np.uint32:
    return np.uint32(np.int32(min(max((square - low) * scale, 0.0), bins - 1.0)))


@inlined
def _scale(low: float, high: float, bins: int) -> float:
    return min(bins / (high - low), 1e300)


@compiled
def _viable(
    most: Array,
    least: Array,
    bounds: Array,
    bins: int,
    inside: int,
    low: float,
    high: float,
    limit: float,
    penalty: Array,
    lipschitz: float,
    beta: float,
) -> tuple[int, int, float]:
    """The first and last bin that can hold a width below `limit`, and a limit that may be lower.

    Beside `inside` rows, a bin adds at most `most` rows to the ball and at least `least`. The bias is
    concave, so its chords bound it from below.
    """
    step = (high - low) / bins
    at_most = at_least = inside
    promise, promising, promised = np.inf, 0, 0
    right = _bias(low, lipschitz, beta)
    for start in range(0, bins, _CHORD):
        left, right = right, _bias(low + (start + _CHORD) * step, lipschitz, beta)
        slope = (right - left) / _CHORD
        for offset in range(_CHORD):
            index = np.uint64(start + offset)
            at_most, at_least = at_most + most[index], at_least + least[index]
            bias = left + slope * offset
            bounds[index] = bias + penalty[np.uint64(at_most)]
            width = bias + slope + penalty[np.uint64(at_least)]
            if width < promise:
                promise, promising, promised = width, start + offset, at_least
    attained = _bias(low + (promising + 1) * step, lipschitz, beta) + penalty[promised]
    limit = min(limit, attained * _SLACK)
    first, last = 0, bins - 1
    while first < bins and bounds[first] > limit * _SLACK:
        first += 1
    while last >= first and bounds[last] > limit * _SLACK:
        last -= 1
    return first, last, limit


@compiled
def _sort(squares: Array, rows: Array, size: int) -> None:
    """Shell sort: rows arrive ordered by bin, so one pass of insertion is usually all it takes."""
    gap, disorder = 1, 0
    for row in range(8, size):
        disorder += squares[row] < squares[row - 8]
    while gap < size // 3 and disorder > 32:
        gap = 3 * gap + 1
    while gap:
        for row in range(gap, size):
            square, label, place = squares[row], rows[row], row
            while place >= gap and squares[place - gap] > square:
                squares[place], rows[place] = squares[place - gap], rows[place - gap]
                place -= gap
            squares[place], rows[place] = square, label
        gap //= 3


@compiled
def _search(
    tree: Tree, x: Array, limit: float, penalty: Array, lipschitz: float, beta: float, scratch: tuple[Array, ...]
) -> tuple[float, float, int, float]:
    """A ball's width, radius, count and reward sum. It is the narrowest if its width is within `limit`."""
    points, rewards, weights, nodes, boxes, sums = tree
    queue, leaves, nears, fars, most, least, bounds, bin_sums, own = scratch[:9]
    squares, rows, homes, picks, kept, kept_rows = scratch[9:]
    spare = max(limit * _SLACK - penalty[nodes[0, COUNT]], 0.0)
    reach = (spare / lipschitz) ** (2 / beta) * _SLACK if lipschitz else np.inf

    # Leaves within reach, breadth first and without branches.
    queue[0], head, tail, found = 0, 0, 1, 0
    while head < tail:
        node = queue[np.uint64(head)]
        near, far = _box_range(boxes, node, x)
        child = nodes[np.uint64(node), CHILD]
        queue[np.uint64(tail)], queue[np.uint64(tail + 1)] = child, child + 1
        leaves[np.uint64(found)], nears[np.uint64(found)], fars[np.uint64(found)] = node, near, far
        head, tail = head + 1, tail + 2 * ((near <= reach) & (child > 0))
        found += (near <= reach) & (child == 0)
    if not found:
        return np.inf, 0.0, 0, 0.0
    low, high = np.inf, 0.0
    for leaf in range(found):
        low, high = min(low, nears[leaf]), max(high, fars[leaf])
    high = min(high, reach)
    bins = min(_BINS, (found // (2 * _CHORD) + 3) * _CHORD)
    scale = _scale(low, high, bins)
    most[:bins], least[:bins] = 0, 0
    for leaf in range(found):
        count = nodes[leaves[leaf], COUNT]
        most[_bin(nears[leaf], low, scale, bins)] += count
        least[_bin(fars[leaf], low, scale, bins)] += count * (fars[leaf] <= high)
    first, last, limit = _viable(most, least, bounds, bins, 0, low, high, limit, penalty, lipschitz, beta)
    if first > last:
        return np.inf, 0.0, 0, 0.0
    step = (high - low) / bins
    low, high = (low + first * step) / _SLACK, min((low + (last + 1) * step) * _SLACK, high)

    # Their rows within the outer radius. Leaves within the inner one stay closed.
    inside, total, size = 0, 0.0, np.uint64(0)
    for leaf in range(found):
        node = leaves[leaf]
        if fars[leaf] < low:
            inside, total = inside + nodes[node, COUNT], total + sums[node]
        elif nears[leaf] <= high:
            start, length = nodes[node, START], nodes[node, STOP] - nodes[node, START]
            _leaf_squares(points, start, length, x, own)
            for part in range(0, length, 64):
                within = np.uint64(0)  # a bit a row
                for row in range(min(64, length - part)):
                    within |= np.uint64(own[np.uint64(part + row)] <= high) << np.uint64(row)
                while within:
                    row = part + int(np.int64(trailing_zeros(within)))
                    squares[size], rows[size] = own[np.uint64(row)], start + row
                    size, within = size + np.uint64(1), within & (within - np.uint64(1))
    bins = min(_BINS, (int(np.int64(size)) // (6 * _CHORD) + 1) * _CHORD)
    scale = _scale(low, high, bins)
    most[:bins], bin_sums[:bins] = 0, 0.0
    for row in range(np.int64(size)):
        homes[row] = _bin(squares[row], low, scale, bins)
    for row in range(np.int64(size)):
        home, at = homes[row], np.uint64(rows[row])
        most[home] += weights[at]
        bin_sums[home] += rewards[at]
    first, last, limit = _viable(most, most, bounds, bins, inside, low, high, limit, penalty, lipschitz, beta)

    # The rows of the viable bins, in order. `least` holds a bin's size, then its next free place.
    for position in range(first):
        inside, total = inside + most[position], total + bin_sums[position]
    least[first : last + 1], chosen = 0, 0
    for row in range(np.int64(size)):
        picks[np.uint64(chosen)] = row
        chosen += (first <= homes[row]) & (homes[row] <= last)
    for pick in range(chosen):
        least[homes[picks[pick]]] += 1
    place = 0
    for position in range(first, last + 1):
        least[position], place = place, place + least[position]
    for pick in range(chosen):
        source = picks[pick]
        slot = np.uint64(least[homes[source]])
        kept[slot], kept_rows[slot] = squares[source], rows[source]
        least[homes[source]] += 1
    _sort(kept, kept_rows, chosen)
    best, square, count, reward = np.inf, 0.0, 0, 0.0
    for row in range(chosen):
        inside, total = inside + weights[kept_rows[row]], total + rewards[kept_rows[row]]
        width = _bias(kept[row], lipschitz, beta) + penalty[inside]
        if width < best or (kept[row] <= square * _SLACK and np.sqrt(kept[row]) == np.sqrt(square)):
            best, square, count, reward = width, kept[row], inside, total
    return best, np.sqrt(square), count, reward


@kernel
def _narrowest(tree: Tree, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
    _, rewards, _, nodes, boxes, _ = tree
    slots, rows, size = len(nodes) + 2, len(rewards) + 1, len(targets)
    scratch = (
        *(np.empty(slots, np.int64), np.empty(slots, np.int64), np.empty(slots), np.empty(slots)),
        *(np.empty(_BINS, np.int64), np.empty(_BINS, np.int64), np.empty(_BINS), np.empty(_BINS)),
        *(np.empty(LARGEST_LEAF), np.empty(rows), np.empty(rows, np.uint32), np.empty(rows, np.uint32)),
        *(np.empty(rows, np.uint32), np.empty(rows), np.empty(rows, np.int64)),
    )
    places, attained, order = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for target in range(size):
        places[target], attained[target] = _descend(nodes, boxes, targets[target], penalty, lipschitz, beta)
        order[target] = target
    # In tree order a target's width is a good guess at the next one's, and their leaves stay in cache.
    _sort(places, order, size)
    radii, counts, totals, width = np.empty(size), np.empty(size, np.int64), np.empty(size), np.inf
    for place in range(size):
        target = order[place]
        safe = attained[target] * _SLACK
        limit = min((1.02 + 0.01 * targets.shape[1]) * width, safe)
        while True:
            ball = _search(tree, targets[target], limit, penalty, lipschitz, beta, scratch)
            width, radii[target], counts[target], totals[target] = ball
            if width <= limit or limit == safe:
                break
            limit = min(width, max(1.25 * limit, safe / 8), safe)
    return radii, counts, totals


@kernel
def _balls(tree: Tree, targets: Array, radii: Array) -> tuple[Array, Array]:
    points, rewards, _, nodes, boxes, sums = tree
    counts, totals = np.zeros(len(targets), np.int64), np.zeros(len(targets))
    queue, own = np.empty(len(nodes) + 2, np.int64), np.empty(LARGEST_LEAF)
    for target in range(len(targets)):
        x, reach = targets[target], radii[target] ** 2 * (1 + 1e-15)  # a radius may be a rounded root
        queue[0], head, tail, count, total = 0, 0, 1, 0, 0.0
        while head < tail:
            node = queue[head]
            head += 1
            near, far = _box_range(boxes, node, x)
            child, start = nodes[node, CHILD], nodes[node, START]
            crossed = (near <= reach) & (far > reach)
            count, total = count + nodes[node, COUNT] * (far <= reach), total + sums[node] * (far <= reach)
            queue[tail], queue[tail + 1] = child, child + 1
            tail += 2 * (crossed & (child > 0))
            if crossed & (child == 0):
                length = nodes[node, STOP] - start
                _leaf_squares(points, start, length, x, own)
                for row in range(length):
                    count += own[row] <= reach
                    total += rewards[np.uint64(start + row)] * (own[row] <= reach)
        counts[target], totals[target] = count, total
    return counts, totals
