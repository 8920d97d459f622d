"""Exact balls in two dimensions or more: branch and bound on a k-d tree's leaves, then on their rows.

While the squared radius runs over a bin [a, b], the width is at least bias(a) + penalty[N(b)]. Bins
whose bound exceeds a width already attained cannot hold the minimiser. A first histogram, of whole
leaves, says which leaves to open. A second, of their rows, says which few rows to sort.

A `square` is a squared distance. Indices are cast to unsigned, which spares numba's test for a negative
index and lets loops be vectorised. Where a comparison is added or multiplied, it replaces a branch that
the processor could not predict. This is one file because numba's cache watches only a kernel's own.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sim.arrays import Array, borrowing, compiled, kernel, vectorised
from sim.policy.search.balls import Balls
from sim.policy.search.tree import build

# These keep the search exact in spite of rounding.
_SLACK = 1 + 1e-12  # a bound must be beaten by this factor
_ROOT_SLACK = 1 + 1e-15  # a given radius may be a rounded square root
_LARGEST_SCALE = 1e300  # of a histogram whose range is a single point

# These affect only its speed.
_SMALL_LEAF, _LARGE_LEAF = 128, 256  # boxes prune less as the dimension grows, while a leaf stays cheap to scan
_LARGE_LEAF_DIM = 5
_BINS = 1024  # the most bins in a histogram
_CHORD = 16  # bins between two exact evaluations of the bias
_LEAVES_PER_BIN, _ROWS_PER_BIN = 2, 6
_FEWEST_LEAF_CHORDS = 3
_MARGIN, _MARGIN_PER_AXIS = 1.02, 0.01  # a first guess at a width, over the last target's
_GROWTH, _SAFE_SHARE = 1.25, 1 / 8  # a failed guess grows by this factor, and to this share of a safe one
_LOOK_BACK, _MOST_DISORDER = 8, 32  # the test of whether rows are nearly sorted

_WORD = 64  # bits in a mask


class Tree(NamedTuple):
    """A k-d tree, whose root is node 0."""

    points: Array  # leaf by leaf, and within a leaf axis by axis
    rewards: Array  # (rows,), in tree order
    weights: Array  # (rows,): how many logged rows each stands for
    nodes: Array  # (nodes,), records whose fields `tree.py` describes
    boxes: Array  # (nodes, 2, dim): the lowest and the highest corner
    longest_leaf: int  # with its padding


class Space:
    """A `Search` in two dimensions or more. A row with a weight stands for that many, and has their reward sum."""

    def __init__(self, contexts: Array, rewards: Array, weights: Array | None = None) -> None:
        weights = np.ones(len(rewards), np.int32) if weights is None else weights.astype(np.int32)
        leaf_size = _SMALL_LEAF if contexts.shape[1] < _LARGE_LEAF_DIM else _LARGE_LEAF
        points, rewards, weights, nodes, boxes, self.order = build(contexts, rewards, weights, leaf_size)
        longest = int(nodes["padded"].max())
        self.tree = Tree(points, rewards, weights, nodes, boxes, longest_leaf=longest)
        self.size = int(nodes["count"][0])

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Balls:
        """The smallest balls that minimise width = lipschitz · radius^beta + penalty[rows]."""
        radius, rows, total = _narrowest(self.tree, targets, penalty, lipschitz, beta)
        return Balls(radius=radius, rows=rows, total=total)

    def within(self, targets: Array, radii: Array) -> Balls:
        """The balls of the given radii."""
        rows, total = _within(self.tree, targets, radii)
        return Balls(radius=radii, rows=rows, total=total)

    def totals(self, sums: Array, targets: Array, radii: Array) -> Array:
        """The totals (draws, targets) of other rewards in given balls, from running `sums`. Rows have no weights."""
        return _totals(self.tree, sums, targets, radii)


class _Objective(NamedTuple):
    """width = lipschitz · radius^beta + penalty[count]. The first term is the bias."""

    penalty: Array
    lipschitz: float
    beta: float


class _Ball(NamedTuple):
    width: float
    radius: float
    rows: int
    total: float


class _Bins(NamedTuple):
    """Equal bins of squared distance."""

    low: float
    high: float
    number: int
    scale: float  # bins to a unit


class _Work(NamedTuple):
    """Scratch space, shared by the targets of one call."""

    queue: Array  # nodes to visit
    # For each leaf within reach:
    leaves: Array
    nears: Array  # the least square to its box
    fars: Array  # the greatest
    # For each bin:
    most: Array  # the rows that it may add to a ball
    least: Array  # those that it surely adds
    bounds: Array  # a lower bound on the width
    sums: Array  # its rewards
    slots: Array  # where its next row goes in a counting sort
    # For each row of one leaf:
    leaf_squares: Array
    # For each row of the opened leaves:
    squares: Array
    rows: Array
    row_bins: Array
    # For each of those in a viable bin:
    picks: Array
    sorted_squares: Array
    sorted_rows: Array


@compiled
def _workspace(tree: Tree) -> _Work:
    # Branch-free loops write one or two entries past the last that they keep.
    nodes, rows = len(tree.nodes) + 2, len(tree.rewards) + 1
    return _Work(
        queue=np.empty(nodes, np.int64),
        leaves=np.empty(nodes, np.int64),
        nears=np.empty(nodes),
        fars=np.empty(nodes),
        most=np.empty(_BINS, np.int64),
        least=np.empty(_BINS, np.int64),
        bounds=np.empty(_BINS),
        sums=np.empty(_BINS),
        slots=np.empty(_BINS, np.int64),
        leaf_squares=np.empty(tree.longest_leaf),
        squares=np.empty(rows),
        rows=np.empty(rows, np.uint32),
        row_bins=np.empty(rows, np.uint32),
        picks=np.empty(rows, np.uint32),
        sorted_squares=np.empty(rows),
        sorted_rows=np.empty(rows, np.int64),
    )


@borrowing
def _bias(square: float, objective: _Objective) -> float:
    radius = float(np.sqrt(square))
    return objective.lipschitz * (radius if objective.beta == 1.0 else float(radius**objective.beta))


@borrowing
def _box_range(boxes: Array, node: int, x: Array) -> tuple[float, float]:
    """The least and the greatest square from x to a node's box."""
    near = far = 0.0
    for axis in range(len(x)):
        below = boxes[np.uint64(node), 0, axis] - x[axis]
        above = x[axis] - boxes[np.uint64(node), 1, axis]
        to_near_side = max(below, above, 0.0)
        to_far_side = min(below, above)
        near += to_near_side * to_near_side
        far += to_far_side * to_far_side
    return near, far


@borrowing
def _fill_squares(points: Array, first_point: int, padded: int, x: Array, squares: Array) -> None:
    """The squares from x to a leaf's rows and its padding. Two axes a pass halve the passes."""
    dim = len(x)
    first, stride = np.uint64(first_point), np.uint64(padded)
    one, two = x[0], x[1]
    for row in range(padded):
        at = first + np.uint64(row)
        squares[row] = (points[at] - one) ** 2 + (points[at + stride] - two) ** 2
    for axis in range(2, dim - 1, 2):
        first += stride + stride
        one, two = x[axis], x[axis + 1]
        for row in range(padded):
            at = first + np.uint64(row)
            squares[row] = squares[row] + (points[at] - one) ** 2 + (points[at + stride] - two) ** 2
    if dim % 2:
        first += stride + stride
        last = x[dim - 1]
        for row in range(padded):
            squares[row] += (points[first + np.uint64(row)] - last) ** 2


@borrowing
def _descend(nodes: Array, boxes: Array, x: Array, objective: _Objective) -> tuple[int, float]:
    """The first row of a leaf near x, and a width that some ball attains."""
    node, attained = 0, np.inf
    while True:
        _, far = _box_range(boxes, node, x)
        attained = min(attained, _bias(far, objective) + objective.penalty[nodes[node].count])
        child = nodes[node].child
        if not child:
            return nodes[node].start, attained
        to_first, _ = _box_range(boxes, child, x)
        to_second, _ = _box_range(boxes, child + 1, x)
        node = child + 1 if to_second < to_first else child


@borrowing
def _bins(low: float, high: float, chords: int) -> _Bins:
    number = min(_BINS, chords * _CHORD)
    return _Bins(low, high, number, min(number / (high - low), _LARGEST_SCALE))


@borrowing
def _bin(square: float, bins: _Bins) -> np.uint32:
    place = (square - bins.low) * bins.scale
    return np.uint32(np.int32(min(max(place, 0.0), bins.number - 1.0)))


@compiled
def _viable(
    most: Array, least: Array, bounds: Array, bins: _Bins, inside: int, limit: float, objective: _Objective
) -> tuple[int, int, float]:
    """The first and last bin that can hold a width below `limit`, and a limit that may be lower.

    Beside `inside` rows, a bin adds at most `most` rows to the ball and at least `least`. The bias is
    concave, so its chords bound it from below.
    """
    penalty = objective.penalty
    step = (bins.high - bins.low) / bins.number
    at_most = at_least = inside
    best_guess, best_bin, best_rows = np.inf, 0, 0
    right = _bias(bins.low, objective)
    for start in range(0, bins.number, _CHORD):
        left = right
        right = _bias(bins.low + (start + _CHORD) * step, objective)
        slope = (right - left) / _CHORD
        for offset in range(_CHORD):
            index = np.uint64(start + offset)
            at_most += most[index]
            at_least += least[index]
            bias = left + slope * offset
            bounds[index] = bias + penalty[np.uint64(at_most)]
            guess = bias + slope + penalty[np.uint64(at_least)]
            if guess < best_guess:
                best_guess, best_bin, best_rows = guess, start + offset, at_least
    attained = _bias(bins.low + (best_bin + 1) * step, objective) + penalty[best_rows]
    limit = min(limit, attained * _SLACK)
    first, last = 0, bins.number - 1
    while first < bins.number and bounds[first] > limit * _SLACK:
        first += 1
    while last >= first and bounds[last] > limit * _SLACK:
        last -= 1
    return first, last, limit


@compiled
def _sort(keys: Array, labels: Array, size: int) -> None:
    """Shell sort, with Knuth's gaps. Rows arrive ordered by bin, so one pass of insertion usually does."""
    disorder = 0
    for row in range(_LOOK_BACK, size):
        disorder += keys[row] < keys[row - _LOOK_BACK]
    gap = 1
    while gap < size // 3 and disorder > _MOST_DISORDER:
        gap = 3 * gap + 1
    while gap:
        for row in range(gap, size):
            key, label = keys[row], labels[row]
            place = row
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                labels[place] = labels[place - gap]
                place -= gap
            keys[place], labels[place] = key, label
        gap //= 3


@borrowing
def _list_leaves(nodes: Array, boxes: Array, x: Array, reach: float, work: _Work) -> int:
    """List the leaves within the square `reach`, and count them. The walk is breadth first."""
    queue, leaves, nears, fars = work.queue, work.leaves, work.nears, work.fars
    queue[0] = 0
    head, tail = 0, 1
    found = 0
    while head < tail:
        node = queue[np.uint64(head)]
        head += 1
        near, far = _box_range(boxes, node, x)
        child = nodes[np.uint64(node)].child
        # Write it down both as a parent and as a leaf, and keep whichever applies.
        queue[np.uint64(tail)] = child
        queue[np.uint64(tail + 1)] = child + 1
        leaves[np.uint64(found)] = node
        nears[np.uint64(found)] = near
        fars[np.uint64(found)] = far
        tail += 2 * ((near <= reach) & (child > 0))
        found += (near <= reach) & (child == 0)
    return found


@borrowing
def _shell(
    nodes: Array, found: int, reach: float, limit: float, objective: _Objective, work: _Work
) -> tuple[float, float, float]:
    """From whole leaves: the squares between which the minimiser lies, and a tighter limit."""
    leaves, nears, fars, most, least = work.leaves, work.nears, work.fars, work.most, work.least
    low, high = np.inf, 0.0
    for leaf in range(found):
        low = min(low, nears[leaf])
        high = max(high, fars[leaf])
    high = min(high, reach)
    bins = _bins(low, high, found // (_LEAVES_PER_BIN * _CHORD) + _FEWEST_LEAF_CHORDS)
    for index in range(bins.number):
        most[index] = least[index] = 0
    for leaf in range(found):
        count = nodes[leaves[leaf]].count
        most[_bin(nears[leaf], bins)] += count
        least[_bin(fars[leaf], bins)] += count if fars[leaf] <= high else 0
    first, last, limit = _viable(most, least, work.bounds, bins, 0, limit, objective)
    if first > last:
        return np.inf, 0.0, limit
    step = (high - low) / bins.number
    inner = (low + first * step) / _SLACK
    outer = min((low + (last + 1) * step) * _SLACK, high)
    return inner, outer, limit


@borrowing
def _open(tree: Tree, x: Array, found: int, low: float, high: float, work: _Work) -> tuple[int, int, float]:
    """List the rows within `high`, and count them. Leaves within `low` stay closed, and give a count and a sum."""
    points, nodes = tree.points, tree.nodes
    leaf_squares, squares, rows = work.leaf_squares, work.squares, work.rows
    listed = np.uint64(0)
    inside, total = 0, 0.0
    for leaf in range(found):
        node = nodes[work.leaves[leaf]]
        if work.fars[leaf] < low:
            inside += node.count
            total += node.total
        elif work.nears[leaf] <= high:
            start, padded = node.start, node.padded
            _fill_squares(points, node.first_point, padded, x, leaf_squares)
            for part in range(0, padded, _WORD):
                mask = np.uint64(0)  # a bit for each row that is within `high`
                for bit in range(min(_WORD, padded - part)):
                    mask |= np.uint64(leaf_squares[np.uint64(part + bit)] <= high) << np.uint64(bit)
                while mask:
                    row = part + np.int64(trailing_zeros(mask))
                    squares[listed] = leaf_squares[np.uint64(row)]
                    rows[listed] = start + row
                    listed += np.uint64(1)
                    mask &= mask - np.uint64(1)  # clears the lowest bit
    return int(np.int64(listed)), inside, total


@borrowing
def _sort_bins(listed: int, first: int, last: int, work: _Work) -> int:
    """Put the listed rows of the bins from `first` to `last` in order of distance, and count them."""
    row_bins, picks, slots = work.row_bins, work.picks, work.slots
    picked = 0
    for row in range(listed):
        picks[np.uint64(picked)] = row
        picked += (first <= row_bins[row]) & (row_bins[row] <= last)
    # A counting sort by bin leaves little for the exact one.
    for index in range(first, last + 1):
        slots[index] = 0
    for pick in range(picked):
        slots[row_bins[picks[pick]]] += 1
    before = 0
    for index in range(first, last + 1):
        in_bin = slots[index]
        slots[index] = before
        before += in_bin
    for pick in range(picked):
        source = picks[pick]
        slot = np.uint64(slots[row_bins[source]])
        work.sorted_squares[slot] = work.squares[source]
        work.sorted_rows[slot] = work.rows[source]
        slots[row_bins[source]] += 1
    _sort(work.sorted_squares, work.sorted_rows, picked)
    return picked


@borrowing
def _search(tree: Tree, x: Array, limit: float, objective: _Objective, work: _Work) -> _Ball:
    """A ball around x. It is the narrowest if its width is within `limit`."""
    rewards, weights, nodes = tree.rewards, tree.weights, tree.nodes
    nothing = _Ball(np.inf, 0.0, 0, 0.0)

    # Even a ball with all the rows pays some penalty, and what is left of the limit bounds its radius.
    most_bias = max(limit * _SLACK - objective.penalty[nodes[0].count], 0.0)
    reach = (most_bias / objective.lipschitz) ** (2 / objective.beta) * _SLACK if objective.lipschitz else np.inf
    found = _list_leaves(nodes, tree.boxes, x, reach, work)
    if not found:
        return nothing
    low, high, limit = _shell(nodes, found, reach, limit, objective, work)
    if low > high:
        return nothing
    listed, inside, total = _open(tree, x, found, low, high, work)

    # The histogram of the opened rows.
    squares, rows, row_bins, counts, sums = work.squares, work.rows, work.row_bins, work.most, work.sums
    bins = _bins(low, high, listed // (_ROWS_PER_BIN * _CHORD) + 1)
    for index in range(bins.number):
        counts[index] = 0
        sums[index] = 0.0
    for entry in range(listed):
        row_bins[entry] = _bin(squares[entry], bins)
    for entry in range(listed):
        row_bin, row = row_bins[entry], rows[entry]
        counts[row_bin] += weights[row]
        sums[row_bin] += rewards[row]
    first, last, _ = _viable(counts, counts, work.bounds, bins, inside, limit, objective)
    for index in range(first):
        inside += counts[index]
        total += sums[index]

    # Grow the ball through the viable bins, a row at a time.
    best_width, best_square, best_rows, best_total = np.inf, 0.0, 0, 0.0
    for entry in range(_sort_bins(listed, first, last, work)):
        square, added = work.sorted_squares[entry], np.uint64(work.sorted_rows[entry])
        inside += weights[added]
        total += rewards[added]
        width = _bias(square, objective) + objective.penalty[np.uint64(inside)]
        # A row on the best ball's edge belongs to it, even if the width stays the same.
        if width < best_width or (square <= best_square * _SLACK and np.sqrt(square) == np.sqrt(best_square)):
            best_width, best_square, best_rows, best_total = width, square, inside, total
    return _Ball(best_width, np.sqrt(best_square), best_rows, best_total)


@kernel
def _narrowest(tree: Tree, targets: Array, penalty: Array, lipschitz: float, beta: float) -> tuple[Array, Array, Array]:
    objective = _Objective(penalty, lipschitz, beta)
    work = _workspace(tree)
    size, dim = targets.shape
    # In tree order a target's width is a good guess at the next one's, and their leaves stay in cache.
    places, attained, order = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for row in range(size):
        places[row], attained[row] = _descend(tree.nodes, tree.boxes, targets[row], objective)
        order[row] = row
    _sort(places, order, size)

    radii, counts, totals = np.empty(size), np.empty(size, np.int64), np.empty(size)
    last_width = np.inf
    for target in order:
        # A low limit prunes more, but may be too low. The safe one never is.
        safe = attained[target] * _SLACK
        limit = min((_MARGIN + _MARGIN_PER_AXIS * dim) * last_width, safe)
        while True:
            ball = _search(tree, targets[target], limit, objective, work)
            if ball.width <= limit or limit == safe:
                break
            limit = min(ball.width, max(_GROWTH * limit, _SAFE_SHARE * safe), safe)
        radii[target] = ball.radius
        counts[target] = ball.rows
        totals[target] = ball.total
        last_width = ball.width
    return radii, counts, totals


@vectorised
def _leaf_sums(
    squares: Array, reach: float, start: int, length: int, weights: Array, rewards: Array
) -> tuple[int, float]:
    """The count and the reward sum of a leaf's rows within the square `reach`."""
    count, total = 0, 0.0
    for row in range(length):
        inside = squares[row] <= reach
        count += weights[np.uint64(start + row)] * inside
        total += rewards[np.uint64(start + row)] * inside
    return count, total


@kernel
def _within(tree: Tree, targets: Array, radii: Array) -> tuple[Array, Array]:
    points, rewards, weights, nodes, boxes = tree.points, tree.rewards, tree.weights, tree.nodes, tree.boxes
    counts, totals = np.empty(len(targets), np.int64), np.empty(len(targets))
    queue = np.empty(len(nodes) + 2, np.int64)
    squares = np.empty(tree.longest_leaf)
    for target in range(len(targets)):
        x = targets[target]
        reach = radii[target] ** 2 * _ROOT_SLACK
        count, total = 0, 0.0
        queue[0] = 0
        head, tail = 0, 1
        while head < tail:
            node = nodes[queue[head]]
            near, far = _box_range(boxes, queue[head], x)
            head += 1
            enclosed = far <= reach
            crossed = (near <= reach) & (far > reach)
            count += node.count * enclosed
            total += node.total * enclosed
            child = node.child
            queue[tail] = child
            queue[tail + 1] = child + 1
            tail += 2 * (crossed & (child > 0))
            if crossed & (child == 0):
                _fill_squares(points, node.first_point, node.padded, x, squares)
                length = node.stop - node.start
                leaf_count, leaf_total = _leaf_sums(squares, reach, node.start, length, weights, rewards)
                count += leaf_count
                total += leaf_total
        counts[target] = count
        totals[target] = total
    return counts, totals


@vectorised
def _leaf_total(squares: Array, reach: float, start: int, length: int, sums: Array, draw: int) -> float:
    """One draw's reward sum over a leaf's rows within the square `reach`."""
    total = 0.0
    for row in range(length):
        reward = sums[draw, np.uint64(start + row + 1)] - sums[draw, np.uint64(start + row)]
        total += reward * (squares[row] <= reach)
    return total


@kernel
def _totals(tree: Tree, sums: Array, targets: Array, radii: Array) -> Array:
    """One walk of the tree serves all the draws."""
    points, nodes, boxes = tree.points, tree.nodes, tree.boxes
    draws = len(sums)
    totals = np.zeros((draws, len(targets)))
    stack = np.empty(len(nodes), np.int64)
    squares = np.empty(tree.longest_leaf)
    for target in range(len(targets)):
        x = targets[target]
        reach = radii[target] ** 2 * _ROOT_SLACK
        stack[0] = 0
        pending = 1
        while pending:
            pending -= 1
            node = nodes[stack[pending]]
            near, far = _box_range(boxes, stack[pending], x)
            if far <= reach:
                for draw in range(draws):
                    totals[draw, target] += sums[draw, node.start + node.count] - sums[draw, node.start]
            elif near <= reach and node.child:
                stack[pending], stack[pending + 1] = node.child + 1, node.child
                pending += 2
            elif near <= reach:
                _fill_squares(points, node.first_point, node.padded, x, squares)
                for draw in range(draws):
                    totals[draw, target] += _leaf_total(squares, reach, node.start, node.count, sums, draw)
    return totals
