"""A typed column of numbers."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Kind = Literal["continuous", "categorical", "time"]
Scale = Literal["numeric", "ordinal", "nominal"]

MAX_LEVELS = 200
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row_?(names?)?|unnamed: \d+|seqn|nr|"
    r"(subj(ect)?|patient|participant|respondent|person|case|obs|record|serial|row)[\W_]?(id|no|nr|num|number)?)"
    r"|.*[a-z](Id|ID)|"
)


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers with NaN where missing. Those of a categorical column index `levels`; dates are seconds from `start`.

    Levels of the `scale` "numeric" are numbers, which may be codes or quantities; "ordinal" ones have a declared order.
    `codes` are the numbers taken as missing, and `remarks` tell the user what was changed unasked.
    """

    values: Floats
    kind: Kind = "continuous"
    levels: tuple[str, ...] = ()
    start: datetime | None = None
    scale: Scale = "numeric"
    codes: tuple[float, ...] = ()
    remarks: tuple[str, ...] = ()

    def at(self, rows: NDArray[Any]) -> Column:
        return replace(self, values=self.values[rows])

    def counts(self) -> dict[str, int]:
        """The number of rows at each level."""
        codes = self.values[~np.isnan(self.values)].astype(np.intp)
        return dict(zip(self.levels, np.bincount(codes, minlength=len(self.levels)).tolist(), strict=True))

    def dummies(self) -> Floats:
        """One row for each level but the first, or the values themselves."""
        if not self.levels:
            return self.values[None]
        indicators = self.values == np.arange(1, max(len(self.levels), 2))[:, None]
        return np.where(np.isnan(self.values), np.nan, indicators)


def are_whole(values: Floats) -> bool:
    return all(np.array_equal(part, part.round(), equal_nan=True) for part in (values[:200], values))
