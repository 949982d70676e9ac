"""The exact minimum s-t cut of a graph in which every node has the same number of arcs.

Goldberg and Tarjan (1988), "A New Approach to the Maximum-Flow Problem": excess runs downhill to
the nodes that lack some, and a node that is stuck with it rises. Augmenting paths are no faster on
photos, and forty times slower on flat or noisy images, where much flow travels far.
"""

import numpy as np

from segmentd.core.arrays import Bools1, Ints1, Ints2
from segmentd.core.jit import helper, kernel

_FAR = 2**30
_NODES_PER_RISE = 4  # One rise for this many nodes, and all heights are measured anew.


@kernel
def source_side(heads: Ints2, spare: Ints2, supply: Ints1) -> Bools1:
    """The smallest source side of a minimum cut. `spare` and `supply` are used up.

    Arc a of node n leads to `heads[n, a]`, whose arc a ^ 1 leads back with the same capacity; an
    absent arc leads to n itself, with none. `supply` is the capacity from the source, less that to
    the sink.
    """
    is_turned = supply.sum() > 0  # Excess that finds no taker is slow to give up, so have less.
    if is_turned:
        for node in range(len(supply)):
            supply[node] = -supply[node]
    heights, order = np.empty_like(supply), np.empty(len(supply) + 1, np.int32)
    queue, waiting = np.empty(2 << int(np.log2(len(supply) + 1)), np.int32), 1
    while waiting:
        waiting = 0
        # The highest go first, so that small amounts gather on their way down.
        for place in range(_search(heads, spare, supply, -1, heights, order) - 1, -1, -1):
            queue[waiting] = order[place]
            waiting += supply[np.uint32(order[place])] > 0
        _discharge(heads, spare, supply, heights, queue, waiting)
    if not is_turned:
        _search(heads, spare, supply, 1, heights, order)
    return heights < _FAR


@helper
def _search(
    heads: Ints2, spare: Ints2, supply: Ints1, sign: int, steps: Ints1, order: Ints1
) -> int:
    """Breadth first: from the nodes with excess if `sign` is 1, or toward those that lack some."""
    count = place = 0
    for start in range(len(supply)):
        is_start = sign * supply[start] > 0
        steps[start], order[count] = 0 if is_start else _FAR, start
        count += is_start
    while place < count:
        node, place = np.uint32(order[place]), place + 1
        for arc in range(heads.shape[1]):
            other = np.uint32(heads[node, arc])
            if steps[other] == _FAR and (spare[node, arc] if sign > 0 else spare[other, arc ^ 1]):
                steps[other], order[count], count = steps[node] + 1, other, count + 1
    return count


@helper
def _discharge(
    heads: Ints2, spare: Ints2, supply: Ints1, heights: Ints1, queue: Ints1, last: int
) -> None:
    first, ring, rises = 0, len(queue) - 1, len(supply) // _NODES_PER_RISE + 1
    while first < last and rises:
        node, first = np.uint32(queue[first & ring]), first + 1
        excess, height, lowest = supply[node], heights[node], _FAR
        for arc in range(heads.shape[1]):
            other, room = np.uint32(heads[node, arc]), spare[node, arc]
            if room and heights[other] >= height:
                lowest = min(lowest, heights[other])
            elif room:
                flow = min(room, excess)
                spare[node, arc], excess = room - flow, excess - flow
                spare[other, arc ^ 1] += flow
                supply[other] += flow
                if 0 < supply[other] <= flow:
                    queue[last & ring], last = other, last + 1
                if not excess:
                    break
        supply[node] = excess
        if excess:
            heights[node], rises = min(lowest + 1, _FAR), rises - 1
            if lowest < _FAR:
                queue[last & ring], last = node, last + 1
