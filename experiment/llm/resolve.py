"""A language agent's complete settings, from those that a user gave, and the environment that they name."""

import re

import gymnasium

from analysis.core.errors import InputError
from experiment.core.pretrained import stored_name
from experiment.core.recipes import apply_recipes, merged
from experiment.core.resolving import Resolved, Resolver, idle_unless
from experiment.core.settings import Values, build, flag, flatten, names_in, unmet_needs
from experiment.llm.settings import BUILT_IN_MODELS, Settings
from experiment.single.environment import Environment
from learners.core.settings import Needs
from learners.llm.settings import PolicySettings
from scenarios.babyai_text import make_babyai_text

_WORDING = ("actions", "history", "language")
_ONE_ROOM_GO_TO = r"BabyAI-GoTo(Local|Obj(S\d)?-|RedBall|RedBlueBall)"
_PPO_ONLY = {"epochs", "clip", "clip_value", "gae_lambda", "entropy", "normalise_advantages", "target_kl"}


def fresh(given: Values, preset: Values, study: Values) -> Resolved[Settings]:
    first_look = build(Settings, preset | given)
    task, warm_start = first_look.task, first_look.start.warm_start
    is_go_to = re.match(_ONE_ROOM_GO_TO, task.env)
    inherited = resolve.inherited(warm_start, *names_in(PolicySettings), *_WORDING)
    if warm_start:
        inherited["cloning_frames"] = 0
    if list(inherited.get("actions", ())) == ["restricted"] and not is_go_to:
        del inherited["actions"]  # too few for this level
    chosen = inherited | given
    facts = flatten(build(Settings, preset | chosen))
    is_built_in = facts["model"] in BUILT_IN_MODELS
    applied = apply_recipes(resolve.recipes, facts | {"go_to_level": is_go_to, "built_in": is_built_in})
    if not is_built_in:
        chosen["model"] = stored_name(facts["model"])
    settings = build(Settings, merged(applied) | chosen)
    _check(settings)
    return Resolved(settings, applied, _idle(settings))


def _check(settings: Settings) -> None:
    policy = settings.policy
    if policy.model in BUILT_IN_MODELS and policy.weights != "random":
        raise InputError(
            f"{policy.model} has no pretrained weights. Leave out --weights, or name another --model."
        )
    if policy.lora_rank and policy.weights != "pretrained":
        raise InputError(
            "LoRA would leave random weights untrained. Use --lora-rank 0, or pretrained --weights."
        )
    prompt_environment(settings).count_actions()


def _idle(settings: Settings) -> dict[str, Needs]:
    policy, clones = settings.policy, settings.cloning.cloning_frames
    is_drrn, is_from_hub = policy.model == "drrn", policy.model not in BUILT_IN_MODELS
    scores_words = not (is_drrn or policy.action_heads)
    return {
        **unmet_needs(settings, {}),
        **idle_unless(is_drrn, {"replay_size", "replay_batch", "temperature"}, "--model drrn"),
        **idle_unless(not is_drrn, {*_PPO_ONLY, "action_heads", "pass_size"}, "a language model, not drrn"),
        **idle_unless(is_from_hub, {"chat_template", "target_marks"}, "a --model from Hugging Face"),
        **idle_unless(scores_words, {"action_score"}, "a language model without --action-heads"),
        **idle_unless(policy.lora_rank, {"lora_layers"}, "--lora-rank"),
        **idle_unless(clones, {"cloning_rate", "cloning_rounds", "teacher"}, "--cloning-frames"),
    }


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
    fresh,
    _idle,
    free={"frames", "evaluation_envs", "pass_size", "max_length", "probes"},
    code=("env", "evaluation_envs"),
    runs=("warm_start", "teacher"),
)
