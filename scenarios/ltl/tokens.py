"""The tokens in which agents read formulas. Saved agents depend on these numbers: never change them."""

ALPHABET = "abcdefghijklmnopqrstuvwxyz"

PADDING, TRUE, FALSE, NOT, NEXT, EVENTUALLY, ALWAYS, AND, OR, UNTIL = range(10)
FIRST_LETTER = 10  # a; the rest of the alphabet follows

ARITIES: tuple[int, ...] = (0, 0, 0, 1, 1, 1, 1, 2, 2, 2) + (0,) * len(ALPHABET)  # arguments, by token
FORMULA_LENGTH = 256  # tokens in an observation
