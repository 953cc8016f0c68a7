"""The lattice's faces and clauses as flat arrays."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers import faces
from dsep_engine.solvers.clauses import FALSE
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.solvers.kernels import kernel

CLASH = -1
PLACES, FREE = faces.PLACES, faces.FREE
EXHAUSTED, MODEL, PAUSED = range(3)  # how a search ends


class Rules(NamedTuple):
    """Constraint c is face c if c < len(faces), and otherwise clause c - len(faces). Variable 0 is always false."""

    faces: Any
    implied: Any  # for each partly filled face, in base 3: the free places forced false, then those forced true
    literals: Any
    clause_start: Any
    uses: Any  # the constraints that each variable occurs in, faces last
    use_start: Any

    @classmethod
    def of(cls, lattice: Encoding) -> Rules:
        kept = [block != FALSE for block in lattice.blocks]
        literals = np.concatenate([block[keep] for block, keep in zip(lattice.blocks, kept, strict=True)])
        lengths = np.concatenate([[0], *(keep.sum(axis=1) for keep in kept)])
        places = np.maximum(lattice.faces, 0)
        counts = np.bincount(np.concatenate([places.ravel(), np.abs(literals)]), minlength=lattice.count + 1)
        uses, use_start = np.empty(counts.sum(), np.int32), np.append(counts.cumsum(), counts.sum())
        rules = cls(places, _implied(), literals, lengths.cumsum(), uses, use_start)
        _index_uses(rules)
        return rules


@cache
def _implied() -> Any:
    possible = faces.completable().T  # the first place is the lowest digit
    implied = np.where(possible, 0, CLASH).astype(np.int32)
    for place in range(PLACES):
        false, true, _ = ~np.moveaxis(possible, -1 - place, 0)
        np.moveaxis(implied, -1 - place, 0)[FREE] |= true << place | false << PLACES + place
    return implied.ravel()


@kernel
def _index_uses(rules: Rules) -> None:
    """Fill `uses`, moving each entry of `use_start` back from the end of its variable's run to the start."""
    for face in range(len(rules.faces)):
        for variable in rules.faces[face]:
            rules.use_start[variable] -= 1
            rules.uses[rules.use_start[variable]] = face
    for clause in range(len(rules.clause_start) - 1):
        for at in range(rules.clause_start[clause], rules.clause_start[clause + 1]):
            variable = abs(rules.literals[at])
            rules.use_start[variable] -= 1
            rules.uses[rules.use_start[variable]] = len(rules.faces) + clause


@kernel
def face_code(rules: Rules, value: Any, face: int) -> int:
    code = 0
    for place in range(PLACES - 1, -1, -1):
        code = 3 * code + value[rules.faces[face, place]]
    return code


@kernel
def culprit(rules: Rules, value: Any, x: Any) -> int:
    """A free variable in a constraint that x breaks once rounded, or 0 if it breaks none."""
    for face in range(len(rules.faces)):
        code = free = 0
        for variable in rules.faces[face][::-1]:
            code, free = 3 * code + (x[variable] > 0.5), variable if value[variable] == FREE else free
        if rules.implied[code] == CLASH:
            return free
    for clause in range(len(rules.clause_start) - 1):
        free = 0
        for literal in rules.literals[rules.clause_start[clause] : rules.clause_start[clause + 1]]:
            if (x[abs(literal)] > 0.5) == (literal > 0):
                break
            free = literal if free == 0 and value[abs(literal)] == FREE else free
        else:
            return free
    return 0
