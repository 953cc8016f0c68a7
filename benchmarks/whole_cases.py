"""Whole tables with a known graph: (data, graph on the system variables, how to read the data)."""

import re

import pandas as pd
from harness import light_tunnel

import dsep_engine as dsep
from dsep_engine.formats import load_table
from dsep_engine.simulate import simulate
from dsep_engine.values.statements import Edge

SIMULATED = {
    "plain": {"variables": 40, "confounding": 0},
    "latents": {"variables": 40},
    "contexts": {"variables": 37, "contexts": 3, "confounding": 0},
}
REAL = ("tunnel", "sachs", "child", "alarm")


def case(name, seed, shared):
    if name in SIMULATED:
        world = simulate(**SIMULATED[name], seed=seed)
        return world.data, world.graph, {"context": list(world.context)}
    if name == "tunnel":
        return *light_tunnel(shared), {"domain": "environment"}
    if name == "sachs":
        data = load_table(shared / "data/sachs/sachs-jci-noICAM.csv").drop(columns="experiment")
        names = list(data.columns)
        arrows = re.findall(r"(\d+)->(\d+)", (shared / "data/sachs/sachs-gt.dot").read_text())
        edges = [Edge(names[int(x) - 1], names[int(y) - 1]) for x, y in arrows if int(x) <= 11]
        return data, dsep.Graph.of(edges, names[:11]), {"context": names[11:]}
    data, edges = (pd.read_csv(shared / f"data/networks/{name}{end}") for end in (".csv.gz", "-edges.csv"))
    return data, dsep.Graph.of([Edge(*ends) for ends in edges.to_numpy()], list(data.columns)), {}
