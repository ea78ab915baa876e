"""A social agent's complete settings, from those that a user gave, and the worlds that they name."""

from itertools import product

from analysis.core.errors import InputError
from experiment.core.resolving import Resolver, check_effect, task_defaults
from experiment.core.settings import Values, build, names_in
from experiment.grid.checks import check_network, with_memory
from experiment.single.environment import Environment
from experiment.social.presets import BY_TASK, MEMORY, PRESETS
from experiment.social.settings import CurriculumSettings, Settings, TestSetSettings
from learners.bonuses.settings import before_stored
from learners.grid.settings import NetworkSettings
from scenarios.core.errors import WorldError
from scenarios.social import TEST_SETS, make_social_env
from scenarios.social.trees import offered

_SCAFFOLDED = "SocialAI-AELangFeedbackTrainScaffoldingCSParamEnv-v1"


def fresh(given: Values, preset: Values) -> Settings:
    first_look = build(Settings, preset | given)
    task, warm_start = first_look.task, first_look.start.warm_start
    chosen = task_defaults(BY_TASK, task.env) | preset
    chosen |= resolve.inherited(warm_start, *names_in(NetworkSettings), "dialogue", "speech") | given
    if chosen["memory"] != "none":
        chosen = with_memory(MEMORY, chosen)
    settings = build(Settings, chosen)
    _check(given, settings)
    return settings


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


def _check(given: Values, settings: Settings) -> None:
    task, phases = settings.task, settings.phases
    with social_world(task.env, task.env_args).make() as env:
        tree = env.get_wrapper_attr("tree")
    is_mixed = len(offered(tree, "Pragmatic_frame_complexity")) > 1 and "Y" in offered(tree, "Scaffolding")
    if phases.curriculum != "none" and not is_mixed:
        raise InputError(
            f"A curriculum needs a world with scaffolding and every introduction. Use {_SCAFFOLDED}."
        )
    check_network(given, settings, ["image", *["mission"] * (task.dialogue != "none")])
    check_effect(
        Settings,
        given,
        (names_in(TestSetSettings), members(settings.tests.test_set), "--test-set"),
        (names_in(CurriculumSettings), phases.curriculum != "none", "--curriculum"),
        ({"curriculum_resets"}, {"rnd", "ride"} & {*settings.exploration.bonuses}, "--bonuses rnd or ride"),
        ({"quitting_bias"}, not settings.start.warm_start, "new weights, not a --warm-start"),
    )


resolve = Resolver(
    "experiment.social",
    Settings,
    PRESETS,
    fresh,
    free={"frames", "evaluation_envs", "test_set"},
    code=("env", "evaluation_envs"),
    runs=("warm_start",),
    before_stored=before_stored,
)
