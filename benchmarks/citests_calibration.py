"""Level and power of each test: the share of simulated samples rejected at 0.05.

python benchmarks/citests_calibration.py scenarios   each named test, and the default against contexts
python benchmarks/citests_calibration.py kinds       the default on the tables of citests_kinds.py, by their length
python benchmarks/citests_calibration.py edges --samples 20   what `discover` proves on those tables
python benchmarks/citests_calibration.py power       the default beside `gaussian`, where that is the best test

Every scenario tests X against Y given all its other columns. `effect` is 0 under the null.
"""

import argparse
import re
from functools import partial

import numpy as np
import pandas as pd
from citests_kinds import KINDS, contexts_of, several
from scipy.special import expit

from dsep_engine import Engine, run_tests
from dsep_engine.citests import Study, dispatch
from dsep_engine.citests.table import Requests
from dsep_engine.values.options import DataOptions, TestOptions
from dsep_engine.values.sets import mask_of

NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "t2": lambda rng, n: rng.standard_t(2, n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "lognormal": lambda rng, n: rng.lognormal(size=n) / 2.16,
}


def pair(rng, effect, n=500, noise="normal", strata=0, missing=0.0, curve=None, warp=None):
    draw = NOISE[noise]
    z, w, shared = draw(rng, n), draw(rng, n), draw(rng, n)
    level = rng.integers(max(strata, 1), size=n)
    trend = curve(z) if curve else z * (1 + level)
    x = trend + w + shared * (1 + level)
    y = trend - w + level + draw(rng, n) + effect * (shared**2 if curve else shared)
    columns = {"X": x, "Y": y, "Z": z, "W": w}
    columns = {name: np.where(rng.random(n) < missing, np.nan, warp(v) if warp else v) for name, v in columns.items()}
    return columns | ({"C": level} if strata else {}), ["C"] if strata else []


def shift(rng, effect, sizes=(300, 300), noise="normal", change="mean", missing=0.0, strata=0):
    level = np.repeat(np.arange(len(sizes)), sizes)
    n, changed = len(level), effect * (level == len(sizes) - 1)
    z, w, own = NOISE[noise](rng, n) + level % 2, NOISE[noise](rng, n), NOISE[noise](rng, n)
    other = rng.integers(max(strata, 1), size=n)
    x = z * (1 + other) + w + own + changed * {"mean": 1, "slope": w, "variance": own}[change]
    columns = {"X": np.where(rng.random(n) < missing, np.nan, x), "Y": level, "Z": z, "W": w}
    return columns | ({"C": other} if strata else {}), ["Y", "C"][: 1 + bool(strata)]


def dose(rng, effect, n=600):
    y = rng.uniform(-2, 2, n)
    z = y + rng.normal(size=n)
    return {"X": z + rng.normal(size=n) + effect * y**2, "Y": y, "Z": z}, ["Y"]


def drift(rng, effect, n=600):
    time, x = np.linspace(0, 1, n), rng.normal(size=n)
    wave = 2 * np.sin(9 * time)
    return {"X": x + wave, "Y": rng.normal(size=n) + wave + time + effect * x, "time": time}, ["time"]


def ridges(rng, effect, n=1000):
    z, (a, b) = rng.normal(size=(3, n)), rng.normal(size=(2, n))
    u = z.sum(axis=0) / 3**0.5
    return {"X": u**2 + a / 2, "Y": np.cos(2 * u) + b / 2 + effect * a**2} | {f"Z{i}": v for i, v in enumerate(z)}, []


def counts(rng, effect, n=1000, given=2, missing=0.0):
    z = rng.integers(3, size=(given, n))
    x = (z[0] + rng.choice(3, n, p=[0.5, 0.3, 0.2])) % 3
    y = np.where(rng.random(n) < effect, x, (z.sum(axis=0) + rng.choice(3, n, p=[0.5, 0.3, 0.2])) % 3)
    return {"X": np.where(rng.random(n) < missing, np.nan, x), "Y": y} | {f"Z{i}": v for i, v in enumerate(z)}, []


def mixed(rng, effect, n=500, other="continuous"):
    z = rng.normal(size=n)
    x = (np.outer([-1, 0, 1], z) + rng.gumbel(size=(3, n))).argmax(axis=0)
    push = z + effect * (x == 1)
    y = push + rng.normal(size=n) if other == "continuous" else rng.random(n) < expit(push)
    return {"X": x, "Y": y * 1.0, "Z": z}, ["Y"] if other == "context" else []


# title, test, model, its options, the effect for power
SCENARIOS = [
    ("500 rows", "gaussian", pair, {}, 0.15),
    ("12 rows", "gaussian", pair, {"n": 12}, 1),
    ("20% missing", "gaussian", pair, {"missing": 0.2}, 0.2),
    ("lognormal margins", "rank", pair, {"warp": np.exp}, 0.15),
    ("t3 noise", "auto", pair, {"noise": "t3"}, 0.15),
    ("4 strata, 10% missing", "auto", pair, {"strata": 4, "missing": 0.1}, 0.2),
    ("4 strata of 12 rows", "auto", pair, {"strata": 4, "n": 48}, 0.6),
    ("given a drift in time", "auto", drift, {}, 0.15),
    ("context changes the mean", "auto", shift, {}, 0.3),
    ("context changes the mean", "gaussian", shift, {}, 0.3),
    ("context changes a slope", "auto", shift, {"change": "slope"}, 0.3),
    ("context changes a slope", "gaussian", shift, {"change": "slope"}, 0.3),
    ("context changes the variance", "auto", shift, {"change": "variance"}, 0.3),
    ("context changes the variance", "gaussian", shift, {"change": "variance"}, 0.3),
    ("context, t3 noise", "auto", shift, {"noise": "t3"}, 0.3),
    ("context, Cauchy noise", "auto", shift, {"noise": "Cauchy"}, 2),
    ("context, t2 noise", "auto", shift, {"noise": "t2"}, 0.5),
    ("context, lognormal noise", "auto", shift, {"noise": "lognormal"}, 0.2),
    ("context, 12 + 300 rows", "auto", shift, {"sizes": (300, 12)}, 1),
    ("context, 12 + 300 rows, t3", "auto", shift, {"sizes": (300, 12), "noise": "t3"}, 1),
    ("context, 12 + 300 rows, lognormal", "auto", shift, {"sizes": (300, 12), "noise": "lognormal"}, 1),
    ("context, 12 + 12 rows", "auto", shift, {"sizes": (12, 12)}, 1.5),
    ("context, 12 + 12 rows, t3", "auto", shift, {"sizes": (12, 12), "noise": "t3"}, 1.5),
    ("context of 20 levels, 12 rows each, t3", "auto", shift, {"sizes": (12,) * 20, "noise": "t3"}, 2),
    ("context, 3 strata, 20% missing", "auto", shift, {"strata": 3, "missing": 0.2}, 0.4),
    ("continuous context, U-shaped effect", "auto", dose, {}, 0.15),
    ("3 levels, 9 strata, 10% missing", "g2", counts, {"missing": 0.1}, 0.1),
    ("3 levels, 27 strata, 1,200 rows", "g2", counts, {"given": 3, "n": 1200}, 0.1),
    ("3 levels, 27 strata, 2,500 rows", "g2", counts, {"given": 3, "n": 2500}, 0.1),
    ("categorical and continuous", "mixed", mixed, {}, 0.3),
    ("two categoricals given a continuous", "mixed", mixed, {"other": "binary"}, 0.6),
    ("a categorical and a context", "auto", mixed, {"other": "context"}, 0.6),
    ("curved, 150 rows", "kernel", pair, {"n": 150, "curve": np.tanh}, 0.6),
    ("curved, 2,000 rows", "kernel", pair, {"n": 2000, "curve": np.square}, 0.15),
    ("both sides curved in 3 given, 1,000 rows", "kernel", ridges, {}, 0.4),
    ("context changes the variance", "kernel", shift, {"change": "variance"}, 0.5),
]


def log_p_of(data, test="auto", contexts=()):
    """Of X against Y given the columns whose names are capitals, and any time, with the table read as it comes."""
    timed = "time" in data
    options = DataOptions(context=[name for name in contexts if name != "time"], time="time" if timed else None)
    dataset = Study.of(pd.DataFrame(data), options, TestOptions(test=test)).data
    names = dataset.variables
    given = mask_of([name for name in names if name == "time" or name[0] in "CWZ"], names)
    request = Requests(np.array([names.index("X")]), np.array([names.index("Y")]), np.array([given], np.uint64))
    return dispatch.run(dispatch.table_for(dataset, test), request, test, 1, bool)["log_p"][0]


def rejected(log_ps):
    """The share of rejections among the samples that could be tested."""
    tested = np.array(log_ps)[~np.isnan(log_ps)]
    return f"{(tested < np.log(0.05)).mean():.3f}" if len(tested) else "no fact"


def scenarios(arguments):
    print("| Test | Scenario | Level | Effect | Power |\n|---|---|---|---|---|")
    for title, test, model, options, effect in SCENARIOS:
        if re.search(arguments.only, f"{test} | {title}"):
            shares = []
            for size in (0, effect):
                rng = np.random.default_rng([arguments.seed, *title.encode()])
                samples = (model(rng, size, **options) for _ in range(arguments.samples[0]))
                shares.append(rejected([log_p_of(data, test, contexts) for data, contexts in samples]))
            print(f"| {test} | {title} | {shares[0]} | {effect} | {shares[1]} |", flush=True)


def each_kind(arguments):
    for title, model in KINDS.items():
        if re.search(arguments.only, title):
            yield title, partial(model, np.random.default_rng([arguments.seed, *title.encode()]))


def kinds(arguments):
    print(f"| Kind of table | {' | '.join(f'{n:,} rows' for n in arguments.rows)} | Power |")
    print("|---" * (len(arguments.rows) + 2) + "|")
    first, counts = arguments.rows[0], np.broadcast_to(arguments.samples, len(arguments.rows))
    runs = [(0, n, count) for n, count in zip(arguments.rows, counts, strict=True)]
    for title, draw in each_kind(arguments):
        test = partial(log_p_of, contexts=contexts_of(title))
        shares = [
            rejected([test(draw(effect, n)) for _ in range(count)])
            for effect, n, count in [*runs, (3 / first**0.5, first, counts[0] // 5)]
        ]
        print(f"| {title} | {' | '.join(shares)} |", flush=True)


def edges(arguments):
    """Each cell counts the samples with a false proved edge, and then those with every true one."""
    print(f"| Kind of table | {' | '.join(f'{n:,} rows' for n in arguments.rows)} |")
    print("|---" * (len(arguments.rows) + 1) + "|")
    for title, draw in each_kind(arguments):
        cells = []
        for n in arguments.rows:
            false = found = 0
            for _ in range(arguments.samples[0]):
                data = draw(0, n)
                pag = Engine(run_tests(pd.DataFrame(data), context=contexts_of(title))).discover().pag
                proved = {frozenset((edge.x, edge.y)) for edge in pag.edges if "id" not in (edge.x, edge.y)}
                true = {frozenset((cause, side)) for cause in data if cause[0] in "CZ" for side in "XY"}
                false, found = false + bool(proved - true), found + (proved >= true)
            cells.append(f"{false} / {found}")
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


def power(arguments):
    print("| Rows | auto | gaussian |\n|---|---|---|")
    for n in arguments.rows:
        rng = np.random.default_rng([arguments.seed, n])
        samples = [several(rng, 2.5 / n**0.5, n) for _ in range(arguments.samples[0])]
        shares = [rejected([log_p_of(data, test) for data in samples]) for test in ("auto", "gaussian")]
        print(f"| {n:,} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (scenarios, kinds, edges, power)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--samples", type=int, nargs="+", default=[1000], help="one number, or one for each of --rows")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--only", default="", help="the titles that match this pattern")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
