"""Exact balls in two dimensions or more: branch and bound on a k-d tree's leaves, then on their rows.

While the squared radius runs over a bin [a, b], the width is at least bias(a) + penalty[N(b)]. Bins
whose bound exceeds a width already attained cannot hold the minimiser. A first histogram, of whole
leaves, says which leaves to open. A second, of their rows, says which few rows to sort.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sim.arrays import Array, compiled, inlined, kernel, vectorised
from sim.policy.search.tree import CHILD, COUNT, LANES, LARGEST_LEAF, PLACE, START, STOP, Tree, build

_BINS = 1024  # the most bins in a histogram
_CHORD = 16  # bins between two exact evaluations of the bias
_SLACK = 1 + 1e-12  # keeps rounding from pruning the minimiser


class Space:
    """One arm's rows, in a k-d tree."""

    def __init__(self, contexts: Array, rewards: Array, weights: Array | None = None) -> None:
        weights = np.ones(len(rewards), np.int32) if weights is None else weights.astype(np.int32)
        # Boxes prune less as the dimension grows, while scanning a leaf stays cheap.
        self.tree = build(contexts, rewards, weights, 128 if contexts.shape[1] < 5 else LARGEST_LEAF)
        self.size = int(self.tree[3][0, COUNT])

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
        """The least h that minimises lipschitz · h^beta + penalty[N(h)], with N(h) and the reward sum."""
        return _narrowest(self.tree, targets, penalty, lipschitz, beta)

    def balls(self, targets: Array, radii: Array) -> tuple[Array, Array]:
        """The number of rows within each radius, and the sum of their rewards."""
        return _balls(self.tree, targets, radii)


class _Width(NamedTuple):
    """width = lipschitz · radius^beta + penalty[count]."""

    penalty: Array
    lipschitz: float
    beta: float


class _Work(NamedTuple):
    """Scratch space, shared by the targets of one call."""

    queue: Array  # nodes to visit
    leaves: Array  # leaves within reach, and the squared distances to their nearest and farthest corners
    nears: Array
    fars: Array
    most: Array  # bins
    least: Array
    bounds: Array
    sums: Array
    own: Array  # one leaf's squared distances
    squares: Array  # rows of the opened leaves, their bins, and those picked from the viable bins
    rows: Array
    homes: Array
    picks: Array
    kept: Array  # the picked rows in order
    kept_rows: Array


@compiled
def _workspace(nodes: int, rows: int) -> _Work:
    return _Work(
        np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.empty(nodes), np.empty(nodes),
        np.empty(_BINS, np.int64), np.empty(_BINS, np.int64), np.empty(_BINS), np.empty(_BINS), np.empty(LARGEST_LEAF),
        np.empty(rows), np.empty(rows, np.uint32), np.empty(rows, np.uint32), np.empty(rows, np.uint32),
        np.empty(rows), np.empty(rows, np.int64),
    )  # fmt: skip


@inlined
def _bias(square: float, width: _Width) -> float:
    radius = float(np.sqrt(square))
    return width.lipschitz * (radius if width.beta == 1.0 else float(radius**width.beta))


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
def _leaf_squares(points: Array, nodes: Array, node: int, x: Array, squares: Array) -> int:
    """Squared distances from x to a leaf's rows and its padding, and how many those are.

    Unsigned indices let the loops be vectorised.
    """
    size = (nodes[node, STOP] - nodes[node, START] + LANES - 1) // LANES * LANES
    dim, first, stride = len(x), np.uint64(nodes[node, PLACE]), np.uint64(size)
    one, two = x[0], x[1]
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
    return int(size)


@inlined
def _descend(nodes: Array, boxes: Array, x: Array, width: _Width) -> tuple[int, float]:
    """The first row of a leaf near x, and a width that some ball attains."""
    node, attained = 0, np.inf
    while True:
        far = _box_range(boxes, node, x)[1]
        attained = min(attained, _bias(far, width) + width.penalty[nodes[node, COUNT]])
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
    width: _Width,
) -> tuple[int, int, float]:
    """The first and last bin that can hold a width below `limit`, and a limit that may be lower.

    Beside `inside` rows, a bin adds at most `most` rows to the ball and at least `least`. The bias is
    concave, so its chords bound it from below.
    """
    step, penalty = (high - low) / bins, width.penalty
    at_most = at_least = inside
    promise, promising, promised = np.inf, 0, 0
    right = _bias(low, width)
    for start in range(0, bins, _CHORD):
        left, right = right, _bias(low + (start + _CHORD) * step, width)
        slope = (right - left) / _CHORD
        for offset in range(_CHORD):
            index = np.uint64(start + offset)
            at_most, at_least = at_most + most[index], at_least + least[index]
            bias = left + slope * offset
            bounds[index] = bias + penalty[np.uint64(at_most)]
            upper = bias + slope + penalty[np.uint64(at_least)]
            if upper < promise:
                promise, promising, promised = upper, start + offset, at_least
    attained = _bias(low + (promising + 1) * step, width) + penalty[promised]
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


@inlined
def _leaves_within(nodes: Array, boxes: Array, x: Array, reach: float, work: _Work) -> int:
    """List the leaves within reach, with their ranges. The walk is breadth first, and has no branches."""
    queue, leaves, nears, fars = work.queue, work.leaves, work.nears, work.fars
    queue[0], head, tail, found = 0, 0, 1, 0
    while head < tail:
        node = queue[np.uint64(head)]
        near, far = _box_range(boxes, node, x)
        child = nodes[np.uint64(node), CHILD]
        queue[np.uint64(tail)], queue[np.uint64(tail + 1)] = child, child + 1
        leaves[np.uint64(found)], nears[np.uint64(found)], fars[np.uint64(found)] = node, near, far
        head, tail = head + 1, tail + 2 * ((near <= reach) & (child > 0))
        found += (near <= reach) & (child == 0)
    return found


@inlined
def _shell(
    nodes: Array, found: int, reach: float, limit: float, width: _Width, work: _Work
) -> tuple[float, float, float]:
    """From whole leaves: the squared radii between which the minimiser lies, and a tighter limit."""
    leaves, nears, fars, most, least = work.leaves, work.nears, work.fars, work.most, work.least
    low, high = np.inf, 0.0
    for leaf in range(found):
        low, high = min(low, nears[leaf]), max(high, fars[leaf])
    high = min(high, reach)
    bins = min(_BINS, (found // (2 * _CHORD) + 3) * _CHORD)
    scale, step = _scale(low, high, bins), (high - low) / bins
    for index in range(bins):
        most[index] = least[index] = 0
    for leaf in range(found):
        count = nodes[leaves[leaf], COUNT]
        most[_bin(nears[leaf], low, scale, bins)] += count
        least[_bin(fars[leaf], low, scale, bins)] += count * (fars[leaf] <= high)
    first, last, limit = _viable(most, least, work.bounds, bins, 0, low, high, limit, width)
    if first > last:
        return np.inf, 0.0, limit
    return (low + first * step) / _SLACK, min((low + (last + 1) * step) * _SLACK, high), limit


@inlined
def _open(tree: Tree, x: Array, found: int, low: float, high: float, work: _Work) -> tuple[int, int, float]:
    """List the rows within `high`. Leaves within `low` stay closed, and give just a count and a sum."""
    points, _, _, nodes, _, sums = tree
    own, squares, rows = work.own, work.squares, work.rows
    size, inside, total = np.uint64(0), 0, 0.0
    for leaf in range(found):
        node = work.leaves[leaf]
        if work.fars[leaf] < low:
            inside, total = inside + nodes[node, COUNT], total + sums[node]
        elif work.nears[leaf] <= high:
            start, length = nodes[node, START], _leaf_squares(points, nodes, node, x, own)
            for part in range(0, length, 64):
                within = np.uint64(0)  # a bit a row
                for bit in range(min(64, length - part)):
                    within |= np.uint64(own[np.uint64(part + bit)] <= high) << np.uint64(bit)
                while within:
                    row = part + np.int64(trailing_zeros(within))
                    squares[size], rows[size] = own[np.uint64(row)], start + row
                    size, within = size + np.uint64(1), within & (within - np.uint64(1))
    return int(np.int64(size)), inside, total


@inlined
def _sorted_bins(size: int, first: int, last: int, work: _Work) -> int:
    """Put the listed rows of some bins in order, in `kept` and `kept_rows`, and count them."""
    homes, picks, slots, chosen = work.homes, work.picks, work.least, 0
    for row in range(size):
        picks[np.uint64(chosen)] = row
        chosen += (first <= homes[row]) & (homes[row] <= last)
    for index in range(first, last + 1):
        slots[index] = 0
    for pick in range(chosen):
        slots[homes[picks[pick]]] += 1
    place = 0
    for index in range(first, last + 1):
        slots[index], place = place, place + slots[index]
    for pick in range(chosen):
        source = picks[pick]
        slot = np.uint64(slots[homes[source]])
        work.kept[slot], work.kept_rows[slot] = work.squares[source], work.rows[source]
        slots[homes[source]] += 1
    _sort(work.kept, work.kept_rows, chosen)
    return chosen


@inlined
def _search(tree: Tree, x: Array, limit: float, width: _Width, work: _Work) -> tuple[float, float, int, float]:
    """A ball's width, radius, count and reward sum. It is the narrowest if its width is within `limit`."""
    _, rewards, weights, nodes, boxes, _ = tree
    spare = max(limit * _SLACK - width.penalty[nodes[0, COUNT]], 0.0)
    reach = (spare / width.lipschitz) ** (2 / width.beta) * _SLACK if width.lipschitz else np.inf
    found = _leaves_within(nodes, boxes, x, reach, work)
    if not found:
        return np.inf, 0.0, 0, 0.0
    low, high, limit = _shell(nodes, found, reach, limit, width, work)
    if low > high:
        return np.inf, 0.0, 0, 0.0
    size, inside, total = _open(tree, x, found, low, high, work)

    squares, rows, homes, counts, sums = work.squares, work.rows, work.homes, work.most, work.sums
    bins = min(_BINS, (size // (6 * _CHORD) + 1) * _CHORD)
    scale = _scale(low, high, bins)
    for index in range(bins):
        counts[index], sums[index] = 0, 0.0
    for row in range(size):
        homes[row] = _bin(squares[row], low, scale, bins)
    for row in range(size):
        home, at = homes[row], rows[row]
        counts[home] += weights[at]
        sums[home] += rewards[at]
    first, last, _ = _viable(counts, counts, work.bounds, bins, inside, low, high, limit, width)
    for index in range(first):
        inside, total = inside + counts[index], total + sums[index]

    best, best_square, count, reward = np.inf, 0.0, 0, 0.0
    for row in range(_sorted_bins(size, first, last, work)):
        square, at = work.kept[row], np.uint64(work.kept_rows[row])
        inside, total = inside + weights[at], total + rewards[at]
        own = _bias(square, width) + width.penalty[np.uint64(inside)]
        if own < best or (square <= best_square * _SLACK and np.sqrt(square) == np.sqrt(best_square)):
            best, best_square, count, reward = own, square, inside, total
    return best, np.sqrt(best_square), count, reward


@kernel
def _narrowest(tree: Tree, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
    _, rewards, _, nodes, boxes, _ = tree
    width, work, size = _Width(penalty, lipschitz, beta), _workspace(len(nodes) + 2, len(rewards) + 1), len(targets)
    places, attained, order = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for row in range(size):
        places[row], attained[row] = _descend(nodes, boxes, targets[row], width)
        order[row] = row
    # In tree order a target's width is a good guess at the next one's, and their leaves stay in cache.
    _sort(places, order, size)
    radii, counts, totals, least = np.empty(size), np.empty(size, np.int64), np.empty(size), np.inf
    for target in order:
        safe = attained[target] * _SLACK
        limit = min((1.02 + 0.01 * targets.shape[1]) * least, safe)
        while True:
            least, radii[target], counts[target], totals[target] = _search(tree, targets[target], limit, width, work)
            if least <= limit or limit == safe:
                break
            limit = min(least, max(1.25 * limit, safe / 8), safe)
    return radii, counts, totals


@vectorised
def _within(own: Array, reach: float, start: int, length: int, weights: Array, rewards: Array) -> tuple[int, float]:
    count, total = 0, 0.0
    for row in range(length):
        inside = own[row] <= reach
        count += weights[np.uint64(start + row)] * inside
        total += rewards[np.uint64(start + row)] * inside
    return count, total


@kernel
def _balls(tree: Tree, targets: Array, radii: Array) -> tuple[Array, Array]:
    points, rewards, weights, nodes, boxes, sums = tree
    counts, totals = np.empty(len(targets), np.int64), np.empty(len(targets))
    queue, own = np.empty(len(nodes) + 2, np.int64), np.empty(LARGEST_LEAF)
    for target in range(len(targets)):
        x, reach = targets[target], radii[target] ** 2 * (1 + 1e-15)  # a radius may be a rounded root
        queue[0], head, tail, count, total = 0, 0, 1, 0, 0.0
        while head < tail:
            node = queue[head]
            near, far = _box_range(boxes, node, x)
            child, start = nodes[node, CHILD], nodes[node, START]
            crossed = (near <= reach) & (far > reach)
            count, total = count + nodes[node, COUNT] * (far <= reach), total + sums[node] * (far <= reach)
            queue[tail], queue[tail + 1] = child, child + 1
            head, tail = head + 1, tail + 2 * (crossed & (child > 0))
            if crossed & (child == 0):
                _leaf_squares(points, nodes, node, x, own)
                more, reward = _within(own, reach, start, nodes[node, STOP] - start, weights, rewards)
                count, total = count + more, total + reward
        counts[target], totals[target] = count, total
    return counts, totals
