"""A quick test of whether one formula implies another."""

from functools import lru_cache

from scenarios.ltl.formula import Formula
from scenarios.ltl.tokens import ALWAYS, AND, EVENTUALLY, NEXT, NOT, OR, UNTIL


def implies(premise: Formula, conclusion: Formula) -> bool:
    """True only if every trace that satisfies `premise` satisfies `conclusion`. Neither is a constant.

    It goes by the formulas' shapes and so misses some implications; the exact question is PSPACE-complete.
    """
    return not premise.letters.isdisjoint(conclusion.letters) and _implies(premise, conclusion)


@lru_cache(maxsize=2**14)
def _implies(premise: Formula, conclusion: Formula) -> bool:
    if premise == conclusion:
        return True
    if premise.operator == OR:
        return all(implies(part, conclusion) for part in premise.arguments)
    if conclusion.operator == AND:
        return all(implies(premise, part) for part in conclusion.arguments)
    if premise.operator in (AND, ALWAYS) and any(implies(part, conclusion) for part in premise.arguments):
        return True
    if conclusion.operator == OR:
        return any(implies(premise, part) for part in conclusion.arguments)
    if conclusion.operator in (EVENTUALLY, UNTIL) and implies(premise, conclusion.arguments[-1]):
        return True  # what is awaited holds already
    return _implies_by_arguments(premise, conclusion)


def _implies_by_arguments(premise: Formula, conclusion: Formula) -> bool:
    given, wanted = premise.arguments, conclusion.arguments
    if conclusion.operator == EVENTUALLY and premise.operator in (NEXT, EVENTUALLY, UNTIL):
        return implies(given[-1], conclusion)  # it is enough that the conclusion holds later
    if premise.operator != conclusion.operator:
        return False
    if premise.operator == NOT:
        return implies(wanted[0], given[0])
    if premise.operator == NEXT:
        return implies(given[0], wanted[0])
    if premise.operator == ALWAYS:
        return implies(premise, wanted[0])
    if premise.operator == UNTIL:
        return implies(given[0], wanted[0]) and implies(given[1], conclusion)
    return False
