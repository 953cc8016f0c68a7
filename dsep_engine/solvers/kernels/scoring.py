"""Scoring an acyclic graph on 64 walks a machine word, and evaluating statements on it."""

from typing import Any, NamedTuple

from dsep_engine.solvers.kernels import int64, kernel, lowest_bit
from dsep_engine.solvers.kernels.steps import HEAD, TAIL, leaves_by

CONNECTED, EDGE, CONFOUNDED, ANCESTOR, ADJACENT, ADJUSTS, CONJUNCTION = range(7)
KINDS = ("connected", "edge", "confounded", "ancestor", "adjacent", "adjusts")


class Walks(NamedTuple):
    """A lane is a source, a set and an intervention. Bit arrays are indexed [block, variable, word]."""

    source: Any
    given: Any
    intact: Any  # not randomised
    asked: Any  # the lanes in which the variable is a target
    costly: Any  # those of them with a cost
    cost: Any  # [block, variable, lane]: what connecting that target adds to the loss
    marks: Any  # scratch for one block: arrived by an arrowhead, arrived by a tail, may go up


class Tests(NamedTuple):
    """The tests that count once, as bits of the flattened connections. Pair p has two runs of entries.

    Those from `start[2 * p]` hold all its tests. Those from `start[2 * p + 1]` hold them by misfit, dearest first.
    """

    start: Any
    word: Any
    bits: Any
    misfit: Any
    credit: Any


class Gates(NamedTuple):
    """Gate k is an atom on (x, y), with x its bit if it is `CONNECTED`, or the conjunction of parts[x:y].

    For `ADJUSTS`, parts[x:y] are the cause, the effect and the set.
    """

    kind: Any
    x: Any
    y: Any
    parts: Any
    truth: Any


class Shape(NamedTuple):
    """A graph as bit masks, with what follows from them."""

    parents: Any
    siblings: Any
    ancestors: Any
    children: Any
    order: Any  # causes first


@kernel
def arrange(shape: Shape) -> bool:
    """Derive ancestors, children and an order. False if the graph has a cycle."""
    n, placed, count = len(shape.parents), 0, 0
    for node in range(n):
        shape.children[node] = 0
    while count < n:
        before = count
        for node in range(n):
            bits = shape.parents[node]
            if not placed >> node & 1 and not bits & ~placed:
                shape.ancestors[node], shape.order[count] = bits, node
                placed, count = placed | 1 << node, count + 1
                while bits:
                    shape.ancestors[node] |= shape.ancestors[lowest_bit(bits)]
                    shape.children[lowest_bit(bits)] |= 1 << node
                    bits &= bits - 1
        if count == before:
            return False
    return True


@kernel
def _sweep(walks: Walks, block: int, shape: Shape) -> None:
    n, words = walks.source.shape[1:]
    head, tail, up = walks.marks[0], walks.marks[1], walks.marks[2]
    given, intact = walks.given[block], walks.intact[block]
    for node in range(n):
        for i in range(words):
            head[node, i], tail[node, i], up[node, i] = 0, walks.source[block, node, i], 0
    first = True
    while True:
        moved = first
        for rank in range(n - 1, -1, -1):
            node, news = shape.order[rank], 0
            if not shape.parents[node] | shape.siblings[node]:
                continue
            for i in range(words):
                now = leaves_by(HEAD, head[node, i], tail[node, i], given[node, i]) & intact[node, i]
                news |= now ^ up[node, i]
                up[node, i] = now
            if news:
                moved, bits = True, shape.parents[node]
                while bits:
                    other, bits = lowest_bit(bits), bits & bits - 1
                    for i in range(words):
                        tail[other, i] |= up[node, i]
                bits = shape.siblings[node]
                while bits:
                    other, bits = lowest_bit(bits), bits & bits - 1
                    for i in range(words):
                        head[other, i] |= up[node, i] & intact[other, i]
        if not moved:
            return
        first = False
        for node in shape.order:
            bits = shape.parents[node]
            while bits:
                other, bits = lowest_bit(bits), bits & bits - 1
                for i in range(words):
                    head[node, i] |= leaves_by(TAIL, head[other, i], tail[other, i], given[other, i]) & intact[node, i]


@kernel
def rescore(walks: Walks, shape: Shape, before: Any, after: Any) -> int:
    """Write the graph's connections to `after`. Return how much more they cost than those in `before`."""
    blocks, n, words = walks.source.shape
    change = 0
    for block in range(blocks):
        _sweep(walks, block, shape)
        for node in range(n):
            for i in range(words):
                now = (walks.marks[0, node, i] | walks.marks[1, node, i]) & walks.asked[block, node, i]
                after[block, node, i] = now
                bits = (now ^ before[block, node, i]) & walks.costly[block, node, i]
                while bits:
                    bit, bits = lowest_bit(bits), bits & bits - 1
                    change += (2 * (now >> bit & 1) - 1) * walks.cost[block, node, 64 * i + bit]
    return change


@kernel
def repay(tests: Tests, before: Any, after: Any, paid_before: Any, paid: Any) -> int:
    """Write what each pair pays to `paid`, looking again only at those whose tests changed. Return the total."""
    total = 0
    for pair in range(len(tests.credit)):
        changed = separated = 0
        for at in range(tests.start[2 * pair], tests.start[2 * pair + 1]):
            changed |= (before[tests.word[at]] ^ after[tests.word[at]]) & tests.bits[at]
            separated |= ~after[tests.word[at]] & tests.bits[at]
        paid[pair] = paid_before[pair] if separated else tests.credit[pair]
        if changed and separated:
            at = tests.start[2 * pair + 1]
            while not ~after[tests.word[at]] & tests.bits[at]:
                at += 1
            paid[pair] = tests.misfit[at]
        total += paid[pair]
    return total


@kernel
def _adjacent(shape: Shape, x: int, y: int) -> bool:
    """Whether an inducing path joins the pair."""
    if (shape.parents[x] | shape.children[x] | shape.siblings[x]) >> y & 1:
        return True
    inner = (shape.ancestors[x] | shape.ancestors[y]) & ~(1 << x | 1 << y)
    reached = waiting = (shape.children[x] | shape.siblings[x]) & inner
    while waiting:
        new = shape.siblings[lowest_bit(waiting)] & inner & ~reached
        reached, waiting = reached | new, waiting & waiting - 1 | new
    return reached & (shape.children[y] | shape.siblings[y]) != 0


@kernel
def spread(shape: Shape, given: int, free: int, held: int) -> tuple[int, int]:
    """Close the variables that a walk may leave in any way, and those that it reaches at all, under its moves."""
    went_up = went_down = 0
    while True:
        up, down = leaves_by(HEAD, held, free, given) & ~went_up, leaves_by(TAIL, held, free, given) & ~went_down
        if not up | down:
            return free, held
        went_up, went_down = went_up | up, went_down | down
        while up:
            node, up = lowest_bit(up), up & up - 1
            free |= shape.parents[node] & ~given
            held |= shape.siblings[node] | free
        while down:
            held, down = held | shape.children[lowest_bit(down)], down & down - 1


@kernel
def _adjusts(shape: Shape, x: int, y: int, given: int) -> bool:
    """The criterion of `adjustment.lp`."""
    causal = above_given = 0
    for node in range(len(shape.parents)):
        causal |= (shape.ancestors[node] >> x & 1) << node & (shape.ancestors[y] | 1 << y)
        above_given |= shape.ancestors[node] | 1 << node if given >> node & 1 else 0
    children = shape.children[x]
    shape.children[x] &= ~causal
    connected = spread(shape, given, 1 << x, 1 << x)[1] >> y & 1
    shape.children[x] = children
    return not (connected or causal & above_given)


@kernel
def holds(truth: Any, literal: int) -> bool:
    return truth[abs(literal)] == (literal > 0)


@kernel
def evaluate(gates: Gates, shape: Shape, words: Any) -> None:
    for gate in range(1, len(gates.kind)):
        kind, x, y = gates.kind[gate], gates.x[gate], gates.y[gate]
        if kind == CONNECTED:
            truth = words[x >> 6] >> (x & 63) & 1
        elif kind == ADJACENT:
            truth = int64(_adjacent(shape, x, y))
        elif kind == ADJUSTS:
            truth = int64(_adjusts(shape, gates.parts[x], gates.parts[x + 1], gates.parts[x + 2]))
        elif kind == CONJUNCTION:
            truth = 1
            for at in range(x, y):
                truth &= holds(gates.truth, gates.parts[at])
        else:
            masks = shape.parents if kind == EDGE else shape.siblings if kind == CONFOUNDED else shape.ancestors
            truth = masks[y] >> x & 1
        gates.truth[gate] = truth
