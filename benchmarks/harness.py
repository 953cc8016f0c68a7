"""What the solver and peer benchmarks share: options, resumable measurements, cases and Markdown tables."""

import argparse
import hashlib
import json
import math
import random
import sys
import time
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import joblib

import dsep_engine as dsep
from dsep_engine.bench.comparison import load_solver
from dsep_engine.bench.isolation import isolated
from dsep_engine.bench.report import clashes
from dsep_engine.engine import Reasoner
from dsep_engine.formats import load_table
from dsep_engine.formats.output import write_text
from dsep_engine.simulate import adaptation_task, simulate
from dsep_engine.values.statements import Separated

EXPERIMENTS = {
    "sachs": (
        *("sachs/sachs-jci-noICAM.csv", "experiment", {1: [], 4: ["PIP2"], 5: ["Mek"], 7: ["PKC"]}),
        "PIP2 Mek PKC Raf Erk PKA p38 PLCg JNK Akt PIP3",
    ),
    "tunnel": (
        "light_tunnel/pooled_9env.csv",
        *("environment", {"reference": [], "red_mid": ["red"], "green_mid": ["green"], "blue_mid": ["blue"]}),
        "red green blue current ir_1 vis_1 ir_2 l_11 vis_2 ir_3",
    ),
}


class Bench:
    """Each keyword is an option and its default; a list takes several values."""

    def __init__(self, doc, *, peers=(), **defaults):
        parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("--shared", type=Path, help="the folder with cases/ and data/; else generated cases only")
        for peer in peers:
            parser.add_argument(f"--{peer}", type=Path, help="where this peer is; without it, the peer is skipped")
        parser.add_argument("--only", nargs="+", help="the names of the cases to run")
        common = {"seed": 1000, "jobs": [1, 2], "time_limit": 120.0, "state": Path(".benchmark_cache")}
        for name, default in (common | defaults).items():
            kind = {"type": type(default[0]), "nargs": "*"} if isinstance(default, list) else {"type": type(default)}
            parser.add_argument(f"--{name.replace('_', '-')}", default=default, help="default: %(default)s", **kind)
        self.options = parser.parse_args()
        self.options.state.mkdir(parents=True, exist_ok=True)
        self.faults = []

    def __getattr__(self, name):
        return getattr(self.options, name)

    def wanted(self, cases):
        return ((name, *rest) for name, *rest in cases if not self.only or name in self.only)

    def seeds(self):
        return range(self.seed, self.seed + self.cases)

    def measure(self, label, function, *arguments, peer=False, **keywords):
        """The dict that `function` returns in a fresh process, with its peak memory as "mb".

        Results are kept in the state folder. Ours are measured again whenever the engine's source has changed.
        """
        inputs = [_content(each) if isinstance(each, dsep.Facts) else each for each in arguments]
        path = self.state / f"{joblib.hash((function.__name__, inputs, keywords, peer or _source_hash()))}.json"
        if not path.exists():
            result, peak = isolated(joblib.wrap_non_picklable_objects(partial(function, *arguments, **keywords), False))
            write_text(json.dumps({"mb": peak} | result), path)
        result = json.loads(path.read_text())
        print(f"{label}: {result['seconds']:.3f} s", file=sys.stderr)
        return result

    def ours(self, name, facts, statements=None, *, solvers=("auto",), **options):
        """The engine's result for each solver and number of cores, by column title."""
        options["time_limit"] = self.time_limit
        facts = replace(getattr(facts, "facts", facts), details={})  # the data would count towards the memory
        return {
            title: self.measure(f"{name}, {title}", solve, facts, statements, solver=solver, jobs=jobs, **options)
            for solver in solvers
            for jobs in self.jobs
            for title in [f"{solver}, {jobs} core{'s' * (jobs > 1)}"]
        }

    def agree(self, name, results):
        """Whether all the results' bounds can be right at once. If not, the script fails at its end."""
        faults = [
            f"{name}, {value}: {a} has {results[a]['bounds'][value]}, {b} has {results[b]['bounds'][value]}"
            for a, b in combinations(results, 2)
            for value in clashes(results[a]["bounds"], results[b]["bounds"])
        ]
        self.faults += faults
        return "NO" if faults else "yes" if len(results) > 1 else "-"

    def finish(self):
        if self.faults:
            sys.exit("\n".join(["DISAGREEMENTS:", *self.faults]))

    def shared_cases(self, folder, sizes, **options):
        for size in sizes if self.shared else ():
            for path in sorted((self.shared / "cases" / folder).glob(f"n{size}-*.csv")):
                yield path.stem, dsep.read_facts(path, **options)

    def observational_cases(self, sizes, weights="p", **options):
        """Every Gaussian test at alpha 0.01 on 1,000 simulated rows, as in the shared optimum cases.

        With other `weights` than "p", the default tests and weights.
        """
        for size in sizes:
            for seed in self.seeds():
                world = simulate(size, seed=seed, **options)
                yield f"n{size}-seed{seed}", _tested(world.data, size, weights, domain=world.domain, do=world.do)

    def experiments(self, sizes, weights="p"):
        """Four regimes of sachs and of the light tunnel, tested in the same way."""
        for name, (path, domain, do, columns) in EXPERIMENTS.items() if self.shared else ():
            data = load_table(self.shared / "data" / path)
            rows = data[data[domain].isin(list(do))]
            randomised = {label: names for label, names in do.items() if names}
            for size in sizes:
                table = rows[[*columns.split()[:size], domain]]
                yield f"n{size}-{name}", _tested(table, size, weights, domain=domain, do=randomised)

    def adaptation_cases(self, sizes):
        """Shared, simulated and light tunnel tasks, each with the contexts C1 and C2 and the target Y."""
        yield from self.shared_cases("adaptation", sizes, context=["C1", "C2"])
        for size in sizes:
            tables = {f"seed{seed}": adaptation_task(size - 2, seed=seed).data for seed in self.seeds()}
            for seed in range(self.seed, self.seed + self.tunnel) if self.shared else ():
                tables[f"tunnel{seed}"] = _tunnel_task(self.shared, size - 2, seed)
            for name, data in tables.items():
                roles = {"context": ["C1", "C2"], "target": "Y", "shift": "C1"}
                yield f"n{size}-{name}", dsep.run_tests(data, **roles, test=self.test, weights="p", max_given=size - 2)


def _tested(data, size, weights, **roles):
    published = {"test": "gaussian", "weights": "p", "alpha": 0.01, "max_given": size - 2}
    return dsep.run_tests(data, **roles, **(published if weights == "p" else {}))


def _content(facts):
    return {**vars(facts), "notes": (), "details": {}}


@cache
def _source_hash():
    root = Path(dsep.__file__).parent
    files = sorted([*root.rglob("*.py"), *root.parent.glob("encodings/*.lp")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def solve(facts, statements, *, exact=True, **options):
    """Time the statements' confidences, or the least loss if there are none, building the encoding included."""
    load_solver(options["solver"])
    clock = time.process_time if options["jobs"] == 1 else time.perf_counter
    start = clock()
    reasoner = Reasoner(facts, probabilities=False, all_exact=True, **options)
    answers = reasoner.answer(statements, exact=exact) if statements else []
    bounds = {str(a.statement): a.bounds for a in answers} or {"loss": reasoner.best_graph().bounds}
    seconds = clock() - start
    done = all(low == high for low, high in bounds.values()) if exact else all(a.verdict != "unknown" for a in answers)
    return {"seconds": seconds, "done": done, "bounds": bounds, "verdicts": [a.verdict for a in answers]}


def known(values):
    """Exact values in the form of a result."""
    return {"bounds": {name: [float(value)] * 2 for name, value in values.items()}}


def separations(facts):
    features = sorted(set(facts.variables) - {"Y", "C1"})
    return [Separated.pair("Y", "C1", s) for size in range(len(features) + 1) for s in combinations(features, size)]


@cache
def light_tunnel(shared):
    """The data, and the true graph on its columns."""
    import pandas as pd

    data = load_table(shared / "data/light_tunnel/pooled_9env.csv")
    matrix = pd.read_csv(shared / "data/light_tunnel/adjacency_lt_standard.csv", index_col=0)
    names = list(data.columns.drop("environment"))
    return data, dsep.Graph.of([f"{x} -> {y}" for x in names for y in names if matrix.loc[x, y]], names)


def _tunnel_task(shared, variables, seed):
    """Two random environments beside the reference, the variables they change, a sensor as Y, and random others."""
    (data, graph), rng = light_tunnel(shared), random.Random(seed)
    domains = rng.sample(sorted(set(data["environment"]) - {"reference"}), 2)
    changed = [domain.removeprefix("t_").rpartition("_")[0] for domain in domains]
    target = rng.choice(
        [n for n, causes in zip(graph.variables, graph.parents, strict=True) if causes and n not in changed]
    )
    names = list(dict.fromkeys([target, *changed, *rng.sample(graph.variables, len(graph.variables))]))[:variables]
    rows = data[data["environment"].isin(["reference", *domains])]
    contexts = {f"C{number}": (rows["environment"] == domain).astype(int) for number, domain in enumerate(domains, 1)}
    return rows[names].rename(columns={target: "Y"}).assign(**contexts)


def seconds(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def timing(result):
    mark = "" if result["done"] else ">"
    return mark + seconds(result["seconds"]) + " (extrapolated)" * result.get("extrapolated", False)


def total(results):
    """The results of one contender on several cases, as one."""
    return {
        "seconds": math.fsum(result["seconds"] for result in results),
        "done": all(result["done"] for result in results),
        "extrapolated": any(result.get("extrapolated") for result in results),
    }


def versus(results, peer):
    """Table cells: each contender's seconds, and ours also as a speed-up over the peer where we finished."""
    cells = {title: timing(result) for title, result in results.items()}
    for title, result in results.items():
        if peer in results and title != peer and result["done"]:
            ratio = results[peer]["seconds"] / result["seconds"]
            cells[title] += f" ({'' if results[peer]['done'] else '>'}{seconds(ratio)}x)"
    return cells


def race_table(title, races, peer, extras):
    """A row for each case in `races`, which maps it to the results by contender, and a row for their total."""
    if races:
        totals = {who: total([results[who] for results in races.values()]) for who in next(iter(races.values()))}
        rows = [{"Case": name, **versus(results, peer), **extras[name]} for name, results in races.items()]
        table(title, [*rows, {"Case": "**total**", **versus(totals, peer)}])


def table(title, rows):
    if rows:
        header = list(dict.fromkeys(column for row in rows for column in row))
        lines = [header, ["---", *["--:"] * (len(header) - 1)], *([row.get(c, "") for c in header] for row in rows)]
        print(title, "", *(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)
