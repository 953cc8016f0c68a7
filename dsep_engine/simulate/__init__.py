"""Random causal graphs, data drawn from them, and domain adaptation tasks."""

from dsep_engine.simulate.data import Simulation, adaptation_task, sample, simulate
from dsep_engine.simulate.structure import random_graph

__all__ = ["Simulation", "adaptation_task", "random_graph", "sample", "simulate"]
