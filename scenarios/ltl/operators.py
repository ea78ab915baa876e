"""The operators, as functions that simplify what they build.

In their results a constant only ever stands alone, "not" only stands before a letter or an "until", and
the arguments of "and" and "or" are flat, sorted and free of any that another makes needless.
"""

from collections.abc import Callable
from operator import attrgetter

from scenarios.ltl.formula import FALSE, TRUE, Formula, node
from scenarios.ltl.implication import implies
from scenarios.ltl.tokens import ALWAYS, AND, EVENTUALLY, NEXT, NOT, OR, UNTIL


def conjunction(*parts: Formula) -> Formula:
    return _join(AND, parts, neutral=TRUE, decisive=FALSE)


def disjunction(*parts: Formula) -> Formula:
    return _join(OR, parts, neutral=FALSE, decisive=TRUE)


def negation(formula: Formula) -> Formula:
    if not formula.letters:
        return FALSE if formula == TRUE else TRUE
    if formula.operator == NOT:
        return formula.arguments[0]
    if formula.operator in _DUALS:
        return _DUALS[formula.operator](*map(negation, formula.arguments))
    return node(NOT, formula)


def next_step(formula: Formula) -> Formula:
    return node(NEXT, formula) if formula.letters else formula


def eventually(formula: Formula) -> Formula:
    return node(EVENTUALLY, formula) if formula.letters and formula.operator != EVENTUALLY else formula


def always(formula: Formula) -> Formula:
    return node(ALWAYS, formula) if formula.letters and formula.operator != ALWAYS else formula


def until(meanwhile: Formula, goal: Formula) -> Formula:
    if meanwhile == TRUE:
        return eventually(goal)
    if meanwhile == FALSE or not goal.letters or implies(meanwhile, goal):
        return goal
    return node(UNTIL, meanwhile, goal)


_DUALS: dict[int, Callable[..., Formula]] = {
    AND: disjunction,
    OR: conjunction,
    NEXT: next_step,
    EVENTUALLY: always,
    ALWAYS: eventually,
}


def _join(operator: int, parts: tuple[Formula, ...], neutral: Formula, decisive: Formula) -> Formula:
    flat: set[Formula] = set()
    for part in parts:
        if part.operator == decisive.operator:
            return decisive
        if part.operator == operator:
            flat.update(part.arguments)
        elif part.operator != neutral.operator:
            flat.add(part)
    if len(flat) < 2:
        return flat.pop() if flat else neutral
    if any(part.operator == NOT and part.arguments[0] in flat for part in flat):
        return decisive
    kept = _needed(operator, sorted(flat, key=attrgetter("tokens")))
    # The present before the future, so that a sequence reads in the order in which it happens.
    kept.sort(key=lambda part: (part.operator in (NEXT, EVENTUALLY, ALWAYS, UNTIL), part.depth))
    return node(operator, *kept) if len(kept) > 1 else kept[0]


def _needed(operator: int, parts: list[Formula]) -> list[Formula]:
    """Only the strongest parts of an "and" matter, and only the weakest of an "or"."""

    def covers(one: Formula, other: Formula) -> bool:
        return implies(one, other) if operator == AND else implies(other, one)

    kept: list[Formula] = []
    for part in parts:
        if not any(covers(other, part) for other in kept):
            kept = [other for other in kept if not covers(part, other)] + [part]
    return kept
