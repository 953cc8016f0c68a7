"""A Markov chain over ancestral graphs of any size, on the likelihood of the rows.

A graph's log-likelihood is a signed sum over the heads and tails of its districts, of that of sets of variables taken
together. So one function of a set serves numbers and categories, with and without confounders. It is exact for a DAG.
"""

import math
from typing import Any, NamedTuple

from dsep_engine.solvers.kernels import inlined, int64, kernel, lowest_bit

NONE, FORWARD, BACKWARD, CONFOUNDED = range(4)
MOST_DISTRICT, MOST_CELLS = 5, 1 << 14
HARD = 1e9  # nats, for a link that is required or forbidden
_IMAGINED = 4.0  # rows, in BDeu's prior
_RULED_OUT = -1e18


class Sample(NamedTuple):
    correlations: Any  # of regressors
    start: Any  # each variable's first regressor
    levels: Any  # 0 for a variable that is not counted in cells
    codes: Any  # [variable, row]
    cases: Any  # what each row counts for
    rows: float
    keys: Any  # random; a set's key is their exclusive or
    prior: Any  # [link, x, y] in nats


class Chain(NamedTuple):
    link: Any  # [x, y]
    into: Any  # [variable]: a count, then its parents and siblings
    heat: Any  # the factors on the fit and on the penalties, and the temperature of `_turn`, which is off at 0
    known: Any  # a cache of sets: keys
    values: Any  # and their fit and penalty
    lists: Any  # scratch, like the next four
    seen: Any
    matrix: Any
    cells: Any
    counts: Any
    clock: Any  # the latest stamp in `seen`, and the work done


@kernel
def _counted(sample: Sample, chain: Chain, members: Any, size: int) -> tuple[float, float]:
    """The fit of the categories among these variables, and by how much BDeu falls short of it."""
    cells, counts, span = chain.cells, chain.counts, 1
    for member in members[:size]:
        if sample.levels[member]:
            codes, kept = sample.codes[member], sample.levels[member] * (span > 1)
            for row in range(len(cells)):
                cells[row] = cells[row] * kept + codes[row]
            span *= sample.levels[member]
            if span > MOST_CELLS:
                return 0.0, -_RULED_OUT
    counts[:span] = 0
    for row in range(len(cells)):
        counts[cells[row]] += sample.cases[row]
    fit, prior = 0.0, _IMAGINED / span
    marginal = math.lgamma(_IMAGINED) - math.lgamma(_IMAGINED + sample.rows)
    for count in counts[:span]:
        if count:
            fit += count * math.log(count / sample.rows)
            marginal += math.lgamma(prior + count) - math.lgamma(prior)
    chain.clock[1] += len(cells) * size // 4
    return fit, fit - marginal


@kernel
def _measure(sample: Sample, chain: Chain, members: Any, size: int) -> tuple[float, float]:
    """The fit and the penalty of a set: its categories in cells, and its numbers as linear in them and normal."""
    places, matrix, width, given, parameters = chain.lists[5], chain.matrix, 0, 0, 0
    for counted in (True, False):
        given = width
        for member in members[:size]:
            if (sample.levels[member] > 0) == counted:
                before = width
                for place in range(sample.start[member], sample.start[member + 1]):
                    places[width] = place
                    width += 1
                parameters += 0 if counted else before * (width - before)
    fit, penalty = _counted(sample, chain, members, size) if given else (0.0, 0.0)
    if width > len(matrix):
        return 0.0, -_RULED_OUT
    for row in range(width if width > given else 0):
        for column in range(row + 1):
            value = sample.correlations[places[row], places[column]]
            for inner in range(column):
                value -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = value / matrix[column, column] if column < row else math.sqrt(max(value, 1e-12))
        chain.clock[1] += row * row // 2
        if row >= given:
            fit -= sample.rows * math.log(matrix[row, row])
    return fit, penalty + parameters * math.log(sample.rows) / 2


@inlined
def _score(sample: Sample, chain: Chain, members: Any, size: int) -> float:
    key = 1
    for member in members[:size]:
        key ^= sample.keys[member]
    slot = key & len(chain.known) - 1
    if chain.known[slot] != key:
        chain.known[slot] = key
        chain.values[slot, 0], chain.values[slot, 1] = _measure(sample, chain, members, size)
    chain.clock[1] += 20
    return chain.heat[0] * chain.values[slot, 0] - chain.heat[1] * chain.values[slot, 1]


@inlined
def _reach(chain: Chain, node: int, link: int, found: Any) -> int:
    """List and stamp the node with its ancestors, or with its district, and return how many they are."""
    chain.clock[0] += 1
    stamp, size, done = chain.clock[0], 1, 0
    found[0], chain.seen[node] = node, stamp
    while done < size:
        here = found[done]
        done += 1
        for other in chain.into[here, 1 : chain.into[here, 0] + 1]:
            if chain.seen[other] != stamp and chain.link[other, here] == link:
                found[size], chain.seen[other] = other, stamp
                size += 1
    return size


@inlined
def _head(sample: Sample, chain: Chain, district: Any, head: int, body: int) -> float:
    """What a head adds, given its tail: the rest of the `body` and the parents of all. Both are masks on `district`."""
    members, size = chain.lists[4], int64(0)
    chain.clock[0] += 1
    for place in range(MOST_DISTRICT):
        if body >> place & 1:
            chain.seen[district[place]] = chain.clock[0]
            members[size] = district[place]
            size += 1 - (head >> place & 1)
    for place in range(MOST_DISTRICT):
        if body >> place & 1:
            node = district[place]
            for other in chain.into[node, 1 : chain.into[node, 0] + 1]:
                if chain.link[other, node] == FORWARD and chain.seen[other] != chain.clock[0]:
                    members[size], chain.seen[other] = other, chain.clock[0]
                    size += 1
    total, part = 0.0, head
    while True:
        end, sign = size, 1
        for place in range(MOST_DISTRICT):
            if part >> place & 1:
                members[end] = district[place]
                end += 1
            elif head >> place & 1:
                sign = -sign
        value = _score(sample, chain, members, end)
        if value < _RULED_OUT / 10:
            return _RULED_OUT
        total += sign * value
        if not part:
            return total
        part = part - 1 & head


@kernel
def _district(sample: Sample, chain: Chain, node: int) -> float:
    """The score of the node's district, which is left in `lists[0]` with -1 behind it."""
    district, above, beside = chain.lists[0], chain.lists[2, :MOST_DISTRICT], chain.lists[2, MOST_DISTRICT:]
    size = _reach(chain, node, int64(CONFOUNDED), district)
    district[size] = -1
    if size == 1 or size > MOST_DISTRICT:
        return _head(sample, chain, district, int64(1), int64(1)) if size == 1 else _RULED_OUT
    for one in range(size):
        _reach(chain, district[one], int64(FORWARD), chain.lists[1])
        above[one] = beside[one] = 0
        for other in range(size):
            above[one] |= (other != one and chain.seen[district[other]] == chain.clock[0]) << other
            beside[one] |= (chain.link[district[other], district[one]] == CONFOUNDED) << other
        if above[one] & beside[one]:
            return _RULED_OUT
    total = 0.0
    for head in range(1, 1 << size):
        ancestors, body = 0, 1 << lowest_bit(head)
        for one in range(size):
            ancestors |= above[one] * (head >> one & 1)
        for step in range(size * size * (not ancestors & head)):
            body |= beside[step % size] & (ancestors | head) * (body >> step % size & 1)
        if not (ancestors & head or head & ~body):
            total += _head(sample, chain, district, head, body)
    return total


@inlined
def _near(sample: Sample, chain: Chain, x: int, y: int) -> float:
    """The part of the score that the pair's link changes directly."""
    total = _district(sample, chain, x) + chain.heat[1] * sample.prior[chain.link[x, y], x, y]
    for member in chain.lists[0]:
        if member == y:
            return total
        if member < 0:
            break
    return total + _district(sample, chain, y)


@kernel
def _far(sample: Sample, chain: Chain, starts: Any) -> float:
    """The part that it may change through ancestry: the districts of `starts`."""
    total = 0.0
    for node in starts:
        total += _district(sample, chain, node)
    return total


@inlined
def _set(chain: Chain, x: int, y: int, link: int) -> None:
    for tail, tip, new in ((x, y, link), (y, x, link ^ 3 * (link in (FORWARD, BACKWARD)))):
        into = chain.into[tip]
        if chain.link[tail, tip] & 1:
            passed = False
            for place in range(1, into[0]):
                passed |= into[place] == tail
                into[place] = into[place + passed]
            into[0] -= 1
        if new & 1:
            into[0] += 1
            into[into[0]] = tail
        chain.link[tail, tip] = new


@kernel
def _districts_above(chain: Chain, x: int, y: int, starts: Any) -> int:
    """List one member of each district, but the pair's own and single nodes, that holds an ancestor of the pair."""
    ancestors, district, count = chain.lists[1], chain.lists[0], 0
    for end in (x, y):
        for node in ancestors[1 : _reach(chain, end, int64(FORWARD), ancestors)]:
            size = _reach(chain, node, int64(CONFOUNDED), district)
            fresh = size > 1 and chain.seen[x] != chain.clock[0] and chain.seen[y] != chain.clock[0]
            for other in starts[:count]:
                fresh &= chain.seen[other] != chain.clock[0]
            starts[count] = node
            count += fresh
    return count


@kernel
def _pruned(sample: Sample, chain: Chain, node: int) -> float:
    """Drop the node's least useful parent for as long as that gains, and return the score with the priors."""
    into = chain.into[node]
    while True:
        whole, gain, worst = _district(sample, chain, node), 0.0, -1
        total = whole
        for _ in range(into[0]):
            parent = into[1]
            _set(chain, parent, node, int64(NONE))
            cost = chain.heat[1] * sample.prior[FORWARD, parent, node]
            change = _district(sample, chain, node) - whole - cost
            total += cost
            if change > gain:
                gain, worst = change, parent
            _set(chain, parent, node, int64(FORWARD))
        if worst < 0:
            return total
        _set(chain, worst, node, int64(NONE))


@kernel
def _turn(sample: Sample, chain: Chain, x: int, y: int, slack: float) -> None:
    """In a DAG, turn x -> y around as a change of order would: both choose anew among the parents of either."""
    before = _pruned(sample, chain, x) + _pruned(sample, chain, y)
    saved = chain.lists[6:]
    for side, node in enumerate((x, y)):
        for place in range(chain.into[node, 0] + 1):
            saved[side, place] = chain.into[node, place]
    for side, node in enumerate((y, x)):
        for parent in saved[side, 1 : saved[side, 0] + 1]:
            _set(chain, y if parent == x else parent, node, int64(FORWARD))
    after = _pruned(sample, chain, x) + _pruned(sample, chain, y)
    for side, node in enumerate((x, y)):
        if after < before - slack:
            while chain.into[node, 0]:
                _set(chain, chain.into[node, 1], node, int64(NONE))
            for parent in saved[side, 1 : saved[side, 0] + 1]:
                _set(chain, parent, node, int64(FORWARD))


@kernel
def walk(sample: Sample, chain: Chain, moves: Any, luck: Any, most_work: int) -> None:
    """Try each move (x, y, a step to another link) by Metropolis's rule, first on what is near and then on the rest."""
    chain.clock[1] = 0
    for turn in range(len(moves)):
        x, y = moves[turn, 0], moves[turn, 1]
        old = int64(chain.link[x, y])
        new = old ^ moves[turn, 2]
        if x == y or sample.prior[new, x, y] < sample.prior[old, x, y] - HARD / 2 or chain.clock[1] > most_work:
            continue
        before = _near(sample, chain, x, y)
        _set(chain, x, y, int64(NONE))
        kept = True
        if new in (FORWARD, BACKWARD):
            _reach(chain, x if new == FORWARD else y, int64(FORWARD), chain.lists[1])
            kept = chain.seen[x] != chain.seen[y]
        if kept and chain.heat[2] and old * new == FORWARD * BACKWARD:
            _set(chain, x, y, old)
            cause, effect = (x, y) if old == FORWARD else (y, x)
            _turn(sample, chain, cause, effect, chain.heat[2] * luck[turn, 0])
            continue
        _set(chain, x, y, new)
        if kept and _near(sample, chain, x, y) - before > -luck[turn, 0]:
            starts = chain.lists[3, : _districts_above(chain, x, y, chain.lists[3])]
            after = _far(sample, chain, starts)
            _set(chain, x, y, old)
            old = new if after - _far(sample, chain, starts) > -luck[turn, 1] else old
        _set(chain, x, y, old)


@kernel
def tally(chain: Chain, counts: Any, weight: float) -> None:
    """Add the graph to the counts [edge, confounder or ancestor, x, y]."""
    for node in range(len(chain.link)):
        for other in chain.into[node, 1 : chain.into[node, 0] + 1]:
            counts[chain.link[other, node] // 2, other, node] += weight
        for other in chain.lists[1, 1 : _reach(chain, node, int64(FORWARD), chain.lists[1])]:
            counts[2, other, node] += weight
