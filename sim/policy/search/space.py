"""Exact balls in two dimensions or more: branch and bound on a k-d tree's leaves, then on their rows.

While the squared radius runs over a bin [a, b], the width is at least bias(a) + penalty[N(b)]. Bins
whose bound exceeds a width already attained cannot hold the minimiser. A histogram of whole leaves
says which leaves to open. Histograms of their rows then leave a few, and each of those is tried as
the ball's edge.

A `square` is a squared distance. Leaves are scanned in single precision, which gives `rough` squares.
Their error is at most a known `blur`, and every row that it leaves in doubt is measured exactly.

Indices are cast to unsigned, which spares numba's test for a negative index and lets loops be
vectorised. Where a comparison is added or multiplied, it replaces a branch that the processor could
not predict. This is one file because numba's cache watches only a kernel's own.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sim.arrays import Array, borrowing, compiled, kernel, vectorised
from sim.policy.search.balls import Balls
from sim.policy.search.tree import aligned, build

# These keep the search exact in spite of rounding.
_SLACK = 1 + 1e-12  # a bound must be beaten by this factor
_ROOT_SLACK = 1 + 1e-15  # a given radius may be a rounded square root
_LEAST_STEP = 1e-300  # of a histogram whose range is a single point
_ROUGH_ERROR = 2.0**-22  # the relative error of four roundings to single precision
_ROUGH_RANGE = 1e18  # beyond this, or below its inverse, a distance's square leaves single precision

# These affect only its speed.
_LEAF_PER_AXIS, _LARGEST_LEAF = 64, 512  # in whole blocks; boxes prune less as the dimension grows
_BINS = 1024  # the most bins in a histogram
_CHORD, _FEWEST_CHORDS = 16, 3  # a chord spans the bins between two exact evaluations of the bias
_LEAVES_PER_BIN, _ROWS_PER_BIN = 2, 6
_FEW = 64  # rows that need no further histogram
_MOST_PAIRED = 512  # rows that are quicker to compare in pairs than to sort
_MARGIN = 1.06  # a first limit on a width, over its prediction
_GROWTH, _SAFE_SHARE = 1.25, 1 / 8  # a failed limit grows by this factor, and to this share of a safe one

_LANES = 64  # rows in a block, and bits in its mask


class Tree(NamedTuple):
    """A k-d tree, whose root is node 0. Rows are in tree order."""

    origin: Array  # (dim,): a point amid the rows
    points: Array  # (rows, dim)
    rewards: Array  # (rows,)
    weights: Array  # (rows,): how many logged rows each stands for
    nodes: Array  # (nodes,), records whose fields `tree.py` describes
    boxes: Array  # (nodes, 2, dim): the lowest and the highest corner
    rough: Array  # (blocks, dim, lanes): each leaf's points less the origin, in single precision


class Space:
    """A `Search` in two dimensions or more. A row with a weight stands for that many, and has their reward sum."""

    def __init__(self, contexts: Array, rewards: Array, weights: Array | None = None) -> None:
        weights = np.ones(len(rewards), np.int32) if weights is None else weights.astype(np.int32)
        leaf_size = min(_LEAF_PER_AXIS * contexts.shape[1], _LARGEST_LEAF)
        self.order, fields = build(contexts, rewards, weights, leaf_size, _LANES)
        self.tree = Tree(*fields)
        self.size = int(self.tree.nodes["count"][0])

    def narrowest(self, targets: Array, penalty: Array, lipschitz: float, beta: float) -> Balls:
        """The smallest balls that minimise width = lipschitz · radius^beta + penalty[rows]."""
        radius, rows, total = _narrowest(self.tree, _workspace(self.tree), targets, penalty, lipschitz, beta)
        return Balls(radius=radius, rows=rows, total=total)

    def within(self, targets: Array, radii: Array) -> Balls:
        """The balls of the given radii."""
        rows, total = _within(self.tree, _workspace(self.tree), targets, radii)
        return Balls(radius=radii, rows=rows, total=total)

    def totals(self, sums: Array, targets: Array, radii: Array) -> Array:
        """The totals (draws, targets) of other rewards in given balls, from running `sums`. Rows have no weights."""
        return _totals(self.tree, _workspace(self.tree), sums, targets, radii)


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


class _Shell(NamedTuple):
    """The squares between which the narrowest ball's edge lies, if its width is within `limit`."""

    low: float  # above `high`, if no width is
    high: float
    limit: float
    rows: int  # the rows set aside as surely inside
    total: float  # the sum of their rewards


class _Bins(NamedTuple):
    """Equal bins of squared distance."""

    low: float
    step: float
    number: int
    scale: float  # bins to a unit


class _Work(NamedTuple):
    """Scratch space, shared by the targets of one call."""

    rough_x: Array  # the target, as `Tree.rough` would hold it
    queue: Array  # nodes to visit
    # For each leaf within reach:
    leaves: Array
    nears: Array  # the least square to its box
    fars: Array  # the greatest
    # For one leaf:
    rough_squares: Array  # of its rows
    masks: Array  # of its blocks
    # For each bin:
    most: Array  # the rows that it may add to a ball
    least: Array  # those that it surely adds
    bounds: Array  # a lower bound on the width
    sums: Array  # its rewards
    # For each listed row:
    rows: Array  # its place in tree order
    squares: Array
    row_bins: Array
    counts: Array  # the rows of the ball that it is the edge of
    widths: Array  # that ball's width


def _workspace(tree: Tree) -> _Work:
    # Branch-free and vectorised loops write past the last entry that they keep.
    nodes, rows = len(tree.nodes) + 2, len(tree.rewards) + _LANES
    return _Work(
        rough_x=np.empty(len(tree.origin), np.float32),
        queue=np.empty(nodes, np.int64),
        leaves=np.empty(nodes, np.int64),
        nears=np.empty(nodes),
        fars=np.empty(nodes),
        rough_squares=aligned(_LARGEST_LEAF),
        masks=np.empty(_LARGEST_LEAF // _LANES, np.uint64),
        most=np.empty(_BINS, np.int64),
        least=np.empty(_BINS, np.int64),
        bounds=np.empty(_BINS),
        sums=np.empty(_BINS),
        rows=np.empty(rows, np.uint32),
        squares=np.empty(rows),
        row_bins=np.empty(rows, np.int32),
        counts=np.empty(rows, np.int32),
        widths=np.empty(rows),
    )


# Distances to boxes and to rows.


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
def _square(point: Array, x: Array) -> float:
    square = 0.0
    for axis in range(len(x)):
        gap = point[axis] - x[axis]
        square += gap * gap
    return square


@borrowing
def _roughen(x: Array, origin: Array, reach: float, rough_x: Array) -> float:
    """Fill `rough_x`, and give the blur: the most that a rough square errs, up to the square `reach`."""
    for axis in range(len(x)):
        rough_x[axis] = min(max(x[axis] - origin[axis], -_ROUGH_RANGE), _ROUGH_RANGE)
    offset, radius = np.sqrt(_square(origin, x)), np.sqrt(reach)
    if offset + radius > _ROUGH_RANGE:
        return np.inf
    # The most that a distance errs: from rounding its two ends, from summing over axes, and from underflow.
    slip = _ROUGH_ERROR * (offset + len(x) * radius) + 1 / _ROUGH_RANGE
    return float(slip * (2 * radius + slip))


@borrowing
def _scan(rough: Array, first_block: int, blocks: int, rough_x: Array, squares: Array) -> None:
    """Fill `squares` with the rough squares of a leaf's rows and its padding."""
    for block in range(blocks):
        first = np.uint64(block * _LANES)
        for lane in range(_LANES):
            squares[first + np.uint64(lane)] = 0
        for axis in range(len(rough_x)):
            coordinate = rough_x[axis]
            for lane in range(_LANES):
                gap = rough[np.uint64(first_block + block), axis, lane] - coordinate
                squares[first + np.uint64(lane)] += gap * gap


@borrowing
def _mask(values: Array, first: int, most: np.float32 | np.int32) -> np.uint64:
    """A bit for each of a block's values, from `first` on, that does not exceed `most`."""
    mask = np.uint64(0)
    for lane in range(_LANES):
        mask |= np.uint64(values[np.uint64(first + lane)] <= most) << np.uint64(lane)
    return mask


@borrowing
def _pop(mask: np.uint64) -> tuple[int, np.uint64]:
    """The place of a mask's lowest bit, and the mask without it."""
    return int(np.int64(trailing_zeros(mask))), mask & (mask - np.uint64(1))


@borrowing
def _list_leaves(tree: Tree, x: Array, whole: float, reach: float, work: _Work) -> int:
    """List the leaves within the square `reach`, and count them. A node inside the square `whole` counts as a leaf."""
    queue, leaves, nears, fars = work.queue, work.leaves, work.nears, work.fars
    queue[0] = 0
    head, tail = 0, 1
    found = 0
    while head < tail:
        node = queue[np.uint64(head)]
        head += 1
        near, far = _box_range(tree.boxes, node, x)
        child = tree.nodes[np.uint64(node)].child
        is_leaf = (child == 0) | (far <= whole)
        # Write it down both as a parent and as a leaf, and keep whichever applies.
        queue[np.uint64(tail)] = child
        queue[np.uint64(tail + 1)] = child + 1
        leaves[np.uint64(found)] = node
        nears[np.uint64(found)] = near
        fars[np.uint64(found)] = far
        tail += 2 * ((near <= reach) & (not is_leaf))
        found += (near <= reach) & is_leaf
    return found


# The narrowest ball.


@borrowing
def _bias(radius: float, objective: _Objective) -> float:
    return objective.lipschitz * (radius if objective.beta == 1.0 else float(radius**objective.beta))


@borrowing
def _descend(nodes: Array, boxes: Array, x: Array, objective: _Objective) -> tuple[int, float]:
    """The first row of a leaf near x, and a width that some ball attains."""
    node, attained = 0, np.inf
    while True:
        _, far = _box_range(boxes, node, x)
        attained = min(attained, _bias(np.sqrt(far), objective) + objective.penalty[nodes[node].count])
        child = nodes[node].child
        if not child:
            return nodes[node].start, attained
        to_first, _ = _box_range(boxes, child, x)
        to_second, _ = _box_range(boxes, child + 1, x)
        node = child + 1 if to_second < to_first else child


@borrowing
def _bins(low: float, high: float, wanted: int) -> _Bins:
    """A few more bins than `wanted`, in whole chords."""
    number = min(_BINS, (wanted // _CHORD + _FEWEST_CHORDS) * _CHORD)
    step = max((high - low) / number, _LEAST_STEP)
    return _Bins(low, step, number, 1 / step)


@borrowing
def _bin(square: float, bins: _Bins) -> np.uint32:
    """The bin of a square. Those out of range go to the ends."""
    place = (square - bins.low) * bins.scale
    return np.uint32(np.int32(min(place if place > 0 else 0.0, bins.number - 1.0)))


@compiled
def _viable(
    most: Array, least: Array, bounds: Array, bins: _Bins, doubt: float, shell: _Shell, objective: _Objective
) -> _Shell:
    """The part of a shell whose bins can hold a width within the limit, which may become lower.

    A bin adds at most `most` rows to a ball, and at least `least` to one that reaches `doubt` beyond it.
    The bias is concave, so its chords bound it from below.
    """
    penalty = objective.penalty
    at_most = at_least = shell.rows
    best_guess, best_bin, best_rows = np.inf, 0, 0
    right = _bias(np.sqrt(bins.low), objective)
    for start in range(0, bins.number, _CHORD):
        left = right
        right = _bias(np.sqrt(bins.low + (start + _CHORD) * bins.step), objective)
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
    attained = _bias(np.sqrt(bins.low + (best_bin + 1) * bins.step + doubt), objective) + penalty[best_rows]
    limit = min(shell.limit, attained * _SLACK)
    first, last = 0, bins.number - 1
    while first < bins.number and bounds[first] > limit * _SLACK:
        first += 1
    if first > last:
        return _Shell(np.inf, 0.0, limit, 0, 0.0)
    while bounds[last] > limit * _SLACK:
        last -= 1
    low = max((bins.low + first * bins.step) / _SLACK, shell.low)
    high = min((bins.low + (last + 1) * bins.step) * _SLACK, shell.high)
    return _Shell(low, high, limit, shell.rows, shell.total)


@borrowing
def _thin_by_leaves(tree: Tree, x: Array, limit: float, objective: _Objective, work: _Work) -> tuple[int, _Shell]:
    """List the leaves that `limit` leaves within reach, and count them. Their histogram gives a first shell."""
    nodes = tree.nodes
    # Even a ball with all the rows pays some penalty, and what is left of the limit bounds its radius.
    most_bias = max(limit * _SLACK - objective.penalty[nodes[0].count], 0.0)
    reach = (most_bias / objective.lipschitz) ** (2 / objective.beta) * _SLACK if objective.lipschitz else np.inf
    found = _list_leaves(tree, x, -1.0, reach, work)
    if not found:
        return 0, _Shell(np.inf, 0.0, limit, 0, 0.0)

    leaves, nears, fars, most, least = work.leaves, work.nears, work.fars, work.most, work.least
    low, high = np.inf, 0.0
    for leaf in range(found):
        low = min(low, nears[leaf])
        high = max(high, fars[leaf])
    high = min(high, reach)
    bins = _bins(low, high, found // _LEAVES_PER_BIN)
    for index in range(bins.number):
        most[index] = least[index] = 0
    for leaf in range(found):
        count = nodes[leaves[leaf]].count
        most[_bin(nears[leaf], bins)] += count
        least[_bin(fars[leaf], bins)] += count if fars[leaf] <= high else 0
    return found, _viable(most, least, work.bounds, bins, 0.0, _Shell(low, high, limit, 0, 0.0), objective)


@borrowing
def _list_rows(tree: Tree, found: int, shell: _Shell, blur: float, work: _Work) -> tuple[int, _Shell]:
    """List the rows that may be within the shell's outer edge, and count them. Leaves inside it are set aside whole."""
    rough_squares, masks, squares, rows = work.rough_squares, work.masks, work.squares, work.rows
    listed = np.uint64(0)
    inside, total = 0, 0.0
    for leaf in range(found):
        node = tree.nodes[work.leaves[leaf]]
        if work.fars[leaf] < shell.low:
            inside += node.count
            total += node.total
        elif work.nears[leaf] <= shell.high:
            start, blocks = node.start, node.blocks
            _scan(tree.rough, node.first_block, blocks, work.rough_x, rough_squares)
            for block in range(blocks):  # ahead of the next loop, whose mispredicted branches would hold it up
                masks[block] = _mask(rough_squares, block * _LANES, np.float32(shell.high + blur))
            for block in range(blocks):
                mask = masks[block]
                while mask:
                    lane, mask = _pop(mask)
                    row = block * _LANES + lane
                    squares[listed] = rough_squares[np.uint64(row)]
                    rows[listed] = start + row
                    listed += np.uint64(1)
    return int(np.int64(listed)), _Shell(shell.low, shell.high, shell.limit, inside, total)


@borrowing
def _thin_by_rows(
    tree: Tree, listed: int, shell: _Shell, blur: float, objective: _Objective, work: _Work
) -> tuple[int, _Shell]:
    """Thin the shell by a histogram of the listed rows. Keep on the list, and count, those that may be in it."""
    squares, rows, row_bins, counts, sums = work.squares, work.rows, work.row_bins, work.most, work.sums
    bins = _bins(shell.low, shell.high, listed // _ROWS_PER_BIN)
    for index in range(bins.number):
        counts[index] = 0
        sums[index] = 0.0
    for entry in range(listed):
        row_bins[entry] = _bin(squares[entry] - blur, bins)  # so a row is never nearer than its bin
    for entry in range(listed):
        row_bin, row = np.uint32(row_bins[entry]), rows[entry]
        counts[row_bin] += tree.weights[row]
        sums[row_bin] += tree.rewards[row]
    shell = _viable(counts, counts, work.bounds, bins, 2 * blur, shell, objective)
    if shell.low > shell.high:
        return 0, shell

    first, last = np.int32(_bin(shell.low - 2 * blur, bins)), np.int32(_bin(shell.high, bins))
    inside, total = shell.rows, shell.total
    for index in range(first):
        inside += counts[index]
        total += sums[index]
    for lane in range(_LANES):
        row_bins[np.uint64(listed + lane)] = _BINS  # pads the last block
    kept = 0
    for start in range(0, listed, _LANES):
        mask = _mask(row_bins, start, last) & ~_mask(row_bins, start, np.int32(first - 1))
        while mask:
            lane, mask = _pop(mask)
            rows[np.uint64(kept)] = rows[np.uint64(start + lane)]
            kept += 1
    return kept, _Shell(shell.low, shell.high, shell.limit, inside, total)


@compiled
def _sort(keys: Array, labels: Array, size: int) -> None:
    """Shell sort, with Knuth's gaps. It compiles much sooner than numba's own."""
    gap = 1
    while gap < size // 3:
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
def _count(radii: Array, rows: Array, weights: Array, listed: int, inside: int, counts: Array) -> None:
    """Fill `counts` with the rows that are no farther than each listed one. This may reorder the list."""
    if listed <= _MOST_PAIRED:
        for first in range(0, listed, _LANES):
            for lane in range(_LANES):
                counts[np.uint64(first + lane)] = inside
            for other in range(listed):
                radius, weight = radii[other], weights[rows[other]]
                for lane in range(_LANES):
                    counts[np.uint64(first + lane)] += weight * (radius <= radii[np.uint64(first + lane)])
        return
    _sort(radii, rows, listed)
    for entry in range(listed):
        inside += weights[rows[entry]]
        counts[entry] = inside
    for entry in range(listed - 2, -1, -1):
        if radii[entry] == radii[entry + 1]:
            counts[entry] = counts[entry + 1]


@borrowing
def _best(tree: Tree, listed: int, shell: _Shell, objective: _Objective, work: _Work) -> _Ball:
    """The narrowest ball whose edge is a listed row. In a tie, the smallest."""
    rows, radii, counts, widths = work.rows, work.squares, work.counts, work.widths
    for entry in range(listed):
        radii[entry] = np.sqrt(work.squares[entry])
    _count(radii, rows, tree.weights, listed, shell.rows, counts)
    for entry in range(listed):
        widths[entry] = radii[entry]
    if objective.beta != 1.0:  # with `_bias` in the next loop, the compiler would take the power whatever beta is
        for entry in range(listed):
            widths[entry] **= objective.beta
    least_radius = np.sqrt(shell.low)  # a smaller ball may lack some of the rows that were set aside
    width = np.inf
    for entry in range(listed):
        candidate = objective.lipschitz * widths[entry] + objective.penalty[np.uint64(counts[entry])]
        widths[entry] = candidate if radii[entry] >= least_radius else np.inf
        width = min(width, widths[entry])
    radius, count = np.inf, 0
    for entry in range(listed):
        if widths[entry] == width and radii[entry] < radius:
            radius, count = radii[entry], counts[entry]
    total = shell.total
    for entry in range(listed):
        total += tree.rewards[rows[entry]] * (radii[entry] <= radius)
    return _Ball(width, radius if count else 0.0, count, total)


@borrowing
def _search(tree: Tree, x: Array, limit: float, objective: _Objective, work: _Work) -> _Ball:
    """A ball around x. It is the narrowest if its width is within `limit`."""
    if len(tree.points) <= _FEW:
        listed, shell, blur = len(tree.points), _Shell(0.0, np.inf, limit, 0, 0.0), 0.0
        for row in range(listed):
            work.rows[row] = row
    else:
        found, shell = _thin_by_leaves(tree, x, limit, objective, work)
        if shell.low > shell.high:
            return _Ball(np.inf, 0.0, 0, 0.0)
        blur = _roughen(x, tree.origin, shell.high, work.rough_x)
        listed, shell = _list_rows(tree, found, shell, blur, work)

    # Thin the list by its rough squares, and then by exact ones for as long as that halves it.
    while True:
        before = listed
        if listed > _FEW:
            listed, shell = _thin_by_rows(tree, listed, shell, blur, objective, work)
        farthest = shell.low
        for entry in range(listed):
            work.squares[entry] = square = _square(tree.points[work.rows[entry]], x)
            farthest = max(farthest, square)
        if listed <= _FEW or (blur == 0 and 2 * listed > before):
            return _best(tree, listed, shell, objective, work)
        shell = _Shell(shell.low, farthest, shell.limit, shell.rows, shell.total)
        blur = 0.0


@kernel
def _narrowest(
    tree: Tree, work: _Work, targets: Array, penalty: Array, lipschitz: float, beta: float
) -> tuple[Array, Array, Array]:
    objective = _Objective(penalty, lipschitz, beta)
    size = len(targets)
    # In tree order a target's width predicts the next one's, and their leaves stay in cache.
    places, attained, order = np.empty(size), np.empty(size), np.empty(size, np.uint32)
    for row in range(size):
        places[row], attained[row] = _descend(tree.nodes, tree.boxes, targets[row], objective)
        order[row] = row
    _sort(places, order, size)

    radii, counts, totals = np.empty(size), np.empty(size, np.int64), np.empty(size)
    last_width = last_offset = 0.0
    products = step_squares = 0.0  # the sums of a regression of changes in width on changes in offset
    for target in order:
        x = targets[target]
        offset = _square(tree.origin, x)  # widths grow away from the middle of the rows
        step = offset - last_offset
        guess = _MARGIN * (last_width + step * products / step_squares)  # NaN until there has been a step
        # A low limit prunes more, but may be too low. The safe one never is, and a few rows need no pruning.
        safe = attained[target] * _SLACK
        limit = guess if 0 < guess < safe and len(tree.points) > _FEW else safe
        while True:
            ball = _search(tree, x, limit, objective, work)
            if ball.width <= limit or limit == safe:
                break
            limit = min(ball.width, max(_GROWTH * limit, _SAFE_SHARE * safe), safe)
        radii[target] = ball.radius
        counts[target] = ball.rows
        totals[target] = ball.total
        products += step * (ball.width - last_width)
        step_squares += step * step
        last_width, last_offset = ball.width, offset
    return radii, counts, totals


# Balls of given radii.


@borrowing
def _settle(tree: Tree, leaf: int, x: Array, reach: float, blur: float, work: _Work) -> np.float32:
    """Scan a leaf, and give a cut-off for its rough squares that admits exactly the rows within the square `reach`."""
    node, squares = tree.nodes[leaf], work.rough_squares
    cutoff = np.float32(max(reach - blur, -1.0))
    _scan(tree.rough, node.first_block, node.blocks, work.rough_x, squares)
    for first in range(0, node.blocks * _LANES, _LANES):
        doubtful = _mask(squares, first, np.float32(reach + blur)) & ~_mask(squares, first, cutoff)
        while doubtful:
            lane, doubtful = _pop(doubtful)
            if _square(tree.points[node.start + first + lane], x) <= reach:
                squares[first + lane] = cutoff
    return cutoff


@vectorised
def _leaf_sums(
    squares: Array, cutoff: np.float32, start: int, length: int, weights: Array, rewards: Array
) -> tuple[int, float]:
    """The count and the reward sum of a leaf's rows within the cut-off."""
    count, total = 0, 0.0
    for row in range(length):
        inside = squares[row] <= cutoff
        count += weights[np.uint64(start + row)] * inside
        total += rewards[np.uint64(start + row)] * inside
    return count, total


@kernel
def _within(tree: Tree, work: _Work, targets: Array, radii: Array) -> tuple[Array, Array]:
    nodes, squares, weights, rewards = tree.nodes, work.rough_squares, tree.weights, tree.rewards
    counts, totals = np.zeros(len(targets), np.int64), np.zeros(len(targets))
    for target in range(len(targets)):
        x, reach = targets[target], radii[target] ** 2 * _ROOT_SLACK
        blur = _roughen(x, tree.origin, reach, work.rough_x)
        for leaf in range(_list_leaves(tree, x, reach, reach, work)):
            node = nodes[work.leaves[leaf]]
            count, total = node.count, node.total
            if work.fars[leaf] > reach:
                cutoff = _settle(tree, work.leaves[leaf], x, reach, blur, work)
                count, total = _leaf_sums(squares, cutoff, node.start, node.stop - node.start, weights, rewards)
            counts[target] += count
            totals[target] += total
    return counts, totals


@vectorised
def _leaf_total(squares: Array, cutoff: np.float32, start: int, length: int, sums: Array, draw: int) -> float:
    """One draw's reward sum over a leaf's rows within the cut-off."""
    total = 0.0
    for row in range(length):
        reward = sums[draw, np.uint64(start + row + 1)] - sums[draw, np.uint64(start + row)]
        total += reward * (squares[row] <= cutoff)
    return total


@kernel
def _totals(tree: Tree, work: _Work, sums: Array, targets: Array, radii: Array) -> Array:
    """One walk of the tree serves all the draws."""
    nodes, squares = tree.nodes, work.rough_squares
    totals = np.zeros((len(sums), len(targets)))
    for target in range(len(targets)):
        x, reach = targets[target], radii[target] ** 2 * _ROOT_SLACK
        blur = _roughen(x, tree.origin, reach, work.rough_x)
        for leaf in range(_list_leaves(tree, x, reach, reach, work)):
            node = nodes[work.leaves[leaf]]
            if work.fars[leaf] > reach:
                cutoff = _settle(tree, work.leaves[leaf], x, reach, blur, work)
                for draw in range(len(sums)):
                    totals[draw, target] += _leaf_total(squares, cutoff, node.start, node.count, sums, draw)
            else:
                for draw in range(len(sums)):
                    totals[draw, target] += sums[draw, node.start + node.count] - sums[draw, node.start]
    return totals
