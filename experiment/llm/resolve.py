"""A language agent's complete settings, from those that a user gave, and the environment that they name."""

import re

import gymnasium

from analysis.core.errors import InputError
from experiment.core.pretrained import stored_name
from experiment.core.resolving import Resolver, check_effect
from experiment.core.settings import Values, build, flag, names_in
from experiment.llm.presets import BY_MODEL, FROM_REWARD_ALONE, PRESETS
from experiment.llm.settings import Settings
from experiment.single.environment import Environment
from learners.llm.settings import PolicySettings
from scenarios.babyai_text import make_babyai_text

_WORDING = ("actions", "history", "language")
_ONE_ROOM_GO_TO = r"BabyAI-GoTo(Local|Obj(S\d)?-|RedBall|RedBlueBall)"
_PPO_ONLY = {"epochs", "clip", "clip_value", "gae_lambda", "entropy", "normalise_advantages", "target_kl"}


def fresh(given: Values, preset: Values) -> Settings:
    first_look = build(Settings, preset | given)
    task, warm_start = first_look.task, first_look.start.warm_start
    is_go_to = re.match(_ONE_ROOM_GO_TO, task.env)
    inherited = resolve.inherited(warm_start, *names_in(PolicySettings), *_WORDING)
    if warm_start:
        inherited["cloning_frames"] = 0
    if list(inherited.get("actions", ())) == ["restricted"] and not is_go_to:
        del inherited["actions"]  # too few for this level
    policy = build(Settings, preset | inherited | given).policy
    chosen: Values = {"actions": ["restricted" if is_go_to else "canonical"]}
    # Scoring a large model is slow, so it has fewer rounds.
    chosen |= BY_MODEL.get(policy.model) or {"evaluate_every": 16}
    if policy.weights != "pretrained":
        chosen["lora_rank"] = 0
    elif (
        policy.lora_rank
        and policy.model not in BY_MODEL
        and not (first_look.cloning.cloning_frames or warm_start or preset)
    ):
        chosen |= FROM_REWARD_ALONE
    chosen |= preset | inherited | given
    if policy.model not in BY_MODEL:
        chosen["model"] = stored_name(policy.model)
    settings = build(Settings, chosen)
    _check(given, settings)
    return settings


def _check(given: Values, settings: Settings) -> None:
    policy, is_drrn = settings.policy, settings.policy.model == "drrn"
    if policy.model in BY_MODEL and policy.weights != "random":
        raise InputError(
            f"{policy.model} has no pretrained weights. Leave out --weights, or name another --model."
        )
    if policy.lora_rank and policy.weights != "pretrained":
        raise InputError(
            "LoRA would leave random weights untrained. Use --lora-rank 0, or pretrained --weights."
        )
    check_effect(
        Settings,
        given,
        ({"replay_size", "replay_batch", "temperature"}, is_drrn, "--model drrn"),
        ({*_PPO_ONLY, "action_heads", "pass_size"}, not is_drrn, "a language model, not drrn"),
        ({"chat_template", "target_marks"}, policy.model not in BY_MODEL, "a --model from Hugging Face"),
        ({"action_score"}, not (is_drrn or policy.action_heads), "a language model without --action-heads"),
        ({"lora_layers"}, policy.lora_rank, "--lora-rank"),
        ({"cloning_rate", "cloning_rounds", "teacher"}, settings.cloning.cloning_frames, "--cloning-frames"),
    )
    prompt_environment(settings).count_actions()


def _before_stored(stored: Values) -> Values:
    """What a run did that was `stored` without these settings."""
    layers = "named" if stored.get("lora_rank") else "attention"
    return {"lora_layers": layers, "target_marks": str(stored.get("model")) in BY_MODEL}


def prompt_environment(settings: Settings) -> Environment:
    task = settings.task
    for name in task.env_args.keys() & _WORDING:
        raise InputError(f"{name} is a setting of its own. Give it as {flag(name)}, not in --env-args.")
    return Environment(task.env, task.env_args | {name: getattr(task, name) for name in _WORDING}, _make)


def _make(env_id: str, arguments: Values, render_mode: str | None) -> gymnasium.Env:
    return make_babyai_text(env_id, **arguments | {"render_mode": render_mode})


resolve = Resolver(
    "experiment.llm",
    Settings,
    PRESETS,
    fresh,
    free={"frames", "evaluation_envs", "pass_size", "max_length", "probes"},
    code=("env", "evaluation_envs"),
    runs=("warm_start", "teacher"),
    before_stored=_before_stored,
)
