"""Direct d- and σ-separation, for many statements at once.

Each statement is one bit, or lane, of a Python integer, so one sweep over the edges advances all their walks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.sets import Masks, members, singletons


@dataclass(frozen=True)
class Lanes:
    """For each variable, the statements in which it is the source, the target, given, or randomised."""

    count: int
    source: Sequence[int]
    target: Sequence[int]
    given: Sequence[int]
    do: Sequence[int]

    @classmethod
    def of(cls, n: int, x: NDArray[np.intp], y: NDArray[np.intp], given: Masks, do: Masks) -> Lanes:
        return cls.of_sets(n, np.array([singletons(x), singletons(y), given, do], np.uint64))

    @classmethod
    def of_sets(cls, n: int, sets: Masks) -> Lanes:
        """`sets` has a row for each field."""
        return cls(sets.shape[1], *(_transposed(masks, n) for masks in sets))

    @classmethod
    def single(cls, n: int, sources: int, targets: int, given: int, do: int = 0) -> Lanes:
        return cls(1, *([mask >> node & 1 for node in range(n)] for mask in (sources, targets, given, do)))

    def unpack(self, bits: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(bits.to_bytes((self.count + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.count, bitorder="little").view(np.bool_)


def _transposed(masks: Masks, n: int) -> list[int]:
    octets = masks.astype("<u8").view(np.uint8).reshape(-1, 8)
    bits = np.unpackbits(octets, axis=1, count=n, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits.T, axis=1, bitorder="little")]


def connected_lanes(parents: Sequence[int], siblings: Sequence[int], lanes: Lanes, *, sigma: bool = False) -> int:
    """The lanes in which an open walk joins source and target.

    On a walk, every collider is given and no other inner node is. Under σ-separation a given node
    blocks only if it points along the walk to a node outside its own cycle.
    """
    nodes, given = range(len(parents)), lanes.given
    everything = (1 << lanes.count) - 1
    intact = [everything & ~cut for cut in lanes.do]
    edges = [(parent, child) for child in nodes for parent in members(parents[child])]
    arcs = [(a, b, intact[a] & intact[b]) for b in nodes for a in members(siblings[b])]
    on_cycle = _cycle_lanes(edges, intact) if sigma else [0] * len(edges)
    # A walk has arrived at a node by an arrowhead, by a tail, or by a tail that lies on a cycle.
    head, tail, cycle_tail = [0] * len(nodes), list(lanes.source), [0] * len(nodes)
    while True:
        before = head + tail + cycle_tail
        upwards = [head[v] & given[v] | tail[v] & ~given[v] | cycle_tail[v] for v in nodes]
        for (parent, child), cyclic in zip(edges, on_cycle, strict=True):
            passing = (head[parent] | tail[parent]) & ~given[parent] | (head[parent] | cycle_tail[parent]) & cyclic
            head[child] |= passing & intact[child]
            tail[parent] |= upwards[child] & intact[child]
            cycle_tail[parent] |= upwards[child] & cyclic
        for a, b, present in arcs:
            head[b] |= upwards[a] & present
        if head + tail + cycle_tail == before:
            return reduce(or_, ((head[v] | tail[v]) & lanes.target[v] for v in nodes), 0)


def _cycle_lanes(edges: list[tuple[int, int]], intact: list[int]) -> list[int]:
    """For each edge, the lanes in which it lies on a directed cycle that no intervention cuts."""
    nodes = range(len(intact))
    reaches = [[0] * len(nodes) for _ in nodes]
    for parent, child in edges:
        reaches[parent][child] = intact[child]
    for middle in nodes:
        for row in reaches:
            if row[middle]:
                row[:] = [old | row[middle] & onward for old, onward in zip(row, reaches[middle], strict=True)]
    return [reaches[child][parent] & intact[child] for parent, child in edges]
