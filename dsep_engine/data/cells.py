"""What a cell says when it has no value. Files and data frames follow the same rules."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.deferred import Series

MISSING = frozenset({"", "na", "nan", "?", "n/a", "#n/a", "<na>", "null"})
NO_NUMBER = MISSING | {"none", "-", "--", "–", "—", ".", "#div/0!", "#num!", "#value!"}
SODIUM = "Na"  # the one spelling of NA that is a name
# In data, though not among the names of variables. Tetrad writes *.
NO_LABEL = MISSING | {".", "*", "n.a.", "missing", "(missing)", "#null!", "#ref!"}
NO_VALUE = NO_LABEL | NO_NUMBER | {"unknown", "nat", ".."}
_REGIONS = {"EU", "AS", "AF", "OC", "EMEA", "APAC", "LATAM"}
_NINES = re.compile(r"-9+|9{2,}")


class BadCell(ValueError):
    """The cell at `place` among a column's different cells is at fault. The reader knows on which line it stands."""

    def __init__(self, place: int, cause: str) -> None:
        self.place, self.cause = place, cause


@dataclass(frozen=True)
class Cells:
    """A column as its different texts, and for each row the place of its own: -1 if it has none."""

    texts: list[str]
    places: NDArray[np.intp]

    @classmethod
    def of(cls, column: Series) -> Cells:
        places, distinct = column.factorize()
        return cls([*map(label, distinct.tolist())], places)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.places + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: Collection[float]) -> NDArray[np.float64]:
        """For each row, the value of its text."""
        return np.array([*values, np.nan])[self.places]


def label(value: object) -> str:
    """A level as text, so that 1, 1.0 and "1" name the same domain."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def gaps_among(labels: Collection[str]) -> set[str]:
    """The labels that mean missing, judged by their company.

    >>> gaps_among(["yes", "no", "*"]), gaps_among(["Na", "K"]), gaps_among(["NA", "EU"]), gaps_among(["*", "**"])
    ({'*'}, set(), set(), set())
    """
    gaps = {text for text in labels if text.casefold() in NO_LABEL}
    others = {*labels} - gaps
    if not {text.casefold() for text in others} <= {"yes", "no", "y", "n", "true", "false"}:
        gaps.discard(SODIUM)
    if others & _REGIONS:
        gaps.discard("NA")
    if others & {"**", "***"}:
        gaps.discard("*")
    nines = {*filter(_NINES.fullmatch, others)}
    return gaps if re.search(r"\d", "".join(others - nines)) else gaps | nines
