"""The ways in which every result is shown: as text, as a picture, as a page and as JSON."""

import html
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any, ClassVar

from dsep_engine.formats.output import FilePath
from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.render import markup
from dsep_engine.values.answers import json_number
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.deferred import Figure
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Fact
from dsep_engine.values.statements import Statement


class Shown:
    """A subclass is a frozen dataclass that names its `template`, and in `JSON` the attributes that `--json` prints."""

    template: ClassVar[str]
    JSON: ClassVar[tuple[str, ...]] = ()

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return record(self)

    def words(self, macro: str) -> str:
        """What a macro of the template says, on one line."""
        return " ".join(markup.sentences(self, macro))

    def plot(self, path: FilePath | None = None) -> Figure:
        """Draw the result, and write the picture if a .png, .svg or .pdf path is given."""
        from dsep_engine.plots.results import paint

        return paint(self, path)

    def __repr__(self) -> str:
        return markup.as_text(self)

    def _repr_html_(self) -> str:
        page = f"<pre>{html.escape(repr(self))}</pre>"
        with suppress(InputError):  # nothing to draw, or nothing to draw with
            page = f'<img alt="The result below, drawn" src="{markup.picture(self, "png")}">{page}'
        return page


class Reported(Shown):
    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page."""
        markup.write_page(self, path)


def record(owner: Any, *names: str, **others: Any) -> dict[str, Any]:
    """The named attributes and further values. The default is what the owner's classes list in `JSON`, or else all."""
    listed = [name for kind in type(owner).__mro__ for name in vars(kind).get("JSON", ())]
    usual = listed if hasattr(owner, "JSON") else vars(owner)
    return plain({name: getattr(owner, name) for name in names or usual} | others)


def plain(value: Any) -> Any:
    match value:
        case float():
            return json_number(value)
        case Statement() | MarkedEdge():
            return str(value)
        case Graph() | MarkedGraph():
            return plain(value.edges)
        case tuple() if hasattr(value, "_asdict"):
            return plain(value._asdict())
        case list() | tuple():
            return [*map(plain, value)]
        case Mapping():
            return {name: plain(each) for name, each in value.items()}
        case Assumption():
            return record(value, kind="assumption")
        case Fact():
            p = None if value.log_p is None else math.exp(value.log_p)
            return record(value, "statement", "weight", "log_p", "rows", kind="fact", p=p)
    return value.to_dict() if hasattr(value, "to_dict") else record(value) if is_dataclass(value) else value
