"""Progression: what is left of a formula once a step has been taken (Bacchus and Kabanza, 2000)."""

from functools import lru_cache

from scenarios.ltl.formula import FALSE, TRUE, Formula
from scenarios.ltl.operators import conjunction, disjunction, negation
from scenarios.ltl.tokens import ALWAYS, AND, EVENTUALLY, NEXT, NOT, OR

_MAX_CLAUSES = 128  # more would never fit in an observation


@lru_cache(maxsize=2**14)
def progress(formula: Formula, true_letters: str) -> Formula:
    """What the steps to come must satisfy, after one at which exactly `true_letters` held."""
    if not formula.letters:
        return formula
    if not formula.arguments:
        return FALSE if formula.letters.isdisjoint(true_letters) else TRUE
    if formula.operator == NEXT:
        return formula.arguments[0]
    parts = tuple(progress(argument, true_letters) for argument in formula.arguments)
    rest = _combine(formula, parts)
    if len(rest.tokens) <= len(formula.tokens):
        return rest
    # Some formulas, such as (G a) U (G b), would gain a layer of "and" and "or" at every step. They are
    # made of a fixed stock of temporal parts, which has only so many two-layer forms: that bounds them.
    forms = rest, _two_layers(rest, OR), _two_layers(rest, AND)
    return min(forms, key=lambda form: len(form.tokens))


def _combine(formula: Formula, parts: tuple[Formula, ...]) -> Formula:
    """The rule for the formula's root, given its progressed arguments."""
    if formula.operator in (AND, OR):
        if parts == formula.arguments:  # as on most steps
            return formula
        return conjunction(*parts) if formula.operator == AND else disjunction(*parts)
    if formula.operator == NOT:
        return negation(parts[0])
    if formula.operator == EVENTUALLY:
        return disjunction(parts[0], formula)
    if formula.operator == ALWAYS:
        return conjunction(parts[0], formula)
    meanwhile, goal = parts
    return disjunction(goal, conjunction(meanwhile, formula))


def _two_layers(formula: Formula, outer: int) -> Formula:
    """The disjunctive (`outer` is OR) or conjunctive (AND) normal form; or `formula`, if that is huge."""
    if formula.operator not in (AND, OR):
        return formula
    join_outer, join_inner = (disjunction, conjunction) if outer == OR else (conjunction, disjunction)
    parts = [_two_layers(argument, outer) for argument in formula.arguments]
    if formula.operator == outer:
        return join_outer(*parts)
    product = parts[0]
    for part in parts[1:]:
        left, right = (side.arguments if side.operator == outer else (side,) for side in (product, part))
        if len(left) * len(right) > _MAX_CLAUSES:
            return formula
        product = join_outer(*(join_inner(one, other) for one in left for other in right))
    return product
