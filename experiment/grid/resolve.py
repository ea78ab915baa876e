"""A gridworld agent's complete settings, from those that a user gave."""

from collections.abc import Collection, Mapping

from analysis.core.errors import InputError
from experiment.core.recipes import merged
from experiment.core.resolving import Resolved, Resolver, idle_unless
from experiment.core.settings import Values, build, flag, flatten, names_in, unmet_needs
from experiment.grid.checks import idle_in_network, recipes_with_memory
from experiment.grid.environments import GridEnvironment
from experiment.grid.settings import Settings
from learners.core.settings import Needs
from learners.grid.settings import GoalSettings, NetworkSettings, is_picture
from scenarios.grid import Rows

_OF_THE_NETWORK = (*names_in(NetworkSettings), "text", "goals", "goal_capacity")


def fresh(
    given: Values, preset: Values, study: Values, environment: GridEnvironment | None = None
) -> Resolved[Settings]:
    """`environment` stands in for the one that the settings name."""
    first_look = build(Settings, preset | given)
    environment = environment or GridEnvironment.named(first_look)
    chosen = resolve.inherited(first_look.start.warm_start, *_OF_THE_NETWORK) | given
    facts = flatten(first_look)
    known = merged(recipes_with_memory(resolve.recipes, chosen, facts)) | chosen
    if first_look.logic.progression == "none" and "memory" not in known:
        chosen["memory"] = "lstm"  # it must recall how far it has come
    text = known["text"] if "text" in known else not known.get("goals") and environment.mission_varies()
    chosen["text"] = text
    parts = _observed(environment, text)
    if text:
        environment.check_missions()
    facts["picture"] = "image" in parts and is_picture(parts["image"])
    applied = recipes_with_memory(resolve.recipes, chosen, facts)
    settings = build(Settings, merged(applied) | chosen)
    for name in ("epochs", "minibatches", "clip_value"):
        if "a2c" in applied and getattr(settings.ppo, name) != applied["a2c"][name]:
            raise InputError(
                f"A2C takes one unclipped step on each rollout. {flag(name)} needs --algorithm ppo."
            )
    return Resolved(settings, applied, _idle(settings, parts))


def _observed(environment: GridEnvironment, text: bool) -> Mapping[str, tuple[int, ...]]:
    return Rows.described(environment.describe(text)["observations"]).layout


def _idle(settings: Settings, parts: Collection[str] = ()) -> dict[str, Needs]:
    """`parts` are those of an observation, if they are known already."""
    parts = parts or _observed(GridEnvironment.named(settings), settings.task.text)
    goals, is_ppo = settings.stored_goals.goals, settings.task.algorithm == "ppo"
    return {
        **unmet_needs(settings, {}),
        **idle_in_network(settings, ["image"] if goals else parts),
        **idle_unless(goals, names_in(GoalSettings) - {"goals"}, "--goals"),
        **idle_unless(not goals, {"text", "bonuses", "clip_rewards"}, "--no-goals"),
        **idle_unless(is_ppo, {"epochs", "minibatches", "clip", "target_kl"}, "--algorithm ppo"),
        **idle_unless("formula" in parts, {"pretrained_formula"}, "an agent that sees a formula"),
        **idle_unless(settings.logic.pretrained_formula, {"freeze_formula"}, "--pretrained-formula"),
    }


resolve = Resolver(
    "experiment.grid",
    Settings,
    fresh,
    _idle,
    free={"frames", "evaluation_envs", "evaluation_samplers"},
    code=("env", "evaluation_envs", "reshape_reward"),
    runs=("warm_start", "pretrained_formula"),
)
