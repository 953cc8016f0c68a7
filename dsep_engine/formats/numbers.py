"""A column of numbers written with either decimal mark, thousands separators, currency signs or brackets."""

import re
from collections.abc import Mapping

_GROUPED = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{0} '’]\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:e[-+]?\d+)?|[-+]?inf"
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_PLAIN = {mark: str.maketrans(mark, ".", " '’.,".replace(mark, "")) for mark in _NUMBER}
_NEGATIVE = r"^\((.*\d)\)$|^(.*\d)-$"  # as accountants write it
_NAMES = {".": "point", ",": "comma"}


class UnclearNumber(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        self.text, self.cause = text, cause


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


def value_of(text: str, mark: str) -> float:
    return float(text.translate(_PLAIN[mark]))


def decimal_mark(numbers: Mapping[str, set[str]], elsewhere: str | None, usual: str | None) -> str:
    """The decimal mark of a column, given `marks_of` each cell.

    Where the column does not say, the mark shown `elsewhere` in the file does, or the one `usual` with its separator.
    """
    only = {mark: [text for text, fits in numbers.items() if fits == {mark}] for mark in _NUMBER}
    either = {mark: [text for text, fits in numbers.items() if len(fits) == 2 and mark in text] for mark in _NUMBER}
    rare, common = sorted(",.", key=lambda mark: len(only[mark]))
    if only[rare]:
        cause = f"needs a decimal {_NAMES[rare]}, and {only[common][0]!r} a decimal {_NAMES[common]}. Write them alike."
        raise UnclearNumber(only[rare][0], cause)
    if only[common]:
        # Beside 51.1, a bare 1,234 is as likely a slip for 1.234, unless the column groups thousands elsewhere.
        if either[rare] and not any(rare in text for text in only[common]):
            raise _two_readings(either[rare][0], rare)
        return common
    written = [mark for mark in ",." if either[mark]]
    if elsewhere or not written:
        return elsewhere or "."
    whole = any(text.strip("+-0").isdigit() for text in numbers)
    if written == [usual] or (written == ["."] and not whole):
        return written[0]
    raise _two_readings(either[written[0]][0], written[0])


def _two_readings(text: str, mark: str) -> UnclearNumber:
    advice = "Save the column as plain numbers, with one decimal mark and no thousands separators."
    return UnclearNumber(text, f"may have a decimal {_NAMES[mark]} or a thousands separator. {advice}")
