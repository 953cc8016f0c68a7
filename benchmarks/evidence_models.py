"""Data from a given DAG under the model of each source of evidence. The other evidence_*.py scripts use it."""

import numpy as np
import pandas as pd

from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import FAMILIES, NOISES
from dsep_engine.values.sets import members

MODELS = ("lingam", "anm", "pnl", "igci", "domains", "time")
NON_GAUSSIAN = ("uniform", "laplace", "exponential")
DISTORTIONS = (lambda v: np.exp(v / 2), lambda v: v + v**3 / 3, lambda v: np.tanh(v / 2), np.arcsinh)


def draw(graph: Graph, model: str, rng, rows: int = 1000, domains: int = 20, changing=None) -> pd.DataFrame:
    """One of `MODELS`, or "gaussian" (linear), or "mixed" (linear, each noise Gaussian with chance one half).

    "domains" and "time" are linear Gaussian, and add the column C. The level, slopes and noise of each variable in
    `changing` (by default all) vary with it, each independently and by a random amount.
    """
    context = np.arange(rows) * domains // rows if model == "domains" else np.linspace(0, 1, rows)

    def course(name):
        if model not in ("domains", "time") or (changing is not None and name not in changing):
            return 0.0
        if model == "domains":
            return rng.uniform(0, 2) * rng.normal(size=domains)[context]
        waves = np.sin(2 * np.pi * (np.outer(context, rng.uniform(1, 12, 6)) + rng.random(6))).sum(axis=1)
        return rng.uniform(0, 2) * waves / waves.std()

    def noise():
        gaussian = model in ("gaussian", "domains", "time") or (model == "mixed" and rng.random() < 0.5)
        kinds = ["gaussian"] if gaussian else NON_GAUSSIAN if model in ("lingam", "mixed") else list(NOISES)
        return NOISES[rng.choice(kinds)](rng, rows)

    def signed():
        return rng.uniform(0.5, 1.5) * rng.choice([-1, 1])

    columns = {}
    for node in sorted(range(len(graph.variables)), key=lambda node: (graph.ancestors[node] | 1 << node).bit_count()):
        name = graph.variables[node]
        causes = [columns[graph.variables[parent]] for parent in members(graph.parents[node])]
        if model == "igci" and causes:
            value = sum(_curve(cause, rng) for cause in causes) + 0.01 * noise()
        elif model == "igci":
            value = NOISES[rng.choice(["uniform", "gaussian"])](rng, rows)
        elif model in ("anm", "pnl"):
            value = noise() + sum(signed() * rng.choice(FAMILIES["nonlinear"])(2 * cause) for cause in causes)
            value = rng.choice(DISTORTIONS)(value / value.std()) if model == "pnl" and causes else value
        else:
            value = noise() * np.exp(0.3 * course(name)) + 0.7 * course(name)
            value = value + sum(signed() * (1 + 0.3 * course(name)) * cause for cause in causes)
        columns[name] = (value - value.mean()) / value.std()
    frame = pd.DataFrame(columns)[list(graph.variables)]
    return frame.assign(C=context) if model in ("domains", "time") else frame


def _curve(cause, rng):
    """A rising curve: a random mixture of five smooth steps."""
    unit = (cause - cause.min()) / np.ptp(cause)
    steps = np.tanh((unit[:, None] - rng.random(5)) / rng.uniform(0.05, 0.4, 5)) @ rng.dirichlet(np.ones(5))
    return steps / steps.std()
