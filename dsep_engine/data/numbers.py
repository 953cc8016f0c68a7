"""A column of numbers written with either decimal mark, thousands separators, currency signs or brackets."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dsep_engine.data.cells import NO_LABEL, NO_VALUE, BadCell, Cells

_GROUPED = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{0} '’]\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:e[-+]?\d+)?|[-+]?inf"
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_PLAIN = {mark: str.maketrans(mark, ".", " '’.,".replace(mark, "")) for mark in _NUMBER}
_NEGATIVE = r"^\((.*\d)\)$|^(.*\d)-$"  # as accountants write it
_NAMES = {".": "point", ",": "comma"}
_MANY = 10
NOT_A_NUMBER = "is not a number. Correct it, or name it with --missing if it means that there is no value."


@dataclass(frozen=True)
class Marks:
    """Hints at a column's decimal mark: the one shown `elsewhere` in its file, and the one `usual` in such a file."""

    elsewhere: str | None = None
    usual: str | None = "."


def read_numbers(cells: Cells, missing: Collection[str], marks: Marks, *, wanted: bool = False) -> list[float] | None:
    """The number that each text spells, or None if the column holds labels and numbers are not `wanted`."""
    if not wanted and sum(not marks_of(bare(text)) for text in cells.texts[:500]) > 250:
        return None
    texts = {
        place: text
        for place, cell in enumerate(cells.texts)
        if (text := bare(cell)) not in NO_VALUE and cell.casefold() not in missing
    }
    fits = {place: marks_of(text) for place, text in texts.items()}
    if words := [place for place in texts if not fits[place]]:
        if wanted:
            raise BadCell(words[0], NOT_A_NUMBER)
        if _are_strays(cells, words, [place for place in texts if fits[place]]):
            raise BadCell(words[0], f"{NOT_A_NUMBER} If the column holds labels, name it with --categorical.")
        return None
    if not texts and not wanted and any(text.casefold() not in NO_LABEL for text in cells.texts):
        return None
    if not wanted and "none" in cells.texts and {"1"} <= {*texts.values()} <= {*"123456789"}:  # no children, say
        return None
    plain = _PLAIN[_decimal_mark(texts, fits, marks)]
    return [float(texts.get(place, "nan").translate(plain)) for place in range(len(cells.texts))]


def _are_strays(cells: Cells, words: list[int], numbers: list[int]) -> bool:
    """Among a few different numbers, "3+" is one more category and a rare "tbd" is not. Many words are codes."""
    if len(words) > _MANY:
        return 20 * len(words) <= len(numbers) or all(cells.texts[place][0] in "<>≤≥" for place in words)
    counts, spoken = cells.counts(), "".join(cells.texts[place] for place in words)
    rare = len(words) <= len(numbers) and _MANY * counts[words].sum() <= counts[numbers].sum()
    is_usual = _MANY * counts[words].sum() > counts[numbers].sum() and len(numbers) <= 2 * _MANY
    return (len(numbers) > _MANY and not is_usual) or bool(rare and not re.search(r"\d", spoken))


def bare(cell: str) -> str:
    """Without units, and with a plain minus.

    >>> bare("€ 1,5"), bare("(12.5)")
    ('1,5', '-12.5')
    """
    text = " ".join(cell.lower().replace("−", "-").split()).strip("%$€£ ")
    return re.sub(_NEGATIVE, r"-\1\2", text) if text.endswith((")", "-")) else text


def marks_of(text: str) -> set[str]:
    """The decimal marks under which this is a number."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def _decimal_mark(texts: Mapping[int, str], fits: Mapping[int, set[str]], marks: Marks) -> str:
    only = {mark: [at for at in texts if fits[at] == {mark}] for mark in _NUMBER}
    either = {mark: [at for at in texts if len(fits[at]) == 2 and mark in texts[at]] for mark in _NUMBER}
    rare, common = sorted(",.", key=lambda mark: len(only[mark]))
    if only[rare]:
        other = f"{texts[only[common][0]]!r} a decimal {_NAMES[common]}"
        raise BadCell(only[rare][0], f"needs a decimal {_NAMES[rare]}, and {other}. Write them alike.")
    if only[common]:
        # Beside 51.1, a bare 1,234 is as likely a slip for 1.234, unless the column groups thousands elsewhere.
        if either[rare] and not any(rare in texts[at] for at in only[common]):
            raise _two_readings(either[rare][0], rare)
        return common
    written = [mark for mark in ",." if either[mark]]
    if marks.elsewhere or not written:
        return marks.elsewhere or "."
    whole = any(text.strip("+-0").isdigit() for text in texts.values())
    if written == [marks.usual] or (written == ["."] and not whole):
        return written[0]
    raise _two_readings(either[written[0]][0], written[0])


def _two_readings(place: int, mark: str) -> BadCell:
    advice = "Save the column as plain numbers, with one decimal mark and no thousands separators."
    return BadCell(place, f"may have a decimal {_NAMES[mark]} or a thousands separator. {advice}")
