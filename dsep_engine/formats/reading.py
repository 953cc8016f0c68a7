"""Read whatever the user hands over: facts in any known format, a graph, or a data table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, overload

from dsep_engine.formats.cells import read_set
from dsep_engine.formats.data import parse_table, without_footer
from dsep_engine.formats.drawings import braces, lines
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.headers import holds_tests
from dsep_engine.formats.input_file import InputFile, is_parquet, read_parquet, read_source
from dsep_engine.formats.objects import networkx_drawing, source_of
from dsep_engine.formats.output import FilePath
from dsep_engine.formats.postprocess import graph_facts, postprocessed
from dsep_engine.formats.registry import AS_GRAPH, TABLE, Format, settle
from dsep_engine.formats.results import ReadOptions
from dsep_engine.formats.sheet import sheet_of
from dsep_engine.formats.tables import results_of
from dsep_engine.graphs.marks import MarkedGraph
from dsep_engine.graphs.members import member_of
from dsep_engine.graphs.mixed import Graph
from dsep_engine.graphs.projection import projected
from dsep_engine.values.errors import require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.limits import check_size
from dsep_engine.values.options import DataOptions

if TYPE_CHECKING:
    import pandas as pd

Names = Iterable[str] | str | None


def read_facts(source: Any, **settings: Any) -> Facts:
    """Read facts from a file, a data frame, a graph, or the test object of causal-learn, pgmpy or tigramite.

    The keywords are the fields of `ReadOptions`. The first of the result's `notes` says what was read.
    """
    options = _options(**settings)
    origin = "the data frame"
    if isinstance(source, str | os.PathLike) and is_parquet(source):
        origin, source = str(source), read_parquet(source)
    if hasattr(source, "columns") and options.format in (None, *TABLE.names.split()):
        return _frame_facts(source, origin, options)
    if _is_graph(source):
        return graph_facts(_observed(read_graph(source, member=True), options), "the graph", "a graph", options)
    text, options = _source(source, options)
    found = settle(text, options.format) or TABLE
    content = _content(text, found, options)
    return graph_facts(content, text.name, found.label, options) if isinstance(content, Graph) else content


def read_input(path: FilePath, *, reading: DataOptions | None = None, **settings: Any) -> Facts | Graph | pd.DataFrame:
    """Read a file as `read_facts` does, but return a data table as `load_table` does and a graph as a `Graph`."""
    options = _options(**settings)
    if is_parquet(path):
        frame = read_parquet(path)
        head = sheet_of(frame.head(60), str(path)).columns
        tests = options.format or holds_tests([*head], [*zip(*head.values(), strict=True)])
        if tests and options.format != "data":
            return _frame_facts(frame, str(path), options)
        return without_footer(frame, InputFile(str(path), ""))
    source = read_source(path)
    if options.format != "data" and (found := settle(source, options.format)):
        return _content(source, found, options)
    if options.format not in (None, "data", "csv"):
        return _content(source, TABLE, options)
    return parse_table(source, reading or DataOptions())


@overload
def read_graph(source: Any, *, format: str | None = None, names: Names = None, member: Literal[True]) -> Graph: ...
@overload
def read_graph(source: Any, *, format: str | None = None, names: Names = None) -> Graph | MarkedGraph: ...
def read_graph(source: Any, *, format: str | None = None, names: Names = None, member: bool = False) -> Any:
    """Read a graph from a file, dagitty or bnlearn text, a matrix, or a graph of NetworkX, pgmpy or causal-learn.

    Latent nodes are projected out. A PAG or CPDAG is a `MarkedGraph` or, with `member`, one graph of its class.

    >>> read_graph("dag { u [latent]; u -> {A B}; A -> C }")
    A -> C, A <-> B
    """
    if _is_graph(source):
        graph = source if isinstance(source, Graph | MarkedGraph) else networkx_drawing(source).graph()
        return _member(graph) if member else graph
    text, options = _source(getattr(source, "G", source), _options(format=format, names=names))
    if not (found := settle(text, options.format, AS_GRAPH)):
        raise text.error("found no graph in it. Give dagitty, DOT or Tetrad text, a model string, arcs or a matrix.")
    drawing = found.read(text, options)
    assert isinstance(drawing, Drawing)
    with text.at():
        return _member(drawing.graph()) if member else drawing.graph()


def _options(format: str | None = None, **settings: Any) -> ReadOptions:
    for key in ("context", "variables", "names"):
        names = settings.get(key)
        settings[key] = tuple(map(str, read_set(names) if isinstance(names, str) else () if names is None else names))
    tool = format and format.strip().lower().replace("_", "-").replace("causallearn", "causal-learn")
    return ReadOptions(format=None if tool == "auto" else tool, **settings)


def _is_graph(source: Any) -> bool:
    return isinstance(source, Graph | MarkedGraph) or hasattr(source, "is_multigraph")


def _source(source: Any, options: ReadOptions) -> tuple[InputFile, ReadOptions]:
    notations = (braces.DAGITTY, braces.DOT, lines.MODEL_STRING, lines.TETRAD)
    if isinstance(source, str) and any(re.search(sign, source) for sign in notations):
        return InputFile("the text", source), options
    if isinstance(source, str | os.PathLike):
        return read_source(source), options
    text, names = source_of(source)
    format = "causal-learn-matrix" if hasattr(source, "get_node_names") else options.format
    return text, replace(options, names=options.names or names, format=format)


def _frame_facts(frame: Any, origin: str, options: ReadOptions) -> Facts:
    sheet = sheet_of(frame.to_pandas() if hasattr(frame, "to_pandas") else frame, origin)
    return postprocessed(results_of(sheet, options), TABLE.label, options)


def _content(source: InputFile, format: Format, options: ReadOptions) -> Facts | Graph:
    content = format.read(source, options)
    if not isinstance(content, Drawing):
        return postprocessed(content, format.label, options)
    with source.at():
        return _observed(_member(content.graph()), options)


def _member(graph: Graph | MarkedGraph) -> Graph:
    if isinstance(graph, Graph):
        return graph
    check_size(variables=len(graph.variables))
    return member_of(graph)


def _observed(graph: Graph, options: ReadOptions) -> Graph:
    """With `variables`, the other nodes are hidden: their paths stay, as edges and confounders."""
    if options.variables:
        kept = [require_known(name, graph.variables) for name in (*options.variables, *options.context)]
        graph = projected(graph, set(graph.variables) - set(kept))
    check_size(variables=len(graph.variables))
    return graph
