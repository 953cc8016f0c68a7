"""Does the first suggestion settle an open set more often than a random experiment does?

    python benchmarks/suggest_settles.py --facts perfect --cases 100

Each case is a simulated task with one of its open sets, drawn at random. An experiment is answered without error
from the true graph, its results join the assumptions, and a fresh engine judges the set.
"""

import argparse
import random
import time
from collections.abc import Iterator, Sequence
from itertools import combinations, count, permutations

import numpy as np

import dsep_engine as dsep
from dsep_engine import solvers
from dsep_engine.simulate import adaptation_task
from dsep_engine.values.statements import Ancestor, Confounded, Edge, Separated, Statement

DRAWS = 3  # random experiments of each kind for each case
MENUS = {"any": ("test", "knowledge", "domain"), "test": ("test",), "knowledge": ("knowledge",), "domain": ("domain",)}


def separations(names: Sequence[str]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    for x, y in combinations(names, 2):
        others = [name for name in names if name not in (x, y)]
        yield from ((x, y, given) for size in range(len(others) + 1) for given in combinations(others, size))


def in_domain(facts: dsep.Facts, variable: str) -> list[Statement]:
    system = [name for name in facts.variables if name not in facts.context]
    return [Separated.pair(x, y, (*given, *facts.context), [variable]) for x, y, given in separations(system)]


def experiments(facts: dsep.Facts) -> dict[str, list[list[Statement]]]:
    """By kind, each experiment as the statements that it decides. None is ruled out by JCI or is the query."""
    system = [name for name in facts.variables if name not in facts.context]
    run = {(frozenset((fact.x, fact.y)), frozenset(fact.given)) for fact in facts}
    tests: list[Statement] = [
        Separated.pair(x, y, given)
        for x, y, given in separations(facts.variables)
        if (frozenset((x, y)), frozenset(given)) not in run
        and ("Y" not in (x, y, *given) or "C1" in given)
        and {x, y} & set(system)
    ]
    relations = [kind(x, y) for x, y in permutations(facts.variables, 2) if y in system for kind in (Edge, Ancestor)]
    relations += [Confounded(x, y) for x, y in combinations(system, 2)]
    return {
        "test": [[test] for test in tests],
        "knowledge": [[relation] for relation in relations if relation.names() != ("C1", "Y")],
        "domain": [in_domain(facts, name) for name in system],
    }


def follow(facts: dsep.Facts, graph: dsep.Graph, query: Statement, asked: list[Statement]) -> tuple[bool, bool]:
    """Whether the query is settled, and whether it is settled rightly."""
    results = [statement if graph.holds(statement) else ~statement for statement in asked]
    verdict = dsep.Engine(facts, target="Y", assume=results, exact=False, jobs=1).query(query).verdict
    return verdict in ("proved", "refuted"), verdict == ("proved" if graph.holds(query) else "refuted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", choices=["perfect", "data"], default="perfect")
    parser.add_argument("--max-given", type=int, help="leave the tests with larger sets unrun")
    parser.add_argument("--variables", type=int, default=3, help="system variables, beside two contexts")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000, help="the first task's")
    options = parser.parse_args()
    solvers.warm_up()
    scores: dict[str, list[list[float]]] = {catalogue: [] for catalogue in MENUS}
    seconds, estimates = [], []
    for seed in count(options.seed):
        task, rng = adaptation_task(options.variables, seed=seed), random.Random(seed)
        setting = {"context": task.context, "target": "Y", "shift": "C1", "max_given": options.max_given}
        perfect = options.facts == "perfect"
        facts = dsep.perfect_facts(task.graph, **setting) if perfect else dsep.run_tests(task.data, **setting)
        engine = dsep.Engine(facts, target="Y", exact=False, jobs=1)
        if not (undecided := [answer for answer in engine.separating_sets() if answer.verdict == "open"]):
            continue
        query = rng.choice(undecided)
        start = time.process_time()
        ranked = list(engine.suggest(given=query.given, top=1))
        seconds.append(time.process_time() - start)
        estimates.append(ranked[0].share if ranked else 0.0)
        chance = {
            kind: np.mean([follow(facts, task.graph, query.statement, e) for e in rng.choices(listed, k=DRAWS)], axis=0)
            for kind, listed in experiments(facts).items()
            if listed
        }
        for catalogue, kinds in MENUS.items():
            if offered := [chance[kind] for kind in kinds if kind in chance]:
                first, result = next((step for step in ranked if step.kind in kinds), None), (False, False)
                if first is not None:
                    asked = in_domain(facts, first.variable) if first.variable else [first.statement]
                    result = follow(facts, task.graph, query.statement, asked)
                scores[catalogue].append([*result, *np.mean(offered, axis=0)])
        if len(seconds) == options.cases:
            break
    print("| Kind | Cases | First suggestion settles (rightly) | Random settles (rightly) | Margin, points |")
    print("|---|---|---|---|---|")
    for catalogue, rows in scores.items():
        if rows:
            first, first_right, other, other_right = np.array(rows).T
            gain = 100 * (first - other)
            print(
                f"| {catalogue} | {len(rows)} | {first.mean():.0%} ({first_right.mean():.0%}) "
                f"| {other.mean():.0%} ({other_right.mean():.0%}) "
                f"| {gain.mean():.0f} ± {1.96 * gain.std(ddof=1) / len(gain) ** 0.5:.0f} |"
            )
    print(f"Mean estimate for the first: {np.mean(estimates):.0%}. Median CPU time: {np.median(seconds):.2f} s.")


if __name__ == "__main__":
    main()
