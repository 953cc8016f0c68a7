"""Bring facts into the form that domain adaptation needs: the target is never seen where the shift is on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dsep_engine.render import text
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import contains, mask_of, singletons
from dsep_engine.values.statements import quote

if TYPE_CHECKING:
    from dsep_engine.citests import Study

_MOST_LISTED = 10  # variables; past this, most statements are not meant to be tested


def hide_target(facts: Facts, target: str, shift: str | None) -> Facts:
    """The facts that use no value of `target` from the target domain. They name their `shift`."""
    _check(target, shift, facts.variables, facts.context)
    shift = shift or facts.shift or (facts.context[0] if len(facts.context) == 1 else None)
    if shift is None:
        choices = f" The contexts are {text.listed(facts.context)}." if facts.context else ""
        raise InputError(f"which variable marks the target domain? Name it with --shift.{choices}")
    require_known(shift, facts.variables, "shift")
    if facts.alternatives and shift != facts.shift:
        raise InputError(f"these facts were made for the shift {facts.shift!r}, not {shift!r}. Test the data again.")
    alternatives = tuple(_from_sources(other, target, shift) for other in facts.alternatives)
    return replace(_from_sources(facts, target, shift), alternatives=alternatives)


def masked_study(study: Study, target: str, shift: str | None) -> Study:
    """The study of the same table in which `target` is hidden in the target domain."""
    data = study.data
    _check(target, shift, data.variables, data.context)
    shift = shift or data.shift or (data.context[0] if len(data.context) == 1 and data.domains is None else None)
    return study if (data.target, data.shift) == (target, shift) else study.reread(target=target, shift=shift)


def untested(facts: Facts) -> Facts | None:
    """The statements without a fact, apart from those that need target labels or lie between two contexts."""
    if len(facts.variables) > _MOST_LISTED:
        return None
    rest = _from_sources(facts.unlisted(), str(facts.target), str(facts.shift))
    contexts = np.uint64(mask_of(rest.context, rest.variables))
    return rest.select((singletons(rest.x) | singletons(rest.y)) & ~contexts != 0)


def _check(target: str, shift: str | None, variables: Sequence[str], context: Sequence[str]) -> None:
    require_known(target, variables, "target")
    if target in context or target == shift:
        raise InputError(f"the target {target!r} is also a context. Choose the variable that you want to predict.")


def _from_sources(facts: Facts, target: str, shift: str) -> Facts:
    index = facts.variables.index
    mentions_target = contains(singletons(facts.x) | singletons(facts.y) | facts.given, index(target))
    needs_labels = mentions_target & ~contains(facts.given, index(shift))
    notes = facts.notes
    if needs_labels.any():
        y, c = quote(target), quote(shift)
        notes += (
            f"Left out {text.count(int(needs_labels.sum()), 'fact')} with {y} but without {c} given: such tests need "
            f"{y} in the target domain. If they used source rows only, add {c} to their conditioning sets. "
            "If they used all rows, `query` without --target takes them as they are.",
        )
    context = tuple(dict.fromkeys([*facts.context, shift]))
    return replace(facts.select(~needs_labels), context=context, target=target, shift=shift, notes=notes)
