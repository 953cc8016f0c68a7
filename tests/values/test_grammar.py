import random

import brute
import pytest

from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.errors import InputError
from dsep_engine.values.grammar import parse
from dsep_engine.values.statements import Ancestor, And, Edge, Not, Or, Separated


@pytest.mark.parametrize("text", ["Y _||_ C | A, B", "Y_||_C|A,B", "Y ⫫ C | {A, B}", "Y ⊥ C | A, B", "(Y ⟂ C | A, B)"])
def test_spellings_of_a_separation(text):
    assert parse(text) == Separated.pair("Y", "C", ["A", "B"])


def test_not_binds_tighter_than_and_and_that_tighter_than_or():
    expected = Or((And((Not(Edge("a", "b")), Ancestor("b", "c"))), Edge("c", "a")))
    assert parse("not a -> b AND b ~> c or a <- c") == expected


def test_printed_statements_read_back():
    rng, names = random.Random(0), ("body mass", 'say "é"', "or", "x_", "a|b")
    for _ in range(300):
        statement = brute.random_statement(rng, names, interventions=True, adjustment=True)
        assert parse(str(statement), names) == statement


def test_an_assumption_may_have_a_weight():
    assert Assumption.read("a -> b or b -> a @ 2.5") == Assumption(Or((Edge("a", "b"), Edge("b", "a"))), 2.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1: expected a variable name"),
        ("dose ->", "column 8: expected a variable name"),
        ("dose => pain", "column 6: expected one of"),
        ("dose _||_ dose", "'dose' stands twice"),
        ("dose _||_ pain | dose", "'dose' stands twice"),
        ("Dose -> pain", "Did you mean 'dose'"),
        ("dose -> pain @ 3", "only an assumption takes a weight"),
        ("(" * 500, "nested"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, ["dose", "pain"])


@pytest.mark.parametrize("weight", ["-1", "nan", "1e9", "much"])
def test_unusable_weights_are_refused(weight):
    with pytest.raises(InputError):
        Assumption.read(f"a -> b @ {weight}")
