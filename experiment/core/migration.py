"""Turns the settings of old runs and studies into today's. Nothing else here knows what they were."""

from dataclasses import replace

from experiment.core.recipes import Recipes
from experiment.core.settings import Values

# The version of a lineage's defaults, splits and scenes, which runs and studies store as `defaults`.
# Versions 1 to 3 came with the stored formats of those numbers. A new format need not bring a new one.
DEFAULTS = 3

_AIDS = ("belief_loss", "belief_credit")


def completed_run(module: str, stored: Values) -> Values:
    """A run's `stored` settings, with those that came later at the values that it had in effect."""
    lacking: Values = {}
    if module == "experiment.iterated" and "defaults" not in stored:
        lacking = {"defaults": 1, "leave_one_out": False}
        if (learner := stored.get("learner")) in ("additive", "mlp"):
            feedback = "target" if any(map(stored.get, _AIDS)) else "reward"
            lacking |= {"feedback": feedback, "belief_critic": True, "speaker": learner, "listener": learner}
    elif module in ("experiment.grid", "experiment.social"):
        lacking = {"rnd_standardised": "rnd" not in str(stored.get("bonuses"))}
    elif module == "experiment.text_gym":
        lacking = {"standardise": stored.get("text_encoder") == "embedding"}
    elif module == "experiment.llm":
        lacking = {
            "lora_layers": "named" if stored.get("lora_rank") else "attention",
            "target_marks": stored.get("model") in ("tiny", "drrn"),
        }
    return lacking | stored


def study_defaults(config: Values) -> int:
    """The version of the defaults that a study began with, from its config.json."""
    return int(config.get("defaults", 1))


def older_condition(given: Values, defaults: int, has_parts: bool) -> Values:
    """Today's words for the condition of a stored study, in which the training aids could set the feedback.

    `has_parts` says whether its learner has a speaker and a listener.
    """
    of_format_1 = {"leave_one_out": False, "entities": False} if defaults == 1 else {}
    if not has_parts:  # it has no aids, though they could be named
        return of_format_1 | {name: value for name, value in given.items() if name not in _AIDS}
    if "feedback" not in given and defaults == 1:
        given = {"feedback": "target", "belief_critic": True} | given
    if defaults == 2 and given.keys() & _AIDS:  # naming one aid left the other on
        given = {"feedback": "target"} | given
    if given.get("feedback") != "gumbel":
        aids = {name: given.get(name, given.get("feedback") == "target") for name in _AIDS}
        given = given | aids | {"feedback": "target" if any(aids.values()) else "reward"}
    return of_format_1 | given


def without_feedback(given: Values) -> Values:
    """For a cell that has begun, and so has stored the feedback that `older_condition` made of these."""
    return {name: value for name, value in given.items() if name not in ("feedback", *_AIDS)}


def older_recipes(recipes: Recipes, defaults: int) -> Recipes:
    """The recipes of a lineage as they applied in a study of these `defaults`."""
    if defaults < 3:
        recipes = {name: recipe for name, recipe in recipes.items() if name != "simple-reference"}
    if defaults > 1:
        return recipes
    # Only the recurrent learner had budgets of its own. All others had those of --feedback target.
    short = {"learner_kind": ["pair", "own"], "sequences": False, "game": ["walking", "outside"]}
    changed = {
        name: replace(recipes[name], when=recipes[name].when | {"learner_kind": "recurrent"})
        for name in ("whole-policy", "unlike-agents")
    }
    for name in ("walking-target", "walking-target-crowd", "walking-target-continuous-crowd"):
        when = {fact: test for fact, test in recipes[name].when.items() if fact != "feedback"}
        changed[name] = replace(recipes[name], when=when | short)
    later = ("walking-recurrent", "walking-entities", "walking-long-words", "walking-crowd")
    return {name: recipe for name, recipe in (dict(recipes) | changed).items() if name not in later}
