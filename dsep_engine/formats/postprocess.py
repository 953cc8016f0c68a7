"""Apply the user's options to facts that were read, and say in one line what was read."""

from dataclasses import replace
from difflib import get_close_matches
from string import digits

import numpy as np

from dsep_engine.data.labels import is_typo
from dsep_engine.formats.input_file import InputFile, ReadOptions
from dsep_engine.formats.results import RawResults, facts_of
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts
from dsep_engine.values.limits import MAX_FACTS
from dsep_engine.values.sets import contains, members, singletons
from dsep_engine.values.spelling import count


def postprocessed(results: RawResults, label: str) -> Facts:
    sheet, options = results.sheet, results.sheet.source.options
    facts, remarks = facts_of(results)
    if not len(facts) and (remarks or not results.variables) and not (options.variables and not len(sheet.lines)):
        raise InputError("; ".join([f"found no facts in it, read as {label}", *remarks]) + ".")
    remarks += _likely_slips(facts, {*results.variables, *options.variables, *options.context})
    if options.names and not results.variables:
        facts = _renamed(facts, options.names, remarks)
    if options.variables:
        facts = _over_variables(facts, options, remarks)
    if options.complete:
        if not (facts.independent & np.isinf(facts.weight) & (facts.do == 0)).all():
            raise InputError("--complete is for a plain list of independences, with no weights or p-values. Drop it.")
        remarks.append(f"{len(facts):,} were listed, and --complete makes the other statements dependences")
        facts = _completed(facts)
    alternatives = tuple(postprocessed(other, label) for other in results.alternatives)
    if alternatives:
        remarks.append(f"it also holds the facts for {count(len(alternatives), 'other reference domain')}")
    return _described(replace(facts, alternatives=alternatives), sheet.source, label, remarks)


def _likely_slips(facts: Facts, declared: set[str]) -> list[str]:
    """A misspelt name would silently become a variable of its own."""
    pairs = singletons(facts.x) | singletons(facts.y)
    mentions, names = pairs | facts.given, facts.variables
    paired = [names[place] for place in members(int(np.bitwise_or.reduce(pairs)))]
    remarks = []
    for place, name in enumerate(names):
        near = [] if name in declared or name in paired else get_close_matches(name, paired, n=1, cutoff=0.8)
        if near and near[0].rstrip(digits) != name.rstrip(digits):
            remarks.append(f"{name!r} stands only in sets and may be a slip for {near[0]!r}")
        for other in (at for at, usual in enumerate(names) if name not in declared and is_typo(name, usual)):
            rare, common = contains(mentions, place), contains(mentions, other)
            if not near and 2 * rare.sum() <= common.sum() and not (rare & common).any():
                remarks.append(f"{name!r}, in {count(int(rare.sum()), 'row')}, may be a slip for {names[other]!r}")
    return remarks


def graph_facts(graph: Graph, source: InputFile, label: str) -> Facts:
    """Every separation and connection of a graph, as hard facts."""
    facts = _every_statement(Facts.of([], graph.variables))
    facts = replace(facts, independent=~graph.connects(facts.x, facts.y, facts.given, facts.do))
    return _described(facts, source, label, [])


def _every_statement(facts: Facts) -> Facts:
    """Every statement on the variables of these facts, as a hard fact."""
    n = len(facts.variables)
    if (size := n * (n - 1) * 2**n // 8) > MAX_FACTS:
        raise InputError(
            f"{n} variables have {size:,} statements, past the limit of {MAX_FACTS:,}. Choose fewer with --variables."
        )
    return facts.select(slice(0)).unlisted()


def _completed(listed: Facts) -> Facts:
    facts, shift = _every_statement(listed), np.uint64(len(listed.variables))
    every, known = ((singletons(part.x) | singletons(part.y)) << shift | part.given for part in (facts, listed))
    return replace(facts, independent=np.isin(every, known))


def _renamed(facts: Facts, names: tuple[str, ...], remarks: list[str]) -> Facts:
    """Name the variables of a table that numbers them."""
    if not all(name.isdecimal() and name not in names for name in facts.variables):
        return facts
    numbers = [int(name[:9]) for name in facts.variables]
    bases = [base for base in (0, 1) if base <= min(numbers) and max(numbers) - base < len(set(names))]
    if len(bases) != 1 or len(set(numbers)) < len(numbers) or len(set(names)) < len(names):
        raise InputError("--names must name each column once, and the numbers show whether they count from 0 or 1.")
    remarks.append(f"the numbers count from {bases[0]}")
    return replace(facts, variables=tuple(names[number - bases[0]] for number in numbers)).over(names)


def _over_variables(facts: Facts, options: ReadOptions, remarks: list[str]) -> Facts:
    """A list with two or more known variables is the whole problem. Any other list only adds to it."""
    selects = len(set(options.variables) & set(facts.variables)) > 1
    needed = {*(options.context or facts.context), facts.target, facts.shift}
    rest = [name for name in facts.variables if name not in options.variables and (name in needed or not selects)]
    listed = list(dict.fromkeys(options.variables))
    kept = facts.over(listed + rest if selects else rest + listed)
    if added := [name for name in listed if name not in facts.variables]:
        remarks.append(f"no fact mentions {', '.join(added)}")
    if dropped := [name for name in facts.variables if name not in kept.variables]:
        lost = count(len(facts) - len(kept), "fact")
        remarks.append(f"--variables leaves out {', '.join(dropped)} and with that {lost}")
    return kept


def _described(facts: Facts, source: InputFile, label: str, remarks: list[str]) -> Facts:
    independent, hard = int(facts.independent.sum()), int(np.isinf(facts.weight).sum())
    counts = [count(independent, "independence"), count(len(facts) - independent, "dependence")]
    summary = f"{count(len(facts), 'fact')} ({', '.join(counts + [f'{hard:,} hard'] * bool(hard))})"
    note = "; ".join([f"Read {source.name} as {label}: {summary} on {', '.join(facts.variables)}", *remarks]) + "."
    return replace(facts, context=tuple(dict.fromkeys(source.options.context)) or facts.context, notes=(note,))
