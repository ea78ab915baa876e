"""A text agent's complete settings, from those that a user gave, and the environment that they name."""

from typing import Any

import gymnasium

from analysis.core.errors import InputError
from experiment.core.importing import import_callable
from experiment.core.pretrained import stored_name
from experiment.core.recipes import apply_recipes, merged
from experiment.core.resolving import Resolved, Resolver, idle_unless
from experiment.core.settings import Values, build, flatten, names_in, unmet_needs
from experiment.single.environment import Environment
from experiment.text_gym.settings import Settings
from learners.core.settings import Needs
from learners.text.settings import EncoderSettings
from scenarios.text_gym import Translator, make_text_env
from scenarios.text_gym.translator import RawState


def fresh(given: Values, preset: Values, study: Values) -> Resolved[Settings]:
    first_look = build(Settings, preset | given)
    chosen = resolve.inherited(first_look.start.warm_start, *names_in(EncoderSettings)) | given
    facts = flatten(first_look) | chosen
    frozen = facts["text_encoder"] != "embedding"
    applied = apply_recipes(resolve.recipes, facts)
    # A frozen encoder needs a model, even if its warm start or a sweep names none.
    if model := (merged(applied) | chosen).get("model") or (frozen and applied["frozen-encoder"]["model"]):
        chosen["model"] = stored_name(model)
    settings = build(Settings, merged(applied) | chosen)
    text_environment(settings).count_actions()
    return Resolved(settings, applied, _idle(settings))


def _idle(settings: Settings) -> dict[str, Needs]:
    frozen = settings.text.text_encoder != "embedding"
    return {
        **unmet_needs(settings, {}),
        **idle_unless(frozen, {"cache_mb", "standardise"}, "a frozen --text-encoder"),
        **idle_unless(not settings.task.raw_state, {"translator"}, "--no-raw-state"),
    }


def text_environment(settings: Settings) -> Environment:
    task = settings.task
    translator: Any = RawState if task.raw_state else None
    if task.translator:
        translator = import_callable(task.translator, "translator")
        if not (isinstance(translator, type) and issubclass(translator, Translator)):
            raise InputError(f"{task.translator} must be a subclass of scenarios.text_gym.Translator.")
    for name in task.env_args.keys() & {"max_steps", "translator"}:
        raise InputError(f"{name} is a setting of its own. Give it as a flag, not in --env-args.")
    return Environment(
        task.env, {**task.env_args, "max_steps": task.max_steps, "translator": translator}, _make
    )


def _make(env_id: str, arguments: Values, render_mode: str | None) -> gymnasium.Env:
    arguments = arguments | {"render_mode": render_mode}
    return make_text_env(env_id, **arguments)


resolve = Resolver(
    "experiment.text_gym",
    Settings,
    fresh,
    _idle,
    free={"frames", "evaluation_envs", "cache_mb"},
    code=("env", "evaluation_envs", "translator"),
    runs=("warm_start",),
)
