"""A k-d tree over one arm's rows, with a count, a reward sum and a tight box in every node."""

import numpy as np

from sim.arrays import Array, inlined, kernel

LARGEST_LEAF = 256
_PROBES = 12  # rows that choose a node's split

# Columns of the node table. A node owns rows START to STOP; its children are CHILD and CHILD + 1,
# and a leaf has CHILD = 0. A leaf of coinciding rows keeps one, with the weight and rewards of all.
START, STOP, CHILD, COUNT = range(4)

# Points (leaf by leaf, and within a leaf axis by axis), rewards and weights in tree order; then the node
# table, boxes (nodes, 2, dim) and reward sums.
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


@kernel
def build(contexts: Array, rewards: Array, leaf: int) -> Tree:
    """Split at a sampled mean until no node has more than `leaf` distinct rows."""
    size, dim = contexts.shape
    rows, spare = np.arange(size).astype(np.uint32), np.empty(size, np.uint32)
    nodes = np.empty((2 * size, 4), np.int64)  # pages that are never used cost nothing
    nodes[0, START], nodes[0, STOP] = 0, size
    stack = np.empty(size + 1, np.int64)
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
        for row in own:  # writes both sides and advances one, so that there is no branch to mispredict
            own[left] = spare[right] = row
            below = np.uint64(contexts[row, axis] <= pivot)
            left, right = left + below, right + np.uint64(1) - below
        for position in range(right):
            own[left + position] = spare[position]
        middle = start + np.int64(left)
        nodes[node, CHILD] = made
        nodes[made, START], nodes[made, STOP] = start, middle
        nodes[made + 1, START], nodes[made + 1, STOP] = middle, stop
        stack[pending], stack[pending + 1] = made + 1, made
        pending, made = pending + 2, made + 2

    points, ordered, weights = np.empty(dim * size), np.empty(size), np.ones(size, np.int32)
    for position, row in enumerate(rows):
        ordered[position] = rewards[row]
    boxes, sums = np.empty((made, 2, dim)), np.zeros(made)
    for node in range(made - 1, -1, -1):
        start, child = nodes[node, START], nodes[node, CHILD]
        if child:
            sums[node] = sums[child] + sums[child + 1]
        else:
            for position in range(start, start + nodes[node, COUNT]):
                sums[node] += ordered[position]
            if nodes[node, STOP] == start + 1:
                ordered[start], weights[start] = sums[node], nodes[node, COUNT]
        for axis in range(dim):
            if child:
                low = min(boxes[child, 0, axis], boxes[child + 1, 0, axis])
                high = max(boxes[child, 1, axis], boxes[child + 1, 1, axis])
            else:
                low, high = np.inf, -np.inf
                length = nodes[node, STOP] - start
                for offset in range(length):
                    value = contexts[rows[start + offset], axis]
                    points[start * dim + axis * length + offset] = value
                    low, high = min(low, value), max(high, value)
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
    return points, ordered, weights, nodes[:made].copy(), boxes, sums
