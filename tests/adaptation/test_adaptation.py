import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.linear_model import LinearRegression

import dsep_engine as dsep
from dsep_engine.adaptation.checks.backtest import Backtest, Round
from dsep_engine.adaptation.checks.coverage import gaps
from dsep_engine.adaptation.checks.power import detectable
from dsep_engine.adaptation.checks.transfer import Trial
from dsep_engine.adaptation.prediction import labelled_sources
from dsep_engine.cli import main

HOSPITALS = Path(__file__).parents[2] / "examples" / "hospitals.csv"
OPTIONS = ["--domain", "hospital", "--target", "severity"]


def chain(means=(0, 1.5, 0.7), offsets=0, rows=400, seed=1):
    """site -> X -> Y -> Z <- site, with Y known everywhere. The last site is the target domain."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(len(means)), rows)
    x = rng.normal(np.array(means)[site])
    y = x + np.broadcast_to(offsets, len(means))[site] + rng.normal(size=len(site))
    return pd.DataFrame({"site": site, "X": x, "Y": y, "Z": y + 2 * site + rng.normal(size=len(site))})


def facts_of(data, labels=0, **options):
    last = data.site.max()
    data = data.assign(Y=data.Y.mask((data.site == last) & (data.index < len(data) - labels)))
    return dsep.run_tests(data, domain="site", target="Y", target_domain=last, **options)


def separate(*arguments):
    return CliRunner().invoke(main, ["separate", *map(str, arguments)], catch_exceptions=False)


def test_the_backtest_passes_where_the_assumptions_hold():
    result = dsep.Engine(facts_of(chain((0, 1.5, -1, 0.7)))).separating_sets()
    assert [each.source for each in result.backtest.rounds] == ["0", "1", "2"]
    assert {transfer.given for each in result.backtest.rounds for transfer in each.proved} == {("X",)}
    assert not result.warnings


def test_the_backtest_exposes_a_source_that_acts_on_the_target():
    result = dsep.Engine(facts_of(chain((0, 1.5, -1, 0.7), offsets=(0, 0, 3, 0)))).separating_sets()
    (failure,) = result.backtest.rounds[2].failed
    assert failure.given == ("X",) and failure.ratio == pytest.approx(1 + 3**2, rel=0.2)
    assert "failed to transfer to 2" in result.warnings[0]


def test_the_backtest_finds_sources_in_contexts_and_needs_two():
    data = chain()
    coded = data.assign(C1=(data.site == 2) * 1, C2=(data.site == 1) * 1).drop(columns="site")
    result = dsep.Engine(dsep.run_tests(coded, context=["C1", "C2"], target="Y", shift="C1")).separating_sets()
    assert [(each.source, each.unfinished) for each in result.backtest.rounds] == [("C2=0", None), ("C2=1", None)]
    engine = dsep.Engine(facts_of(chain((0, 1))))
    assert engine.separating_sets().backtest is None
    with pytest.raises(dsep.InputError, match="two sources"):
        engine.separating_sets(backtest=True)


def test_few_rows_seldom_make_a_doubled_error_pass_as_transferred():
    result = dsep.Engine(facts_of(chain()), exact=False).separating_sets()

    def conclusion(seed):
        data = facts_of(chain((0, 0, 0), offsets=(0, 1, 0), rows=12, seed=seed).drop(columns="Z")).data
        transfer = Trial(data, *np.split(labelled_sources(data), 2)).transfer(("X",))
        return " ".join(repr(replace(result, backtest=Backtest((Round("1", (transfer,), None),)))).split())

    said = [conclusion(seed) for seed in range(30)]
    assert sum("transferred" in words for words in said) <= 3 < sum("too few rows to tell" in words for words in said)


def test_with_no_proof_the_backtest_names_the_source_that_differs():
    table = chain((0, 1.5, -1, 0.5, 1, 0.7), offsets=(0, 0, 2, 0, 0, 0)).drop(columns="Z")
    result = dsep.Engine(facts_of(table)).separating_sets()
    assert (result.best, result.leading) == (None, ("X",))
    assert "the top set {X} held up" in (words := result.words("conclusion")) and "failed in 2" in words


def test_a_backtest_without_time_claims_nothing():
    rounds = dsep.Engine(facts_of(chain()), time_limit=0).separating_sets().backtest.rounds
    assert [(each.proved, each.unfinished) for each in rounds] == [((), "not run: out of time")] * 2


def test_labels_reject_a_set_but_change_no_verdict():
    engine = dsep.Engine(facts_of(chain(offsets=(0, 0, 4)), labels=5), exact=False)
    checked, blind = engine.separating_sets(), engine.separating_sets(labels=False)
    assert checked.answers == blind.answers
    assert (checked.best, blind.best) == (None, ("X",))
    assert "Every proved set fails on the labelled target rows" in repr(checked)


def test_labels_seldom_reject_a_set_that_transfers():
    data = facts_of(chain(rows=2000), labels=2000).data
    batches = np.flatnonzero(data.is_target).reshape(200, 10)
    assert sum(Trial(data, labelled_sources(data), rows).transfer(("X",)).rejected for rows in batches) <= 4


@pytest.mark.parametrize(("means", "share"), [((0, 1, 0.5), 0), ((0, 1, 9), 1), ((-10, 10, 0), 1)])
def test_values_past_or_between_the_sources_are_not_covered(means, share):
    found = gaps(facts_of(chain(means)).data, ("X",))
    assert sum(gap.share for gap in found) == pytest.approx(share, abs=0.01)


def test_a_new_combination_or_category_is_not_covered():
    data, noise = chain((0, 0, 0)), np.random.default_rng(0).normal(0, 0.1, 1200)
    data = data.assign(Z=data.X * np.where(data.site == 2, -1, 1) + noise, K=np.tile(["u", "v"], 600))
    data.loc[1100:, "K"] = "w"
    category, combination = gaps(facts_of(data).data, ("X", "Z", "K"))
    assert (category.features, category.share) == (("K",), 0.25)
    assert combination.features == ("X", "Z") and combination.share > 0.7


def test_the_detectable_correlation_is_detected_four_times_in_five():
    r, (x, noise) = detectable(200, 1, 0.05), np.random.default_rng(0).normal(size=(2, 2000, 200))
    found = stats.pearsonr(x, r * x + np.sqrt(1 - r * r) * noise, axis=1).pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.04)


def test_invariant_sets_differ_from_proved_ones():
    graph = dsep.Graph.of(["C2 -> X1", "X1 -> Y", "X2 -> Y", "C1 -> X2", "C1 <-> C2"])
    result = dsep.Engine(dsep.perfect_facts(graph, context=["C1", "C2"], target="Y", shift="C1")).separating_sets()
    assert {frozenset(given) for given in result.invariance.sets} == {frozenset({"X1"}), frozenset({"X1", "X2"})}
    assert result.invariance.intersection == ("X1",) and result.invariance.complete
    assert {"X1"} not in [set(answer.given) for answer in result.proved]


def test_no_set_is_invariant_where_a_source_acts_on_the_target():
    result = dsep.Engine(facts_of(chain(offsets=(0, 3, 0))[["site", "X", "Y"]]), exact=False).separating_sets()
    assert result.invariance.intersection is None
    with pytest.raises(dsep.Abstention):
        result.predict("invariant")


def test_predictions_are_those_of_least_squares_on_the_best_set(tmp_path):
    reply = json.loads(separate(HOSPITALS, *OPTIONS, "--json", "--predict", tmp_path / "y.csv").stdout)
    data, written = pd.read_csv(HOSPITALS), pd.read_csv(tmp_path / "y.csv")
    known, best = data.dropna(), reply["best"]
    expected = LinearRegression().fit(known[best], known.severity).predict(data.loc[written.row - 1, best])
    assert len(written) == data.severity.isna().sum()
    assert written["predicted severity"].to_numpy() == pytest.approx(expected)
    assert reply["icp"]["intersection"] == ["age"] and len(reply["backtest"]) == 2
    assert 0.05 < reply["detectable"]["correlation"] < 0.2


def test_a_categorical_target_is_predicted_by_its_labels():
    data = chain().drop(columns="Z")
    truth = pd.Series(np.where(data.Y > 0.7, "ill", "well"))
    predicted = dsep.Engine(facts_of(data.assign(Y=truth)), exact=False).separating_sets().predict("all")
    assert (predicted["predicted Y"] == truth[predicted.index]).mean() > 0.7


def test_without_a_proof_only_a_marked_fallback_is_written(tmp_path):
    arguments = [HOSPITALS, *OPTIONS, "--min-confidence", 500, "--verdicts-only", "--predict", tmp_path / "y.csv"]
    assert "Did not write" in separate(*arguments).stderr and not (tmp_path / "y.csv").exists()
    separate(*arguments, "--fallback", "all")
    assert set(pd.read_csv(tmp_path / "y.csv").grounds) == {"fallback: all features, not proved"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--predict", "y.txt"], "End the name in .csv"),
        (["--predict", HOSPITALS], "also an input"),
        (["--report", "page.pdf"], "End the name in .html"),
        (["--fallback", "all"], "Name a file with --predict"),
    ],
)
def test_bad_files_are_refused_before_solving(arguments, message):
    reply = separate(HOSPITALS, *OPTIONS, *arguments)
    assert reply.exit_code == 2 and message in reply.stderr and not reply.stdout


def test_the_report_is_self_contained_and_keeps_names_as_text(tmp_path):
    name = "<script>$x$"
    data = chain().rename(columns={"X": name}).assign(flat=1.5)
    dsep.Engine(facts_of(data)).separating_sets(explain=True).report(tmp_path / "page.html")
    tags, links, words, parser = set(), [], [], HTMLParser()
    parser.handle_data = words.append
    parser.handle_starttag = lambda tag, pairs: (
        tags.add(tag),
        links.extend(v for k, v in pairs if k in ("src", "href")),
    )
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "script" not in tags and len(links) == 2 and all(link.startswith("data:") for link in links)
    for expected in (name, "JCI 1", "Why is", "could not be run", "Z _||_ flat"):
        assert expected in "".join(words)


def test_a_feature_that_the_target_domain_lacks_is_not_recommended():
    data = chain()
    result = dsep.Engine(facts_of(data.assign(X=data.X.mask(data.site == 2))), exact=False).separating_sets()
    assert [answer.given for answer in result.proved] == [("X",)] and result.best is None
    assert "X (no values in the target domain)" in result.words("selection") and result.choose("all")[0] == ("Z",)


def test_labels_reject_a_set_under_which_a_rare_class_doubles():
    ill = np.r_[np.arange(440) % 10 == 0, np.arange(160) % 9 < 2]
    data = pd.DataFrame({"site": np.repeat([0, 1], [440, 160]), "X": np.random.default_rng(0).normal(size=600)})
    data = facts_of(data.assign(Y=np.where(ill, "ill", "well")), labels=160).data
    assert Trial(data, labelled_sources(data), np.flatnonzero(data.is_target)).transfer(()).rejected
