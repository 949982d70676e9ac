"""The exact minimum s-t cut of a graph in which every node has the same number of arcs.

Boykov and Kolmogorov (2004), "An Experimental Comparison of Min-Cut/Max-Flow Algorithms for Energy
Minimization in Vision": a tree grows from each terminal, flow passes where the two meet, and the
nodes that this cuts off look for new parents.
"""

from typing import Any

import numpy as np

from segmentd.core.arrays import Bools1, Ints1, Ints2
from segmentd.core.jit import helper, parallel_kernel, prange, signed, subroutine

# A node's row of state. Its tree is 1 for the source's, -1 for the sink's, and 0 for neither.
_TREE, _PARENT, _CHECKED, _DEPTH = range(4)
_TERMINAL, _ORPHAN = -1, -2  # In place of the arc to a parent.
_FAR, _PARTS = 2**30, 4
Node = Any  # Mostly unsigned, which spares numba's check for a negative index.


@helper
def _feed(heads: Ints2, node: Node, arc: int, tree: int) -> tuple[Node, Node]:
    """The arc whose spare capacity lets `node` hang from its neighbour along `arc`."""
    return (
        (np.uint32(heads[node, arc]), np.uint32(arc ^ 1))
        if tree > 0
        else (np.uint32(node), np.uint32(arc))
    )


@helper
def _activate(queue: Ints1, node: Node) -> None:
    """A ring of linked nodes. The last entry names its tail, and a node outside it has -1."""
    if queue[node] < 0:
        tail = queue[-1]
        queue[node] = node if tail < 0 else queue[tail]
        if tail >= 0:
            queue[tail] = node
        queue[-1] = node


@helper
def _grow(heads: Ints2, spare: Ints2, state: Ints2, queue: Ints1, node: Node) -> int:
    """Claim the free neighbours, and return an arc to the other tree, or -1."""
    tree = state[node, _TREE]
    for arc in range(heads.shape[1]):
        other = np.uint32(heads[node, arc])
        if state[other, _TREE] == tree:  # It changes parents if that shortens its path.
            if state[other, _DEPTH] <= state[node, _DEPTH] + 1:
                continue
            if state[other, _CHECKED] > state[node, _CHECKED]:
                continue
        if not spare[_feed(heads, node, arc, -tree)]:
            continue
        if state[other, _TREE] == -tree:
            return arc
        if not state[other, _TREE]:
            _activate(queue, other)
        state[other, _TREE], state[other, _PARENT] = tree, arc ^ 1
        state[other, _CHECKED], state[other, _DEPTH] = (
            state[node, _CHECKED],
            state[node, _DEPTH] + 1,
        )
    return -1


@helper
def _narrowest(heads: Ints2, spare: Ints2, supply: Ints1, state: Ints2, start: Node) -> int:
    node, tree, least = np.uint32(start), state[start, _TREE], _FAR
    while state[node, _PARENT] != _TERMINAL:
        arc = state[node, _PARENT]
        least = min(least, spare[_feed(heads, node, arc, tree)])
        node = np.uint32(heads[node, arc])
    return int(min(least, tree * supply[node]))


@helper
def _push(
    heads: Ints2, spare: Ints2, supply: Ints1, state: Ints2, start: Node, flow: int,
    orphans: Ints1, count: int,
) -> int:  # fmt: skip
    """Send `flow` between a node and its terminal, and add whoever loses a parent to `orphans`."""
    node, tree = np.uint32(start), state[start, _TREE]
    while True:
        arc = state[node, _PARENT]
        if arc == _TERMINAL:
            supply[node] -= tree * flow
            left = supply[node]
        else:
            spare[_feed(heads, node, arc, -tree)] += flow
            spare[_feed(heads, node, arc, tree)] -= flow
            left = spare[_feed(heads, node, arc, tree)]
        if left == 0:
            state[node, _PARENT], orphans[count], count = _ORPHAN, node, count + 1
        if arc == _TERMINAL:
            return count
        node = np.uint32(heads[node, arc])


@helper
def _depth(heads: Ints2, state: Ints2, start: Node, clock: int) -> int:
    """The steps to the terminal, or `_FAR` below an orphan. The path notes it for this round."""
    node, depth = np.uint32(start), 0
    while state[node, _CHECKED] != clock:
        arc = state[node, _PARENT]
        if arc == _ORPHAN:
            return _FAR
        if arc == _TERMINAL:
            state[node, _CHECKED], state[node, _DEPTH] = clock, 1
        else:
            node, depth = np.uint32(heads[node, arc]), depth + 1
    node, depth = np.uint32(start), depth + state[node, _DEPTH]
    for left in range(depth, 0, -1):
        if state[node, _CHECKED] == clock:
            break
        state[node, _CHECKED], state[node, _DEPTH] = clock, left
        node = np.uint32(heads[node, state[node, _PARENT]])
    return int(depth)


@helper
def _adopt(
    heads: Ints2, spare: Ints2, state: Ints2, queue: Ints1, orphans: Ints1, count: int, clock: int
) -> None:
    first, ring = 0, len(orphans) - 1
    while first < count:
        node, first = np.uint32(orphans[first & ring]), first + 1
        tree, least = state[node, _TREE], _FAR
        parent = _ORPHAN
        for arc in range(heads.shape[1]):
            other = np.uint32(heads[node, arc])
            if state[other, _TREE] == tree and spare[_feed(heads, node, arc, tree)]:
                depth = _depth(heads, state, other, clock)
                if depth < least:
                    least, parent = depth, arc
        if parent != _ORPHAN:
            state[node, _PARENT], state[node, _CHECKED], state[node, _DEPTH] = (
                parent,
                clock,
                least + 1,
            )
            continue
        state[node, _TREE] = 0
        for arc in range(heads.shape[1]):
            other = np.uint32(heads[node, arc])
            if state[other, _TREE] == tree:
                if spare[_feed(heads, node, arc, tree)]:
                    _activate(queue, other)
                if state[other, _PARENT] == arc ^ 1:
                    state[other, _PARENT], orphans[count & ring] = _ORPHAN, other
                    count += 1


@parallel_kernel
def source_side(heads: Ints2, spare: Ints2, supply: Ints1) -> Bools1:
    """The smallest source side of a minimum cut. `spare` and `supply` are used up.

    Arc a of node n leads to `heads[n, a]`, whose arc a ^ 1 leads back; an absent arc leads to n
    itself, with no capacity. `supply` is the capacity from the source, less that to the sink.
    """
    # Most flow stays local, so ranges of nodes first pass what they can alone, side by side.
    for part in prange(_PARTS):
        low, high = signed(part) * len(heads) // _PARTS, signed(part + 1) * len(heads) // _PARTS
        own_heads, own_spare = heads[low:high].copy(), spare[low:high].copy()
        for node in range(high - low):
            for arc in range(heads.shape[1]):
                inside = low <= own_heads[node, arc] < high
                own_heads[node, arc] = own_heads[node, arc] - low if inside else node
                own_spare[node, arc] *= inside
                spare[low + node, arc] *= not inside
        _saturate(own_heads, own_spare, supply[low:high])
        for node in range(high - low):
            for arc in range(heads.shape[1]):
                spare[low + node, arc] += own_spare[node, arc]
    return _saturate(heads, spare, supply)


@subroutine
def _saturate(heads: Ints2, spare: Ints2, supply: Ints1) -> Bools1:
    count = len(supply)
    state = np.empty((count, 4), np.int32)
    orphans = np.empty(2 << int(np.log2(count + 1)), np.int32)  # A ring.
    queue, clock = np.full(count + 1, -1, np.int32), 0
    for node in range(count):
        state[node, _TREE], state[node, _PARENT] = np.sign(supply[node]), _TERMINAL
        state[node, _CHECKED], state[node, _DEPTH] = 0, 1
    for node in range(count):
        for arc in range(heads.shape[1]):
            if supply[node] and state[heads[node, arc], _TREE] != state[node, _TREE]:
                _activate(queue, node)
    while queue[-1] >= 0:
        tail = queue[-1]
        node = queue[tail]
        queue[tail] = queue[node]
        queue[-1], queue[node] = -1 if node == tail else tail, -1
        while state[node, _TREE]:
            tree, arc = state[node, _TREE], _grow(heads, spare, state, queue, node)
            if arc < 0:
                break
            other, bridge = heads[node, arc], _feed(heads, node, arc, -tree)
            flow = min(spare[bridge], _narrowest(heads, spare, supply, state, node))
            flow = min(flow, _narrowest(heads, spare, supply, state, other))
            spare[bridge] -= flow
            spare[_feed(heads, node, arc, tree)] += flow
            lost = _push(heads, spare, supply, state, node, flow, orphans, 0)
            lost = _push(heads, spare, supply, state, other, flow, orphans, lost)
            clock += 1
            _adopt(heads, spare, state, queue, orphans, lost, clock)
    return np.asarray(state[:, _TREE] > 0)
