"""Solves (L + G) x = b, for a weighted graph's Laplacian L and a diagonal G that grounds it.

Flexible conjugate gradients, preconditioned by aggregation multigrid with K-cycles: Notay (2010),
"An Aggregation-Based Algebraic Multigrid Method". A node joins an aggregate only over one of its
own strongest edges, so a patch that weak edges cut off stays apart until it is a single node, and
weights may span many orders of magnitude. One solve runs on one thread.
"""

from typing import Any, NamedTuple

import numpy as np

from segmentd.core.arrays import Doubles1, Floats1, Ints1
from segmentd.core.jit import helper, kernel

_DIRECT_NODES = 1000
_STRONG, _STRONGER = 0.3, 0.6  # As shares of a node's heaviest edge.
_GROUNDED = 0.4  # A node with this share of its degree in G needs no coarser level.
_MAX_ROUNDS = 200
_FREE, _NONE = -1, -2


class Graph(NamedTuple):
    """Node i has edges to the higher nodes `ends[starts[i]:starts[i + 1]]`.

    Weights are positive, and each connected part has some `ground`.
    """

    starts: Ints1
    ends: Ints1
    weights: Floats1
    ground: Doubles1


class Solution(NamedTuple):
    values: Doubles1
    rounds: int
    error: float  # The multigrid's estimate of the largest error of any value.


class Solver:
    """One level of the multigrid, which holds the coarser ones. Threads may share it."""

    def __init__(self, graph: Graph) -> None:
        self._edges, count = graph[:3], len(graph.ground)
        degrees, heaviest, partners = _survey(*graph)
        self._coarse: Solver | None = None
        if count <= _DIRECT_NODES:
            self._factors = _factorize(graph, degrees)
            return
        self._inverse = 1 / degrees
        grounded = graph.ground >= _GROUNDED * degrees
        self._parents = np.where(grounded, np.int32(_NONE), np.int32(_FREE))
        self._coarse_count = _aggregate(*self._edges, heaviest, partners, self._parents)
        del degrees, heaviest, partners, grounded
        self._coarse = Solver(Graph(*_contract(*graph, self._parents, self._coarse_count)))
        # Two visits to a level that is not much smaller would cost more than linear time.
        self._visits = 1 + (2.5 * self._coarse_count < count)

    def solve(self, target: Doubles1, tolerance: float) -> Solution:
        """Stops when the multigrid's correction is within `tolerance` at every node."""
        return self._iterate(target.copy(), tolerance, _MAX_ROUNDS)

    def _iterate(self, residual: Doubles1, tolerance: float, most: int) -> Solution:
        if self._coarse is None:
            return Solution(self._factors.solve(residual), 0, 0)
        values, direction, image = np.zeros((3, len(residual)))
        guess, product = np.empty((2, len(residual)))
        rounds, error = 0, np.inf
        while rounds < most and error > tolerance:
            coarse = np.zeros(self._coarse_count + 1)  # The last is for nodes without a parent.
            _descend(*self._edges, self._inverse, self._parents, residual, guess, coarse)
            coarse[:-1] = self._coarse._iterate(coarse[:-1], 0, self._visits).values
            coarse[-1] = 0
            _ascend(*self._edges, self._inverse, self._parents, residual, coarse, guess, product)
            error = _step(guess, product, direction, image, values, residual)
            rounds += 1
        return Solution(values, rounds, error)


def _factorize(graph: Graph, degrees: Doubles1) -> Any:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    nodes = np.arange(len(degrees))
    firsts = np.repeat(nodes, np.diff(graph.starts))
    places = np.r_[nodes, firsts, graph.ends], np.r_[nodes, graph.ends, firsts]
    entries = np.r_[degrees, -graph.weights, -graph.weights]
    matrix = sparse.csc_array((entries, places), shape=(len(nodes),) * 2)
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


@helper
def _edges_of(starts: Ints1, node: int) -> range:
    return range(np.uint32(starts[node]), np.uint32(starts[node + 1]))


@kernel
def _survey(
    starts: Ints1, ends: Ints1, weights: Floats1, ground: Doubles1
) -> tuple[Doubles1, Floats1, Ints1]:
    """Each node's degree, its heaviest edge's weight, and where that edge leads."""
    degrees, heaviest = ground.copy(), np.zeros(len(ground), np.float32)
    partners = np.zeros(len(ground), np.int32)
    for i in range(len(ground)):
        degree, most, partner = degrees[i], heaviest[i], partners[i]
        for edge in _edges_of(starts, i):
            j, weight = np.uint32(ends[edge]), weights[edge]
            degree += weight
            degrees[j] += weight
            partner = ends[edge] if weight > most else partner
            partners[j] += (i - partners[j]) * (weight > heaviest[j])
            most, heaviest[j] = max(most, weight), max(heaviest[j], weight)
        degrees[i], heaviest[i], partners[i] = degree, most, partner
    return degrees, heaviest, partners


@kernel
def _aggregate(
    starts: Ints1, ends: Ints1, weights: Floats1, heaviest: Floats1, partners: Ints1, parents: Ints1
) -> int:
    """A free node gathers the free nodes that depend on it, and they gather theirs in turn.

    The rest follow their heaviest edges.
    """
    count, gathered_by_root = 0, np.zeros(len(parents), np.bool_)
    for i in range(len(parents)):
        is_root = parents[i] == _FREE
        if is_root or gathered_by_root[i]:
            parent, share = (count, _STRONG) if is_root else (parents[i], _STRONGER)
            founded = False
            for edge in _edges_of(starts, i):
                j = np.uint32(ends[edge])
                joins = (parents[j] == _FREE) & (weights[edge] >= share * heaviest[j])
                parents[j] += (parent - _FREE) * joins
                gathered_by_root[j] |= joins & is_root
                founded |= joins & is_root
            parents[i] = count if founded else parents[i]
            count += founded
    for i in range(len(parents)):
        host = i
        while parents[host] == _FREE:  # No cycle: its lowest node would have gathered the next.
            host = partners[host]
        follower = i
        while follower != host:
            parents[follower], follower = parents[host], partners[follower]
    for i in range(len(parents)):
        parents[i] = count if parents[i] == _NONE else parents[i]
    return count


@kernel
def _contract(
    starts: Ints1, ends: Ints1, weights: Floats1, ground: Doubles1, parents: Ints1, count: int
) -> tuple[Ints1, Ints1, Floats1, Doubles1]:
    """The graph of the aggregates. Parent `count` stands for the ground."""
    coarse_ground, rows = np.zeros(count + 1), np.zeros(count + 3, np.int32)
    for i in range(len(parents)):
        coarse_ground[parents[i]] += ground[i]
        for edge in _edges_of(starts, i):
            a, b = np.uint32(parents[i]), np.uint32(parents[np.uint32(ends[edge])])
            rows[min(a, b) + 2] += a != b
    for row in range(count + 2):
        rows[row + 1] += rows[row]
    spare = rows[-1]  # Edges inside an aggregate are all written here, which needs no branch.
    others, sums = np.empty(spare + 1, np.int32), np.empty(spare + 1, np.float32)
    for i in range(len(parents)):
        for edge in _edges_of(starts, i):
            a, b = np.uint32(parents[i]), np.uint32(parents[np.uint32(ends[edge])])
            place = np.uint32(spare + (rows[min(a, b) + 1] - spare) * (a != b))
            others[place], sums[place] = max(a, b), weights[edge]
            rows[min(a, b) + 1] += a != b
    places, kept, start = np.full(count + 1, -1, np.int32), 0, 0
    for row in range(count):
        first, stop, rows[row] = kept, rows[row + 1], kept
        for edge in range(np.uint32(start), np.uint32(stop)):
            b, weight = np.uint32(others[edge]), sums[edge]
            if b == count:
                coarse_ground[row] += weight
                continue
            is_new, sums[kept], others[kept] = places[b] < first, 0, b
            places[b] += (kept - places[b]) * is_new
            sums[np.uint32(places[b])] += weight
            kept += is_new
        start = stop
    rows[count] = kept
    return rows[: count + 1], others[:kept].copy(), sums[:kept].copy(), coarse_ground[:count]


@kernel
def _descend(
    starts: Ints1, ends: Ints1, weights: Floats1, inverse: Doubles1, parents: Ints1,
    target: Doubles1, guess: Doubles1, coarse: Doubles1,
) -> None:  # fmt: skip
    """A forward Gauss-Seidel sweep from zero. What remains of the target is summed in `coarse`."""
    for i in range(len(guess)):
        guess[i] = target[i]
    for i in range(len(guess)):
        value = guess[i] = guess[i] * inverse[i]
        for edge in _edges_of(starts, i):
            guess[np.uint32(ends[edge])] += weights[edge] * value
    for i in range(len(guess)):
        remainder = 0.0
        for edge in _edges_of(starts, i):
            remainder += weights[edge] * guess[np.uint32(ends[edge])]
        coarse[np.uint32(parents[i])] += remainder


@kernel
def _ascend(
    starts: Ints1, ends: Ints1, weights: Floats1, inverse: Doubles1, parents: Ints1,
    target: Doubles1, coarse: Doubles1, guess: Doubles1, product: Doubles1,
) -> None:  # fmt: skip
    """Add the coarse correction and sweep backward. `product` becomes (L + G) times the guess."""
    for i in range(len(guess)):
        product[i] = target[i]
    for i in range(len(guess)):
        value = guess[i] + coarse[np.uint32(parents[i])]
        for edge in _edges_of(starts, i):
            product[np.uint32(ends[edge])] += weights[edge] * value
    for i in range(len(guess) - 1, -1, -1):
        value = product[i]
        for edge in _edges_of(starts, i):
            value += weights[edge] * guess[np.uint32(ends[edge])]
        value = guess[i] = value * inverse[i]
        for edge in _edges_of(starts, i):
            product[np.uint32(ends[edge])] -= weights[edge] * value


@kernel
def _step(
    guess: Doubles1, product: Doubles1, direction: Doubles1, image: Doubles1, values: Doubles1,
    residual: Doubles1,
) -> float:  # fmt: skip
    """Move along the guess, made conjugate to the last direction. Returns its largest entry."""
    overlap = last = largest = slope = curvature = 0.0
    for i in range(len(guess)):
        overlap += guess[i] * image[i]
        last += direction[i] * image[i]
        slope += guess[i] * residual[i]
        curvature += guess[i] * product[i]
        largest = max(largest, abs(guess[i]))
    turn = overlap / last if last > 0 else 0.0
    curvature -= turn * overlap
    length = slope / curvature if curvature > 0 else 0.0
    for i in range(len(guess)):
        direction[i] = guess[i] - turn * direction[i]
        image[i] = product[i] - turn * image[i]
        values[i] += length * direction[i]
        residual[i] -= length * image[i]
    return largest
