"""A gridworld agent's complete settings, from those that a user gave."""

from collections.abc import Collection

from analysis.core.errors import InputError
from experiment.core.resolving import Resolver, check_effect, task_defaults
from experiment.core.settings import Values, build, flag, names_in
from experiment.grid.checks import check_network, with_memory
from experiment.grid.environments import GridEnvironment
from experiment.grid.presets import A2C, BY_TASK, MEMORY, PRESETS, TEXT
from experiment.grid.settings import Settings
from learners.bonuses.settings import before_stored
from learners.grid.settings import GoalSettings, NetworkSettings, is_picture
from scenarios.grid import Rows

_OF_THE_NETWORK = (*names_in(NetworkSettings), "text", "goals", "goal_capacity")


def fresh(given: Values, preset: Values, environment: GridEnvironment | None = None) -> Settings:
    """`environment` stands in for the one that the settings name."""
    first_look = build(Settings, preset | given)
    environment = environment or GridEnvironment.named(first_look)
    chosen = task_defaults(BY_TASK, first_look.task.env) | preset
    chosen |= resolve.inherited(first_look.start.warm_start, *_OF_THE_NETWORK)
    if first_look.task.algorithm == "a2c":
        chosen |= A2C
    chosen |= given
    if first_look.logic.progression == "none":
        chosen.setdefault("memory", "lstm")  # it must recall how far it has come
    if chosen.get("memory", "none") != "none":
        chosen = with_memory(MEMORY, chosen)
    if "text" not in chosen:
        chosen["text"] = not chosen.get("goals") and environment.mission_varies()
    parts = Rows.described(environment.describe(chosen["text"])["observations"]).layout
    if chosen["text"]:
        environment.check_missions()
    if chosen["text"] and not ("image" in parts and is_picture(parts["image"])):
        chosen = TEXT | chosen
    settings = build(Settings, chosen)
    _check(given, settings, parts)
    return settings


def _check(given: Values, settings: Settings, parts: Collection[str]) -> None:
    goals = settings.stored_goals.goals
    check_network(given, settings, ["image"] if goals else parts)
    is_ppo = settings.task.algorithm == "ppo"
    for name in ("epochs", "minibatches", "clip_value"):
        if not is_ppo and given.get(name, A2C[name]) != A2C[name]:
            raise InputError(
                f"A2C takes one unclipped step on each rollout. {flag(name)} needs --algorithm ppo."
            )
    check_effect(
        Settings,
        given,
        (names_in(GoalSettings), goals, "--goals"),
        ({"text", "bonuses", "clip_rewards"}, not goals, "--no-goals"),
        ({"clip", "target_kl"}, is_ppo, "--algorithm ppo"),
        ({"pretrained_formula"}, "formula" in parts, "an agent that sees a formula"),
        ({"freeze_formula"}, settings.logic.pretrained_formula, "--pretrained-formula"),
    )


resolve = Resolver(
    "experiment.grid",
    Settings,
    PRESETS,
    fresh,
    free={"frames", "evaluation_envs", "evaluation_samplers"},
    code=("env", "evaluation_envs", "reshape_reward"),
    runs=("warm_start", "pretrained_formula"),
    before_stored=before_stored,
)
