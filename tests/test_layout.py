"""Rules of the layout that the import contracts in pyproject.toml cannot state."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "experiment", "learners", "scenarios")

# A family's classes, and the folders in which code may name them.
FAMILY_CLASSES = {"Game", "ReferentialEnv", "ReferentialTask", "Pointer", "WalkingScenario"}
FAMILY_CLASSES |= {"SignallingEnv", "BatchedScenario", "Pair"}
FAMILY_FOLDERS = ("scenarios/referential", "learners/referential", "experiment/iterated/walking")
FAMILY_FOLDERS += ("scenarios/signalling", "learners/batched", "experiment/iterated/batched")


def class_tests(source):
    """The family's classes that `source` tests for, by isinstance, issubclass, a comparison or a case."""
    tests = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare | ast.MatchClass)
        or (isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass"))
    ]
    names = {getattr(node, "id", getattr(node, "attr", "")) for test in tests for node in ast.walk(test)}
    return names & FAMILY_CLASSES


def test_nothing_outside_a_family_asks_whether_a_game_is_of_it():
    assert class_tests("isinstance(a, x.Game) or type(b) is ReferentialEnv") == {"Game", "ReferentialEnv"}
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if not path.relative_to(ROOT).as_posix().startswith(FAMILY_FOLDERS):
            assert not class_tests(path.read_text(encoding="utf-8")), path


def test_no_module_imports_itself_by_any_path():
    """Imports within functions, and those for types alone, count too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 200
