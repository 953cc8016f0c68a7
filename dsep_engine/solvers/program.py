"""A problem as ASP text: the instance, and the encoding files that it needs."""

from collections.abc import Iterable

import clingo
import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.circuit import Atom, Circuit
from dsep_engine.solvers.problem import INFINITE, Problem
from dsep_engine.values.classes import encoding
from dsep_engine.values.sets import members
from dsep_engine.values.statements import Statement


class Program(Circuit):
    """Collects rules. Literal k is the ASP atom `holds(k)`.

    `needs_walks` is set when a statement asks for walks; those must be known before the encoding is grounded.
    """

    def __init__(self, problem: Problem, rows: NDArray[np.bool_], *, lattice: bool) -> None:
        super().__init__(problem)
        self.lattice, self.needs_walks = lattice, False
        self._names = names = [str(clingo.String(name)) for name in problem.variables]
        self._sets: set[int] = set()
        self._lines = [f"node({name})." for name in names]
        self._lines += [f"context({names[problem.index(name)]})." for name in problem.context]
        self._lines += [f"jci({digit})." for digit in problem.jci]
        self._lines += [f"apart({names[x]},{names[y]})." for x, y in np.argwhere(np.triu(problem.apart, 1))]
        self._lines.append(f"broken(always,{self._weight(problem.offset)})." if problem.offset < 2**31 else "")
        self.offset = 0 if problem.offset < 2**31 else problem.offset
        own = rows & (problem.cost != 0)
        for arguments, cost in zip(self._asked(own), problem.cost[own].tolist(), strict=True):
            self._lines.append(f"{'independent' if cost > 0 else 'dependent'}({arguments},{self._weight(abs(cost))}).")
        for tests, misfits, credit in problem.pairs:
            taken, first = rows[tests], tests[0]
            for arguments, misfit in zip(self._asked(tests[taken]), misfits[taken].tolist(), strict=True):
                self._lines.append(f"tested({arguments},{misfit}).")
            if credit and taken.all():  # else a test that was left out may be the one that is explained
                pair = f"{names[problem.x[first]]},{names[problem.y[first]]},{self._set(int(problem.do[first]))}"
                self._lines.append(f"credit({pair},{credit}).")
        for number, (statement, cost) in enumerate(problem.assumed):
            self._lines.append(f"broken({number},{self._weight(cost)}) :- {self._body([-self.literal(statement)])}.")

    def take(self) -> str:
        """The rules collected since the last call."""
        text, self._lines, self.needs_walks = "\n".join(self._lines) + "\n", [], False
        return text

    def whole(self, statements: Iterable[Statement] = ()) -> str:
        """A complete program that also defines the literals of these statements."""
        for statement in statements:
            self.literal(statement)
        problem, files = self.problem, self.problem.graph_class.files
        parts = ["graph", "jci", "loss"] + [name for name in ("acyclic", "sufficient") if name in files]
        parts += ["pairs"] * bool(len(problem.pairs))
        parts += ["sets", "lattice", "inducing"] if self.lattice else ["adjacent"]
        if self.needs_walks or not self.lattice:
            parts += ["walks", "adjustment"] + ["sigma"] * ("sigma" in files)
        return "\n".join([*map(encoding, parts), "% The instance.", self.take()])

    def new_atom(self, atom: Atom) -> int:
        arguments = f"{self._names[atom.x]},{self._names[atom.y]}"
        if atom.kind == "connected":
            arguments = self._ask(atom.x, atom.y, atom.given, atom.do)
        elif atom.kind == "adjusts":
            arguments += f",{self._set(atom.given)}"
            self._demand(f"candidate({arguments}).")
        elif atom.kind == "adjacent" and not self.lattice:
            self._demand(f"pair({arguments}).")
        return self._define(f"{atom.kind}({arguments})")

    def new_conjunction(self, parts: tuple[int, ...]) -> int:
        return self._define(self._body(parts))

    def _define(self, body: str) -> int:
        number = len(self.literals) + 1
        self._lines.append(f"holds({number}) :- {body}.")
        return number

    def _ask(self, x: int, y: int, given: int, do: int) -> str:
        arguments = f"{self._names[x]},{self._names[y]},{self._set(given)},{self._set(do)}"
        if do or not self.lattice:
            self._demand(f"asked({arguments}).")
        return arguments

    def _asked(self, rows: NDArray[np.bool_ | np.intp]) -> Iterable[str]:
        columns = self.problem.x, self.problem.y, self.problem.given, self.problem.do
        return map(self._ask, *(column[rows].tolist() for column in columns), strict=True)

    def _demand(self, fact: str) -> None:
        self._lines.append(fact)
        self.needs_walks = True

    def _set(self, mask: int) -> str:
        term = str(mask) if mask < 2**31 else f'"{mask}"'  # clingo's numbers have 32 bits
        if not self.lattice and mask not in self._sets:
            self._sets.add(mask)
            self._lines += [f"in({self._names[member]},{term})." for member in members(mask)]
        return term

    @staticmethod
    def _body(literals: Iterable[int]) -> str:
        return ", ".join(f"holds({k})" if k > 0 else f"not holds({-k})" for k in literals) or "#true"

    @staticmethod
    def _weight(cost: int) -> str:
        return "hard" if cost >= INFINITE else str(cost)
