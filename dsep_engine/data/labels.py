"""Labels that are likely slips. Left alone, each would be a category or a domain of its own."""

import re
from collections.abc import Collection, Mapping

from dsep_engine.values.errors import InputError

_WORD = r"([^\W\d_]+)"
_JOINT = re.compile(r"(?<=[^\W\d_])[\s._'’-]+(?=[^\W\d_])")
_RARE, _STRAY = 5, 10  # how many times commoner the intended label must be, with and without a likeness


def spelling_key(label: str) -> str:
    """What is left without letter case and whatever joins words.

    >>> spelling_key("St. Mary's "), spelling_key("ER-")
    ('stmarys', 'er-')
    """
    return _JOINT.sub("", label.strip().casefold())


def is_typo(label: str, intended: str) -> bool:
    """One letter is added, lost, changed or swapped, in a word too long to be a code.

    >>> is_typo("Leds", "Leeds"), is_typo("nroth", "north"), is_typo("stage III", "stage II"), is_typo("ward1", "ward2")
    (True, True, False, False)
    """
    pieces, others = (re.split(_WORD, text.casefold()) for text in (label, intended))
    differing = [pair for pair in zip(pieces, others, strict=False) if pair[0] != pair[1]]
    if len(pieces) != len(others) or len(differing) != 1:
        return False
    typed, word = differing[0]
    if len(word) < 4 or not word.isalpha():
        return False
    while typed and typed[:1] == word[:1]:
        typed, word = typed[1:], word[1:]
    while typed and typed[-1:] == word[-1:]:
        typed, word = typed[:-1], word[:-1]
    return max(len(typed), len(word)) == 1 or (len(word) == 2 and typed == word[::-1])


def refuse_slips(column: str, counts: Mapping[str, int], remedy: str) -> None:
    """Yes and yes are a slip, but Aa and aa are genotypes, and Iran is not Iraq, so the user must say."""
    seen: dict[str, str] = {}
    for label, count in counts.items():
        if (other := seen.setdefault(spelling_key(label), label)) != label:
            way = "letter case" if other.casefold() == label.casefold() else "spacing or punctuation"
            raise InputError(
                f"column {column!r} has the labels {other!r} and {label!r}, which differ only in {way}. "
                f"Write them alike or, if they really differ, {remedy}."
            )
        for other, usual in counts.items():
            if usual >= _RARE * count and is_typo(label, other):
                raise InputError(
                    f"column {column!r} has {label!r} in {_rows(count)} and {other!r} in {_rows(usual)}, which looks "
                    f"like a typing slip. Correct it or, if they really differ, {remedy}."
                )


def refuse_strays(column: str, counts: Mapping[str, int], least: int, named: Collection[str]) -> None:
    """Refuse a domain of fewer than `least` rows beside far larger ones, such as a subtotal, unless it was `named`."""
    usual = min((count for count in counts.values() if count >= least), default=0)
    for label, count in counts.items():
        if count < least and usual >= _STRAY * count and label not in named:
            raise InputError(
                f"column {column!r} has {label!r} in only {_rows(count)}, too few for a domain. "
                "Correct the label, or list the domains to keep with --domains."
            )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
