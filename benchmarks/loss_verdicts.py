"""How often are verdicts from data false, and can the probabilities be quoted?

python benchmarks/loss_verdicts.py relations|sets|tunnel|speed [--shared FOLDER] [--cases N] [--plot FILE]

Each part compares the default with the published rule, which adds up all tests and has no margin. The weights and the
prior were fitted on seeds below 20,000, and on the tunnel's experiments other than the reference one.
"""

import argparse
import time
from collections import defaultdict
from itertools import combinations, permutations, product
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from harness import light_tunnel, table

import dsep_engine as dsep
from dsep_engine.simulate import adaptation_task, random_graph, simulate
from dsep_engine.solvers import warm_up
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated

FIRST_SEED = 50_000
KINDS = {Adjacent: "adjacencies", Ancestor: "ancestors", Separated: "separations"}
# The least effect, the share of categorical variables, and the graph's options. The last two break the prior.
FAMILIES = {
    "continuous": (0.5, 0, {}),
    "weak effects": (0.2, 0, {}),
    "discrete": (0.5, 1, {}),
    "mixed": (0.5, 0.5, {}),
    "dense": (0.5, 0, {"density": 4}),
    "mostly confounded": (0.5, 0, {"confounding": 0.7}),
}
UNUSUAL = ("dense", "mostly confounded")
ACTIVE = "red green blue current ir_1 ir_2 ir_3 vis_1 vis_2 vis_3 pol_1 pol_2 angle_1 angle_2".split()  # noqa: SIM905


def draw(family, size, rows, seed):
    """Linear effects of either sign. A categorical variable is its value cut into two or three equal parts."""
    (least, categorical, options), rng = FAMILIES[family], np.random.default_rng([seed, size, rows])
    graph = random_graph(size, seed=rng, **options)
    values, columns = {name: rng.normal(size=rows) for name in graph.variables}, {}

    def effect():
        return rng.uniform(least, 0.5 + 2 * least) * rng.choice([-1, 1])

    for edge in (edge for edge in graph.edges if isinstance(edge, Confounded)):
        hidden = rng.normal(size=rows)
        values[edge.x] += effect() * hidden
        values[edge.y] += effect() * hidden
    for _, name in sorted(zip(map(int.bit_count, graph.ancestors), graph.variables, strict=True)):
        values[name] += sum(effect() * values[e.x] for e in graph.edges if isinstance(e, Edge) and e.y == name)
        columns[name] = values[name]
        if rng.random() < categorical:
            codes = pd.qcut(values[name], rng.integers(2, 4), labels=False)
            columns[name], values[name] = np.array([*"abc"])[codes], (codes - codes.mean()) / codes.std()
    return graph, pd.DataFrame(columns)[list(graph.variables)]


def answers(study, statements, graph, rule, **options):
    """Each statement's kind, truth, verdict and probability."""
    engine = dsep.Engine(study, exact=False, probabilities=rule == "default", jobs=1, time_limit=10, **options)
    found = engine.query_all(statements)
    return [(rule, KINDS[type(a.statement)], graph.holds(a.statement), a.verdict, a.probability) for a in found]


def frame(records):
    return pd.DataFrame(records, columns=["setting", "rule", "kind", "true", "verdict", "probability"])


def right_and_wrong(part, verdict):
    right = part.true[part.verdict == verdict] == (verdict == "proved")
    return int(right.sum()), int((~right).sum())


def compared(part, verdict):
    (right, wrong), (were_right, were_wrong) = (
        right_and_wrong(part[part.rule == r], verdict) for r in ("default", "p")
    )
    false, was_false = wrong / max(right + wrong, 1), were_wrong / max(were_right + were_wrong, 1)
    if not (part.rule == "p").any():
        return f"{wrong}/{right + wrong:,} = {false:.1%}"
    return f"{wrong}/{right + wrong:,} = {false:.1%} ({was_false:.1%}); {right / max(were_right, 1):.0%}"


def reliability(part):
    """For each fifth of the scale: the mean probability, the share that is true, and the count."""
    part = part[(part.rule == "default") & part.probability.notna()].astype({"probability": float})
    fifths = part.groupby((part.probability * 5).clip(0, 4).astype(int))
    return fifths.agg(stated=("probability", "mean"), seen=("true", "mean"), count=("true", "size"))


def show_reliability(parts, plot=None):
    curves = {name: reliability(part) for name, part in parts.items()}
    rows = [
        {"Statements": name}
        | {
            f"{i / 5:g} to {(i + 1) / 5:g}": f"{r.stated:.2f}, {r.seen:.2f} ({r['count']:,.0f})"
            for i, r in c.iterrows()
        }
        for name, c in curves.items()
    ]
    table("Mean probability, share true (count):", rows)
    if plot:
        from matplotlib.figure import Figure

        axes = (figure := Figure(figsize=(4.8, 4.4), layout="tight")).subplots()
        axes.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="0.9", label="within 0.1")
        for name, curve in curves.items():
            axes.plot(curve.stated, curve.seen, "o--" if name in UNUSUAL else "o-", label=name, markersize=4)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="probability", ylabel="share that is true")
        axes.legend(frameon=False, fontsize=8)
        figure.savefig(plot, dpi=130)


def simulated(options):
    records = []
    for family, size, rows in product(FAMILIES, (4, 6, 8, 10), (300, 1000, 10_000)):
        unusual, share = family in UNUSUAL, {8: 1 / 4, 10: 1 / 12}.get(size, 1)
        if (unusual and (size > 6 or rows != 1000)) or (size > 8 and FAMILIES[family][1] and rows != 1000):
            continue
        for seed in range(FIRST_SEED, FIRST_SEED + round(options.cases * share)):
            (graph, data), rng = (
                draw(family, size, rows, seed + 1000 * [*FAMILIES].index(family)),
                np.random.default_rng(seed),
            )
            names, pairs = graph.variables, list(combinations(graph.variables, 2))
            statements = [*(Adjacent(*pair) for pair in pairs), *(Ancestor(*pair) for pair in permutations(names, 2))]
            statements += [Separated.pair(*p, [v for v in names if v not in p and rng.random() < 0.35]) for p in pairs]
            default = dsep.run_tests(data, jobs=1).facts
            # The same tests, weighed by the published rule.
            plain = dsep.read_facts(default.to_pandas()[["x", "y", "given", "log_p"]], weights="p", variables=names)
            for rule, facts in {"default": default, "p": plain}.items():
                if rule == "default" or not (unusual or size > 8):  # the published rule seldom finishes at 10
                    records += [((family, size, rows), *row) for row in answers(facts, statements, graph, rule)]
    found = frame(records)
    found[["family", "variables", "rows"]] = found.setting.tolist()
    return found


def relations(options):
    found = simulated(options)
    usual = found[~found.family.isin(UNUSUAL)]
    both = usual[usual.variables <= 8]
    groups = {"4 to 8 variables": both} | {
        f"{value:,} {by}" if by != "family" else value: part
        for by in ("family", "variables", "rows")
        for value, part in (usual if by == "variables" else both).groupby(by, sort=False)
    }
    for verdict in ("proved", "refuted"):
        rows = [
            {"Data": name} | {kind: compared(part[part.kind == kind], verdict) for kind in KINDS.values()}
            for name, part in groups.items()
        ]
        table(f"False among the {verdict} (under the published rule); true ones, as a share of that rule's:", rows)
    print("Unknown:", usual[usual.verdict == "unknown"].groupby("rule").size().to_dict())
    parts = {"all": usual} | dict(list(usual.groupby("kind"))) | {name: found[found.family == name] for name in UNUSUAL}
    show_reliability(parts, options.plot)


def sets(options):
    records = []
    for size, rows, share in ((3, 100, 10), (3, 1000, 30), (5, 1000, 15), (8, 1000, 2)):
        for seed in range(FIRST_SEED, FIRST_SEED + options.cases * share):
            task = adaptation_task(size, rows=rows, seed=seed)
            features = [name for name in task.graph.variables if name not in ("Y", "C1")]
            subsets = (given for count in range(len(features) + 1) for given in combinations(features, count))
            statements = [Separated.pair("Y", "C1", given) for given in subsets]
            roles = {"context": task.context, "target": "Y", "shift": "C1", "jobs": 1}
            for rule, settings in {"default": {}, "p": {"test": "gaussian", "weights": "p"}}.items():
                facts = dsep.run_tests(task.data, **roles, **settings).facts
                found = answers(facts, statements, task.graph, rule, target="Y")
                records += [(f"{size} variables, {rows:,} rows", *row) for row in found]
    parts = dict(list(frame(records).groupby("setting", sort=False)))
    rows = [{"Tasks": name} | {v: compared(part, v) for v in ("proved", "refuted")} for name, part in parts.items()]
    for row, part in zip(rows, parts.values(), strict=True):
        row["false proofs of the published rule"] = right_and_wrong(part[part.rule == "p"], "proved")[1]
    table("Separating sets: false (under the published rule); true ones, as a share of that rule's:", rows)
    show_reliability(parts)


def tunnel(options):
    (data, graph), records = light_tunnel(options.shared), []
    data = data.loc[data.environment == "reference", ACTIVE]
    for seed in range(FIRST_SEED, FIRST_SEED + 4 * options.cases):
        subset = data.sample(8, axis=1, random_state=seed)
        statements = [Ancestor(*pair) for pair in permutations(subset.columns, 2)]
        for rule, settings in {"default": {}, "p": {"test": "gaussian", "weights": "p"}}.items():
            records += [("", *row) for row in answers(dsep.run_tests(subset, **settings), statements, graph, rule)]
    rows = [
        {"Rule": rule, "Unknown": int((part.verdict == "unknown").sum())}
        | {verdict: "{} / {}".format(*right_and_wrong(part, verdict)) for verdict in ("proved", "refuted")}
        for rule, part in frame(records).groupby("rule")
    ]
    table("Ancestors on subsets of eight columns, right / wrong:", rows)
    show_reliability({"light tunnel": frame(records)})


def speed(options):
    tables = {"simulated": [simulate(10, seed=FIRST_SEED + seed).data for seed in range(2 * options.cases)]}
    if folder := options.shared and options.shared / "data":
        lights = light_tunnel(options.shared)[0].query("environment == 'reference'")[ACTIVE]
        wine = pd.read_csv(folder / "domains/wine.csv").query("colour == 'red'").drop(columns="colour")
        heart = pd.read_csv(folder / "domains/heart.csv").query("dataset == 'Cleveland'").iloc[:, -11:]
        sachs = pd.read_csv(folder / "sachs/sachs-jci-noICAM.csv").drop(columns="experiment").iloc[:, :11]
        real = {"light tunnel": lights, "red wine": wine, "heart": heart, "sachs": sachs}
        tables |= {name: [data.sample(10, axis=1, random_state=s) for s in range(3)] for name, data in real.items()}
    results = defaultdict(list)
    for name, data in ((name, data) for name, group in tables.items() for data in group):
        engine, start = (
            dsep.Engine(dsep.run_tests(data, jobs=1).facts, exact=False, jobs=1, time_limit=60),
            time.process_time(),
        )
        unknown = sum(answer.verdict == "unknown" for answer in engine.discover())
        results[name].append((time.process_time() - start, unknown))
    rows = [
        {"Data": name, "Tables": len(runs), "Settled": sum(not unknown for _, unknown in runs)}
        | {"Median CPU seconds": f"{median(s for s, _ in runs):.1f}", "Worst": f"{max(runs)[0]:.1f}"}
        for name, runs in results.items()
    ]
    table("All 270 verdicts of `discover` at 10 variables, with probabilities and without the tests:", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (relations, sets, tunnel, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--shared", type=Path, help="the folder with data/")
    parser.add_argument("--cases", type=int, default=6, help="scales the number of data sets")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    warm_up()
    parts[arguments.part](arguments)
