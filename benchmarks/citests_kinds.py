"""Kinds of table that people really have. In each, X and Y are independent given the other columns if `effect` is 0.

Every model returns its columns. Z causes both X and Y, unless a title says otherwise, and a column named in lower case
is no part of the test. `effect` is roughly the partial correlation.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit


def noises(draw, effect):
    a, b = draw(), draw()
    return a, b + effect * a


def fork(rng, effect, n, curve=lambda z: z, other=None, draw=None, noise=1.0):
    draw = draw or (lambda rng, n: rng.normal(size=n))
    z, (a, b) = draw(rng, n), noises(lambda: noise * draw(rng, n), effect)
    return {"X": curve(z) + a, "Y": (other or curve)(z) + b, "Z": z}


def several(rng, effect, n, link=lambda z: z.sum(axis=0), count=3, draw=None, warp=lambda v: v, noise=1.0):
    draw = draw or (lambda rng, n: rng.normal(size=n))
    z, (a, b) = np.array([draw(rng, n) for _ in range(count)]), noises(lambda: noise * draw(rng, n), effect)
    return {name: warp(v) for name, v in {"X": link(z) + a, "Y": link(z) + b, **named(z)}.items()}


def named(given):
    return {f"Z{place}": values for place, values in enumerate(given)}


def spread(rng, effect, n):
    z, (a, b) = rng.normal(size=(2, n)), noises(lambda: rng.normal(size=n), effect)
    scale = np.exp(z.sum(axis=0) / 2)
    return {"X": z[0] + scale * a, "Y": z[1] + scale * b, **named(z)}


def wild(rng, effect, n, share=0.0, size=40):
    data = fork(rng, effect, n)
    for values in data.values():
        values[rng.choice(n, max(round(share * n), 1))] = size * rng.uniform(1, 1.5)
    return data


def coded(rng, effect, n, code=-999):
    return {name: np.where(rng.random(n) < 0.05, code, v) for name, v in fork(rng, effect, n).items()}


def items(rng, effect, n, points=5, count=1):
    def item(latent):
        return np.digitize(latent / latent.std(), np.linspace(-1.3, 1.3, points - 1)) + 1

    z, (a, b) = np.array([item(rng.normal(size=n)) for _ in range(count)]), noises(lambda: rng.normal(size=n), effect)
    push = (z - z.mean()).sum(axis=0) * 3.5 / points
    return {"X": item(push + a), "Y": item(push + b), **named(z)}


def codes(rng, effect, n, count=6):
    z, means = rng.integers(count, size=n), 2 * rng.normal(size=count)
    a, b = noises(lambda: rng.normal(size=n), effect)
    return {"X": means[z] + a, "Y": means[z] + b, "Z": z + 1}


def zeros(rng, effect, n, count=1, share=0.4):
    z = rng.poisson(10, (count, n)) * (rng.random((count, n)) < share)
    rate = 0.1 + z.sum(axis=0)
    x = rng.poisson(rate)
    return {"X": x, "Y": rng.poisson(np.maximum(rate + effect * (x - rate), 0)), **named(z)}


def rates(rng, effect, n):
    z = rng.normal(size=(2, n))
    rate = np.exp(0.7 * z.sum(axis=0) - 1)
    x = rng.poisson(rate)
    return {"X": x, "Y": rng.poisson(np.maximum(rate + effect * (x - rate), 0)), **named(z)}


def binary(rng, effect, n, offset=0):
    z = rng.normal(size=(3, n))
    x = rng.random(n) < expit(z.sum(axis=0) + offset)
    return {"X": x, "Y": rng.random(n) < expit(z.sum(axis=0) + offset + 5 * effect * x), **named(z)}


def dependent(rng, effect, n, draw, given=False, labels=None):
    if given:
        return fork(rng, effect, n, draw=draw) | (labels(n) if labels else {})
    return dict(zip("XY", noises(lambda: draw(rng, n), effect), strict=True)) | (labels(n) if labels else {})


def series(memory):
    return lambda rng, n: lfilter([1], [1, -memory], rng.normal(size=n + 200))[200:]


def units(labels, own=0.5):
    return lambda rng, n: rng.normal(size=n)[labels(n)] + own * rng.normal(size=n)


def tens(n):
    return np.arange(n) // 10


def uneven(n):
    return np.repeat(np.arange(n), np.random.default_rng(0).integers(1, 16, n))[:n]


def shuffled(n):
    return np.random.default_rng(0).permutation(uneven(n))


def waves(n):
    return np.arange(n) % (n // 5)


def copies(rng, effect, n, model=fork, resampled=False):
    rows = rng.integers(n // 3, size=n) if resampled else np.tile(np.arange(n // 4), 4)
    return {name: values[rows] for name, values in model(rng, effect, rows.max() + 1).items()}


def in_order(rng, effect, n, by):
    data = fork(rng, effect, n)
    return {name: values[np.argsort(data[by])] for name, values in data.items()}


def out_of_order(rng, effect, n, draw, stamps):
    data, order = dependent(rng, effect, n, draw) | stamps(n), rng.permutation(n)
    return {name: values[order] for name, values in data.items()}


def days(n):
    return {"date": np.datetime64("1970-01-01") + np.arange(n)}


def by_region(rng, effect, n):
    """A survey in which each of four regions comes back in several runs."""
    z, (a, b) = np.repeat(rng.permutation(20) % 4, n // 20), noises(lambda: rng.normal(size=n), effect)
    return {"X": z / 2 + a, "Y": z % 2 + b, "Z": np.array([*"NESW"])[z]}


def coarse(rng, effect, n, draw):
    return {name: np.digitize(v / v.std(), [-0.5, 0.5]) for name, v in dependent(rng, effect, n, draw).items()}


def moved(rng, effect, n, outcome, count=2):
    """Y is the domain, which moves the causes of X."""
    domain = np.arange(n) * count // n
    z = rng.normal(size=(2, n)) + np.linspace(-0.6, 0.6, count)[domain]
    return {"X": outcome(rng, z, 2 * effect * (domain >= count / 2)), "Y": domain, **named(z)}


def slopes(rng, effect, n, count=20):
    """Both sides follow Z with a slope that differs between the domains C."""
    domain, z = rng.integers(count, size=n), rng.normal(size=n)
    (a, b), trend = noises(lambda: rng.normal(size=n), effect), rng.normal(size=count)[domain] * z
    return {"X": trend + a, "Y": trend + b, "Z": z, "C": domain}


def curved(rng, z, push):
    return z[0] ** 2 + np.tanh(2 * z[1]) + push + rng.normal(size=len(push))


def counted(rng, z, push):
    return rng.poisson(np.exp(0.5 * z.sum(axis=0) + push))


def chosen(rng, z, push):
    return rng.random(len(push)) < expit(z.sum(axis=0) + 2 * push)


def rated(rng, z, push):
    return np.digitize(z.sum(axis=0) + push + rng.normal(size=len(push)), [-2, -0.7, 0.7, 2])


def contexts_of(title):
    return ["Y"] if title.startswith("against") else ["C"] if "domains" in title else []


def kind(model, /, **options):
    return lambda rng, effect, n: model(rng, effect, n, **options)


def cauchy(rng, n):
    return rng.standard_cauchy(n)


KINDS = {
    "linear Gaussian": fork,
    "missing-value codes": coded,
    "one wild cell a column": wild,
    "1% wild cells": kind(wild, share=0.01),
    "Cauchy noise": kind(several, count=2, draw=cauchy),
    "lognormal noise": kind(several, count=2, draw=lambda rng, n: rng.lognormal(size=n)),
    "lognormal margins": kind(several, warp=lambda v: np.exp(0.7 * v)),
    "unequal spread": spread,
    "five-point items": items,
    "five-point items, 3 given": kind(items, count=3),
    "seven-point items, 2 given": kind(items, points=7, count=2),
    "6 categories as numbers": codes,
    "25 categories as numbers": kind(codes, count=25),
    "curved: squares": kind(fork, curve=np.square, noise=0.3),
    "curved: waves": kind(fork, curve=lambda z: np.sin(3 * z), noise=0.5),
    "curved: a step and a kink": kind(fork, curve=np.sign, other=lambda z: np.abs(z - 0.5), noise=0.5),
    "curved: a staircase": kind(fork, curve=lambda z: np.floor(2 * z), noise=0.3),
    "curved: steep, hardly any noise": kind(fork, curve=lambda z: np.tanh(5 * z), noise=0.02),
    "curved: a product": kind(several, link=lambda z: z[0] * z[1] + z[2]),
    "curved: a sum that levels off": kind(several, link=lambda z: 2 * np.tanh(z.sum(axis=0)), noise=0.5),
    "counts with many zeros": zeros,
    "counts with many zeros, 2 given": kind(zeros, count=2, share=0.15),
    "counts with a log link": rates,
    "binary, 3 numbers given": binary,
    "rare binary, 3 numbers given": kind(binary, offset=-3.5),
    "series, AR(0.5)": kind(dependent, draw=series(0.5)),
    "series, AR(0.9)": kind(dependent, draw=series(0.9)),
    "series, AR(0.9), 1 given": kind(dependent, draw=series(0.9), given=True),
    "series, random walks": kind(dependent, draw=series(1)),
    "series, summed twice": kind(dependent, draw=lambda rng, n: series(1)(rng, n).cumsum()),
    "series, shuffled, with dates": kind(out_of_order, draw=series(0.9), stamps=days),
    "series of 3 levels": kind(coarse, draw=series(0.9)),
    "units of 10 with an id": kind(dependent, draw=units(tens), labels=lambda n: {"id": tens(n)}),
    "units of 10, 1 given, no id": kind(dependent, draw=units(tens), given=True),
    "uneven units, shuffled, with an id": kind(dependent, draw=units(shuffled), labels=lambda n: {"id": shuffled(n)}),
    "uneven units, no id": kind(dependent, draw=units(uneven)),
    "units in 5 waves, no id": kind(dependent, draw=units(waves)),
    "copies, 4 of each row": copies,
    "copies, resampled": kind(copies, resampled=True),
    "copies of five-point items": kind(copies, model=items),
    "sorted by a side": kind(in_order, by="X"),
    "in runs by region": by_region,
    "slopes that differ in 20 domains": slopes,
    "against a domain: curved": kind(moved, outcome=curved),
    "against a domain: counts": kind(moved, outcome=counted),
    "against a domain: binary": kind(moved, outcome=chosen),
    "against a domain: five-point item": kind(moved, outcome=rated),
    "against 10 domains: counts": kind(moved, outcome=counted, count=10),
}
