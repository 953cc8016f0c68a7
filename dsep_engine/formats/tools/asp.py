"""The facts of the answer-set tools: .ind files (HEJ, aci, dom_adapt, jci, sigmasep) and ArgCausalDisco's .lp files."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dsep_engine.formats.cells import read_name, read_number, read_set, write_name, write_set
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.native import PREFIX, SETTINGS, settings_as_cells
from dsep_engine.formats.results import CORE, RawResults, skipped
from dsep_engine.formats.sheet import Sheet
from dsep_engine.formats.tools.entries import HARD, Entry, by_position, collect, column_names, positions, result_lines
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import COUNTED, ONCE, Facts
from dsep_engine.values.limits import MAX_WEIGHT
from dsep_engine.values.sets import names_of

IND = r"(?m)^[ \t]*(?:(?::- *)?(?:in)?dep\( *\d+ *, *\d+ *, *\d|#const nrnodes)"
NAMED = r"(?m)^[ \t]*(?:in)?dep\(.*\{.*\}, *\{.*\}\)\."
ARGUMENTS = r"(?:in)?dep\( *\d+ *, *\d+ *, *(?:empty|s\d)"
_ATOM = re.compile(
    r"\s*(?:(:-)?\s*(in)?dep\(([\d\s,.e+]*)\)|(i?node)\(([\d\s.;]*|0\.\.nrnodes *- *1)\)|#const (.*?))\s*\."
)
_SETTINGS_LINE, _HARD_COMMENT = "% dsep-engine: ", "hard"
_CLINGO_BITS = 31


def read_ind(source: InputFile) -> RawResults:
    """Weights are thousandths of a nat. X and Y count from 0 or from 1; masks always start at the lowest bit."""
    atoms, failed, header = _scan(source)
    once = {number for number, line in source.lines() if line.partition("%")[2].strip() == ONCE}
    base = _base(source, atoms, header)
    lines, xs, ys, givens, dos, rests, claims, weights = ([atom[place] for atom in atoms] for place in range(8))
    counted = [ONCE * (line in once) for line in lines]
    contexts = positions(header.get("inode", ""), base)
    if min(xs + ys, default=base) < base or min(contexts, default=0) < 0:
        raise source.error("a variable has the number 0, but the numbers count from 1. Pass --format ind-0.")
    last = max([-1, *positions(header.get("node", ""), base), *contexts, max(xs + ys, default=-1) - base])
    count = max(last + 1, max([0, *givens, *dos, *rests]).bit_length(), *positions(header.get("#const", "")))
    stored = _stored(source, header)
    labels = stored.pop("variables", ()) or header.get("labels", "").split()
    if not source.options.names and len(labels) > count:
        raise source.error(f"blanks split the labels into more than {count} names. List them with --names.")
    names = column_names(source, count, labels)
    cells = [*map(write_name, names)]
    sets = {mask: ";".join(names_of(mask, cells)) for mask in {*givens, *dos}}
    x, y = ([cells[place - base] for place in side] for side in (xs, ys))
    given, do = ([sets[mask] for mask in masks] for masks in (givens, dos))
    source.notes += [f"X and Y count from {base}", *([skipped("of failed tests", failed)] if failed else [])]
    table = dict(zip((*CORE, COUNTED), (x, y, given, do, claims, weights, counted), strict=True))
    settings = {"context": tuple(dict.fromkeys(names[place] for place in contexts))}
    settings |= {} if source.options.names else stored
    return RawResults(Sheet(source, table, lines), names, settings=settings)


def _scan(source: InputFile) -> tuple[list[Any], list[int], dict[str, str]]:
    """Atoms as (line, X, Y, C, J, M or -1, independent, weight), the lines of failed tests, and the header's parts."""
    atoms, failed, header = list[Any](), [], dict[str, str]()
    for number, line in source.lines():
        code, _, comment = line.partition("%")
        if line.startswith(_SETTINGS_LINE):
            header["stored"] = line.removeprefix(_SETTINGS_LINE)
        elif comment.strip().startswith("labels:"):
            header["labels"] = comment.partition(":")[2]
        elif not code and re.search(r"dep\(", comment):
            failed.append(number)
        end = 0
        while match := _ATOM.match(code, end):
            end = match.end()
            if match[3] is None:
                part, value = match[4] or "#const", match[5] or match[6] or ""
                if part != "#const" or "nrnodes" in value:
                    ranged = re.fullmatch(r"(\d\d?)\.\.(\d\d?)", value.strip())
                    listed = " ".join(map(str, range(int(ranged[1]), int(ranged[2]) + 1))) if ranged else value
                    header[part] = f"{header.get(part, '')} {listed}"
                continue
            numbers = _whole_numbers(match[3])
            if len(numbers) not in ((3,) if match[1] else (5, 6)):
                raise source.error(f"cannot read ({match[3]}) as the whole numbers X,Y,C,J,M,W. Mend the line.")
            if match[1]:  # A constraint forbids its atom.
                atoms.append((number, *numbers, 0, -1, "false" if match[2] else "true", "inf"))
            else:
                weight = "inf" if comment.strip() == _HARD_COMMENT else str(numbers[-1] / 1000)
                rest = numbers[4] if len(numbers) == 6 else -1
                atoms.append((number, *numbers[:4], rest, "true" if match[2] else "false", weight))
        if code[end:].strip():
            cause = f"{code[end:].strip()[:80]!r} is not a test such as indep(X,Y,C,J,M,W)."
            raise source.error(f"{cause} Knowledge goes in a file of its own, as statements like 'A ~> B'.")
    return atoms, failed, header


def _whole_numbers(text: str) -> list[int]:
    """R writes 100000 as 1e+05. Anything else that is no whole number gives none."""
    try:
        return [int(float(part)) if "e" in part else int(part) for part in text[:300].split(",")]
    except ValueError, OverflowError:
        return []


def _base(source: InputFile, atoms: list[Any], header: dict[str, str]) -> int:
    if (format := source.options.format) in ("ind-0", "ind-1"):
        return int(format[-1])
    if "#const" in header or "node" in header:
        return int("#const" not in header and 0 not in positions(header["node"]))
    if any(0 in atom[1:3] for atom in atoms):
        return 0

    def fits(base: int, x: int, y: int, given: int, _: int, rest: int) -> bool:
        pair = 1 << min(x - base, 99) | 1 << min(y - base, 99)
        total = given + pair + rest
        return not pair & given and (rest < 0 or (not pair & rest and not total & total + 1))

    bases = [base for base in (0, 1) if all(fits(base, *atom[1:6]) for atom in atoms)]
    if len(bases) != 1:
        raise source.error("the file does not show whether X and Y count from 0 or 1. Pass --format ind-0 or ind-1.")
    return bases[0]


def _stored(source: InputFile, header: dict[str, str]) -> dict[str, Any]:
    """The exact names and the settings that `ind_text` keeps in a comment."""
    readers = {PREFIX + name: read for name, (_, _, read) in SETTINGS.items()}
    readers[PREFIX + "variables"] = lambda cell: tuple(read_set(cell))
    try:
        cells = json.loads(header.get("stored", "{}"))
        return {name.removeprefix(PREFIX): readers[name](cell) for name, cell in cells.items()}
    except ValueError, KeyError, AttributeError:
        raise source.error(f"the comment {_SETTINGS_LINE!r} is damaged, or from a later release. Upgrade.") from None


def ind_text(facts: Facts) -> str:
    """The dialect of jci and sigmasep. Comments keep what it cannot say: exact names, settings, and hard facts."""
    count = len(facts.variables)
    if count > _CLINGO_BITS:
        raise InputError(f"the masks of an .ind file hold {_CLINGO_BITS} variables, not {count}. Write a .csv file.")
    if facts.alternatives:
        raise InputError("an .ind file holds the facts for one reference domain. Pass --reference or write .csv.")
    stored = {PREFIX + "variables": write_set(facts.variables), **settings_as_cells(facts)}
    lines = [f"#const nrnodes = {count}.", *(f"inode({facts.variables.index(name)})." for name in facts.context)]
    lines += ["% labels:  " + " ".join(re.sub(r"\s", "_", name) for name in facts.variables)]
    return "\n".join([*lines, _SETTINGS_LINE + json.dumps(stored), *_atoms(facts), ""])


def _atoms(facts: Facts) -> Iterator[str]:
    everything = (1 << len(facts.variables)) - 1
    columns = (facts.x, facts.y, facts.given, facts.do, facts.independent, facts.weight, facts.once)
    totals: dict[tuple[int, ...], float] = defaultdict(float)  # ASP would count two equal atoms as one
    for x, y, given, do, independent, weight, once in zip(*(column.tolist() for column in columns), strict=True):
        key = min(x, y), max(x, y), given, do, independent, once
        totals[key] = max(totals[key], weight) if once else totals[key] + weight
    for (x, y, given, do, independent, once), weight in totals.items():
        if MAX_WEIGHT < weight < math.inf:
            raise InputError(f"copies of a fact weigh {weight:,.0f} nats, too much for an .ind file. Write .csv.")
        rest = everything & ~(given | 1 << x | 1 << y)
        arguments = f"{x},{y},{given},{do},{rest},{round(min(weight, MAX_WEIGHT) * 1000)}"
        comment = f" % {_HARD_COMMENT}" if weight == math.inf else f" % {ONCE}" * once
        yield f"{'in' * independent}dep({arguments}).{comment}"


def read_named(source: InputFile) -> RawResults:
    """aci's .debug.txt, which has names, and weights in its comments."""
    entries = []
    form = r"(% *UNKNOWN *)?(in)?dep\((.+?), (.+?), \{(.*)\}, \{(.*)\}\)\.(?:.*\bw=(\S+)|.*)"
    for number, match in result_lines(source, form, r"dep\("):
        weight = math.nan if match[1] else read_number(match[7] or "") / 1000
        cells = {**HARD[bool(match[2])], "weight": str(weight), "p": ""}
        entries.append(Entry(number, [read_name(match[3])], [match[4]], read_set(match[5]), cells, read_set(match[6])))
    return replace(collect(source, entries), log=False)


def read_arguments(source: InputFile) -> RawResults:
    """ArgCausalDisco's strengths lie between 0 and 1, and its weak constraints weigh -2e14 times as much."""
    form = (
        r"(?:#external |:~ )?(?:ext_)?(in)?dep\( *(\d+) *, *(\d+) *, *(empty|s\d+(?:y\d+)*) *\)\."
        r"(?: *I=([^,\s]+).*| *\[(-?\d+)\]| *%.*)?"
    )
    entries = []
    for number, match in result_lines(source, form, r"^[^%]"):
        weight = match[5] or (str(abs(float(match[6])) / 2e14) if match[6] else "inf")
        left, right, given = (positions(match[group]) for group in (2, 3, 4))
        entries.append(Entry(number, left, right, given, {**HARD[bool(match[1])], "weight": weight}))
    results = by_position(source, entries)
    if any(entry.cells["weight"] != "inf" for entry in entries):
        source.notes.append("the weights are the tool's strengths from 0 to 1, not nats")
    return results
