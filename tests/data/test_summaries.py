"""Counts and covariance matrices give the facts of the rows behind them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dsep_engine as dsep
from dsep_engine.values.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CHAIN = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=1) * [1, 1e3, 1, 5], columns=[*"abcd"])
LABELS = (CHAIN > 0).replace({True: "yes", False: "no"})
COUNTS = LABELS.value_counts().rename("Freq").reset_index()


def log_ps(data, **options):
    return {str(f.statement): f.details["log_p"] for f in dsep.run_tests(data, **options)}


def triangle(matrix, separator, *, named=False):
    rows = ([name] * named + [*map(str, row[: n + 1])] for n, (name, row) in enumerate(matrix.iterrows()))
    return "\n".join(separator.join(row) for row in [[""] * named + [*matrix], *rows]) + "\n"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (CHAIN.corr().to_csv(), 300),
        (CHAIN.cov().to_csv(index=False), 300),
        (CHAIN.cov().to_csv(index_label="variable", sep=";", decimal=","), 300),
        (CHAIN.cov().to_csv(index_label=False, sep=" "), 300),
        (CHAIN.corr().where(np.tri(4) > 0).to_csv(), 300),
        (CHAIN.corr().where(np.tri(4).T > 0).to_csv(), 300),
        (triangle(CHAIN.corr(), ",", named=True), 300),
        ("300\n" + triangle(CHAIN.cov(), "\t"), None),
        ("/covariance\n300\n" + triangle(CHAIN.cov(), " "), None),
        ("300\n" + CHAIN.cov().to_csv(index=False, sep="\t"), None),
    ],
)
def test_a_matrix_gives_the_tests_of_its_rows(tmp_path, text, rows):
    (path := tmp_path / "matrix.txt").write_text(text)
    assert log_ps(path, rows=rows) == pytest.approx(log_ps(CHAIN, test="gaussian"), rel=1e-6)


def test_a_huge_sample_size_takes_no_more_rows():
    study = dsep.run_tests(np.array([[1, 1e-5], [1e-5, 1]]), rows=10**11)
    assert study[0].details["log_p"] == pytest.approx(np.log(2 * stats.norm.sf(1e-5 * 10**5.5)), rel=1e-4)
    assert (study[0].details["rows"], len(study.data.rows)) == (10**11, 22)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (COUNTS, {}),
        (COUNTS.assign(rownames=range(len(COUNTS)), percent=COUNTS.Freq / 3), {}),
        (COUNTS.rename(columns={"Freq": "people"}), {"counts": "people"}),
    ],
)
def test_counts_give_the_tests_of_their_cases(table, options):
    assert log_ps(table, test="g2", **options) == pytest.approx(log_ps(LABELS, test="g2"))
    assert log_ps(table, **options) == pytest.approx(log_ps(LABELS))


def test_huge_counts_are_tested_exactly_from_few_rows():
    counts = np.array([[10**10, 2 * 10**10 + 300_000, 7], [3 * 10**10, 6 * 10**10, 30]])
    table = pd.DataFrame({"a": [*"uuuvvv"], "b": [*"xyzxyz"], "Freq": counts.ravel()})
    study = dsep.run_tests(table)
    expected = stats.chi2_contingency(counts, lambda_="log-likelihood")
    assert study[0].details["statistic"] == pytest.approx(expected.statistic, abs=0.01)
    assert len(study.data.rows) < 21_000
    numbers = pd.DataFrame(
        {"x": np.arange(40.0) / 7, "y": np.arange(40) * 7 % 40 / 3, "n": np.arange(1, 41) ** 2 * 10**4}
    )
    covariance = np.cov(numbers.x, numbers.y, fweights=numbers.n)
    z = np.arctanh(covariance[0, 1] / np.sqrt(covariance.diagonal().prod())) * np.sqrt(numbers.n.sum() - 3)
    assert dsep.run_tests(numbers, counts="n")[0].details["statistic"] == pytest.approx(z**2)


def test_a_count_that_the_user_calls_a_measurement_is_one():
    assert "Freq" in dsep.run_tests(COUNTS, continuous="Freq").variables


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (CHAIN.corr(), {}, "sample size with `rows=`"),
        (CHAIN.corr(), {"rows": 2}, "`rows=` must be"),
        (CHAIN.corr(), {"rows": 300, "test": "kernel"}, "cannot work from a covariance matrix"),
        (CHAIN.corr(), {"rows": 300, "target": "a"}, "`target=` needs the rows"),
        ({"u": CHAIN.corr(), "v": CHAIN.corr()}, {}, "Domains need the rows"),
        (CHAIN.corr().assign(a=[1, 0.1, *CHAIN.corr().a[2:]]), {"rows": 300}, "entry for a and b"),
        (np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]), {"rows": 50}, "positive semidefinite"),
        (CHAIN.assign(b=1.0).corr(), {}, "sample size with `rows=`"),
        (CHAIN.assign(b=1.0).corr(), {"rows": 300}, "entry for a and b is missing"),
        (COUNTS.assign(Freq=COUNTS.Freq.where(COUNTS.index != 2)), {}, "data row 3: nan is no count"),
        (CHAIN, {"rows": 300}, "not square and symmetric"),
        (COUNTS.rename(columns={"Freq": "n"}), {}, "'n' may count its cases"),
        (COUNTS.assign(Freq=COUNTS.Freq / 7), {"counts": "Freq"}, "data row 1: .* is no count"),
        (COUNTS.assign(Freq=10**14), {"counts": "Freq"}, "can be tested"),
    ],
)
def test_unclear_summaries_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        dsep.run_tests(table, **options)


def test_the_measurements_of_a_balanced_design_are_no_counts():
    design = pd.MultiIndex.from_product([[*"abcdef"], [*"uvwx"]], names=["plot", "crop"]).to_frame(index=False)
    facts = dsep.run_tests(design.assign(height=np.random.default_rng(0).integers(60, 100, len(design))))
    assert facts.variables == ("plot", "crop", "height")
