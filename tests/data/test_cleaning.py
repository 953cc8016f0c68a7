"""Files and frames are cleaned alike: labels, gaps, dates, identifiers and declared types."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dsep_engine as dsep
from dsep_engine.data.codes import find_codes, tallied
from dsep_engine.values.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 120


def table(**columns):
    x, y = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)
    return pd.DataFrame(
        {"x": x, "y": y} | {name: [*np.resize(np.array(v, object), ROWS)] for name, v in columns.items()}
    )


def prepared(data, **options):
    return dsep.run_tests(data, max_given=0, **options).data


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    def reading(frame, **options):
        frame.to_csv(path := tmp_path / "table.csv", index=False)
        return prepared(path if request.param == "file" else frame, **options)

    return reading


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["Na", "K", "Cl", "NA"], {"Cl": 30, "K": 30, "Na": 30}),
        (["NA", "EU"], {"EU": 60, "NA": 60}),
        (["male", "male", "Male", "female"], {"female": 30, "male": 90}),
        (["St Mary", "St Mary", "St. Mary", "Leeds"], {"Leeds": 30, "St Mary": 90}),
        (["Y", "Y", "y", "N"], {"N": 30, "Y": 90}),
        (["yes", "no", "*", "-999"], {"no": 30, "yes": 30}),
        (["none", "1", "2"], {"1": 40, "2": 40, "none": 40}),
        (["typical", *["atypical"] * 5], {"atypical": 100, "typical": 20}),
        (["*", "**", "***"], {"*": 40, "**": 40, "***": 40}),
        (["TRUE", "false", "true", "n/a"], {"False": 30, "True": 60}),
    ],
)
def test_labels(read, cells, counts):
    assert read(table(a=cells)).columns["a"].counts() == counts


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["1.1", "1.10", "1.2"], ("1.1", "1.10", "1.2")),
        (["1.9", "1.10"], ("1.10", "1.9")),
        (["1.0", "1", "2"], ("1", "2")),
        (["north", "north", "North", "south"], ("north", "south")),
    ],
)
def test_domains(read, cells, levels):
    assert read(table(site=cells), domain="site").domains.levels == levels


def test_a_domain_that_the_user_names_is_no_gap(read):
    frame = table(site=["NA", "ZA"])
    with pytest.raises(InputError, match="the domain is missing"):
        read(frame, domain="site")
    assert read(frame, domain="site", domains="NA,ZA").domains.levels == ("NA", "ZA")


def test_numbers_as_people_type_them(read):
    values = read(table(a=["1,5", "*", "2,25", "n.a.", "(3)", "4 %"])).columns["a"].values
    np.testing.assert_array_equal(values[:6], [1.5, np.nan, 2.25, np.nan, -3, 4])


def test_what_no_test_can_use_is_left_out_with_a_note(read):
    days = pd.date_range("2020-01-01", periods=ROWS)
    frame = table(
        rownames=np.arange(ROWS)[::-1],
        instant=[*range(1, 50), *range(60, 200)],
        patient_id=np.arange(40).repeat(3) * 7,
        comment=[f"seen {n} times" for n in range(ROWS)],
        day=days.strftime("%d/%m/%Y"),
        month=["3 May 2020", "3 June 2020"],
        unwanted=["1", "2", "oops", *"12" * 50],
    ).assign(stamp=days)
    dataset = read(frame, exclude="unwanted")
    assert dataset.variables == ("x", "y")
    assert [*dataset.identifiers] == ["patient_id"]
    assert (
        "Left out: rownames, instant, patient_id (row numbers or identifiers); comment (identifiers or free text); "
        "day, month, stamp (dates or times)."
    ) in dataset.notes
    assert read(frame, continuous="instant", exclude="unwanted").variables == ("x", "y", "instant")


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%d.%m.%y", "%d %b %Y", "%d/%m/%Y %H:%M", "%Y/%m/%d"]
)
def test_dates_in_any_clear_order(read, form):
    days = pd.date_range("2020-01-01", periods=ROWS)
    values = read(table(day=days.strftime(form)), time="day").columns["day"].values
    np.testing.assert_array_equal(values, np.arange(ROWS) * 86400)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2020", "01/02/2020"], "data row 2: '01/02/2020' may have its day or its month first"),
        (["13/01/2020", "01/14/2020"], "nor a date like the others"),
        (["2020-01-01", "soon"], "data row 2: 'soon'"),
    ],
)
def test_unclear_dates_are_refused(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(table(day=cells), time="day")


def codes_among(values):
    return find_codes("a", values, *tallied(values))


def draws(kind, size=600):
    rng = np.random.default_rng(1)
    return {
        "normal": rng.normal(size=size),
        "pressure": rng.normal(130, 15, size).round(),
        "age": rng.integers(18, 91, size),
        "scale": rng.integers(1, 6, size),
        "binary": rng.integers(0, 2, size),
        "income": rng.lognormal(10, 1, size).round(),
        "profit": rng.normal(0, 2000, size).round(),
        "count": rng.poisson(1.5, size),
        "percent": rng.integers(0, 100, size),
        "change": rng.integers(-9, 10, size),
        "cauchy": rng.standard_cauchy(size),
        "spending": rng.lognormal(3, 1, size) * rng.integers(0, 2, size),
    }[kind].astype(float)


@pytest.mark.parametrize(
    ("kind", "codes", "repeats"),
    [
        *(("normal", [code], n) for code in (-999, -99, -9, 99, 9999, -999.9, 1e20) for n in (2, 200)),
        ("normal", [123456.7], 1),
        *(("pressure", [code], 30) for code in (-100, 500, 12345)),
        ("count", [-1], 30),
        ("normal", [-1], 30),
        ("income", [9999], 30),
        ("scale", [9], 200),
        ("scale", [9], 1),
        ("pressure", [0], 60),
        ("pressure", [-200], 60),
        ("age", [99], 20),
        ("age", [-1, 998, 999], 5),
        ("scale", [8, 9], 20),
        ("scale", [-1], 20),
        ("binary", [9], 20),
        ("income", [-9, -8], 10),
        ("profit", [-999], 30),
        *((kind, [], 0) for kind in ("count", "percent", "change", "cauchy", "income", "spending", "scale")),
    ],
)
def test_codes_are_told_from_measurements(kind, codes, repeats):
    assert codes_among(np.r_[draws(kind), np.repeat(codes, repeats)]) == codes


@pytest.mark.parametrize(
    "others",
    [7.2 - np.random.default_rng(0).gamma(2, 0.5, 600), np.r_[np.resize([3, 3.5, 4, 4.5], 80), np.arange(5.0, 25)]],
    ids=["a logarithm with a floor", "a postage"],
)
def test_zeros_are_real_unless_the_rest_form_a_bell(others):
    assert codes_among(np.r_[others, np.zeros(30)]) == []


def test_a_series_that_stops_has_real_zeros_and_one_that_drops_out_has_gaps():
    passengers = 21 + 3 * np.sin(np.arange(600) / 9) + draws("normal")
    assert codes_among(np.where(np.arange(600) // 8 == 30, 0, passengers)) == []
    assert codes_among(np.where(np.arange(600) % 70 == 30, 0, passengers)) == [0]


def test_a_lone_nine_is_real_where_a_count_thins_out():
    assert codes_among(np.repeat([0.0, 1, 2, 3, 4, 5, 9], [60, 40, 20, 10, 6, 4, 1])) == []


def test_codes_are_named_and_the_user_has_the_last_word(read):
    frame = table(a=[*range(100, 150), -999], b=["u", "v", "refused"], c=["1", "2", "3", "tbd", *"123" * 20])
    dataset = read(frame, missing=["Refused", "tbd", "c=3"])
    assert any(note.startswith("Took -999 as missing (2 rows) in a") for note in dataset.notes)
    assert [dataset.columns[name].levels for name in "bc"] == [("u", "v"), ("1", "2")]
    assert np.nanmin(dataset.columns["a"].values) == 100
    assert read(frame, missing=["tbd", "a="]).columns["a"].values.min() == -999
    assert np.nanmin(read(frame, missing=["tbd", -999, 100]).columns["a"].values) == 101


def test_declared_types_survive_every_kind_of_frame(tmp_path):
    grades = ["low", "middle", "high"]
    frame = table(clinic=[str(100 + n) for n in range(15)], grade=grades[::-1])
    frame = frame.astype({"clinic": "category", "grade": pd.CategoricalDtype(grades, ordered=True)})
    polars = pl.from_pandas(frame).with_columns(pl.col("grade").cast(pl.String).cast(pl.Enum(grades)))
    numbered = frame.assign(clinic=frame.clinic.astype(int).astype("category"))
    numbered.to_parquet(tmp_path / "pandas.parquet")
    polars.write_parquet(tmp_path / "polars.parquet")
    arrow = pa.Table.from_pandas(frame)
    halves = {"a": frame[:60], "b": frame[60:].assign(clinic=lambda f: f.clinic.cat.add_categories("other"))}
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for data in (frame, numbered, polars, arrow, backed, halves, *tmp_path.glob("*.parquet")):
        columns = prepared(data).columns
        assert (columns["clinic"].scale, len(columns["clinic"].levels)) == ("nominal", 15)
        assert (columns["grade"].scale, columns["grade"].levels) == ("ordinal", tuple(grades))


def test_a_compressed_file(tmp_path):
    (path := tmp_path / "table.csv.gz").write_bytes(packed := gzip.compress(table().to_csv(index=False).encode()))
    np.testing.assert_array_equal(prepared(path).columns["x"].values, table().x)
    path.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="cannot unpack"):
        prepared(path)


def test_labels_that_fill_many_rows_are_no_slips():
    years, roads = ["some"] * 4 + [*map(str, range(12))], ["RRAn"] * 15 + ["RRNn"]
    columns = dsep.run_tests(pd.DataFrame({"years": years * 10, "road": roads * 10})).data.columns
    assert len(columns["years"].levels) == 13 and columns["road"].levels == ("RRAn", "RRNn")
