"""Which spellings are one label, and which are likely slips that would each be a category or a domain of its own."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress

from dsep_engine.data.cells import BadCell, Cells, gaps_among, label
from dsep_engine.data.numbers import Marks, read_numbers
from dsep_engine.values.errors import InputError
from dsep_engine.values.spelling import count

_WORD = r"([^\W\d_]+)"
_JOINT = re.compile(r"(?<=[^\W\d_])[\s._'’-]+(?=[^\W\d_])")
_WORD_JOINT = re.compile(r"(?<=[^\W\d_]{2})[\s._'’-]+(?=[^\W\d_]{2})")
_RARE, _STRAY = 5, 10  # how many times commoner the intended label must be, with and without a likeness
_DECIMALS = re.compile(r"(?<=[.,])\d+$")
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_TRUTHS = {"true": "True", "false": "False"}


def read_labels(cells: Cells, missing: Collection[str] = (), named: Collection[str] = ()) -> list[str | None]:
    """The label that each text stands for, or None if it is missing. What the user `named` is a label as it is."""
    texts = [unicodedata.normalize("NFC", text) for text in cells.texts]
    gaps = (gaps_among(texts) | {text for text in texts if text.casefold() in missing}) - {*named}
    with suppress(BadCell):
        if not _are_codes(texts) and (numbers := read_numbers(cells, missing, Marks())):
            spelt = [None if number != number else label(number) for number in numbers]
            return [text if text in named else plain for text, plain in zip(texts, spelt, strict=True)]
    commonest_first = [texts[place] for place in (-cells.counts()).argsort(stable=True)]
    usual = _usual_spellings([text for text in commonest_first if text not in gaps], named)
    return [usual.get(text) for text in texts]


def _are_codes(texts: Collection[str]) -> bool:
    """Whether these would lose something as numbers, as do 1.10 beside 1.9, and twenty digits."""
    decimals = [match[0] for match in map(_DECIMALS.search, texts) if match]
    padded = any(digits.endswith("0") and digits.strip("0") for digits in decimals)
    return (padded and len({*map(len, decimals)}) > 1) or any(text.isdigit() and len(text) > 15 for text in texts)


def _usual_spellings(texts: list[str], named: Collection[str]) -> dict[str, str]:
    """Words such as male and "Male.", or St Mary and St. Mary, go by the first. Codes such as AA and aa stay apart."""
    alike: dict[str, list[str]] = {}
    for text in sorted(texts, key=lambda text: text not in named):
        alike.setdefault(_WORD_JOINT.sub("", name_key(text)), []).append(text)
    usual: dict[str, str] = {}
    for key, spellings in alike.items():
        code = (len(key) <= 2 and key != "no" and {*alike} not in _INITIALS) or _GENOTYPE.fullmatch(key)
        usual |= {text: text if code or text in named else _TRUTHS.get(key, spellings[0]) for text in spellings}
    return usual


def name_key(name: str) -> str:
    """What two spellings of one name share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def spelling_key(text: str) -> str:
    """What is left without letter case and whatever joins words.

    >>> spelling_key("St. Mary's "), spelling_key("ER-")
    ('stmarys', 'er-')
    """
    return _JOINT.sub("", text.strip().casefold())


def is_typo(text: str, intended: str) -> bool:
    """One letter is added, lost, changed or swapped, in a word too long to be a code.

    >>> is_typo("Leds", "Leeds"), is_typo("nroth", "north"), is_typo("stage III", "stage II"), is_typo("ward1", "ward2")
    (True, True, False, False)
    """
    pieces, others = (re.split(_WORD, each.casefold()) for each in (text, intended))
    differing = [pair for pair in zip(pieces, others, strict=False) if pair[0] != pair[1]]
    if len(pieces) != len(others) or len(differing) != 1:
        return False
    typed, word = differing[0]
    prefixed = typed[1:] == word or typed == word[1:]  # as are atypical and mother
    if len(word) < 4 + intended.isupper() or not word.isalpha() or prefixed:
        return False
    while typed and typed[:1] == word[:1]:
        typed, word = typed[1:], word[1:]
    while typed and typed[-1:] == word[-1:]:
        typed, word = typed[:-1], word[:-1]
    return max(len(typed), len(word)) == 1 or (len(word) == 2 and typed == word[::-1])


def refuse_slips(column: str, counts: Mapping[str, int], remedy: str, most: float = float("inf")) -> None:
    """Yes and yes are a slip, but Aa and aa are genotypes, and Iran is not Iraq, so the user must say.

    A label is taken for a typing slip in at `most` so many rows.
    """
    seen: dict[str, str] = {}
    for text, rows in counts.items():
        if (other := seen.setdefault(spelling_key(text), text)) != text:
            way = "letter case" if other.casefold() == text.casefold() else "spacing or punctuation"
            raise InputError(
                f"column {column!r} has the labels {other!r} and {text!r}, which differ only in {way}. "
                f"Write them alike or, if they really differ, {remedy}."
            )
        for other, usual in counts.items() if rows <= most else ():
            if usual >= _RARE * rows and is_typo(text, other):
                raise InputError(
                    f"column {column!r} has {text!r} in {count(rows, 'row')} and {other!r} in {usual:,} rows, which "
                    f"looks like a typing slip. Correct it or, if they really differ, {remedy}."
                )


def refuse_strays(column: str, counts: Mapping[str, int], least: int, named: Collection[str]) -> None:
    """Refuse a domain of fewer than `least` rows beside far larger ones, such as a subtotal, unless it was `named`."""
    usual = min((rows for rows in counts.values() if rows >= least), default=0)
    for text, rows in counts.items():
        if rows < least and usual >= _STRAY * rows and text not in named:
            raise InputError(
                f"column {column!r} has {text!r} in only {count(rows, 'row')}, too few for a domain. "
                "Correct the label, or list the domains to keep with --domains."
            )
