"""Where to put the nodes of a graph. A point is a complex number, and no two nodes are nearer than 1."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
_TEMPERATURES = (*np.geomspace(4, 0.2, 24), 0, 0)
_FEW = 12  # nodes
_THROUGH_NODE, _NARROW_ANGLE, _CROSSING = 100, 12, 5


def distance_to_segment(point: Points, start: Points, end: Points) -> NDArray[np.float64]:
    along = np.clip(((point - start) * np.conj(end - start)).real / np.maximum(abs(end - start) ** 2, 1e-12), 0, 1)
    return np.abs(point - start - along * (end - start))


def needs_ring(n: int, pairs: int) -> bool:
    """Whether there are too many lines for a grid."""
    return pairs > (2 if n <= 16 else 3) * n


def place(n: int, pairs: Sequence[tuple[int, int]], clearance: float) -> Points:
    """Positions that keep the lines between `pairs` short, apart, and `clearance` away from other nodes."""
    if needs_ring(n, len(pairs)):
        step = 2 * math.pi / n
        radius = max(1 / step * 1.3, min(clearance / (1 - math.cos(step)), 8))
        return radius * 1j * np.exp(-1j * step * np.arange(n))
    linked, ends = np.unique(np.array(pairs, np.intp), return_inverse=True)
    points = np.zeros(n, complex)
    if len(linked):
        found = _anneal(len(linked), ends.reshape(-1, 2), clearance)
        points[linked] = found - complex(found.real.min(), found.imag.min())
    alone = np.setdiff1d(np.arange(n), linked)
    row, column = np.divmod(np.arange(len(alone)), max(int(points.real.max(initial=0)) + 1, math.isqrt(2 * n), 1))
    points[alone] = column - 1j * (row + 1)
    return points


def _anneal(n: int, ends: NDArray[np.intp], clearance: float) -> Points:
    """Move one node at a time to a free cell of a hexagonal grid, favouring the cheap cells more and more."""
    side = math.ceil(math.sqrt(2.2 * n)) + 1
    row, column = np.divmod(np.arange(side * side), side)
    cells = column + row % 2 / 2 + 1j * row * math.sqrt(0.75)
    pull = 0.25 * abs(cells - cells.mean()) * (1 + abs((cells - cells.mean()).imag) / side)
    rng = np.random.default_rng(0)
    taken = _spread(ends, cells) if n > _FEW else rng.permutation(len(cells))[:n]
    for temperature in _TEMPERATURES:
        for node in range(n):
            free = np.setdiff1d(np.arange(len(cells)), np.delete(taken, node))
            cost = _cost(node, cells[free], cells[taken], ends, clearance) + pull[free]
            taken[node] = free[np.argmin(cost - temperature * rng.gumbel(size=len(free)))]
    return cells[taken]


def _spread(ends: NDArray[np.intp], cells: Points) -> NDArray[np.intp]:
    """Cells to start from. Single moves cannot bring a far branch of a large graph home."""
    import networkx as nx
    from scipy.optimize import linear_sum_assignment

    graph = nx.Graph(ends.tolist())
    distance = nx.floyd_warshall_numpy(graph, sorted(graph)).clip(max=math.sqrt(len(graph)))
    places = nx.kamada_kawai_layout(nx.from_numpy_array(distance))
    points = np.array([complex(*places[node]) for node in sorted(places)]) * np.ptp(cells.real) / 2 + cells.mean()
    return linear_sum_assignment(abs(points[:, None] - cells) ** 2)[1]


def _cost(node: int, cells: Points, points: Points, ends: NDArray[np.intp], clearance: float) -> NDArray[np.float64]:
    """What it costs to put `node` in each cell. The axes are the cell, the node's line, and another node or line."""
    own = (ends == node).any(axis=1)
    neighbours, others = ends[own].sum(axis=1) - node, ends[~own]
    here, there = cells[:, None, None], points[neighbours][None, :, None]
    start, end = points[others[:, 0]], points[others[:, 1]]
    bystander = (np.arange(len(points)) != neighbours[:, None]) & (np.arange(len(points)) != node)
    through = _count(bystander & (distance_to_segment(points, here, there) < clearance))
    through += _count(distance_to_segment(here, start, end) < clearance)
    crossing = _count(_straddles(here, there, start, end) & _straddles(start, end, here, there))
    narrow = _count(_narrow(there - here, np.swapaxes(there - here, 1, 2)) & ~np.eye(len(neighbours), dtype=bool)) / 2
    meeting = (others == neighbours[:, None, None]).any(axis=2)
    narrow += _count(meeting & _narrow(here - there, start + end - 2 * there))
    length = (abs(here - there) ** 1.5).sum(axis=(1, 2))
    return length + _THROUGH_NODE * through + _CROSSING * crossing + _NARROW_ANGLE * narrow


def _count(flags: NDArray[np.bool_]) -> NDArray[np.float64]:
    return flags.sum(axis=(1, 2), dtype=float)


def _straddles(start: Points, end: Points, a: Points, b: Points) -> NDArray[np.bool_]:
    return ((a - start) * np.conj(end - start)).imag * ((b - start) * np.conj(end - start)).imag < -1e-9


def _narrow(a: Points, b: Points) -> NDArray[np.bool_]:
    return (a * np.conj(b)).real > math.cos(math.radians(28)) * abs(a) * abs(b)
