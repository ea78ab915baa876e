"""What the agents were told, and what was built into them. Both change how every score is read."""

from collections.abc import Mapping
from typing import Any

from analysis.core.errors import InputError
from analysis.runs.leaks import keeps_networks, lacks_values, stored_leaks
from analysis.runs.run import Run, is_before_format_3, referent_arrays, shows_withheld

_AIDS = {
    "belief_loss": "the listener was told the answer",
    "belief_credit": "the speaker was rewarded by the listener's belief in the answer",
}
_FORMAT_1_PARTS = ("additive", "mlp")  # its learners that had a speaker and a listener
_NO_WITHHELD_SCORES = (
    "The game ignores the meanings that it is offered, and may show withheld ones as distractors, "
    "so there are no scores on withheld kinds."
)
BASELINE = "A baseline is the success in the same episodes, with each message taken from another."
ONE_LINEAGE = (
    "One lineage without a control shows nothing about transmission: "
    "for that, run several seeds beside --same-agent, as a study does."
)


def caveats(settings: Mapping[str, Any], keeping: bool | None = None) -> list[str]:
    """From a lineage's resolved `settings`, in any stored format. `keeping` is for `keeps_networks`."""
    if settings.get("has_links"):
        return _of_splits(settings)
    return _of_networks(settings, keeping)


def _of_networks(settings: Mapping[str, Any], keeping: bool | None) -> list[str]:
    learner = str(settings.get("learner"))
    default = learner if learner in _FORMAT_1_PARTS else None
    parts = {role: settings.get(role) or default for role in ("speaker", "listener")}
    if settings.get("feedback") == "gumbel":
        sentences = [
            "The feedback was Gumbel-softmax, and not reward: the listener was told the answer, and its "
            "gradient reached the speaker. Scores use hard symbols."
        ]
    elif aids := [told for aid, told in _AIDS.items() if parts["speaker"] and settings.get(aid)]:
        sentences = [f"The feedback was the target, and not reward alone: {', and '.join(aids)}."]
    elif ":" in learner or settings.get("losses"):
        code = learner.partition("#")[0] if ":" in learner else "an added loss"
        sentences = [f"The feedback was reward, unless the code of {code} uses more."]
    else:
        start = "In play, the" if settings.get("language") else "The"
        sentences = [f"{start} feedback was reward alone: no speaker or listener was told the answer."]
    if settings.get("signalling_bias"):
        sentences.append("A loss also pressed the speaker to use distinct words.")
    if additive := [role for role, name in parts.items() if name == "additive"]:
        sentences.append(
            f"The additive {' and '.join(additive)} {'have' if additive[1:] else 'has'} structure built in, "
            "so neither topsim nor success on withheld kinds is evidence that a grammar was learnt."
        )
    elif parts["listener"] and settings.get("landmarks"):
        sentences.append("The listener is given each landmark's attributes, but not which symbols name them.")
    elif settings.get("entities"):
        sentences.append("The network is told which of its inputs belong to one landmark.")
    sentences += _of_signalling(settings) + _of_survivors(settings, keeping) + _of_splits(settings)
    if settings.get("random_start"):
        sentences.append(
            "Distractors were random in generation 1 and hard after it. "
            "The share of seen kinds decoded shows whether words still name whole kinds."
        )
    elif (
        settings.get("hard_distractors")
        and settings.get("hard_share") in (None, 1)
        and not settings.get("referents")
    ):
        sentences.append(
            "Among hard distractors, a word need not name its whole kind. That can lower topsim, "
            "so read it beside the share of seen kinds decoded."
        )
    return sentences


def agent_caveats(settings: Mapping[str, Any]) -> list[str]:
    """What a single agent was given besides its environment's reward."""
    given = {
        "cloning_frames": "The agent first cloned a teacher's actions.",
        "warm_start": "The agent started from another run's weights.",
        "pretrained_formula": "The encoder of formulas was trained in another run.",
    }
    sentences = [sentence for name, sentence in given.items() if settings.get(name)]
    if any(settings.get(name) for name in ("bonuses", "novelty_bonus", "reshape_reward", "shaping")):
        sentences.append("Training had a bonus or a shaped reward, which the scores leave out.")
    return sentences


def _of_signalling(settings: Mapping[str, Any]) -> list[str]:
    sentences = []
    if settings.get("task") == "reconstruct":
        sentences.append("The listener answers attribute by attribute, and success needs all of them right.")
        if settings.get("feedback") == "reward" and not settings.get("reward") and not settings.get("rounds"):
            sentences.append("The reward is the share that it has right.")
    if settings.get("task") == "locate":
        sentences.append("A success is a pick near enough to the target to earn half the full reward.")
    if settings.get("task") and settings.get("distinct_kinds"):
        sentences.append("The labels chose each scene's referents, though no agent saw them.")
    if settings.get("task") and (settings.get("power_law") or settings.get("need")):
        sentences.append("Success weighs each kind by its frequency, and the share decoded does not.")
    return sentences


def _of_splits(settings: Mapping[str, Any]) -> list[str]:
    if settings.get("cover_values", True):
        return []
    return ["A generation's kinds could lack a whole attribute value, which no grammar would let it name."]


def _of_survivors(settings: Mapping[str, Any], keeping: bool | None) -> list[str]:
    lived = "may have lived" if settings.get("hand_over") and keeping is None else "lived"
    sentence = f"Networks {lived} on, so they may have trained on held-out kinds before."
    return [sentence] * keeps_networks(settings, keeping)


def faults(run: Run, game_shows: bool | None = None) -> list[str]:
    """What is wrong with a run's stored splits or scenes. `game_shows` is as for `stored_leaks`."""
    if not is_before_format_3(run):
        return [_NO_WITHHELD_SCORES] if shows_withheld(run) else []
    try:
        sentences = stored_leaks(run, game_shows)
        sentences += ["So its scores on withheld kinds may not be of unseen meanings."] * bool(sentences)
        if lacks_values(run):
            sentences.append("A generation's kinds could lack a whole attribute value.")
        if run.settings.get("task") == "discriminate" and "vectors" in referent_arrays(run):
            where = "In all its scenes" if run.settings.get("hard_distractors") else "In its hard scenes"
            sentences.append(
                f"{where}, the distractors are the target's nearest neighbours, which give the target away."
            )
    except InputError:
        sentences = ["They cannot be checked for leaks, because a file is damaged."]
    return sentences and ["The splits and scenes are those of an earlier format.", *sentences]
