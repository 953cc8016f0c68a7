"""How often each test leads to true and false proofs of separating sets.

python benchmarks/citests_proofs.py model [--samples 40]       three domains, with a noisy and a near copy of Y
python benchmarks/citests_proofs.py simulated [--samples 100]  random adaptation tasks
python benchmarks/citests_proofs.py tunnel --data FOLDER       the light tunnel (pooled_9env.csv and its adjacency)
"""

import argparse
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import dsep_engine as dsep
from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import adaptation_task
from dsep_engine.values.statements import Separated

# The environments act on these variables.
ACTS_ON = {
    "red_mid": "red",
    "red_strong": "red",
    "green_mid": "green",
    "blue_mid": "blue",
    "pol_1_mid": "pol_1",
    "l_11_mid": "l_11",
    "t_ir_1_weak": "ir_1",
    "t_vis_1_weak": "vis_1",
}
SENSORS = {"ir_1": "vis_1", "vis_1": "ir_2", "ir_2": "vis_2", "vis_2": "ir_1", "ir_3": "vis_3", "vis_3": "ir_3"}


def proved(facts):
    answers = dsep.Engine(facts, exact=False).separating_sets(facts.target, shift=facts.shift)
    return [answer.given for answer in answers if answer.verdict == "proved"]


def three_domains(seed, copy_noise):
    domain = np.repeat([0, 1, 2], 1000)
    e1, ey, e2, e3 = np.random.default_rng(seed).normal(size=(4, len(domain)))
    y = 3 * (10 + e1) + ey
    x2 = np.choose(domain, [-2 * y + e2, 1, 10 * y + ey])
    columns = {"X1": 10 + e1, "Y": np.where(domain == 2, np.nan, y), "X2": x2, "X3": 2 * y + copy_noise * e3}
    return pd.DataFrame(columns | {"domain": domain})


def model(arguments):
    print("| Test | Noise in X3 | {X1} proved | A set with X2 proved |\n|---|---|---|---|")
    for test, noise in product(arguments.tests, (1, 0.1)):
        frames = (three_domains(seed, noise) for seed in range(arguments.samples))
        found = [proved(dsep.run_tests(frame, domain="domain", target="Y", test=test)) for frame in frames]
        right, wrong = sum(("X1",) in sets for sets in found), sum(any("X2" in s for s in sets) for sets in found)
        print(f"| {test} | {noise} | {right} of {len(found)} | {wrong} of {len(found)} |", flush=True)


def simulated(arguments):
    print("| Test | Rows a domain | True sets proved | False sets proved |\n|---|---|---|---|")
    for test, rows in product(arguments.tests, (100, 1000)):
        tally = Counter()
        for task in (adaptation_task(3, rows=rows, seed=seed) for seed in range(arguments.samples)):
            facts = dsep.run_tests(task.data, context=task.context, target=task.target, shift=task.shift, test=test)
            tally.update(task.graph.holds(Separated.pair(task.target, task.shift, given)) for given in proved(facts))
        print(f"| {test} | {rows} | {tally[True]} | {tally[False]} |", flush=True)


def tunnel_tasks(folder):
    """Each sensor as Y with the three lights and a second sensor; each environment as the target, with one source."""
    matrix = pd.read_csv(folder / "adjacency_lt_standard.csv", index_col=0)
    edges = [f"{matrix.index[cause]} -> {matrix.columns[effect]}" for cause, effect in np.argwhere(matrix)]
    sources = ["red_mid", "green_mid", "blue_mid"]
    for turn, (sensor, goal) in enumerate(product(SENSORS, ACTS_ON)):
        source = next(name for name in np.roll(sources, turn) if name != goal)
        shift, other = f"environment_{goal}", f"environment_{source}"
        graph = Graph.of(
            [*edges, f"{shift} -> {ACTS_ON[goal]}", f"{other} -> {ACTS_ON[source]}", f"{shift} <-> {other}"]
        )
        variables = [sensor, "red", "green", "blue", SENSORS[sensor]]
        # No edge from the shift to Y: it must neither act on Y nor reach it through a variable left out.
        sound = ACTS_ON[goal] in variables[1:] or not graph.holds(f"{shift} ~> {sensor}")
        options = {"variables": variables, "target": sensor, "target_domain": goal, "reference": "reference"}
        yield options | {"domains": ["reference", source, goal]}, graph, sound


def tunnel(arguments):
    frame = pd.read_csv(arguments.data / "pooled_9env.csv")
    print(
        "| Test | No-edge assumption | Tasks | Sets proved | Contradicted | Tasks with one |\n|---|---|---|---|---|---|"
    )
    for test in arguments.tests:
        tallies = {True: np.zeros(4, int), False: np.zeros(4, int)}
        for options, graph, sound in tunnel_tasks(arguments.data):
            if options["target"] not in arguments.sensors:
                continue
            facts = dsep.run_tests(frame, domain="environment", test=test, **options)
            false = [not graph.holds(Separated.pair(facts.target, facts.shift, given)) for given in proved(facts)]
            tallies[sound] += 1, len(false), sum(false), any(false)
        for sound, tally in tallies.items():
            print(f"| {test} | {'holds' if sound else 'fails'} | {' | '.join(map(str, tally))} |", flush=True)


if __name__ == "__main__":
    studies = {"model": model, "simulated": simulated, "tunnel": tunnel}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--tests", nargs="+", default=["auto", "gaussian"])
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--sensors", nargs="+", default=list(SENSORS), help="the targets in the light tunnel")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
