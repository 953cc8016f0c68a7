"""Background knowledge from a file."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations, product

from dsep_engine.formats.cells import QUOTED, read_number, read_set
from dsep_engine.formats.output import FilePath
from dsep_engine.formats.source import Source, read_source
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.statements import Ancestor, And

_CODE = re.compile(rf"(?:{QUOTED}|[^#])*")


def read_knowledge(path: FilePath, variables: Collection[str]) -> tuple[Assumption, ...]:
    """Read assumptions about `variables`. Each one's `source` names the file and the line."""
    return tuple(_statements(read_source(path), variables))


def _statements(source: Source, variables: Collection[str]) -> Iterator[Assumption]:
    for number, line in source.lines():
        text = _CODE.findall(line.replace("“", '"').replace("”", '"'))[0].strip().rstrip(",;\t ")
        if not text:
            continue
        with source.at(number):
            tiers = re.fullmatch(r"(?i)tiers?\s*:(.*)", text)
            assumption = _tiers(tiers[1], variables) if tiers else Assumption.read(text, variables)
        yield Assumption(assumption.statement, assumption.weight, f"{source.name}, line {number}")


def _tiers(text: str, variables: Collection[str]) -> Assumption:
    """``A, B < C < D``: nothing is a cause, direct or not, of anything in an earlier tier."""
    order, *weight = re.findall(rf"(?:{QUOTED}|[^@])+", text) or [""]
    groups = re.findall(rf"(?:{QUOTED}|[^<])+", order)
    tiers = [[require_known(name, variables) for name in read_set(group, variables)] for group in groups]
    if len(tiers) < 2 or not all(tiers) or len(weight) != (len(text) > len(order)):
        raise InputError("tiers are two or more groups, earliest first, as in 'tiers: age, sex < dose < outcome @ 5'.")
    bans = (
        ~Ancestor(late, early) for first, second in combinations(tiers, 2) for early, late in product(first, second)
    )
    return Assumption(And(tuple(bans)), *map(read_number, weight))  # type: ignore[arg-type]
