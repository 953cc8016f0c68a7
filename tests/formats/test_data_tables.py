import numpy as np
import pandas as pd
import pytest

from dsep_engine.formats import read_table, write_table
from dsep_engine.values.errors import InputError

CLEAN = "âge,dose,site\n31,0.5,north\n45,1234.25,south\n52,,north\n"
EXPECTED = {"âge": [31, 45, 52], "dose": [0.5, 1234.25, np.nan], "site": ["north", "south", "north"]}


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


def test_an_unused_column_may_be_untidy(saved):
    path = saved("a,b,c\n" + "".join(f"{i},1,2\n" for i in range(20)) + "high,1,2\n")
    assert read_table(path, variables=["b", "c"]).shape == (21, 3)


def test_workbooks_and_parquet(tmp_path, saved):
    frame = pd.DataFrame(EXPECTED)
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        frame.to_excel(writer, sheet_name="Trial", startrow=2, startcol=1, index=False, na_rep="NA")
        writer.sheets["Trial"]["A1"] = "A title"
        frame.head(2).to_excel(writer, sheet_name="Pilot")
    with pytest.raises(InputError, match="several sheets hold a table: Trial, Pilot"):
        read_table(book)
    write_table(frame, tmp_path / "t.parquet")
    for path in (f"{book}#Trial", tmp_path / "t.parquet"):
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
