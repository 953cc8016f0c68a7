"""Errors of TransferRegressor and TransferClassifier under default settings, as Markdown tables.

simulated, tunnel  squared error over that of the same model fitted on the target's hidden labels
tables             squared error (for classes the Brier score) over that of the same model on all features
classes            the share of wrong classes, beside skada's corrections; needs skada
labels             ten target labels, beside ignoring them and fitting on them alone
kinds              how often the kind of shift that is named is the true one
speed              seconds and memory of `dsep predict`
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import prediction_tasks as tasks
from harness import table
from sklearn.base import clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dsep_engine as dsep
from dsep_engine.prediction.base import boosted_model
from dsep_engine.prediction.proofs import questions
from dsep_engine.simulate import adaptation_task, simulate


def told(roles, seed, **options):
    return tasks.moved_means(seed, **options)[0], tasks.ROLES | roles


SIMULATED = {
    "means, 1 noise SD": partial(tasks.moved_means, strength=1),
    "means, 3 noise SD": partial(tasks.moved_means, strength=3),
    "means, 1 SD, on the outcome too": partial(tasks.moved_means, strength=1, on_outcome=True),
    "means, 3 SD, on the outcome too": partial(tasks.moved_means, strength=3, on_outcome=True),
    "no confounders, 1 SD": partial(tasks.moved_means, strength=1, confounding=0),
    "no confounders, 3 SD": partial(tasks.moved_means, strength=3, confounding=0),
    "means, 3 SD, uniform noise": partial(tasks.moved_means, strength=3, noise="uniform"),
    "means, 3 SD, 100 rows": partial(tasks.moved_means, strength=3, rows=100),
    "means, 3 SD, no reference named": partial(told, {"reference": None}, strength=3),
    "means, 1 SD, no doubt": partial(told, {"assume": ["not site_new -> y"]}, strength=1),
    "means, 3 SD, no doubt": partial(told, {"assume": ["not site_new -> y"]}, strength=3),
    "variances": partial(tasks.changed_mechanisms, kind="noise"),
    "slopes": partial(tasks.changed_mechanisms, kind="slopes"),
    "curved effects, 1.5 SD": partial(tasks.moved_means, strength=1.5, family="nonlinear"),
}


class Trial:
    def __init__(self, data, roles, boosted=False):
        self.roles = {key: roles[key] for key in ("domain", "target_domain", "reference", "assume") if key in roles}
        self.X, self.y = data.drop(columns=roles["target"]), data[roles["target"]].to_numpy()
        self.new = (data[roles["domain"]] == roles["target_domain"]).to_numpy()
        self.coded = pd.get_dummies(self.X.drop(columns=roles["domain"]), dtype=float).to_numpy(float)
        self.classes = "categorical" in roles
        self.base = boosted_model(self.classes) if boosted else None
        linear = LogisticRegression() if self.classes else Ridge()
        self.model = self.base if boosted else make_pipeline(SimpleImputer(), StandardScaler(), linear)

    def predicted(self, model, X):
        return model.predict_proba(X) if is_classifier(model) else model.predict(X)

    def plain(self, rows, model=None):
        return self.predicted(
            clone(self.model if model is None else model).fit(self.coded[rows], self.y[rows]), self.coded[self.new]
        )

    def ours(self, labelled=()):
        y = np.where(self.new, np.nan, self.y)
        y[list(labelled)] = self.y[list(labelled)]
        kind = dsep.TransferClassifier if self.classes else dsep.TransferRegressor
        self.fitted = kind(self.base, **self.roles, time_limit=arguments.time_limit, jobs=1).fit(self.X, y)
        return self.predicted(self.fitted, self.X[self.new])

    def error(self, predicted, rows=slice(None)):
        truth = self.y[self.new, None] == np.unique(self.y) if self.classes else self.y[self.new]
        return np.mean((predicted - truth)[rows] ** 2)

    def trust(self, predicted):
        """The share of outcomes in their intervals, whether the error is in its range, and the width of both."""
        truth, expected = self.y[self.new], self.fitted.result_.expected
        if self.classes:
            covered = width = np.nan
            error = np.mean(self.fitted.classes_[predicted.argmax(axis=1)] != truth)
        else:
            (low, high), error = self.fitted.predict_interval(self.X[self.new]).T, self.error(predicted) ** 0.5
            covered, width = np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / (3.29 * error)
        return covered, expected.low <= error <= expected.high, width, expected.high / max(expected.low, 1e-9)


def geometric(ratios):
    return f"{np.exp(np.mean(np.log(ratios))):.2f}"


def measured(cases, boosted, oracle=True):
    for case in cases:
        trial = Trial(*case, boosted)
        plain, ours = trial.error(trial.plain(~trial.new)), trial.ours()
        unit = trial.error(trial.plain(trial.new)) if oracle else plain
        yield plain / unit, trial.error(ours) / unit, *trial.trust(ours), trial.error(ours) / plain


def summary(name, results):
    plain, ours, covered, in_range, widths, spans, ratios = np.array(results).T
    row = {"Tasks": name, "Count": len(ours), "All features": geometric(plain), "dsep": geometric(ours)}
    trust = {"In the 90% interval": f"{np.nanmean(covered):.0%}", "Width": geometric(widths[np.isfinite(widths)])}
    trust |= {"Error in its range": f"{in_range.mean():.0%}", "Span": f"{np.median(spans):.1f}"}
    return row | {"Worst ratio": f"{ratios.max():.2f}"} | trust


def seeds():
    return range(arguments.seed, arguments.seed + arguments.cases)


def wanted(names):
    return [name for name in names if not arguments.only or any(part in name for part in arguments.only)]


def simulated():
    return [summary(name, [*measured(map(SIMULATED[name], seeds()), arguments.boosted)]) for name in wanted(SIMULATED)]


def tunnel():
    rows = []
    for note, roles in (("", {}), (", no reference named", {"reference": None})):
        results = {}
        for name in tasks.TUNNELS:
            cases = ((data, usual | roles) for data, usual in tasks.tunnel(arguments.shared, name))
            results[name] = [*measured(cases, arguments.boosted)]
        results["all"] = np.vstack([*results.values()])
        rows += [summary(name + note, each) for name, each in results.items()]
    return rows


def kinds():
    rows = []
    for variables in (4, 9):
        right, verdicts = [], []
        for seed in seeds():
            task = simulate(variables, contexts=2, rows=500, strength=1.5, seed=seed)
            *features, y = task.graph.variables[:variables]
            model = dsep.TransferRegressor(context=task.context, shift="C1", jobs=1)
            result = model.fit(task.data.drop(columns=y), task.data[y].where(task.data["C1"] == 0)).result_
            asked = questions(y, "C1", features, task.context)
            right.append(task.graph.holds(asked["kinds", result.kind]))
            verdicts += [
                task.graph.holds(asked[topic, each.name]) == (each.verdict == "proved")
                for topic in ("kinds", "changes")
                for each in getattr(result, topic)
                if each.verdict in ("proved", "refuted")
            ]
        row = {"Variables": variables, "Kind right": f"{np.mean(right):.0%}"}
        rows.append(row | {"Verdicts": len(verdicts), "Right": f"{np.mean(verdicts):.0%}"})
    return rows


def tables():
    groups = tasks.real(arguments.shared)
    return [summary(name, [*measured(groups[name](), arguments.boosted, oracle=False)]) for name in wanted(groups)]


def labels():
    groups = {name: lambda name=name: map(SIMULATED[name], seeds()) for name in list(SIMULATED)[:4]}
    groups["classes, mixed"] = lambda: (tasks.classes(seed, tasks.CLASS_SHIFTS[seed % 4]) for seed in seeds())
    groups["classes, new odds"] = lambda: (tasks.classes(seed, "mechanism") for seed in seeds())
    real = tasks.real(arguments.shared)
    for name, (kind, title) in product(real, (("continuous", "numbers"), ("categorical", "classes"))):
        groups[f"{name} {title}"] = lambda name=name, kind=kind: (case for case in real[name]() if kind in case[1])
    rows = []
    for name in wanted(groups):
        errors = []
        for case in groups[name]():
            if (trial := Trial(*case)).new.sum() < 20:
                continue
            chosen = np.random.default_rng(arguments.seed).permutation(trial.new.sum())
            ten = np.flatnonzero(trial.new)[chosen[:10]]
            if not trial.classes:
                alone = trial.plain(ten, clone(trial.model).set_params(ridge=RidgeCV(np.geomspace(0.01, 100, 9))))
            elif len(set(trial.y[ten])) > 1:
                alone = trial.plain(ten)
            else:
                alone = np.tile(np.unique(trial.y) == trial.y[ten[0]], (len(chosen), 1)) * 1.0
            every = (trial.plain(~trial.new), alone, trial.ours(), trial.ours(ten), trial.plain(trial.new))
            errors.append([trial.error(predicted, chosen[10:]) for predicted in every])
        plain, *others = np.array(errors).T
        titles = ("On the ten alone", "dsep without them", "dsep with them", "On all labels")
        ratios = {title: geometric(each / plain) for title, each in zip(titles, others, strict=True)}
        rows.append({"Tasks": name, "Count": len(plain)} | ratios)
    return rows


def classes():
    import skada
    from skada.datasets import make_shifted_datasets

    def blobs(seed, shift):
        X, y, domain = make_shifted_datasets(60, 60, shift=shift, noise=0.3, random_state=seed)
        data = pd.DataFrame(X).add_prefix("X").assign(Y=y, site=np.where(domain > 0, "reference", "new"))
        return data, tasks.ROLES | {"categorical": ["Y"]}

    def weighted():
        return LogisticRegression().set_fit_request(sample_weight=True)

    peers = {
        "KLIEP": lambda: skada.KLIEPReweight(weighted(), gamma=[0.3], n_centers=50, random_state=0),
        "Discriminator": lambda: skada.DiscriminatorReweight(weighted()),
        "MMD target shift": lambda: skada.MMDTarSReweight(weighted(), gamma=0.5),
        "CORAL": lambda: skada.CORAL(LogisticRegression()),
        "Linear OT": lambda: skada.LinearOTMapping(LogisticRegression()),
    }
    groups = {kind: partial(tasks.classes, kind=kind, rows=400) for kind in tasks.CLASS_SHIFTS}
    groups |= {f"skada's {kind}": partial(blobs, shift=f"{kind}_shift") for kind in tasks.CLASS_SHIFTS[:3]}
    rows = {}
    for name in wanted(groups):
        errors = []
        for seed in seeds():
            trial = Trial(*groups[name](seed))
            hidden, domain, X = np.where(trial.new, -1, trial.y), np.where(trial.new, -2, 1), trial.coded
            found = {"None": trial.plain(~trial.new).argmax(axis=1)}
            for title, peer in peers.items():
                found[title] = peer().fit(X, hidden, sample_domain=domain).predict(X[trial.new])
            found["dsep"] = trial.ours().argmax(axis=1)
            errors.append({title: np.mean(each != trial.y[trial.new]) for title, each in found.items()})
        errors = pd.DataFrame(errors)
        errors.insert(len(peers) + 1, "Best for each task", errors.drop(columns="dsep").min(axis=1))
        rows[name] = errors.mean()
    rows["all"] = sum(rows.values()) / len(rows)
    return [{"Shift": name} | {title: f"{error:.1%}" for title, error in row.items()} for name, row in rows.items()]


def speed():
    rows = []
    for count, features in ((1000, 8), (100_000, 40)):
        task = adaptation_task(features + 1, rows=count // 3 + 1, seed=arguments.seed)
        data = task.data.assign(site=np.array(tasks.SITES)[task.data["C1"] + 2 * task.data["C2"]])
        with tempfile.TemporaryDirectory() as folder:
            data.drop(columns=["C1", "C2"]).to_csv(path := Path(folder, "data.csv"), index=False)
            command = [sys.executable, "-m", "dsep_engine", "predict", path, "--domain", "site", "--target", "Y"]
            command += ["-o", Path(folder, "predicted.csv"), *["--model", "boosted"] * arguments.boosted]
            times = []
            for _ in range(3 if count < 10_000 else 1):
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                times.append(time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        rows.append(
            {"Rows": f"{count:,}", "Features": features, "Seconds": f"{min(times):.1f}", "Peak MB": round(peak)}
        )
    return rows


if __name__ == "__main__":
    studies = {study.__name__: study for study in (simulated, tunnel, tables, classes, labels, kinds, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--shared", type=Path, help="the folder with data/")
    parser.add_argument("--only", nargs="+", help="parts of the names of the rows to run")
    parser.add_argument("--boosted", action="store_true", help="gradient boosting as the base model")
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--time-limit", type=float, default=120, help="0 leaves out the proofs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table(f"{arguments.study}:", studies[arguments.study]())
