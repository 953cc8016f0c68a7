"""`dsep predict`, from files to files."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from shifts import chain, classes, hidden, squared_error
from sklearn.linear_model import LinearRegression

import dsep_engine as dsep
from dsep_engine.cli import main
from dsep_engine.simulate import adaptation_task

ROLES = ["--domain", "site", "--target", "y"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["predict", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def written(X, y, new=None):
    X.assign(y=y if new is None else hidden(y, new)).to_csv("data.csv", index=False)
    return "data.csv"


def test_the_file_for_a_number_and_the_statements_behind_it():
    X, y, new = chain(effect=3, rows=400)
    found = json.loads(run(written(X, y, new), *ROLES, "--reference", "old", "-o", "out.csv", "--json").stdout)
    table = pd.read_csv("out.csv")
    assert list(table) == ["row", "predicted y", "low", "high", "covered", "grounds"]
    assert table["row"].tolist() == (np.flatnonzero(new) + 1).tolist()
    assert squared_error(table["predicted y"], y[new]) < 0.4
    assert set(table["grounds"]) == {found["grounds"]}
    asked = [each for each in (*found["changes"], *found["kinds"], found["helps"]) if "statement" in each]
    study = dsep.run_tests("data.csv", domain="site", target="y", reference="old")
    answers = dsep.Engine(study, exact=False).query_all(each["statement"] for each in asked)
    assert [each["verdict"] for each in asked] == [answer.verdict for answer in answers]
    assert len(asked) == 10
    assert all(0 <= each["probability"] <= 1 for each in asked)


def test_the_file_for_classes():
    X, y, new = classes(shares=(0.85, 0.15))
    X.assign(y=np.where(new, None, np.array(["no", "yes"])[y])).to_csv("data.csv", index=False)
    run("data.csv", *ROLES, "-o", "out.csv", "--time-limit", "0")
    table = pd.read_csv("out.csv")
    assert list(table) == ["row", "predicted y", "probability no", "probability yes", "covered", "grounds"]
    assert (table["predicted y"] == np.where(table["probability yes"] > 0.5, "yes", "no")).all()
    assert table["probability yes"].mean() == pytest.approx(y[new].mean(), abs=0.05)


def test_a_set_is_reported_as_proved_only_on_the_problem_that_separate_solves():
    rng, site = np.random.default_rng(0), np.repeat([0, 1, 2], 400)
    cause = rng.normal(np.array([0, 1.5, 0.7])[site])
    y = cause + rng.normal(size=len(site))
    data = pd.DataFrame(rng.normal(size=(len(site), 2)), columns=[*"ab"]).assign(
        site=site, cause=cause, effect=rng.normal(y + 2 * site), sign=rng.normal(y), y=np.where(site == 2, np.nan, y)
    )
    engine = dsep.Engine(dsep.run_tests(data, domain="site", target="y"), exact=False)
    sets = engine.predict().sets
    assert "cause" in sets.best and [(a.given, a.verdict) for a in sets] == [
        (a.given, a.verdict) for a in engine.separating_sets()
    ]


def test_a_change_that_runs_through_a_feature_left_out_is_not_proved():
    rng, new = np.random.default_rng(0), np.repeat([False, True], 500)
    x = (rng.normal(size=(1000, 8)) + np.outer(new, [2, *[0] * 7])).cumsum(axis=1)
    X = pd.DataFrame(x).add_prefix("x").assign(site=np.where(new, "new", "old"))
    found = json.loads(run(written(X, x[:, -1] + rng.normal(size=1000), new), *ROLES, "--json").stdout)
    changes = {each["name"]: each for each in found["changes"]}
    assert set(changes) == {*X, "y"} - {"site"}
    assert [name for name, each in changes.items() if each["estimate"] > 0.5] == ["x0"]
    assert {name for name, each in changes.items() if each["verdict"] == "proved"} <= {"x0"}


@pytest.mark.parametrize("seed", range(4))
def test_no_chance_contradicts_its_verdict(seed):
    task = adaptation_task(4 + 4 * (seed % 2), rows=300, confounding=0.5, seed=seed)
    task.data.to_csv("data.csv", index=False)
    found = json.loads(run("data.csv", "--context", "C1,C2", "--target", "Y", "--json").stdout)
    claims = [*found["changes"], *found["kinds"], found["helps"]]
    settled = [each for each in claims if each.get("verdict") in ("proved", "refuted")]
    assert settled
    assert all((each["estimate"] > 0.5) == (each["verdict"] == "proved") for each in settled)
    assert found["kind"] not in [each["name"] for each in settled if each["verdict"] == "refuted"]


def test_rows_count_as_often_as_their_cases():
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([["a", "b", "new"], range(25), range(20), [0, 1]], names=["site", "u", "v", "y"])
    table = cells.to_frame(index=False)
    table["n"] = np.where(table["y"] == 1, 10, 990) * rng.integers(1, 4, len(table) // 2).repeat(2)
    table.to_csv("data.csv", index=False)
    options = ["--counts", "n", "--target-domain", "new", "--compare", "--time-limit", "30", "--json"]
    found = json.loads(run("data.csv", *ROLES, *options, "-o", "out.csv").stdout)
    assert found["rows"] == len(written := pd.read_csv("out.csv")) == 1000
    assert written["probability 1"].mean() == pytest.approx(0.01, abs=0.005)
    assert found["comparison"]["overall"]["ours"] == pytest.approx(0.01, abs=0.005)


def test_compare_needs_no_target_domain_and_its_baseline_is_least_squares():
    X, y, new = chain(effect=3, rows=150)
    found = json.loads(run(written(X, y), *ROLES, "--compare", "--json").stdout)["comparison"]
    rounds = {each["domain"]: each for each in found["rounds"]}
    assert set(rounds) == {"old", "other", "new"}
    x = X[["a", "b", "c"]]
    plain = squared_error(LinearRegression().fit(x[~new], y[~new]).predict(x[new]), y[new]) ** 0.5
    assert rounds["new"]["linear"] == pytest.approx(plain, rel=0.02)
    assert rounds["new"]["ours"] < 0.7 * plain
    assert found["recommendation"].startswith("Use dsep's")


@pytest.mark.parametrize(("shift", "options"), [("site", ""), ("site_new", "--target-domain other --reference old")])
def test_the_comparison_follows_assumptions(shift, options):
    X, y, _ = chain(effect=3, rows=150)
    path, errors = written(X[["b", "site"]], y), []
    for claim in (f"y -> b and not {shift} -> y", "b -> y"):
        found = json.loads(run(path, *ROLES, *options.split(), "--assume", claim, "--compare", "--json").stdout)
        errors += [each["ours"] for each in found["comparison"]["rounds"] if each["domain"] == "new"]
    assert errors[0] < 0.5 * errors[1]


def test_the_report_opens_with_the_comparison_and_keeps_names_as_text(tmp_path):
    X, y, new = chain(effect=3, rows=60)
    X["ward"] = np.where(np.arange(len(y)) % np.where(new, 4, 2), "east", "west")
    run(written(X.rename(columns={"b": "<script>b"}), y, new), *ROLES, "--report", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    places = [page.index(words) for words in ("boosted, all features", "Recommendation", "What shifted", "The logic")]
    assert places == sorted(places)
    assert "SD higher" in page
    assert "east went from 50% to 75%" in " ".join(page.split())
    assert "<script>" not in page


def test_with_one_source_it_still_predicts(tmp_path):
    X, y, new = classes(rows=60)
    assert "needs two sources" in run(written(X, y, new), *ROLES, "--compare", "-o", "out.csv").stdout
    assert len(pd.read_csv("out.csv")) == 60


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--domain", "site"], "Name it with --target"),
        (ROLES, "has values in every domain"),
        ([*ROLES, "--compare", "-o", "out.csv"], "has values in every domain"),
        ([*ROLES, "-o", "data.csv"], "also an input"),
        ([*ROLES, "-o", "out.txt"], "End the name in .csv"),
        ([*ROLES, "--report", "page.pdf"], "End the name in .html"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    X, y, _ = chain(rows=20)
    assert cause in run(written(X, y), *arguments, status=2).stderr


def test_test_results_are_no_data():
    X, y, new = chain(rows=50)
    dsep.write_facts(dsep.run_tests(written(X, y, new), domain="site", target="y"), "facts.csv")
    assert "need rows of data" in run("facts.csv", "--target", "y", status=2).stderr
