"""Reading formulas from text, by the shunting-yard method: no input can exhaust the call stack."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from scenarios.ltl import operators
from scenarios.ltl.formula import FALSE, LETTERS, TRUE, Formula, FormulaError, excess
from scenarios.ltl.tokens import ALPHABET

MAX_CHARACTERS = 4000


class _Operator(NamedTuple):
    arity: int
    binding: int  # the higher, the tighter
    build: Callable[..., Formula]


def _implication(premise: Formula, conclusion: Formula) -> Formula:
    return operators.disjunction(operators.negation(premise), conclusion)


_OPERATORS = {
    spelling: operator
    for spellings, operator in {
        "! ~ ¬ not": _Operator(1, 5, operators.negation),
        "X ○ next": _Operator(1, 5, operators.next_step),
        "F <> ◇ eventually": _Operator(1, 5, operators.eventually),
        "G [] □ always": _Operator(1, 5, operators.always),
        "U until": _Operator(2, 4, operators.until),
        "& && ∧ and": _Operator(2, 3, operators.conjunction),
        "| || \N{LOGICAL OR} or": _Operator(2, 2, operators.disjunction),
        "-> → implies": _Operator(2, 1, _implication),
    }.items()
    for spelling in spellings.split()
}
_CONSTANTS = {"true": TRUE, "false": FALSE}
_WORDS = [word for word in (*_OPERATORS, *_CONSTANTS) if word.isalpha() and len(word) > 1]
# Whole words in any case come first; otherwise each capital stands alone, so that "GFa" can be read.
_SYMBOL = re.compile(rf"\b(?P<word>(?ai:{'|'.join(_WORDS)}))\b|[a-z]+|[A-Z][a-z]{{2,}}|&&|\|\||<>|\[\]|->|\S")


def parse(text: str, letters: str = ALPHABET) -> Formula:
    """The simplified formula that `text` spells over these `letters`, or else a `FormulaError`.

    From tightest to loosest: `!`, `X` (next), `F` (eventually) and `G` (always); `U` (until); `&`; `|`;
    `->`. Binary operators group to the right. The operators' names and usual symbols work too.
    """
    if not isinstance(text, str):
        raise FormulaError(f"A formula must be text, such as 'F(a & F b)', not {type(text).__name__}.")
    return _Reader(text, letters).read()


class _Reader:
    def __init__(self, text: str, letters: str) -> None:
        self.text, self.letters = text, letters
        self.operands: list[Formula] = []
        self.waiting: list[tuple[str, int]] = []  # operators and open brackets, with their positions

    def read(self) -> Formula:
        if len(self.text) > MAX_CHARACTERS:
            raise self._error(MAX_CHARACTERS, f"the text is too long. Keep it to {MAX_CHARACTERS} characters")
        complete = False  # whether what has been read ends in an operand
        for symbol, position in self._symbols():
            complete = (self._follow if complete else self._begin)(symbol, position)
        if not complete:
            raise self._error(len(self.text), "the text ends too soon. Add a letter or a formula")
        self._apply_tighter_than(0)
        if self.waiting:
            raise self._error(self.waiting[-1][1], "this '(' is never closed. Add a ')'")
        return self.operands[0]

    def _symbols(self) -> Iterator[tuple[str, int]]:
        for match in _SYMBOL.finditer(self.text):
            symbol = match[0].lower() if match["word"] else match[0]
            if symbol in LETTERS or symbol in _OPERATORS or symbol in _CONSTANTS or symbol in ("(", ")"):
                yield symbol, match.start()
                continue
            nearest = get_close_matches(symbol.lower(), _WORDS, n=1)
            fix = f"Write {nearest[0]!r}" if nearest else "Use single small letters and ! & | -> U F G X ( )"
            raise self._error(match.start(), f"{symbol[:20]!r} is not a letter or an operator. {fix}")

    def _begin(self, symbol: str, position: int) -> bool:
        """Takes a symbol where an operand must begin, and says whether that operand is complete."""
        if symbol == "(" or (symbol in _OPERATORS and _OPERATORS[symbol].arity == 1):
            self.waiting.append((symbol, position))
            return False
        if symbol == ")" or symbol in _OPERATORS:
            raise self._error(position, f"{symbol!r} comes too soon. Put a letter or a formula before it")
        if symbol in LETTERS and symbol not in self.letters:
            known = ", ".join(self.letters)
            raise self._error(position, f"this world has no letter {symbol!r}. Use one of {known}")
        self.operands.append(LETTERS[symbol] if symbol in LETTERS else _CONSTANTS[symbol])
        return True

    def _follow(self, symbol: str, position: int) -> bool:
        """Takes a symbol after an operand, and says whether the text again ends in one."""
        if symbol == ")":
            self._apply_tighter_than(0)
            if not self.waiting:
                raise self._error(position, "this ')' closes nothing. Remove it or add a '('")
            self.waiting.pop()
            return True
        if symbol not in _OPERATORS or _OPERATORS[symbol].arity == 1:
            fix = "Put &, | or U there (U, F, G and X are operators only as capitals)"
            raise self._error(position, f"an operator is missing before {symbol!r}. {fix}")
        self._apply_tighter_than(_OPERATORS[symbol].binding)
        self.waiting.append((symbol, position))
        return False

    def _apply_tighter_than(self, binding: int) -> None:
        while self.waiting and self.waiting[-1][0] != "(":
            symbol, position = self.waiting[-1]
            operator = _OPERATORS[symbol]
            if operator.binding <= binding:
                return
            self.waiting.pop()
            formula = operator.build(*self.operands[-operator.arity :])
            if problem := excess(len(formula.tokens), formula.depth):
                raise self._error(position, f"the formula is {problem}. Leave part of it out")
            self.operands[-operator.arity :] = [formula]

    def _error(self, position: int, advice: str) -> FormulaError:
        start = max(0, position - 30)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : position + 30])
        pointer = " " * (position - start) + "^"
        return FormulaError(
            f"At character {position + 1} of the formula, {advice}.\n  {excerpt}\n  {pointer}"
        )
