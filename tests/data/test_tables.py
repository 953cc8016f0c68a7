"""Tables as people have them: types, gaps, contexts, domains and interventions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dsep_engine as dsep
from dsep_engine.citests import run_tests
from dsep_engine.formats import read_facts, write_facts
from dsep_engine.values.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(rows=300, domains="abc", seed=0):
    x, y, z = np.random.default_rng(seed).normal(size=(3, rows)).cumsum(axis=0)
    return pd.DataFrame({"X": x, "Y": y, "Z": z, "site": np.resize(list(domains), rows)})


def log_ps(facts):
    return {(frozenset((f.x, f.y)), frozenset(f.given)): f.details["log_p"] for f in facts}


def about(expected):
    """The flexible test works in single precision."""
    return pytest.approx(expected, rel=1e-3, abs=1e-3)


def mentions(fact):
    return {fact.x, fact.y, *fact.given}


def noted(facts, text):
    return any(text in note for note in facts.notes)


def test_every_form_of_input_gives_the_same_facts():
    frame = table()
    frame.loc[:20, "X"] = np.nan
    text = frame.astype(object)
    text.loc[:20, "X"] = ["", "NA", "NaN", "?", None, " n/a ", "na"] * 3
    parts = {site: part.drop(columns="site") for site, part in frame.groupby("site")}
    expected = log_ps(run_tests(frame, domain="site"))
    for data in (text, pl.from_pandas(frame), parts, frame.convert_dtypes(), frame.iloc[::-1, ::-1]):
        assert log_ps(run_tests(data, domain="site")) == about(expected)


def test_labels_that_look_like_slips_are_kept_when_the_user_says_so():
    frame = table().assign(site=["Iran"] * 290 + ["Iraq"] * 10, stage=["II", "II", "II", "II", "II", "III"] * 50)
    assert run_tests(frame, domain="site", domains="Iran,Iraq").data.domains.levels == ("Iran", "Iraq")
    assert run_tests(frame, categorical="site").data.columns["site"].levels == ("Iran", "Iraq")


def test_a_column_spelt_otherwise_in_one_domains_table_is_refused():
    frame = table().drop(columns="site")
    with pytest.raises(InputError, match="'X' of a is spelt 'x ' in b"):
        run_tests({"a": frame, "b": frame.rename(columns={"X": "x "})})


@pytest.mark.parametrize("test", ["auto", "gaussian", "rank", "mixed", "kernel"])
def test_column_order_units_and_labels_do_not_matter(test):
    frame = table().assign(W=lambda f: np.where(f.X + f.Z.to_numpy()[::-1] > 0, "u", "v"))
    other = frame.assign(X=frame.X * 1e-9, Y=frame.Y + 1e6, site=frame.site.map({"a": "z", "b": "y", "c": "x"}))
    first, second = (log_ps(run_tests(f, domain="site", test=test)) for f in (frame, other.iloc[:, ::-1]))
    assert first == pytest.approx(second, abs=0.01)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": np.arange(300)}, {"variables": "X,id"}, "'id' holds row numbers or identifiers"),
        ({"name": [f"p{i}" for i in range(300)]}, {"context": "name"}, "'name' holds identifiers or free text"),
        ({"name": [f"p{i}" for i in range(300)]}, {"categorical": "name"}, "300 categories, past the limit"),
        ({"day": pd.date_range("2020-01-01", periods=300)}, {"variables": "X,day"}, "`time=`"),
        ({}, {"exclude": "W"}, "unknown column 'W'"),
        ({}, {"exclude": "site", "context": "site"}, "'site' is named with `exclude=`"),
        ({}, {"missing": "W=0"}, "unknown column 'W'"),
        ({"X": ["high", *np.linspace(0, 1, 299)]}, {}, "'X', data row 1: 'high' is not a number"),
        ({"X": [np.inf, *np.linspace(0, 1, 299)]}, {}, "infinite"),
        ({"site": [None, *"a" * 299]}, {"domain": "site"}, "row 1: the domain is missing"),
        ({"site": ["A", *"a" * 299]}, {"domain": "site"}, "differ only in letter case"),
        ({"site": ["A", *"a" * 299]}, {}, "`categorical=`"),
        ({"site": ["Leds"] * 9 + ["Leeds"] * 291}, {"domain": "site"}, "'Leds' in 9 rows and 'Leeds' in 291"),
        ({"site": ["ward A", "ward-A"] * 150}, {"domain": "site"}, "spacing or punctuation"),
        ({"site": ["Total", *"a" * 299]}, {"domain": "site"}, "'Total' in only 1 row"),
        ({"site": ["femal"] + ["female"] * 299}, {}, "typing slip"),
        ({"site": ["tbd", 0, *[0, 1] * 149]}, {}, "'site', data row 1: 'tbd' is not a number"),
        ({"site": ["2024-01-01", "2024-02-01"] * 150}, {"context": "site"}, "holds dates"),
        ({}, {"categorical": "X", "continuous": "X"}, "both `categorical=` and `continuous=`"),
        ({"X": [[1]] * 300}, {"variables": "X,Y"}, "one number or label"),
        ({}, {"domain": "site", "target": "site"}, "must be a system variable"),
        ({}, {"context": "sit"}, "Did you mean 'site'"),
        ({}, {"domain": "site", "target": "Y"}, "`target_domain=`"),
        ({}, {"domain": "site", "target": "Y", "target_domain": "a", "reference": "a"}, "must be a source"),
        ({}, {"domain": "site", "domains": "a,d"}, "unknown domain 'd'"),
        ({}, {"target": "Y"}, "`shift=`"),
        ({}, {"target": "Y", "shift": "site"}, "must be 1 in the target domain"),
        ({}, {"reference": "a"}, "needs `domain=`"),
        ({}, {"test": "g2"}, "needs categories"),
        ({}, {"test": "gausian"}, "Did you mean 'gaussian'"),
        ({}, {"alpha": 1}, "alpha"),
        ({}, {"max_given": -1}, "`max_given=`"),
        ({}, {"variables": "X"}, "two variables"),
    ],
)
def test_bad_input_names_the_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        run_tests(table().assign(**change), **options)


@pytest.mark.parametrize("test", ["auto", "gaussian", "kernel"])
@pytest.mark.parametrize("noise", [0, 1e-7])
def test_a_sum_of_columns_gives_no_false_independence(noise, test):
    a, b, e, f, g = np.random.default_rng(0).normal(size=(5, 250))
    frame = pd.DataFrame({"A": a, "B": b, "S": a + b + noise * g, "U": a + b + e, "V": a + b + f})
    facts = run_tests(frame, test=test)
    assert noted(facts, "A, B, S determine each other")
    assert all(len({"A", "B", "S"} & set(fact.given)) != 2 for fact in facts)
    assert any(fact.independent and set(fact.given) == {"A", "B", "S"} for fact in facts)


def test_contexts_that_determine_each_other():
    frame = pd.get_dummies(table(), columns=["site"], prefix="", prefix_sep="")
    frame["both"] = frame.a | frame.b
    facts = run_tests(frame, context="a,b,c,both")
    assert facts.jci == "123"
    assert all(len({"a", "b", "c"} & set(fact.given)) != 2 for fact in facts)
    assert all(("c" in fact.given) == ("both" in fact.given) for fact in facts)


def test_a_column_that_describes_the_domains_is_a_context_and_no_candidate():
    frame = table().assign(dose=lambda f: f.site.map({"a": 0.0, "b": 0.0, "c": 2.5}))
    facts = run_tests(frame, domain="site", target="Y", target_domain="c", reference="a")
    assert "dose" in facts.context
    assert facts.data.candidates == ("X", "Z", "site_b")


def test_constant_and_empty_columns_stay_variables_and_are_named():
    frame = table().assign(K=3.0, E=np.nan, Z=lambda f: f.Z.where(f.site != "b", 1.0))
    facts = run_tests(frame, domain="site")
    assert {"K", "E"} <= set(facts.variables)
    assert not any({"K", "E"} & {fact.x, fact.y} for fact in facts)
    for text in ("K is constant", "E has no values", "Z is constant in domain b", "could not be run"):
        assert noted(facts, text)
    (fact,) = [f for f in facts if {f.x, f.y} == {"Y", "Z"} and f.given == ("site",)]
    assert (fact.independent, fact.details["rows"]) == (False, 200)


def test_too_few_rows_give_no_fact():
    frame = table().assign(site=["a"] * 298 + ["b"] * 2)
    facts = run_tests(frame, domain="site", domains="a,b")
    assert noted(facts, "domain b (2)")
    assert not any("site" in (fact.x, fact.y) for fact in facts)
    assert len(run_tests(frame.head(3), variables="X,Y")) == 0
    sparse = run_tests(np.random.default_rng(0).integers(4, size=(100, 4)), test="g2")
    assert noted(sparse, "too few rows for so many categories")
    assert not any(fact.given for fact in sparse)


def test_crossed_contexts_fall_back_to_jci_12():
    frame = table(400).drop(columns="site").assign(A=np.arange(400) % 2, B=np.arange(400) // 200)
    crossed, exclusive = (run_tests(f, context="A,B") for f in (frame, frame[frame.A + frame.B < 2]))
    assert (crossed.jci, exclusive.jci) == ("12", "123")
    assert any({f.x, f.y} == {"A", "B"} and not f.given and f.independent for f in crossed)
    assert not any({f.x, f.y} == {"A", "B"} for f in exclusive)


def test_time_may_act_through_any_smooth_drift():
    wave = 3 * np.cos(np.linspace(0, 4 * np.pi, 600))
    a, b = np.random.default_rng(1).normal(size=(2, 600)) + wave
    facts = run_tests(pd.DataFrame({"A": a, "B": b, "day": pd.date_range("2020-01-01", periods=600)}), time="day")
    assert facts.context == ("day",)
    assert [str(fact.statement) for fact in facts if fact.independent] == ["A _||_ B | day"]


def test_a_target_missing_in_one_domain_is_tested_only_given_the_shift():
    full = table().assign(C1=lambda f: (f.site == "c") * 1, C2=lambda f: (f.site == "b") * 1).drop(columns="site")
    facts = run_tests(full.assign(Y=full.Y.where(full.C1 == 0)), context=["C1", "C2"])
    assert (facts.target, facts.shift) == ("Y", "C1")
    with_y = [fact for fact in facts if "Y" in mentions(fact)]
    assert len(with_y) == 3 * 4 + 3 * 2
    assert all("C1" in fact.given and fact.details["rows"] == 200 for fact in with_y)
    assert log_ps(run_tests(full, context=["C1", "C2"], target="Y", shift="C1")) == log_ps(facts)


@pytest.mark.parametrize(
    ("sites", "contexts"), [("abct", ("site_t", "site_b", "site_c")), ("abcdt", ("site_t", "site"))]
)
def test_each_alternative_equals_the_facts_under_that_reference(sites, contexts):
    options = {"domain": "site", "target": "Y", "target_domain": "t"}
    frame = table(600, sites).assign(X=lambda f: f.X + (f.site == "b"))
    facts = run_tests(frame, **options)
    assert facts.context == contexts
    assert facts.data.candidates == ("X", "Z")
    assert [choice.reference for choice in (facts, *facts.alternatives)] == list(sites[:-1])
    for choice in facts.alternatives:
        assert log_ps(choice) == about(log_ps(facts.reread(reference=choice.reference)))


def test_overlapping_data_sets():
    frame = table(400).drop(columns="site")
    facts = run_tests({"first": frame[:200][["X", "Y"]], "second": frame[200:][["Y", "Z"]]})
    assert sorted(str(fact.statement) for fact in facts if not fact.independent and fact.given) == [
        "not X _||_ Y | domain",
        "not Y _||_ Z | domain",
    ]
    assert not any({"X", "Z"} <= mentions(fact) for fact in facts)


def test_perfect_interventions():
    frame = table(900).assign(Y=lambda f: f.Y.where(f.site == "a", f.Y.to_numpy()[::-1]).where(f.site != "c", 1.0))
    facts = run_tests(frame, domain="site", do={"b": ["Y"], "c": "Y"})
    assert facts.variables == ("X", "Y", "Z")
    assert [fact.do for fact in facts] == [()] * 6 + [("Y",)] * 7
    assert (facts[-1].x, facts[-1].y, facts[-1].given) == ("X", "Z", ("Y",))
    assert [fact.independent for fact in facts if (fact.x, fact.y, fact.given) == ("X", "Y", ())] == [False, True]


def test_the_fact_table_reads_back_the_same(tmp_path):
    facts = run_tests(table(), domain="site")
    write_facts(facts, tmp_path / "facts.csv")
    again = read_facts(tmp_path / "facts.csv")
    assert list(again.over(facts.variables)) == list(facts)
    assert {"test", "statistic", "rows", "log_p"} <= set(pd.read_csv(tmp_path / "facts.csv"))


def proved(frame):
    engine = dsep.Engine(run_tests(frame, domain="domain", target="Y"), exact=False)
    return [answer.given for answer in engine.separating_sets("Y") if answer.verdict == "proved"]


@pytest.mark.parametrize("copy_noise", [1, 0.1])
def test_the_three_domain_model_proves_the_cause_and_not_the_shifted_effect(copy_noise):
    domain = np.repeat([0, 1, 2], 1000)
    for seed in range(3):
        e1, ey, e2, e3 = np.random.default_rng(seed).normal(size=(4, 3000))
        y = 3 * (10 + e1) + ey
        x2 = np.choose(domain, [-2 * y + e2, 1, 10 * y + ey])
        columns = {"X1": 10 + e1, "Y": np.where(domain == 2, np.nan, y), "X2": x2, "X3": 2 * y + copy_noise * e3}
        sets = proved(pd.DataFrame(columns | {"domain": domain}))
        # In sample 1, X1 differs between domains by chance (p = 0.01), and beside a near copy of Y that leaves it open.
        assert ("X1",) in sets or (seed, copy_noise) == (1, 0.1)
        assert not any("X2" in given for given in sets)


@pytest.mark.parametrize("labels", ["abt", "bat", "tab", "tba", "atb", "bta"])
def test_no_naming_of_the_domains_proves_a_false_set_when_a_source_shifts_y(labels):
    domain = np.repeat([0, 1, 2], 1000)
    e1, ey, e2 = np.random.default_rng(0).normal(size=(3, 3000))
    y = e1 + ey + 2 * (domain == 1)
    columns = {"X1": e1, "Y": np.where(domain == 2, np.nan, y), "X2": y + e2 + 3 * (domain == 2)}
    frame = pd.DataFrame(columns | {"domain": np.array(list(labels))[domain]}).sort_values("domain")
    assert not any("X2" in given for given in proved(frame))
