"""Small models with a known shift, whose best error in the target domain can be worked out."""

import numpy as np
import pandas as pd

SITES = ["old", "other", "new"]


def chain(*, rows=600, seed=0, cause=0.0, outcome=0.0, effect=0.0, gain=1.0, noise=1.0, curve=np.positive, level=0.0):
    """a -> y -> b and y -> c, all with unit noise. Most keywords change a, y or b in the domain "new"."""
    rng, site = np.random.default_rng(seed), np.repeat(SITES, rows)
    new, draw = site == "new", lambda: rng.normal(size=3 * rows)
    a = draw() + cause * new + 0.7 * (site == "other")
    y = curve(a) + draw() + outcome * new + level
    b = np.where(new, gain, 1) * (y + np.where(new, noise, 1) * draw()) + effect * new
    return pd.DataFrame({"a": a, "b": b, "c": y + draw(), "site": site}), y, new


def classes(*, rows=500, seed=0, shares=(0.5, 0.5), move=0.0, scale=1.0):
    """The class causes three features. In the domain "new" it has these shares, and the first two are rescaled."""
    rng, new = np.random.default_rng(seed), np.repeat([False, True], rows)
    y = np.r_[rng.choice(len(shares), rows), rng.choice(len(shares), rows, p=shares)]
    x = np.array([[0, 0, 0], [1.6, 1.2, 1.0], [-0.5, 2.0, -1.0]])[y] + rng.normal(size=(2 * rows, 3))
    x[new, :2] = scale * x[new, :2] + move
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(site=np.where(new, "new", "old")), y, new


def hidden(y, new, labels=0):
    return np.where(new & (np.cumsum(new) > labels), np.nan, y)


def squared_error(predicted, truth):
    return float(np.mean((predicted - truth) ** 2))
