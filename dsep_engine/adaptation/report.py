"""The result of `separate` as one self-contained HTML page."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from datetime import timedelta
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.adaptation.prediction import labelled_sources
from dsep_engine.formats.output import FilePath, write_text
from dsep_engine.queries.results import CAVEAT, Shown
from dsep_engine.render import text
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import all_statements, mask_of, names_of
from dsep_engine.values.spelling import spelled
from dsep_engine.values.statements import Separated

if TYPE_CHECKING:
    from dsep_engine.data.dataset import Dataset

_MAX_LISTED = 200
_MAX_VARIABLES = 10  # past this, most statements are not meant to be tested
_MAX_HISTOGRAMS = 12
_BINS = 30


def check_report(path: FilePath) -> None:
    """Refuse a report that could not be written, before the work of making it."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write a report to {path}. End the name in .html.")
    if not (find_spec("jinja2") and find_spec("matplotlib")):
        raise InputError("a report needs Jinja and matplotlib. Install them with: pip install 'dsep-engine[plot]'")


def write_page(package: str, path: FilePath, **values: Any) -> None:
    """Fill in the report.html of this package, which builds on page.html and parts.html."""
    check_report(path)
    import jinja2

    loader = jinja2.FileSystemLoader([str(files(package)), str(files(__package__))])
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    pages.globals.update(columns=_filled_columns, caveat=CAVEAT)
    pages.finalize = lambda value: spelled(value) if type(value) is str else value
    write_text(pages.get_template("report.html").render(**values), path)


def write_report(
    result: Shown, path: FilePath, tested: Facts | None, data: Dataset | None, shown: Sequence[str]
) -> None:
    """The page on separating sets. It lists what the `tested` facts lack, and draws the features `shown`."""
    untested = None if tested is None else _untested(tested)
    write_page(
        __package__,
        path,
        result=result,
        picture=_picture,
        braced=text.braced,
        fact_table=text.fact_table,
        histograms=[] if data is None else [histogram(data, name) for name in shown[:_MAX_HISTOGRAMS]],
        untested=untested and untested[:_MAX_LISTED],
        untested_count=len(untested or ()),
    )


def _picture(shown: Shown) -> str:
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "dsep"}):  # or else the picture's ids are random
        shown.plot().savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def _filled_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    return [place for place, column in enumerate(zip(*rows, strict=True)) if any(column)]


def histogram(data: Dataset, name: str) -> dict[str, Any]:
    """Bar heights from 0 to 1, for the sources and for the target domain on the same bins."""
    column = data.columns[name]
    samples = [column.values[rows] for rows in (labelled_sources(data), data.is_target)]
    samples = [values[~np.isnan(values)] for values in samples]
    bins = np.arange(len(column.levels) + 1) if column.levels else _BINS
    edges = np.histogram_bin_edges(np.concatenate(samples), bins)
    shares = np.array([np.histogram(values, edges)[0] / max(len(values), 1) for values in samples])
    low, high = (column.levels[0], column.levels[-1]) if column.levels else (f"{edges[0]:.4g}", f"{edges[-1]:.4g}")
    if column.start:
        low, high = (f"{column.start + timedelta(seconds=edge):%Y-%m-%d}" for edge in edges[[0, -1]])
    return {"name": name, "low": low, "high": high, "heights": (shares / (shares.max() or 1)).round(3).tolist()}


def _untested(facts: Facts) -> list[str] | None:
    """The statements without a fact, apart from those that need target labels or lie between two contexts."""
    names = facts.variables
    if len(names) > _MAX_VARIABLES:
        return None
    target, shift, contexts = (
        mask_of(map(str, part), names) for part in ([facts.target], [facts.shift], facts.context)
    )
    low, high = np.minimum(facts.x, facts.y), np.maximum(facts.x, facts.y)
    tested = set(zip(low.tolist(), high.tolist(), facts.given.tolist(), strict=True))
    return [
        str(Separated.pair(names[x], names[y], names_of(given, names)))
        for x, y, given in zip(*(np.asarray(part).tolist() for part in all_statements(len(names))), strict=True)
        if (min(x, y), max(x, y), given) not in tested
        and (1 << x | 1 << y) & ~contexts
        and (given & shift or not (1 << x | 1 << y | given) & target)
    ]
