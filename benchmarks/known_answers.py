"""Check every value in the shared cases, for each solver. A time-out must still have the value within its bounds."""

import csv
import json
from collections import Counter

from harness import Bench, known, seconds, table

import dsep_engine as dsep
from dsep_engine.engine import SOLVERS
from dsep_engine.values.grammar import parse
from dsep_engine.values.statements import Separated


def adaptation(folder):
    for file, values in json.loads((folder / "expected.json").read_text()).items():
        asked = {Separated.pair("Y", "C1", filter(None, given.split(";"))): value for given, value in values.items()}
        facts = dsep.read_facts(folder / file, context=["C1", "C2"])
        yield (
            file.removesuffix(".csv"),
            facts,
            list(asked),
            known({str(k): v for k, v in asked.items()}),
            {"assume": ["not C1 -> Y"]},
        )


def relations(folder):
    for file, classes in json.loads((folder / "expected.json").read_text()).items():
        name, facts = file.removesuffix(".csv"), dsep.read_facts(folder / file)
        for graph, values in classes.items():
            asked = {str(parse(text)): value for text, value in values["confidence"].items()}
            yield name, facts, None, known({"loss": values["loss"]}), {"graph": graph}
            yield name, facts, list(asked), known(asked), {"graph": graph}


def optimum(folder):
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        loss = float(row["least_loss"])  # only an upper bound unless it is proved
        expected = {"bounds": {"loss": [loss if row["proved"] == "true" else 0, loss]}}
        yield row["case"], dsep.read_facts(folder / f"{row['case']}.csv"), None, expected, {}


FOLDERS = {"adaptation": adaptation, "relations": relations, "optimum": optimum}
bench = Bench(__doc__, folders=list(FOLDERS), solvers=list(SOLVERS), jobs=[2], max_variables=10)
if not bench.shared:
    raise SystemExit("This check needs --shared.")
rows = []
for folder in bench.folders:
    tallies = {}
    for name, facts, asked, expected, options in bench.wanted(FOLDERS[folder](bench.shared / "cases" / folder)):
        if len(facts.variables) > bench.max_variables:
            continue
        label = f"{folder}/{name} {options.get('graph', '')}".strip()
        beyond_sat = facts.do.any() or options.get("graph") == "cyclic-linear"
        solvers = [solver for solver in bench.solvers if not (solver == "sat" and beyond_sat)]
        for title, result in bench.ours(label, facts, asked, solvers=solvers, **options).items():
            tally = tallies.setdefault(title, Counter())
            tally["seconds"] += result["seconds"]
            for value, bounds in expected["bounds"].items():
                low, high = result["bounds"][value]
                wrong = bench.agree(label, {"expected": {"bounds": {value: bounds}}, title: result}) == "NO"
                tally["Wrong" if wrong else "Exact and right" if low == high else "Timed out, bounds right"] += 1
    for title, tally in tallies.items():
        counts = {column: tally[column] for column in ("Exact and right", "Timed out, bounds right", "Wrong")}
        rows.append({"Cases": folder, "Solver": title, **counts, "Seconds": seconds(tally["seconds"])})
table(f"Values with known answers, {bench.time_limit:g} s a case:", rows)
bench.finish()
