import csv
import math
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from dsep_engine import formats
from dsep_engine.formats import write_facts
from dsep_engine.formats.output import whole_file
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Fact, Facts

# The published rule shows each p-value as it was read.
read_facts, read_input = partial(formats.read_facts, weights="p"), partial(formats.read_input, weights="p")

AWKWARD = ("a;b", "c,d", "=1+1", "-x", "NA", '"q"', "it's", "âge moyen", "007", "f(x)", "[k]", "p :- q. %", "#1", "a\\")


def nats(p, alpha=0.05):
    return round(abs(math.log(p / alpha)), 3)


def claims(facts):
    return sorted((*sorted((f.x, f.y)), sorted(f.given), sorted(f.do), f.independent, f.weight) for f in facts)


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("p", "0.5", (True, nats(0.5))),
        ("p", "0.001", (False, nats(0.001))),
        ("p", "0", (False, nats(1e-16))),
        ("p", "0.0", (False, nats(1e-16))),
        ("p", "0.0000", (False, nats(5e-5))),
        ("p", "< 2.2e-16", (False, nats(2.2e-16))),
        ("p", "p<.001***", (False, nats(0.001))),
        ("p", "> 0.2", (True, nats(0.2))),
        ("p", "50%", (True, nats(0.5))),
        ("p", "< 0.1", None),
        ("p", "", None),
        ("p", "NaN", None),
        ("log_p", "-5000", (False, 1000)),
        ("log_p", "-inf", (False, nats(1e-16))),
        ("independent", "TRUE", (True, math.inf)),
        ("dependent", "yes", (False, math.inf)),
        ("independent,weight", "false,2.5", (False, 2.5)),
        ("independent,weight", "false,", (False, math.inf)),
        ("independent,weight", "true,inf", (True, math.inf)),
        ("p,log_p,independent,weight", "0.5,-9,true,7", (True, 7)),
        ("p,log_p,independent", "0.5,-9,true", (False, nats(math.exp(-9)))),
        ("p,independent", "0.001,true", (False, nats(0.001))),
        ("p,independent", ",true", None),
    ],
)
def test_a_row_is_weighed_by_the_documented_rules(saved, columns, cells, expected):
    other = ",".join({"p": "0.3", "log_p": "-1", "weight": "1"}.get(name, "true") for name in columns.split(","))
    facts = read_facts(saved(f"x,y,given,{columns}\nA,B,,{cells}\nA,C,,{other}\n"))
    assert [(f.independent, f.weight) for f in facts if f.y == "B"] == ([expected] if expected else [])
    assert ("skipped 1 row with no usable result (line 2)" in facts.notes[0]) == (expected is None)
    assert facts.variables == ("A", "B", "C")


def test_zero_reads_as_the_smallest_positive_p_and_repeated_rows_both_count(saved):
    facts = read_facts(saved("x,y,given,p\nA,B,,0\nA,C,,1e-40\nA,C,,1e-40\n"), alpha=0.01)
    assert facts.weight.tolist() == [nats(1e-40, 0.01)] * 3


@pytest.mark.parametrize(
    "text",
    [
        'x,y,given,p\nA,B,"C,D",0.3\nC,D,,0.01\n',
        "X;Y;Z;p.value\r\nA;B;C, D;0,3\r\n;;;\r\nC;D;NA;0,01\r\n",
        "My tests\n\n u \t v \t S \t pval \nA \t B\t{C, D}\t.3\n\nC\tD\t{}\t1E-2\n",
        "sep=,\n# made by hand\nvar1,var2,cond,P-Value,,\nA,B,C D,0.3,,\n# more\nC,D,-,0.01,,\n",
        ",u,v,cond_vars,p-value\n0,A,B,\"['C', 'D']\",0.3\n1,C,D,[],0.01\n",
        'x,y,p,Conditioning set\nA,B,0.3,"c(""C"", ""D"")"\nx,y,p,Conditioning set\nC,D,0.01\n',
        'Hypothesis,p\n"A ⫫ B | C, D",0.3\nC _||_ D,0.01\n',
        "test,p.value\nA ~ B | C + D,0.3\nC ~ D,0.01\n",
        "x y given p\nA B C;D 0.3\nC D NA 0.01\n",
    ],
)
def test_hand_made_tables_read_alike(saved, text):
    expected = [("A", "B", ["C", "D"], [], True, nats(0.3)), ("C", "D", [], [], False, nats(0.01))]
    assert claims(read_input(saved(text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,given,p\nA,B,,1.2\n", "line 2: under p, '1.2' is not a p-value"),
        ("x,y,given,p\nA,B,,0.1\n\nA,C,,high\n", "line 4: under p, 'high' is not a number"),
        ("x,y,given,log_p\nA,B,,3\n", "line 2: under log_p"),
        ("x,y,given,independent\nA,B,,maybe\n", "neither true nor false"),
        ("x,y,given,independent,weight\nA,B,,true,-1\n", "line 2: under weight"),
        ("x,y,given,independent,weight\nA,B,,true\n", "line 2: the row has 4 cells"),
        ("x,y,given,p\nA,B,C,D,0.1\n", "line 2: the row has 5 cells"),
        ('x,y,given,p\nA,B,"C,0.1\nA,C,,0.2\n', "Close its double quote"),
        ("x,y,given,p\nA,B,A,0.1\n", "line 2: a variable stands twice"),
        ("x,y,given,p\nA,,,0.1\n", "line 2: under y, a variable's name is missing"),
        ("x,y,given,p\nAge,B,,0.1\nage,C,,0.1\n", "line 3: 'age' and 'Age' differ only in letter case"),
        ("x,y,held,p\nA,B,C,0.1\n", "no column is called given"),
        ("x,y,given,score\nA,B,C,0.1\n", "no column holds a p-value"),
        ("x,y,given,p,p\nA,B,,0.1,0.2\n", "two columns are called 'p'"),
        ("x,y,z,p\nA,B,1.96,0.05\n", "is a number, not a set"),
        ("x,y,given,p\n" + "A,B,,0.1\n" * 600 + '"A\n",B,,0.1\nA,B,,2\n', "line 604: under p"),
        ("x,y,given,p\n", "found no facts"),
        ("x,y,given,p,dsep_future\nA,B,,0.1,1\n", "comes from a later release"),
        ("x,y,given,p,dsep_jci\nA,B,,0.1,1\nA,C,,0.1,12\n", "line 3: dsep_jci is '12' here"),
        ("x,y,given,p\n" + "".join(f"A,V{i},,0.1\n" for i in range(64)), "65 variables exceed the limit"),
        ("", "the file is empty"),
    ],
)
def test_bad_tables_are_refused_with_place_and_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_facts(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2\n3,4\n",
        "x,y,z,p\n1,2,3,0.5\n2,1,0,0.25\n",
        "x,y,weight,independent\n1.5,2,70,true\n3,4,80,false\n",
        "x,y,condition,p\n1.5,2,treated,0.5\n3.1,4,control,0.2\n",
        "x,y,z,p\n" + "low,yes,a,0.5\nhigh,no,b,0.1\n" * 5,
    ],
)
def test_data_with_columns_called_x_and_y_stays_data(saved, text):
    assert isinstance(read_input(saved(text)), pd.DataFrame)


def test_variables_declare_and_never_drop_silently(saved):
    path = saved("x,y,given,p\nA,B,,0.1\nA,B,C,0.2\n")
    assert read_facts(path, variables=["D"]).variables == ("A", "B", "C", "D")
    chosen = read_facts(path, variables="B,A,D")
    assert (chosen.variables, len(chosen)) == (("B", "A", "D"), 1)
    assert "leaves out C and with that 1 fact" in chosen.notes[0]
    with pytest.raises(InputError, match=r"unknown context 'c'\. Did you mean 'C'"):
        read_facts(path, context=["c"])


def test_a_set_is_not_mistaken_for_a_missing_value(saved):
    facts = read_facts(saved("x,y,given,independent\nK,Cl,Na,true\nK,none,NA,true\nK,Cl,none,true\n"))
    assert [fact.given for fact in facts] == [("Na",), (), ("none",)]


def test_names_apply_to_a_table_of_column_numbers(saved):
    facts = read_facts(saved("x,y,given,independent\n1,3,2,true\n"), names=["A", "B", "C"])
    assert [*map(str, facts)] == ["A _||_ C | B"]


def awkward_facts():
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(60):
        x, y, *rest = (AWKWARD[place] for place in rng.permutation(len(AWKWARD)))
        weight = math.inf if rng.random() < 0.2 else round(rng.random() * 9, 3)
        rows.append(Fact(x, y, tuple(rest[: rng.integers(4)]), rng.random() < 0.5, weight, (x,) * rng.integers(2)))
    facts = Facts.of(rows, variables=["never tested"], context=["NA", "a;b"])
    return replace(facts, jci="12", min_confidence=2.5, target="=1+1", shift="a;b", reference="01")


def everything(facts):
    settings = (facts.context, facts.jci, facts.min_confidence, facts.target, facts.shift, facts.reference)
    return facts.variables, settings, claims(facts), [*map(everything, facts.alternatives)]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_written_facts_read_back(tmp_path, name):
    write_facts(awkward_facts(), tmp_path / name)
    assert everything(read_input(tmp_path / name)) == everything(awkward_facts())


def test_an_ind_file_reads_back_with_copies_added_up(tmp_path):
    def totals(facts):
        found = Counter()
        for *claim, weight in claims(facts):
            found[str(claim)] += weight
        return found

    write_facts(facts := awkward_facts(), tmp_path / "out.ind")
    again = read_input(tmp_path / "out.ind")
    assert everything(again)[:2] == everything(facts)[:2]
    assert totals(again) == pytest.approx(totals(facts))


def test_a_written_table_survives_pandas_and_shuffling_and_stays_text(tmp_path):
    main = awkward_facts()
    other = replace(main.over(AWKWARD[:9]), reference="site b")
    main = replace(main, details={"test": np.array(["=cmd", "g2"] * 30), "rows": np.arange(60)})
    facts = replace(main, alternatives=(other, replace(other.select([]), reference="NA")))
    write_facts(facts, path := tmp_path / "out.csv")
    assert {name: column.tolist() for name, column in read_facts(path).details.items()} == {
        name: column.tolist() for name, column in main.details.items()
    }
    assert not [cell for row in csv.reader(path.open(encoding="utf-8")) for cell in row if cell[:1] in tuple("=+-@")]
    shuffled = pd.read_csv(path).sample(frac=1, random_state=0)
    shuffled.to_csv(path, index=False)
    assert everything(read_facts(path)) == everything(read_facts(shuffled)) == everything(facts)


def test_the_first_stored_format_still_opens(saved):
    facts = read_facts(
        saved(
            "x,y,given,do,independent,weight,dsep_context,dsep_jci,dsep_min_confidence,dsep_target,dsep_shift,"
            "dsep_reference,dsep_variables,dsep_alternative\n"
            'Y,X,C,,false,2,C,12,3,Y,C,south,"C;X;Y;""a;b""",1\n'
            'Y,"""a;b""",C;X,X,true,1.5,C,12,3,Y,C,north,"C;X;Y;""a;b""",0\n'
        )
    )
    names, shared = ("C", "X", "Y", "a;b"), (("C",), "12", 3, "Y", "C")
    south = (names, (*shared, "south"), [("X", "Y", ["C"], [], False, 2)], [])
    assert everything(facts) == (names, (*shared, "north"), [("Y", "a;b", ["C", "X"], ["X"], True, 1.5)], [south])


def test_data_frames_and_other_containers(tmp_path):
    import polars as pl

    frame = pd.DataFrame({"x": ["A", "A"], "y": ["B", "C"], "given": [["C"], []], "p": [0.3, None]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.assign(given=["C", None]).to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1, index=False)
    read = [read_facts(frame), read_facts(pl.from_pandas(frame)), *map(read_input, tmp_path.iterdir())]
    assert [*map(claims, read)] == [[("A", "B", ["C"], [], True, nats(0.3))]] * 4
    assert claims(read_facts(awkward_facts().to_pandas())) == claims(awkward_facts())


def test_a_failed_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(KeyError), whole_file(path) as temporary:
        temporary.write_text("half")
        raise KeyError
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    with pytest.raises(InputError, match="cannot write"):
        write_facts(awkward_facts(), path.parent / "missing" / "out.csv")


def test_a_query_on_facts_imports_nothing_heavy(saved):
    code = "import sys, dsep_engine as d; repr(d.Engine(d.read_facts(sys.argv[1])).query_all('A -- B'))"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)", saved("x,y,given,independent\nA,B,,true\n")]
    assert not {"pandas", "scipy", "networkx", "numba"} & set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize(
    "text",
    [
        "x,y,given,p,rows\nA,B,,0.0000,10\nA,C,B,0.5,\n",
        'Tests\n\nx;y;p;given\n1;2;0,30\n\n# a comment\nx;y;p;given\n1; 3;NA;"2;4"\n4;3;<0,01;1;;\n',
    ],
)
def test_long_tables_are_read_as_short_ones_are(saved, monkeypatch, text):
    short = read_facts(path := saved(text))
    monkeypatch.setattr("dsep_engine.formats.sheet._LONG", 0)
    long = read_facts(path)
    assert len(short) == 2 and long.to_pandas().equals(short.to_pandas()) and long.notes == short.notes


def test_a_table_that_lost_its_sets_is_not_taken_for_data(saved):
    with pytest.raises(InputError, match="no column is called given"):
        read_input(saved("x,y,p,rows\n" + "a,b,0.5,9\nb,c,0.01,9\n" * 4))


def test_a_likely_slip_in_a_set_is_pointed_out(saved):
    [note] = read_facts(saved("x,y,given,p\ndose,pain,,0.01\nX100,pain,dosee;X101,0.5\n")).notes
    assert "'dosee' stands only in sets and may be a slip for 'dose'" in note and "'X101'" not in note
