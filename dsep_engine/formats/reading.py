"""Read whatever the user hands over: facts in any known format, a graph, or a data table."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from dsep_engine.formats.cells import read_set
from dsep_engine.formats.data import parse_table, without_footer
from dsep_engine.formats.drawings import braces, lines
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.input_file import InputFile, ReadOptions, is_parquet, read_parquet, read_source
from dsep_engine.formats.objects import networkx_drawing, saved_form
from dsep_engine.formats.output import FilePath
from dsep_engine.formats.postprocess import graph_facts, postprocessed
from dsep_engine.formats.registry import AS_GRAPH, TABLE, Format, settle
from dsep_engine.formats.sheet import sheet_of
from dsep_engine.formats.tables import holds_tests, results_of
from dsep_engine.graphs.marks import MarkedGraph, member_of
from dsep_engine.graphs.mixed import Graph, projected
from dsep_engine.values.deferred import Frame
from dsep_engine.values.errors import require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.limits import check_size
from dsep_engine.values.options import DataOptions

Names = Iterable[str] | str | None


def read_facts(source: Any, **settings: Any) -> Facts:
    """Read facts from a file, a data frame, a graph, or the test object of causal-learn, pgmpy or tigramite.

    The keywords are the fields of `ReadOptions`. The first of the result's `notes` says what was read.
    """
    options = _options(**settings)
    origin = InputFile("the graph" if _is_graph(source) else "the data frame", options=options, unit="row")
    if isinstance(source, str | os.PathLike) and is_parquet(source):
        origin.name, source = str(source), read_parquet(source)
    if hasattr(source, "columns") and options.format in (None, *TABLE.names.split()):
        return _frame_facts(source, origin)
    if _is_graph(source):
        return graph_facts(_observed(read_graph(source), options), origin, "a graph")
    text = _opened(source, options)
    content = _content(text, found := settle(text) or TABLE)
    return graph_facts(content, text, found.label) if isinstance(content, Graph) else content


def read_input(path: FilePath, *, reading: DataOptions | None = None, **settings: Any) -> Facts | Graph | Frame:
    """Read a file as `read_facts` does, but return a data table as a frame and a graph as a `Graph`."""
    options = _options(**settings)
    if is_parquet(path):
        frame, source = read_parquet(path), InputFile(str(path), options=options, unit="row")
        if options.format == "data":
            return without_footer(frame, source)
        head = sheet_of(frame.head(60), source)
        tests = options.format or holds_tests([*head.cells], [row[1:] for row in head.rows(*head.cells)])
        return _frame_facts(frame, source) if tests else without_footer(frame, source)
    source = replace(read_source(path), options=options)
    found = None if options.format == "data" else settle(source)
    if found or options.format not in (None, "data", "csv"):
        return _content(source, found or TABLE)
    return parse_table(source, reading or DataOptions())


def load_table(path: FilePath, options: DataOptions | None = None) -> Frame:
    return read_input(path, reading=options, format="data")


def read_graph(source: Any, *, format: str | None = None, names: Names = None) -> Graph | MarkedGraph:
    """Read a graph from a file, dagitty or bnlearn text, a matrix, or a graph of NetworkX, pgmpy or causal-learn.

    Latent nodes are projected out. A PAG or CPDAG is a `MarkedGraph`.

    >>> read_graph("dag { u [latent]; u -> {A B}; A -> C }")
    A -> C, A <-> B
    """
    if _is_graph(source):
        return source if isinstance(source, Graph | MarkedGraph) else networkx_drawing(source).graph()
    text = _opened(getattr(source, "G", source), _options(format=format, names=names))
    if not (found := settle(text, AS_GRAPH)):
        raise text.error("found no graph in it. Give dagitty, DOT or Tetrad text, a model string, arcs or a matrix.")
    with text.placing_errors():
        drawing = found.read(text)
        assert isinstance(drawing, Drawing)
        return drawing.graph()


def _options(format: str | None = None, **settings: Any) -> ReadOptions:
    for key in ("context", "variables", "names"):
        names = settings.get(key)
        settings[key] = tuple(map(str, read_set(names) if isinstance(names, str) else () if names is None else names))
    tool = format and format.strip().lower().replace("_", "-").replace("causallearn", "causal-learn")
    return ReadOptions(format=None if tool == "auto" else tool, **settings)


def _is_graph(source: Any) -> bool:
    return isinstance(source, Graph | MarkedGraph) or hasattr(source, "is_multigraph")


def _opened(source: Any, options: ReadOptions) -> InputFile:
    notations = (braces.DAGITTY, braces.DOT, lines.MODEL_STRING, lines.TETRAD)
    if isinstance(source, str) and any(re.search(sign, source) for sign in notations):
        return InputFile("the text", source, options)
    if isinstance(source, str | os.PathLike):
        return replace(read_source(source), options=options)
    text, names = saved_form(source)
    format = "causal-learn-matrix" if hasattr(source, "get_node_names") else options.format
    options = replace(options, names=options.names or names, format=format)
    return InputFile(f"the {type(source).__name__}", text, options)


def _frame_facts(frame: Any, source: InputFile) -> Facts:
    with source.placing_errors():
        sheet = sheet_of(frame.to_pandas() if hasattr(frame, "to_pandas") else frame, source)
        return postprocessed(results_of(sheet), TABLE.label)


def _content(source: InputFile, format: Format) -> Facts | Graph:
    with source.placing_errors():
        content = format.read(source)
        if isinstance(content, Drawing):
            return _observed(content.graph(), source.options)
        return postprocessed(content, format.label)


def _observed(drawn: Graph | MarkedGraph, options: ReadOptions) -> Graph:
    """With `variables`, the other nodes are hidden: their paths stay, as edges and confounders."""
    graph = member_of(drawn)
    if options.variables:
        kept = [require_known(name, graph.variables) for name in (*options.variables, *options.context)]
        graph = projected(graph, set(graph.variables) - set(kept))
    check_size(variables=len(graph.variables))
    return graph
