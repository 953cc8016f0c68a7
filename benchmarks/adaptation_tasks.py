"""The tasks that the adaptation benchmarks share: simulated ones by setting, and the light tunnel's."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from citests_proofs import tunnel_tasks

from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import adaptation_task
from dsep_engine.values.statements import Separated

# Each differs in one way from the base: 3 system variables, 1,000 rows a domain, linear, shifts of strength 1.
SETTINGS = {
    "base": {},
    "100 rows": {"rows": 100},
    "10,000 rows": {"rows": 10_000},
    "weak shifts": {"strength": 0.25},
    "strong shifts": {"strength": 3},
    "nonlinear": {"family": "nonlinear"},
    "5 variables": {"variables": 5},
    "8 variables": {"variables": 8},
}
TUNNELS = {"light tunnel": True, "light tunnel, assumption false": False}


@dataclass
class Task:
    """`data` has every label. The tests hide those of the target domain."""

    data: pd.DataFrame
    options: dict
    graph: Graph

    def bind(self, facts):
        self.target, self.shift, source = facts.target, facts.shift, facts.data
        self.columns = {name: source.matrix([name]) for name in source.candidates}
        self.y, self.new = source.target_values, source.is_target
        self.sets = [s for size in range(len(self.columns) + 1) for s in combinations(self.columns, size)]

    def separates(self, given):
        return self.graph.holds(Separated.pair(self.target, self.shift, given))

    def errors(self, given):
        """The mean squared error in the sources and in the target, of least squares fitted in the sources."""
        x = np.hstack([np.ones((len(self.y), 1)), *(self.columns[name] for name in given)])
        losses = (self.y - x @ np.linalg.lstsq(x[~self.new], self.y[~self.new])[0]) ** 2
        return losses[~self.new].mean(), losses[self.new].mean()


def simulated(setting, seed):
    task = adaptation_task(**{"variables": 3} | SETTINGS[setting], seed=seed)
    data = task.data.assign(Y=task.data["Y"].fillna(task.hidden))
    return Task(data, {"context": task.context, "target": task.target, "shift": task.shift}, task.graph)


def tunnel(folder, sound):
    frame = pd.read_csv(folder / "pooled_9env.csv")
    tasks = tunnel_tasks(folder)
    return [
        Task(frame, options | {"domain": "environment"}, graph) for options, graph, holds in tasks if holds == sound
    ]
