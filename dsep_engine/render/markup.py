"""Fill in a template, and lay its HTML out for a terminal or as a page.

A template is a set of macros that take a result. Words stand in <p>, <li> and <h3>, the title of what follows, and
hold no further tags. <pre> is kept as it is. A terminal shows nothing else.
"""

import base64
import html
import io
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from importlib.util import find_spec
from inspect import isfunction
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from dsep_engine.formats.output import FilePath, write_text
from dsep_engine.render import text
from dsep_engine.render.histograms import histogram
from dsep_engine.values.errors import InputError
from dsep_engine.values.spelling import spelled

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


def check_report(path: FilePath) -> None:
    """Refuse a report that could not be written, before the work of making it."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write a report to {path}. End the name in .html.")
    if not find_spec("matplotlib"):
        raise InputError("a report needs matplotlib. Install it with: pip install 'dsep-engine[plot]'")


def write_page(result: Any, path: FilePath) -> None:
    def tidied(block: re.Match[str]) -> str:
        words = _words(block[1], block[3])
        return words and f"<{block[1]}{block[2]}>{html.escape(spelled(words))}</{block[1]}>".replace("\0", " ")

    check_report(path)
    page = _templates(page=True).get_template("page.html").render(result=result, own=_macros(result, page=True))
    write_text(re.sub(r"(?:<li\b[^<]*</li>\s*)+", r"<ul>\g<0></ul>", _BLOCK.sub(tidied, page)), path)


def picture(result: Any, format: str = "svg+xml") -> str:
    """The result's plot as a data URL."""
    figure = result.plot()
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "dsep"}):  # or else the picture's ids are random
        figure.savefig(file := io.BytesIO(), format=format[:3], metadata={"Date": None})
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"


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
