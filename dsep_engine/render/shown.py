"""The ways in which every result is shown."""

from __future__ import annotations

import html
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from dsep_engine.formats.output import FilePath
from dsep_engine.render import markup
from dsep_engine.render.records import record
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
