"""Other tools' live objects, known by their attributes so that no tool is imported. Each becomes its file's text."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from dsep_engine.formats.drawings.drawing import Drawing, is_set
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Separated


def saved_form(thing: Any) -> tuple[str, tuple[str, ...]]:
    """The text that the object would be saved as, and the names of its variables if only the object knows them."""
    if hasattr(thing, "G") and hasattr(thing, "test"):  # what causal-learn's pc returns
        if getattr(thing.test, "method", "") == "mc_fisherz":
            raise InputError("causal-learn's mvpc keeps no record of its tests. Pass its graph, .G, or the data.")
        return saved_form(thing.test)[0], tuple(thing.G.get_node_names())
    if hasattr(thing, "cond_ind_test"):
        return saved_form(thing.cond_ind_test)[0], tuple(map(str, getattr(thing, "var_names", ())))
    if hasattr(thing, "get_assertions"):
        events = ((item.event1, item.event2, item.event3) for item in thing.get_assertions())
        statements = (Separated(*(tuple(sorted(map(str, event))) for event in sides)) for sides in events)
        return "\n".join(map(str, statements)), ()
    if hasattr(thing, "get_node_names"):  # causal-learn's GeneralGraph
        return saved_form(thing.graph)[0], tuple(thing.get_node_names())
    if hasattr(thing, "to_csv"):
        return thing.to_csv(), ()
    if isinstance(thing, Mapping) and "graph" in thing:  # tigramite's results, of which the rest is no JSON
        thing = {"graph": thing["graph"]}
    thing = getattr(thing, "pvalue_cache", getattr(thing, "ci_results", thing))
    if isinstance(thing, np.ndarray) and thing.ndim == 2:
        return "\n".join(",".join(map(str, row)) for row in thing.tolist()), ()
    if isinstance(thing, Mapping) and not all(isinstance(key, str) for key in thing):
        return repr(dict(thing)), ()
    if isinstance(thing, Mapping | np.ndarray):
        return json.dumps(thing, default=lambda value: np.asarray(value).astype(str).tolist()), ()
    raise InputError(f"cannot read the {type(thing).__name__}. Give a path, a frame, a graph, or a tool's test object.")


def networkx_drawing(graph: Any) -> Drawing:
    """Edges are direct causes unless their `kind` says otherwise. Nodes with `latent` set are hidden."""
    drawing = Drawing(kind=graph.graph["kind"] if graph.graph.get("kind") in ("pag", "cpdag") else "")
    drawing.undecided = [(str(x), str(y)) for x, y in graph.graph.get("undecided", ())]
    drawing.add(*map(str, graph.nodes))
    if len(drawing.nodes) < len(graph.nodes):
        raise InputError("two nodes of the graph print alike. Give each its own name.")
    hidden = [node for node, latent in graph.nodes(data="latent") if is_set(latent)]
    drawing.latent = {*map(str, [*hidden, *getattr(graph, "latents", ())])}
    undirected = {*map(frozenset, getattr(graph, "undirected_edges", ()))}
    # causal-learn's nx_graph has green or red arcs both ways for an undirected or a bidirected edge.
    coloured = all(colour in ("g", "b", "r") for *_, colour in graph.edges(data="color"))
    for x, y, attributes in graph.edges(data=True):
        symbol = "---" if frozenset((x, y)) in undirected or not graph.is_directed() else "-->"
        if marks := attributes.get("marks"):  # pgmpy's ancestral graphs
            symbol = marks[x] + marks[y]
        elif attributes.get("type") == "bidirected":
            symbol = "<->"
        elif coloured and graph.is_directed() and graph.get_edge_data(y, x) == attributes:
            symbol = {"g": "---", "r": "<->"}.get(attributes["color"], symbol)
        drawing.join(str(x), str(attributes.get("kind", symbol)), str(y))
    return drawing
