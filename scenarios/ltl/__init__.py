"""Worlds whose task is a formula of linear temporal logic, after LTL2Action (Vaezipoor et al., 2021).

Importing this package registers them with Gymnasium. `TaskEnv` describes what they have in common.
"""

from scenarios.ltl.formula import FormulaError as FormulaError
from scenarios.ltl.parser import parse as parse
from scenarios.ltl.progression import progress as progress
from scenarios.ltl.registry import ENV_IDS as ENV_IDS
from scenarios.ltl.tokens import ARITIES as ARITIES
from scenarios.ltl.tokens import FORMULA_LENGTH as FORMULA_LENGTH

__all__: list[str] = []  # users reach these worlds by their ids
