"""Worlds whose task is a formula of linear temporal logic, after LTL2Action (Vaezipoor et al., 2021).

Importing this package registers them with Gymnasium. `TaskEnv` describes what they have in common.
"""

from scenarios.ltl.formula import Formula, FormulaError
from scenarios.ltl.parser import parse
from scenarios.ltl.progression import progress
from scenarios.ltl.registry import ENV_IDS
from scenarios.ltl.tokens import ARITIES, FORMULA_LENGTH

__all__ = ["ARITIES", "ENV_IDS", "FORMULA_LENGTH", "Formula", "FormulaError", "parse", "progress"]
