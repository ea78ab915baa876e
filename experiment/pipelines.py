"""Which single-agent pipeline made a run, for the commands that take any run."""

import pkgutil
from typing import TYPE_CHECKING, Any

from experiment.command import made_by, refuse_unused

if TYPE_CHECKING:
    from experiment.journal import Record
    from experiment.single.environment import Environment
    from experiment.single.model import Model

MODELS = {
    "experiment.grid": "experiment.gridworld.model:GridModel",
    "experiment.llm": "experiment.grounding.model:LanguageModel",
    "experiment.social": "experiment.socialising.model:SocialModel",
    "experiment.text_gym": "experiment.text_tasks.model:TextModel",
}
SINGLE_AGENT_OPTIONS = ("round", "best", "env", "env_args", "sampler", "formula")


def open_agent(options: Any) -> tuple["Model", "Record", "Environment"]:
    """The model, round and environment that the options of `evaluate` or `play` choose."""
    from experiment.machine import configure_torch

    module = made_by(options.run)
    if module != "experiment.grid":
        refuse_unused(options, ["sampler", "formula"], "no agent of temporal logic")
    model, record = pkgutil.resolve_name(MODELS[module]).open(
        options.run, options.round, options.best, allow_import=options.allow_import, device="auto"
    )
    configure_torch(model.settings.machine)
    logic = {name: value for name in ("sampler", "formula") if (value := getattr(options, name)) is not None}
    return model, record, model.environment(options.env, options.env_args, **logic)
