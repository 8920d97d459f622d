"""A k-d tree over one arm's rows, with a count, a reward sum and a tight box in every node."""

import numpy as np

from sim.arrays import Array, compiled, inlined, kernel

LARGEST_LEAF = 256
LANES = 16  # a leaf's points are padded to a multiple of this, so that vector loops have no remainder
_PROBES = 12  # rows that choose a node's split

# Columns of the node table. A node owns rows START to STOP, which weigh COUNT. Its children are CHILD and
# CHILD + 1. A leaf has CHILD = 0, and its points begin at PLACE, axis by axis. A leaf of coinciding rows
# keeps one, with the weight and rewards of all.
START, STOP, CHILD, COUNT, PLACE = range(5)

# Points; rewards and weights in tree order; the node table, boxes (nodes, 2, dim) and reward sums.
Tree = tuple[Array, Array, Array, Array, Array, Array]


@inlined
def _widest(contexts: Array, rows: Array, start: int, stop: int, stride: int) -> tuple[int, float]:
    """The coordinate in which some rows spread most (-1 if none does), and a value that parts them."""
    widest, spread, pivot = -1, 0.0, 0.0
    for axis in range(contexts.shape[1]):
        low, high, total, seen = np.inf, -np.inf, 0.0, 0
        for position in range(start, stop, stride):
            value = contexts[rows[position], axis]
            low, high, total, seen = min(low, value), max(high, value), total + value, seen + 1
        if high - low > spread:
            widest, spread = axis, high - low
            pivot = total / seen if low <= total / seen < high else low
    return widest, pivot


@compiled
def _split(contexts: Array, leaf: int) -> tuple[Array, Array]:
    """The rows in tree order, and the nodes. COUNT is still a number of rows, and PLACE is not set."""
    size = len(contexts)
    rows, spare = np.empty(size, np.uint32), np.empty(size, np.uint32)
    for row in range(size):
        rows[row] = row
    nodes, stack = np.empty((2 * size, 5), np.int64), np.empty(size + 1, np.int64)  # unused pages cost nothing
    nodes[0, START], nodes[0, STOP] = 0, size
    stack[0], pending, made = 0, 1, 1
    while pending:
        pending -= 1
        node = stack[pending]
        start, stop = nodes[node, START], nodes[node, STOP]
        nodes[node, CHILD], nodes[node, COUNT] = 0, stop - start
        if stop - start <= leaf:
            continue
        axis, pivot = _widest(contexts, rows, start, stop, (stop - start) // _PROBES)
        if axis < 0:
            axis, pivot = _widest(contexts, rows, start, stop, 1)
        if axis < 0:
            nodes[node, STOP] = start + 1
            continue
        own, left, right = rows[start:stop], np.uint64(0), np.uint64(0)
        for source in own:  # writes both sides and advances one, so that there is no branch to mispredict
            own[left] = spare[right] = source
            below = np.uint64(contexts[source, np.uint64(axis)] <= pivot)
            left, right = left + below, right + np.uint64(1) - below
        for position in range(right):
            own[left + position] = spare[position]
        middle = start + np.int64(left)
        nodes[node, CHILD] = made
        nodes[made, START], nodes[made, STOP] = start, middle
        nodes[made + 1, START], nodes[made + 1, STOP] = middle, stop
        stack[pending], stack[pending + 1] = made + 1, made
        pending, made = pending + 2, made + 2
    return rows, nodes[:made].copy()


@kernel
def build(contexts: Array, rewards: Array, weights: Array, leaf: int) -> Tree:
    """A row may stand for several, with their number as its weight and their sum as its reward."""
    size, dim = contexts.shape
    rows, nodes = _split(contexts, leaf)
    ordered, ordered_weights = np.empty(size), np.empty(size, np.int32)
    for position, row in enumerate(rows):
        ordered[position], ordered_weights[position] = rewards[row], weights[row]
    points, place = np.empty(dim * (size + LANES * (len(nodes) + 1) // 2)), 0
    boxes, sums = np.empty((len(nodes), 2, dim)), np.zeros(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        start, child = nodes[node, START], nodes[node, CHILD]
        if child:
            sums[node], nodes[node, COUNT] = (
                sums[child] + sums[child + 1],
                nodes[child, COUNT] + nodes[child + 1, COUNT],
            )
            for axis in range(dim):
                boxes[node, 0, axis] = min(boxes[child, 0, axis], boxes[child + 1, 0, axis])
                boxes[node, 1, axis] = max(boxes[child, 1, axis], boxes[child + 1, 1, axis])
            continue
        length, count, total = nodes[node, STOP] - start, 0, 0.0
        for position in range(start, start + nodes[node, COUNT]):
            count, total = count + ordered_weights[position], total + ordered[position]
        nodes[node, COUNT], nodes[node, PLACE], sums[node] = count, place, total
        if length == 1:
            ordered[start], ordered_weights[start] = total, count
        for axis in range(dim):
            low, high = np.inf, -np.inf
            for offset in range(length):
                points[np.uint64(place + offset)] = value = contexts[rows[np.uint64(start + offset)], axis]
                low, high = min(low, value), max(high, value)
            for offset in range(length, length + -length % LANES):
                points[place + offset] = np.nan  # no comparison admits it
            boxes[node, 0, axis], boxes[node, 1, axis], place = low, high, place + length + -length % LANES
    return points, ordered, ordered_weights, nodes, boxes, sums
