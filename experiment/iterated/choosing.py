"""The scenario and the learner that settings name."""

import inspect
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from pettingzoo import AECEnv, ParallelEnv

from analysis.core.errors import InputError
from experiment.core.importing import call_with, import_callable
from experiment.core.settings import flag, flatten, names_in
from experiment.iterated.adapted.scenario import AdaptedScenario
from experiment.iterated.batched import rules as signalling
from experiment.iterated.batched.scenario import BatchedScenario
from experiment.iterated.batched.stepped import AdaptedSignalling
from experiment.iterated.given.tables import implied_rules
from experiment.iterated.inputs import referent_arguments, word_table
from experiment.iterated.linked.making import names_links
from experiment.iterated.linked.scenario import LinkScenario
from experiment.iterated.scenario import Scenario
from experiment.iterated.settings import PARTS, RULE_GROUPS, Settings
from experiment.iterated.walking import scenario as walking
from experiment.iterated.walking.scenario import WalkingScenario
from learners.core.learner import Learner
from learners.core.policy import Policy
from learners.recurrent.attention import ChannelAttention
from scenarios.batched import BatchedGame
from scenarios.core.errors import WorldError

# Families of games with a faster way to play than PettingZoo's, or with more to offer. Any other is adapted.
FAMILIES: tuple[Any, ...] = (WalkingScenario, BatchedScenario)
BUILT_IN = walking.BUILT_IN | signalling.BUILT_IN
_WALKING_VOCABULARY = 10  # of a ready-made language, for which silence and one symbol are too few


def make_scenario(settings: Settings) -> Scenario:
    name, given = settings.world.scenario, settings.world.scenario_args
    if name not in BUILT_IN and ":" not in name:
        raise InputError(f"There is no scenario {name!r}. Choose {', '.join(BUILT_IN)}, or module:function.")
    factory = import_callable(BUILT_IN.get(name, name), "scenario")
    rules = _rules(settings)
    for key in rules.keys() & given.keys():
        raise InputError(f"{key} is a setting of its own. Give it as {flag(key)}, not in --scenario-args.")
    try:
        # A game that talks need not know about noise. If its function names it, it adds its own.
        if "channel_noise" in rules and "channel_noise" not in inspect.signature(factory).parameters:
            others = {key: value for key, value in rules.items() if key != "channel_noise"}
            scenario = _open(settings, factory, others | given, rules["channel_noise"])
            if scenario.adds_noise:
                return scenario
        return _open(settings, factory, rules | given)
    except WorldError as error:
        raise InputError(f"The scenario {name} cannot be played. {error}") from error


def _rules(settings: Settings) -> dict[str, Any]:
    """The settings that are arguments of the scenario's function."""
    chosen = flatten(settings)
    rules = {key: chosen[key] for key in sorted(names_in(*RULE_GROUPS)) if chosen[key] is not None}
    if settings.world.scenario in (*walking.BUILT_IN, "signalling") and (table := word_table(settings)):
        rules = implied_rules(table, settings) | rules
    elif settings.world.scenario in walking.BUILT_IN and settings.given.language:
        rules = {"vocabulary": _WALKING_VOCABULARY} | rules
    return rules | referent_arguments(settings)


def _open(
    settings: Settings, factory: Callable[..., Any], arguments: dict[str, Any], noise: float = 0.0
) -> Scenario:
    name = settings.world.scenario
    if (has_links := names_links(settings)) and name != "signalling":
        raise InputError("Links learn the words of the signalling game. Give --scenario signalling.")
    make_env = partial(call_with, factory, f"The scenario {name}", **arguments)
    if isinstance(env := make_env(), BatchedGame):
        return BatchedScenario(settings, env)
    if not isinstance(env, ParallelEnv | AECEnv):
        raise InputError(
            f"The scenario {name} returned a {type(env).__name__}, not a PettingZoo environment. "
            "Name a BatchedGame, or a function that returns a ParallelEnv or an AECEnv."
        )
    with closing(env):
        if has_links:
            return LinkScenario(settings, env)
        for family in FAMILIES:
            if family.takes(env, settings):
                return family(settings, env)
        adapted = AdaptedSignalling if AdaptedSignalling.takes(env) else AdaptedScenario
        return adapted(settings, make_env, env, noise)


def make_learner(settings: Settings, scenario: Scenario) -> Learner:
    name = settings.network.learner
    own_learners = PARTS if scenario.facts["game"] != "outside" else ()
    if name in own_learners or settings.chain.has_links:
        return scenario.make_learner()
    if scenario.facts["game"] == "batched" and (name == "recurrent" or ":" in name):
        raise InputError(
            f"A BatchedGame needs a speaker and a listener. Choose --learner {', '.join(PARTS)}."
        )
    if name == "recurrent":
        if settings.recurrent.attention and not ChannelAttention.suits(scenario.task):
            raise InputError("--attention needs a walking game, whose channels are known. Leave it out.")
        return scenario.recurrent_learner(
            scenario.task, settings.ppo, settings.speech, settings.recurrent, settings.network.width
        )
    if name in PARTS:
        raise InputError(
            f"--learner {name} needs a walking game or --scenario signalling. Use --learner recurrent."
        )
    if ":" not in name:
        choices = ", ".join([*own_learners, "recurrent", "language-model", "person"])
        raise InputError(f"There is no learner {name!r}. Choose {choices}, or module:class.")
    kind = import_callable(name, "learner")
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"The learner {name!r} must be a subclass of learners.learner.Learner.")
    learner = call_with(
        kind, f"The learner {name}", scenario.task, settings.ppo, **settings.network.learner_args
    )
    if type(learner).make_policy is Learner.make_policy or not isinstance(learner.make_policy(), Policy):
        raise InputError(f"The learner {name!r} needs a make_policy that returns a learners.learner.Policy.")
    return learner
