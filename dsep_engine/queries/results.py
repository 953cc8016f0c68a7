"""What all results share: the grounds they rest on, and the ways to show them."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeAlias

from dsep_engine.queries.clashes import Clash
from dsep_engine.queries.parts import entries
from dsep_engine.render import text
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import InputError
from dsep_engine.values.spelling import spelled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from dsep_engine.formats.output import FilePath

Frame: TypeAlias = "pd.DataFrame"
CAVEAT = (
    "A verdict is a proof from these tests and assumptions, and tests can err. It speaks of the world only given "
    "the Markov property, faithfulness, no selection bias and missingness unrelated to the values."
)


@dataclass(frozen=True)
class Basis:
    """What a result rests on. `unchecked` states the assumption about the target domain, if one was made."""

    variables: tuple[str, ...]
    context: tuple[str, ...]
    facts: int
    graph_class: str
    jci: tuple[Assumption, ...]
    assumptions: tuple[Assumption, ...]
    rules: bool
    margin: float
    raised_margin: float
    unchecked: str
    notes: tuple[str, ...]
    interrupted: bool
    verdicts_only: bool
    stalled: bool = False
    timed_out: bool = False
    clash: Clash | None = None
    strategies: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(map(spelled, self.notes)))

    def warning(self) -> str:
        """What must be read before the findings."""
        return self.clash.warning() if self.clash else ""

    @property
    def advice(self) -> str:
        """What to try about answers that are still unknown."""
        if self.stalled:
            return "The bounds had stopped moving, so more time is unlikely to help: choose fewer --variables."
        return "A longer --time-limit may settle more."

    def assumed(self) -> list[str]:
        lines = [f"{GRAPH_CLASSES[self.graph_class].meaning} ({self.graph_class})", *(each.source for each in self.jci)]
        return [*lines, *(each.described for each in self.assumptions), *["the extra ASP rules"] * self.rules]

    def to_dict(self) -> dict[str, Any]:
        grounds = entries(self, "variables", "context", "facts", assumptions=self.assumed())
        grounds |= {"unchecked": self.unchecked or None, "min_confidence": self.margin}
        return grounds | entries(self, "raised_margin", "notes", "interrupted", "clash", "strategies", caveat=CAVEAT)

    def __str__(self) -> str:
        contexts = f"; contexts {text.listed(self.context)}" if self.context else ""
        heading = f"Used {text.count(self.facts, 'fact')} on {text.count(len(self.variables), 'variable')}{contexts}."
        assumed = self.assumed()
        if len(assumed) > text.MAX_ROWS:
            assumed[text.MAX_ROWS - 1 :] = [f"... and {len(assumed) - text.MAX_ROWS + 1:,} more (all are in --json)"]
        evidence = text.section("Evidence", [*self.notes, heading])
        return text.blocks(str(self.clash or ""), text.section("Assumed", assumed), evidence)


@dataclass(frozen=True, repr=False, kw_only=True)
class Shown:
    """Prints as text, and appears in a notebook with its picture. The layer above supplies the `painter`."""

    painter: Callable[[Any, FilePath | None], Figure] | None = field(default=None, compare=False)

    def plot(self, path: FilePath | None = None) -> Figure:
        """Draw the result, and write the picture if a .png, .svg or .pdf path is given."""
        if self.painter is None:
            raise InputError("this result has no picture.")
        return self.painter(self, path)

    def _repr_html_(self) -> str:
        page = f"<pre>{html.escape(repr(self))}</pre>"
        if self.painter is None or find_spec("matplotlib") is None:
            return page
        try:
            figure = self.plot()
        except InputError:  # nothing to draw
            return page
        figure.savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
        source = base64.b64encode(picture.getvalue()).decode()
        return f'<img alt="The result below, drawn" src="data:image/png;base64,{source}">{page}'


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(Shown):
    basis: Basis

    def findings(self) -> str:
        """The result as text, without its grounds."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self.basis.to_dict()

    def __repr__(self) -> str:
        return text.blocks(self.basis.warning(), self.findings(), str(self.basis))


def frame(rows: Sequence[Sequence[Any]], columns: Sequence[str]) -> Frame:
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns))
