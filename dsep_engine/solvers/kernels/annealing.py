"""Simulated annealing over acyclic graphs. Every graph tried, accepted or not, is shown to every goal."""

import math
from typing import Any, NamedTuple

from dsep_engine.solvers.kernels import kernel, lowest_bit
from dsep_engine.solvers.kernels.scoring import Gates, Shape, Tests, Walks, arrange, evaluate, holds, repay, rescore

LEAST_SCALE = 20_000  # the temperature follows the loss, but not below this


class SearchSpace(NamedTuple):
    walks: Walks
    tests: Tests
    gates: Gates
    empty_loss: int  # when nothing is connected
    penalty: int  # for breaking something hard: more than all soft costs together
    assumed: Any  # rows of (literal, cost when false)
    required: Any  # [parents or siblings, variable]
    allowed: Any
    pairs: Any  # pairs to change, the more plausible ones many times
    goals: Any  # literals


class Walker(NamedTuple):
    shape: Shape
    accepted: Any  # [parents or siblings, variable]
    connections: Any  # of the accepted graph and of the trial, in either order
    words: Any  # the same memory, with each graph's connections in one row
    paid: Any  # by each pair, likewise
    best_loss: Any  # by goal
    best_graph: Any
    random: Any
    links: Any  # what a pair may be given, each as often as it is to be drawn: 1 forwards, 2 backwards, 4 confounded
    trail: Any  # room for graphs met at even steps. If there is any, the walk samples, with `links` as its prior


@kernel
def _draw(walker: Walker, count: int) -> int:
    """A random number below `count`, by xorshift."""
    state = walker.random[0]
    state ^= state << 13
    state ^= state >> 7 & (1 << 57) - 1
    walker.random[0] = state = state ^ state << 17
    return (state >> 33 & 0x7FFFFFFF) * count >> 31


@kernel
def _neighbour(walker: Walker, node: int) -> int:
    """A random variable that shares an edge with this one, or the variable itself if there is none."""
    shape = walker.shape
    bits = shape.parents[node] | shape.children[node] | shape.siblings[node]
    chosen, seen = node, 0
    while bits:
        seen += 1
        chosen, bits = lowest_bit(bits) if _draw(walker, seen) == 0 else chosen, bits & bits - 1
    return chosen


@kernel
def _redraw(space: SearchSpace, walker: Walker, x: int, y: int) -> None:
    link = walker.links[_draw(walker, len(walker.links))]
    forward, backward, confounded = link & 1, link >> 1 & 1, link >> 2
    for kind, a, b, on in ((0, x, y, forward), (0, y, x, backward), (1, x, y, confounded), (1, y, x, confounded)):
        masks = walker.shape.siblings if kind else walker.shape.parents
        masks[b] = (masks[b] & ~(1 << a) | on << a) & space.allowed[kind, b] | space.required[kind, b]


@kernel
def _propose(space: SearchSpace, walker: Walker) -> bool:
    """Change a pair, and sometimes others next to it. False if that changed nothing."""
    shape = walker.shape
    x, y = space.pairs[_draw(walker, len(space.pairs))]
    sampling = len(walker.trail) > 0  # then the choice of pairs must not depend on the graph
    if not sampling and _draw(walker, 2):
        y = _neighbour(walker, x)
    _redraw(space, walker, x, y)
    while _draw(walker, 5) < 2:
        if sampling:
            a, b = space.pairs[_draw(walker, len(space.pairs))]
            while a != x and a != y:
                a, b = space.pairs[_draw(walker, len(space.pairs))]
            x, y = a, b
        else:
            other = _neighbour(walker, y)
            x, y = (x, other) if _draw(walker, 3) == 0 else (y, other)
        _redraw(space, walker, x, y)
    differences = 0
    for node in range(len(shape.parents)):
        differences |= shape.parents[node] ^ walker.accepted[0, node] | shape.siblings[node] ^ walker.accepted[1, node]
    return differences != 0


@kernel
def _save(shape: Shape, masks: Any) -> None:
    for node in range(len(shape.parents)):
        masks[0, node], masks[1, node] = shape.parents[node], shape.siblings[node]


@kernel
def anneal(space: SearchSpace, walker: Walker, wanted: int, moves: int, hot: float, cold: float) -> int:
    """Walk from the accepted graph, cooling from `hot` to `cold`, and keep to graphs where literal `wanted` holds.

    Temperatures are shares of the loss for each variable or, in sampling, units of loss.
    Returns the loss of the graph accepted last, with the penalty if `wanted` is false there.
    """
    shape, side = walker.shape, 0
    walker.connections[0] = 0
    for pair in range(len(space.tests.credit)):
        walker.paid[0, pair] = space.tests.misfit[space.tests.start[2 * pair + 1]]
    facts_loss, energy, scale = space.empty_loss, 1 << 62, 1 << 62
    for move in range(moves):
        for node in range(len(shape.parents)):
            shape.parents[node], shape.siblings[node] = walker.accepted[0, node], walker.accepted[1, node]
        if len(walker.trail):
            _save(shape, walker.trail[move * len(walker.trail) // moves])
        if (move and not _propose(space, walker)) or not arrange(shape):
            continue
        trial_facts_loss = facts_loss + rescore(
            space.walks, shape, walker.connections[side], walker.connections[1 - side]
        )
        evaluate(space.gates, shape, walker.words[1 - side])
        loss = trial_facts_loss + repay(
            space.tests, walker.words[side], walker.words[1 - side], walker.paid[side], walker.paid[1 - side]
        )
        for literal, cost in space.assumed:
            loss += 0 if holds(space.gates.truth, literal) else cost
        for goal in range(len(space.goals)):
            if loss < walker.best_loss[goal] and holds(space.gates.truth, space.goals[goal]):
                walker.best_loss[goal] = loss
                _save(shape, walker.best_graph[goal])
        trial = loss + (0 if holds(space.gates.truth, wanted) else space.penalty)
        temperature = hot * (cold / hot) ** (move / moves) * max(scale, LEAST_SCALE) / len(shape.parents)
        temperature = hot if len(walker.trail) else temperature
        if trial - energy <= -temperature * math.log((_draw(walker, 1 << 30) + 1) / (1 << 30)):
            facts_loss, energy, side = trial_facts_loss, trial, 1 - side
            scale = min(scale, loss)
            _save(shape, walker.accepted)
    return energy


@kernel
def tally(space: SearchSpace, walker: Walker, graphs: Any, counts: Any) -> None:
    """Count the graphs in which each goal holds."""
    shape = walker.shape
    for graph in graphs:
        for node in range(len(shape.parents)):
            shape.parents[node], shape.siblings[node] = graph[0, node], graph[1, node]
        arrange(shape)
        rescore(space.walks, shape, walker.connections[0], walker.connections[0])
        evaluate(space.gates, shape, walker.words[0])
        for goal in range(len(space.goals)):
            counts[goal] += holds(space.gates.truth, space.goals[goal])
