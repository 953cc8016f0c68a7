"""Fill in a template, and lay its HTML out for a terminal or as a page.

A template is a set of macros that take a result. Words stand in <p>, <li> and <h3>, the title of what follows, and
hold no further tags. <pre> is kept as it is. A terminal shows nothing else.
"""

import base64
import html
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import cache, partial
from inspect import isfunction
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from dsep_engine.data.dataset import Dataset
from dsep_engine.formats.output import FilePath, suffix_of, write_text
from dsep_engine.render import text
from dsep_engine.values.spelling import spelled

_BINS = 30
_BLOCK = re.compile(r"(?s)<(h3|p|li|pre)\b([^>]*)>(.*?)</\1>")


def sentences(result: Any, macro: str) -> list[str]:
    """The blocks of words that a macro of the result's template gives, each on one line."""
    return [spelled(words) for _, words in _blocks(result, macro)]


def as_text(result: Any) -> str:
    pieces, is_title = [], False
    for tag, words in _blocks(result, "show"):
        laid_out = words if tag == "pre" else text.paragraph(words, *("  ", "    ") * (tag == "li"))
        pieces += ["\n" if is_title or tag == "li" else "\n\n", laid_out]
        is_title = tag == "h3" or words.endswith(":")
    return "".join(pieces[1:])


def write_page(result: Any, path: FilePath) -> None:
    def tidied(block: re.Match[str]) -> str:
        words = _words(block[1], block[3])
        return words and f"<{block[1]}{block[2]}>{html.escape(spelled(words))}</{block[1]}>".replace("\0", " ")

    suffix_of(path, "a report", ".html", ".htm")
    page = _templates(page=True).get_template("page.html").render(result=result, own=_macros(result, page=True))
    write_text(re.sub(r"(?:<li\b[^<]*</li>\s*)+", r"<ul>\g<0></ul>", _BLOCK.sub(tidied, page)), path)


def picture(result: Any, format: str = "svg+xml") -> str:
    """The result's plot as a data URL."""
    from dsep_engine import plots

    return f"data:image/{format};base64,{base64.b64encode(plots.as_bytes(result.plot(), format[:3])).decode()}"


def _blocks(result: Any, macro: str) -> list[tuple[str, str]]:
    markup = getattr(_macros(result, page=False), macro)(result)
    return [(tag, words) for tag, _, inner in _BLOCK.findall(markup) if (words := _words(tag, inner))]


def _words(tag: str, inner: str) -> str:
    return html.unescape(inner if tag == "pre" else re.sub(r"\s*\n\s*", " ", inner.strip()))


def _macros(result: Any, *, page: bool) -> Any:
    return _templates(page=page).get_template(f"{result.template}.html").module


@cache
def _templates(*, page: bool) -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {name: each for name, each in vars(text).items() if isfunction(each)}
    templates.globals |= {"page": page, "table": partial(_table, page), "picture": picture, "histogram": histogram}
    templates.globals |= {"CAVEAT": text.CAVEAT, "MAX_ROWS": text.MAX_ROWS}
    return templates


def _table(
    page: bool, items: Iterable[Any], header: Sequence[str], align: str, limit: int | None = None, *, caller: Callable
) -> Markup:
    """The body of `{% call(item) table(...) %}` is an item's row, with <td> between its cells."""
    rows = [[_words("td", cell) for cell in str(caller(item)).split("<td>")] for item in items]
    if not page:
        return Markup("<pre>{}</pre>").format(text.table(header, rows, align, limit))
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    return Markup(_templates(page=True).get_template("table.html").render(rows=[*zip(*columns, strict=True)]))


def histogram(data: Dataset, name: str) -> dict[str, Any]:
    """A feature as bar heights from 0 to 1, for the sources and for the target domain on the same bins."""
    column, labelled = data.columns[name], ~np.isnan(data.columns[str(data.target)].values)
    samples = [column.values[rows & ~np.isnan(column.values)] for rows in (labelled, data.is_target)]
    bins = np.arange(len(column.levels) + 1) if column.levels else _BINS
    edges = np.histogram_bin_edges(np.concatenate(samples), bins)
    shares = np.array([np.histogram(values, edges)[0] / max(len(values), 1) for values in samples])
    low, high = (column.levels[0], column.levels[-1]) if column.levels else (f"{edges[0]:.4g}", f"{edges[-1]:.4g}")
    if column.start:
        low, high = (f"{column.start + timedelta(seconds=edge):%Y-%m-%d}" for edge in edges[[0, -1]])
    return {"low": low, "high": high, "heights": (shares / (shares.max() or 1)).round(3).tolist()}
