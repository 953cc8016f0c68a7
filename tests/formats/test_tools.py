"""Files in each tool's form, all with the same two tests."""

import math
import random
import re
from functools import partial

import pytest

import dsep_engine.formats
from dsep_engine.formats import FORMATS, read_knowledge, write_facts
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Fact, Facts

# The published rule shows each p-value as it was read.
read_facts, read_input = (
    partial(dsep_engine.formats.read_facts, weights="p"),
    partial(dsep_engine.formats.read_input, weights="p"),
)

NAMES = ["site", "dose", "age", "y"]
RESULTS = {
    "causal-learn-cache": '{"method_name": "fisherz", "0;1": 0.002, "0;3|1.2": 0.41}',
    "causal-learn-log": "0 dep 1 | () with p-value 0.002000\n\n1 dep 0 | () with p-value 0.002000\n"
    "Depth=2: 50%| 0 ind 3 | (np.int64(1), np.int64(2)) with p-value 0.410000\nOrienting collider: a *-> b\n",
    "pcalg-log": "Order=0; remaining edges:12\nx= 1  y= 2  S=  : pval = 0.002 \nx= 2  y= 1  S=  : pval = 0.002 \n"
    "x= 1  y= 4  S= 2 3 : pval = 0.41 \n",
    "pcalg": "x = 0, y = 1, S = () : pval = 0.002\nx = 0, y = 3, S = (1, 2) : pval = 0.41\n",
    "bnlearn-test": "\n\tFisher's Z\n\ndata:  site ~ dose  \nzf = 3.1, p-value = 2e-03\n\n"
    "data:  site ~ y | dose + age\nzf = 0.8, df = 9, p-value = 0.4100\n",
    "bnlearn-log": "* investigating\n    > node site is dependent on dose (p-value: 0.002).\n"
    "    > node site is independent from y given dose age (p-value: 0.41).\n"
    "    > y indep. site given ' age dose ' ( p-value: 0.41 ).\n",
    "bnlearn": "  > testing site -> dose with conditioning set '  '.\n    > p-value is 0.002 .\n"
    "  > testing site -> y with conditioning set ' dose age '.\n    > p-value is 0.41 .\n",
    "tigramite-tests": "{(((0, 0),), ((1, 0),), ()): (np.float64(0.5), np.float64(0.002), np.True_), "
    "(((0, 0),), ((3, 0),), ((1, 0), (2, 0))): (0.02, 0.41, False)}",
    "tigramite-log": "Link (site  0) o?o dose (1/9):\n with conds_y = [ ]\n"
    " Subset 0: () gives pval = 0.00200 / val = 1\n"
    "Triple (y  0) o-o dose o-o site (1/2)\n Subset 0: (dose 0) (age 0)  gives pval = 0.41000 / val = 0.1\n",
    "tetrad-log": "Starting\nDependent: site _||_ dose\tp = 2.0E-3\n"
    "Independence accepted: site _||_ y | dose, age\tp = 0.4100\n",
    "dagitty": '"","estimate","p.value"\n"site _||_ dose",0.3,0.002\n"site _||_ y | age, dose",0.02,0.41\n',
    "dagitty-print": "            estimate p.value\nsite _||_ dose  0.3 0.002000\n"
    "site _||_ y | age, dose -0.02 0.410000\n",
    "pgmpy": ",u,v,cond_vars,p-value\n0,site,dose,[],0.002\n1,site,y,\"['dose', 'age']\",0.41\n",
    "pgmpy-print": "      u     v  cond_vars  p-value\n0  site  dose  []  0.002000\n"
    "1  site     y  [dose, age]  0.410000\n",
    "ind": "node(1..4).\ndep(1,2,0,0,12,3219).%p=0.002\nindep(1,4,6,0,0,2104).\n",
    "ind-0": "#const nrnodes = 4.\ndep( 0 , 1 , 0 ,0, 12 , 3219 ).\nindep( 0 , 3 , 6 ,0, 0 , 2104 ).\n",
    "ind-1": "dep(1,2,0,0,12,3219). indep(1,4,6,0,0,2104).\n",
    "ind-names": "dep(site, dose, {}, {}).%p=0.002 w=3219\nindep(site, y, {dose,age}, {}).%p=0.41 w=2104\n",
    "argcausaldisco": "ext_dep(0,1,empty). I=3.219, NA\n:~ ext_indep(0,3,s1y2). [-420800000000000]\n",
    "independences": "not site _||_ dose @ 3.219\nsite ⫫ y | dose, age, p = 0.41\n",
}


def stated(facts):
    return {(frozenset((fact.x, fact.y)), frozenset(fact.given), fact.independent): fact.weight for fact in facts}


@pytest.mark.parametrize("format", RESULTS)
@pytest.mark.parametrize("named", [False, True])
def test_each_tool_gives_the_same_facts(saved, format, named):
    facts = read_input(saved(RESULTS[format], "results.txt"), names=NAMES, format=format if named else None)
    assert len(facts) == 2
    assert stated(facts) == {
        (frozenset({"site", "dose"}), frozenset(), False): pytest.approx(math.log(0.05 / 0.002), abs=0.004),
        (frozenset({"site", "y"}), frozenset({"dose", "age"}), True): pytest.approx(math.log(0.41 / 0.05), abs=0.001),
    }
    assert "2 facts (1 independence, 1 dependence)" in facts.notes[0]


@pytest.mark.parametrize(
    ("text", "largest_p"),
    [
        ("0 dep 1 | () with p-value 0.000000", 5e-7),
        ("0 dep 1 | () with p-value 0.000001", 1.5e-6),
        ("Dependent: a _||_ b\tp = 0.0000", 5e-5),
        ("data:  a ~ b\ncor = 0.9, p-value < 2.2e-16", 2.2e-16),
        ('{"0;1": 0.0}', 1e-16),
    ],
)
def test_a_rounded_p_value_weighs_no_more_than_its_text_supports(saved, text, largest_p):
    assert read_facts(saved(text)).weight.tolist() == [round(math.log(0.05 / largest_p), 3)]


@pytest.mark.parametrize(
    "text",
    [
        '{"0;1": 0.3, "0;2": NaN}',
        '{"0;1": 0.3, "0.1;2": 1e-9}',
        "x= 1  y= 2  S=  : pval = 0.3\nx= 1  y= 3  S=  : pval = 1\n",
        "x= 1  y= 2  S=  : pval = 0.3\nx= 1  y= 3  S=  : pval = NA\n",
        "> node a is independent from b (p-value: 0.3).\n> node c remains in the markov blanket. ( p-value: 0.01 )",
        "node(1..3).\nindep(1,2,0,0,4,1792).\n% UNKNOWN indep(1,3,0,0,2,0).\n",
    ],
)
def test_a_test_that_gives_no_fact_is_counted(saved, text):
    facts = read_facts(saved(text))
    assert facts.weight.tolist() == [1.792]
    assert "skipped 1 row" in facts.notes[0]


def test_independent_sets_share_their_weight_among_the_pairs(saved):
    facts = read_facts(saved('{"0.1;3|2": 0.5}'), names=NAMES)
    assert [*map(str, facts)] == ["site _||_ y | age @ 1.151", "dose _||_ y | age @ 1.151"]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("a _||_ b\na _||_ c | b, d\n", None),
        ("(a ⟂ b)\n(a ⟂ c | b, d)", None),
        ("[(a ⟂ b), (a ⟂ c | b, d)]", None),
        ("a \\perp b\na \\perp c \\mid b, d", "pgmpy"),
        ("a b\na c b d\n", "tetrad"),
        ("{frozenset({'a', 'b'}): (), frozenset({'a', 'c'}): ('b', 'd')}", None),
    ],
)
def test_lists_are_hard_and_complete_only_on_request(saved, text, format):
    assert [*map(str, read_facts(saved(text), format=format))] == ["a _||_ b", "a _||_ c | b, d"]
    complete = read_facts(saved(text), format=format, complete=True)
    assert len(complete) == 24
    assert {str(fact) for fact in complete if fact.independent} == {"a _||_ b", "a _||_ c | b, d"}


def test_details_of_single_formats(saved):
    def read(text, **options):
        return [*map(str, read_facts(saved(text), **options))]

    assert read("ag_y _||_ ds_l\n", names=["dose_level", "age_years"]) == ["age_years _||_ dose_level"]
    assert read("{(((0, -1),), ((1, 0),), ()): (0.1, 0.05, False)}") == ['not "X1(t-1)" _||_ X2 @ 0']
    assert read("node(1..3).\n:- indep(1,2,4).\ndep(1,3,0,1,2,1e+05).") == [
        "not X1 _||_ X2 | X3",
        "not X1 _||_ X3 | do(X1) @ 100",
    ]
    assert read(RESULTS["pgmpy"], format="pgmpy-equivalence") == ["site _||_ dose @ 3.219"]
    arcs = "from,to,strength\na,c,0.005\nb,c,0.5\n"
    assert read(arcs, format="bnlearn-strength") == ["not a _||_ c | b @ 2.303", "b _||_ c | a @ 2.303"]
    labelled = read_facts(saved("#const nrnodes = 3.\ninode(0).\n% labels:  c a b\nindep(0,1,0,0,4,10)."))
    assert (labelled.variables, labelled.context) == (("c", "a", "b"), ("c",))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ds_lv _||_ ds_lm\nds_l _||_ mrkr\n", {}, "line 2: the shortened name 'ds_l' may be"),
        ("ds_l _||_ y\n", {"names": ["dose_level", "dose_limit", "y"]}, "may be dose_level or dose_limit"),
        ('"","p.value"\n"a._.._.b",0.1\n', {}, "abbreviate.names=FALSE"),
        ('"","estimate","std.error"\n"a _||_ b",0.1,0.2\n', {}, "no p-values"),
        ("from,to,strength\na,b,0.01\n", {}, '`format="bnlearn-strength"`'),
        ("from,to,strength\na,b,-150\n", {"format": "bnlearn"}, "scores, not p-values"),
        ("from,to,strength,direction\na,b,1,1\n", {"format": "bnlearn"}, "frequencies"),
        ("indep(1,2,0,0,700).\n", {}, '`format="ind-0"` or `format="ind-1"`'),
        ("node(1..2).\nindep(1,2,0,0,0,7).\n:- causes(1,2).\n", {}, "line 3: .* is not a test"),
        ("#const nrnodes = 2.\n% labels: a b c\nindep(0,1,0,0,0,7).", {}, "`names=`"),
        ("0 dep 1 | () with p-value 0.1\n0 dep 2 | (1,) with p-", {}, "line 2: cannot read the test"),
        ("data:  a ~ b\n\ndata:  a ~ c\np-value = 0.2", {}, "lacks its 'data:' line or its p-value"),
        ("Link (a -1) -?> b (1/2):\nSubset 0: () gives pval = 0.1 / val = 0", {}, "lagged"),
        ("a _||_ b\na _||_ c  0.03\n", {}, "line 2: cannot read"),
        ('{"0;3": 0.1}', {"names": ["a", "b"]}, "each of the 4 columns"),
        ('{"0;3": 0.1}', {"complete": True}, "plain list of independences"),
        ('{"0;3": 0.1}', {"format": "tetrod"}, "Did you mean 'tetrad'"),
    ],
)
def test_doubt_is_refused_with_a_way_forward(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        read_input(saved(text), **options)


def test_a_written_ind_file_is_plain_asp_whatever_the_names(tmp_path):
    import clingo

    names = ("a. b :- c", "%*", "x\ny. #show", "é")
    write_facts(Facts.of([Fact(names[3], names[0], names[1:2], False, 1.5)], names, names[:1]), tmp_path / "t.ind")
    control = clingo.Control()
    control.load(str(tmp_path / "t.ind"))
    control.ground([("base", [])])
    assert {str(atom.symbol) for atom in control.symbolic_atoms} == {"inode(0)", "dep(0,3,2,0,4,1500)"}
    assert read_facts(tmp_path / "t.ind").variables == names


OTHER_SEEDS = [
    "x,y,given,do,independent,weight,dsep_context,dsep_variables,dsep_alternative\nA,B,C,A,true,1.5,C,A;B;C,0\n",
    "Title\na;b;c\n1,5;2;u\n3;NA;v\n4;5;u\n",
    'dag { u [latent] u -> { a "b c" } a <-> d }',
    "pag { a @-> b b <-@ c c @-@ d }",
    'digraph G { edge [dir=both]; subgraph s { 1 [label="a"]; 1 -> 2 } }',
    "Graph Nodes:\na;b;(u)\n\nGraph Edges:\n1. a --> b dd\n2. u --> b\n",
    "[a][b|a][c|a:b]",
    "from,to\na,b\nb,c\n",
    "a -> b\nb <-> c\n",
    ",a,b\na,0,1\nb,0,0\n",
    '[[[""], ["-->"]], [["<--"], [""]]]',
    "Variable i,Variable j,Time lag of i,Link type i --- j,Link value\na,b,0,o-o,0.2\n",
    "/knowledge\naddtemporal\n1* a b\n2 c\nforbiddirect\na c\nrequiredgroup\na\nb c\n",
    "tiers: a < b, c @ 2\nnot a -> b # why\n",
    "{frozenset({'a', 'b'}): ('c',)}",
    "from,to,strength\na,c,0.005\n",
    '#const nrnodes = 2.\ninode(1).\n% dsep-engine: {"dsep_variables": "a;b", "dsep_context": "b"}\ndep(0,1,0,0,0,5).',
]
SPLINTERS = [*'\n\n,,;;\t ""\'()[]{}|.-<>@#%*0019é²', "", "", "", "nan", "inf", "1e999", "9" * 25, "_||_", "->"]


def fuzz(path, text, rng, rounds, formats):
    """Damage a text and read it. Returns how often that gave a result; any fault but an input error escapes."""
    results, parts = 0, re.findall(r"\w+|\W", text)
    for _ in range(rounds):
        damaged = list(parts)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(parts))
            damaged[start : start + rng.choice([0, 1, 1, 1, 5, 99])] = [rng.choice(rng.choice([SPLINTERS, parts]))]
        path.write_text("".join(damaged), encoding="utf-8")
        try:
            if rng.random() < 0.2:
                read_knowledge(path, ["a", "b", "c"])
            else:
                format = rng.choice([None, None, *formats, rng.choice(FORMATS)])
                read_input(path, format=format, names=rng.choice([None, None, NAMES]))
            results += 1
        except InputError:
            pass
    return results


def test_damaged_files_give_results_or_input_errors(tmp_path):
    rng, path = random.Random(0), tmp_path / "whitelist.txt"
    results = sum(fuzz(path, text, rng, 30, [format]) for format, text in RESULTS.items())
    results += sum(fuzz(path, text, rng, 30, ["adjacency", "edges", "bnlearn", "arrows"]) for text in OTHER_SEEDS)
    assert results > 100
