"""Finding a single agent's pipeline by its command: to train it, or to open a run that it stored."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiment.core.options import StoredRun

if TYPE_CHECKING:
    from experiment.core.recorder import Record
    from experiment.single.environment import Environment
    from experiment.single.model import Model

SINGLE_AGENT_OPTIONS = ("round", "best", "env", "env_args")
# Those that only some single agents have. A model's `own_options` are the ones that it takes.
_SPECIAL_OPTIONS = ("sampler", "formula", "generalisation", "interactive")
_MODELS = {
    "experiment.grid": "experiment.grid.model:GridModel",
    "experiment.llm": "experiment.llm.model:LanguageModel",
    "experiment.social": "experiment.social.model:SocialModel",
    "experiment.text_gym": "experiment.text_gym.model:TextModel",
}
PIPELINES = {
    "experiment.grid": "experiment.grid.pipeline:GridPipeline",
    "experiment.llm": "experiment.llm.pipeline:LanguageModelPipeline",
    "experiment.social": "experiment.social.pipeline:SocialPipeline",
    "experiment.text_gym": "experiment.text_gym.pipeline:TextPipeline",
}


def train_agent(module: str, flags: dict[str, Any], command: str) -> Path:
    # Both are imported late, so that --help and most errors need not wait for torch.
    resolve = pkgutil.resolve_name(f"{module}.resolve:resolve")
    with resolve.naming_file(flags):
        settings = resolve(flags)
        pipeline = pkgutil.resolve_name(PIPELINES[module])(settings)
    return pipeline.run(command)


def is_single_agent(options: StoredRun) -> bool:
    return options.module in _MODELS


def open_agent(options: StoredRun) -> tuple["Model", "Record", "Environment"]:
    """The single agent's model, round and environment that the options choose."""
    from experiment.core.machine import configure_torch

    kind = pkgutil.resolve_name(_MODELS[options.module])
    options.refuse(["generations", "parts", "allow_changed_code"])
    options.refuse([name for name in _SPECIAL_OPTIONS if name not in kind.own_options])
    model, record = kind.open(
        options.run,
        options.round,
        options.best,
        allow_import=options.allow_import,
        device=options.device or "auto",
    )
    configure_torch(model.settings.machine, model.device)
    task = {name: value for name in ("sampler", "formula") if (value := getattr(options, name)) is not None}
    return model, record, model.environment(options.env, options.env_args, **task)
