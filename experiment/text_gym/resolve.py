"""A text agent's complete settings, from those that a user gave, and the environment that they name."""

from typing import Any

import gymnasium

from analysis.core.errors import InputError
from experiment.core.importing import import_callable
from experiment.core.pretrained import stored_name
from experiment.core.resolving import Resolver, check_effect, task_defaults
from experiment.core.settings import Values, build, names_in
from experiment.single.environment import Environment
from experiment.text_gym.settings import Settings
from learners.text.settings import EncoderSettings
from scenarios.text_gym import Translator, make_text_env
from scenarios.text_gym.translator import RawState

_FROZEN_MODEL = "distilbert/distilbert-base-uncased"

# Sheng et al., TextGym, as its launch lines run it.
_PUBLISHED: Values = {
    "frames": 20_000_000,
    "model": _FROZEN_MODEL,
    "standardise": False,
    "text_width": 128,
    "worlds": 20,
    "rollout_steps": 50,
    "evaluate_every": 50,
    "learning_rate": 3e-4,
    "optimiser_epsilon": 1e-8,
    "max_grad_norm": 0.0,
    "reward_scale": 1.0,
    "entropy": 0.01,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "novelty_bonus": 0.0,
    "clip_rewards": False,
}
PRESETS: dict[str, Values] = {
    "smoke": {"frames": 256, "worlds": 4, "evaluation_episodes": 8, "validation_episodes": 4},
    "published": _PUBLISHED,
    # Its script's own defaults.
    "original": {
        **_PUBLISHED,
        "text_encoder": "frozen-gru",
        "model": "google-bert/bert-base-uncased",
        "rate_schedule": "constant",
        "bootstrap_time_limits": False,
    },
}
# The actor and critic share an encoder, so returns are scaled to about 1.
_BY_TASK: dict[str, Values] = {
    "CartPole": {"frames": 120_000, "reward_scale": 0.02},
    "Acrobot|MountainCar": {"frames": 500_000, "reward_scale": 0.02},
    "LunarLander": {"frames": 1_000_000, "reward_scale": 0.02},
    # An agent that has learnt to fear the cliff stays far from the goal, unless new cells draw it there.
    "CliffWalking": {
        "frames": 100_000,
        "reward_scale": 0.2,
        "clip_rewards": True,
        "novelty_bonus": 0.8,
        "discount": 0.9,
        "gae_lambda": 0.8,
        "entropy": 0.05,
    },
    "Blackjack": {"frames": 60_000, "evaluation_episodes": 2000, "validation_episodes": 2000},
    "Taxi": {"frames": 2_000_000, "reward_scale": 0.05},
}


def fresh(given: Values, preset: Values) -> Settings:
    first_look = build(Settings, preset | given)
    task, warm_start = first_look.task, first_look.start.warm_start
    chosen = task_defaults(_BY_TASK, task.env) | preset
    chosen |= resolve.inherited(warm_start, *names_in(EncoderSettings)) | given
    frozen = chosen.get("text_encoder", "embedding") != "embedding"
    if frozen:
        chosen.setdefault("learning_rate", 1e-3)  # its features are many, and much alike
    if model := chosen.get("model") or _FROZEN_MODEL * frozen:
        chosen["model"] = stored_name(model)
    settings = build(Settings, chosen)
    check_effect(
        Settings,
        given,
        ({"cache_mb", "standardise"}, frozen, "a frozen --text-encoder"),
        ({"translator"}, not task.raw_state, "--no-raw-state"),
    )
    text_environment(settings).count_actions()
    return settings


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
    PRESETS,
    fresh,
    free={"frames", "evaluation_envs", "cache_mb"},
    code=("env", "evaluation_envs", "translator"),
    runs=("warm_start",),
    before_stored=lambda stored: {"standardise": stored.get("text_encoder") == "embedding"},
)
