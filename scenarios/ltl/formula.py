"""The formula type, its limits and its printed form. Build formulas with `parse` or `operators`."""

from dataclasses import dataclass

from scenarios.core.errors import WorldError
from scenarios.ltl import tokens
from scenarios.ltl.tokens import ALPHABET, ALWAYS, AND, EVENTUALLY, FORMULA_LENGTH, NEXT, NOT, OR, UNTIL

MAX_DEPTH = 40  # keeps every recursion over a formula far from Python's limit

_SIGNS = {NOT: "!", NEXT: "X ", EVENTUALLY: "F ", ALWAYS: "G ", AND: " & ", OR: " | ", UNTIL: " U "}


class FormulaError(WorldError):
    """A formula that cannot be read, or that a world cannot pose."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Formula:
    """A syntax tree, in which "and" and "or" take two or more arguments.

    `tokens` spells the tree in prefix order, with "and" and "or" made binary by nesting to the right.
    It determines the tree, so comparing and hashing never have to walk one.
    """

    operator: int  # the root's token
    arguments: tuple["Formula", ...]
    tokens: bytes
    letters: frozenset[str]
    depth: int  # operators on the longest path from the root

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.tokens == other.tokens

    def __hash__(self) -> int:
        return hash(self.tokens)

    def __repr__(self) -> str:
        return f"parse({str(self)!r})"

    def __str__(self) -> str:
        if not self.arguments:
            return "".join(self.letters) or ("true" if self == TRUE else "false")
        parts = [f"({part})" if len(part.arguments) > 1 else str(part) for part in self.arguments]
        sign = _SIGNS[self.operator]
        if len(parts) > 1:
            return sign.join(parts)
        return (sign.rstrip() if parts[0].startswith("(") else sign) + parts[0]


def _leaf(token: int, letters: str = "") -> Formula:
    return Formula(token, (), bytes([token]), frozenset(letters), 0)


TRUE, FALSE = _leaf(tokens.TRUE), _leaf(tokens.FALSE)
LETTERS = {letter: _leaf(token, letter) for token, letter in enumerate(ALPHABET, tokens.FIRST_LETTER)}


def node(operator: int, *arguments: Formula) -> Formula:
    """An operator over these arguments, exactly as given."""
    head, last = bytes([operator]), arguments[-1]
    spelling, letters, depth = last.tokens, last.letters, last.depth
    for argument in reversed(arguments[:-1]):
        spelling = head + argument.tokens + spelling
        letters, depth = letters | argument.letters, max(depth, argument.depth)
    if len(arguments) == 1:
        spelling = head + spelling
    return Formula(operator, arguments, spelling, letters, depth + 1)


def excess(length: int, depth: int) -> str | None:
    """In words, which limit a formula of this size breaks, if any."""
    if length > FORMULA_LENGTH:
        return f"too long ({length} tokens, where {FORMULA_LENGTH} fit)"
    if depth > MAX_DEPTH:
        return f"nested too deeply ({depth} operators, where {MAX_DEPTH} are allowed)"
    return None
