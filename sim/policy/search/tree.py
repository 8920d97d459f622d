"""Building a k-d tree over one arm's rows, with a count, a reward sum and a tight box in every node.

The layout of the nodes travels in their dtype, so the search in `space.py` needs no constant from here.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from sim.arrays import Array, inlined, kernel

_PROBES = 12  # rows that choose a node's split
_ORIGIN_ROWS = 1024  # the most rows whose median is the origin
_CACHE_LINE = 64  # bytes

_NODE = np.dtype(
    [
        ("start", np.int64),  # the node holds the rows from start to stop, in tree order
        ("stop", np.int64),
        ("child", np.int64),  # its children are child and child + 1; a leaf has 0
        ("count", np.int64),  # the sum of its rows' weights
        ("total", np.float64),  # the sum of their rewards
        ("first_block", np.int64),  # where a leaf's rough points begin
        ("blocks", np.int64),  # and how many blocks they fill
    ]
)


def build(
    contexts: Array, rewards: Array, weights: Array, leaf_size: int, lanes: int
) -> tuple[Array, tuple[Array, ...]]:
    """The rows in tree order, and the fields of a `space.Tree` whose blocks have `lanes` rows.

    A row may stand for several, with their number as its weight and their sum as its reward.
    """
    size, dim = contexts.shape
    order, nodes = _split(contexts, leaf_size)
    leaves = (len(nodes) + 1) // 2
    spaced = np.sort(contexts[:: size // _ORIGIN_ROWS + 1], axis=0)
    origin = spaced[len(spaced) // 2].astype(np.float64)
    points = np.empty((size, dim))
    boxes = np.empty((len(nodes), 2, dim))
    rough = aligned(size // lanes + leaves, dim, lanes)
    fields = origin, points, np.empty(size), np.empty(size, np.int32), nodes, boxes, rough
    _fill(contexts, rewards, weights, order, fields)
    return order, fields


def aligned(*shape: int) -> Array:
    """An empty array in single precision that starts on a cache line, so that no vector straddles two."""
    size = prod(shape)
    spare = np.empty(size + _CACHE_LINE, np.float32)
    skipped = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skipped : skipped + size].reshape(shape)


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


@kernel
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
        node.child = node.blocks = 0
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


@inlined
def _roughen(points: Array, origin: Array, blocks: Array) -> None:
    """Fill a leaf's `blocks` with its points less the origin. The last is padded with NaN, which no ball admits."""
    _, dim, lanes = blocks.shape
    for block in range(len(blocks)):
        held = points[block * lanes : (block + 1) * lanes]
        for axis in range(dim):
            for lane in range(len(held)):
                blocks[block, axis, lane] = held[lane, axis] - origin[axis]
            for lane in range(len(held), lanes):
                blocks[block, axis, np.uint64(lane)] = np.nan


@kernel
def _fill(contexts: Array, rewards: Array, weights: Array, rows: Array, fields: tuple[Array, ...]) -> None:
    """Fill a tree's `fields`, which the tuple keeps writable."""
    origin, points, ordered_rewards, ordered_weights, nodes, boxes, rough = fields
    _, dim, lanes = rough.shape
    for position, row in enumerate(rows):
        ordered_rewards[position] = rewards[row]
        ordered_weights[position] = weights[row]
    filled = 0
    for index in range(len(nodes) - 1, -1, -1):  # children before their parent
        node = nodes[index]
        start, stop, child = node.start, node.stop, node.child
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
        if stop - start == 1:
            ordered_rewards[start] = total
            ordered_weights[start] = count
        for axis in range(dim):
            low, high = np.inf, -np.inf
            for position in range(np.uint64(start), np.uint64(stop)):
                points[position, axis] = value = contexts[rows[position], axis]
                low = min(low, value)
                high = max(high, value)
            boxes[index, 0, axis] = low
            boxes[index, 1, axis] = high
        node.first_block = filled
        node.blocks = (stop - start + lanes - 1) // lanes
        filled += node.blocks
        _roughen(points[start:stop], origin, rough[node.first_block : filled])
