"""Building a k-d tree over one arm's rows, with a count, a reward sum and a tight box in every node.

The layout of the nodes travels in their dtype, so the search in `space.py` needs no constant from here.
"""

from typing import NamedTuple

import numpy as np

from sim.arrays import Array, compiled, inlined, kernel

_LANES = 16  # a leaf's points are padded to a multiple of this, so that vector loops have no remainder
_PROBES = 12  # rows that choose a node's split

_NODE = np.dtype(
    [
        ("start", np.int64),  # the node holds the rows from start to stop, in tree order
        ("stop", np.int64),
        ("child", np.int64),  # its children are child and child + 1; a leaf has 0
        ("count", np.int64),  # the sum of its rows' weights
        ("total", np.float64),  # the sum of their rewards
        ("first_point", np.int64),  # where a leaf's points begin, axis by axis
        ("padded", np.int64),  # a leaf's points along one axis, with the padding
    ]
)


class _Cut(NamedTuple):
    """Rows at or below the pivot go to the first child. The axis is -1 if the rows coincide."""

    axis: int
    pivot: float


@inlined
def _widest_cut(contexts: Array, rows: Array, start: int, stop: int, stride: int) -> _Cut:
    """Cut where every `stride`-th row spreads most, at their mean."""
    widest, spread, pivot = -1, 0.0, 0.0
    for axis in range(contexts.shape[1]):
        low, high = np.inf, -np.inf
        total, seen = 0.0, 0
        for position in range(start, stop, stride):
            value = contexts[rows[position], axis]
            low = min(low, value)
            high = max(high, value)
            total += value
            seen += 1
        if high - low > spread:
            widest = axis
            spread = high - low
            mean = total / seen
            pivot = mean if low <= mean < high else low  # a rounded mean could leave one side empty
    return _Cut(widest, pivot)


@inlined
def _partition(contexts: Array, rows: Array, spare: Array, cut: _Cut) -> int:
    """Move the first child's rows to the front, keeping their order, and count them."""
    left = right = np.uint64(0)
    for row in rows:  # writes both sides and advances one, so that there is no branch to mispredict
        rows[left] = spare[right] = row
        goes_left = np.uint64(contexts[row, np.uint64(cut.axis)] <= cut.pivot)
        left += goes_left
        right += np.uint64(1) - goes_left
    for position in range(right):
        rows[left + position] = spare[position]
    return int(np.int64(left))


@compiled
def _split(contexts: Array, leaf_size: int) -> tuple[Array, Array]:
    """The rows in tree order, and nodes that have their start, stop and child. A count is a number of rows."""
    size = len(contexts)
    rows = np.empty(size, np.uint32)
    for row in range(size):
        rows[row] = row
    spare = np.empty(size, np.uint32)
    nodes = np.empty(2 * size, _NODE)  # unused pages cost nothing
    nodes[0].start, nodes[0].stop = 0, size
    made = 1
    stack = np.empty(size + 1, np.int64)
    stack[0] = 0
    pending = 1
    while pending:
        pending -= 1
        node = nodes[stack[pending]]
        start, stop = node.start, node.stop
        node.child = node.padded = 0
        node.count = stop - start
        if node.count <= leaf_size:
            continue
        cut = _widest_cut(contexts, rows, start, stop, node.count // _PROBES)
        if cut.axis < 0:
            cut = _widest_cut(contexts, rows, start, stop, 1)
        if cut.axis < 0:  # the rows coincide, so the first will stand for all
            node.stop = start + 1
            continue
        middle = start + _partition(contexts, rows[start:stop], spare, cut)
        node.child = made
        nodes[made].start, nodes[made].stop = start, middle
        nodes[made + 1].start, nodes[made + 1].stop = middle, stop
        stack[pending] = made + 1
        stack[pending + 1] = made
        pending += 2
        made += 2
    return rows, nodes[:made].copy()


@kernel
def build(contexts: Array, rewards: Array, weights: Array, leaf_size: int) -> tuple[Array, ...]:
    """The points, rewards, weights, nodes and boxes that `space.Tree` describes, and the rows in tree order.

    A row may stand for several, with their number as its weight and their sum as its reward.
    """
    size, dim = contexts.shape
    rows, nodes = _split(contexts, leaf_size)
    ordered_rewards = np.empty(size)
    ordered_weights = np.empty(size, np.int32)
    for position, row in enumerate(rows):
        ordered_rewards[position] = rewards[row]
        ordered_weights[position] = weights[row]
    leaves = (len(nodes) + 1) // 2
    points = np.empty(dim * (size + _LANES * leaves))
    boxes = np.empty((len(nodes), 2, dim))
    filled = 0
    for index in range(len(nodes) - 1, -1, -1):  # children before their parent
        node = nodes[index]
        start, child = node.start, node.child
        if child:
            node.count = nodes[child].count + nodes[child + 1].count
            node.total = nodes[child].total + nodes[child + 1].total
            for axis in range(dim):
                boxes[index, 0, axis] = min(boxes[child, 0, axis], boxes[child + 1, 0, axis])
                boxes[index, 1, axis] = max(boxes[child, 1, axis], boxes[child + 1, 1, axis])
            continue
        count, total = 0, 0.0
        for position in range(start, start + node.count):
            count += ordered_weights[position]
            total += ordered_rewards[position]
        node.count, node.total = count, total
        length = node.stop - start
        if length == 1:
            ordered_rewards[start] = total
            ordered_weights[start] = count
        node.first_point = filled
        node.padded = (length + _LANES - 1) // _LANES * _LANES
        for axis in range(dim):
            low, high = np.inf, -np.inf
            for offset in range(length):
                value = contexts[rows[np.uint64(start + offset)], axis]
                points[np.uint64(filled + offset)] = value
                low = min(low, value)
                high = max(high, value)
            for offset in range(length, node.padded):
                points[filled + offset] = np.nan  # no comparison admits it
            boxes[index, 0, axis] = low
            boxes[index, 1, axis] = high
            filled += node.padded
    return points, ordered_rewards, ordered_weights, nodes, boxes, rows
