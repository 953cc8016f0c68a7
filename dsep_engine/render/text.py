"""Numbers, names and tables as text. Each function is also a filter in the templates."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from itertools import accumulate

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.answers import Answer
from dsep_engine.values.facts import Fact
from dsep_engine.values.spelling import count as count, spelled
from dsep_engine.values.statements import listed as listed, quote as quote

WIDTH = 100
MAX_ROWS = 20
VERDICTS = ("proved", "unknown", "open", "refuted")
CAVEAT = (
    "A verdict is a proof from these tests and assumptions, and tests can err. It speaks of the world only given "
    "the Markov property, faithfulness, no selection bias and missingness unrelated to the values."
)
_GLUE = "\0"


def paragraph(text: str, indent: str = "", later: str = "") -> str:
    text = spelled(text)
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=later, break_long_words=False, break_on_hyphens=False
    ).replace(_GLUE, " ")


def edges(graph: Graph) -> str:
    """For a paragraph whose lines break only between edges."""
    return ", ".join(str(edge).replace(" ", _GLUE) for edge in graph.edges) or "no edges"


def flowed(items: Iterable[object], lines: int) -> str:
    """As many items as fill about so many lines, which break only between them, and a count of the rest."""
    words = [str(item).replace(" ", _GLUE) for item in items]
    shown = sum(end <= lines * (WIDTH - 12) for end in accumulate(len(word) + 2 for word in words))
    return ", ".join(words[:shown]) + f" and {len(words) - shown:,} more" * (shown < len(words))


def section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([paragraph(title), *(paragraph(line, "  ", "    ") for line in lines)])


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str, limit: int | None = MAX_ROWS) -> str:
    """Columns aligned as `align` says, with one "<" or ">" for each. Columns without content are left out."""
    body = list(rows)
    shown = body if limit is None or len(body) <= limit + 1 else body[:limit]
    columns = [
        [f"{cell:{side}{max(map(len, column))}}" for cell in column]
        for side, column in zip(align, zip(header, *shown, strict=True), strict=True)
        if any(column[1:])
    ]
    lines = [("  " + "   ".join(cells)).rstrip() for cells in zip(*columns, strict=True)]
    rest = [spelled(f"  ... and {len(body) - len(shown):,} more (all are in --json and .to_pandas())")]
    return "\n".join(lines + rest * (len(shown) < len(body)))


def some(names: Sequence[str], most: int = 6) -> str:
    """The first few names, and how many more there are."""
    return listed(names) if len(names) <= most + 1 else f"{listed(names[:most])} and {len(names) - most:,} more"


def joined(names: Sequence[str]) -> str:
    """Names as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [listed(names[:-1]), listed(names[-1:])]))


def braced(names: Iterable[str]) -> str:
    return f"{{{listed(names)}}}"


def nats(value: float) -> str:
    return f"{value + 0.0:.3f}"


def confidence(answer: Answer) -> str:
    """The confidence, with "~" before an estimate."""
    return ("" if answer.exact else "~") + nats(answer.confidence)


def probability(answer: Answer) -> str:
    """Two digits, which reach 0 or 1 only for what is certain."""
    chance = answer.probability
    if chance is None or chance in (0, 1):
        return "" if chance is None else f"{chance:g}"
    return "<0.01" if chance < 0.01 else ">0.99" if chance > 0.99 else f"{chance:.2f}"


def span(bounds: tuple[float, float]) -> str:
    return f"{nats(bounds[0])} to {nats(bounds[1])}"


def percent(chance: float | None) -> str:
    """An estimate is never certain.

    >>> percent(0.25), percent(1.0)
    ('25%', 'over 99%')
    """
    return "" if chance is None else "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def error(size: float, classes: bool) -> str:
    """A share of wrong classes, or an error in the outcome's units."""
    return f"{size:.1%}" if classes else f"{size:,.0f}" if 1000 <= size < 1e12 else f"{size:#.3g}".rstrip(".")


def tally(answers: Iterable[Answer]) -> str:
    verdicts: list[str] = [answer.verdict for answer in answers]
    return ", ".join(f"{verdicts.count(verdict):,} {verdict}" for verdict in VERDICTS if verdict in verdicts)


def fact_table(facts: Iterable[Fact], limit: int | None = MAX_ROWS) -> str:
    return table(("fact", "weight", "p", "rows"), map(_fact_row, facts), "<>>>", limit)


def _fact_row(fact: Fact) -> tuple[str, ...]:
    weight, log_p = "hard" if fact.weight == math.inf else nats(fact.weight), fact.log_p
    p = "" if log_p is None else "<1e-300" if -math.inf < log_p < math.log(1e-300) else f"{math.exp(log_p):.2g}"
    return str(fact.statement), weight, p, "" if fact.rows is None else f"{fact.rows:,}"
