"""A lineage's complete settings, from those that a user gave and the recipes that suit its game."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING

from analysis.core.errors import InputError
from experiment.core import migration
from experiment.core.recipes import apply_recipes, merged
from experiment.core.resolving import Resolved, Resolver, idle_unless, refuse_idle
from experiment.core.settings import (
    MachineSettings,
    RunSettings,
    Values,
    WandbSettings,
    build,
    declared,
    flatten,
    names_in,
    unmet_needs,
)
from experiment.iterated.inputs import edges_of
from experiment.iterated.linked.making import names_links
from experiment.iterated.parts import CODE
from experiment.iterated.settings import (
    GRAPHS,
    OUR_REFERENTS,
    PARTS,
    RULE_GROUPS,
    GameSettings,
    LinkSettings,
    ReferentSettings,
    Settings,
    SignallingSettings,
)
from learners.core.settings import Needs
from learners.recurrent.settings import reads_one_row
from learners.referential.settings import PointingSettings

if TYPE_CHECKING:
    from experiment.iterated.scenario import Scenario

_LEARNERS = {"walking": "additive", "batched": "mlp", "outside": "recurrent"}  # unless the user names one
_RULES = names_in(*RULE_GROUPS)  # arguments of the function that makes the game
_ROLES = ("speaker", "listener")
_FOLLOWING = {
    *_ROLES,
    "language",
    "encoder",
    *names_in(PointingSettings),
}  # None leaves these to other settings
# A chain of links has these settings, and no other.
_LINK_SETTINGS = names_in(LinkSettings, RunSettings, MachineSettings, WandbSettings, ReferentSettings) | {
    *("generations", "taught_kinds", "drop_homonyms", "train_kinds", "never_seen", "never_seen_args"),
    *("cover_values", "measures", "measures_args", "allow_changed_code", "language", "language_args"),
    *("scenario", "attributes", "vocabulary", "hard_distractors", *names_in(SignallingSettings)),
    *("learner", "learner_args", "evaluation_episodes", "early_evaluation_episodes", "defaults"),
}
_LINK_SETTINGS -= {"checkpoint_seconds", "evaluate_every", "log_every", "workers"}
# These change what an experiment is, so a study's links may not share them with its networks.
_DESIGN_SETTINGS = {
    *("losses", "reward", "channel", "hand_over", "same_agent", "population", "warm_start", "speech_cost"),
    *("supervision", "ease_of_teaching"),
}


def defaults_at_size(flags: Values, size: Values) -> Values:
    """The settings that these `flags` leave open, and that would differ if their game had this `size`."""
    own, resized = (
        flatten(each(flags)) for each in (resolve, replace(resolve, fresh=partial(_fresh, size=size)))
    )
    return {name: value for name, value in resized.items() if value != own[name]}


def recorded(settings: Settings, scenario: "Scenario") -> Values:
    """The `settings` of config.json. Those that a user's learner ignores are left out, lest they mislead."""
    values = flatten(settings)
    values["answers"] = None  # A file's name may say who gave them.
    if settings.chain.has_links:
        return {name: value for name, value in values.items() if name in _LINK_SETTINGS}
    idle = unmet_needs(settings, _facts(values, scenario.facts)) if ":" in settings.network.learner else {}
    return {name: value for name, value in values.items() if name not in idle or idle[name].shareable}


def _fresh(given: Values, preset: Values, study: Values, size: Values | None = None) -> Resolved[Settings]:
    """`size` replaces entries of the scenario's own."""
    # Late, so that most errors need not wait for torch.
    from experiment.iterated.choosing import make_scenario

    is_own_game, version = ":" in given.get("scenario", ""), study.get("defaults", migration.DEFAULTS)
    unheeded = _RULES if is_own_game else set()  # a preset's rules are for our games
    preset = {name: value for name, value in preset.items() if name not in unheeded}
    given = {name: value for name, value in given.items() if value is not None or name not in _FOLLOWING}
    given["defaults"] = version

    # The game comes first, since its kind and size decide which recipes apply.
    first_look = build(Settings, preset | given)
    refuse_idle(unmet_needs(first_look, {}, _set_rules(first_look)))
    scenario = make_scenario(first_look)
    game = scenario.facts["game"]
    learner = (preset | given).get("learner", _LEARNERS[game])
    if study.get("resumed"):
        given = migration.older_condition(given, version, learner in PARTS and game != "outside")
    implied = _implied_by_links(given) if names_links(first_look) else _implied(learner, preset | given, game)
    if not study and given.get("learner", implied["learner"]) != implied["learner"]:
        others = "--links" if given.get("links") else "--speaker and --listener"
        raise InputError(f"--learner has no effect beside {others}. Leave out it, or them.")
    # Our games' rules are stored in full, so that a run keeps them if their defaults change.
    if given.get("links"):  # a study's other conditions may share a learner
        given = given | {"learner": implied["learner"]}
    implied |= {"encoder": first_look.encoder} if first_look.encoder else {}
    chosen = implied | given | ({} if is_own_game else scenario.rules) | _graph_of_file(first_look)

    values = flatten(build(Settings, preset | chosen))
    facts = _facts(values, scenario.facts) | scenario.size | (size or {})
    applied = apply_recipes(migration.older_recipes(resolve.recipes, version), values | facts)
    tuned = {name: value for name, value in merged(applied).items() if name not in unheeded}
    settings = build(Settings, tuned | chosen)
    if not settings.chain.has_links:
        _check_feedback(settings, facts)
    return Resolved(settings, applied, _idle(settings, scenario), scenario.rules if is_own_game else {})


def _idle(settings: Settings, scenario: "Scenario | None" = None) -> dict[str, Needs]:
    from experiment.iterated.choosing import make_scenario
    from scenarios.batched.game import RULES

    facts = _facts(flatten(settings), (scenario or make_scenario(settings)).facts)
    taken = {"walking": names_in(GameSettings), "batched": RULES}.get(facts["game"], {"channel_noise"})
    unset = {*_RULES, "referents"}.difference(_set_rules(settings), taken)
    needs = "a built-in game, or one whose function takes them"
    return idle_unless(":" not in settings.world.scenario, unset, needs) | _unmet_needs(settings, facts)


def _unmet_needs(settings: Settings, facts: Values) -> dict[str, Needs]:
    if not settings.chain.has_links:
        return unmet_needs(settings, facts)
    used = _LINK_SETTINGS - ({"learner_args"} if settings.chain.links else set())
    what = "networks that play. A link has arguments of its own, in --learner-args or --links-args"
    unused = [name for name in declared(Settings) if name not in used]
    return unmet_needs(settings, facts, used) | {
        name: Needs(what, lambda run: False, name not in _DESIGN_SETTINGS) for name in unused
    }


def _implied_by_links(given: Values) -> Values:
    """What follows from a chain's being of links."""
    learner = "links" if given.get("links") else given["learner"]
    return {"has_links": True, "learner": learner, "language": "random"}


def _set_rules(settings: Settings) -> set[str]:
    """The names of the game's rules that are not left to the game."""
    values = flatten(settings)
    return {name for name in (*_RULES, "referents") if values[name] is not None}


def _implied(learner: str, chosen: Values, game: str) -> Values:
    """The settings whose defaults follow from the choice of the `learner`."""
    if learner in PARTS and game != "outside":
        speaker, listener = (chosen.get(role, learner) for role in _ROLES)
        named = speaker if speaker == listener in PARTS else learner
        return {"learner": named, "speaker": speaker, "listener": listener}
    if learner != "recurrent" or game != "walking" or "entities" in chosen:
        return {"learner": learner}
    if source := chosen.get("warm_start"):
        return {"learner": learner, "entities": False} | resolve.inherited(source, "entities")
    asked = dict.fromkeys(("attention", "prediction", "critic_per_world", "memory")) | chosen
    return {"learner": learner, "entities": not reads_one_row(SimpleNamespace(**asked))}


def _facts(values: Values, of_scenario: Values) -> Values:
    """What recipes and needs ask about besides settings. The top of recipes.toml explains each."""
    is_pair = values["learner"] in PARTS and of_scenario["game"] != "outside"
    parts = {values[role] for role in _ROLES} if is_pair else set()
    return {
        **dict.fromkeys(("referents", "labels", "images", "pixels", "points", "chips"), False),
        **of_scenario,
        "learner_kind": "pair" if is_pair else "recurrent" if values["learner"] == "recurrent" else "own",
        "sequences": bool(parts - {"additive", "mlp"}),
        "transformer": "transformer" in parts,
    }


def _graph_of_file(settings: Settings) -> Values:
    """The run stores the edges, so that it needs the file no more."""
    members = settings.members
    edges = () if members.graph in GRAPHS else edges_of(settings)
    if members.edges not in ((), edges) and members.graph != "complete":
        raise InputError("--edges is a graph of its own. Leave out --graph.")
    return {"edges": edges} if edges else {}


def _check_feedback(settings: Settings, facts: Values) -> None:
    feedback, aids = settings.network.feedback, settings.pointing
    if feedback != "reward" and facts["learner_kind"] != "pair":
        raise InputError(
            f"The learner {settings.network.learner} is one whole policy, and learns from reward alone. "
            "Leave out --feedback."
        )
    if feedback == "gumbel" and facts["game"] != "batched":
        raise InputError(
            "--feedback gumbel needs --scenario signalling or dialogue, since no gradient passes "
            "through a walk. Choose reward or target."
        )
    if feedback == "target" and not (aids.belief_loss or aids.belief_credit):
        raise InputError("--feedback target needs one of its two aids. For neither, give --feedback reward.")


def _without_servers(values: Values) -> Values:
    """A language model's server may come back at another address. Whether it has one may not change."""

    def fixed(table: Values) -> Values:
        return {
            key: bool(each) if key.rpartition(".")[2] == "server" else each for key, each in table.items()
        }

    return values | {
        name: fixed(values[name]) for name in ("learner_args", "links_args") if values["has_links"]
    }


resolve = Resolver(
    "experiment.iterated",
    Settings,
    _fresh,
    _idle,
    free={"generations", "vector", "answers"},
    code=CODE,
    runs=("warm_start", "referents", "namings"),
    built_in=OUR_REFERENTS,
    fixed=_without_servers,
)
