"""A lineage's complete settings, from those that a user gave."""

import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from analysis.core.errors import InputError
from experiment.core.resolving import Resolver, Rule, check_effect, warn_of_effect
from experiment.core.settings import Values, build, flatten, names_in
from experiment.iterated.inputs import edges_of
from experiment.iterated.presets import PRESETS, outside_smoke, population_defaults
from experiment.iterated.settings import GRAPHS, PARTS, GameSettings, PopulationSettings, Settings
from learners.core.settings import SpeechSettings
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings

if TYPE_CHECKING:
    from experiment.iterated.scenario import Scenario

_AIDS = ("belief_loss", "belief_credit")
_FORMAT_1 = {"leave_one_out": False}


def defaults_at_size(flags: Values, size: Values) -> Values:
    """The settings that these `flags` leave open, and that would differ if their game had this `size`."""
    own, resized = (
        flatten(each(flags)) for each in (resolve, replace(resolve, fresh=partial(_fresh, size=size)))
    )
    return {name: value for name, value in resized.items() if value != own[name]}


def _fresh(given: Values, preset: Values, size: Values | None = None) -> Settings:
    """`size` replaces entries of the scenario's own."""
    # Late, so that most errors need not wait for torch.
    from experiment.iterated.choosing import make_scenario

    if ":" in given.get("scenario", ""):
        preset = {name: value for name, value in preset.items() if name not in names_in(GameSettings)}
    chosen = preset | given
    first_look = build(Settings, chosen)
    scenario = make_scenario(first_look)
    if given.get("preset") == "smoke" and not scenario.has_step_limit:
        chosen = preset | outside_smoke(scenario.talk is not None) | given
    learner = chosen.get("learner", scenario.default_learner)
    if is_format_1 := first_look.lineage.defaults == 1:
        chosen = _FORMAT_1 | chosen
    if learner in scenario.own_learners:
        chosen = _with_parts(chosen, learner, first_look.lineage.defaults)
        if given.get("feedback", chosen["feedback"]) != chosen["feedback"]:
            warnings.warn(f"The aids' own flags make this --feedback {chosen['feedback']}.", stacklevel=1)
        if "learner" not in given and chosen["speaker"] == chosen["listener"] in PARTS:
            chosen["learner"] = chosen["speaker"]
    else:  # both aids were once on by default, and so could be named beside any learner
        named = [name for name in _AIDS if given.get(name)]
        if named and not is_format_1:
            warnings.warn(
                f"The learner {learner} has no training aids, and learns from reward.", stacklevel=1
            )
            chosen = {name: value for name, value in chosen.items() if name not in named}
        given = {name: value for name, value in given.items() if name not in named}
    if learner == "recurrent" and scenario.has_entities and not is_format_1:
        chosen = {"entities": _suits_entities(chosen)} | chosen
    chosen = {"learner": learner, **chosen, **scenario.rules, **_graph_of_file(first_look)}
    defaults = scenario.defaults(build(Settings, chosen), scenario.size | (size or {}))
    settings = build(Settings, defaults | population_defaults(build(Settings, defaults | chosen)) | chosen)
    check_effect(Settings, given, *_rules(settings, scenario))
    _check_feedback(settings, scenario)
    warn_of_effect(Settings, given, *_released_rules(settings, scenario))
    return settings


def _graph_of_file(settings: Settings) -> Values:
    """The run stores the edges, so that it needs the file no more."""
    graph = settings.members.graph
    if settings.members.edges and graph != "complete":
        raise InputError("--edges is a graph of its own. Leave out --graph.")
    return {} if graph in GRAPHS else {"edges": edges_of(settings)}


def _check_feedback(settings: Settings, scenario: "Scenario") -> None:
    feedback, learner = settings.network.feedback, settings.network.learner
    if feedback != "reward" and learner not in scenario.own_learners:
        raise InputError(
            f"The learner {learner} is one whole policy, and learns from reward alone. Leave out --feedback."
        )
    if feedback not in scenario.feedbacks:
        raise InputError(
            f"--feedback {feedback} needs --scenario signalling, since no gradient passes through a walk. "
            f"Choose {' or '.join(scenario.feedbacks)}."
        )


def _suits_entities(chosen: Values) -> bool:
    if source := chosen.get("warm_start"):
        return bool(resolve.inherited(source, "entities").get("entities"))
    return not _asks_for_one_row(chosen)


def _asks_for_one_row(chosen: Values) -> bool:
    """Whether a part is named that only the recurrent learner's other network has."""
    return (
        any(map(chosen.get, ("attention", "prediction", "critic_per_world")))
        or chosen.get("memory") == "none"
    )


def _with_feedback(given: Values) -> Values:
    """With both aids, and the feedback that they make. An aid that is not given is as --feedback says."""
    feedback = given["feedback"]
    aids = {name: feedback != "reward" if given.get(name) is None else given[name] for name in _AIDS}
    if feedback == "gumbel":
        if not all(aids.values()):
            raise InputError("--feedback gumbel needs the answer. Leave out the flags of the two aids.")
        return given | aids
    return given | aids | {"feedback": "target" if any(aids.values()) else "reward"}


def _with_parts(chosen: Values, learner: str, defaults: int) -> Values:
    if defaults == 1 and "feedback" not in chosen:
        chosen = {"feedback": "target", "belief_critic": True} | chosen
    # In a study of format 2, naming one aid left the other on.
    names_an_aid = defaults == 2 and any(chosen.get(name) is not None for name in _AIDS)
    chosen = _with_feedback({"feedback": "target" if names_an_aid else "reward"} | chosen)
    if chosen.get("belief_critic") is None:
        chosen["belief_critic"] = chosen["feedback"] == "target"
    return chosen | {role: chosen.get(role) or learner for role in ("speaker", "listener")}


def _as_format_1(stored: Values) -> Values:
    """What the settings that came later were in a run that lacks them."""
    if "defaults" in stored:
        return {}
    found: Values = {"defaults": 1, **_FORMAT_1}
    if (learner := stored.get("learner")) in PARTS:
        is_aided = stored.get("belief_loss") or stored.get("belief_credit")
        found |= {
            "feedback": "target" if is_aided else "reward",
            "belief_critic": True,
            "speaker": learner,
            "listener": learner,
        }
    return found


def recorded(settings: Settings, scenario: "Scenario") -> Values:
    """For config.json. With a user's learner, a setting that did not apply would pass for one of its own."""
    rules = _rules(settings, scenario) if ":" in settings.network.learner else []
    idle = {name for names, applies, _ in rules if not applies for name in names}
    return {name: value for name, value in flatten(settings).items() if name not in idle}


def _rules(settings: Settings, scenario: "Scenario") -> list[Rule]:
    learner, talks = settings.network.learner, 'a game that talks: one with metadata["talk"]'
    has_parts, parts = (
        learner in scenario.own_learners,
        "a built-in game, and a learner with a speaker and a listener",
    )
    return [
        *scenario.effects(settings),
        *_transmission_rules(settings, scenario),
        (names_in(PointingSettings), has_parts, parts),
        ({"speaker", "listener", "speaker_args", "listener_args"}, has_parts, parts),
        (names_in(RecurrentSettings), learner == "recurrent", "--learner recurrent"),
        (
            names_in(SpeechSettings),
            learner in scenario.own_learners or (learner == "recurrent" and settings.recurrent.credit_apart),
            "a speaker and a listener, or --credit-apart",
        ),
        ({"random_start"}, settings.game.hard_distractors, "--hard-distractors"),
        ({"ramp_again"}, scenario.has_entities or has_parts, parts),
        (
            {"entities"},
            scenario.has_entities and not _asks_for_one_row(flatten(settings)),
            "a walking game, without --attention, --prediction, --critic-per-world or --memory none",
        ),
        (
            {"critic_per_world"},
            settings.recurrent.central_critic and not settings.recurrent.attention,
            "a central critic, without --attention",
        ),
        ({"credit_apart", "signalling_bias", "answer_pull"}, scenario.talk, talks),
        (
            {"memory_width", "memory_layers", "input_gain"},
            settings.recurrent.memory != "none",
            "--memory gru",
        ),
        ({"action_noise"}, scenario.task.actions.continuous, "continuous actions"),
        ({"width"}, ":" not in learner, "a built-in learner"),
        ({"learner_args"}, learner != "recurrent", "another --learner"),
        ({"warm_start_generation"}, settings.lineage.warm_start, "--warm-start"),
        ({"max_steps"}, not scenario.has_step_limit, "a scenario that is not a walking game; use --steps"),
        ({"cover_values"}, scenario.talk, talks),
        ({"train_kinds", "never_seen", "ease_of_teaching", "imitation_smoothing"}, scenario.talk, talks),
    ]


def _transmission_rules(settings: Settings, scenario: "Scenario") -> list[Rule]:
    chain, members = settings.lineage, settings.members
    has_two_roles = settings.network.learner in scenario.own_learners or (
        scenario.has_roles and not settings.network.shared_network
    )
    return [
        (names_in(PopulationSettings) - {"population", "turnover"}, members.population > 1, "--population"),
        ({"turnover"}, members.population > 1 or not members.turnover, "--population"),
        ({"graph_header"}, members.graph not in GRAPHS, "a file of edges as --graph"),
        ({"islands", "contact", "contact_from"}, members.graph == "islands", "--graph islands"),
        ({"teacher_rate"}, members.population == 1, "a population of one, whose teacher stays on"),
        ({"self_play"}, members.population == 1 or chain.self_play < 1, "to be below 1, for agents to meet"),
        ({"taught_kinds", "drop_homonyms"}, scenario.talk, 'a game that talks: one with metadata["talk"]'),
        (
            {"renew", "listener_updates", "speaker_rate", "listener_rate"},
            has_two_roles,
            "a speaker and a listener; or a game in which only some agents speak, with --no-shared-network",
        ),
    ]


def _released_rules(settings: Settings, scenario: "Scenario") -> list[Rule]:
    chain, scoring, actions = settings.lineage, settings.scoring, scenario.task.actions
    early, has_choices = scoring.early_evaluation_episodes or 0, not actions.continuous or actions.choices
    of_lessons = {"imitation_rate", "imitation_smoothing", "taught_kinds", "drop_homonyms"}
    of_pupils = {"language_imitation", "moving_imitation", "renew", "turnover", *of_lessons}
    imitates = chain.same_agent or chain.language_imitation or chain.moving_imitation
    return [
        (
            {"entropy", "symbol_entropy"},
            has_choices,
            "discrete actions, since --action-noise fixes the entropy of others",
        ),
        ({"teaching_updates"}, scoring.ease_of_teaching, "--ease-of-teaching"),
        ({"teacher_rate"}, chain.self_play < 1, "--self-play below 1, for the teacher to play"),
        (of_pupils, not chain.same_agent, "new pupils, and so --no-same-agent"),
        (of_lessons, imitates, "--language-imitation or --moving-imitation above 0"),
        ({"contact_from"}, settings.members.contact, "--contact above 0"),
        (
            {"early_evaluation_episodes"},
            early < scoring.evaluation_episodes,
            "to be below --evaluation-episodes",
        ),
        ({"workers"}, scenario.steps_worlds, "a game that is played step by step"),
        ({"vector"}, scenario.has_entities, "a walking game"),
    ]


resolve = Resolver(
    "experiment.iterated",
    Settings,
    PRESETS,
    _fresh,
    free={"generations", "vector"},
    code=(
        *("scenario", "learner", "speaker", "listener"),
        *("losses", "reward", "channel", "never_seen", "measures", "hand_over"),
    ),
    runs=("warm_start", "referents"),
    before_stored=_as_format_1,
    as_stored=lambda given: _with_feedback(given) if "feedback" in given else given,
)
