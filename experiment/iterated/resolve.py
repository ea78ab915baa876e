"""A lineage's complete settings, from those that a user gave."""

from typing import TYPE_CHECKING

from experiment.core.resolving import Resolver, Rule, check_effect
from experiment.core.settings import Values, build, flatten, names_in
from experiment.iterated.presets import PRESETS
from experiment.iterated.settings import GameSettings, Settings
from learners.core.settings import SpeechSettings
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings

if TYPE_CHECKING:
    from experiment.iterated.scenario import Scenario


def _fresh(given: Values, preset: Values) -> Settings:
    from experiment.iterated.choosing import (
        make_scenario,
    )  # late, so that most errors need not wait for torch

    if ":" in given.get("scenario", ""):
        preset = {name: value for name, value in preset.items() if name not in names_in(GameSettings)}
    chosen = preset | given
    scenario = make_scenario(build(Settings, chosen))
    learner = chosen.get("learner", scenario.default_learner)
    settings = build(Settings, {"learner": learner, **scenario.defaults(learner), **chosen, **scenario.rules})
    check_effect(Settings, given, *_rules(settings, scenario))
    return settings


def recorded(settings: Settings, scenario: "Scenario") -> Values:
    """For config.json. With a user's learner, a setting that did not apply would pass for one of its own."""
    rules = _rules(settings, scenario) if ":" in settings.network.learner else []
    idle = {name for names, applies, _ in rules if not applies for name in names}
    return {name: value for name, value in flatten(settings).items() if name not in idle}


def _rules(settings: Settings, scenario: "Scenario") -> list[Rule]:
    learner, talks = settings.network.learner, 'a game that talks: one with metadata["talk"]'
    return [
        (names_in(PointingSettings), learner in scenario.own_learners, "--learner additive or mlp"),
        (names_in(RecurrentSettings), learner == "recurrent", "--learner recurrent"),
        (
            names_in(SpeechSettings),
            learner in scenario.own_learners or (learner == "recurrent" and settings.recurrent.credit_apart),
            "--learner additive or mlp, or --credit-apart",
        ),
        ({"credit_apart", "signalling_bias", "answer_pull"}, scenario.talk, talks),
        (
            {"memory_width", "memory_layers", "input_gain"},
            settings.recurrent.memory != "none",
            "--memory gru",
        ),
        ({"action_noise"}, scenario.task.actions.continuous, "continuous actions"),
        ({"width"}, ":" not in learner, "a built-in learner"),
        ({"learner_args"}, ":" in learner, "a --learner of your own"),
        ({"warm_start_generation"}, settings.lineage.warm_start, "--warm-start"),
        ({"max_steps"}, not scenario.has_step_limit, "a scenario that is not a walking game; use --steps"),
        ({"train_kinds", "never_seen", "ease_of_teaching", "imitation_smoothing"}, scenario.talk, talks),
    ]


resolve = Resolver(
    "experiment.iterated",
    Settings,
    PRESETS,
    _fresh,
    free={"generations", "vector"},
    code=("scenario", "learner"),
    runs=("warm_start",),
    before_stored={"defaults": 1},
)
