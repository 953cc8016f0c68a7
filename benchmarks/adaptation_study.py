"""Does choosing features by proof pay off in the target domain, and how often is a proof false?

python benchmarks/adaptation_study.py run LOG [SETTING ...] [--tasks 200] [--data FOLDER]   resumes where LOG ends
python benchmarks/adaptation_study.py show LOG

The weights were chosen on seeds below 1,000. FOLDER holds the light tunnel.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from adaptation_tasks import SETTINGS, TUNNELS, simulated, tunnel

import dsep_engine as dsep
from dsep_engine import solvers
from dsep_engine.adaptation.prediction import CrossValidation

FIRST_SEED = 10_000
RULES = {"default": {}, "published": {"test": "gaussian", "weights": "p"}, "p weights": {"weights": "p"}}
WITH_MARGINS, MARGINS = ("100 rows", "base", "10,000 rows"), (0, 0.5, 1, 2, 3, 5)
HARMFUL = 1.5  # target error over source error
METHODS = ("default", "published", "all features", "ordinary selection", "invariant in sources", "true best set")


def measure(task, setting, seconds):
    record, chosen = {}, {}
    for rule, options in RULES.items():
        if rule == "p weights" and setting == "8 variables":
            continue
        facts = dsep.run_tests(task.data, **task.options, **options)
        task.bind(facts)
        exact = rule == "default" and setting in WITH_MARGINS
        engine = dsep.Engine(facts, exact=exact, time_limit=seconds, jobs=1)
        found = engine.separating_sets(backtest=False, labels=False)
        false = [task.errors(a.given) for a in found.proved if not task.separates(a.given)]
        record[rule] = {
            "true": len(found.proved) - len(false),
            "false": len(false),
            "harmful": int(sum(target > HARMFUL * source for source, target in false)),
            "timed out": any(answer.verdict == "unknown" for answer in found),
        }
        chosen[rule] = found.best
        if exact:
            perfect = provable(task)
            record["provable"] = len(perfect)
            record["claims"] = [(a.bounds[0], task.separates(a.given), frozenset(a.given) in perfect) for a in found]
        if rule == "default":
            chosen |= rivals(task, found)
    scale = task.y[task.new].var()
    record["chosen"] = {
        method: None if given is None else (task.errors(given)[1] / scale, task.separates(given))
        for method, given in chosen.items()
    }
    return record


def rivals(task, found):
    """The set that each other method picks, by the same cross-validated source error."""
    columns = {name: column.values for name, column in found.data.columns.items()}
    error = CrossValidation(columns, (), task.target)
    ranked = sorted(task.sets, key=error)
    invariant = found.invariance.sets if found.invariance else []
    return {
        "all features": task.sets[-1],
        "ordinary selection": ranked[0],
        "invariant in sources": min(invariant, key=error, default=None),
        "true best set": next(filter(task.separates, ranked), None),
    }


def provable(task):
    """The sets that error-free tests would prove."""
    facts = dsep.perfect_facts(task.graph, **task.options)
    return {frozenset(a.given) for a in dsep.Engine(facts, exact=False, jobs=1).separating_sets().proved}


def read(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def run(arguments):
    solvers.warm_up()
    done = {(record["setting"], record["task"]) for record in read(arguments.log)}
    for setting in arguments.settings or [*SETTINGS, *(TUNNELS if arguments.data else ())]:
        real = tunnel(arguments.data, TUNNELS[setting]) if setting in TUNNELS else None
        for number in range(len(real) if real else arguments.tasks):
            if (setting, number) not in done:
                task = real[number] if real else simulated(setting, FIRST_SEED + number)
                record = {"setting": setting, "task": number} | measure(task, setting, arguments.time_limit)
                with arguments.log.open("a") as file:
                    file.write(json.dumps(record) + "\n")


def table(header, rows):
    print("", *(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


def spread(errors):
    return f"{np.median(errors):.2f} / {np.quantile(errors, 0.95):.2f}" if errors else "none"


def show(arguments):
    records = read(arguments.log)
    groups = {name: part for name in (*SETTINGS, *TUNNELS) if (part := [r for r in records if r["setting"] == name])}

    def outcome(part, method):
        picks = [r["chosen"][method] for r in part if r["chosen"][method]]
        return f"{spread([e for e, _ in picks])}; {len(part) - len(picks)}; {sum(not true for _, true in picks)}"

    print("Target error, median / 95th percentile; abstentions; chosen sets that do not separate")
    table(("Setting", "Tasks", *METHODS), [(n, len(p), *(outcome(p, m) for m in METHODS)) for n, p in groups.items()])
    print("\nTarget error on the tasks where the default answers")
    answered = {name: [r["chosen"] for r in part if r["chosen"]["default"]] for name, part in groups.items()}
    rows = [(n, len(p), *(spread([c[m][0] for c in p if c[m]]) for m in METHODS)) for n, p in answered.items()]
    table(("Setting", "Tasks", *METHODS), rows)

    def claims(part, rule):
        return " / ".join(map(str, pd.DataFrame([r[rule] for r in part]).sum())) if rule in part[0] else "not run"

    print("\nSets proved: true / false / false and harmful / tasks that met the time limit")
    table(("Setting", *RULES), [(name, *(claims(part, rule) for rule in RULES)) for name, part in groups.items()])

    def at(part, margin):
        made = [claim for r in part for claim in r["claims"] if claim[0] > margin]
        false, recalled = sum(not true for _, true, _ in made), sum(perfect for _, _, perfect in made)
        return f"{false / max(len(made), 1):.0%} | {recalled / sum(r['provable'] for r in part):.0%}"

    print("\nThe share of claims that are false, and the share found of the sets that error-free tests would prove")
    names = [name for name in WITH_MARGINS if name in groups]
    header = ("Margin", *(f"{name}: {what}" for name in names for what in ("false", "recall")))
    table(header, [(margin, *(at(groups[name], margin) for name in names)) for margin in MARGINS])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["run", "show"])
    parser.add_argument("log", type=Path)
    parser.add_argument("settings", nargs="*", help=f"among: {'; '.join([*SETTINGS, *TUNNELS])}")
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    {"run": run, "show": show}[arguments.action](arguments)
