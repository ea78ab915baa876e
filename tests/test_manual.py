"""Programs that follow the manual work: its examples run, and what it names exists."""

import ast
import importlib
import inspect
import itertools
import re

import pytest

from experiment.iterated.generation_view import GenerationView
from experiment.iterated.lineage_view import LineageView
from tests import manual
from tests.test_layout import PACKAGES

# Unlike a terminal, one process runs many commands.
pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules after import")

PAGES = manual.pages(manual.ROOT)
WITH_EXAMPLES = [page for page in PAGES if any(manual.examples(page))]

FAULTY_PAGE = """
```python
# idea.py
from scenarios.signalling import parallel_env
```
```sh
glossogeny iterated --scenario idea:parallel_env \\
    --generations 1 --out runs/idea    # works
glossogeny iterated --scenario idea:missing
python -m analysis.score language.csv --message missing
glossogeny iterated --wandb online --vocabulary 0
```
```python
run = analysis.load_run("runs/idea")
```
```python
run.missing
```
```toml
missing = 1
```
`glossogeny missing --no-such-flag`, or `python -m analysis.missing`.
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, tmp_path, inputs):
    if found := manual.failures(page, tmp_path, inputs):
        pytest.fail("\n\n".join(found), pytrace=False)


@pytest.mark.quick
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_names_only_flags_and_commands_that_exist(page):
    assert manual.unknown_names(page) == set()


def test_each_kind_of_faulty_example_is_noticed(tmp_path, inputs):
    (page := tmp_path / "README.md").write_text(FAULTY_PAGE)
    (folder := tmp_path / "work").mkdir()
    places = [failure.partition(":")[0] for failure in manual.failures(page, folder, inputs)]
    assert places == [f"README.md, line {line}" for line in (9, 10, 11, 17, 20)]
    assert manual.unknown_names(page) == {"missing", "--no-such-flag", "analysis.missing"}


def public_names():
    """Each name in an `__all__`, with its module's name and its value."""
    for path in sorted(path for package in PACKAGES for path in (manual.ROOT / package).rglob("*.py")):
        if "\n__all__" in path.read_text(encoding="utf-8"):
            parts = path.relative_to(manual.ROOT).with_suffix("").parts
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            yield from ((module.__name__, name, getattr(module, name)) for name in module.__all__)


def test_the_reference_has_every_public_name_and_each_has_a_docstring():
    quoted = " ".join(
        re.findall(r"`([^`\n]+)`", (manual.ROOT / "docs/python.md").read_text(encoding="utf-8"))
    )
    public = list(public_names())
    # The classes that users subclass are left out, since extending.md says which members to replace.
    received = {"Run", "AgentRun", "Study", "Grammar", "LoadedAgent", "Agent", "Player"}
    classes = [GenerationView, LineageView, *(value for _, name, value in public if name in received)]
    members = [
        (kind.__module__, name, member)
        for kind in classes
        for name, member in vars(kind).items()
        if not name.startswith("_") and name != "of_members"
    ]
    assert len(public) > 60 and len(classes) == len(received) + 2
    assert {module for module, _, _ in public if module not in quoted} == set()
    assert {name for _, name, _ in public + members} - set(re.findall(r"\w+", quoted)) == set()
    assert [(module, name) for module, name, value in public + members if not value.__doc__] == []


@pytest.mark.parametrize("command", [*manual.TRAINING, *manual.OTHER_OPTIONS])
def test_every_flag_has_a_line_of_help(command):
    for kind in {base for group in manual.option_groups(command) for base in group.__mro__[:-1]}:
        body = ast.parse(inspect.getsource(kind)).body[0].body
        for line, following in itertools.zip_longest(body, body[1:]):
            if isinstance(line, ast.AnnAssign):
                assert isinstance(following, ast.Expr), f"{kind.__name__}.{line.target.id}"
