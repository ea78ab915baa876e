"""A lineage's complete settings, from those that a user gave."""

from gymnasium.spaces import Box

from experiment.core.resolving import Resolver, check_effect
from experiment.core.settings import Values, build, names_in
from experiment.iterated.presets import PRESETS, defaults_for
from experiment.iterated.scenario import BUILT_IN, Scenario
from experiment.iterated.settings import GameSettings, Settings
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings

POINTING_LEARNERS = ("additive", "mlp")


def _fresh(given: Values, preset: Values) -> Settings:
    built_in = given.get("scenario", "iterated") in BUILT_IN
    if not built_in:
        preset = {name: value for name, value in preset.items() if name not in names_in(GameSettings)}
    chosen = preset | given
    scenario = Scenario(build(Settings, chosen))
    game = scenario.game
    learner = chosen.get("learner", "additive" if game else "recurrent")
    # Stored in full, so that a run keeps its rules if a game's defaults change.
    rules = {name: getattr(game, name) for name in names_in(GameSettings)} if built_in else {}
    settings = build(Settings, {"learner": learner, **defaults_for(scenario, learner), **chosen, **rules})
    check_effect(
        Settings,
        given,
        (names_in(PointingSettings), learner in POINTING_LEARNERS, "--learner additive or mlp"),
        (names_in(RecurrentSettings), learner == "recurrent", "--learner recurrent"),
        ({"memory_width", "memory_layers"}, settings.recurrent.memory != "none", "--memory gru"),
        ({"action_noise"}, isinstance(scenario.action_space, Box), "continuous actions"),
        ({"imitation_smoothing"}, game, "a referential game"),
        ({"width"}, ":" not in learner, "a built-in learner"),
        ({"warm_start_generation"}, settings.lineage.warm_start, "--warm-start"),
        ({"max_steps"}, not game, "a scenario that is not a referential game; use --steps"),
        ({"train_kinds", "never_seen", "ease_of_teaching"}, game, "a referential game, which has kinds"),
    )
    return settings


resolve = Resolver(
    "experiment.iterated",
    Settings,
    PRESETS,
    _fresh,
    free={"generations", "vector"},
    code=("scenario", "learner"),
    runs=("warm_start",),
)
