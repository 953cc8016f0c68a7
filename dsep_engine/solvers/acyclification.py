"""Clauses that tie a graph with cycles to an acyclic one with the same separations.

Give all members of a cycle each other's outside parents and confounders, and confound them with each other in place of
their edges. The d-separations of the result are the σ-separations of the original.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.clauses import FALSE, TRUE, Clauses, Literals, symmetric


class Tables(NamedTuple):
    """A graph's literals, each indexed [x, y]."""

    edge: Literals
    confounded: Literals
    ancestor: Literals


def acyclify(clauses: Clauses, graph: Tables, member: NDArray[np.bool_]) -> Tables:
    """Define the graph's ancestors and the acyclic edges. `member[v, s]` says that variable v is in set s."""
    same = np.eye(len(member), dtype=np.bool_)
    reaches = np.where(same, TRUE, graph.ancestor)
    close(clauses, graph.edge, reaches, member)
    upper = np.triu(~same)
    together = np.where(same, TRUE, symmetric(clauses.both(np.where(upper, reaches, FALSE), reaches.T)))

    def spread(table: Literals) -> Literals:
        """Entry [x, y] says that the table holds between x and some member of y's cycle."""
        return clauses.some(clauses.both(table[:, None], together))

    edge = clauses.both(spread(graph.edge), -together)
    confounded = -clauses.both(-spread(spread(graph.confounded).T), -together)
    ancestor = clauses.fresh(graph.ancestor != FALSE)
    clauses.add(-ancestor, reaches)
    clauses.add(-ancestor, -reaches.T)
    return Tables(edge, np.where(same, FALSE, np.where(upper, confounded, confounded.T)), ancestor)


def close(clauses: Clauses, edge: Literals, reaches: Literals, member: NDArray[np.bool_]) -> None:
    """Make `reaches` the closure of the edges. A path from x to y must leave each set that holds x and not y."""
    clauses.add(-edge, reaches)
    clauses.add(-reaches[:, :, None], -reaches, reaches[:, None, :])
    crossing = member.T[:, :, None] & ~member.T[:, None]
    leaves = clauses.some(np.where(crossing, edge, FALSE).reshape(len(crossing), -1))
    sets, x, y = np.nonzero(crossing)
    clauses.add(-reaches[x, y], leaves[sets])
