"""Whole tables with a known graph: (data, graph on the system variables, how to read the data)."""

import re

import numpy as np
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


def sparse_table(size, seed, rows=10_000):
    """A linear table of mean degree 2, past the simulator's limit on variables, and its adjacent pairs."""
    rng = np.random.default_rng(seed)
    linked = np.triu(rng.random((size, size)) < 2 / (size - 1), 1)
    effects = linked * rng.uniform(0.5, 1.5, linked.shape) * rng.choice([-1, 1], linked.shape)
    names = np.array([f"X{number}" for number in rng.permutation(size)])
    data = pd.DataFrame(rng.normal(size=(rows, size)) @ np.linalg.inv(np.eye(size) - effects), columns=names.tolist())
    return data, {*map(frozenset, names[np.argwhere(linked)].tolist())}


def narrow_tables(shared):
    tunnel = light_tunnel(shared)[0].query("environment == 'reference'").filter(regex="^(?!l_|environment)")
    sachs = case("sachs", 0, shared)[0].iloc[:, :11]
    heart, wine, bike = (pd.read_csv(shared / f"data/domains/{name}.csv") for name in ("heart", "wine", "bike"))
    tables = {"tunnel": tunnel, "sachs": sachs, "heart": heart.iloc[:, 1:], "wine": wine, "bike": bike.iloc[:, 2:-3]}
    for seed, (name, data) in enumerate(tables.items()):
        for size in (8 + seed % 2, 10 + seed % 3):
            yield name, data.sample(size, axis=1, random_state=seed)
