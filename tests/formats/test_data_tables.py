import numpy as np
import pandas as pd
import pytest

from dsep_engine import run_tests
from dsep_engine.data.cells import Cells
from dsep_engine.data.labels import read_labels
from dsep_engine.formats import load_table, write_table
from dsep_engine.values.errors import InputError

CLEAN = "âge,dose,site\n31,0.5,north\n45,1234.25,south\n52,,north\n"
EXPECTED = {"âge": [31, 45, 52], "dose": [0.5, 1234.25, np.nan], "site": ["north", "south", "north"]}


def read_table(path):
    """The file's cells, with each label in the spelling that tests would use."""
    frame = load_table(path)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        cells = Cells.of(frame[name])
        frame[name] = pd.Series(np.array([*read_labels(cells), None], object)[cells.places]).infer_objects()
    return frame


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n")),
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " , ")),
        *(CLEAN.replace(",,", f",{missing},") for missing in ("NA", "NaN", "?", " n/a ", "#N/A", "-", "NULL")),
        *(title + CLEAN for title in ("Trial 7\n\n", "Trial 7,,\n,,\n", "# one, two, three\n", "Made on,3 May\nn,3\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace("0.5", '"0,5"').replace("1234.25", '"1\u202f234,25"'),
        *(CLEAN.replace(",,north", f",,{label}") for label in ("NORTH ", "north.", "\uff4eorth")),
        CLEAN.replace("â", "a\u0302"),
        CLEAN + "\nSource: the trial office\n",
        '"","âge","dose","site"\n"1",31,0.5,"north"\n"2",45,1234.25,"south"\n"3",52,NA,"north"\n',
        '"âge" "dose" "site"\n"1" 31 0.5 "north"\n"2" 45 1234.25 "south"\n"3" 52 NA "north"\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(saved, content):
    pd.testing.assert_frame_equal(read_table(saved(content)), pd.DataFrame(EXPECTED), check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5,2\n3,4\n", "line 1: the first row holds numbers"),
        ("a,b,a\n1,2,3\n", "two columns are called 'a'"),
        ("a,b,\n1,2,3\n4,5,6\n", "column 3 has values and no name"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: the row has 3 cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "double quote"),
        ('a,b\n"1,234",2\n987,4\n', "line 2: under a, '1,234' may have a decimal comma"),
        ("a;b\n987;4\n2.197;2\n", "line 3: under a, '2.197' may have a decimal point"),
        ("a;b\n1,5;4\n2.197;2\n", "line 3: under a, '2.197' may have a decimal point"),
        ("a;b\n1,5;4\n2,5;4\n2.5;2\n", "line 4: under a, '2.5' needs a decimal point, and '1,5' a decimal comma"),
        ("a,b\n" + "".join(f"{i},1\n" for i in range(20)) + "<0.1,1\n", "line 22: under a, '<0.1' is not a number"),
        ("site,b\nnorth,1\nsouth,2\nTotal,3\n", "'Total', sums up the others"),
        ("a,b\n", "found no table"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
    ],
)
def test_unclear_tables_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


def test_labels_that_only_look_missing_or_alike_are_kept(saved):
    table = read_table(saved("drug,gene,0\nNone,AA,1\nA,Aa,2\n-,aa,3\n"))
    assert table.to_dict("list") == {"drug": ["None", "A", "-"], "gene": ["AA", "Aa", "aa"], "0": [1, 2, 3]}


def test_a_column_that_is_unused_or_named_as_labels_may_mix_words_and_numbers(saved):
    path = saved("a,b,c\n" + "".join(f"{i % 20},{i % 7},{i % 3}\n" for i in range(99)) + "X,1,2\n")
    assert run_tests(path, variables="b,c").variables == ("b", "c")
    assert "X" in run_tests(path, categorical="a").data.columns["a"].levels
    with pytest.raises(InputError, match="line 101: under a, 'X' is not a number"):
        run_tests(path, variables="b,c", target="a")


def test_another_spelling_far_down_a_long_file(saved):
    table = read_table(saved("a;b\n" + "1,5;7\n" * 300_000 + "-;8\n1.234,5;9\n"))
    np.testing.assert_array_equal(table.a[-3:], [1.5, np.nan, 1234.5])


def workbook(tmp_path, **columns):
    pd.DataFrame(columns).to_excel(path := tmp_path / "book.xlsx", index=False)
    return path


def test_a_workbooks_numbers_keep_their_value_beside_text_with_decimal_commas(tmp_path):
    table = read_table(workbook(tmp_path, a=["1,5", "2,25", "1.234,5"], b=[2.197, "-", 3], c=[0.5, "2.197", 1]))
    expected = pd.DataFrame({"a": [1.5, 2.25, 1234.5], "b": [2.197, np.nan, 3], "c": [0.5, 2.197, 1]})
    pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(("number", "text"), [(987, "2.197"), (987, "1,234"), (1.5, "1,234"), (2.197, "1,5")])
def test_unclear_text_among_a_workbooks_numbers_is_refused(tmp_path, number, text):
    with pytest.raises(InputError, match=f"row 4: under a, '{text}'"):
        read_table(workbook(tmp_path, a=[number, number, text], b=[0.5, 0.25, 1.5]))


def test_three_decimals_throughout_are_no_thousands(saved):
    assert list(read_table(saved("a;b\n2.197;1\n-;2\n13.004;3\n"))["a"].dropna()) == [2.197, 13.004]


def test_workbooks_and_parquet(tmp_path, saved):
    frame = pd.DataFrame(EXPECTED)
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        frame.to_excel(writer, sheet_name="Trial", startrow=2, startcol=1, index=False, na_rep="NA")
        writer.sheets["Trial"]["A1"] = "A title"
        frame.head(2).to_excel(writer, sheet_name="Pilot")
    with pytest.raises(InputError, match="several sheets hold a table: Trial, Pilot"):
        read_table(book)
    write_table(frame, tmp_path / "t.parquet")
    frame.set_index("âge").to_parquet(tmp_path / "indexed.parquet")
    for path in (f"{book}#Trial", tmp_path / "t.parquet", tmp_path / "indexed.parquet"):
        pd.testing.assert_frame_equal(read_table(path), frame, check_dtype=False)
    for name in ("bad.xlsx", "bad.parquet"):
        with pytest.raises(InputError, match="not a readable"):
            read_table(saved(CLEAN, name))


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x"], "n": [-1.5, 2.0]})
    write_table(frame, path := tmp_path / "out.csv")
    assert path.read_text().split() == ["'=name,n", "'=1+1,-1.5", "'@x,2.0"]
    pd.testing.assert_frame_equal(read_table(path), frame, check_dtype=False)


def test_a_label_goes_by_its_commonest_spelling(saved):
    assert list(read_table(saved("a,site\n1,NORTH\n2,north\n3,north\n"))["site"]) == ["north"] * 3


def test_sheets_of_one_workbook_name_their_domains(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        for name, values in zip(("North", "Coast"), np.random.default_rng(0).normal(size=(2, 30, 2)), strict=True):
            pd.DataFrame(values, columns=["a", "b"]).to_excel(writer, sheet_name=name, index=False)
    assert run_tests([f"{book}#North", f"{book}#Coast"]).data.domains.levels == ("Coast", "North")


def test_last_rows_that_hold_only_their_domain_are_no_footer(tmp_path):
    (tmp_path / "d.csv").write_text("site,y\n" + "old,1.5\n" * 30 + "new,\n" * 30 + "Source: the clinic\n")
    assert read_table(tmp_path / "d.csv").site.value_counts().to_dict() == {"old": 30, "new": 30}
