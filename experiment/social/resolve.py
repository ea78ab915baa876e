"""A social agent's complete settings, from those that a user gave, and the worlds that they name."""

from itertools import product

from analysis.core.errors import InputError
from experiment.core.recipes import merged
from experiment.core.resolving import Resolved, Resolver, idle_unless
from experiment.core.settings import Values, build, flatten, names_in, unmet_needs
from experiment.grid.checks import idle_in_network, recipes_with_memory
from experiment.single.environment import Environment
from experiment.social.settings import CurriculumSettings, Settings, TestSetSettings
from learners.core.settings import Needs
from learners.grid.settings import NetworkSettings
from scenarios.core.errors import WorldError
from scenarios.social import TEST_SETS, make_social_env
from scenarios.social.trees import offered

_SCAFFOLDED = "SocialAI-AELangFeedbackTrainScaffoldingCSParamEnv-v1"


def fresh(given: Values, preset: Values, study: Values) -> Resolved[Settings]:
    first_look = build(Settings, preset | given)
    inherited = resolve.inherited(
        first_look.start.warm_start, *names_in(NetworkSettings), "dialogue", "speech"
    )
    applied = recipes_with_memory(resolve.recipes, inherited | given, flatten(first_look))
    settings = build(Settings, merged(applied) | inherited | given)
    _check_curriculum(settings)
    return Resolved(settings, applied, _idle(settings))


def social_world(env_id: str, arguments: Values) -> Environment:
    """Each of its problems is laid out once, to see that it fits the room."""
    world = Environment(env_id, arguments, make_social_env)
    with world.make() as env:
        tree, names = env.get_wrapper_attr("tree"), ("Env_type", "Problem")
        try:
            for values in product(*(sorted(offered(tree, name)) or [""] for name in names)):
                env.reset(seed=0, options={"pinned": dict(zip(names, values, strict=True))})
        except WorldError as error:
            raise InputError(str(error)) from error
    return world


def members(test_set: str | None) -> tuple[str, ...]:
    if test_set not in (None, *TEST_SETS):
        raise InputError(f"There is no test set {test_set!r}. Choose from: {', '.join(TEST_SETS)}.")
    return TEST_SETS[test_set] if test_set else ()


def _check_curriculum(settings: Settings) -> None:
    task, phases = settings.task, settings.phases
    with social_world(task.env, task.env_args).make() as env:
        tree = env.get_wrapper_attr("tree")
    is_mixed = len(offered(tree, "Pragmatic_frame_complexity")) > 1 and "Y" in offered(tree, "Scaffolding")
    if phases.curriculum != "none" and not is_mixed:
        raise InputError(
            f"A curriculum needs a world with scaffolding and every introduction. Use {_SCAFFOLDED}."
        )


def _idle(settings: Settings) -> dict[str, Needs]:
    is_curious = {"rnd", "ride"} & {*settings.exploration.bonuses}
    has_phases = settings.phases.curriculum != "none"
    return {
        **unmet_needs(settings, {}),
        **idle_in_network(settings, ["image", *["mission"] * (settings.task.dialogue != "none")]),
        **idle_unless(
            members(settings.tests.test_set), names_in(TestSetSettings) - {"test_set"}, "--test-set"
        ),
        **idle_unless(is_curious, {"curriculum_resets"}, "--bonuses rnd or ride"),
        **idle_unless(has_phases, names_in(CurriculumSettings) - {"curriculum"}, "--curriculum"),
        **idle_unless(not settings.start.warm_start, {"quitting_bias"}, "new weights, not a --warm-start"),
    }


resolve = Resolver(
    "experiment.social",
    Settings,
    fresh,
    _idle,
    free={"frames", "evaluation_envs", "test_set"},
    code=("env", "evaluation_envs"),
    runs=("warm_start",),
)
