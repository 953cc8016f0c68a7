"""Write facts and graphs in the format that the user or the file's name asks for."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dsep_engine.formats.drawings.braces import dagitty_text, dot_text
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.drawings.lines import tetrad_text
from dsep_engine.formats.drawings.matrices import CONVENTIONS, matrix_text
from dsep_engine.formats.native import write_fact_table
from dsep_engine.formats.output import FilePath, suffix_of, write_text
from dsep_engine.formats.tools.asp import ind_text
from dsep_engine.graphs.marks import MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts

GRAPH_WRITERS: dict[str, Callable[[Drawing], str]] = {
    "dagitty": dagitty_text,
    "tetrad": tetrad_text,
    "dot": dot_text,
    "causal-learn": partial(matrix_text, "causal-learn-matrix"),
    **{convention: partial(matrix_text, convention) for convention in CONVENTIONS},
}
_SUFFIXES = {".dagitty": "dagitty", ".txt": "tetrad", ".dot": "dot", ".gv": "dot"}


def write_facts(facts: Facts, path: FilePath) -> None:
    """Write a fact table (.csv or .tsv) that alone gives the same answers, or an .ind file for the ASP tools."""
    if (suffix := suffix_of(path, "facts", ".csv", ".tsv", ".ind")) == ".ind":
        write_text(ind_text(facts), path)
    else:
        write_fact_table(facts, path, "," if suffix == ".csv" else "\t")


def graph_format(path: FilePath, format: str | None = None) -> str:
    """The format that `write_graph` would use. Call it early, to refuse a bad choice before any work."""
    if not (format := format or _SUFFIXES.get(Path(path).suffix.lower())):
        raise InputError(
            f"cannot tell a graph format from the name {path}. End it in .dagitty, .dot or .txt (Tetrad), "
            f"or name one of {', '.join(GRAPH_WRITERS)}."
        )
    return require_known(format.lower(), GRAPH_WRITERS, "graph format")


def write_graph(graph: Graph | MarkedGraph, path: FilePath, *, format: str | None = None) -> None:
    """Write a graph for another tool. Only DOT can show undecided pairs; the others omit them, with a warning."""
    format, drawing = graph_format(path, format), Drawing.of(graph)
    write_text(GRAPH_WRITERS[format](drawing), path)
    if drawing.undecided and format != "dot":
        pairs = ", ".join(f"{x} and {y}" for x, y in drawing.undecided)
        warnings.warn(f"{path} shows no edge between {pairs}, though that is undecided. DOT can show it.", stacklevel=2)
