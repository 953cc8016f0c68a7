"""Every format that can be read, and how a file's format is settled."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from dsep_engine.formats import tables
from dsep_engine.formats.cells import SIGN
from dsep_engine.formats.drawings import braces, lines, matrices
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.tools import asp, bnlearn, causal_learn, lists, pcalg, tigramite
from dsep_engine.values.errors import require_known


class Format(NamedTuple):
    """`names` are the values of --format that fit: its own first, then those of tools.

    `sign` is a pattern or a test that the content meets. With a `doubt`, that is not enough: the user must name it.
    """

    names: str
    label: str
    sign: str | Callable[[InputFile], bool]
    read: Callable[[InputFile], RawResults | Drawing]
    doubt: str = ""

    @property
    def name(self) -> str:
        return self.names.split()[0]

    def fits(self, source: InputFile) -> bool:
        return self.sign(source) if callable(self.sign) else bool(re.search(self.sign, source.head))


_MATRIX = "a matrix does not reveal its convention"
_ARCS = "these arcs may be a graph, or knowledge (which goes in --knowledge)"
_STRENGTHS = "a strength may be a p-value, a score or a frequency, and only p-values of all arcs can be read"
_P_MATRIX = "tigramite's p_matrix lacks the sets and lists no tests (ci_results does), so only the graph can be read"


def _matrix(names: str) -> Format:
    read = partial(matrices.read_matrix, names.split()[0])
    return Format(names, f"a matrix ({names.split()[0]})", matrices.is_matrix, read, _MATRIX)


def _is_list(source: InputFile) -> bool:
    first = [line for line in source.head.split("\n", 30)[:30] if line.strip() and not line.startswith("#")][:3]
    return any(re.search(SIGN, line) for line in first) and not tables.is_table(source)


TABLE = Format(
    "table csv facts dagitty pgmpy pgmpy-equivalence bnlearn",
    "a fact table",
    tables.is_table,
    tables.read_results_table,
)
# The first that fits is taken, so the more particular ones come first.
_TESTS = (
    TABLE._replace(sign=lambda source: source.text.startswith("x,y,given,") and tables.is_table(source)),
    Format("causal-learn-cache causal-learn", "a causal-learn cache", causal_learn.CACHE, causal_learn.read_cache),
    Format("causal-learn-log causal-learn", "a causal-learn log", causal_learn.LOG, causal_learn.read_log),
    Format("causal-learn", "causal-learn's separating sets", causal_learn.SEPSETS, causal_learn.refuse_sepsets),
    Format("pcalg-log pcalg", "a pcalg log", pcalg.LOG, pcalg.read_log),
    Format("bnlearn-test bnlearn", "bnlearn's ci.test printouts", bnlearn.PRINTOUT, bnlearn.read_printout),
    Format("bnlearn-log bnlearn", "a bnlearn log", bnlearn.LOG, bnlearn.read_log),
    Format("bnlearn-strength bnlearn", "bnlearn's arc p-values", bnlearn.STRENGTHS, bnlearn.read_strengths, _STRENGTHS),
    Format("tigramite-tests tigramite", "tigramite's ci_results", tigramite.RESULTS, tigramite.read_results),
    Format("tigramite-log tigramite", "a tigramite log", tigramite.LOG, tigramite.read_log),
    Format("argcausaldisco lp", "ArgCausalDisco facts", asp.ARGUMENTS, asp.read_arguments),
    Format("ind ind-0 ind-1 lp", ".ind facts", asp.IND, asp.read_ind),
    Format("ind-names ind", ".ind facts with names", asp.NAMED, asp.read_named),
    Format("tetrad-log tetrad", "a Tetrad log", lists.TETRAD_LOG, lists.read_tetrad_log),
    Format("dagitty-print dagitty", "a localTests printout", lists.DAGITTY_PRINTOUT, lists.read_dagitty_printout),
    Format("pgmpy-print pgmpy pgmpy-equivalence", "a pgmpy printout", lists.PGMPY_PRINTOUT, lists.read_pgmpy_printout),
    Format("pgmpy-sepsets pgmpy", "pgmpy's separating sets", lists.PGMPY_SEPSETS, lists.read_pgmpy_sepsets),
)
GRAPHS = (
    Format("dagitty-graph dagitty pgmpy", "a dagitty graph", braces.DAGITTY, braces.read_braces),
    Format("dot", "a DOT graph", braces.DOT, braces.read_braces),
    Format("tetrad-graph tetrad causal-learn", "a Tetrad graph", lines.TETRAD, lines.read_tetrad),
    Format("bnlearn-model bnlearn", "a bnlearn model string", lines.MODEL_STRING, lines.read_model_string),
    Format("tigramite-links tigramite", "tigramite's links", lines.TIGRAMITE_TABLE, lines.read_tigramite_table),
    Format("tigramite-graph tigramite", "a tigramite graph", matrices.TIGRAMITE_GRAPH, matrices.read_tigramite),
    Format("tigramite-graph", "a tigramite graph", matrices.TIGRAMITE_RESULTS, matrices.read_tigramite, _P_MATRIX),
    Format("arrows", "a list of edges", lines.ARROWS, lines.read_arrows, _ARCS),
    Format("edges bnlearn pgmpy", "a table of arcs", lines.ARC_TABLE, lines.read_arc_table, _ARCS),
    _matrix("causal-learn-matrix causal-learn"),
    _matrix("pcalg-pag pcalg"),
    _matrix("pcalg-cpdag pcalg"),
    _matrix("adjacency bnlearn pgmpy"),
)
REGISTRY = (
    *_TESTS,
    *GRAPHS,
    TABLE,
    Format("independences dagitty pgmpy tetrad", "a list of independences", _is_list, lists.read_list),
)
FORMATS = tuple(sorted({"data", *(name for format in REGISTRY for name in format.names.split())}))
# Where the user asks for a graph, arcs cannot be knowledge, and a tigramite file cannot be meant as tests.
AS_GRAPH = tuple(format if format.doubt == _MATRIX else format._replace(doubt="") for format in GRAPHS)


def settle(source: InputFile, formats: Sequence[Format] = REGISTRY) -> Format | None:
    """The format of a source, among those that its options allow. None if it has none of them."""
    if name := source.options.format:
        require_known(name, FORMATS, "format")
        formats = [format for format in formats if name in format.names.split()]
    fitting = (format for format in formats if format.fits(source))
    if not (first := next(fitting, None)):
        if not (name and formats):
            return None
        # Asked for one format, let its reader say what is wrong. Tetrad's facts need no sign to know them by.
        if len({format.name for format in formats}) == 1 or name in ("tetrad", "ind", "tigramite-graph"):
            return formats[-1 if name == "tetrad" else 0]
        forms = ", ".join(dict.fromkeys(format.label for format in formats))
        raise source.error(f"this is none of the forms read under --format {name}: {forms}. Save it unchanged.")
    fits = [first, *(format for format in fitting if format.doubt == first.doubt)] if first.doubt else []
    if len(fits) > bool(name):
        raise source.error(f"{first.doubt}. Settle it with --format {' or '.join(each.name for each in fits)}.")
    return first
