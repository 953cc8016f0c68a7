"""Hold every back end to brute force on many random problems. Needs the `test` extra."""

import argparse
import sys
from functools import cache
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from backends import QuickGraphs, check_random_problem

from dsep_engine.values.classes import GRAPH_CLASSES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--first", type=int, default=1000, help="the first seed")
parser.add_argument("--count", type=int, default=10_000)
options = parser.parse_args()
listing = cache(QuickGraphs)
for seed in range(options.first, options.first + options.count):
    skip = () if seed % 7 == 0 else ("walks", "lazy walks")  # forcing clingo off its usual path is slow
    if seed % 11 == 0:
        check_random_problem(seed, tuple("abcd"), list(GRAPH_CLASSES)[seed % 2], listing=listing, skip=skip)
    else:
        check_random_problem(seed, tuple("abc"), list(GRAPH_CLASSES)[seed % 4], interventions=seed % 3 == 0, skip=skip)
    if seed % 500 == 0:
        print(f"seed {seed}", file=sys.stderr)
print(f"{options.count:,} problems: every back end agrees with brute force.")
