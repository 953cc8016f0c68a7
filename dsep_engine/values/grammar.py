"""Read statements from text."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple, NoReturn

from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MAX_NESTING
from dsep_engine.values.statements import (
    KEYWORDS,
    Adjacent,
    Adjusts,
    Ancestor,
    And,
    Confounded,
    Edge,
    Junction,
    Not,
    Or,
    Relation,
    Separated,
    Statement,
)

_TOKEN = re.compile(
    r"""(?P<sign>_\|\|_|_\|_|[⫫⊥⟂])
      | (?P<symbol><->|->|<-|~>|<~|--|[|,(){}])
      | @\s*(?P<weight>\S*)
      | "(?P<quoted>(?:[^"]|"")*)"
      | (?P<word>(?:(?!_\|\|?_)[\w.])+)
      | (?P<stray>\S)""",
    re.VERBOSE,
)
_RELATIONS: dict[str, type[Relation]] = {kind.symbol: kind for kind in (Edge, Confounded, Ancestor, Adjacent)}
_REVERSED: dict[str, type[Relation]] = {"<-": Edge, "<~": Ancestor}


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


def parse(text: str | Statement, variables: Collection[str] | None = None) -> Statement:
    """Read one statement. With `variables`, any other name is an error.

    >>> print(parse("not Y ⫫ C1 | X1 or A <- B"))
    not Y _||_ C1 | X1 or B -> A
    """
    statement, weight = parse_weighted(text, variables)
    if weight is not None:
        raise InputError(f"in {text!r}: only an assumption takes a weight. Remove '@ {weight:g}'.")
    return statement


def parse_weighted(text: str | Statement, variables: Collection[str] | None = None) -> tuple[Statement, float | None]:
    """Read a statement and the weight after its `@`, if it has one."""
    statement, weight = (text, None) if isinstance(text, Statement) else _Parser(text).whole()
    if variables is not None:
        try:
            for name in statement.names():
                require_known(name, variables)
        except InputError as error:
            raise InputError(f"in '{text}': {error}") from None
    return statement, weight


def _token(match: re.Match[str]) -> _Token:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "symbol" or (kind == "word" and text.lower() in KEYWORDS):
        kind = text.lower()
    elif kind in ("word", "quoted"):
        kind, text = "name", text.replace('""', '"')
    return _Token(kind, text, match.start() + 1)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [_Token("end", "", len(text) + 1), *reversed([*map(_token, _TOKEN.finditer(text))])]
        self.depth = 0

    def whole(self) -> tuple[Statement, float | None]:
        statement, weight = self.disjunction(), None
        if self.tokens[-1].kind == "weight":
            try:
                weight = float(self.tokens[-1].text.replace(",", "."))
            except ValueError:
                self.fail("a number after '@'")
            self.tokens.pop()
        self.expect("end", "'and', 'or' or the end")
        return statement, weight

    def disjunction(self) -> Statement:
        return self.joined(Or, lambda: self.joined(And, self.negation))

    def joined(self, junction: type[Junction], part: Callable[[], Statement]) -> Statement:
        parts = [part()]
        while self.take(junction.word):
            parts.append(part())
        return parts[0] if len(parts) == 1 else junction(tuple(parts))

    def negation(self) -> Statement:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"a statement is nested more than {MAX_NESTING} deep. Flatten it.")
        if self.take("not"):
            statement: Statement = Not(self.negation())
        elif self.take("("):
            statement = self.disjunction()
            self.expect(")", "')'")
        else:
            statement = self.atom()
        self.depth -= 1
        return statement

    def atom(self) -> Statement:
        left = self.names()
        if self.take("adjusts"):
            cause = self.name()
            self.expect("~>", "'~>'")
            return Adjusts(cause, self.name(), left)
        if left and self.take("sign"):
            return Separated(left, self.names() or self.fail("a variable name"), *self.conditions())
        kind = self.tokens[-1].kind
        if len(left) != 1 or (kind not in _RELATIONS and kind not in _REVERSED):
            self.fail("one of _||_ -> <-> ~> --" if len(left) == 1 else "'_||_' or 'adjusts' after a set")
        self.tokens.pop()
        return _RELATIONS[kind](left[0], self.name()) if kind in _RELATIONS else _REVERSED[kind](self.name(), left[0])

    def conditions(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        given: list[str] = []
        do: list[str] = []
        more = self.take("|") and self.tokens[-1].kind not in ("end", "weight", ")", "and", "or")
        while more:
            if self.take("do"):
                self.expect("(", "'(' after 'do'")
                do += self.names()
                self.expect(")", "')'")
            else:
                given += self.names() if self.tokens[-1].kind == "{" else [self.name()]
            more = self.take(",")
        return tuple(dict.fromkeys(given)), tuple(dict.fromkeys(do))

    def names(self) -> tuple[str, ...]:
        braced = self.take("{")
        if braced and self.take("}"):
            return ()
        names = [self.name()]
        while self.take(","):
            names.append(self.name())
        if braced:
            self.expect("}", "'}'")
        return tuple(names)

    def name(self) -> str:
        return self.expect("name", "a variable name").text

    def take(self, kind: str) -> bool:
        return self.tokens[-1].kind == kind and bool(self.tokens.pop())

    def expect(self, kind: str, wanted: str) -> _Token:
        return self.tokens.pop() if self.tokens[-1].kind == kind else self.fail(wanted)

    def fail(self, wanted: str) -> NoReturn:
        token = self.tokens[-1]
        found = "the end" if token.kind == "end" else repr(token.text)
        needs_quotes = token.kind in ("name", "stray", "(", *KEYWORDS)
        hint = " A name with spaces or symbols goes in double quotes." if needs_quotes else ""
        raise InputError(f"cannot read {self.text!r} at column {token.column}: expected {wanted}, found {found}.{hint}")
