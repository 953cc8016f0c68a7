"""Run other solvers the way their own scripts do. None of their code is here: each is given by a path."""

import math
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

import clingo

from dsep_engine.values.sets import mask_of
from dsep_engine.values.statements import Ancestor, Confounded, Edge


def _rows(facts):
    weights = (facts.weight * 1000).round().astype(int)
    return zip(
        *(c.tolist() for c in (facts.independent, weights, facts.x, facts.y, facts.given, facts.do)), strict=True
    )


def bcause(program, facts, time_limit):
    """One acyclic optimum. GNU time reports its memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "facts.txt")
        path.write_text("".join(" ".join(str(int(cell)) for cell in row) + "\n" for row in _rows(facts)))
        start = time.perf_counter()
        command = ["time", "-f", "%M", "timeout", str(time_limit), program.resolve(), "-a", path]
        process = subprocess.run(command, capture_output=True, text=True)
        seconds = min(time.perf_counter() - start, time_limit)
    done = "OPTIMAL SOLUTION FOUND" in process.stdout
    if not done and process.returncode != 124:
        raise RuntimeError(f"bcause failed: {process.stdout[-200:]!r} {process.stderr!r}")
    loss = min((int(weight) / 1000 for weight in re.findall(r"Weight: (\d+)\n", process.stdout)), default=math.inf)
    peak = int(process.stderr.split()[-1]) / 1024
    return {"seconds": seconds, "done": done, "bounds": {"loss": [loss if done else 0, loss]}, "mb": peak}


def _sides(statement, names):
    """Rules that force the statement to be true, and false."""
    x, y = (names.index(name) for name in statement.names()[:2])
    low, high = sorted((x, y))
    atoms = {Edge: f"edge({x},{y})", Ancestor: f"ancestor({x},{y},0)", Confounded: f"conf({low},{high})"}
    if atom := atoms.get(type(statement)):
        return f"{atom}.", f":- {atom}."
    given = mask_of(statement.given, names)
    rest = f"{given},0,{2 ** len(names) - 1 - given - 2**x - 2**y}"
    links = [f"th({x},{y},{rest})", f"th({y},{x},{rest})", f"hh({low},{high},{rest})", f"tt({low},{high},{rest})"]
    return " ".join(f":- {link}." for link in links), f":- {', '.join(f'not {link}' for link in links)}."


def _least_loss(files, program, time_limit):
    """Bounds on the least loss, in thousandths of a nat."""
    control, costs = clingo.Control(["--warn=none"]), [math.inf]
    for path in files:
        control.load(str(path))
    control.add(program)
    control.ground([("base", [])])
    with control.solve(on_model=lambda model: costs.append(sum(model.cost)), async_=True) as handle:
        finished = handle.wait(time_limit)
        handle.cancel()
    return costs[-1] if finished else 0, costs[-1]


def regime_tree(bench, file, facts):
    """A file with the part of sigmasep's computation tree that these regimes need, which spares it all the others."""
    control = clingo.Control(["--warn=none", f"--const=nrnodes={len(facts.variables)}"])
    control.load(str(file))
    control.ground([("base", [])])
    regimes, place = set(facts.do.tolist()), {"intervene": 3, "marginalize": 1, "condition": 3}
    atoms = (atom.symbol for atom in control.symbolic_atoms)
    kept = (each for each in atoms if each.name not in place or each.arguments[place[each.name]].number in regimes)
    path = bench.state / f"tree-{len(facts.variables)}-{sum(regimes)}.lp"
    path.write_text("".join(f"{each}.\n" for each in kept))
    return path


def asp_confidence(files, facts, statement, forbidden, time_limit):
    """One confidence from the jci or sigmasep encoding, grounded and solved afresh for each side."""
    names, everything = facts.variables, 2 ** len(facts.variables) - 1
    lines = [f"#const nrnodes={len(names)}.", *(f"inode({names.index(name)})." for name in facts.context)]
    lines += [_sides(edge, names)[1] for edge in forbidden]
    for independent, weight, x, y, given, do in _rows(facts):
        rest = everything - given - 2**x - 2**y
        lines.append(f"{'indep' if independent else 'dep'}({min(x, y)},{max(x, y)},{given},{do},{rest},{weight}).")
    start = time.process_time()
    true, false = (_least_loss(files, "\n".join([*lines, side]), time_limit) for side in _sides(statement, names))
    low, high = (false[0] - true[1]) / 1000, (false[1] - true[0]) / 1000
    return {"seconds": time.process_time() - start, "done": low == high, "bounds": {str(statement): [low, high]}}


def asp_confidences(bench, label, files, facts, statements, forbidden=()):
    """All confidences, or a seeded random sample of `bench.sample` of them with the time extrapolated to all."""
    asked = random.Random(f"{bench.seed} {label}").sample(statements, len(statements))[: bench.sample or None]
    results = [
        bench.measure(f"{label}, {each}", asp_confidence, files, facts, each, forbidden, bench.peer_limit, peer=True)
        for each in asked
    ]
    return {
        "seconds": sum(result["seconds"] for result in results) * len(statements) / len(asked),
        "done": all(result["done"] for result in results),
        "extrapolated": len(asked) < len(statements),
        "bounds": {name: bounds for result in results for name, bounds in result["bounds"].items()},
    }
