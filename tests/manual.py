"""Runs the examples of a manual: the files, commands and Python blocks of README.md and docs/*.md.

`python -m tests.manual FOLDER [PAGE...]` runs another clone's, such as an older release's, on today's code.

The examples of a page run in order, in one empty folder and one Python namespace, at a tiny budget.
A Python or TOML block that starts with a comment such as `# lewis.py` is saved under that name.
"""

import contextlib
import dataclasses
import glob
import importlib
import io
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import sys
import tempfile
import tomllib
import traceback
import types
import typing
from pathlib import Path
from unittest import mock

import glossogeny
from experiment import study
from experiment.core.resolving import Resolver
from experiment.grid import Agent
from experiment.study.cells import in_batches, run_batch
from tests import manual_inputs

ROOT = Path(__file__).parents[1]
TRAINING = ("iterated", "grid", "llm", "text_gym", "social")
OTHER_OPTIONS = {
    "evaluate": "experiment.core.options:EvaluateOptions",
    "play": "experiment.core.options:PlayOptions",
    "study": "experiment.study:Options",
    "learnability": "experiment.learnability:Options",
    "bench": "experiment.bench:Options",
    "dashboard": "experiment.dashboard:Options",
    "report": "analysis.report.__main__:Settings",
    "paper": "analysis.paper:Settings",
    "score": "analysis.score:Settings",
}
# Other people's programs, and the long runs behind the published figures.
NOT_RUN = re.compile(r"(make|source|pip|tensorboard|jupyter|ray|wandb) |python -m (egg|benchmarks)\.")
# These need a download, a server or GPUs, so their settings are only parsed and resolved.
DRY_RUN = re.compile(r"--wandb online|--learner language-model(?!.*--dry-run)|^accelerate ")
# These studies get --dry-run: those for a cluster, and shipped ones whose results no later example reads.
DRY_STUDY = re.compile(r"--ray |study [a-z][\w-]* *(#|$)")

# The most that an example may ask for. The preset `smoke` sets whatever it leaves open.
BUDGET = {
    "first_updates": 4,
    "later_updates": 2,
    "language_imitation": 4,
    "moving_imitation": 4,
    "evaluation_episodes": 8,
    "frames": 512,
}
STUDY_GENERATIONS, STUDY_SEEDS = 2, 2


@dataclasses.dataclass(frozen=True)
class Example:
    line: int
    language: str  # "sh" for one command, "python" or "toml"
    text: str

    @property
    def file_name(self):
        named = re.match(r"# ([\w/-]+\.(py|toml))\b", self.text)
        return named and named[1]


def pages(folder):
    return [folder / "README.md", *sorted((folder / "docs").glob("*.md"))]


def examples(page):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        (language, body), line = block.groups(), text.count("\n", 0, block.start()) + 2
        if language in ("python", "toml"):
            yield Example(line, language, body)
        elif language in ("sh", "bash") or (not language and re.match("(python|glossogeny|pip) ", body)):
            for command in re.finditer(r"^[^#\s](?:\\\n|.)*", body, re.MULTILINE):
                place = line + body.count("\n", 0, command.start())
                yield Example(place, "sh", command[0].replace("\\\n", " "))


def option_groups(command):
    """The dataclasses whose fields are a command's flags."""
    if command in OTHER_OPTIONS:
        return [pkgutil.resolve_name(OTHER_OPTIONS[command])]
    return list(
        typing.get_type_hints(pkgutil.resolve_name(f"experiment.{command}.settings:Settings")).values()
    )


def unknown_names(page):
    """The flags and commands that the page names anywhere, and that do not exist."""
    groups = [group for command in [*TRAINING, *OTHER_OPTIONS] for group in option_groups(command)]
    flags = {field.name.replace("_", "-") for group in groups for field in dataclasses.fields(group)}
    flags |= {f"no-{flag}" for flag in flags} | {"help", "version", "generation"}
    of_others = (
        r"(?m)^.*(benchmarks\.|egg\.zoo|--n_attributes|--sender_cell"
        r"|accelerate|an agent sends|ray start|tensorboard --|pip install).*$"
    )
    text = re.sub(of_others, "", page.read_text(encoding="utf-8"))
    modules = {module for module, _ in glossogeny.COMMANDS.values()}
    return (
        {f"--{flag}" for flag in set(re.findall(r"(?<![\w-])--([a-z][\w-]*\w)(?![\w*-])", text)) - flags}
        | set(re.findall(r"(?m)(?:^|`)glossogeny ([a-z_]+)", text)) - {*glossogeny.COMMANDS, "help"}
        | set(re.findall(r"python -m ((?:analysis|experiment|scenarios)[.\w]*\w)", text)) - modules
    )


def failures(page, folder, inputs):
    """Run a page's examples in the empty `folder`, and describe each that fails.

    `inputs` is a folder that keeps the runs and tables which pages take for granted.
    """
    found, listed = [], list(examples(page))
    with contextlib.chdir(folder), _tiny_budgets(), _importing_from(folder):
        if (page_examples := _clone_of(page) / "examples").is_dir():
            shutil.copytree(page_examples, "examples")
        for example in listed:
            if example.file_name:
                Path(example.file_name).parent.mkdir(exist_ok=True)
                Path(example.file_name).write_text(example.text, encoding="utf-8")
        importlib.invalidate_caches()
        notebook = types.ModuleType("__main__")
        # A page may rely on the imports of the pages before it.
        exec("import analysis, experiment\nfrom analysis import figures", vars(notebook))
        for example in listed:
            output = io.StringIO()
            try:
                with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
                    manual_inputs.provide(example.text, inputs)
                    _run(example, notebook, folder)
            except (Exception, SystemExit):
                shown = f"{example.text}\n{output.getvalue()[-1000:]}{traceback.format_exc(limit=-3)}"
                found.append(f"{page.name}, line {example.line}:\n{shown}")
    return found


def _clone_of(page):
    return page.parent if page.name == "README.md" else page.parents[1]


def _run(example, notebook, folder):
    if example.language == "sh":
        if not NOT_RUN.match(example.text):
            _run_command(example.text)
    elif example.language == "toml":
        _check_toml(example)
    elif example.file_name:
        runpy.run_path(example.file_name)
    else:
        # As in a notebook, the source of a block can be found.
        (path := folder / f"block_{example.line}.py").write_text(example.text, encoding="utf-8")
        with _as_main(notebook):
            exec(compile(example.text, path, "exec"), vars(notebook))


@contextlib.contextmanager
def _as_main(module):
    before, sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        yield
    finally:
        sys.modules["__main__"] = before


def _run_command(text):
    words = shlex.split(text, comments=True)
    words = [match for word in words for match in ("*" in word and sorted(glob.glob(word))) or [word]]  # noqa: PTH207
    if words[0] == "glossogeny":
        module, arguments = "glossogeny", words[1:]
    elif words[0] == "python" and words[1].endswith(".py"):
        module, arguments = None, words[2:]
    else:
        assert words[0] in ("python", "accelerate"), f"{words[0]} is no program of ours. Add it to NOT_RUN."
        module, *arguments = words[words.index("-m") + 1 :]
    if DRY_STUDY.search(text):
        arguments.append("--dry-run")
    if "--referents shapes" in text:  # whose usual model is a download
        arguments += ["--image-model", manual_inputs.tiny_image_model(Path("tiny-model").resolve())]
    with (
        mock.patch.object(sys, "argv", [words[0], *arguments]),
        mock.patch.object(sys, "stdin", io.StringIO("1\n" if "--interactive" in words else "")),
        mock.patch("multiprocessing.set_start_method"),  # which would outlast the command
        mock.patch.dict(os.environ),
        mock.patch("huggingface_hub.cached_assets_path", lambda *_: Path.cwd()),
        _stopping_once_resolved() if DRY_RUN.search(text) else contextlib.nullcontext(),
    ):
        try:
            if module:
                runpy.run_module(module, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(words[1], run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise


def _check_toml(example):
    """A block is a study, a part of the study before it, or a file of settings."""
    keys, study_file = tomllib.loads(example.text).keys(), Path(example.file_name or "block.toml")
    if "seeds" in keys:
        study_file.write_text(example.text, encoding="utf-8")
        Path("last-study.toml").write_text(example.text, encoding="utf-8")
    elif keys & {"claims", "conditions", "grid", "settings"}:
        earlier = Path("last-study.toml").read_text(encoding="utf-8").partition("[grid]")[0]
        study_file.write_text(f"{earlier}\n{example.text}", encoding="utf-8")
    else:
        study_file.write_text(example.text, encoding="utf-8")
        with _stopping_once_resolved():
            return _run_command(f"glossogeny iterated --config {study_file} --allow-import")
    _run_command(f"glossogeny study {study_file} --dry-run --allow-import")


@contextlib.contextmanager
def _stopping_once_resolved():
    resolve = Resolver.__call__

    def resolve_and_stop(resolver, flags):
        resolve(resolver, flags)
        sys.exit(0)

    with mock.patch.object(Resolver, "__call__", resolve_and_stop):
        yield


@contextlib.contextmanager
def _tiny_budgets():
    resolve, read_design, learn = Resolver.__call__, study.read_design, Agent.learn

    def resolve_tiny(resolver, flags):
        if not flags.get("resume"):
            resolve(resolver, flags)  # the settings must be valid as they are written
        caps = BUDGET | ({"generations": STUDY_GENERATIONS} if in_study else {})
        capped = {name: min(flags[name], most) for name, most in caps.items() if flags.get(name)}
        defaults = {"report": False, "evaluation_episodes": BUDGET["evaluation_episodes"]}
        return resolve(resolver, {**defaults, **flags, **capped, "preset": "smoke"})

    def run_cells_here(cells, *_):
        in_study.append(True)
        try:
            for batch in in_batches(cells, 1):
                yield list(zip(batch, run_batch(batch), strict=True))
        finally:
            in_study.clear()

    def read_few_seeds(*arguments):
        design = read_design(*arguments)
        return dataclasses.replace(design, seeds=design.seeds[:STUDY_SEEDS])

    in_study = []
    with (
        mock.patch.object(Resolver, "__call__", resolve_tiny),
        mock.patch.object(Agent, "learn", lambda agent, frames=None: learn(agent, BUDGET["frames"])),
        mock.patch.multiple(study, run_locally=run_cells_here, read_design=read_few_seeds),
        mock.patch("experiment.iterated.measures._UNTRAINED", 2),
        mock.patch.dict(os.environ, WANDB_MODE="offline", HF_HUB_OFFLINE="1"),
    ):
        yield


@contextlib.contextmanager
def _importing_from(folder):
    """The folder's modules can be imported in the block, and are forgotten after it."""
    with mock.patch.object(sys, "path", [str(folder), *sys.path]):
        try:
            yield
        finally:
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]


def main(clone, *chosen):
    count = 0
    with tempfile.TemporaryDirectory() as scratch:
        for page in pages(Path(clone).resolve()):
            if not chosen or page.stem in chosen:
                (folder := Path(scratch, page.stem)).mkdir()
                found = failures(page, folder, Path(scratch, "inputs"))
                found += [f"{page.name} names {name}, which does not exist" for name in unknown_names(page)]
                print(
                    *found,
                    f"{page.name}: {len(found)} failed",
                    sep="\n\n",
                    flush=True,
                )
                count += len(found)
    return count > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
