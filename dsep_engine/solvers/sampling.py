"""Probabilities: acyclic graphs, drawn in proportion to a prior times exp(-loss). They prove nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.kernels.annealing import anneal, tally
from dsep_engine.solvers.local import COLD, HOT
from dsep_engine.solvers.problem import UNITS_PER_NAT, Problem
from dsep_engine.solvers.search_space import links, masks_of, search_space, walker_on
from dsep_engine.values.budget import Budget
from dsep_engine.values.statements import TRUE, Statement

HEATS = (1.0, 1.5, 2.3, 3.5)  # of the chains, in nats
ROUNDS, BURN_IN = 160, 32
KEPT = 8  # graphs from each round
MOST_WORDS = 50_000_000  # scored in all, which bounds the work on large problems

Graphs = NDArray[np.int64]  # [graph, parents or siblings, variable]


def prior(variables: int, *, with_target: bool) -> dict[str, int]:
    """The odds for each pair; a cause may point either way. Edges thin out as a table widens."""
    cause, confounder = (20, 7) if with_target else (6, 4)
    return {"none": 16 * max(variables - 2, 1), "cause": cause, "confounder": confounder, "both": 1}


def sample(problem: Problem, odds: dict[str, int], best: Graph | None, budget: Budget) -> Graphs:
    """Draw graphs by parallel tempering, from a fixed seed.

    The chains start from a graph of their own, unless `best` is better than any that they find.
    """
    space, rng = search_space(problem, [TRUE]), np.random.default_rng(0)
    walker, anything = walker_on(space, 0), int(space.goals[0])
    moves = min(max(3 * problem.n**2, 256), MOST_WORDS // (space.walks.source.size * ROUNDS * len(HEATS)))
    moves = KEPT * (moves // KEPT + 1)
    for step in range(BURN_IN):
        if not budget.expired:
            heat = (HOT * (COLD / HOT) ** (share / BURN_IN) for share in (step, step + 1))
            anneal(space, walker, anything, 2 * moves, *heat)
    better = best is not None and best.acyclic and problem.loss(best) < walker.best_loss[0]
    states = [masks_of(best) if best and better else walker.best_graph[0].copy() for _ in HEATS]
    walker = walker._replace(links=links(**odds), trail=np.zeros((KEPT, 2, problem.n), np.int64))
    kept, losses = [np.zeros((0, 2, problem.n), np.int64)], [0] * len(HEATS)
    for turn in range(ROUNDS):
        if budget.expired:
            break
        for chain in reversed(range(len(HEATS))):
            walker.accepted[:], temperature = states[chain], HEATS[chain] * UNITS_PER_NAT
            losses[chain] = anneal(space, walker, anything, moves, temperature, temperature)
            states[chain] = walker.accepted.copy()
        if (turn >= BURN_IN or budget.expired) and losses[0] < space.penalty:
            kept.append(walker.trail.copy())
        for cold in range(turn % 2, len(HEATS) - 1, 2):
            gain = (losses[cold] - losses[cold + 1]) * (1 / HEATS[cold] - 1 / HEATS[cold + 1]) / UNITS_PER_NAT
            if gain > -rng.exponential():
                states[cold], states[cold + 1] = states[cold + 1], states[cold]
    return np.concatenate(kept)


def shares(bare: Problem, graphs: Graphs, statements: Sequence[Statement]) -> list[float]:
    """How often each statement holds, kept off 0 and 1, which no sample can show. `bare` needs no facts."""
    space = search_space(bare, statements)
    counts = np.zeros(len(statements), np.int64)
    tally(space, walker_on(space, 0), graphs, counts)
    return [round(share, 3) for share in ((counts + 1) / (len(graphs) + 2)).tolist()]
